"""A document's format, told by its first bytes and not by its name."""

import gzip
import zlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pit.loaders.cells import Ints
from pit.loaders.delimited import read_delimited
from pit.loaders.frames import YFINANCE_DOWNLOAD, to_table
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE, DATE_INDEX, SYMBOL, SYMBOL_INDEX, Vocabulary
from pit.loaders.rows import Document, ReadOptions

from pit.errors import InputError

_NOT_TABLES = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive. Save the sheet as CSV UTF-8, or unpack it",
    (b"<!doctype", b"<!DOCTYPE", b"<html", b"<?xml"): "a web page or XML, not a table. Check that the download worked",
    (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n"): "JSON, not a table. Pass its rows as a frame, or as CSV",
}


def read_grid(document: Document, title: str, vocabulary: Vocabulary, options: ReadOptions) -> Grid:
    if not document.skipped:
        return _read(document, title, vocabulary, options)
    grid = _read(document, f"{title} (not counting its first {document.skipped:,} rows)", vocabulary, options)
    return replace(grid, lines=grid.lines + document.skipped)


def _read(document: Document, title: str, vocabulary: Vocabulary, options: ReadOptions) -> Grid:
    if document.frame is not None:
        return _from_table(document.frame)
    content = document.content or b"" if document.path is None else document.path.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if content.startswith(b"PAR1"):
            return _from_table(pq.ParquetFile(pa.BufferReader(content)).read())
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{title} is damaged or cut short ({error}). Fetch it again.") from None
    for signatures, problem in _NOT_TABLES.items():
        if content[:64].lstrip().startswith(signatures):
            raise InputError(f"{title} is {problem}.")
    return read_delimited(content, title, vocabulary, options)


def _from_table(table: pa.Table) -> Grid:
    if len((table.schema.pandas_metadata or {}).get("column_indexes", ())) > 1:
        table = to_table(table.to_pandas())  # only pandas can turn its flattened headers back into levels
    return Grid(
        [_header(field) for field in table.schema],
        table.columns,
        np.arange(1, len(table) + 1),
        yfinance_download=YFINANCE_DOWNLOAD in (table.schema.metadata or {}),
    )


def _header(field: pa.Field) -> str:
    if not field.name.startswith("__index_level_"):  # pandas' name for an index that has none
        return str(field.name)
    if pa.types.is_integer(field.type):
        return ""
    return DATE_INDEX if pa.types.is_temporal(field.type) else SYMBOL_INDEX


def read_whole(document: Document) -> tuple[pa.Table, Ints]:
    """Every row and column, whatever they mean, and each row's line."""
    grid = read_grid(
        document, document.name or "The input", Vocabulary({"symbol": SYMBOL, "time": DATE}), ReadOptions()
    )
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in grid.columns]
    return pa.table(columns, names=grid.headers).replace_schema_metadata(), grid.lines
