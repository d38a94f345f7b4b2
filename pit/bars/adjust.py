"""From delivered values to the ones asked for: decoded, then adjusted for the actions that the cut-off has reached."""

from collections.abc import Sequence

import numpy as np

from pit.arrays import Array
from pit.bars import layout
from pit.bars.events import Events, Mode, Steps
from pit.bars.fields import opposite, unit_of
from pit.bars.window import Cut

_CELLS_IN_CACHE = 1 << 16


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
    for unit, scale, apply in (("price", "scale", np.divide), ("shares", "split_scale", np.multiply)):
        if rows := [row for row, field in zip(cells, fields, strict=True) if unit_of(field) == unit]:
            _apply(cut, rows, apply, scale, _no_steps(cut) if events is None else events.steps(cut, unit))
    return cells


def _no_steps(cut: Cut) -> Steps:
    return Steps(np.ones(len(cut.count)), cut.count, np.arange(len(cut.count)) + 1)


def _apply(cut: Cut, rows: list[Array], apply: np.ufunc, scale: str, steps: Steps) -> None:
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
