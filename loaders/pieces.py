"""A large file, read a piece at a time into temporary files, so that it need not fit in memory."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pit.loaders.delimited import header_size
from pit.loaders.expected import Expected
from pit.loaders.formats import PARQUET, as_utf8, is_plain_text
from pit.loaders.headers import Vocabulary
from pit.loaders.rows import Document, ReadOptions, Rows

from pit.errors import InputError
from pit.parallel import threaded
from pit.times import NO_TIME

PIECE_BYTES = 8 << 20
_BYTES_PER_ROW = 64


def can_be_read_in_pieces(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        top = file.read(256)
        return top.startswith(PARQUET) or is_plain_text(top)
    return True  # which reports the fault


def read_in_pieces(
    read: Callable[[Document, ReadOptions], Rows], name: str, path: Path, vocabulary: Vocabulary, options: ReadOptions
) -> Rows:
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == PARQUET
            file.seek(0)
            pieces = _row_batches(name, file) if is_parquet else _whole_lines(name, file, vocabulary, options)
            return _spilled(threaded(lambda piece: read(piece, options), pieces))
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{name} cannot be read: {error}. Check it, and the space in the temporary folder.") from None


def _row_batches(name: str, file: IO[bytes]) -> Iterator[Document]:
    parquet, skipped = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False), 0
    for batch in parquet.iter_batches(PIECE_BYTES // _BYTES_PER_ROW + 1):
        table = pa.Table.from_batches([batch]).replace_schema_metadata(parquet.schema_arrow.metadata)
        yield Document(name, frame=table, skipped=skipped)
        skipped += len(batch)


def _whole_lines(name: str, file: IO[bytes], vocabulary: Vocabulary, options: ReadOptions) -> Iterator[Document]:
    """Each piece is a file of its own: the header, and some rows."""
    top = file.read(PIECE_BYTES) + file.readline()
    top = as_utf8(top)
    header = top[: header_size(top, Expected(vocabulary, options, name))]
    body, skipped = top[len(header) :], 0
    while True:
        lines = [body]
        inside_quotes = b'"' in body and body.count(b'"') % 2
        while inside_quotes and len(lines) < 1000 and (line := file.readline()):  # a cell with line breaks in it
            lines.append(as_utf8(line))
            inside_quotes ^= line.count(b'"') % 2
        yield Document(name, content=b"".join([header, *lines]), skipped=skipped)
        skipped += sum(int(np.count_nonzero(np.frombuffer(each, np.uint8) == ord("\n"))) for each in lines)
        if not (body := as_utf8(file.read(PIECE_BYTES) + file.readline())):
            return


def _spilled(pieces: Iterator[Rows]) -> Rows:
    symbols: dict[str, int] = {}
    blanks: dict[str, Any] = {}  # for a column that some pieces lack
    files: dict[str, IO[bytes]] = {}
    ignored: dict[str, None] = {}
    whole, count = Rows([], {"line": np.empty(0, np.int64)}), 0
    actions: list[Rows] = []
    zoneless = False
    with ExitStack() as opened:
        for rows in filter(len, pieces):
            columns = _renumbered(rows, symbols)
            for name in [name for name in columns if name not in files]:
                kind = columns[name].dtype
                blanks[name] = np.array({"known": NO_TIME}.get(name, np.nan if kind.kind == "f" else 0), kind)
                files[name] = opened.enter_context(tempfile.TemporaryFile())
                files[name].write(np.full(count, blanks[name]).data)
            for name, file in files.items():
                values = columns[name] if name in columns else np.full(len(rows), blanks[name])
                file.write(np.ascontiguousarray(values, blanks[name].dtype).data)
            actions += [] if rows.actions is None else [rows.actions]
            zoneless |= rows.zoneless
            ignored |= dict.fromkeys(rows.ignored)
            count += len(rows)
            whole = rows
        for file in files.values():
            file.flush()
        mapped = {name: np.asarray(np.memmap(file, blanks[name].dtype, "r")) for name, file in files.items()}
    return replace(
        whole,
        symbols=list(symbols),
        columns=whole.columns | mapped,
        ignored=tuple(ignored),
        actions=_joined(actions) if actions else None,
        zoneless=zoneless,
    )


def _joined(pieces: list[Rows]) -> Rows:
    symbols: dict[str, int] = {}
    parts = [{"known": np.full(len(rows), NO_TIME)} | _renumbered(rows, symbols) for rows in pieces]
    names = dict.fromkeys(name for rows in pieces for name in rows.columns)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
    return replace(pieces[0], symbols=list(symbols), columns=columns)


def _renumbered(rows: Rows, symbols: dict[str, int]) -> dict[str, Any]:
    codes = np.array([symbols.setdefault(symbol, len(symbols)) for symbol in rows.symbols], np.int32)
    return rows.columns | {"symbol": codes[rows.columns["symbol"]]}
