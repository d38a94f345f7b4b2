"""The rows that one read takes from series which share a feed and a calendar."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pit.arrays import NO_INTS, Array, Each, find, ranges, runs
from pit.bars import layout
from pit.bars.entries import Entries
from pit.bars.stock import Stock
from pit.reference.calendars import Calendar
from pit.times import DAWN, FOREVER, NO_TIME

NAN_CELL = int(np.array(np.nan).view(np.int64))
_LONG_RUN = 128  # from here, copying slices beats indexing cells


class Window:
    """Each series' rows from `low` up to `high`. `visible` counts all of its rows that the cut-off shows.

    A replay names an instrument once for each decision time, each time with its own cut-off.
    """

    def __init__(self, stock: Stock, calendar: Calendar, instruments: Array, cutoff: Each) -> None:
        self.stock, self.calendar, self.instruments, self.cutoff = stock, calendar, instruments, cutoff
        self.shelf, self.numbers = stock.entries(instruments, cutoff)
        records = self.shelf.records.take(self.numbers, axis=0)
        self.entries = entries = Entries(self.shelf.cells, records, len(stock.fields), cutoff)
        all_known = (entries.records[layout.LAST_KNOWN] <= cutoff).all()
        self.visible = entries.count.copy() if all_known else entries.rows_up_to(layout.SHOWN, cutoff)
        if entries.any_hidden:
            entries.trim_hidden_ends(self.visible)
        self.low, self.high = np.zeros(len(instruments), np.int64), self.visible

    def narrowed(self, low: Array, high: Array) -> "Window":
        window = object.__new__(Window)
        vars(window).update(vars(self))
        window.low, window.high = np.minimum(low, high), high
        return window

    def between(self, first: Each, last: Each) -> "Window":
        """By the bars' labels, inclusive."""
        low, high = self.low, self.high
        if isinstance(first, np.ndarray) or first > DAWN:
            low = np.maximum(low, self.entries.rows_up_to(layout.TIME, first - 1))
        if isinstance(last, np.ndarray) or last < FOREVER:
            high = np.minimum(high, self.entries.rows_up_to(layout.TIME, last))
        return self.narrowed(low, high)

    def first_time(self) -> int:
        """Of any bar, in a window that starts at its series' start."""
        recorded, shown = self.entries.records[layout.FIRST_TIME], self.high > 0
        if not len(hidden := self.hidden()):
            return int(recorded[shown].min(initial=FOREVER))
        doubtful = np.bincount(self.entries.patch_series[hidden], minlength=self.entries.size) > 0
        return int(np.append(recorded[shown & ~doubtful], self.only(doubtful).times()).min(initial=FOREVER))

    def times(self) -> Array:
        """Of every bar, series by series."""
        if not len(self.hidden()):
            return np.asarray(self.rows().read([layout.TIME])[0])
        times, known = self.rows().read([layout.TIME, layout.KNOWN])
        return np.asarray(times[known != NO_TIME])

    def only(self, wanted: Array) -> "Window":
        return self.narrowed(np.where(wanted, self.low, self.high), self.high)

    def tail(self, count: int) -> "Window":
        """At least the last `count` bars of each series."""
        entries = self.entries
        hidden = np.bincount(entries.patch_series[entries.hidden], minlength=entries.size) if entries.any_hidden else 0
        return self.narrowed(np.maximum(self.low, self.high - count - hidden), self.high)

    def patches(self) -> Array:
        series, position = self.entries.patch_series, self.entries.patch_position
        return ((position >= self.low[series]) & (position < self.high[series])).nonzero()[0]

    def hidden(self) -> Array:
        """The patches that hide one of these rows."""
        if not self.entries.any_hidden:
            return NO_INTS
        patches = self.patches()
        hiding: Array = patches[self.entries.hidden[patches]]
        return hiding

    def rows(self) -> "Cut":
        return Cut(self, self.low, self.high - self.low)


class Cut:
    """`count` cells of each series from row `start`, end to end. Cells outside the window are blank."""

    def __init__(self, window: Window, start: Array, count: Array) -> None:
        self.window, self.start, self.count = window, start, count
        self.uniform = len(count) == 1 or bool((count == count[0]).all())

    @cached_property
    def total(self) -> int:
        return int(self.count.sum())

    def owners(self) -> Array:
        return np.arange(len(self.count)).repeat(self.count)

    def read(self, columns: Sequence[int], some: Array | None = None) -> Array:
        """A fresh array, column by cell, of all series or some."""
        window, entries = self.window, self.window.entries
        pick = slice(None) if some is None else some
        start, count, low, high = self.start[pick], self.count[pick], window.low[pick], window.high[pick]
        numbers = np.array(columns, np.int64)[:, None]
        where = entries.offset[pick] + start + numbers * entries.capacity[pick]
        if self.uniform:
            cells = _runs(entries.cells, where, int(count[0]), low - start, high - start)
        elif count.sum() < _LONG_RUN * np.count_nonzero(count) + 1:
            cells = entries.cells.take(ranges(where.ravel(), np.tile(count, len(columns)))).reshape(len(columns), -1)
        else:
            where = where[:, count > 0]
            pieces = map(slice, where.ravel().tolist(), (where + count[count > 0]).ravel().tolist())
            cells = np.concatenate(list(map(entries.cells.__getitem__, pieces))).reshape(len(columns), -1)
        if len(entries.patch_cell) and len(patches := window.patches()):
            series = entries.patch_series[patches]
            if some is not None:
                patches = patches[find(some, series) >= 0]
                series = some.searchsorted(entries.patch_series[patches])
            at = (count.cumsum() - count - start)[series] + entries.patch_position[patches]
            cells[:, at] = entries.cells[entries.patch_cell[patches] + numbers]
        return cells

    def divide(self, cells: Array, among: slice, some: Array, divisors: Array) -> int:
        """Of the cells of a range of series, divide those of some, in place. Returns how many divisors that took."""
        count = self.count[among]
        taken = int(count[some].sum())
        if len(some) == len(count):
            cells /= divisors[:taken]
        elif self.uniform:
            cells.reshape(len(count), -1)[some] /= divisors[:taken].reshape(len(some), count[0])
        else:
            cells[ranges((count.cumsum() - count)[some], count[some])] /= divisors[:taken]
        return taken


def _runs(cells: Array, where: Array, width: int, begin: Array, end: Array) -> Array:
    """Runs of one length, blank outside `begin` .. `end`."""
    if width > len(cells) or not width:
        return np.full((len(where), where.shape[1] * width), NAN_CELL)
    every_run = runs(cells, width)
    short = (end - begin < width).nonzero()[0]
    if not len(short):
        return every_run[where].reshape(len(where), -1)
    empty = end <= begin
    found: Array = every_run[np.where(empty, 0, where)]
    found[:, empty] = NAN_CELL
    short = short[~empty[short]]
    for series, first, last in zip(short.tolist(), begin[short].tolist(), end[short].tolist(), strict=True):
        if first:
            found[:, series, :first] = NAN_CELL
        if last < width:
            found[:, series, last:] = NAN_CELL
    return found.reshape(len(where), -1)
