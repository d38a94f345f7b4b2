"""When deliveries spoke of one instrument, and what each of them changed."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pit import times
from pit.errors import LevelError
from pit.reference.covering import all_covered
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.knowledge import Knowledge
from pit.store import Store
from pit.times import DAY
from pit.view import View

MOST_BARS = 6000
_DELIVERIES_AT_ONCE = 128  # each may cover thousands of instruments
_MOST_EVENTS, _STOPS = 400, 240
_NOISE = 1e-6


class Vintage(NamedTuple):
    since: int  # when its first row was known
    until: int  # and its last
    first: int  # the times that it covers
    last: int
    delivery: Delivery


def vintages(
    view: View, instrument: int, kind: str, source: str | None = None, feed: str | None = None
) -> list[Vintage]:
    """All at the view's commit, whenever they became known, in that order."""
    knowledge = view._viewpoint.knowledge
    covering = knowledge.kept("vintages", lambda: lru_cache(64)(partial(_covering, knowledge)))
    names = [each.name for each in knowledge.feeds(kind) if each["first_known"][instrument] < times.FOREVER]
    names = [name for name in names if source in (None, name.source) and feed in (None, name.feed)]
    return sorted((each for name in names for each in covering(name, instrument)), key=attrgetter("since", "until"))


def _covering(knowledge: Knowledge, name: FeedName, instrument: int) -> list[Vintage]:
    feed, found = knowledge.feed(name), {}
    for start in range(0, len(feed.live), _DELIVERIES_AT_ONCE):
        some = feed.live[start : start + _DELIVERIES_AT_ONCE]
        instruments, *spans = all_covered(some, knowledge.identity, feed.declared)
        for first, last, at in zip(*(each[instruments == instrument].tolist() for each in spans), strict=True):
            since, until = some[at].known_range
            found[start + at] = Vintage(since, until, first, last, some[at])
    return [each for each in found.values() if each.delivery.row.rows]


def last_commit_unaware(view: View, instrument: int) -> int:
    """The last commit that held no bars or actions of the instrument that became known after the view's time."""
    cutoff = times.from_datetime(view.time)
    later = (each for kind in ("bars", "actions") for each in vintages(view, instrument, kind) if each.until > cutoff)
    return min((each.delivery.row.commit - 1 for each in later), default=view.commit)


def described(store: Store, view: View, instrument: int, vintage: Vintage) -> dict[str, Any]:
    """How many bars it brought, corrected and restated: the series just before it, against the series with it."""
    row, until = vintage.delivery.row, min(vintage.until, times.from_datetime(view.time))

    def read(cutoff: int, mode: Any) -> pd.DataFrame:
        then = store.as_of(times.to_datetime(cutoff), commit=view.commit, backfill=view.backfill)
        query = then.bars(instrument, row.source, row.feed).raw().adjusted(mode)
        bars = (
            query.between(times.to_datetime(vintage.first), times.to_datetime(vintage.last)).last(MOST_BARS).quietly()
        )
        return bars[~bars["assumed"]].set_index("time").drop(columns=["symbol", "assumed"])

    before, after = read(vintage.since - 1, "delivered"), read(until, "delivered")
    changed = corrected = _differing(before, after)
    if len(changed):
        with suppress(LevelError):  # with no basis, a restatement cannot be told from a correction
            corrected = changed.intersection(_differing(read(vintage.since - 1, "none"), read(until, "none")))
    return {
        "known_at": times.show(until),
        "delivery": row.id,
        "commit": row.commit,
        "file": row.name,
        "new": len(after.index.difference(before.index)),
        "corrected": corrected,
        "restated": len(changed) - len(corrected),
        "capped": len(after) == MOST_BARS,
    }


def _differing(before: pd.DataFrame, after: pd.DataFrame) -> "pd.Index[Any]":
    before, after = before.align(after, join="inner")
    same = np.isclose(before.to_numpy(float), after.to_numpy(float), _NOISE, 0, equal_nan=True)
    return before.index[np.flatnonzero(~same.all(axis=1))]


def stops(start: int, events: list[int], current: int, now: int) -> list[tuple[int, bool]]:
    """The slider's times, and whether something became known at each. Events lie evenly, with days between them."""
    events = sorted({each for each in events if each < now})
    events = events[:: -(len(events) // _MOST_EVENTS + 1)]
    fixed = sorted({min(times.day_of(start) + DAY - 1, now), *events, now})
    found = {*fixed, current, *_days_between(fixed, _STOPS // len(fixed))}
    return [(each, each in events) for each in sorted(found)]


def _days_between(moments: list[int], count: int) -> Iterator[int]:
    for earlier, later in pairwise(moments):
        first, last = earlier // DAY + 1, later // DAY - 1
        days = np.linspace(last, first, max(0, min(count, last - first + 1))).astype(np.int64)
        yield from (days * DAY + DAY - 1).tolist()
