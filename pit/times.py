"""Times as people write them, and as the store counts them: microseconds since 1970, UTC.

A date is the midnight that starts it.
"""

import re
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from pit.arrays import Array
from pit.errors import InputError

When: TypeAlias = str | date | datetime | np.datetime64

Clock: TypeAlias = Callable[[], datetime]
Times = TypeVar("Times", int, Array)

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
NO_TIME = -(2**63)  # NumPy's NaT
# Outside every real time, with room left to add a lag.
DAWN = -(2**62)
FOREVER = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}


def now() -> int:
    return time.time_ns() // 1000


def counting(clock: Clock | None) -> Callable[[], int]:
    """A caller's clock, or else the machine's, in microseconds."""
    if clock is None:
        return now
    if not callable(clock) or not isinstance(shown := clock(), datetime) or shown.tzinfo is None:
        raise InputError("clock= must be a function that gives a datetime with a zone, as datetime.now(UTC) does.")
    return lambda: from_datetime(clock())


def day_of(moment: int) -> int:
    return moment - moment % DAY


def month_of(moment: int) -> int:
    return from_datetime(to_datetime(moment).date().replace(day=1))


def next_weekdays(days: Array) -> Array:
    after: Array = days + DAY * np.array([1, 3, 2, 1, 1, 1, 1])[days // DAY % 7]  # 1970 began on a Thursday
    return after


def to_clock(moments: Array, zone: str) -> Array:
    """What a zone's clocks showed."""
    local = pd.DatetimeIndex(moments.view("M8[us]")).tz_localize("UTC").tz_convert(zone_named(zone))
    return local.tz_localize(None).to_numpy().view(np.int64)


def from_clock(clocks: Array, zone: str) -> Array:
    """Of an hour that occurs twice, take the later, which cannot leak."""
    local = pd.DatetimeIndex(clocks.view("M8[us]")).tz_localize(
        zone_named(zone), ambiguous=np.zeros(len(clocks), bool), nonexistent="shift_forward"
    )
    return local.tz_convert(None).to_numpy().view(np.int64)


def is_day_end(moment: int) -> bool:
    """Whether this is what a bare date means as a cut-off."""
    return moment % DAY == DAY - 1


def exact_end(close: Times) -> Times:
    """A close at midnight is kept as the instant before. This gives the midnight."""
    end: Times = close + (close % DAY == DAY - 1)
    return end


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(moment))


def from_datetime(value: date) -> int:
    if not isinstance(value, datetime):
        return (value - _EPOCH.date()).days * DAY
    return (value - _EPOCH) // _MICROSECOND


def show(moment: int) -> str:
    """ISO 8601, which `cutoff` reads back to the same instant."""
    return show_day(moment) if is_day_end(moment) else to_datetime(moment).isoformat().replace("+00:00", "Z")


def show_day(moment: int) -> str:
    return to_datetime(moment).date().isoformat()


def show_label(label: int, length: int) -> str:
    """A daily bar goes by its date, and any other by its start."""
    return show_day(label) if length == DAY else show(label)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, TypeError):
        raise InputError(f"zone={name!r} is not a time zone. Use an IANA name such as America/New_York.") from None


def written(value: When, name: str) -> datetime:
    """The time as it was written, with or without a zone."""
    try:
        if isinstance(value, str):
            return datetime.fromisoformat(value.strip())
        if isinstance(value, np.datetime64):
            value = pd.Timestamp(value)
        if isinstance(value, pd.Timestamp):
            return value.to_pydatetime(warn=False)
        if isinstance(value, date) and value == value:  # NaT is a date that differs from itself
            return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    except ValueError:
        pass
    raise InputError(f"{name}={value!r} is not a date or a time. Write 2020-08-28 or 2020-08-28T20:00Z.")


def instant(value: When, name: str, zone: str | None = None) -> tuple[int, bool]:
    """The instant, and whether it was a bare date (then it is that day's start)."""
    stamp = written(value, name)
    if stamp.tzinfo is not None:
        return from_datetime(stamp), False
    if stamp.time() == datetime.min.time():
        return from_datetime(stamp.date()), True
    if zone is None:
        raise InputError(
            f"{name}={str(value)!r} has no time zone, and a time is never guessed. "
            f"Add one, as in {stamp.isoformat()}Z, or give the date alone."
        )
    # Of an hour that occurs twice, take the later, which cannot leak.
    return max(from_datetime(stamp.replace(tzinfo=zone_named(zone), fold=fold)) for fold in (0, 1)), False


def cutoff(value: When, name: str, zone: str | None = None, now_at_least: int = DAWN) -> int:
    """A knowledge time: a bare date is the last instant of that day, and today is now.

    `now_at_least` is for a server whose clock is ahead of ours: now is not before its last commit.
    """
    moment, bare = instant(value, name, zone)
    if not bare:
        return moment
    present = max(now(), now_at_least)
    return present if moment == day_of(present) else moment + DAY - 1


def past(value: When, name: str, zone: str | None = None) -> int:
    moment = cutoff(value, name, zone)
    if moment > now():
        raise InputError(f"{name}={str(value)!r} is in the future. Give the time of publication or of receipt.")
    return moment


def day(value: When, name: str) -> int:
    """The date as it was written, whatever its zone."""
    return from_datetime(written(value, name).date())


def days_between(start: When | None, end: When | None) -> tuple[int, int]:
    """The first and last day. None leaves an end open."""
    first, last = DAWN if start is None else day(start, "start"), FOREVER if end is None else day(end, "end")
    if last < first:
        raise InputError(f"start={str(start)!r} is after end={str(end)!r}. Swap them.")
    return first, last


def duration(value: str | timedelta, name: str) -> int:
    try:
        if isinstance(value, timedelta) or re.search("[a-zA-Z]", value):
            # pandas spells days with a capital.
            span = pd.Timedelta(re.sub(r"d\b", "D", value) if isinstance(value, str) else value)
            if span >= pd.Timedelta(0):
                return int(span // _MICROSECOND)
    except (ValueError, TypeError):
        pass
    raise InputError(f"{name}={value!r} is not a length of time. Write 0s, 15min, 2h or 1d.")


def interval_length(interval: str) -> int:
    found = re.fullmatch(r"([1-9]\d{0,4})(s|m|min|[hH]|[dD])", str(interval))
    length = int(found[1]) * _UNITS[found[2][0].lower()] if found else 0
    if not 0 < length <= DAY:
        raise InputError(f"interval={interval!r} is not a bar length. Use 1d or less, such as 1h, 5m or 30s.")
    return length


def interval_name(interval: str) -> str:
    """One spelling for each length, so that 60m and 1h are one series."""
    length = interval_length(interval)
    return next(f"{length // size}{unit}" for unit, size in _UNITS.items() if length % size == 0)
