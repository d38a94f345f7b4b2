"""Seeded faults, generated and put into real series. Each function spoils one and returns the frames to load."""

from collections.abc import Callable

import numpy as np
import pandas as pd

PRICES = ["open", "high", "low", "close"]
Frames = dict[str, pd.DataFrame]
Injection = Callable[[pd.DataFrame, np.random.Generator], Frames]
# For each fault: the real series that it goes into, the check that should find it, and how it is made.
FAULTS: dict[str, tuple[str, str, Injection]] = {}


def fault(check: str, into: str = "daily") -> Callable[[Injection], Injection]:
    def register(inject: Injection) -> Injection:
        FAULTS[inject.__name__.replace("_", " ")] = into, check, inject
        return inject

    return register


def _row(bars: pd.DataFrame, rng: np.random.Generator) -> int:
    return int(rng.integers(len(bars) // 20, len(bars) * 19 // 20))


def _run(bars: pd.DataFrame, rng: np.random.Generator, shortest: int, longest: int) -> pd.Index:
    length = int(rng.integers(shortest, longest + 1))
    start = int(rng.integers(5, len(bars) - length - 5))
    return bars.index[start : start + length]


def _changed(bars: pd.DataFrame, rows: object, fields: object, values: object) -> Frames:
    bars.loc[rows, fields] = values
    return {"bars": bars}


def _scaled(bars: pd.DataFrame, rows: object, factor: float, fields: list[str] = PRICES) -> Frames:
    return _changed(bars, rows, fields, bars.loc[rows, fields] * factor)


def _action(bars: pd.DataFrame, rows: list[int], kind: str, values: object) -> Frames:
    return {"actions": pd.DataFrame({"ex_date": bars["time"].iloc[rows].to_numpy(), "type": kind, "value": values})}


@fault("duplicate_stamps")
def duplicate_stamp(bars, rng):
    again = bars.iloc[[_row(bars, rng)]]
    return {"bars": pd.concat([bars, again.assign(volume=again["volume"] + rng.integers(2) * 100)])}


@fault("ohlc_order")
def prices_out_of_order(bars, rng):
    row, field = _row(bars, rng), rng.choice(["open", "close", "low"])
    return _changed(bars, row, field, bars.loc[row, "high"] * rng.uniform(1.001, 1.05))


@fault("non_positive_price")
def non_positive_price(bars, rng):
    return _scaled(bars, _row(bars, rng), rng.choice([0, -1]))


@fault("missing_field")
def zero_or_missing_field(bars, rng):
    return _changed(bars, _row(bars, rng), rng.choice(PRICES[:3]), rng.choice([0, np.nan]))


@fault("negative_volume")
def negative_volume(bars, rng):
    return _changed(bars, _row(bars, rng), "volume", -float(rng.integers(1, 10**6)))


@fault("spike")
def spike_of_a_bar(bars, rng):
    return _scaled(bars, _row(bars, rng), rng.uniform(1.3, 3) ** rng.choice([-1, 1]))


@fault("spike")
def spike_of_a_close(bars, rng):
    up = rng.integers(2)
    return _scaled(bars, _row(bars, rng), rng.uniform(1.3, 3) ** (2 * up - 1), ["close", "high" if up else "low"])


@fault("closed_day")
def bar_on_a_closed_day(bars, rng):
    eve = bars.iloc[[rng.choice(np.flatnonzero(bars["time"].diff(-1) < pd.Timedelta(days=-1)))]]
    return {"bars": pd.concat([bars, eve.assign(time=eve["time"] + pd.Timedelta(days=1))])}


@fault("unit_jump")
def unit_jump(bars, rng):
    return _scaled(bars, _run(bars, rng, 1, 100), rng.choice([0.001, 0.01, 100, 1000]))


@fault("unit_jump")
def unit_jump_in_one_field(bars, rng):
    return _scaled(bars, _row(bars, rng), rng.choice([0.01, 100]), [rng.choice(PRICES)])


@fault("stale_feed")
def stale_feed(bars, rng):
    rows = _run(bars, rng, 5, 30)
    last = bars.loc[rows[0] - 1]
    return _changed(bars, rows, PRICES, last["close"] if rng.integers(2) else last[PRICES].to_numpy(float))


@fault("crushed_adjustment")
def crushed_adjustment(bars, rng):
    """Restated for a large split, and rounded to cents."""
    row = int(rng.integers(30, len(bars) - 30))
    ratio = round(bars["close"][:row].max() / rng.uniform(0.05, 0.2))
    bars[PRICES] = (bars[PRICES] / ratio).round(2).clip(lower=0.01)
    return {"bars": bars} | _action(bars, [row], "split", ratio)


@fault("inverted_quote")
def quote_upside_down(bars, rng):
    rows = _run(bars, rng, 1, 100)
    return _changed(bars, rows, PRICES, 1 / bars.loc[rows, ["open", "low", "high", "close"]].to_numpy())


@fault("tick_grid")
def price_off_the_tick(bars, rng):
    bars[PRICES] = bars[PRICES].round(2)
    row = _row(bars, rng)
    frames = _changed(bars, row, "high", bars.loc[row, "high"] + rng.uniform(0.002, 0.008))
    return frames | {"instruments": pd.DataFrame({"tick_size": [0.01]})}


def _split(bars, rng, power, partly=False):
    row, ratio = _row(bars, rng), rng.choice([1.5, 2, 3, 4, 5, 10, 20, 0.1, 0.2])
    rows = _run(bars[:row], rng, 1, max(1, row // 3)) if partly else bars.index[:row]
    return _scaled(bars, rows, ratio**power) | _action(bars, [row], "split", ratio)


@fault("false_basis")
def split_missing(bars, rng):
    return _split(bars, rng, 1)


@fault("false_basis")
def split_doubled(bars, rng):
    return _split(bars, rng, -1)


@fault("false_basis")
def split_applied_to_a_part(bars, rng):
    return _split(bars, rng, 1, partly=True)


@fault("adjusted_close")
def adj_close_at_odds(bars, rng):
    row, cash = _row(bars, rng), np.zeros(len(bars))
    cash[row] = bars["close"][row - 1] * rng.uniform(0.003, 0.03)
    return {"yahoo": bars.assign(**{"Adj Close": bars["close"], "Dividends": cash, "Stock Splits": 0.0})}


def _quarterly(bars, rng):
    rows = list(range(int(rng.integers(5, 60)), len(bars) - 10, 63))
    return rows, np.full(len(rows), bars["close"].min() * rng.uniform(0.003, 0.009)), int(rng.integers(len(rows)))


@fault("bad_dividend")
def impossible_dividend(bars, rng):
    rows, cash, at = _quarterly(bars, rng)
    cash[at] = bars["close"][rows[at] - 1] * rng.uniform(1.01, 3)
    return {"bars": bars} | _action(bars, rows, "dividend", cash)


@fault("bad_dividend")
def repeated_dividend(bars, rng):
    rows, cash, at = _quarterly(bars, rng)
    return {"bars": bars} | _action(bars, [*rows, rows[at] + int(rng.integers(1, 5))], "dividend", cash[0])


@fault("bad_dividend")
def mis_scaled_dividend(bars, rng):
    rows, cash, at = _quarterly(bars, rng)
    cash[at] *= rng.choice([100, 0.01])
    return {"bars": bars} | _action(bars, rows, "dividend", cash)


@fault("restatement")
def unexplained_restatement(bars, rng):
    rows = _run(bars, rng, 5, 200)
    return {
        "bars": bars.copy(),
        "later": _scaled(bars, rows, rng.uniform(1.02, 1.5) ** rng.choice([-1, 1]))["bars"].loc[rows],
    }


@fault("calendar_gaps")
def missing_sessions(bars, rng):
    return {"bars": bars.drop(_run(bars, rng, 1, 10))}


@fault("thin_density")
def thin_months(bars, rng):
    rows = _run(bars, rng, 70, 120)
    return {"bars": bars.drop(rows.difference(rows[::4]))}


@fault("zero_volume")
def run_without_volume(bars, rng):
    return _changed(bars, _run(bars, rng, 5, 30), "volume", 0)


@fault("volume_spike")
def volume_spike(bars, rng):
    return _scaled(bars, _row(bars, rng), rng.choice([100, 1000]), ["volume"])


@fault("source_disagreement")
def sources_disagree(bars, rng):
    return {"bars": bars.copy(), "other": _scaled(bars, _run(bars, rng, 1, 20), rng.uniform(1.02, 1.1))["bars"]}


@fault("split_like_jump")
def split_with_no_action(bars, rng):
    return _scaled(bars, bars.index[: _row(bars, rng)], rng.choice([2, 3, 4, 5, 10, 0.1]))


@fault("outside_listing")
def bars_before_the_listing(bars, rng):
    return {"bars": bars, "instruments": pd.DataFrame({"listed": [bars["time"][_row(bars, rng)]]})}


@fault("off_grid", "minutes")
def stamp_off_the_grid(bars, rng):
    row = _row(bars, rng)
    bars.loc[row, "time"] += pd.Timedelta(seconds=int(rng.integers(1, 60)))
    return {"minutes": bars}


@fault("shifted_stamps", "minutes")
def stamps_shifted_by_an_hour(bars, rng):
    days = bars["time"].dt.date
    first, last = np.sort(rng.choice(days.unique(), 2))
    bars.loc[days.between(first, last), "time"] += pd.Timedelta(hours=int(rng.choice([-1, 1])))
    return {"minutes": bars}
