"""From delivered values to the ones asked for: decoded, then adjusted for the actions that the cut-off has reached."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from pit.arrays import Array, first_marked, multiply_down, pick, ranges, runs
from pit.bars import faults, layout, watching
from pit.bars.fields import opposite, unit_of
from pit.bars.steps import Pool, cash_of
from pit.bars.window import Cut, Window
from pit.reference.declarations import one_of
from pit.times import DAY, FOREVER

Mode: TypeAlias = Literal["all", "splits", "none", "delivered"]
_CELLS_IN_CACHE = 1 << 16
_FEW_EVENTS = 16


def checked_mode(mode: Mode) -> Mode:
    checked: Mode = one_of(*get_args(Mode))(mode, "adjusted")
    return checked


class Events:
    """Of each series, `counts` events up to the place `end` in a pool, but for those that were settled otherwise."""

    def __init__(self, window: Window, mode: Mode, first: Array, counts: Array) -> None:
        self._mode, self._counts = mode, counts
        steps = window.stock.steps(window.shelf)
        self._pool, shift = steps.pool(window.entries, window.numbers, window.instruments, counts > 0)
        self._width = int(counts.max()) + 1
        self._end = end = np.where(counts, first + counts + shift, self._width)
        self._settled = _settle(window, mode, self._pool, end - counts, counts, shift)
        # A step for each event among the window's rows, and one for the rows after those.
        step_counts = _events_among_rows(window, first, counts) + 1
        self.step_ends = step_counts.cumsum()
        self._step_series = series = np.arange(len(counts)).repeat(step_counts)
        back = np.arange(len(series)) - (self.step_ends - step_counts + counts)[series]
        self._step_cells = (self._width - 1 + back) * len(counts) + series
        self._step_rows = self._pool.position[end[series] + back]
        self._step_rows[self.step_ends - 1] = FOREVER

    def lengths(self, cut: Cut) -> Array:
        """For how many cells each step holds."""
        series = self._step_series
        ends: Array = np.minimum(np.maximum(self._step_rows - cut.start[series], 0), cut.count[series])
        lengths = ends.copy()
        ends[self.step_ends - 1] = 0
        lengths[1:] -= ends[:-1]
        return lengths

    def factors(self, unit: str) -> Array:
        """For each step, the product over all later events."""
        name = "divisor" if unit == "price" and self._mode == "all" else "ratio"
        # Each series' events end a column. What comes before them is rubbish, and no step takes it.
        table = runs(getattr(self._pool, name), self._width)[self._end - self._width + 1].T.copy()
        table[-1] = 1
        if (settled := self._settled) is not None:
            table[settled.place - self._end[settled.series] - 1, settled.series] = getattr(settled, name)
        with np.errstate(all="ignore"):
            multiply_down(table[::-1])
        factors: Array = table.take(self._step_cells)
        return factors


class _Settled(NamedTuple):
    series: Array
    place: Array
    ratio: Array
    divisor: Array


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
    end = stock.book.after(window.instruments, last_times + DAY * (stock.length < DAY))
    among: Array = np.minimum(np.maximum(end - first, 0), counts)
    return among


def in_force(window: Window, series: Array, event: Array, position: Array) -> tuple[Array, Array]:
    """Whether each event's split acts on its series' rows at the cut-off, and whether its cash does."""
    traded = position < window.visible[series]  # a bar on or after the ex-date is visible
    reached = window.stock.book.ex_date[event] <= window.calendar.reached(np.atleast_1d(pick(window.cutoff, series)))
    applies = (traded | reached) & (position > window.low[series])
    return applies, applies & traded


def _settle(window: Window, mode: Mode, pool: Pool, start: Array, counts: Array, shift: Array) -> _Settled | None:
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


def values(cut: Cut, fields: Sequence[str], mode: Mode, events: Events | None) -> Array:
    """Field by cell, in the unit and the direction that were declared. A field that the feed lacks is blank."""
    declared, instruments = cut.window.stock.declared, cut.window.instruments
    if declared is None or mode == "delivered" or not declared.requoted[instruments].any():
        return _adjusted(cut, fields, mode, events)
    needed = list(dict.fromkeys([*fields, *map(opposite, fields)]))
    cells = _adjusted(cut, needed, mode, events)
    unit, inverted = declared.unit[instruments].repeat(cut.count), declared.inverted[instruments].repeat(cut.count)
    quoted = cells[: len(fields)].copy()
    for row, field in zip(quoted, fields, strict=True):
        if unit_of(field) == "price":
            other = cells[needed.index(opposite(field))] * unit
            turned = np.divide(1, other, out=np.full(len(row), np.nan), where=(other != 0) & ("spread" not in field))
            row[:] = np.where(inverted, turned, row * unit)
    return quoted


def as_traded(cut: Cut, fields: Sequence[str]) -> Array:
    """In the vendor's own unit and direction, whatever doubts there are."""
    return _adjusted(cut, fields, "none", None)


def _adjusted(cut: Cut, fields: Sequence[str], mode: Mode, events: Events | None) -> Array:
    if not fields:
        return np.empty((0, cut.total))
    stock = cut.window.stock
    columns = [layout.FIRST_FIELD + stock.fields.index(field) if field in stock.fields else 0 for field in fields]
    cells = cut.read(columns).view(np.float64)
    if not all(columns):
        cells[np.equal(columns, 0)] = np.nan
    if mode == "delivered" or not cells.size:
        return cells
    if events is None and not (cut.window.entries.flags & layout.SCALED).any():
        return cells
    lengths = cut.count if events is None else events.lengths(cut)
    for unit, scale, apply in (("price", "scale", np.divide), ("shares", "split_scale", np.multiply)):
        if rows := [row for row, field in zip(cells, fields, strict=True) if unit_of(field) == unit]:
            if events is None:
                steps = _Steps(np.ones(len(lengths)), lengths, np.arange(len(lengths)) + 1)
            else:
                steps = _Steps(events.factors(unit), lengths, events.step_ends)
            _apply(cut, rows, apply, scale, steps)
    return cells


class _Steps(NamedTuple):
    factors: Array
    lengths: Array
    ends: Array  # of each series' steps


def _apply(cut: Cut, rows: list[Array], apply: np.ufunc, scale: str, steps: _Steps) -> None:
    """A few series at a time, so that their factors never leave the processor's cache."""
    entries = cut.window.entries
    scaled = (entries.flags & layout.SCALED).nonzero()[0]
    if not len(scaled) and (steps.factors == 1).all():
        return
    scales = cut.read([entries.detail(scale)], scaled)[0].view(np.float64) if len(scaled) else None
    stride, cell, step, scales_used = max(1, _CELLS_IN_CACHE * entries.size // cut.total), 0, 0, 0
    for start in range(0, entries.size, stride):
        some = slice(start, min(start + stride, entries.size))
        end = steps.ends[some.stop - 1]
        factors = steps.factors[step:end].repeat(steps.lengths[step:end])
        if scales is not None:
            # Both steps in one factor: where they cancel it is exactly 1, and the vendor's own digits come back.
            own = scaled[scaled.searchsorted(start) : scaled.searchsorted(some.stop)] - start
            scales_used += cut.divide(factors, some, own, scales[scales_used:])
        for row in rows:
            part = row[cell : cell + len(factors)]
            apply(part, factors, out=part)
        cell, step = cell + len(factors), end
