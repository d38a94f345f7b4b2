"""The actions that an adjusted close implies."""

from dataclasses import replace

import numpy as np
from pit.loaders.cells import Codes, Floats, Ints, Mask
from pit.loaders.rows import Rows

from pit.errors import warn
from pit.times import DAY

_VENDOR_NOISE = 3e-6  # Yahoo computes in single precision
_MOST_DECIMALS = 8
_SCALES = 10.0 ** np.arange(13)
_LEAST_SPLIT = np.log(1.2)
_LONGEST_USUAL_GAP = 4 * DAY


def with_implied_actions(bars: Rows, adjusted: Floats, title: str) -> Rows:
    """Adj Close / Close rises by 1 / (1 - D/C) on each ex-date; and by a split's ratio, if Close is as traded.

    Nothing is implied if those cannot explain it. Bars with no basis get the one that Adj Close shows, if it does.
    """
    columns = bars.columns
    rows = _in_order(columns["symbol"], columns["time"], np.flatnonzero((adjusted > 0) & (columns["close"] > 0)))
    if not len(rows):
        return bars
    codes, days, close, adjusted = (
        each[rows] for each in (columns["symbol"], columns["time"], columns["close"], adjusted)
    )
    same = codes[1:] == codes[:-1]
    level = np.log(adjusted / close)
    noise = _rounding(adjusted) / adjusted + _rounding(close) / close + _VENDOR_NOISE / 2
    step, doubt = level[1:] - level[:-1], noise[1:] + noise[:-1]
    ratios = np.ones(len(rows))
    for at in np.flatnonzero(same & (np.abs(step) > np.maximum(_LEAST_SPLIT, 2 * doubt))):
        ratios[at + 1] = _split(step[at], doubt[at])
    splits = np.flatnonzero(ratios != 1)
    if bars.basis is None:
        # A payer whose Adj Close ends at its Close was downloaded before its next dividend.
        if not len(splits) and not (abs(level[-1]) <= noise[-1] and level[0] < -2 * noise[0]):
            warn(
                f"{title} has the columns and dates of Yahoo's old download, which was as traded, but may be a later "
                "one that is restated for splits. Give layout='yahoo-2016' or layout='yahoo', or basis=."
            )
            return bars
        bars = replace(bars, basis="raw")
    if len(splits):
        place = f"{title}, line {columns['line'][rows[splits[0]]]}: Adj Close allows for a split that Close does not"
        if bars.basis != "raw":
            warn(f"{place}, so Close is not on Yahoo's basis. Give basis='raw' if it is as traded.")
            return replace(bars, basis=None)
        if "volume" in columns:
            warn(f"{place}. Yahoo had restated the volume before it, which therefore reads as restated once more.")
        level = level - np.cumsum(np.log(ratios))
        step = level[1:] - level[:-1]
    is_sparse = np.count_nonzero(same & (days[1:] - days[:-1] > _LONGEST_USUAL_GAP)) > len(rows) / 2
    if is_sparse or (same & (step < -2 * doubt)).any():  # rows that are weeks apart cannot date an action
        return bars
    ex, cash = _dividends(level, noise, close, same)
    places, types = np.append(splits, ex), np.repeat(np.array(["split", "dividend"], object), [len(splits), len(ex)])
    own = {name: columns[name][rows[places]] for name in ("symbol", "line", "known") if name in columns}
    actions = own | {"ex_date": days[places], "type": types, "value": np.append(ratios[splits], cash)}
    implied = Rows(bars.symbols, actions, bars.layout, bars.basis, known_at=bars.known_at, currency=bars.currency)
    return replace(bars, implied=implied)


def _dividends(level: Floats, noise: Floats, close: Floats, same: Mask) -> tuple[Ints, Floats]:
    """Their rows and their cash. Between two the ratio is constant, so its mean there is better than any one bar's."""
    starts = np.flatnonzero(np.append(True, (level[1:] - level[:-1] > noise[1:] + noise[:-1]) | ~same))
    weights = noise**-2
    means = np.add.reduceat(level * weights, starts) / np.add.reduceat(weights, starts)
    ex, rise = starts[1:], means[1:] - means[:-1]
    paid = same[ex - 1] & (rise > 0)
    before = close[ex[paid] - 1]
    return ex[paid], shortest(-np.expm1(-rise[paid]) * before, before * 1e-7)


def _split(step: float, doubt: float) -> float:
    """The split that a step is, or 1. Cash is hardly ever an exact half or third of the price."""
    ratio = np.exp(abs(step))
    for few in (1, 2, 3, 4):
        if abs((many := round(ratio * few)) / (ratio * few) - 1) <= 2 * doubt:
            return float(many / few if step > 0 else few / many)
    return 1.0


def shortest(values: Floats, tolerance: Floats) -> Floats:
    """Each value with as few decimals as its tolerance allows: 0.205, not 0.20500003."""
    rounded = np.rint(values[:, None] * _SCALES) / _SCALES
    close_enough = np.abs(rounded - values[:, None]) <= tolerance[:, None]
    close_enough[:, -1] = True
    return np.asarray(rounded[np.arange(len(values)), close_enough.argmax(axis=1)])


def _in_order(codes: Codes, days: Ints, rows: Ints) -> Ints:
    """By symbol and day, with the last of any repeats."""
    if (days[1:] > days[:-1]).all() and not codes.any():
        return rows
    rows = rows[np.lexsort((days[rows], codes[rows]))]
    codes, days = codes[rows], days[rows]
    return np.asarray(rows[np.append((codes[1:] != codes[:-1]) | (days[1:] != days[:-1]), True)[: len(rows)]])


def _rounding(values: Floats) -> float:
    """Half of the last decimal place that was written. Short numbers may be exact, but cents are the coarsest."""
    sample = values[:: len(values) // 64 + 1, None] * _SCALES[2 : _MOST_DECIMALS + 1]
    whole = (np.abs(sample - np.rint(sample)) < 1e-4).all(axis=0)
    return float(0.5 * 10.0 ** -(2 + whole.argmax())) if whole.any() else 0.0
