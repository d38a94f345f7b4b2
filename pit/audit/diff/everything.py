"""The questions that cover a whole store."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, distinct
from pit.audit.diff.narrowing import first_bars_to_differ, hashes_of_actions
from pit.audit.diff.sides import Ask, Side
from pit.audit.history import RECORDS
from pit.bars.query import BarsQuery
from pit.errors import NotFoundError
from pit.reference.action_query import ActionsQuery
from pit.reference.deliveries import FeedName
from pit.reference.viewpoint import Chosen
from pit.results import Query
from pit.times import DAWN, FOREVER
from pit.view import View

_INSTRUMENTS_AT_ONCE = 200
_SHORT_TAIL = 100  # intervals. So many more instruments' tails fit in memory at once


def every_pair(old: View, new: View) -> Iterator[tuple[FeedName, Side, Side]]:
    """Each feed of either view, from both. Bars and actions come in parts, less those that are the same."""
    feeds = _feeds(old, new)
    for feed in feeds:
        if feed.kind == "bars":
            for ids, first in _differing_bars(old, new, feed):
                yield from _halving(old, new, feed, partial(_bars, feed, first), ids)
        elif feed.kind == "actions":
            for ids in _parts(_differing_actions(old, new, feed), _INSTRUMENTS_AT_ONCE):
                yield from _halving(old, new, feed, partial(_actions, feed), ids)
        elif feed.kind in ("members", *RECORDS):
            yield feed, *_sides(old, new, partial(_whole, feed))
    if any(feed.kind == "instruments" for feed in feeds):
        yield FeedName("instruments", "", ""), *_sides(old, new, View.instruments)


def _feeds(old: View, new: View) -> list[FeedName]:
    before, after = old._viewpoint.knowledge, new._viewpoint.knowledge
    feeds = sorted({*before.deliveries.feeds, *after.deliveries.feeds})
    if all(before.declarations.priority(feed.source) == after.declarations.priority(feed.source) for feed in feeds):
        return feeds
    # What is asked for without a source may differ, though each source's answer is the same.
    rivals = Counter(feed._replace(source="") for feed in feeds)
    return feeds + [feed for feed, count in rivals.items() if count > 1]


def _sides(old: View, new: View, ask: Ask) -> tuple[Side, Side]:
    return Side("old", old, ask), Side("new", new, ask)


def _parts(ids: Array, size: int) -> Iterator[Array]:
    return (ids[start : start + size] for start in range(0, len(ids), size))


def _differing_bars(old: View, new: View, feed: FeedName) -> Iterator[tuple[Array, int]]:
    """Some instruments, and a label before which they are the same. After a night, most differ only at their ends."""
    ids = np.union1d(_held(old, feed), _held(new, feed))
    found = (
        first_bars_to_differ(*_sides(old, new, partial(_bars, feed, DAWN, some)), some)
        for some in _parts(ids, _INSTRUMENTS_AT_ONCE)
    )
    first = np.concatenate([NO_INTS, *found])
    ids, first = ids[first < FOREVER], first[first < FOREVER]
    short = (first > DAWN) & (first > first.max(initial=DAWN) - _SHORT_TAIL * times.interval_length(feed.feed))
    for wanted, size in ((~short, _INSTRUMENTS_AT_ONCE), (short, 25 * _INSTRUMENTS_AT_ONCE)):
        for at in _parts(np.flatnonzero(wanted), size):
            yield ids[at], int(first[at].min())


def _differing_actions(old: View, new: View, feed: FeedName) -> Array:
    ids = np.union1d(_held(old, feed), _held(new, feed))
    size = max(view._viewpoint.knowledge.identity.size for view in (old, new))
    try:
        before, after = (hashes_of_actions(_actions(feed, ids, view), size) for view in (old, new))
    except NotFoundError:  # one view has no such source
        return ids
    return np.flatnonzero(before != after)


def _halving(
    old: View, new: View, feed: FeedName, ask: Callable[[Array, View], Query], ids: Array
) -> Iterator[tuple[FeedName, Side, Side]]:
    """One series that cannot be read must not hide the others."""
    sides = _sides(old, new, partial(ask, ids))
    if len(ids) > 1 and any(side.refused for side in sides):
        for half in np.array_split(ids, 2):
            yield from _halving(old, new, feed, ask, half)
    else:
        yield feed, *sides


def _held(view: View, feed: FeedName) -> Array:
    viewpoint = view._viewpoint
    own = [each for each in viewpoint.knowledge.feeds(feed.kind) if feed in (each.name, each.name._replace(source=""))]
    return distinct(
        np.concatenate([NO_INTS, *(np.flatnonzero(each["first_known"] <= viewpoint.horizon) for each in own)])
    )


def _chosen(feed: FeedName, ids: Array, view: View) -> Chosen:
    """Labelled among all of the feed's, so that a ticker's former holder is not taken for its present one."""
    held = view._viewpoint.by_label(_held(view, feed))
    wanted = np.isin(held.instruments, ids)
    return held._replace(instruments=held.instruments[wanted], labels=held.labels[wanted])


def _bars(feed: FeedName, first: int, ids: Array, view: View) -> BarsQuery:
    chosen = _chosen(feed, ids, view)
    return BarsQuery(view._viewpoint, view._index, chosen, feed.source or None, feed.feed, _earliest=first)


def _actions(feed: FeedName, ids: Array, view: View) -> ActionsQuery:
    return ActionsQuery(view._viewpoint, _chosen(feed, ids, view), feed.source or None)


def _whole(feed: FeedName, view: View) -> Query:
    if feed.kind == "members":
        return view.universe(feed.feed, feed.source or None).between(None)
    query: Query = getattr(view, feed.kind)(None, feed.source or None)
    return query
