"""Asking what an instrument is, and what it has been called."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from sqlalchemy import Select

from pit import results, times
from pit.reference.claims import ticker_history
from pit.reference.listings import DETAILS, KIND, is_dated, span
from pit.reference.universe_query import select_ranges
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAWN, FOREVER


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


def describe(viewpoint: Viewpoint, instrument: int) -> Instrument:
    knowledge, cutoff = viewpoint.knowledge, viewpoint.cutoff
    details = knowledge.identity.details(instrument, cutoff)
    for name in ("calendar", "currency"):
        details[name] = details[name] or knowledge.stated(name, instrument)
    tenures = set()
    for start, listed in ticker_history(knowledge.identity.listings.get(instrument, [])):
        # A date that is still to come is shown only if it had been announced.
        horizon = FOREVER if is_dated(listed.row) and listed.known[-1] <= cutoff else viewpoint.day
        end = span(listed.row)[1]
        if start <= horizon:
            tenures.add((start, end if end <= horizon else FOREVER, listed.row.symbol))
    ticker = viewpoint.labels(np.array([instrument]))[0]
    symbols = [Tenure(symbol, _date(start), _date(end)) for start, end, symbol in sorted(tenures)]
    return Instrument(instrument, ticker, tuple(symbols or [Tenure(ticker, None, None)]), **details)


def _date(day: int) -> date | None:
    return times.to_datetime(day).date() if DAWN < day < FOREVER else None


@dataclass(frozen=True)
class InstrumentsQuery(results.Query):
    _viewpoint: Viewpoint
    _chosen: Chosen

    def to_arrow(self) -> pa.Table:
        found = [describe(self._viewpoint, instrument) for instrument in self._chosen.instruments.tolist()]
        columns = {"symbol": results.texts(self._chosen.labels), "id": results.counts(self._chosen.instruments)}
        columns |= {name: results.texts([getattr(each, name) for each in found]) for name in DETAILS}
        return results.to_table(columns, self._viewpoint.ref)

    def select(self) -> Select[Any]:
        """The ledger's rows that list these instruments, as a SQLAlchemy query."""
        cutoff, revisions = self._viewpoint.cutoff, {}
        for instrument in self._chosen.instruments.tolist():
            listings = self._viewpoint.knowledge.identity.listings.get(instrument, [])
            begun = [listed for listed in listings if span(listed.row)[0] <= cutoff]
            shown = [listed for listed in begun if listed.known[0] <= cutoff]
            shown += [listed for start, listed in ticker_history(listings) if start <= cutoff]
            for listed in shown or begun[:1]:
                at = max(0, bisect_right(listed.known, cutoff) - 1)
                revisions[listed.rows[at].id] = listed.known[at]
        return select_ranges(KIND.table, revisions, self._viewpoint)
