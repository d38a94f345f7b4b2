"""Coarser bars from finer ones, on the calendar. Only those that are complete at the cut-off are made."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, distinct, firsts, run_sums
from pit.bars.events import Mode
from pit.bars.fields import unit_of
from pit.bars.reading import Long, Reading, joined
from pit.bars.recent import Bounds, earliest, last_times, slots_within
from pit.bars.selection import Selection
from pit.bars.window import Window
from pit.errors import InputError
from pit.reference.calendars import Calendar
from pit.reference.declarations import ALL
from pit.reference.viewpoint import Chosen
from pit.times import DAWN, DAY, FOREVER

_PERIODS = {"1w": ("week_end", 7), "1mo": ("month_end", 31)}  # and the most days in each
_COUNTED = re.compile(r"(^|_)(volume|vol|trades|count|turnover|notional|qty|quantity)(_|$)")


def coarser_length(interval: str) -> int:
    """DAY for a week or a month too, since those are also labelled by date."""
    try:
        return DAY if str(interval) in _PERIODS else times.interval_length(interval)
    except InputError:
        raise InputError(
            f"resample({interval!r}) is not a bar length. Use one such as 5m, 1h, 1d, 1w or 1mo."
        ) from None


class Resampled(Reading):
    """Its windows hold the finer bars. Weeks and months are labelled by their last trading day."""

    def __init__(
        self, selection: Selection, chosen: Chosen, cutoff: int, bounds: list[Bounds], count: int | None, interval: str
    ) -> None:
        fine, coarse = selection.length, coarser_length(interval)
        if selection.groups and coarse % fine:
            raise InputError(
                f"Bars of {interval} cannot be made of these, which are {fine // times.SECOND}s long. Use a multiple."
            )
        super().__init__(selection, chosen, cutoff, [(DAWN, FOREVER)] * len(bounds), None)
        self.length, self._count, self._wanted = coarse, count, bounds
        self._period, days = _PERIODS.get(interval, ("", 1))
        start = DAWN
        if count is not None:
            slots = [
                self._expected(window, each, count * days) for window, each in zip(self.windows, bounds, strict=True)
            ]
            self.slots = distinct(np.concatenate([NO_INTS, *slots]))[-count:]
            start = earliest(self.slots, count, coarse)
        self.bounds = [
            self._finer(w.calendar, max(first, start), last)
            for w, (first, last) in zip(self.windows, bounds, strict=True)
        ]
        self.windows = [window.between(*each) for window, each in zip(self.windows, self.bounds, strict=True)]
        if count is not None:  # on a calendar, the slots bound it, and a tail could be all after-hours bars
            most = min(ALL, (count + 2) * days * coarse // fine)
            self.windows = [window if window.calendar.name else window.tail(most) for window in self.windows]

    def long(self, fields: Sequence[str], mode: Mode) -> Long:
        return self._rows(fields, mode)[0]

    def parts(self, fields: Sequence[str], mode: Mode, size: int) -> Iterator[Long]:
        rows = self.long(fields, mode)
        return (rows.take(slice(start, start + size)) for start in range(0, len(rows.time), size))

    def panel(self, fields: Sequence[str], mode: Mode) -> tuple[Array, Array]:
        rows, axis = self._rows(fields, mode)
        values = np.full((len(fields), len(self.chosen.labels), len(axis)), np.nan)
        values[:, rows.owner, axis.searchsorted(rows.time)] = rows.values
        return values, axis

    def _rows(self, fields: Sequence[str], mode: Mode) -> tuple[Long, Array]:
        needed = list(dict.fromkeys([*fields, *(["volume"] if "vwap" in fields else [])]))
        fine, parts = super().long(needed, mode), []
        for (_, calendar, members), (first, last) in zip(self.selection.groups, self._wanted, strict=True):
            rows = fine if len(self.windows) == 1 else fine.take(np.isin(fine.owner, members))
            labels, inside = self._labels(calendar, rows.time)
            inside &= (labels >= first) & (labels <= last) & (calendar.closes(labels, self.length) <= self.cutoff)
            if inside.any():
                rows, labels = rows.take(inside), labels[inside]
                starts = np.flatnonzero(firsts(rows.owner, labels))
                columns = dict(zip(needed, rows.values, strict=True))
                values = np.array([combined(field, columns, starts) for field in fields])
                parts.append(Long(rows.owner[starts], labels[starts], np.maximum.reduceat(rows.known, starts), values))
        rows = joined(parts, len(fields))
        axis = last_times(distinct(rows.time), self.slots, self._count or ALL, self.length)
        return rows.take(rows.time >= axis.min(initial=FOREVER)), axis

    def _labels(self, calendar: Calendar, fine: Array) -> tuple[Array, Array]:
        """The coarser bar of each finer one, and whether it counts: those outside the session do not."""
        length = self.selection.length
        days = calendar.days(fine, length)
        opens = calendar.opens(days)
        inside = (length == DAY) | ((fine + length > opens) & (fine < calendar.closes(days, DAY)))
        if self.length < DAY:
            opens = opens - (opens - fine) % length  # a vendor's hours may start on the hour, and not at the open
            return opens + np.maximum(fine - opens, 0) // self.length * self.length, inside
        labels = calendar.period_ends(days, self._period) if self._period else days
        return labels, inside & (days <= labels)

    def _expected(self, window: Window, bounds: Bounds, count: int) -> Array:
        """The last labels that the calendar expects; none before the first bar's."""
        calendar, first = window.calendar, window.first_time()
        if first == FOREVER:
            return NO_INTS
        first = int(self._labels(calendar, np.array([first]))[0][0])
        slots = slots_within(calendar, self.length, (max(first, bounds[0]), bounds[1]), self.cutoff, count + 31)
        return slots[calendar.period_ends(slots, self._period) == slots] if self._period else slots

    def _finer(self, calendar: Calendar, first: int, last: int) -> Bounds:
        """The bounds of the finer bars that coarser ones within these bounds are made of."""
        length = self.selection.length
        if self.length < DAY:
            return first - length + 1, last + self.length - 1
        if self._period and first > DAWN:
            days = np.arange(first - 31 * DAY, first + 8 * DAY, DAY)
            first = int(days[calendar.period_ends(days, self._period) >= first].min(initial=first))
        start, end = calendar.labels(np.array([first, last + DAY]), length).tolist()
        return start, end - 1


def combined(field: str, columns: dict[str, Array], starts: Array) -> Array:
    values, words = columns[field], field.split("_") if unit_of(field) == "price" else []
    absent = np.isnan(values)
    if "high" in words or "low" in words:
        return (np.fmax if "high" in words else np.fmin).reduceat(values, starts)
    if field == "vwap" and "volume" in columns:
        weights = np.where(absent, 0, np.nan_to_num(columns["volume"]))
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(np.nan_to_num(values) * weights, starts) / np.add.reduceat(weights, starts)
    if _COUNTED.search(field):
        return run_sums(values, starts)
    rows = np.arange(len(values))
    if "open" in words:
        return np.append(values, np.nan)[np.minimum.reduceat(np.where(absent, len(values), rows), starts)]
    return np.append(values, np.nan)[np.maximum.reduceat(np.where(absent, -1, rows), starts)]
