"""Clocks that run only while a market trades, so that nights, weekends and holidays add nothing to an age."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pit import times
from pit.arrays import Array, Each
from pit.reference.calendars import Calendar
from pit.times import DAWN, DAY, FOREVER, HOUR, MINUTE, NO_TIME

_EARLY = 7 * HOUR  # how long before the close a broker may leave
_BREAK = ("break_start", "break_end")


class Clock:
    """It runs during some periods, which are in order and half-open."""

    def __init__(self, starts: Array, ends: Array) -> None:
        self._starts = np.concatenate([[DAWN], starts, [FOREVER]])
        self._ends = np.concatenate([[DAWN], np.minimum(ends, self._starts[2:]), [FOREVER]])
        self._lengths = self._ends - self._starts
        self._before = self._lengths.cumsum() - self._lengths

    def _period(self, moments: Each) -> Array:
        return np.asarray(self._starts.searchsorted(moments, "right") - 1)

    def _shows(self, moments: Each) -> Array:
        at = self._period(moments)
        return np.asarray(self._before[at] + np.minimum(moments - self._starts[at], self._lengths[at]))

    def between(self, first: Each, last: Each) -> Array:
        """For how long it ran; 0 if `last` is the earlier."""
        return np.asarray(np.maximum(self._shows(last) - self._shows(first), 0))

    def runs_at(self, moments: Each) -> Array:
        return np.asarray(moments < self._ends[self._period(moments)])

    def resumes(self, moments: Array) -> Array:
        """The first moment, from each on, at which it runs."""
        at = self._period(moments)
        return np.where(moments < self._ends[at], moments, self._starts.take(at + 1, mode="clip"))


class Hours:
    """A calendar's clocks between two moments. With no calendar, every hour of every day counts."""

    def __init__(self, calendar: Calendar, first: int, last: int) -> None:
        self.calendar = calendar
        self.days = days = calendar.sessions(times.day_of(first) - DAY, times.day_of(last) + 31 * DAY)
        opens, closes, starts = calendar.opens(days), times.exact_end(calendar.closes(days, DAY)), calendar.starts(days)
        rests = wakes = closes
        if calendar.name is not None:
            hours = calendar.hours(days)
            rests, wakes = (np.where(hours[name] == NO_TIME, closes, hours[name]) for name in _BREAK)
        self.open = Clock(np.column_stack([opens, wakes]).ravel(), np.column_stack([rests, closes]).ravel())
        self.trading_days = Clock(starts, np.maximum(starts + DAY, closes))
        self._dates = Clock(days, days + DAY)

    def of_labels(self, length: int) -> Clock:
        """It runs for one bar's length at each label that the calendar expects."""
        return self._dates if length == DAY else self.open

    def excused(self, silences: Array) -> Array:
        """From when each counts, given its start. Brokers leave early on a holiday's eve, each at its own hour."""
        if self.calendar.name is None:
            return silences
        days = self.calendar.days(silences, MINUTE)
        hours = self.calendar.hours(days)
        is_eve = (hours["unconfirmed"] == 1) & self.calendar.are_holidays(days + DAY)
        return np.where(is_eve & (silences + _EARLY >= hours["close"]), np.maximum(hours["close"], silences), silences)

    def behind_since(self, last_labels: Array, length: int) -> Array:
        """When series that end with these bars fell behind. A daily bar is the latest there can be until the next
        session has closed."""
        following = self.of_labels(length).resumes(last_labels + length)
        return times.exact_end(self.calendar.closes(following, DAY)) if length == DAY else following


def are_open(calendar: Calendar, moments: Array) -> Array:
    """With no calendar, always."""
    return Hours(calendar, int(moments.min()), int(moments.max())).open.runs_at(moments)


class Openings:
    """Which of some markets are open, for a caller that asks many times a minute."""

    def __init__(self, calendars: Sequence[Calendar]) -> None:
        self._calendars = calendars
        self._in_minute = lru_cache(8)(self._work_out)

    def at(self, moment: int) -> Array:
        return self._in_minute(moment // MINUTE)

    def any_open(self, moment: int) -> bool:
        return bool(self.at(moment).any())

    def _work_out(self, minute: int) -> Array:
        answers = {each: are_open(each, np.array([minute * MINUTE]))[0] for each in set(self._calendars)}
        return np.array([answers[each] for each in self._calendars])
