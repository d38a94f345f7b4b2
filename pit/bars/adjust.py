"""From delivered values to the ones asked for: decoded, then adjusted for the actions that the cut-off has reached."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from pit.arrays import Array, pick
from pit.bars import faults, layout, watching
from pit.bars.fields import opposite, unit_of
from pit.bars.steps import cash_of
from pit.bars.window import Cut, Window
from pit.reference.declarations import one_of
from pit.times import DAY, FOREVER

Mode: TypeAlias = Literal["all", "splits", "none", "delivered"]
_CELLS_IN_CACHE = 1 << 16


def checked_mode(mode: Mode) -> Mode:
    one_of(*get_args(Mode))(mode, "adjusted")
    return mode


class Events(NamedTuple):
    """Series by event, in order. Each acts on the rows before `position`; one that does not apply is 1."""

    position: Array
    ratio: Array  # multiplies shares
    divisor: Array  # divides prices


def find_events(window: Window, mode: Mode) -> Events | None:
    """Also refuses the read if it would have to guess a level."""
    watching.note(window, mode)
    if mode == "delivered":
        return None
    faults.check_rows(window, mode)
    stock, entries, cutoff = window.stock, window.entries, window.cutoff
    book = stock.book
    if mode == "none" or not len(book.keys):
        return None
    first, counts = candidates(window)
    if not counts.any():
        return None
    position, ratio, divisor, settled = window.steps.table(entries, window.numbers, window.instruments, first, counts)
    ratio, divisor = ratio.view(np.float64), divisor.view(np.float64)
    spare = np.arange(position.shape[1]) >= counts[:, None]
    ratio[spare], divisor[spare], position[spare] = 1, 1, FOREVER
    unsettled = ((settled > pick(cutoff, np.s_[:, None])) | (position >= window.visible[:, None])) & ~spare
    events = Events(position, ratio, ratio if mode == "splits" else divisor)
    if len(cells := unsettled.ravel().nonzero()[0]):
        series, column = np.divmod(cells, position.shape[1])
        _settle(window, mode, events, (series, column), first[series] + column)
    return events


def candidates(window: Window) -> tuple[Array, Array]:
    """Of the book's events that may act on each series: the first, and how many."""
    stock, entries, book = window.stock, window.entries, window.stock.book
    first = book.after(window.instruments, entries.cells[entries.offset + window.low] - DAY * (stock.length < DAY))
    counts = np.maximum(book.after(window.instruments, window.cutoff + DAY) - first, 0) * (window.high > window.low)
    if stock.declared is not None:
        counts[stock.without_actions(window.instruments)] = 0
    return first, counts


def in_force(window: Window, series: Array, event: Array, position: Array) -> tuple[Array, Array]:
    """Whether each event's split acts on its series' rows at the cut-off, and whether its cash does."""
    traded = position < window.visible[series]  # a bar on or after the ex-date is visible
    reached = window.stock.book.ex_date[event] <= window.calendar.reached(np.atleast_1d(pick(window.cutoff, series)))
    applies = (traded | reached) & (position > window.low[series])
    return applies, applies & traded


def _settle(window: Window, mode: Mode, events: Events, cells: tuple[Array, Array], event: Array) -> None:
    """Work these events out as they stood at the cut-off."""
    book, series, position = window.stock.book, cells[0], events.position[cells]
    applies, pays = in_force(window, series, event, position)
    for at in (applies & book.doubled[event]).nonzero()[0][:1]:
        raise faults.doubled_split(window, series[at], book.ex_date[event[at]])
    events.ratio[cells] = events.divisor[cells] = ratio = np.where(applies, book.ratio[event], 1)
    if mode == "all" and len(paid := pays.nonzero()[0]):
        series, event = series[paid], event[paid]
        cash = cash_of(window.stock, window.entries, series, event, position[paid], pick(window.cutoff, series))
        faults.check_doubts(window, series, cash.doubt, mode)
        for at in cash.impossible.nonzero()[0][:1]:
            raise faults.impossible_cash(window, series[at], event[at], cash.amount[at], cash.close[at])
        events.divisor[series, cells[1][paid]] = cash.divisors(ratio[paid])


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
    units = list(map(unit_of, fields))
    for unit, scale, apply in (("price", "scale", np.divide), ("shares", "split_scale", np.multiply)):
        if unit in units:
            each = None if events is None else events.divisor if unit == "price" else events.ratio
            rows = [cells[at] for at, its_unit in enumerate(units) if its_unit == unit]
            _apply(cut, rows, apply, scale, None if events is None else _steps(cut, events.position, each))
    return cells


def _steps(cut: Cut, position: Array, each: Array | None) -> tuple[Array, Array] | None:
    """Series by step: the product of `each` over all later events, and for how many cells it holds."""
    if each is None or not (each != 1).any():
        return None
    products = each[:, ::-1].cumprod(axis=1)[:, ::-1]
    width = min(8, position.shape[1])
    if (position[:, width - 1] < cut.start + cut.count).any():  # else the rest all come after the last row
        width = position.shape[1]
    ends = np.minimum(np.maximum(position[:, :width] - cut.start[:, None], 0), cut.count[:, None])
    ends[:, 1:] -= ends[:, :-1].copy()
    return np.ascontiguousarray(products[:, :width]), ends


def _apply(cut: Cut, rows: list[Array], apply: np.ufunc, scale: str, steps: tuple[Array, Array] | None) -> None:
    """A few series at a time, so that their factors never leave the processor's cache."""
    entries = cut.window.entries
    scaled = (entries.flags & layout.SCALED).nonzero()[0]
    if steps is None and not len(scaled):
        return
    products, lengths = steps or (np.ones((entries.size, 1)), cut.count[:, None])
    scales = cut.read([entries.detail(scale)], scaled)[0].view(np.float64) if len(scaled) else None
    stride, cell, scales_used = max(1, _CELLS_IN_CACHE * entries.size // cut.total), 0, 0
    for start in range(0, entries.size, stride):
        some = slice(start, start + stride)
        factors = products[some].repeat(lengths[some].ravel())
        if scales is not None:
            # Both steps in one factor: where they cancel it is exactly 1, and the vendor's own digits come back.
            own = scaled[scaled.searchsorted(start) : scaled.searchsorted(some.stop)] - start
            scales_used += cut.divide(factors, some, own, scales[scales_used:])
        for row in rows:
            part = row[cell : cell + len(factors)]
            apply(part, factors, out=part)
        cell += len(factors)
