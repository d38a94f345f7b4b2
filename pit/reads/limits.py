"""How much a request to a server may ask for. Each is judged from counts, before any value is read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pit.arrays import NO_INTS
from pit.bars.query import BarsQuery
from pit.errors import PitError
from pit.reference import pins
from pit.reference.deliveries import DeliveryList, spans_of
from pit.reference.knowledge import Knowledge
from pit.store import Store

_VALUES_PER_ROW = 20
_NARROW = "Ask for fewer symbols or a shorter time"


class TooLargeError(PitError):
    """A request asks for more than the server gives at once."""


@dataclass(frozen=True)
class Limits:
    store: Store
    max_rows: int
    as_arrow: bool = False  # which costs little for each row

    def reply(self, rows: int) -> None:
        if not self.as_arrow:
            self.rows(rows, f"{_NARROW}, or for format=arrow")

    def rows(self, count: int, advice: str = _NARROW) -> None:
        self._refuse(count, self.max_rows, "rows", advice)

    def values(self, count: int, advice: str = _NARROW) -> None:
        """For what is built whole in memory."""
        self._refuse(count, self.max_rows * _VALUES_PER_ROW, "values in memory", advice)

    def bars(self, query: BarsQuery, panel_fields: int = 0, resampled: bool = False) -> None:
        if panel_fields or resampled:
            size, advice = query.size(), f"{_NARROW}; or for long bars with format=arrow, which have no limit"
            self.values(size.bars * (panel_fields or size.fields), advice)
            if panel_fields:
                self.values(size.panel_cells() * panel_fields, advice)
        elif not self.as_arrow:
            self.reply(query.size().bars)

    def records(self, commit: int, kind: str, source: str | None, names: list[str] | None) -> None:
        self.values(self._delivered(commit, kind, source, names), f"Ask for the {kind} of fewer names")

    def pivot(self, rows: pd.DataFrame, across: str) -> None:
        """Of a table of date by another column."""
        self.values(rows["date"].nunique() * rows[across].nunique(), "Ask for a shorter time, or for plain rows")

    def whole_store(self) -> None:
        self.rows(self._delivered(self.store.head), "Give symbols= or universe=")

    def changes(
        self, since: str | None, until: str | None, kind: str | None, source: str | None, symbols: list[str] | None
    ) -> None:
        first, last = commits_between(self.store, since, until)
        compared = self._delivered(last, kind, source, symbols, after=first)
        self.rows(compared, "Ask for fewer commits, or for one kind, source or symbol")

    def _delivered(
        self,
        commit: int,
        kind: str | None = None,
        source: str | None = None,
        names: list[str] | None = None,
        after: int = 0,
    ) -> int:
        """About how many rows. A delivery's are shared evenly among its symbols or series."""
        knowledge = pins.at_commit(self.store._ledger, commit).knowledge
        deliveries = live_deliveries(knowledge, kind, source, after)
        rows = deliveries.column("rows")
        if names is None:
            return int(rows.sum())
        spans, which = spans_of(deliveries)
        wanted = set(names)
        named = np.array([name in wanted for name in knowledge.identity.names.texts], bool)
        return int((rows[which] / np.bincount(which)[which])[named[spans.symbol]].sum())

    def _refuse(self, count: int, limit: int, what: str, advice: str) -> None:
        if count > limit:
            raise TooLargeError(
                f"That takes about {count:,} {what}, and this server's limit is {limit:,}. {advice}. "
                "`pit serve --max-rows` sets the limit."
            )


def commits_between(store: Store, since: str | None, until: str | None) -> tuple[int, int]:
    """The numbers that `Store.changes` takes these to mean."""
    last = store.as_of(commit=until).commit
    return pins.start_of_changes(store._ledger, since, last), last


def live_deliveries(knowledge: Knowledge, kind: str | None, source: str | None, after: int = 0) -> DeliveryList:
    """Those that count at its commit, and came after another."""
    every = knowledge.deliveries
    names = [name for name in every.feeds if kind in (None, name.kind) and source in (None, name.source)]
    ids = [every.of_feed(name).since(after).having("live").ids for name in names]
    return every.all.numbered(np.sort(np.concatenate([NO_INTS, *ids])))
