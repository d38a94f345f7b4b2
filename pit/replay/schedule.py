"""When decisions are made."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, distinct
from pit.errors import InputError
from pit.reference.calendars import Calendar
from pit.reference.declarations import one_of
from pit.times import DAY, When

_AT = re.compile(r"(open|close|day_end)\s*(?:([+-])\s*(\S.*))?")


class Schedule(NamedTuple):
    cutoffs: Array
    days: Array | None  # the trading day of each, unless the times were given
    earlier: Array  # the decision time before the first, if there is one


def given_times(moments: Iterable[When]) -> Schedule:
    return Schedule(distinct(np.array([times.cutoff(moment, "every") for moment in moments], np.int64)), None, NO_INTS)


def on_calendar(calendar: Calendar, first: int, last: int, every: str, at: str | timedelta, now: int) -> Schedule:
    """Decisions that are still to come are left out."""
    days = calendar.sessions(first - 62 * DAY, min(last, times.day_of(now) + DAY))
    if one_of("day", "week_end", "month_end")(every, "every") != "day":
        days = days[calendar.period_ends(days, every) == days]
    cutoffs = _moments(calendar, days, at)
    if at == "day_end":
        cutoffs[days == times.day_of(now)] = now
    days, cutoffs = days[cutoffs <= now], cutoffs[cutoffs <= now]
    return Schedule(cutoffs[days >= first], days[days >= first], cutoffs[days < first][-1:])


def _moments(calendar: Calendar, days: Array, at: str | timedelta) -> Array:
    if isinstance(at, timedelta):
        at = f"close{at.total_seconds():+f}s"
    found = _AT.fullmatch(str(at).strip())
    if found is None or (found[1] == "day_end" and found[2]):
        raise InputError(
            f"at={at!r} is not a time of day. Use 'day_end', 'open', 'close', or one such as 'close-15min'."
        )
    if found[1] == "day_end":
        return days + (DAY - 1)
    if calendar.name is None:
        raise InputError(f"at={at!r} needs the hours of an exchange. Give calendar=, such as 'XNYS'.")
    offset = times.duration(found[3], "at") * int(f"{found[2]}1") if found[2] else 0
    return (calendar.opens(days) if found[1] == "open" else calendar.closes(days, DAY)) + offset
