"""Excel workbooks. A row's position is its number on its sheet."""

import io
import re
import zipfile
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from pit.loaders import archives
from pit.loaders.expected import MOST_TITLE_ROWS, Expected
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE_INDEX, SYMBOL_INDEX
from pit.loaders.names import symbol_in_name
from pit.loaders.yfinance import download_header, stack_download
from python_calamine import CalamineError, CalamineWorkbook

from pit.errors import InputError, warn

OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
MOST_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")
_ERROR_CELL = re.compile(rb"<(?:\w+:)?v>(#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))<")


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: list[list[Any]]
    top: list[list[str]]
    header: int


def read_workbook(content: bytes, expected: Expected) -> Grid:
    """The sheet that looks most like a table, followed by any others that have the same header."""
    sheets = _sheets(content, expected)
    if not sheets:
        return Grid([], [], np.empty(0, np.int64))
    best = max(sheets, key=lambda sheet: (expected.score(sheet.top[sheet.header]), sum(map(_has_figure, sheet.rows))))
    names = best.top[best.header]
    same = [sheet for sheet in sheets if sheet.top[sheet.header] == names]
    for other in sheets:
        if other not in same and expected.score(other.top[other.header]) >= max(expected.score(names), 2):
            warn(f"{expected.title}: the sheet {best.name!r} was read, and not {other.name!r}. Save that one apart.")
    layout = expected.headless(names)
    if (download := download_header(best.top[:3])) is not None:
        return stack_download(_grid([best], download.names, download.height - best.header), download.tickers)
    if layout is not None:
        return _grid([best], list(layout.names[: len(names)]), 0, layout=layout.name)
    grid = _grid(same, [names[0] or DATE_INDEX, *names[1:]], 1, titles=best.top[: best.header])
    if len(same) == 1:
        return grid
    header = SYMBOL_INDEX if all(symbol_in_name(sheet.name) for sheet in same) else "Sheet"
    return grid.having({header: [sheet.name for sheet in same for _ in sheet.rows[sheet.header + 1 :]]})


def _sheets(content: bytes, expected: Expected) -> list[_Sheet]:
    sheets = []
    with archives.damage_reported(expected.title, CalamineError):
        if content.startswith(archives.ZIP):
            _inspect(content, expected.title)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            top = [[_text(cell) for cell in row] for row in rows[:MOST_TITLE_ROWS]]
            if (header := expected.header_among(top)) is not None:
                sheets.append(_Sheet(name, rows, top, header))
    return sheets


def _inspect(content: bytes, title: str) -> None:
    """A sheet is held as a rectangle, so one cell in its far corner would fill the memory."""
    archive, cells = zipfile.ZipFile(io.BytesIO(content)), 0
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{title} is a document, but not an Excel workbook. Save it as .xlsx or CSV.")
    archives.refuse_expansion(sum(member.file_size for member in archive.infolist()), len(content), title)
    for member in archive.infolist():
        xml = archive.read(member)
        if error := _ERROR_CELL.search(xml):
            warn(f"{title}: cells that hold an error, such as {error[1].decode()}, were read as empty. Correct them.")
        places = _FILLED_CELL.findall(xml)
        width = max(map(_column_number, {letters for letters, _ in places}), default=0)
        cells += width * max((int(row[:12]) for row in {row for _, row in places}), default=0)
    if cells > MOST_CELLS:
        raise InputError(f"{title} spans {cells:,} cells, over the limit of {MOST_CELLS:,}. Save its table as CSV.")


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27. No real column has over three letters."""
    return sum((letter & 31) * 26**power for power, letter in enumerate(reversed(letters[-4:])))


def _grid(sheets: list[_Sheet], names: list[str], header_rows: int, **more: Any) -> Grid:
    rows: list[list[Any]] = []
    lines: list[int] = []
    passed = 0
    for sheet in sheets:
        first = sheet.header + header_rows
        rows += sheet.rows[first:]
        lines += range(passed + first + 1, passed + len(sheet.rows) + 1)
        passed += len(sheet.rows)
    columns = [_column([row[at] for row in rows]) for at in range(len(names))]
    return Grid(names, columns, np.array(lines, np.int64), **more)


def _column(cells: list[Any]) -> pa.ChunkedArray:
    numbers = [cell for cell in cells if cell != ""]
    if all(type(cell) in (int, float) for cell in numbers) and not all(map(_is_whole, numbers)):
        return pa.chunked_array([[None if cell == "" else float(cell) for cell in cells]], pa.float64())
    if any(isinstance(cell, str) and re.search(r"\d,\d", cell) for cell in numbers):
        # The cells that are text may have decimal commas, so the true numbers are written with no mark at all.
        cells = [_without_mark(cell) if isinstance(cell, float) and not _is_whole(cell) else cell for cell in cells]
    return pa.chunked_array([[_text(cell) for cell in cells]], pa.string())


def _without_mark(number: float) -> str:
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _has_figure(row: list[Any]) -> bool:
    return any(not isinstance(cell, str) or cell[:1].isdigit() for cell in row)


def _is_whole(cell: Any) -> bool:
    return bool(abs(cell) < 1e18 and cell == int(cell))


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()  # Excel takes the ticker TRUE for a truth value
    if isinstance(cell, float) and _is_whole(cell):
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        return str(cell).zfill(8)
    return str(cell).strip()
