"""Whether bars arrive as they should: age, overdue bars, density and gaps, of many series at once."""

from functools import cached_property

import numpy as np

from pit import times
from pit.arrays import Array, Each, split_by_weight
from pit.bars import layout
from pit.bars.reading import read_rows
from pit.bars.window import Window
from pit.errors import counted
from pit.health.measures import (
    AMBER,
    BLEND,
    GREEN,
    RED,
    Measure,
    falling,
    rising,
    unknown,
    unless_closed,
)
from pit.health.thresholds import Thresholds
from pit.reference.calendars import NO_CALENDAR
from pit.reference.hours import Hours
from pit.times import DAY, FOREVER, HOUR, MINUTE, WEEK

_WEEKS_LEARNED = 4
_ENOUGH_BARS = 20  # a span that usually has this many is not empty by chance
_LEAST_BASELINE = 3  # trading days
_ROWS_AT_ONCE = 1 << 18
_NO_CALENDAR = "It has no calendar for today, so a closure cannot be told from a fault. Give `pit declare --calendar`."


class Arrivals:
    """Of series that share a feed and a calendar, and have a bar each. Arrays and lists are by series.

    A series is held to account only from its label in `since` on: a broker's tail, from the handoff. Its age is
    that of the last bar `served`, since one that is refused refreshes nothing.
    """

    def __init__(self, window: Window, now: int, limits: Thresholds, tier: str, since: Array, served: Array) -> None:
        self._window, self._now, self._limits, self._tier, self._since = window, now, limits, tier, since
        self._length = window.stock.length
        self._every = np.arange(len(window.instruments))
        self._first = window.entries.records[layout.FIRST_TIME]
        self.last = window.entries.at(self._every, window.high - 1, layout.TIME)
        self._served = np.where(served < FOREVER, served, self.last)
        self._dated = window.calendar.name is not None and now < window.calendar.end_day
        span = max(limits.density_long_days + limits.baseline_days, limits.gap_days, limits.bad_bar_days)
        earliest = min(int(self.last.min()), int(self._served.min()), now - (3 * span + 60) * DAY)
        self._hours = hours = Hours(window.calendar if self._dated else NO_CALENDAR, earliest, now)
        self._clock = hours.of_labels(self._length)
        self._done = int(hours.calendar.closes(hours.days, DAY).searchsorted(now, "right"))  # sessions
        self.is_open = bool(hours.open.runs_at(now)) if self._dated else None
        self._lag = window.stock.knowledge.declarations.of("source", window.stock.feed.name.source).get("lag", 0)

    def days_back(self, count: int) -> int:
        """The first label of so many completed trading days. With no calendar, five of those are a week."""
        at = max(self._done - (count if self._dated else round(count * 7 / 5)), 0)
        return int(self._hours.calendar.labels(self._hours.days[at : at + 1], self._length)[0])

    @cached_property
    def hours_old(self) -> Array:
        clock = self._hours.open if self._tier == BLEND else self._hours.trading_days
        return clock.between(self._hours.behind_since(self._served, self._length) + self._lag, self._now) / HOUR

    def measures(self) -> list[list[Measure]]:
        limits, ages = self._limits, self._ages()
        densities = map(self._density, dict.fromkeys((limits.density_short_days, limits.density_long_days)))
        return list(map(list, zip(ages, self._overdue(ages), *densities, self._gaps(), strict=True)))

    def _ages(self) -> list[Measure]:
        fresh, stale = self._limits.ages(self._tier)
        counting = "open-market hours" if self._tier == BLEND else "hours of trading days"
        found = []
        for hours, last in zip(self.hours_old.tolist(), self._served.tolist(), strict=True):
            status, said = rising(hours, fresh, stale), self._newest(last)
            if self._dated:
                detail = f"{said}, {hours:,.1f} {counting} behind."
                found.append(Measure("age", hours, "hours", unless_closed(status, self.is_open), detail))
            elif status == GREEN or hours >= stale + 3 * 24:  # no long weekend explains it
                found.append(Measure("age", hours, "hours", status, f"{said}, {hours:,.1f} hours behind."))
            else:
                found.append(unknown("age", "hours", f"{said}. {_NO_CALENDAR}"))
        return found

    def _newest(self, label: int) -> str:
        if self._tier == BLEND and self._length < DAY:
            return f"Its newest price is of {times.show(times.exact_end(label + self._length))}"
        return f"Its last bar is of {times.show_label(label, self._length)}"

    def _overdue(self, ages: list[Measure]) -> list[Measure]:
        """Bars that closed longer ago than a series stays fresh. Nights and weekends count here."""
        if not self._dated:
            return [unknown("overdue", "bars", _NO_CALENDAR)] * len(ages)
        hours, length = self._hours, self._length
        grace = self._limits.ages(self._tier)[0]
        end = self._now - int(grace * HOUR) - self._lag
        if length == DAY:
            due = hours.days[hours.calendar.closes(hours.days, DAY) <= end]
            end = int(due[-1]) + DAY if len(due) else int(hours.days[0])
        start = np.maximum(self.last + length, self._since)
        end_of_bars = np.maximum(start + (end - start) // length * length, start)
        missing = np.where(self._is_gap(self._every, start, end_of_bars), self._expected(start, end_of_bars), 0)
        found = [Measure("overdue", 0, "bars", unless_closed(GREEN, self.is_open), "No bar is overdue.")] * len(ages)
        for at, count in enumerate(np.ceil(missing).tolist()):
            if count:
                detail = f"{counted(count, 'bar')} that closed over {grace:g} hours ago never came."
                found[at] = Measure("overdue", count, "bars", RED if ages[at].status == RED else AMBER, detail)
        return found

    def _density(self, days: int) -> list[Measure]:
        """Up to the last bar only: the silence after it is a matter of age."""
        name, limits = f"density_{days}d", self._limits
        start, end = np.maximum(self.days_back(days), self._first), self.last + self._length
        earlier = np.maximum(self.days_back(days + limits.baseline_days), self._first)
        expected, usually = self._expected(start, end), self._expected(earlier, start)
        with np.errstate(divide="ignore", invalid="ignore"):
            usual = self._count(self._every, earlier, start) / usually * expected
        had = self._count(self._every, start, end)
        young = unknown(name, "ratio", f"It has too little history before the last {days} trading days to compare.")
        silent = unknown(name, "ratio", f"It has no bar in the last {days} trading days.")
        found = []
        are_young = self._first > self.days_back(days + _LEAST_BASELINE)
        for bars, baseline, is_young in zip(had.tolist(), usual.tolist(), are_young.tolist(), strict=True):
            if not bars or is_young or not baseline > 0:
                found.append(young if bars else silent)
                continue
            ratio = round(bars / baseline, 6)
            detail = f"{counted(bars, 'bar')} in {days} trading days, where {baseline:,.0f} are usual."
            found.append(
                Measure(name, ratio, "ratio", falling(ratio, limits.density_amber, limits.density_red), detail)
            )
        return found

    def _gaps(self) -> list[Measure]:
        if not self._dated:
            return [unknown("gaps", "gaps", _NO_CALENDAR)] * len(self._every)
        limits, days = self._limits, self._limits.gap_days
        first = self.days_back(days)
        series, start, end = self._holes(first)
        start = np.maximum(start, self._since[series])
        real = self._is_gap(series, start, end) & (self._expected(np.maximum(start, first), end) > 0)
        series, start = series[real], self._clock.resumes(start[real])
        latest = dict(zip(series.tolist(), start.tolist(), strict=True))
        none = Measure("gaps", 0, "gaps", unless_closed(GREEN, self.is_open), f"None in {days} trading days.")
        found = [none] * len(self._every)
        for at, count in enumerate(np.bincount(series).tolist()):
            if count:
                status = unless_closed(rising(count, limits.gaps_amber, limits.gaps_red), self.is_open)
                since = times.show_label(latest[at], self._length)
                detail = f"{counted(count, 'gap')} in {days} trading days, the last from {since}."
                found[at] = Measure("gaps", count, "gaps", status, detail)
        for at in np.flatnonzero(self.last < first).tolist():
            found[at] = unknown("gaps", "gaps", f"It has no bar in the last {days} trading days.")
        return found

    def _holes(self, first: int) -> tuple[Array, Array, Array]:
        """Each long enough span between two bars, of which the later is from a label on: its series, start and end."""
        whole = self._window
        window = whole.narrowed(np.maximum(whole.between(first, FOREVER).low - 1, 0), whole.high)
        parts = []
        for some in split_by_weight(self._every, window.high - window.low, _ROWS_AT_ONCE):
            rows = read_rows(window.only(np.isin(self._every, some)), (), "delivered", None)
            at = np.flatnonzero(np.diff(rows.time) >= self._length + max(self._least_gap, 1))
            at = at[rows.owner[at] == rows.owner[at + 1]]
            parts.append((rows.owner[at], rows.time[at] + self._length, rows.time[at + 1]))
        series, start, end = map(np.concatenate, zip(*parts, strict=True))
        return series, start, end

    @property
    def _least_gap(self) -> int:
        return int(self._limits.gap_minutes * MINUTE)

    def _is_gap(self, series: Array, start: Array, end: Array) -> Array:
        """Whether each empty span should have had bars: by the calendar, and by the same span of most recent weeks.

        A broker may keep shorter hours than its calendar, and a thin market has quiet ones.
        """
        start = start if self._length == DAY else self._hours.excused(start)
        gap = self._clock.between(start, end) >= max(self._least_gap, 1)
        if self._length == DAY or not gap.any():
            return gap
        series, start, end = series[gap], start[gap], end[gap]
        calendar, votes = self._hours.calendar, np.zeros(len(series), np.int64)
        learned = np.zeros(len(series), bool)
        days = [calendar.days(each, self._length) for each in (start, end)]
        for weeks in range(1, _WEEKS_LEARNED + 1):
            # By the exchange's clock, which may have changed since.
            then, until = (
                moments - calendar.starts(day) + calendar.starts(day - weeks * WEEK)
                for moments, day in zip((start, end), days, strict=True)
            )
            expected = self._expected(then, until)
            counts = (then >= self._first[series]) & (until <= start) & (expected > 0)
            busy = self._count(series, then, until) >= np.minimum(expected / 2, _ENOUGH_BARS)
            learned |= counts
            votes += counts * np.where(busy, 1, -1)
        gap[gap] = (votes > 0) | ~learned
        return gap

    def _expected(self, start: Each, end: Each) -> Array:
        """How many bars the calendar has room for."""
        return self._clock.between(start, end) / self._length

    def _count(self, series: Array, start: Array, end: Array) -> Array:
        """How many bars there are from one label up to another."""
        window, entries = self._window, self._window.entries
        low, high = (
            np.minimum(entries.rows_up_to(layout.TIME, each - 1, series), window.high[series]) for each in (start, end)
        )
        counts = high - low
        if entries.any_hidden:
            # A series and a position as one number, which sorts by both.
            hidden = entries.patch_series[entries.hidden] << 36 | entries.patch_position[entries.hidden]
            counts -= hidden.searchsorted(series << 36 | high) - hidden.searchsorted(series << 36 | low)
        return np.asarray(np.maximum(counts, 0))
