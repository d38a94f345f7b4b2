"""From delivered values to the ones asked for: decoded, then adjusted for the actions that the cut-off has reached."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from pit.arrays import Array, pick, ranges
from pit.bars import faults, layout
from pit.bars.fields import unit_of
from pit.bars.window import Cut, Window
from pit.reference.declarations import one_of
from pit.times import DAY, NO_TIME

Mode: TypeAlias = Literal["all", "splits", "none", "delivered"]


def checked_mode(mode: Mode) -> Mode:
    one_of(*get_args(Mode))(mode, "adjusted")
    return mode


class Events(NamedTuple):
    """The actions that apply, by series and ex-date. Each divides the rows before `position`."""

    series: Array
    position: Array
    ratio: Array
    divisor: Array


def values(cut: Cut, fields: Sequence[str], mode: Mode, events: Events | None) -> Array:
    """Field by cell. A field that the feed lacks is blank."""
    if not fields:
        return np.empty((0, cut.total))
    stock = cut.window.stock
    held = [field in stock.fields for field in fields]
    columns = [layout.FIRST_FIELD + stock.fields.index(f) if has else 0 for f, has in zip(fields, held, strict=True)]
    cells = cut.read(columns).view(np.float64)
    if not all(held):
        cells[~np.array(held)] = np.nan
    if mode == "delivered" or not cells.size:
        return cells
    scaled = (cut.window.entries.flags & layout.SCALED).nonzero()[0]
    for unit, scale, apply in (("price", "scale", np.divide), ("shares", "split_scale", np.multiply)):
        rows = [row for row, field in zip(cells, fields, strict=True) if unit_of(field) == unit]
        if not rows:
            continue
        factors = None if events is None else _factors(cut, events, events.divisor if unit == "price" else events.ratio)
        if len(scaled):
            # Both steps in one factor: where they cancel it is exactly 1, and the vendor's own digits come back.
            factors = np.ones(cut.total) if factors is None else factors
            cut.divide(factors, scaled, cut.read([cut.window.entries.detail(scale)], scaled)[0].view(np.float64))
        if factors is not None:
            for row in rows:
                apply(row, factors, out=row)
    return cells


def _factors(cut: Cut, events: Events, each: Array) -> Array | None:
    """For every cell, the product of `each` over the events after it."""
    series, position = events.series, events.position
    if not (matter := each != 1).all():
        series, position, each = series[matter], position[matter], each[matter]
    if not len(series):
        return None
    size = len(cut.count)
    counts = np.bincount(series, minlength=size)
    width = int(counts.max()) + 1
    at = ranges(np.arange(0, size * width, width), counts)
    steps, ends = np.ones(size * width), cut.count.repeat(width)
    steps[at], ends[at] = each, np.minimum(np.maximum(position - cut.start[series], 0), ends[at])
    products = steps.reshape(size, width)[:, ::-1].cumprod(axis=1)[:, ::-1]
    lengths = ends.copy()
    lengths[1:] -= ends[:-1]
    lengths[::width] = ends[::width]
    return products.ravel().repeat(lengths)


def find_events(window: Window, mode: Mode) -> Events | None:
    """Also refuses the read if it would have to guess a level."""
    if mode == "delivered":
        return None
    faults.check_rows(window, mode)
    stock, entries, cutoff = window.stock, window.entries, window.cutoff
    book = stock.book
    if mode == "none" or not len(book.keys):
        return None
    low = book.after(
        window.instruments, entries.cells[entries.offset + window.low] - (DAY if stock.length < DAY else 0)
    )
    counts = np.maximum(book.after(window.instruments, cutoff + DAY) - low, 0) * (window.high > window.low)
    if not counts.any():
        return None
    series, event = np.arange(entries.size).repeat(counts), ranges(low, counts)
    shift, positions, closes = window.ex_dates.locate(entries, window.numbers, window.instruments, counts > 0)
    kept = event + shift.repeat(counts)
    position = positions[kept]
    traded = position < window.visible.repeat(counts)  # a bar on or after the ex-date is visible
    applies = position > window.low.repeat(counts)
    if not traded.all():
        applies &= traded | (book.ex_date[event] <= window.calendar.reached(np.atleast_1d(pick(cutoff, series))))
    if not applies.all():
        series, event, kept, position, traded = (array[applies] for array in (series, event, kept, position, traded))
    ratio = book.ratio[event]
    if book.splits.doubled.any() and (doubled := book.doubled[event]).any():
        raise faults.doubled_split(window, series[doubled][0], book.ex_date[event[doubled][0]])
    if mode == "splits":
        return Events(series, position, ratio, ratio)
    cash = book.cash(event, pick(cutoff, series), stock.currencies[window.instruments][series])
    cash[~traded] = 0
    close = _closes_before(window, series, position, closes[kept], cash != 0)
    if (impossible := ~(cash < close) | (close <= 0)).any():
        at = int(impossible.argmax())
        raise faults.impossible_cash(window, series[at], event[at], cash[at], close[at])
    return Events(series, position, ratio, ratio / (1 - cash / close))


def _closes_before(window: Window, series: Array, position: Array, closes: Array, needed: Array) -> Array:
    """The last as-traded close before each position, given the spine's own. NaN if bars have none."""
    stock, entries = window.stock, window.entries
    closes[~needed] = 1
    row = position - 1
    unsure = np.isnan(closes)
    if len(entries.patch_cell):
        suspects = np.flatnonzero(needed & (entries.records[layout.PATCH_COUNT] > 0)[series])
        unsure[suspects[entries.patch_of(series[suspects], row[suspects]) >= 0]] = True
    at = unsure.nonzero()[0]
    closes[at] = np.inf  # while no bar is found, there is nothing to adjust
    while len(at):
        shown = at[entries.at(series[at], row[at], layout.KNOWN) != NO_TIME]
        closes[shown] = np.nan
        if stock.closing_field is not None:
            close = entries.at(series[shown], row[shown], layout.FIRST_FIELD + stock.fields.index(stock.closing_field))
            closes[shown] = close.view(np.float64) * entries.details_at(series[shown], row[shown], "scale", 1.0)
        at = at[~np.isfinite(closes[at]) & (row[at] > 0)]
        row[at] -= 1
    if (entries.flags & layout.DOUBTFUL).any():
        faults.check_doubts(window, series[needed], entries.details_at(series[needed], row[needed], "doubt", 0), "all")
    return closes
