"""Asking on what terms a broker deals."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, distinct, find, firsts, lasts, least_from_here, run_starts, take, where
from pit.errors import not_found
from pit.reference import history
from pit.reference.knowledge import Knowledge
from pit.reference.names import BROKER_SYMBOL
from pit.reference.records_query import RecordsQuery, held, listed, subjects
from pit.reference.resolve import day_key
from pit.reference.terms import KIND
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAY, FOREVER, NO_TIME, When


def broker_symbols(viewpoint: Viewpoint, names: Any) -> Chosen:
    """A name is a broker's symbol, else an instrument, which stands for all the symbols linked to it."""
    knowledge = viewpoint.knowledge
    identity, in_use = knowledge.identity, held(knowledge, KIND)
    if names is None:
        return subjects(viewpoint, KIND, None)
    ids, found = identity.names.ids[BROKER_SYMBOL], list[int]()
    if hasattr(names, "ids"):
        return viewpoint.by_label(_linked_to(knowledge, viewpoint.choose(names).instruments))
    for name in listed(names, "symbol"):
        if in_use[ids.get(name, 0)]:
            found.append(ids[name])
            continue
        holder = identity.holders(np.array([identity.names.symbols.get(name, 0)]), viewpoint.day)
        if not len(linked := _linked_to(knowledge, holder)):
            raise not_found(
                "broker's symbol, or instrument linked to one, called", name, [n for n in ids if in_use[ids[n]]]
            )
        found += linked.tolist()
    numbers = np.array(list(dict.fromkeys(found)), np.int64)
    return Chosen(numbers, identity.names.index.take(numbers))


def _links(knowledge: Knowledge) -> tuple[Array, Array]:
    """The broker symbols that are linked, in order, and the instrument of each. The last link at the pin holds."""

    def build() -> tuple[Array, Array]:
        rows = history.delivered(knowledge, KIND)
        rows = where(rows, (rows["instrument"] != 0) & knowledge.deliveries.terms["live"][rows["delivery"]])
        rows = take(rows, np.lexsort((rows["delivery"], rows["known"], rows["owner"])))
        rows = where(rows, lasts(rows["owner"]))
        return rows["owner"], knowledge.identity.holders(rows["instrument"], rows["known"])

    return knowledge.kept("broker links", build)


def _linked_to(knowledge: Knowledge, instruments: Array) -> Array:
    symbols, linked = _links(knowledge)
    found: Array = symbols[find(distinct(instruments), linked) >= 0]
    return found


@dataclass(frozen=True, repr=False)
class TermsQuery(RecordsQuery):
    """The terms in force on the view's date, unless narrowed."""

    _narrow: bool = False

    def between(self, start: When | None, end: When | None = None) -> Self:
        """Those in force on any day from start to end, inclusive; None leaves an end open."""
        return replace(super().between(start, end), _narrow=True)

    def _timeline(self) -> Columns:
        """What was known by the cut-off, in the order in which each takes over. An announcement does so on its date."""
        rows, cutoff = self.versions(), self._viewpoint.cutoff
        dated = rows["time"] != NO_TIME
        withdraws = dated & (rows["withdrawn"] != 0)  # these take back an announcement, and are no terms themselves
        seen = rows["since"] <= cutoff
        taken_back = np.isin(rows["slot"], rows["slot"][withdraws & seen & (rows["until"] > cutoff)])
        rows["from"] = np.where(dated, rows["time"], rows["known"] // DAY * DAY)
        rows = where(rows, seen & ~taken_back & ~withdraws)
        rows["series"] = firsts(rows["owner"], rows["source"]).cumsum()
        rows = take(rows, np.lexsort((rows["from"], np.maximum(rows["known"], rows["time"]), rows["series"])))
        changed = firsts(rows["series"], rows["content"])
        count, rows["origin"] = changed.cumsum(), run_starts(changed)
        rows["number"], rows["changed"] = count - count[run_starts(firsts(rows["series"]))] + 1, changed
        rows["confirmed"] = np.maximum.reduceat(rows["known"], changed.nonzero()[0])[count - 1] if len(count) else count
        return rows

    def _rows(self) -> Columns:
        rows, day = self._timeline(), self._viewpoint.day
        first, last = (self._first, self._last) if self._narrow else (day, day)
        # A row holds until the earliest date of any that comes after it.
        later = np.append(least_from_here(day_key(rows["series"], rows["from"])), FOREVER)[1:]
        holds = (
            (day_key(rows["series"], np.maximum(rows["from"], first)) < later)
            & (rows["from"] <= last)
            & (rows["withdrawn"] == 0)
        )
        return self._ordered(_as_first_said(rows, holds))

    def _history(self) -> Columns:
        rows = self._timeline()
        return self._ordered(
            _as_first_said(rows, rows["changed"] & (rows["from"] >= self._first) & (rows["from"] <= self._last))
        )

    def _narrowed(self, rows: Columns) -> Columns:
        return rows  # a trace shows every observation, since any of them may be the one in force

    def _fields(self, rows: Columns) -> dict[str, Any]:
        symbols, linked = _links(self._viewpoint.knowledge)
        ids = np.append(linked, 0)[find(symbols, rows["owner"])]
        tickers = [ticker or None for ticker in self._viewpoint.labels(ids)]
        return {"instrument": results.texts(tickers), "id": results.numbers(ids.tolist()), **super()._fields(rows)}

    def _table(self, rows: Columns, whole: bool = False) -> pa.Table:
        table = super()._table(rows, whole=True)
        return table if whole else table.drop_columns("withdrawn")


def _as_first_said(rows: Columns, wanted: Array) -> Columns:
    return take(rows, distinct(rows["origin"][wanted]))
