"""Trading calendars. The ledger records their sessions, so a library upgrade cannot change a pinned answer."""

from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from pit import times
from pit.arrays import NO_INTS, Array, Columns
from pit.errors import InputError, not_found
from pit.ledger import blobs, schema
from pit.ledger.commits import Writer
from pit.ledger.hashing import hash_bytes, short_hash
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import pack, unpack
from pit.times import DAY, NO_TIME

_FIRST_YEAR = 1990  # unless the data starts earlier
USUAL_START = times.day(f"{_FIRST_YEAR}-01-01", "start")
_YEARS_AHEAD = 3
_PER_DAY = ("start", "open", "close", "break_start", "break_end")


class Calendar:
    """Beyond its bounds nothing is known, and days are plain UTC days. So are all the days of `NO_CALENDAR`."""

    def __init__(self, name: str | None, zone: str | None, first_day: int, per_day: Columns) -> None:
        self.name, self.zone, self.first_day, self._per_day = name, zone, first_day, per_day
        self._count = len(per_day["open"])
        self.end_day = first_day + self._count * DAY

    @cached_property
    def fingerprint(self) -> int:
        return short_hash(self.first_day, hash_bytes(pack(self._per_day)))

    def _of_days(self, name: str, days: Array, otherwise: int) -> Array:
        """Each day's open, close or start; where it has none, the day's own start plus `otherwise`."""
        if not self._count:
            return days + otherwise
        at = (days - self.first_day) // DAY
        found = self._per_day[name].take(at, mode="clip")
        return np.where((found == NO_TIME) | (at < 0) | (at >= self._count), days + otherwise, found)

    def opens(self, days: Array) -> Array:
        return self._of_days("open", days, 0)

    def starts(self, days: Array) -> Array:
        """When bars begin to belong to each day: at midnight on the exchange, or at the open if that is earlier."""
        return self._of_days("start", days, 0)

    def labels(self, days: Array, length: int) -> Array:
        """The first label that a bar of each day can have."""
        return days if length == DAY else self.starts(days)

    def days(self, labels: Array, length: int) -> Array:
        """The trading date of each bar."""
        if length == DAY:
            return labels
        days = labels // DAY * DAY
        dates: Array = days + DAY * (self.starts(days + DAY) <= labels) - DAY * (self.starts(days) > labels)
        return dates

    def closes(self, labels: Array, length: int) -> Array:
        """When each bar is complete. One that ends with the UTC day belongs to it, so a bare date sees it."""
        if not self._count:
            return labels + (length - 1)
        if length == DAY:
            ends = self._of_days("close", labels, DAY)
        else:
            session_close = self._of_days("close", self.days(labels, length), times.FOREVER // 2)
            ends = np.where(labels < session_close, np.minimum(labels + length, session_close), labels + length)
        closes: Array = ends - (ends // DAY * DAY == ends)
        return closes

    def reached(self, moments: Array) -> Array:
        """The last ex-date that each moment has reached. A bare date compares as a date."""
        days = moments // DAY * DAY
        reached: Array = days + DAY * (self.opens(days + DAY) <= moments) - DAY * (self.opens(days) > moments)
        return np.where(moments - days == DAY - 1, days, reached)

    def sessions(self, first_day: int, last_day: int) -> Array:
        """The trading days between two, inclusive. Beyond the bounds, every weekday may be one."""
        known = self._sessions[self._sessions.searchsorted(first_day) : self._sessions.searchsorted(last_day, "right")]
        if self.first_day <= first_day and last_day < self.end_day:
            return known
        before = np.arange(first_day, min(last_day + 1, self.first_day), DAY)
        after = np.arange(max(first_day, self.end_day), last_day + 1, DAY)
        return np.concatenate([self._weekdays(before), known, self._weekdays(after)])

    def period_ends(self, days: Array, period: str) -> Array:
        """The last trading day of each day's week, which ends on a Sunday, or of its month."""
        if not len(days):
            return days
        if period == "week_end":
            ends = days + (3 - days // DAY) % 7 * DAY  # 1970 began on a Thursday
        else:
            ends = (days.view("M8[us]").astype("M8[M]") + 1).astype("M8[us]").view(np.int64) - DAY
        sessions = self.sessions(int(days.min()) - 40 * DAY, int(ends.max()))
        last: Array = sessions[sessions.searchsorted(ends, "right") - 1]
        return last

    def _weekdays(self, days: Array) -> Array:
        kept: Array = days[np.isin(days // DAY % 7, self._usual_weekdays)]
        return kept

    @cached_property
    def _usual_weekdays(self) -> Array:
        return np.unique(self._sessions[-60:] // DAY % 7) if self._count else np.arange(7)

    @cached_property
    def _sessions(self) -> Array:
        return self.first_day + DAY * np.flatnonzero(self._per_day["open"] != NO_TIME)

    def slots(self, first_day: int, last_day: int, length: int) -> Array:
        """The label of every bar that the sessions between two days should have."""
        days = self.sessions(first_day, last_day)
        if length == DAY or not len(days):
            return days
        close = self._of_days("close", days, DAY)
        grid = self.opens(days)[:, None] + np.arange(0, DAY, length)
        resting = (grid >= self._of_days("break_start", days, DAY)[:, None]) & (
            grid + length <= self._of_days("break_end", days, 0)[:, None]
        )
        labels: Array = grid[(grid < close[:, None]) & ~resting]
        return labels


NO_CALENDAR = Calendar(None, None, 0, dict.fromkeys(_PER_DAY, NO_INTS))


def recorded_calendar(snapshot: Snapshot, name: str) -> Calendar | None:
    row = _last_record(snapshot, name)

    def build(_: object) -> Calendar:
        (content,) = blobs.get_parts(snapshot.mirror.database, [row.sessions])
        return Calendar(name, row.zone, row.first_day, unpack(content))

    return None if row is None else snapshot.mirror.derived(("calendar", name), row.sessions, build)


def calendar_for(snapshot: Snapshot, name: str, earliest: int) -> Calendar:
    """The ledger's record, if it has one that goes back far enough; else the library's."""
    if (recorded := recorded_calendar(snapshot, name)) and recorded.first_day <= earliest:
        return recorded
    return library_calendar(name, min(_FIRST_YEAR, times.to_datetime(earliest).year), _this_year() + _YEARS_AHEAD)


def _this_year() -> int:
    return times.to_datetime(times.now()).year


def record_calendar(writer: Writer, name: str, earliest: int | None = None) -> Calendar:
    """Make sure that the ledger has this calendar, from a day on and for a year ahead if the library has it."""
    row = _last_record(writer.snapshot(), name)
    this_year = _this_year()
    years = [times.to_datetime(day).year for day in (earliest, row.first_day if row else None) if day is not None]
    first_year = min([_FIRST_YEAR, *years])
    wanted = f"{_library_version()} {first_year} {this_year + _YEARS_AHEAD}"
    if row is None or _supersedes(wanted, row.version):
        calendar = library_calendar(name, first_year, this_year + _YEARS_AHEAD)
        bounds = {"first_day": calendar.first_day, "last_day": calendar.end_day - DAY}
        sessions = blobs.put_parts(writer, pack(calendar._per_day))
        writer.add(
            schema.calendar, [{"name": name, "version": wanted, "zone": calendar.zone, "sessions": sessions, **bounds}]
        )
    return recorded_calendar(writer.snapshot(), name) or NO_CALENDAR


def _supersedes(wanted: str, recorded: str) -> bool:
    """Each is a library version, a first year and a last. An older library never replaces a newer one's record."""
    (new_library, new_first, new_last), (library, first, last) = wanted.split(), recorded.split()
    newer = [[int(part) for part in text.split(".") if part.isdigit()] for text in (new_library, library)]
    return newer[0] > newer[1] or new_first < first or int(new_last) - int(last) >= _YEARS_AHEAD - 1


def _last_record(snapshot: Snapshot, name: str) -> Any:
    return next((row for row in reversed(snapshot.rows(schema.calendar)) if row.name == name), None)


@cache
def _library_version() -> str:
    return version("exchange-calendars")


@cache
def library_calendar(name: str, first_year: int, last_year: int) -> Calendar:
    import exchange_calendars  # slow, and a store that has its calendars does not need it

    if name not in exchange_calendars.get_calendar_names():
        raise InputError(str(not_found("calendar", name, exchange_calendars.get_calendar_names(), "XNYS is one.")))
    # Its default bounds move with the date, so pass our own, within those that the calendar can have.
    kind = type(exchange_calendars.get_calendar(name, start="2022-01-03", end="2022-01-31"))
    start = max(pd.Timestamp(max(first_year, 1800), 1, 1), kind.bound_min() or pd.Timestamp.min)
    end = min(pd.Timestamp(last_year, 12, 31), kind.bound_max() or pd.Timestamp.max)
    source = kind(start=start, end=end)
    days = pd.date_range(start, end)
    schedule = source.schedule.reindex(days)
    per_day = {column: _microseconds(pd.to_datetime(schedule[column], utc=True)) for column in _PER_DAY[1:]}
    midnights = _microseconds(
        days.tz_localize(source.tz, ambiguous=np.ones(len(days), bool), nonexistent="shift_forward")
    )
    starts = np.where(per_day["open"] == NO_TIME, midnights, np.minimum(midnights, per_day["open"]))
    return Calendar(name, str(source.tz), times.from_datetime(start.date()), {"start": starts, **per_day})


def _microseconds(moments: Any) -> Array:
    return pd.DatetimeIndex(moments).tz_convert(None).to_numpy().astype("M8[us]").view(np.int64)
