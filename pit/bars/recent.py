"""The last n bar times before a cut-off. They are counted on the calendar, so that a stale series looks stale."""

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, distinct
from pit.bars.placement import Placement, shared_times
from pit.bars.window import Window
from pit.reference.calendars import Calendar
from pit.reference.declarations import ALL
from pit.times import DAWN, DAY, FOREVER, HOUR

Bounds = tuple[int, int]  # the first and last label
_SHORTEST_SESSION = 2 * HOUR


def recent(
    windows: list[Window], bounds: list[Bounds], count: int, cutoff: int
) -> tuple[Array, list[Placement], Array]:
    """The last times, the windows along them, and the slots that the calendars expect.

    The windows must hold all that is visible up to the end of their bounds.
    """
    if not windows:
        return NO_INTS, [], NO_INTS
    length = windows[0].stock.length
    parts = [
        slots_within(window.calendar, length, (max(first, window.first_time()), last), cutoff, count)
        for window, (first, last) in zip(windows, bounds, strict=True)
    ]
    slots = (parts[0] if len(parts) == 1 else distinct(np.concatenate(parts)))[-count:]
    start = earliest(slots, count, length)
    windows = [
        window.between(max(start, first), FOREVER).tail(count)
        for window, (first, _) in zip(windows, bounds, strict=True)
    ]
    axis, placements = shared_times(windows)
    if len(axis) == len(slots) and (axis == slots).all():
        return axis, placements, slots
    axis = last_times(axis, slots, count, length)
    return axis, [Placement(window.between(int(axis.min(initial=FOREVER)), FOREVER), axis) for window in windows], slots


def earliest(slots: Array, count: int, length: int) -> int:
    """The first label that a bar can have and be among the last `count`, given the last slots."""
    return DAWN if len(slots) < count else int(slots[0]) - (length - 1 if length < DAY else 0)


def last_times(bars: Array, slots: Array, count: int, length: int) -> Array:
    """Of the times that have a bar, and the last `count` slots that have none."""
    bars = bars[bars.searchsorted(earliest(slots, count, length)) :]
    return distinct(np.concatenate([bars, unfilled(slots, bars, length)]))[-count:]


def slots_within(calendar: Calendar, length: int, bounds: Bounds, cutoff: int, count: int = ALL) -> Array:
    """At least the last `count` labels that the calendar expects within bounds, of bars closed by the cut-off."""
    first, last = bounds
    if calendar.name is None or first > min(last, cutoff + DAY):
        return NO_INTS
    days = calendar.sessions(times.day_of(first), times.day_of(min(cutoff, last)) + DAY)
    days = days[-(count // max(1, _SHORTEST_SESSION // length) + 4) :]
    slots = days if length == DAY or not len(days) else calendar.slots(int(days[0]), int(days[-1]), length)
    slots = slots[slots.searchsorted(first) : slots.searchsorted(last, "right")]
    unsure = slots.searchsorted(cutoff - 2 * DAY)
    return slots[: unsure + calendar.closes(slots[unsure:], length).searchsorted(cutoff, "right")]


def unfilled(slots: Array, bars: Array, length: int) -> Array:
    """The slots that no bar overlaps: a vendor's hours may start on the hour where the calendar's start at the open."""
    kept: Array = slots[bars.searchsorted(slots + length) == bars.searchsorted(slots - length, "right")]
    return kept
