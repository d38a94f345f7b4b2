"""A document's format, told by its first bytes and not by its name."""

import codecs
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pit.loaders import archives
from pit.loaders.delimited import read_delimited
from pit.loaders.expected import Expected
from pit.loaders.frames import YFINANCE_DOWNLOAD, to_table
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE_INDEX, SYMBOL_INDEX
from pit.loaders.replies import JSON_START, read_json
from pit.loaders.rows import Document
from pit.loaders.workbooks import OLD_WORKBOOK, read_workbook

from pit.errors import InputError

PARQUET = b"PAR1"
MOST_PARQUET_CELLS = 1_000_000_000
WORKBOOKS = (archives.ZIP, OLD_WORKBOOK)
_MARKUP = re.compile(rb"\s*<(!doctype|html|\?xml|head|body)", re.IGNORECASE)


def read_grid(document: Document, expected: Expected) -> Grid:
    """The input as it was written: no layout has been applied."""
    if document.frame is not None:
        grid, name = _from_table(document.frame), document.name
    else:
        content, name = archives.unpacked(_content(document, expected.title), document.name, expected.title)
        grid = _from_bytes(content, expected)
    lines = grid.lines + document.skipped if document.skipped else grid.lines
    return replace(grid, lines=lines, title=title_of(document), name=name)


def title_of(document: Document) -> str:
    return document.name or ("The input" if document.frame is None else "The frame")


def as_utf8(content: bytes) -> bytes:
    """Text in the encoding that its byte-order mark names; with none, UTF-8 or else Windows' Western one."""
    from bs4.dammit import UnicodeDammit  # here, so that connecting does not wait for it

    # Early 4.13 turns no bytes into the text "b''".
    return content and str(UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup).encode()


def _content(document: Document, title: str) -> bytes:
    if document.path is None:
        return document.content or b""
    size = document.path.stat().st_size
    archives.refuse_expansion(size, size, title)
    return document.path.read_bytes()


def _from_bytes(content: bytes, expected: Expected) -> Grid:
    title = expected.title
    if content.startswith(PARQUET):
        with archives.damage_reported(title, pa.ArrowException):
            file = pq.ParquetFile(pa.BufferReader(content))
            if file.metadata.num_rows * file.metadata.num_columns > MOST_PARQUET_CELLS:
                raise InputError(
                    f"{title} has over {MOST_PARQUET_CELLS:,} cells, the limit for reading whole. Split it."
                )
            return _from_table(file.read())
    if content.startswith(WORKBOOKS):
        return read_workbook(content, expected)
    content = as_utf8(content)
    if b"\0" in content[:1000] or content.startswith(b"%PDF"):
        raise InputError(
            f"{title} is not text, Parquet, a workbook or an archive that can be read. Save it as CSV UTF-8."
        )
    if _MARKUP.match(content):
        raise InputError(f"{title} is a web page or XML, not a table. Check that the download worked.")
    return read_json(content, expected) if JSON_START.match(content) else read_delimited(content, expected)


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


def is_plain_text(top: bytes) -> bool:
    """Whether a file that starts so is delimited text that can be taken a line at a time."""
    others = (
        PARQUET,
        *archives.COMPRESSIONS,
        *WORKBOOKS,
        codecs.BOM_UTF16_LE,
        codecs.BOM_UTF16_BE,
        codecs.BOM_UTF32_BE,
    )
    return not top.startswith(others) and not JSON_START.match(top.removeprefix(codecs.BOM_UTF8))
