"""When decisions are made."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, distinct
from pit.errors import InputError
from pit.reference.calendar_query import calendar_at
from pit.reference.calendars import NO_CALENDAR, Calendar
from pit.reference.declarations import one_of
from pit.reference.viewpoint import Viewpoint
from pit.times import DAWN, DAY, FOREVER, When

_AT = re.compile(r"(open|close|day_end)\s*(?:([+-])\s*(\S.*))?")


class Schedule(NamedTuple):
    cutoffs: Array
    days: Array | None  # the trading day of each, unless the times were given
    earlier: Array  # the decision time before the first, if there is one


def scheduled(
    pin: Viewpoint,
    start: When | None,
    end: When | None,
    calendar: str | None,
    every: str | Iterable[When],
    at: str | timedelta,
    now: int,
) -> Schedule:
    """A bare date bounds the trading days, and a time the decision times. Decisions still to come are left out."""
    first, first_is_day = (DAWN, True) if start is None else times.instant(start, "start")
    last, last_is_day = (times.day_of(now) + DAY, True) if end is None else times.instant(end, "end")
    if first > last + (DAY - 1) * last_is_day:
        raise InputError(f"start={str(start)!r} is after the end, {times.show_day(last)}. Swap them.")
    days = None
    if isinstance(every, Iterable) and not isinstance(every, str):
        cutoffs = distinct(np.array([times.cutoff(moment, "every") for moment in every], np.int64))
        now, dates = max(now, times.now()), cutoffs // DAY * DAY
    elif start is None:
        raise InputError("A replay needs a start, or a list of times as every=.")
    else:
        sessions = NO_CALENDAR if calendar is None else calendar_at(pin, calendar, first, FOREVER - 1)
        days = sessions.sessions(times.day_of(first) - 62 * DAY, times.day_of(min(last, now)) + DAY)
        if one_of("day", "week_end", "month_end")(every, "every") != "day":
            days = days[sessions.period_ends(days, every) == days]
        cutoffs, dates = _moments(sessions, days, at), days
        if at == "day_end":
            cutoffs[days == times.day_of(now)] = now
    begun = (dates if first_is_day else cutoffs) >= first
    kept = begun & ((dates if last_is_day else cutoffs) <= last) & (cutoffs <= now)
    if days is None:
        return Schedule(cutoffs[kept], None, NO_INTS)
    beyond = days[kept & ((days < sessions.first_day) | (days >= sessions.end_day))]
    if calendar is not None and len(beyond):
        raise sessions.unknown(beyond[0], "Use every=[times].")
    return Schedule(cutoffs[kept], days[kept], cutoffs[~begun][-1:])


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
