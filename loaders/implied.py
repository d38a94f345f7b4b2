"""The cash dividends that an adjusted close implies."""

from dataclasses import replace

import numpy as np
from pit.loaders.cells import Codes, Floats, Ints
from pit.loaders.rows import Rows

from pit.errors import warn
from pit.times import DAY

_VENDOR_NOISE = 3e-6  # Yahoo computes in single precision
_MOST_DECIMALS = 8
_SCALES = 10.0 ** np.arange(13)
_LEAST_SPLIT = np.log(1.2)
_LONGEST_USUAL_GAP = 4 * DAY


def with_implied_dividends(bars: Rows, adjusted: Floats, title: str) -> Rows:
    """Adj Close / Close rises by 1 / (1 - D/C) on each ex-date. Nothing is implied if cash cannot explain the ratio."""
    columns = bars.columns
    rows = _in_order(columns["symbol"], columns["time"], np.flatnonzero((adjusted > 0) & (columns["close"] > 0)))
    if not len(rows):
        return bars
    codes, days, close, adjusted = (
        each[rows] for each in (columns["symbol"], columns["time"], columns["close"], adjusted)
    )
    same = codes[1:] == codes[:-1]
    if np.count_nonzero(same & (days[1:] - days[:-1] > _LONGEST_USUAL_GAP)) > len(rows) / 2:
        return bars  # weekly or monthly rows, which cannot date a dividend
    level = np.log(adjusted / close)
    noise = _rounding(adjusted) / adjusted + _rounding(close) / close + _VENDOR_NOISE / 2
    step, doubt = level[1:] - level[:-1], noise[1:] + noise[:-1]
    for at in np.flatnonzero(same & (np.abs(step) > _LEAST_SPLIT)):
        if _is_split(np.exp(abs(step[at])), doubt[at]):
            warn(
                f"{title}, line {columns['line'][rows[at + 1]]}: Adj Close allows for a split that Close does not, so "
                "Close is not on Yahoo's basis. Give basis='raw' if it is as traded."
            )
            return replace(bars, basis=None)
    if (same & (step < -2 * doubt)).any():
        return bars
    # Between two dividends the ratio is constant, so its mean there is better than any one bar's.
    starts = np.flatnonzero(np.append(True, (step > doubt) | ~same))
    weights = noise**-2
    means = np.add.reduceat(level * weights, starts) / np.add.reduceat(weights, starts)
    ex, rise = starts[1:], means[1:] - means[:-1]
    paid = same[ex - 1] & (rise > 0)
    ex, before = ex[paid], close[ex[paid] - 1]
    cash = shortest(-np.expm1(-rise[paid]) * before, before * 1e-7)
    own = {name: columns[name][rows[ex]] for name in ("symbol", "line", "known") if name in columns}
    actions = {"ex_date": days[ex], "type": np.full(len(ex), "dividend", object), "value": cash}
    implied = Rows(bars.symbols, own | actions, bars.layout, "split", known_at=bars.known_at, currency=bars.currency)
    return replace(bars, implied=implied)


def _is_split(ratio: float, doubt: float) -> bool:
    """Cash is hardly ever an exact half or third of the price."""
    return any(abs(round(ratio * old) / (ratio * old) - 1) <= 2 * doubt for old in (1, 2, 3, 4))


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
