"""Checks of a series as a whole."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.arrays import Array, distinct, find, firsts, take
from pit.bars import layout
from pit.bars.compare import same_as_traded
from pit.quality.bars import RECENT, Bars
from pit.quality.checks.levels import replacement
from pit.quality.findings import Finding, Fix, few_runs, runs_of
from pit.quality.registry import check
from pit.quality.series import Series
from pit.reference.doubts import load_actions
from pit.times import DAY

_SHORTEST_STALE = 4
_AROUND = 100  # bars that say how often a series is flat by nature


def _frozen(bars: Bars) -> Array:
    """Bars at the last price, with no range or with the last bar's."""
    high, low = bars["high"], bars["low"]
    frozen: Array = (bars.move == 0) & ~bars.first
    if frozen.any():
        frozen &= (~(high > low) | ((high == bars.before(high)) & (low == bars.before(low)))) & ~bars.idle
    return frozen


def _rangeless(bars: Bars) -> Array:
    rangeless: Array = (bars["high"] == bars["low"]) & ~bars.untraded & ~bars.each(bars.scope.is_future)
    return rangeless


def _flat_twice(bars: Bars) -> Array:
    flat = _frozen(bars) | _rangeless(bars)
    twice: Array = flat & bars.before(flat)
    return twice


def _unlikely_runs(series: Series, flat: Array) -> Iterator[Array]:
    runs = [rows for rows in runs_of(flat) if len(rows) >= _SHORTEST_STALE * (1 if series.length == DAY else 3)]
    for rows in runs if len(runs) < 200 else ():
        around = np.concatenate([flat[max(rows[0] - _AROUND, 0) : rows[0]], flat[rows[-1] + 1 :][:_AROUND]])
        rate = (around.sum() + 0.5) / (len(around) + 1)
        if len(around) >= 5 and rate < 0.2 and rate ** len(rows) * len(series) < 1e-3:
            yield rows


@check("series", least=10, suspects=_flat_twice, reach=40)
def stale_feed(series: Series) -> Iterator[Finding]:
    """A run of repeated or rangeless bars that is too long to be chance, given how often the series has them."""
    frozen = _frozen(series)
    # However quiet a series is, trading does not repeat one range and one volume for a month.
    copied = frozen & (series["high"] > series["low"]) & (series["volume"] == series.before(series["volume"]))
    copies = [rows for rows in runs_of(copied & (series["volume"] > 0)) if len(rows) >= RECENT]
    for rows in list(_unlikely_runs(series, frozen)) or copies:
        detail = f"The price stays at {series.price[rows[-1]]:g} {series.where(rows)}"
        yield Finding(f"{detail}, which is too long to be chance.", rows, replacement(series, rows))
    for rows in (rows for rows in _unlikely_runs(series, _rangeless(series)) if not frozen[rows[1:]].all()):
        detail = f"The high is the low {series.where(rows)}, in a series that otherwise has a range."
        yield Finding(detail, rows, Fix("blank", ("high", "low")))


def _tiny(bars: Bars) -> Array:
    """Adjusted prices that may have lost their digits."""
    scaled = bars.flagged(layout.SCALED)
    delivered = bars.price / bars.detail("scale", 1.0) if scaled.any() else bars.price
    paid = bars.events["paid"] > 0.2
    tiny: Array = (delivered < 0.5) & bars.each(bars.scope.feed["restated_until"] > times.DAWN)
    tiny[bars.events["row"][paid]] = True
    return tiny


@check("series", least=10, suspects=_tiny)
def crushed_adjustment(series: Series) -> Iterator[Finding]:
    """Restated prices so near zero that rounding has taken their returns, or cash that adjusts history away."""
    delivered = series.price / series.scale
    restated = series.scope.feed["restated_until"][series.instrument] > times.DAWN
    for decimals in (2, 3, 4, 6) if restated else ():
        steps = delivered * 10**decimals
        # A penny share is coarse too, but it traded so, and does not go on to be worth a hundred times more.
        shrunk = (series.scale >= 4) | (np.fmax.accumulate(steps[::-1])[::-1] > 2500)
        rows = np.flatnonzero((steps < 25) & (np.abs(steps - np.rint(steps)) < 1e-4) & shrunk)
        if len(rows) >= 10 and len(rows) > 0.5 * (rows[-1] - rows[0]):
            yield Finding(
                f"Restated prices are rounded to {10**-decimals:g} and as low as {delivered[rows].min():g} "
                f"{series.where(rows)}, so their returns are mostly rounding.",
                rows,
                replacement(series, rows),
                "Load them as traded, or with more decimals.",
            )
            break
    events = take(series.events, (series.events["paid"] > 0) & (series.events["paid"] < 1))
    left = (1 - events["paid"])[::-1].cumprod()[::-1]
    if (crushed := (left < 1e-3) & (events["paid"] > 0.2)).any():
        row = events["row"][crushed][-1]
        detail = f"Cash adjusts the prices before {series.label(row)} to {left[crushed][-1]:.2g} of what they were."
        yield Finding(detail, np.array([row]), advice=f"Check `pit actions {series.symbol}`.", reference=True)


def _off_tick(bars: Bars, tick: Array | float) -> Array:
    declared, scale = bars.scope.stock.declared, bars.detail("scale", 1.0)
    unit = 1 if declared is None else bars.each(np.where(declared.inverted, np.nan, declared.unit))
    off = []
    for name in (name for name in bars.price_fields if name != "settle" and "mid" not in name):
        steps = bars[name] * unit / tick
        # A restated price was rounded after it was divided.
        slack = 0.01 + 2e-7 * np.abs(steps) + np.where(scale == 1, 0, 0.005 * scale * unit / tick)
        off.append(np.abs(steps - np.rint(steps)) > slack)
    found: Array = bars.among_any(off) & ~bars.idle
    return found


@check("series", needs=["tick"], suspects=lambda bars: _off_tick(bars, bars.each(bars.scope.tick)))
def tick_grid(series: Series) -> Iterator[Finding]:
    """Traded prices that are not multiples of the declared tick. Settlements need not be. If most are not, the
    declaration is wrong. Futures only warn of prices on a finer grid, at which the legs of spreads trade."""
    tick = float(series.scope.tick[series.instrument])
    off = _off_tick(series, tick)
    if series.is_future and "settle" in series.fields:
        off &= series["close"] != series["settle"]  # a vendor fills a thin day with its settlement
    rows, closes = np.flatnonzero(off), series["close"][~series.idle & (series["close"] > 0)] / tick
    if not len(rows):
        return
    detail = f"Prices are off the grid of {tick:g} {series.where(rows)}."
    finer = series.is_future and not _off_tick(series, tick / 5).any()
    if len(closes) >= 5 and np.mean(np.abs(closes - np.rint(closes)) > 0.01) > (0.7 if finer else 0.4):
        advice = "The tick size is probably wrong. Load the right one with `pit load instruments` or `pit load roots`."
        yield Finding(detail, rows, advice=advice, reference=True, evidence=rows[:1])
    elif finer:
        yield Finding(detail, rows, warning=True)
    else:
        for run in few_runs(off):
            yield Finding(f"Prices are off the grid of {tick:g} {series.where(run)}.", run, replacement(series, run))


@check("series", suspects=lambda bars: bars.revised | bars.flagged(layout.SEAMED))
def restatement(series: Series) -> Iterator[Finding]:
    """Prices that a later delivery changed, where no action explains it and they fit their neighbours no better.
    Small corrections warn, and float noise is not counted."""
    level = series.detail("level", 0)
    seams = np.flatnonzero(level[1:] != level[:-1]) + 1
    if len(seams):
        yield _seam(series, level, seams[0])
    else:
        yield from _corrections(series)


def _seam(series: Series, level: Array, row: int) -> Finding:
    one, other = (series.scope.survey.knowledge.deliveries[number] for number in level[row - 1 : row + 1])
    return Finding(
        f"On {series.label(row)}, {one} meets {other}. They differ by a constant ratio that no action explains.",
        np.array([row]),
        advice=f"Load the missing action (`{load_actions(series.symbol, series.scope.source)}`), declare the right "
        "basis, or void the wrong delivery.",
        reference=True,
    )


def _corrections(series: Series) -> Iterator[Finding]:
    stock, rows = series.scope.stock, series.revisions()
    later = np.flatnonzero(~firsts(rows["time"]))
    new, old = take(rows, later), take(rows, later - 1)
    at = find(series.time, new["time"])
    standing = (at >= 0) & (series.known[at] == new["known"])
    changed = standing & ~same_as_traded(new, old, series.price_fields)
    change, small = np.abs(np.log(stock.traded_prices(new) / stock.traded_prices(old))), changed.copy()
    for known in distinct(new["known"][changed & (change > 0.002)]).tolist():
        own = changed & (new["known"] == known) & (change > 0.002)
        count, size = int(own.sum()), float(np.median(change[own]))
        grave = count >= 20 or (count >= 3 and size > 0.01) or (size > 0.05 and known - new["time"][own][0] > 7 * DAY)
        existed = np.isin(series.time, rows["time"][rows["known"] < known])
        if grave and not _is_repair(series, existed, at[own], stock.traded_prices(take(old, own)), size):
            small &= ~own
            yield Finding(
                f"What was delivered at {times.show(known)} changes the price by about {np.expm1(size):.1%} "
                f"{series.where(at[own])}, and no action explains it.",
                at[own],
                advice="See `pit changes`. Load the missing action, or void the delivery if it is wrong.",
            )
    if small.any():
        rounded = int((standing & ~changed).sum())
        noise = f" {rounded:,} more differ only by rounding." if rounded else ""
        yield Finding(f"The vendor corrected prices {series.where(at[small])}.{noise}", at[small], warning=True)


def _is_repair(series: Series, existed: Array, rows: Array, before: Array, size: float) -> bool:
    """Whether the bars that existed then are smoother for the change."""
    now = np.nancumsum(series.move)
    was = now.copy()
    was[rows] += np.log(before / series.price[rows])
    return bool(np.nansum(np.abs(np.diff(was[existed]))) - np.abs(np.diff(now[existed])).sum() > size / 2)
