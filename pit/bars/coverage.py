"""What a read of bars rests on, series by series."""

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import Array
from pit.bars.reading import Reading, read_rows
from pit.bars.recent import slots_within
from pit.bars.window import Window
from pit.reference.action_query import coverage_columns, delistings
from pit.reference.feeds import Feed
from pit.reference.viewpoint import Viewpoint
from pit.times import DAWN, FOREVER


def coverage(reading: Reading, viewpoint: Viewpoint, feeds: list[Feed]) -> pa.Table:
    chosen, selection = reading.chosen, reading.selection
    size = len(chosen.labels)
    source, bars, assumed = np.full(size, None), np.zeros(size, np.int64), np.zeros(size, np.int64)
    first, last, delisted, gaps = np.full(size, FOREVER), np.full(size, DAWN), np.full(size, FOREVER), np.full(size, -1)
    held = np.full(size, None)
    actions = {"actions": np.full(size, None), "actions_source": np.full(size, None)}
    books = [(group.stock.book, group.members) for group in selection.groups]
    for book, members in books or [(viewpoint.knowledge.book(None), np.arange(size))]:
        for name, values in coverage_columns(viewpoint, book, chosen.instruments[members]).items():
            actions[name][members] = values.to_pylist()
        delisted[members] = delistings(viewpoint, book, chosen.instruments[members])
    for window, (start, end), (stock, _, members) in zip(
        reading.windows, reading.bounds, selection.groups, strict=True
    ):
        begun = window.visible > 0  # that a source will have it later is hindsight
        source[members[begun]] = stock.feed.name.source
        actions["actions"][members[stock.without_actions(window.instruments)]] = "not applicable"
        if stock.holds:
            held[members] = [stock.holds[each].status if each in stock.holds else None for each in window.instruments]
        found = read_rows(window, (), "delivered", None)
        owner = members[found.owner]
        bars += np.bincount(owner, minlength=size)
        assumed += np.bincount(owner[found.known > viewpoint.cutoff], minlength=size)
        np.minimum.at(first, owner, found.time)
        np.maximum.at(last, owner, found.time)
        if window.calendar.name is not None:
            # A series that began before the window is expected from the window's start.
            since = np.where(window.low > 0, start, first[members])
            missing = _gaps(window, found.owner, found.time, since, end, delisted[members], viewpoint.cutoff)
            gaps[members] = np.where(begun, missing, -1)
    label = results.dates if selection.length == times.DAY else results.moments
    columns = {
        "symbol": results.texts(chosen.labels),
        "id": results.counts(chosen.instruments),
        "source": results.texts(source),
        "first": label(first),
        "last": label(last),
        "bars": results.counts(bars),
        "gaps": pa.array(gaps, pa.int32(), mask=gaps < 0),
        "assumed": results.counts(assumed),
        **{name: results.texts(values) for name, values in actions.items()},
        "delisted": results.dates(delisted),
        "refused": results.texts(_refusals(viewpoint, feeds, chosen.instruments)),
        "held": results.texts(held),
    }
    return results.to_table(columns, viewpoint.ref)


def _refusals(viewpoint: Viewpoint, feeds: list[Feed], instruments: Array) -> Array:
    """Why a source's last request for each instrument's bars failed, if it did, and that was known."""
    reasons = np.full(len(instruments), None)
    for feed in feeds:
        for at in np.flatnonzero(feed["first_refused"][instruments] <= viewpoint.cutoff):
            last = viewpoint.knowledge.deliveries[feed["last_reply"][instruments[at]]]
            if not last.live and last.known_at <= viewpoint.cutoff:
                reasons[at] = f"{last.row.source}: {last.row.reason}"
    return reasons


def _gaps(window: Window, owner: Array, time: Array, since: Array, end: int, delisted: Array, cutoff: int) -> Array:
    """How many bars the calendar expects, up to a delisting, that are not there. Beyond its bounds it expects none."""
    calendar, length = window.calendar, window.stock.length
    slots = slots_within(
        calendar, length, (max(int(since.min()), calendar.first_day), min(end, calendar.end_day - 1)), cutoff
    )
    stop = calendar.labels(delisted, length)
    low, high = slots.searchsorted(since), slots.searchsorted(stop)
    slot = slots.searchsorted(time)
    fills = (slot >= low[owner]) & (slot < high[owner]) & (np.append(slots, FOREVER)[slot] < time + length)
    missing: Array = np.maximum(high - low - np.bincount(owner[fills], minlength=len(since)), 0)
    return missing
