"""Deliveries that disagree by a constant ratio which no action explains. A read must not join their rows."""

import numpy as np

from pit.arrays import Array, Columns, firsts, lasts

_SAME = 5e-4  # rounding to cents does not move a median this far
_LARGE = np.log(1.25)
_PLAIN = np.log(1.05)  # a day's move is seldom mistaken for this
_AGREEING = 0.9


def levels(rows: Columns, close: Array) -> Array | None:
    """For one series' revisions in order, the first delivery at each row's price level; None if there is but one."""
    with np.errstate(all="ignore"):
        logs = np.where(rows["present"] & (close > 0), np.log(close), np.nan)
    step = np.where(firsts(rows["time"]), np.nan, logs - np.roll(logs, 1))
    moved, count = np.unique(rows["delivery"][np.abs(step) > _SAME], return_counts=True)
    shifts = {delivery: _shift(rows, logs, step, delivery) for delivery in moved[count > 1].tolist()}
    if not any(shifts.values()):
        return None
    heights: dict[int, float] = {}  # of each level, by its first delivery
    level = np.zeros(len(close), np.int64)
    by_arrival = rows["delivery"][np.lexsort((rows["delivery"], rows["known"]))]
    for delivery in dict.fromkeys(by_arrival.tolist()):
        own = np.flatnonzero(rows["delivery"] == delivery)
        overlap = own[~np.isnan(step[own])] - 1
        # It continues the level of what it overlaps, or else of what it follows.
        earlier = level[overlap] if level[overlap].any() else level[: own[0]] if level[: own[0]].any() else level[::-1]
        height = heights[earlier[earlier > 0][-1]] + shifts.get(delivery, 0) if earlier.any() else 0
        level[own] = next((first for first, other in heights.items() if abs(other - height) < _SAME), delivery)
        heights.setdefault(int(level[own[0]]), height)
    return level


def _shift(rows: Columns, logs: Array, step: Array, delivery: int) -> float:
    """The logarithm of the ratio between a delivery and what it replaces, if that is constant; else 0."""
    own = np.flatnonzero((rows["delivery"] == delivery) & ~np.isnan(step))
    own = own[rows["delivery"][own - 1] != delivery]
    if len(own) < 2:
        return 0
    shift = float(np.median(step[own]))
    agreeing = np.mean(np.abs(step[own] - shift) < min(abs(shift) / 4, 0.01))
    if abs(shift) < (_SAME if len(own) > 2 else _LARGE) or agreeing < _AGREEING:
        return 0
    return 0 if _is_correction(rows, logs, own, shift) else shift


def _is_correction(rows: Columns, logs: Array, own: Array, shift: float) -> bool:
    """Bars that were in the wrong unit are put right by a constant ratio too, but then they fit their neighbours."""
    time = rows["time"]
    others = np.flatnonzero(~np.isnan(logs) & (rows["known"] < rows["known"][own[0]]) & ~np.isin(time, time[own]))
    series = np.sort(np.concatenate([others[lasts(time[others])], own]))
    side = np.diff(np.isin(series, own).astype(int))  # 1 on entering the delivery's bars, and -1 on leaving them
    jumps = (np.diff(logs[series]) * side)[side != 0]
    return bool(abs(shift) > _PLAIN and len(jumps) and np.median(np.abs(jumps)) < abs(shift) / 3)
