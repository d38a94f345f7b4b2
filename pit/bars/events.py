"""The splits and cash that act on a read, as they stood at its cut-off."""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from pit.arrays import Array, first_marked, multiply_down, pick, ranges, runs
from pit.bars import faults, watching
from pit.bars.cash import cash_of
from pit.bars.event_pool import Pooled
from pit.bars.window import Cut, Window
from pit.reference.declarations import one_of
from pit.times import DAY, FOREVER

Mode: TypeAlias = Literal["all", "splits", "none", "delivered"]
_FEW_EVENTS = 16  # a step for each costs less than finding out which are needed


def checked_mode(mode: Mode) -> Mode:
    checked: Mode = one_of(*get_args(Mode))(mode, "adjusted")
    return checked


class Steps(NamedTuple):
    """Runs of a cut's cells that share a factor, series by series."""

    factors: Array
    lengths: Array
    ends: Array  # of each series' steps


class _Settled(NamedTuple):
    """Events that stood otherwise at the cut-off than they do at their `place` in the pool."""

    series: Array
    place: Array
    ratio: Array
    divisor: Array


class Events:
    """What acts on a window: for each series, `counts` of the book's events from its `first`."""

    def __init__(self, window: Window, mode: Mode, first: Array, counts: Array) -> None:
        pool = window.stock.event_pool(window.shelf)
        self._pool, shift = pool.holding(window.entries, window.numbers, window.instruments, counts > 0)
        self._mode, self._width = mode, int(counts.max()) + 1
        self._end = np.where(counts, first + counts + shift, self._width)  # in the pool
        self._settled = _settle(window, mode, self._pool, self._end - counts, counts, shift)
        # A step for the rows before each event that falls among them, and one for the rest.
        step_counts = _events_among_rows(window, first, counts) + 1
        self._step_ends = step_counts.cumsum()
        self._series = series = np.arange(len(counts)).repeat(step_counts)
        self._later = (self._step_ends - step_counts + counts)[series] - np.arange(len(series))  # how many events
        self._until_row = self._pool.position[self._end[series] - self._later]
        self._until_row[self._step_ends - 1] = FOREVER

    def steps(self, cut: Cut, unit: str) -> Steps:
        """What divides a cut's prices, or multiplies its shares."""
        series = self._series
        ends = np.minimum(np.maximum(self._until_row - cut.start[series], 0), cut.count[series])
        lengths = ends.copy()
        ends[self._step_ends - 1] = 0
        lengths[1:] -= ends[:-1]
        products = self._products("divisor" if unit == "price" and self._mode == "all" else "ratio")
        return Steps(products[self._later, series], lengths, self._step_ends)

    def _products(self, name: str) -> Array:
        """Row n has the product of each series' last n events, latest first. Past its own, that is rubbish."""
        table: Array = runs(getattr(self._pool, name), self._width)[self._end - self._width + 1].T[::-1].copy()
        table[0] = 1
        if (settled := self._settled) is not None:
            table[self._end[settled.series] - settled.place, settled.series] = getattr(settled, name)
        with np.errstate(all="ignore"):
            multiply_down(table)
        return table


def find_events(window: Window, mode: Mode) -> Events | None:
    """Also refuses the read if it would have to guess a level."""
    watching.note(window, mode)
    if mode == "delivered":
        return None
    faults.check_rows(window, mode)
    if mode == "none" or not len(window.stock.book.keys):
        return None
    first, counts = candidates(window)
    return Events(window, mode, first, counts) if counts.any() else None


def candidates(window: Window) -> tuple[Array, Array]:
    """Of the book's events that may act on each series: the first, and how many."""
    stock, entries, book = window.stock, window.entries, window.stock.book
    first = book.after(window.instruments, entries.cells[entries.offset + window.low] - DAY * (stock.length < DAY))
    end = book.after(window.instruments, window.calendar.begun(window.cutoff, stock.length))
    counts = np.maximum(end - first, 0) * (window.high > window.low)
    if stock.declared is not None:
        counts[stock.without_actions(window.instruments)] = 0
    return first, counts


def _events_among_rows(window: Window, first: Array, counts: Array) -> Array:
    """At least as many of the candidates as fall before the window's last row."""
    entries, stock = window.entries, window.stock
    if entries.size == 1 or counts.max() <= _FEW_EVENTS:
        return counts
    last_times = entries.cells[entries.offset + window.high - 1]
    ahead = 2 * DAY * (stock.length < DAY)  # far to the east, the eve of a session starts two UTC days before it
    end = stock.book.after(window.instruments, last_times + ahead)
    among: Array = np.minimum(np.maximum(end - first, 0), counts)
    return among


def in_force(window: Window, series: Array, event: Array, position: Array) -> tuple[Array, Array]:
    """Whether each event's split acts on its series' rows at the cut-off, and whether its cash does."""
    traded = position < window.visible[series]  # a bar on or after the ex-date is visible
    reached = window.stock.book.ex_date[event] <= window.calendar.reached(np.atleast_1d(pick(window.cutoff, series)))
    applies = (traded | reached) & (position > window.low[series])
    return applies, applies & traded


def _settle(window: Window, mode: Mode, pool: Pooled, start: Array, counts: Array, shift: Array) -> _Settled | None:
    """The events that did not yet stand at the cut-off as they do in the pool, worked out as they stood then."""
    book, last = window.stock.book, start + counts - 1
    suspect = (pool.all_settled[last] > window.cutoff) | (pool.position[last] >= window.visible)
    if not len(series := (suspect & (counts > 0)).nonzero()[0]):
        return None
    series, place = series.repeat(counts[series]), ranges(start[series], counts[series])
    unsettled = (pool.settled[place] > pick(window.cutoff, series)) | (pool.position[place] >= window.visible[series])
    series, place = series[unsettled], place[unsettled]
    event, position = place - shift[series], pool.position[place]
    applies, pays = in_force(window, series, event, position)
    if (at := first_marked(applies & book.doubled[event])) is not None:
        raise faults.doubled_split(window, series[at], book.ex_date[event[at]])
    ratio = np.where(applies, book.ratio[event], 1)
    settled = _Settled(series, place, ratio, ratio.copy())
    if mode == "all" and len(paid := pays.nonzero()[0]):
        series, event = series[paid], event[paid]
        cash = cash_of(window.stock, window.entries, series, event, position[paid], pick(window.cutoff, series))
        faults.check_doubts(window, series, cash.doubt, mode)
        if (at := first_marked(cash.impossible)) is not None:
            raise faults.impossible_cash(window, series[at], event[at], cash.amount[at], cash.close[at])
        settled.divisor[paid] = cash.divisors(ratio[paid])
    return settled
