"""CSV and its relatives, with each row's physical line."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pit.loaders.cells import MISSING, Ints, to_numpy
from pit.loaders.frames import stacked
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE_INDEX, Vocabulary, squashed
from pit.loaders.rows import ReadOptions

from pit.errors import InputError

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 30
_SURELY_THE_HEADER = 3  # recognised names in one row
_BLOCK_SIZE = 12 << 20
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_LINE_BREAK = r"\r\n|\r|\n"


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    line: int
    end: int  # the offset of the first byte below it
    tickers: list[str] | None = None  # yfinance's second row of headers


def read_delimited(content: bytes, title: str, vocabulary: Vocabulary, options: ReadOptions) -> Grid:
    _require_utf8(content, title)
    header = _find_header(content, title, vocabulary, options)
    if header is None:
        return Grid([], [], np.empty(0, np.int64), "line")
    body = pa.py_buffer(content).slice(header.end)
    quoted = content.find(b'"', header.end) >= 0
    table = widths = None
    if header.tickers is None:
        # Text where a number belongs and ragged rows are rare, and are left to the slower reading.
        with suppress(pa.ArrowInvalid):
            table = _parse(body, header, _column_types(header, title, vocabulary, options), quoted)
    if table is None or (quoted and _count_lines(content, header.end) != len(table)):
        table, widths, lines = _read_as_text(body, header, title)
        _refuse_open_quote(content, header, lines, title)
    else:
        lines = np.arange(header.line + 1, header.line + 1 + len(table))
    unterminated = not content.endswith((b"\n", b"\r"))
    if quoted and unterminated and _ends_inside_quotes(content, header):
        raise InputError(f"{title}, line {lines[-1]}: a quote is not closed; the file may have been cut short.")
    grid = Grid(header.names, table.columns, lines, "line", widths, unterminated, semicolons=header.delimiter == ";")
    return grid if header.tickers is None else _stack_download(grid, header.tickers)


def header_size(top: bytes, title: str, vocabulary: Vocabulary, options: ReadOptions) -> int:
    """How many of a file's first bytes come before its rows."""
    header = _find_header(top, title, vocabulary, options)
    return 0 if header is None else header.end


def _find_header(content: bytes, title: str, vocabulary: Vocabulary, options: ReadOptions) -> _Header | None:
    """The row near the top that has the most known names, under whichever delimiter gives it them."""
    best, best_score = None, -1
    for number, line in zip(range(1, _MOST_TITLE_LINES + 1), _LINE.finditer(content), strict=False):
        text = _text(line)
        for delimiter in [mark for mark in _DELIMITERS if mark in text] or ",":
            names = _split(text, delimiter)
            score = vocabulary.recognised(names, options.columns)
            if any(names) and score > best_score:
                best, best_score = _Header(names, delimiter, number, line.end()), score
        if best_score >= _SURELY_THE_HEADER:
            break
    if best is None:
        if content.strip(b"\xef\xbb\xbf \r\n" + _DELIMITERS.encode()):
            raise InputError(f"{title} has no header in its first {_MOST_TITLE_LINES} lines. Move it to the top.")
        return None
    return _as_download(content, best) or replace(best, names=[best.names[0] or DATE_INDEX, *best.names[1:]])


def _text(line: re.Match[bytes]) -> str:
    return line[0].decode("utf-8-sig").rstrip("\r\n")


def _split(row: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader(io.StringIO(row, newline=""), delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # longer than any cell that is meant as one
        return [row]
    return [cell.strip() for cell in cells]


def _as_download(content: bytes, header: _Header) -> _Header | None:
    """yfinance writes three rows of headers: Price and Ticker in either order, then the index's name."""
    if squashed(header.names[0]) not in ("price", "ticker"):
        return None
    top = [line for _, line in zip(range(3), _LINE.finditer(content), strict=False)]
    rows = [_split(_text(line), header.delimiter) or [""] for line in top]
    levels = {squashed(row[0]): row[1:] for row in rows[:2]}
    if levels.keys() != {"price", "ticker"} or len(rows) < 3 or len(rows[0]) != len(rows[1]):
        return None
    last = 2 if re.search(r"\d", rows[2][0]) else 3  # an index with no name has no row
    return _Header(["Date", *levels["price"]], header.delimiter, last, top[last - 1].end(), levels["ticker"])


def _stack_download(grid: Grid, tickers: list[str]) -> Grid:
    table = stacked({"Date": grid.columns[0]}, list(zip(grid.headers[1:], tickers, strict=True)), grid.columns[1:])
    copies = len(set(tickers))
    # Any row of the wrong width stays so, although the number of columns changes.
    widths = None if grid.widths is None else np.tile(grid.widths - len(grid.headers) + table.num_columns, copies)
    return replace(
        grid,
        headers=table.column_names,
        columns=table.columns,
        lines=np.tile(grid.lines, copies),
        widths=widths,
        yfinance_download=True,
    )


def _column_types(header: _Header, title: str, vocabulary: Vocabulary, options: ReadOptions) -> dict[int, Any]:
    text = pa.dictionary(pa.int32(), pa.string())
    plain_numbers = header.delimiter != ";" and options.decimal != ","
    types = {} if plain_numbers else dict.fromkeys(range(len(header.names)), text)
    for role, position in vocabulary.positions(header.names, options.columns, title).items():
        types[position] = pa.float64() if plain_numbers and role in vocabulary.numeric else text
    return types


def _parse(body: pa.Buffer, header: _Header, types: dict[int, Any], quoted: bool, on_ragged: Any = None) -> pa.Table:
    """Blank lines are kept, as empty rows, so that rows count lines."""
    names = [str(position) for position in range(len(header.names))]
    if not body.size:
        return pa.table({name: pa.array([], pa.string()) for name in names})
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=names,
            block_size=_BLOCK_SIZE,
            use_threads=on_ragged is None and body.size > _BLOCK_SIZE,  # with threads, ragged rows have no numbers
        ),
        pyarrow.csv.ParseOptions(
            delimiter=header.delimiter,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types={names[position]: kind for position, kind in types.items()}, null_values=MISSING
        ),
    )


def _read_as_text(body: pa.Buffer, header: _Header, title: str) -> tuple[pa.Table, Ints | None, Ints]:
    """The table, its rows' widths and their lines."""
    width = len(header.names)
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    try:
        table = _parse(body, header, dict.fromkeys(range(width), pa.string()), True, set_aside)
    except pa.ArrowInvalid as error:
        raise InputError(f"{title} cannot be read as CSV: {error}. Look for a quote that is not closed.") from None
    breaks = sum(to_numpy(pc.count_substring_regex(column, _LINE_BREAK)) for column in table.columns)
    heights, widths = np.asarray(breaks, np.int64) + 1, None
    if ragged:
        rows = [_split(text, header.delimiter) for text in ragged.values()]
        regular = np.delete(np.arange(len(table) + len(rows)), list(ragged))
        order = np.argsort(np.concatenate([regular, list(ragged)]))
        fitted = [[row[at] if at < len(row) else "" for row in rows] for at in range(width)]
        table = pa.concat_tables([table, pa.table(fitted, schema=table.schema)]).take(order)
        heights = np.append(heights, [len(re.findall(_LINE_BREAK, text)) + 1 for text in ragged.values()])[order]
        # Delimiters that trail a row lose nothing.
        counts = [len(row) if any(row[width:]) else min(len(row), width) for row in rows]
        widths = np.append(np.full(len(regular), width), counts)[order]
    return table, widths, header.line + 1 + np.cumsum(heights) - heights


def _count_lines(content: bytes, start: int) -> int:
    """Too few where lines end in a bare carriage return, which only costs the slower reading."""
    return content.count(b"\n", start) + (not content.endswith(b"\n"))


def _refuse_open_quote(content: bytes, header: _Header, lines: Ints, title: str) -> None:
    """A quote left open takes the lines below it into one cell, and they would be lost unseen."""
    if content.count(b'"', header.end) % 2:
        spanning = lines[np.diff(lines, append=header.line + 1 + _count_lines(content, header.end)) > 1]
        if len(spanning):
            raise InputError(f"{title}, line {spanning[0]}: a quote opens and is not closed. Close or remove it.")


def _ends_inside_quotes(content: bytes, header: _Header) -> bool:
    opens_a_cell = chr(content[content.rfind(b'"') - 1]) in f"{header.delimiter}\r\n"
    return opens_a_cell and content.count(b'"', header.end) % 2 == 1


def _require_utf8(content: bytes, title: str) -> None:
    try:
        if not content.isascii():  # which spares a large file being copied
            content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{title}, line {line}: the byte {content[error.start]:#x} is not UTF-8 text. Save the file as CSV UTF-8."
        ) from None
