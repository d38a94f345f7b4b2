"""The last n bar times before a cut-off. They are counted on the calendar, so that a stale series looks stale."""

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, distinct
from pit.bars import layout
from pit.bars.window import Placement, Window
from pit.reference.calendars import Calendar
from pit.times import DAY, SECOND

_SHORTEST_SESSION = 2 * 3600 * SECOND


def shared_times(windows: list[Window]) -> tuple[Array, list[Placement]]:
    """Every time at which any of the series has a bar."""
    found = [window.times() for window in windows]
    if len(found) == 1:
        return found[0][0], [found[0][1]]
    axis = distinct(np.concatenate([NO_INTS, *(axis for axis, _ in found)]))
    return axis, [Placement(window, axis) for window in windows]


def recent(
    windows: list[Window], count: int, first: int | None, last: int | None, cutoff: int
) -> tuple[Array, list[Placement]]:
    """The windows must hold all that is visible up to `last`."""
    if not windows:
        return NO_INTS, []
    length = windows[0].stock.length
    parts = [_slots(window, count, first, last, cutoff) for window in windows]
    slots = (parts[0] if len(parts) == 1 else distinct(np.concatenate(parts)))[-count:]
    if len(slots) == count:
        first = max(int(slots[0]) - length + 1, times.DAWN if first is None else first)
    windows = [window.between(first, None).tail(count) for window in windows]
    axis, placements = shared_times(windows)
    if len(axis) == len(slots) and (axis == slots).all():
        return axis, placements
    axis = distinct(np.concatenate([axis, slots[~_taken(slots, axis, length)]]))[-count:]
    return axis, [Placement(window.between(int(axis[0]), None) if len(axis) else window, axis) for window in windows]


def completed_slots(calendar: Calendar, length: int, first: int, cutoff: int, count: int) -> Array:
    """At least the last `count` labels that the calendar expects from `first` on, of bars closed by the cut-off."""
    if calendar.name is None:
        return NO_INTS
    days = calendar.sessions(times.day_of(first), times.day_of(cutoff) + DAY)
    days = days[-(count // max(1, _SHORTEST_SESSION // length) + 4) :]
    slots = days if length == DAY or not len(days) else calendar.slots(int(days[0]), int(days[-1]), length)
    unsure = slots.searchsorted(cutoff - 2 * DAY)
    closed = unsure + calendar.closes(slots[unsure:], length).searchsorted(cutoff, "right")
    return slots[slots.searchsorted(first) : closed]


def _slots(window: Window, count: int, first: int | None, last: int | None, cutoff: int) -> Array:
    """None comes before the window's first bar."""
    if len(window.hidden()):
        start = window.times()[0][:1]
    else:
        start = window.entries.records[layout.FIRST_TIME][window.high > 0]
    if not len(start):
        return NO_INTS
    since = max(int(start.min()), times.DAWN if first is None else first)
    until = cutoff if last is None else min(cutoff, last + 2 * DAY)
    slots = completed_slots(
        window.calendar, window.stock.length, since, until, count + (last is not None) * 2 * DAY // window.stock.length
    )
    return slots if last is None else slots[: slots.searchsorted(last, "right")]


def _taken(slots: Array, bars: Array, length: int) -> Array:
    """Which slots a bar overlaps: a vendor's hours may start on the hour where the calendar's start at the open."""
    taken: Array = bars.searchsorted(slots + length) > bars.searchsorted(slots - length, "right")
    return taken
