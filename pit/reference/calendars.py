"""A trading calendar: each day's hours, and what follows from them for bars."""

from collections.abc import Mapping
from datetime import time
from functools import cached_property

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, Columns, Each, least_from_here
from pit.errors import InputError
from pit.ledger.hashing import hash_bytes, short_hash
from pit.ledger.packing import pack
from pit.times import DAY, NO_TIME, SECOND

HOURS = ("open", "close", "break_start", "break_end")
# `announced` is when a closure that no rule foresaw became known, or DAWN if that is not known.
_PER_DAY = ("start", *HOURS, "announced", "unconfirmed")


class Calendar:
    """Beyond its bounds nothing is known, and days are plain UTC days. So are all the days of `NO_CALENDAR`."""

    def __init__(
        self, name: str | None, canonical: str | None, zone: str | None, first_day: int, per_day: Columns
    ) -> None:
        self.canonical = canonical  # XNYS, for its alias NYSE
        self.name, self.zone, self.first_day, self.per_day = name, zone, first_day, per_day
        self._count = len(per_day["open"])
        self.end_day = first_day + self._count * DAY

    @cached_property
    def fingerprint(self) -> int:
        return short_hash(self.first_day, hash_bytes(pack(self.per_day)))

    def _of_days(self, name: str, days: Array, otherwise: int) -> Array:
        """Each day's open, close or start; where it has none, the day's own start plus `otherwise`."""
        if not self._count:
            return days + otherwise
        at = (days - self.first_day) // DAY
        found = self.per_day[name].take(at, mode="clip")
        return np.where((found == NO_TIME) | (at < 0) | (at >= self._count), days + otherwise, found)

    def hours(self, days: Array) -> Columns:
        """NO_TIME where there is no session, or none is known."""
        at = (days - self.first_day) // DAY
        inside = (at >= 0) & (at < self._count)
        return {name: np.where(inside, each.take(at, mode="clip"), NO_TIME) for name, each in self.per_day.items()}

    def are_holidays(self, days: Array) -> Array:
        """Exchanges have moved their weekends, so a weekday is judged by the weeks around it."""
        trades = self.hours(days[:, None] + 7 * DAY * np.arange(-5, 6))["open"] != NO_TIME
        holidays: Array = ~trades[:, 5] & (trades.sum(axis=1) >= 3)
        return holidays

    def unknown(self, day: int, fix: str) -> InputError:
        return InputError(
            f"Whether {self.name} traded on {times.show_day(day)} is unknown: its calendar runs from "
            f"{times.show_day(self.first_day)} to {times.show_day(self.end_day - DAY)}. {fix}"
        )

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

    def begun(self, moments: Each, length: int) -> Each:
        """Each moment's UTC day, or the next if it may have reached that or seen a bar of it."""
        today = moments // DAY * DAY
        begun = self._beginnings["open" if length == DAY else "start"].searchsorted(moments, "right")
        days: Each = today + DAY * (self.first_day + DAY * (begun - 1) > today)
        return days

    @cached_property
    def _beginnings(self) -> Columns:
        """Of each day or of any later one, whichever is first, so that they are in order."""
        days = self.first_day + DAY * np.arange(self._count)
        return {name: least_from_here(self._of_days(name, days, 0)) for name in ("open", "start")}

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
        return self.first_day + DAY * np.flatnonzero(self.per_day["open"] != NO_TIME)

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


NO_CALENDAR = Calendar(None, None, None, 0, dict.fromkeys(_PER_DAY, NO_INTS))


def with_hours(name: str | None, canonical: str | None, zone: str, first_day: int, per_day: Columns) -> Calendar:
    """Works out when each day starts, and drops any break that its session does not reach."""
    opens = per_day["open"]
    midnights = times.from_clock(first_day + DAY * np.arange(len(opens)), zone)
    outside = (per_day["break_start"] < opens) | (per_day["break_end"] > per_day["close"])
    per_day = per_day | {name: np.where(outside, NO_TIME, per_day[name]) for name in ("break_start", "break_end")}
    per_day["start"] = np.where(opens == NO_TIME, midnights, np.minimum(midnights, opens))
    return Calendar(name, canonical, zone, first_day, {name: per_day[name] for name in _PER_DAY})


def local_moments(days: Array, clocks: Mapping[str, time | None], zone: str, open_zone: str | None = None) -> Columns:
    """Each day's hours. A close at 00:00 ends its day, and whatever is not before the close is the day before's."""

    def on(name: str, day: Array) -> Array:
        if (clock := clocks[name]) is None:
            return np.full(len(day), NO_TIME)
        offset = ((clock.hour * 60 + clock.minute) * 60 + clock.second) * SECOND
        return times.from_clock(day + offset, open_zone if name == "open" and open_zone else zone)

    close = on("close", days + DAY * (clocks["close"] == time.min))
    others = {name: np.where(on(name, days) >= close, on(name, days - DAY), on(name, days)) for name in HOURS}
    return others | {"close": close}


def on_clock(moment: int, zone: str) -> time | None:
    return None if moment == NO_TIME else times.to_datetime(moment).astimezone(times.zone_named(zone)).time()
