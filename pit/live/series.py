"""Which minutes each market has bars for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pit.arrays import NO_INTS, Array
from pit.bars.context import Context
from pit.bars.index import Index
from pit.bars.reading import Reading
from pit.bars.selection import Request, named_feeds, select
from pit.errors import NotFoundError, some
from pit.reference.calendars import Calendar
from pit.reference.deliveries import FeedName
from pit.reference.feeds import Feed
from pit.reference.viewpoint import Chosen, Symbols, Viewpoint
from pit.times import FOREVER

MINUTES, HOURS = "1m", "1h"
_MARKETS_AT_ONCE = 64


class Series(NamedTuple):
    source: str
    symbol: str
    instrument: int
    calendar: Calendar
    began: int
    times: Array  # of its bars, in order

    def without_times(self) -> "Series":
        """To keep, while other markets' are read."""
        return self._replace(times=NO_INTS)


@dataclass(frozen=True)
class Shelves:
    """Bars are read as delivered: one that cleaning dropped is no gap that a vendor could fill."""

    viewpoint: Viewpoint
    index: Index

    def minute_series(self, symbols: Symbols | None, source: str | None, since: int) -> Iterator[Series]:
        """Those named; or else all that have had a bar since a time."""
        viewpoint = self.viewpoint
        feeds = [
            each for each in named_feeds(viewpoint.knowledge.feeds("bars"), source, None) if each.name.feed == MINUTES
        ]
        named = None if symbols is None else viewpoint.choose(symbols)
        if named is not None:
            held = sum((feed["first_time"][named.instruments] < FOREVER for feed in feeds), np.zeros(len(named.labels)))
            if not held.all():
                raise NotFoundError(
                    f"There are no {MINUTES} bars of {some(named.labels[held == 0])}. See `pit catalog`."
                )
        for feed in feeds:
            wanted = np.flatnonzero(feed["last_time"] >= since) if named is None else named.instruments
            chosen = viewpoint.by_label(np.unique(wanted[feed["first_time"][wanted] < FOREVER]))
            calendars = Context(viewpoint.knowledge, feed).calendars
            for at in range(0, len(chosen.labels), _MARKETS_AT_ONCE):
                few = Chosen(chosen.instruments[at : at + _MARKETS_AT_ONCE], chosen.labels[at : at + _MARKETS_AT_ONCE])
                for symbol, each, found in zip(
                    few.labels, few.instruments.tolist(), self._times(feed, few, since), strict=True
                ):
                    calendar = viewpoint.knowledge.calendar(int(calendars[each]))
                    yield Series(feed.name.source, symbol, each, calendar, int(feed["first_time"][each]), found)

    def times(self, series: Series, interval: str, since: int) -> Array | None:
        """Of its source's bars of some length. None if it has never had one."""
        feed = self.viewpoint.knowledge.feed(FeedName("bars", series.source, interval))
        if feed["first_time"][series.instrument] == FOREVER:
            return None
        return self._times(feed, self.viewpoint.by_label(np.array([series.instrument])), since)[0]

    def _times(self, feed: Feed, chosen: Chosen, since: int) -> list[Array]:
        request = Request(self.index, feed.name.source, feed.name.feed, raw=True, quiet=True)
        selection = select(self.viewpoint, chosen, request)
        reading = Reading(selection, chosen, self.viewpoint.cutoff, [(since, FOREVER)] * len(selection.groups), None)
        rows = reading.long(selection.fields[:1], "delivered")
        return np.split(rows.time, rows.owner.searchsorted(np.arange(1, len(chosen.labels))))
