"""Asking what an instrument is, and what it has been called."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Select

from pit import results, times
from pit.arrays import Array
from pit.reference import labels
from pit.reference.action_query import delistings
from pit.reference.claims import ticker_history
from pit.reference.kept import provenance
from pit.reference.listings import DETAILS, KIND
from pit.reference.universe_query import select_ranges
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAWN, FOREVER


class _Entry(NamedTuple):
    """A row of the change log."""

    symbol: str
    id: int
    field: str
    date: int
    old: str | None
    new: str | None
    source: str | None = None
    known_at: int | None = None
    delivery: int | None = None
    line: int = 0  # only a trace shows it


_LOG = dict.fromkeys(_Entry._fields[:-1], "text") | {
    "id": "int",
    "date": "day",
    "known_at": "moment",
    "delivery": "int",
}


class Tenure(NamedTuple):
    symbol: str
    start: date | None
    end: date | None  # exclusive


@dataclass(frozen=True)
class Instrument:
    id: int
    symbol: str  # on the view's date
    symbols: tuple[Tenure, ...]  # up to it
    isin: str | None
    name: str | None
    exchange: str | None
    currency: str | None
    calendar: str | None
    asset_class: str | None
    sector: str | None
    tick_size: float | None
    contract_size: float | None
    price_multiplier: float | None
    listed: date | None
    delisted: date | None
    assumed: bool  # whether any detail comes from a delivery that was known only later


def records_of(viewpoint: Viewpoint, instruments: Array) -> dict[str, list[Any]]:
    """Each detail of each instrument. What its listings do not say, its bars or its actions may."""
    knowledge, cutoff = viewpoint.knowledge, viewpoint.cutoff
    columns: dict[str, list[Any]] = {name: [None] * len(instruments) for name in (*DETAILS, "assumed")}
    for at, instrument in enumerate(instruments.tolist()):
        record = knowledge.details.record(instrument, cutoff)
        for name, change in record.items():
            columns[name][at] = change.new
        columns["assumed"][at] = any(change.by.known > cutoff for change in record.values())
    for name in ("calendar", "currency"):
        stated = map(labels.text, knowledge.stated(name, instruments).tolist())
        columns[name] = [own or other for own, other in zip(columns[name], stated, strict=True)]
    if knowledge.feeds("actions"):
        ended = delistings(viewpoint, knowledge.book(None), instruments).tolist()
        columns["delisted"] = [
            other if own is None else own for own, other in zip(columns["delisted"], ended, strict=True)
        ]
    return columns


def describe(viewpoint: Viewpoint, instrument: int) -> Instrument:
    identity, instruments = viewpoint.knowledge.identity, np.array([instrument])
    details = {name: values[0] for name, values in records_of(viewpoint, instruments).items()}
    details |= {name: None if details[name] is None else _date(details[name]) for name in ("listed", "delisted")}
    tenures = set()
    for start, end, symbol, announced in identity.namings(instrument):
        # A date that is still to come is shown only if it had been announced.
        horizon = FOREVER if announced <= viewpoint.cutoff else viewpoint.day
        if start <= horizon:
            tenures.add((start, end if end <= horizon else FOREVER, identity.names.texts[symbol]))
    ticker = viewpoint.labels(instruments)[0]
    symbols = [Tenure(symbol, _date(start), _date(end)) for start, end, symbol in sorted(tenures)]
    return Instrument(instrument, ticker, tuple(symbols or [Tenure(ticker, None, None)]), **details)


def _date(day: int) -> date | None:
    return times.to_datetime(day).date() if DAWN < day < FOREVER else None


@dataclass(frozen=True)
class InstrumentsQuery(results.Query):
    _viewpoint: Viewpoint
    _chosen: Chosen

    def ids(self) -> list[int]:
        """Their permanent ids. With these, the query can stand for its instruments in any other."""
        ids: list[int] = self._chosen.instruments.tolist()
        return ids

    def symbols(self) -> list[str]:
        """Their tickers."""
        return list(self._chosen.labels)

    def to_arrow(self) -> pa.Table:
        columns = {"symbol": results.texts(self._chosen.labels), "id": results.counts(self._chosen.instruments)}
        for name, values in records_of(self._viewpoint, self._chosen.instruments).items():
            columns[name] = results.typed(KIND.forms.get(name, ("bool",))[0], values)
        return results.to_table(columns, self._viewpoint.ref)

    def history(self) -> pd.DataFrame:
        """The change log: a row for each real change of a detail or a ticker, with its old and new value as text."""
        return results.to_frame(self._log(first_values=False)[0])

    def trace(self) -> pd.DataFrame:
        """The same with each detail's first value too, and the file and line of each."""
        table, lines = self._log(first_values=True)
        delivered = pc.is_valid(table["delivery"])
        table, lines = table.filter(delivered), lines[delivered.to_numpy()]
        origins = provenance(self._viewpoint.knowledge, table["delivery"].to_numpy(), lines)
        columns = {name: table[name] for name in table.column_names} | origins
        return results.to_frame(results.to_table(columns, self._viewpoint.ref))

    def _log(self, first_values: bool) -> tuple[pa.Table, Array]:
        rows: list[_Entry] = []
        for label, instrument in zip(self._chosen.labels, self._chosen.instruments.tolist(), strict=True):
            own = [each for each in self._entries(label, instrument) if first_values or each.old is not None]
            rows += sorted(own, key=attrgetter("date"))
        lines = np.array([row.line for row in rows], np.int64)
        return results.table_of(_LOG, (row[:-1] for row in rows), self._viewpoint.ref), lines

    def _entries(self, label: str, instrument: int) -> Iterator[_Entry]:
        viewpoint, knowledge = self._viewpoint, self._viewpoint.knowledge
        for name, old, new, by in knowledge.details.changes(instrument, viewpoint.cutoff):
            shown = KIND.shown(name, old), KIND.shown(name, new)
            yield _Entry(label, instrument, name, by.date, *shown, by.row.source, by.known, by.delivery, by.line)
        texts = knowledge.identity.names.texts
        for before, after in pairwise(knowledge.identity.namings(instrument)):
            if before.symbol != after.symbol and DAWN < after.start <= viewpoint.day:
                yield _Entry(label, instrument, "symbol", after.start, texts[before.symbol], texts[after.symbol])

    def select(self) -> Select[Any]:
        """The ledger's rows that list these instruments, as a SQLAlchemy query."""
        return select_ranges(KIND.table, self.revisions(), self._viewpoint)

    def revisions(self) -> dict[int, int]:
        """The ids of those rows, and when each became known."""
        knowledge, cutoff, revisions = self._viewpoint.knowledge, self._viewpoint.cutoff, dict[int, int]()
        for instrument in self._chosen.instruments.tolist():
            revisions |= {
                each.by.row.id: each.by.known for each in knowledge.details.record(instrument, cutoff).values()
            }
            history = ticker_history(knowledge.identity.listings.get(instrument, []))
            for start, listed in history:
                if start <= cutoff:
                    at = max(0, bisect_right(listed.known, cutoff) - 1)
                    revisions[listed.rows[at].id] = listed.known[at]
        return revisions

    def __repr__(self) -> str:
        return f"<pit records of {len(self._chosen.labels):,} instruments as of {self._viewpoint.ref}>"
