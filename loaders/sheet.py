"""An input seen through the roles of its columns, with what all readers do to it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from copy import copy
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pit.loaders import moments
from pit.loaders.cells import Cells, Codes, Floats, Ints, Mask
from pit.loaders.expected import Expected, with_facts
from pit.loaders.formats import read_grid, title_of
from pit.loaders.grid import blank_rows
from pit.loaders.headers import Vocabulary, is_code, squashed
from pit.loaders.names import symbol_in_name
from pit.loaders.numbers import is_numeric, read_numbers
from pit.loaders.rows import Document, ReadOptions, Rows

from pit.errors import InputError, some
from pit.times import DAY, NO_TIME

_NEVER = 253_370_764_800_000_000  # 9999-01-01: databases write that year for an open end
_STILL = r"(?i)^(present|current|now|ongoing|active|open)$"
_LEAVE_IT_OUT = " If this file does not belong, move it away, or name only the others, as in prices/*.csv."


class Sheet:
    """Belongs to one call of a reader, which narrows it to the rows that it wants."""

    def __init__(self, document: Document, vocabulary: Vocabulary, options: ReadOptions) -> None:
        self.title = title_of(document)
        # While a piece of a large file is being parsed, its lines are counted from its own start.
        skipped = f" (not counting its first {document.skipped:,} rows)" if document.skipped else ""
        nameless = not (options.symbol or symbol_in_name(document.name))
        expected = Expected(vocabulary, options, self.title + skipped, nameless)
        self._way_out = _LEAVE_IT_OUT if document.among_others else ""
        try:
            grid = read_grid(document, expected)
        except InputError as error:
            raise InputError(f"{error}{self._way_out}") from None
        is_file = document.frame is None
        grid, self.layout = expected.applied(grid.without_margin().without_footer() if is_file else grid)
        # Only now, since to a layout a repeated header may mark the end of its table.
        self.grid = grid.without_repeated_headers() if is_file else grid
        self.options = with_facts(options, self.grid)
        self.place = f"{self.title}, {self.grid.unit}"
        self.lines = self.grid.lines
        self.roles = expected.roles(self.grid.headers, self.layout) if self.grid.headers else {}
        self._name = document.name
        self._rows: Ints | None = None
        self._loaded: set[int] = set()

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def __getitem__(self, role: str) -> Cells:
        """The column in a role, which thereby counts as loaded."""
        if role not in self and self.grid.headers:
            raise self.lacks(role)
        if role not in self:  # an input with nothing in it has every column
            return Cells(role, pa.chunked_array([[]], pa.string()), self.lines, self.place)
        self._loaded.add(self.roles[role])
        return self.at(self.roles[role])

    def at(self, position: int) -> Cells:
        cells = self.grid.at(position)
        return cells if self._rows is None else cells.take(self._rows)

    def lacks(self, role: str) -> InputError:
        return InputError(
            f"{self.title} has no {role} column: its headers are {some(map(repr, self.grid.headers), 12)}. "
            f"Add a header that says {role}, or name yours with columns={{{role!r}: 'Your header'}}.{self._way_out}"
        )

    def under(self, roles: Mapping[str, int]) -> "Sheet":
        """The same rows, for another reader to narrow."""
        other = copy(self)
        other.roles, other._loaded = dict(roles), set()
        return other

    def take(self, rows: Ints) -> None:
        self._rows = rows if self._rows is None else self._rows[rows]
        self.lines = self.lines[rows]

    def drop(self, unwanted: Mask) -> None:
        if unwanted.any():
            self.take(np.flatnonzero(~unwanted))

    def blank(self, but: str | None = None) -> Mask:
        """The rows with nothing in them, or nothing outside one role."""
        positions = (at for at in range(len(self.grid.headers)) if at != self.roles.get(but or ""))
        return blank_rows(map(self.at, positions), len(self))

    def tidy(self) -> None:
        """Drop empty rows, and refuse rows that have too many cells or were cut off."""
        self.drop(self.blank())
        self.refuse_ragged(allow_short=True)
        self.refuse_cut_off()

    def surplus(self) -> Ints:
        """How many more cells than the header each row has."""
        if self.grid.widths is None:
            return np.zeros(len(self), np.int64)
        return self.grid.widths[slice(None) if self._rows is None else self._rows] - len(self.grid.headers)

    def refuse_ragged(self, allow_short: bool | Mask = False) -> None:
        if self.grid.widths is not None:
            self._refuse_widths(self.surplus(), np.broadcast_to(allow_short, len(self)))

    def refuse_cut_off(self) -> None:
        """A row may leave out its last cells, but not where the file stops in the middle of a line."""
        if self.grid.widths is not None and self.grid.unterminated:
            self._refuse_widths(np.minimum(self.surplus(), 0), self.lines != self.grid.lines[-1])

    def _refuse_widths(self, surplus: Ints, allow_short: Mask) -> None:
        wrong = (surplus > 0) | ((surplus < 0) & ~allow_short)
        if not wrong.any():
            return
        row = wrong.argmax()
        start = f"{self.title}, line {self.lines[row]}: the row that starts {self.at(0).texts()[row]!r} has"
        if surplus[row] > 0:
            raise InputError(
                f"{start} more cells than the header, by {surplus[row]}. Quote any value that holds a delimiter."
            )
        raise InputError(
            f"{start} fewer cells than the header, by {-surplus[row]}. "
            "Complete or remove the row; the file may have been cut short."
        )

    def numbers(self, columns: Mapping[str, Cells]) -> dict[str, Floats]:
        return read_numbers(columns, self.options.decimal, self.grid.semicolons)

    def days(self, role: str) -> Ints:
        return moments.days(self[role], self.options)

    def span(self) -> dict[str, Ints]:
        """`start` and `end`, with NO_TIME where open."""
        start, end = np.full((2, len(self)), NO_TIME)
        if "start" in self:
            start = moments.days(self["start"], self.options, required=False)
        if "end" in self:
            end = _ends(self["end"], self.options)
            self["end"].refuse(
                (end != NO_TIME) & (end <= start),
                "is not after its start. An end is exclusive: give the first day out, or leave it empty.",
            )
        return {"start": start, "end": end}

    def withdrawn(self) -> Mask:
        return self["withdrawn"].flags() if "withdrawn" in self else np.zeros(len(self), bool)

    def subjects(self, from_name: Callable[[str | None], str | None] = symbol_in_name) -> tuple[list[str], Codes]:
        """Whom the rows are about: the symbol column says, else the caller, else the file's name."""
        asked = (self.options.symbol or "").strip()
        if "symbol" in self:
            symbols, codes = self["symbol"].symbols()
            if asked and symbols != [asked]:
                self["symbol"].refuse(
                    np.array([symbol != asked for symbol in symbols], bool)[codes],
                    f"contradicts symbol={asked!r}. Leave symbol= out, or check that this is the right input.",
                )
            said = asked or self.grid.facts.symbol  # of a file that has no rows
            return symbols or ([said] if said else []), codes
        symbol = asked or self.grid.facts.symbol or from_name(self.grid.name) or from_name(self._name)
        if symbol is None and len(self):
            raise InputError(
                f"{self.title} does not say which symbol it is for. Give symbol=, add a symbol column (or name yours "
                "with columns={'symbol': 'Your header'}), or call the file after its ticker, in capitals: AAPL.csv."
                + self._way_out
            )
        return [symbol] if symbol else [], np.zeros(len(self), np.int32)

    def refuse_several_symbols(self, time: Ints) -> None:
        """Under a header that is not recognised, they would pass for corrections of one symbol's rows."""
        if "symbol" in self or "known_at" in self or (time[1:] > time[:-1]).all():
            return
        order = np.argsort(time, kind="stable")
        repeats = np.flatnonzero(np.diff(time[order]) == 0)
        if not len(repeats):
            return
        for cells in self._possible_symbols():
            texts, differs = cells.texts()[order], np.zeros(len(time), bool)
            differs[order[repeats + 1]] = texts[repeats] != texts[repeats + 1]
            role, meaning = ("known_at", "times of publication") if cells.holds_dates() else ("symbol", "symbols")
            cells.refuse(
                differs,
                f"has the time of an earlier row with another {cells.header}. If that column holds the {meaning}, "
                f"give columns={{{role!r}: {cells.header!r}}}; if not, remove it or one of the rows.",
            )

    def _possible_symbols(self) -> Iterator[Cells]:
        spare = set(self.unloaded()) - set(self.roles.values())
        for position, header in enumerate(self.grid.headers):
            cells = self.at(position)
            if is_code(header) or (position in spare and cells.holds_text() and not is_numeric(cells)):
                yield cells

    def rows(self, symbols: list[str], columns: Mapping[str, NDArray[Any]], layout: str | None = None) -> Rows:
        """The result, with the columns that all kinds share."""
        shared: dict[str, NDArray[Any]] = {"line": self.lines}
        if "known_at" in self:
            known = moments.known_times(self["known_at"], self.options)
            if (known != NO_TIME).any():
                shared["known"] = known
        if "withdrawn" in self:
            shared["withdrawn"] = self.withdrawn()
        ignored = tuple(self.grid.headers[position] for position in self.unloaded())
        facts = self.grid.facts
        return Rows(
            symbols,
            {**columns, **shared},
            layout or self.layout.name,
            facts.basis,
            ignored,
            facts.known_at,
            currency=facts.currency,
            interval=facts.interval,
            calendar=facts.calendar,
        )

    def unloaded(self) -> list[int]:
        return [at for at, header in enumerate(self.grid.headers) if header and at not in self._loaded]

    def texts(self, roles: Collection[str]) -> dict[str, NDArray[Any]]:
        return {role: self[role].texts() for role in roles if role in self}


def _ends(cells: Cells, options: ReadOptions) -> Ints:
    """The first day out."""
    if cells.holds_text() and (is_open := cells.matching(_STILL)).any():
        cells = cells.holding(pc.if_else(is_open, None, cells.trimmed()))
    days = moments.days(cells, options, required=False)
    after = DAY if squashed(cells.header) == "thru" else 0  # Compustat's word for the last day in
    return np.where((days == NO_TIME) | (days >= _NEVER), NO_TIME, days + after)
