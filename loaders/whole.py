"""A kept delivery as it was written: all of it, or the rows that a trace points to."""

import io
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pit.loaders import actions, archives, bars, futures, instruments, members, rates, records
from pit.loaders.cells import Ints
from pit.loaders.expected import Expected
from pit.loaders.formats import PARQUET, as_utf8, is_plain_text, read_grid, title_of
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE, SYMBOL, Vocabulary
from pit.loaders.rows import Document, ReadOptions

from pit.errors import InputError

_ANY = Vocabulary(None, {"symbol": SYMBOL, "time": DATE}, extras=True)
_READERS = (
    *(futures.read_roots, futures.read_observations, futures.read_rolls, futures.CONTRACTS),
    *(records.read_terms, records.read_forecasts, records.read_sessions),
)
_VOCABULARIES = {
    vocabulary.kind: vocabulary
    for vocabulary in (
        *(module.VOCABULARY for module in (actions, bars, instruments, members, rates)),
        *(reader.vocabulary for reader in _READERS),
    )
}


def read_whole(document: Document) -> tuple[pa.Table, Ints]:
    """Every row and column, whatever they mean, and each row's position."""
    grid = _grid(document, _ANY)
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in grid.columns]
    return pa.table(columns, names=grid.headers).replace_schema_metadata(), grid.lines


def show_rows(file: BinaryIO, name: str | None, numbers: Sequence[int], kind: str | None = None) -> list[str]:
    """The text at positions that a reader of this kind gave as `line`; "" where there is none."""
    with archives.damage_reported(name or "The input", pa.ArrowException):
        return _rows_at(file, name, numbers, kind)


def _rows_at(file: BinaryIO, name: str | None, numbers: Sequence[int], kind: str | None) -> list[str]:
    stream: Any = file if hasattr(file, "peek") else io.BufferedReader(file)
    top = stream.peek(256)
    if top.startswith(PARQUET):
        return _parquet_rows(pq.ParquetFile(stream, pre_buffer=False), numbers)
    if is_plain_text(top):
        return _lines(stream, numbers)
    packed = stream.read()
    content, _ = archives.unpacked(packed, name, name or "The input")
    if content is not packed:
        return _rows_at(io.BytesIO(content), name, numbers, kind)
    try:
        grid = _grid(Document(name, content), _VOCABULARIES.get(kind, _ANY))
    except InputError:  # it was read with a format or columns of the caller's own, or as another kind
        grid = _grid(Document(name, content), _ANY)
    if grid.unit == "line":  # JSON Lines, or UTF-16
        return _lines(io.BytesIO(as_utf8(content)), numbers)
    return [_grid_row(grid, number) for number in numbers]


def _grid(document: Document, vocabulary: Vocabulary) -> Grid:
    return read_grid(document, Expected(vocabulary, ReadOptions(), title_of(document)))


def _lines(file: BinaryIO, numbers: Sequence[int]) -> list[str]:
    # Latin-1 passes every byte through, so that only the lines that are wanted need be decoded.
    text = io.TextIOWrapper(file, "latin-1")
    found, passed = {}, 0
    for number in sorted({number for number in numbers if number > 0}):
        found[number] = next(islice(text, number - passed - 1, None), "").rstrip("\n")
        passed = number
    return [as_utf8(found.get(number, "").encode("latin-1")).decode() for number in numbers]


def _parquet_rows(file: pq.ParquetFile, numbers: Sequence[int]) -> list[str]:
    ends = np.cumsum([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)])
    read_group = lru_cache(1)(partial(file.read_row_group, use_threads=False))

    def row(number: int) -> str:
        if number < 1 or (group := int(np.searchsorted(ends, number))) == len(ends):
            return ""
        table = read_group(group)
        return _shown(table.slice(number - 1 - (ends[group] - len(table)), 1).to_pylist()[0])

    shown = {number: row(number) for number in sorted(set(numbers))}
    return [shown[number] for number in numbers]


def _grid_row(grid: Grid, number: int) -> str:
    shown = []
    for row in np.flatnonzero(grid.lines == number).tolist():
        values = {header: column[row].as_py() for header, column in zip(grid.headers, grid.columns, strict=True)}
        shown.append(_shown({header: value for header, value in values.items() if value not in (None, "")}))
    return "; ".join(shown)


def _shown(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())
