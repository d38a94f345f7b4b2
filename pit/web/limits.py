"""How much a request may ask for. Each is judged from counts, before any value is read."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pit.arrays import NO_INTS
from pit.bars.query import BarsQuery
from pit.errors import PitError
from pit.reference.deliveries import DeliveryList, spans_of
from pit.reference.knowledge import Knowledge

MAX_ROWS = 1_000_000
_VALUES_PER_ROW = 20
NARROW = "Ask for fewer symbols or a shorter time"


class TooLargeError(PitError):
    """A request asks for more than the server gives at once."""


@dataclass(frozen=True)
class Limits:
    max_rows: int = MAX_ROWS

    def rows(self, count: int, advice: str = f"{NARROW}, or for format=arrow") -> None:
        self._refuse(count, self.max_rows, "rows", advice)

    def values(self, count: int, advice: str = NARROW) -> None:
        """For what is built whole in memory."""
        self._refuse(count, self.max_rows * _VALUES_PER_ROW, "values in memory", advice)

    def bars(self, query: BarsQuery, panel_fields: int, resampled: bool) -> None:
        size = query.size()
        if not panel_fields and not resampled:
            return self.rows(size.bars)
        advice = f"{NARROW}; or for long bars with format=arrow, which have no limit"
        self.values(size.bars * (panel_fields or size.fields), advice)
        if panel_fields:
            self.values(size.panel_cells() * panel_fields, advice)

    def _refuse(self, count: int, limit: int, what: str, advice: str) -> None:
        if count > limit:
            raise TooLargeError(
                f"That takes about {count:,} {what}, and this server's limit is {limit:,}. {advice}. "
                "`pit serve --max-rows` sets the limit."
            )


def live_deliveries(knowledge: Knowledge, kind: str | None, source: str | None, after: int = 0) -> DeliveryList:
    """Those that count at its commit, and came after another."""
    every = knowledge.deliveries
    names = [name for name in every.feeds if kind in (None, name.kind) and source in (None, name.source)]
    ids = [every.of_feed(name).since(after).having("live").ids for name in names]
    return every.all.numbered(np.sort(np.concatenate([NO_INTS, *ids])))


def rows_about(knowledge: Knowledge, deliveries: DeliveryList, names: Iterable[str] | None) -> int:
    """An estimate, which shares a delivery's rows evenly among its symbols or series."""
    rows = deliveries.column("rows")
    if names is None:
        return int(rows.sum())
    spans, which = spans_of(deliveries)
    wanted = set(names)
    named = np.array([name in wanted for name in knowledge.identity.names.texts], bool)
    return int((rows[which] / np.bincount(which)[which])[named[spans.symbol]].sum())
