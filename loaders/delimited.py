"""CSV and its relatives, with each row's physical line."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pit.loaders.cells import MISSING, Ints, to_numpy
from pit.loaders.expected import MOST_TITLE_ROWS, PLAIN, Expected
from pit.loaders.grid import Grid
from pit.loaders.headers import DATE, DATE_INDEX
from pit.loaders.yfinance import download_header, stack_download

from pit.errors import InputError

_DELIMITERS = "\t;|,"  # a comma comes last, since it may be a decimal mark or part of a name
_ANY_DELIMITER = re.compile(f"[{_DELIMITERS}]")
_MOST_COLUMNS = 20_000
_BLOCK_SIZE = 12 << 20
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_LINE_BREAK = r"\r\n|\r|\n"


@dataclass(frozen=True)
class _Header:
    names: list[str]
    delimiter: str
    line: int
    end: int  # the offset of the first byte below it
    titles: list[list[str]]
    layout: str | None = None  # the one that supplied the names
    tickers: list[str] | None = None  # yfinance's second row of headers


def read_delimited(content: bytes, expected: Expected) -> Grid:
    """`content` is UTF-8."""
    title, header = expected.title, _find_header(content, expected)
    if header is None:
        return Grid([], [], np.empty(0, np.int64), "line")
    body = pa.py_buffer(content).slice(header.end)
    quoted = content.find(b'"', header.end) >= 0
    table = widths = None
    if header.tickers is None:
        # Text where a number belongs and ragged rows are rare, and are left to the slower reading.
        with suppress(pa.ArrowInvalid):
            table = _parse(body, header, _column_types(header, expected), quoted)
    if table is None or (quoted and _count_lines(content, header.end) != len(table)):
        table, widths, lines = _read_as_text(body, header, title)
        _refuse_open_quote(content, header, lines, title)
    else:
        lines = np.arange(header.line + 1, header.line + 1 + len(table))
    unterminated = not content.endswith((b"\n", b"\r"))
    if quoted and unterminated and _ends_inside_quotes(content, header):
        raise InputError(f"{title}, line {lines[-1]}: a quote is not closed; the file may have been cut short.")
    grid = Grid(
        header.names,
        table.columns,
        lines,
        "line",
        widths,
        unterminated,
        semicolons=header.delimiter == ";",
        titles=header.titles,
        layout=header.layout,
    )
    return grid if header.tickers is None else stack_download(grid, header.tickers)


def header_size(top: bytes, expected: Expected) -> int:
    """How many of a file's first bytes come before its rows."""
    header = _find_header(top, expected)
    return 0 if header is None else header.end


def _find_header(content: bytes, expected: Expected) -> _Header | None:
    def top(count: int) -> list[re.Match[bytes]]:
        return list(islice(_LINE.finditer(content), count))

    number = expected.header_among(_ANY_DELIMITER.split(_text(line)) for line in _LINE.finditer(content))
    if number is None:
        if content.strip(b" \r\n" + _DELIMITERS.encode()):
            raise InputError(f"{expected.title} has no header in its first {MOST_TITLE_ROWS} lines. Move it up.")
        return None
    *above, line = top(number + 1)
    if len(_ANY_DELIMITER.findall(_text(line))) > _MOST_COLUMNS or len(line[0]) > 100 * _MOST_COLUMNS:
        raise InputError(f"{expected.title} has a header wider than the limit of {_MOST_COLUMNS:,} columns. Split it.")
    delimiter = _delimiter(_text(line))
    names, titles = _split(_text(line), delimiter), [_split(_text(title), delimiter) for title in above]
    if (layout := expected.headless(names)) is not None:
        return _Header(list(layout.names[: len(names)]), delimiter, number, line.start(), titles, layout.name)
    if names[0].lower() in ("price", "ticker", "", *DATE):
        for first in range(max(number - 1, 0), number + 1):  # either of its rows may have been taken for the header
            lines = top(first + 3)[first:]
            if download := download_header([_split(_text(each), delimiter) for each in lines]):
                end = lines[download.height - 1].end()
                return _Header(
                    download.names, delimiter, first + download.height, end, titles, tickers=download.tickers
                )
    return _Header([names[0] or DATE_INDEX, *names[1:]], delimiter, number + 1, line.end(), titles)


@lru_cache(maxsize=64)
def _delimiter(header: str) -> str:
    if not _ANY_DELIMITER.search(header[:2000]):  # one column
        return ","
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    return sniffer.sniff(header[:2000], _DELIMITERS).delimiter


def _text(line: re.Match[bytes]) -> str:
    return line[0].decode().rstrip("\r\n")


def _split(row: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader(io.StringIO(row, newline=""), delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # longer than any cell that is meant as one
        return [row]
    return [cell.strip() for cell in cells]


def _column_types(header: _Header, expected: Expected) -> dict[int, Any]:
    """Arrow may choose the type of a column only if that column could be a further field."""
    text, vocabulary = pa.dictionary(pa.int32(), pa.string()), expected.vocabulary
    plain_numbers = header.delimiter != ";" and expected.options.decimal != ","
    free = plain_numbers and vocabulary.extras
    types = {at: text for at, name in enumerate(header.names) if not free or expected.is_text(name)}
    for role, position in expected.roles(header.names, PLAIN).items():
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
