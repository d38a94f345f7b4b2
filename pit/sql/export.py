"""A view's tables as folders of Parquet. No symbol or source is ever part of a path: only tables' names and dates."""

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3

from pit import results, times
from pit.errors import InputError, LevelError, collected_warnings, counted, not_found
from pit.reference.records_query import listed
from pit.reference.viewpoint import Viewpoint
from pit.sql.table import ROWS_AT_ONCE, Table, Tables

MANIFEST = "_manifest.json"  # readers of Parquet folders skip a name that starts so
_ONLY_IF_NAMED = ("_split_adjusted", "_as_delivered")
_FILES = pa.schema(
    {"table": pa.string(), "file": pa.string(), "rows": pa.int64(), "bytes": pa.int64(), "hash": pa.string()}
)


@dataclass(frozen=True, repr=False)
class Export(results.Result):
    """`to_pandas()` has a row for each file."""

    folder: Path
    ref: str
    _files: pa.Table

    def to_arrow(self) -> pa.Table:
        return self._files

    def __repr__(self) -> str:
        return f"<pit export of {counted(len(self._files), 'file')} in {self.folder} as of {self.ref}>"


def export(viewpoint: Viewpoint, tables: Tables, names: str | Iterable[str] | None, folder: Path) -> Export:
    wanted = [name for name in tables if not name.endswith(_ONLY_IF_NAMED)] if names is None else listed(names, "table")
    for name in wanted:
        if name not in tables:
            raise not_found("table", name, tables, f"There are: {', '.join(tables)}.")
    about = {"ref": viewpoint.ref, "as_of": times.show(viewpoint.cutoff), "commit": viewpoint.commit.number}
    with _appearing_whole(folder) as partial:
        files: list[dict[str, Any]] = []
        for name in wanted:
            try:
                files += _written(name, tables[name](), partial, viewpoint.ref)
            except LevelError as error:
                raise LevelError(f"{error} Or export without {name}, by naming the tables.") from None
        manifest = about | {"backfill": viewpoint.knowledge.backfill, "tables": wanted, "files": files}
        (partial / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")
    return Export(folder, viewpoint.ref, pa.Table.from_pylist(files, _FILES.with_metadata({"ref": viewpoint.ref})))


def _written(name: str, table: Table, folder: Path, ref: str) -> Iterator[dict[str, Any]]:
    schema = table.schema.with_metadata({"ref": ref})
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    for place, pieces in _partitions(table):
        groups = _row_groups(rows.select(schema.names) for rows in pieces)
        if (first := next(groups, None)) is None:
            continue
        file, count = Path(name, place, "part-0.parquet"), 0
        (folder / file).parent.mkdir(parents=True)
        with pq.ParquetWriter(folder / file, schema, use_dictionary=repeating) as writer:
            for rows in chain([first], groups):
                writer.write_table(rows)
                count += len(rows)
        size, digest = (folder / file).stat().st_size, blake3().update_mmap(folder / file).hexdigest()
        yield {"table": name, "file": file.as_posix(), "rows": count, "bytes": size, "hash": digest}


def _row_groups(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Instruments on different calendars come in small pieces, and Parquet is slow to read in those."""
    held, count = [], 0
    for rows in pieces:
        held.append(rows)
        count += len(rows)
        if count >= ROWS_AT_ONCE:
            yield pa.concat_tables(held)
            held, count = [], 0
    if count:
        yield pa.concat_tables(held)


def _partitions(table: Table) -> Iterator[tuple[str, Iterable[pa.Table]]]:
    """Daily bars by year, and shorter ones by month, in UTC."""
    whole = table.whole()
    if table.span is None:
        yield "", table.read(whole)
        return
    # The whole is begun once, for its warnings, and because two levels of price may meet just where a year ends.
    next(iter(table.read(whole)), None)
    daily = pa.types.is_date(table.schema.field("time").type)
    first, last = np.array(table.span, "M8[us]").astype("M8[Y]" if daily else "M8[M]")
    for start, end in pairwise(np.arange(first, last + 2).astype("M8[us]").view(np.int64).tolist()):
        date = times.to_datetime(start)
        place = f"year={date.year}" if daily else f"year={date.year}/month={date.month}"
        with collected_warnings():
            pieces = iter(table.read(whole._replace(first=start, last=end - 1)))
            begun = list(islice(pieces, 1))
        yield place, chain(begun, pieces)


@contextmanager
def _appearing_whole(folder: Path) -> Iterator[Path]:
    """The last step is a rename, which the system refuses if anything has come into the folder since."""
    try:
        path = folder.resolve()
        if path == Path.cwd() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
            raise InputError(f"{folder} is in use, and an export replaces nothing. Name a new folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".pit-{secrets.token_hex(8)}.partial")
        partial.mkdir()
        try:
            if path.exists():
                shutil.copymode(path, partial)
            yield partial
            partial.rename(path)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror or error}. Check the path and the free space."
        ) from None
