"""An input's headers and columns, whatever its format."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pit.loaders.cells import Cells, Floats, Ints, Mask, as_written, reads_as_words
from pit.loaders.headers import DATE_INDEX, DETAILS, squashed
from pit.loaders.numbers import read_numbers
from pit.loaders.rows import ReadOptions

_MOST_FOOTER_ROWS = 200
_NOTE_MARKS = ("#", "*", "©")
_NAMES = set(map(squashed, ("name", *DETAILS["name"], "description")))
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|average|mean", re.IGNORECASE)
_DATE = re.compile(r"\d+[-/. ]\w+[-/. ]\d|\d{8}|[A-Za-z]{3,9} \d\d?,? \d{4}")


@dataclass(frozen=True)
class Facts:
    """What an input says outside its columns, or its layout implies. A caller's own options come first."""

    symbol: str | None = None
    basis: str | None = None
    action_basis: str | None = None  # of the actions that stand beside its bars
    adj_close: bool = False  # whether its Adj Close follows Yahoo's rule, so that actions can be taken from it
    currency: str | None = None
    interval: str | None = None
    calendar: str | None = None
    known_at: int | None = None
    zone: str | None = None  # of times written without one
    effective: int | None = None  # the day of a list
    date_format: str | None = None
    month_first: bool = False
    decimal: str | None = None


@dataclass(frozen=True)
class Grid:
    headers: list[str]
    columns: list[pa.ChunkedArray]
    lines: Ints
    unit: str = "row"  # what `lines` counts
    widths: Ints | None = None  # each row's number of cells, if any differs from the header's
    unterminated: bool = False  # no line break ends the last row, as when a file is cut short
    semicolons: bool = False
    yfinance_download: bool = False
    title: str = "The input"  # what messages call it
    name: str | None = None  # the file's name, or that of the file inside its archive
    titles: list[list[str]] = field(default_factory=list)  # the rows above the header
    footer: list[str] = field(default_factory=list)  # the first cell of each row that was below the table
    reply: Any = None  # all of a JSON document
    layout: str | None = None  # the layout that supplied the headers, if the input has none
    facts: Facts = Facts()

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, header: str) -> bool:
        return squashed(header) in map(squashed, self.headers)

    def __getitem__(self, header: str) -> Cells:
        return self.at([squashed(own) for own in self.headers].index(squashed(header)))

    def at(self, position: int) -> Cells:
        place = f"{self.title}, {self.unit}"
        return Cells(self.headers[position], self.columns[position], self.lines, place, self.columns)

    def numbers(self, options: ReadOptions, *headers: str) -> list[Floats]:
        columns = {header: self[header] for header in headers}
        return list(read_numbers(columns, options.decimal, self.semicolons).values())

    def saying(self, **facts: Any) -> "Grid":
        return replace(self, facts=replace(self.facts, **facts))

    def take(self, rows: Ints) -> "Grid":
        return replace(
            self,
            columns=[column.take(rows) for column in self.columns],
            lines=self.lines[rows],
            widths=None if self.widths is None else self.widths[rows],
            unterminated=self.unterminated and len(rows) > 0 and rows[-1] == len(self) - 1,
        )

    def keep(self, wanted: Mask) -> "Grid":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def having(self, columns: Mapping[str, Any], without: tuple[str, ...] = ()) -> "Grid":
        """With these columns, in place of any that have their headers. A single text fills its column."""
        gone = set(map(squashed, (*columns, *without)))
        kept = [at for at, header in enumerate(self.headers) if squashed(header) not in gone]
        headers = [*(self.headers[at] for at in kept), *columns]
        return replace(
            self,
            headers=headers,
            columns=[*(self.columns[at] for at in kept), *(_column(each, len(self)) for each in columns.values())],
            widths=None if self.widths is None else self.widths - len(self.headers) + len(headers),
        )

    def without_blank_rows(self) -> "Grid":
        return self.keep(~blank_rows(map(self.at, range(len(self.headers))), len(self)))

    def without_repeated_headers(self) -> "Grid":
        """Files that were joined, or appended to, have one before each part."""
        named = [self.at(at) for at, header in enumerate(self.headers) if header not in ("", DATE_INDEX)]
        if len(self.headers) < 2 or any(pa.types.is_primitive(cells.values.type) for cells in named):
            return self
        repeated = np.full(len(self), bool(named))
        for cells in named:
            if not repeated.any():
                break
            repeated &= cells.holds_text() and cells.texts() == cells.header
        return self.keep(~repeated)

    def without_margin(self) -> "Grid":
        """Without the empty columns to the left of the table."""
        margin = 0
        while margin < len(self.headers) - 1 and self.headers[margin] in ("", DATE_INDEX):
            if not len(self) or self._text(margin, 0) or not self.at(margin).empty().all():
                break
            margin += 1
        if not margin:
            return self
        widths = None if self.widths is None else self.widths - margin
        return replace(self, headers=self.headers[margin:], columns=self.columns[margin:], widths=widths)

    def without_footer(self) -> "Grid":
        """Without the notes and totals that follow the table. Only the last rows are looked at."""
        end = len(self)
        for row in range(len(self) - 1, max(len(self) - _MOST_FOOTER_ROWS, 0) - 1, -1) if self.columns else ():
            first = self._text(0, row)
            if (_SUMMARY.fullmatch(first) or _is_prose(first)) and self._is_note(row, first):
                end = row
            elif not self._is_blank(row):
                break
        if end == len(self):
            return self
        return replace(self.take(np.arange(end)), footer=[self._text(0, row) for row in range(end, len(self))])

    def _is_note(self, row: int, first: str) -> bool:
        """A row of data may start with a name, so a note needs a second sign of being one."""
        rest = [text for at in range(1, len(self.headers)) if (text := self._text(at, row))]
        set_apart = row > 0 and self._is_blank(row - 1)
        above = [self._text(0, other) for other in range(min(row, 3))]
        if _SUMMARY.fullmatch(first):  # SUM and TOTAL are tickers too
            return first.istitle() or any(map(_DATE.match, above))
        is_marked = set_apart or ": " in first or first.startswith(_NOTE_MARKS)
        if rest:
            is_dated = len(rest) == len(self.headers) - 1 and any(map(_DATE.match, rest))
            starts_with_names = squashed(self.headers[0]) in _NAMES or (above and all(map(_is_prose, above)))
            return is_marked and not is_dated and not starts_with_names
        return is_marked or len(self.headers) > 1 or len(first.split()) > 5

    def _is_blank(self, row: int) -> bool:
        return not any(re.search(r"\w", self._text(at, row)) for at in range(len(self.headers)))

    def _text(self, position: int, row: int) -> str:
        return as_written(self.columns[position][row])


def blank_rows(columns: Iterable[Cells], count: int) -> Mask:
    blank = np.ones(count, bool)
    for cells in columns:
        blank &= cells.wordless()
        if not blank.any():
            break
    return blank


def _is_prose(text: str) -> bool:
    return not _DATE.match(text) and (reads_as_words(text) or ": " in text or text.startswith(_NOTE_MARKS))


def _column(values: Any, count: int) -> pa.ChunkedArray:
    if isinstance(values, str):
        values = pa.repeat(values, count)
    if isinstance(values, pa.ChunkedArray):
        return values
    return pa.chunked_array([values if isinstance(values, pa.Array) else pa.array(values, from_pandas=True)])
