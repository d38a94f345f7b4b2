"""The cash dividends that an adjusted close implies."""

import numpy as np
from pit.loaders.cells import Codes, Floats, Ints
from pit.loaders.rows import Rows

from pit.times import DAY

_VENDOR_NOISE = 3e-6  # Yahoo computes in single precision
_MOST_DECIMALS = 8
_LONGEST_USUAL_GAP = 4 * DAY


def implied_dividends(bars: Rows, adjusted: Floats) -> Rows | None:
    """Adj Close / Close rises by 1 / (1 - D/C) on each ex-date. None where no cash could explain the ratio."""
    columns = bars.columns
    rows = _in_order(columns["symbol"], columns["time"], np.flatnonzero((adjusted > 0) & (columns["close"] > 0)))
    if not len(rows):
        return None
    codes, days, close, adjusted = (
        each[rows] for each in (columns["symbol"], columns["time"], columns["close"], adjusted)
    )
    same = codes[1:] == codes[:-1]
    if np.count_nonzero(same & (days[1:] - days[:-1] > _LONGEST_USUAL_GAP)) > len(rows) / 2:
        return None  # weekly or monthly rows, which cannot date a dividend
    level = np.log(adjusted / close)
    noise = _rounding(adjusted) / adjusted + _rounding(close) / close + _VENDOR_NOISE / 2
    step, doubt = level[1:] - level[:-1], noise[1:] + noise[:-1]
    if (same & (step < -2 * doubt)).any():
        return None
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
    return Rows(bars.symbols, own | actions, bars.layout, "split", known_at=bars.known_at, currency=bars.currency)


def shortest(values: Floats, tolerance: Floats) -> Floats:
    """Each value with as few decimals as its tolerance allows: 0.205, not 0.20500003."""
    scales = 10.0 ** np.arange(13)
    rounded = np.rint(values[:, None] * scales) / scales
    close_enough = np.abs(rounded - values[:, None]) <= tolerance[:, None]
    close_enough[:, -1] = True
    return np.asarray(rounded[np.arange(len(values)), close_enough.argmax(axis=1)])


def _in_order(codes: Codes, days: Ints, rows: Ints) -> Ints:
    """By symbol and day, with the last of any repeats."""
    rows = rows[np.lexsort((days[rows], codes[rows]))]
    codes, days = codes[rows], days[rows]
    return np.asarray(rows[np.append((codes[1:] != codes[:-1]) | (days[1:] != days[:-1]), True)[: len(rows)]])


def _rounding(values: Floats) -> float:
    """Half of the last decimal place that was written. Short numbers may be exact, but cents are the coarsest."""
    sample = values[:: len(values) // 64 + 1, None] * 10.0 ** np.arange(2, _MOST_DECIMALS + 1)
    whole = (np.abs(sample - np.rint(sample)) < 1e-4).all(axis=0)
    return float(0.5 * 10.0 ** -(2 + whole.argmax())) if whole.any() else 0.0
