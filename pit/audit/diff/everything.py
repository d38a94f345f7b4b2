"""The questions that cover a whole store."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from pit.arrays import NO_INTS, Array, distinct
from pit.audit.diff.sides import Ask, Side
from pit.audit.history import RECORDS
from pit.bars.query import BarsQuery
from pit.reference.action_query import ActionsQuery
from pit.reference.deliveries import FeedName
from pit.reference.viewpoint import Chosen
from pit.results import Query
from pit.view import View

_INSTRUMENTS_AT_ONCE = 200


def every_pair(old: View, new: View) -> Iterator[tuple[FeedName, Side, Side]]:
    """Each feed of either view, from both."""
    feeds = sorted({name for view in (old, new) for name in view._viewpoint.knowledge.deliveries.feeds})
    sources = {feed.source for feed in feeds}
    if any(len({view._viewpoint.knowledge.declarations.priority(each) for view in (old, new)}) > 1 for each in sources):
        # Then what is asked for without a source may differ, though each source's answer is the same.
        rivals = Counter(feed._replace(source="") for feed in feeds)
        feeds += [feed for feed, count in rivals.items() if count > 1]
    for feed in feeds:
        if feed.kind in ("bars", "actions"):
            ids = distinct(np.concatenate([_held(view, feed) for view in (old, new)]))
            for start in range(0, len(ids), _INSTRUMENTS_AT_ONCE):
                yield from _halving(old, new, feed, ids[start : start + _INSTRUMENTS_AT_ONCE])
        elif feed.kind in ("members", *RECORDS):
            yield _pair(old, new, feed, partial(_whole, feed))
    if any(feed.kind == "instruments" for feed in feeds):
        yield _pair(old, new, FeedName("instruments", "", ""), View.instruments)


def _pair(old: View, new: View, feed: FeedName, ask: Ask) -> tuple[FeedName, Side, Side]:
    return feed, Side("old", old, ask), Side("new", new, ask)


def _halving(old: View, new: View, feed: FeedName, ids: Array) -> Iterator[tuple[FeedName, Side, Side]]:
    """One series that cannot be read must not hide the others."""
    pair = _pair(old, new, feed, partial(_some, feed, ids))
    if len(ids) > 1 and (pair[1].refused or pair[2].refused):
        for half in np.array_split(ids, 2):
            yield from _halving(old, new, feed, half)
    else:
        yield pair


def _held(view: View, feed: FeedName) -> Array:
    viewpoint = view._viewpoint
    own = [each for each in viewpoint.knowledge.feeds(feed.kind) if feed in (each.name, each.name._replace(source=""))]
    return distinct(
        np.concatenate([NO_INTS, *(np.flatnonzero(each["first_known"] <= viewpoint.horizon) for each in own)])
    )


def _some(feed: FeedName, ids: Array, view: View) -> Query:
    chosen: Chosen = view._viewpoint.by_label(np.intersect1d(ids, _held(view, feed)))
    if feed.kind == "actions":
        return ActionsQuery(view._viewpoint, chosen, feed.source or None)
    return BarsQuery(view._viewpoint, view._index, chosen, feed.source or None, feed.feed)


def _whole(feed: FeedName, view: View) -> Query:
    if feed.kind == "members":
        return view.universe(feed.feed, feed.source or None).between(None)
    query: Query = getattr(view, feed.kind)(None, feed.source or None)
    return query
