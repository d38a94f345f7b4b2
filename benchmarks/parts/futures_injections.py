"""Seeded faults in a real chain of futures. Its contracts are named {root}H2015 and so on, for each case to fill in."""

import numpy as np
import pandas as pd

from benchmarks.parts.injections import PRICES, Frames, fault

_SETTLED = [*PRICES, "settle"]
_MONTHS = {"H": 3, "M": 6, "U": 9, "Z": 12}


def sound(bars: pd.DataFrame) -> Frames:
    """With each contract's record, and a roll five days before its last trade."""
    last = bars.groupby("symbol")["time"].max().sort_values()
    months = [f"{symbol[-4:]}-{_MONTHS[symbol[-5]]:02}" for symbol in last.index]
    contracts = pd.DataFrame({"symbol": last.index, "root": "{root}", "month": months, "last_trade": last.to_numpy()})
    starts = [last.iloc[0] - pd.Timedelta(days=90), *(last.iloc[:-1] - pd.Timedelta(days=4))]
    return {
        "futures": bars,
        "contracts": contracts.assign(first_notice=pd.NaT, tick_size=0.25),
        "roots": pd.DataFrame({"root": ["{root}"], "tick_size": 0.25, "months": "HMUZ"}),
        "rolls": pd.DataFrame({"root": "{root}", "date": starts, "contract": last.index}),
    }


def _roll(bars, rng):
    """The sound frames, and one roll: the position of its front, both contracts' rows, and its day."""
    frames = sound(bars)
    at = int(rng.integers(1, len(frames["rolls"]) - 2))
    front, later = (bars["symbol"] == frames["rolls"]["contract"][each] for each in (at, at + 1))
    return frames, at, front, later, frames["rolls"]["date"][at + 1]


def _record(bars, rng, field, change):
    frames, at, *_ = _roll(bars, rng)
    frames["contracts"].loc[at, field] = change(frames["contracts"].loc[at])
    return frames


def _days(rng, least, most):
    return pd.Timedelta(days=int(rng.integers(least, most)))


@fault("contract_symbol", "futures")
def symbol_of_another_month(bars, rng):
    return _record(bars, rng, "month", lambda row: str(pd.Period(row["month"]) + int(rng.choice([-1, 1]))))


@fault("contract_cycle", "futures")
def month_out_of_cycle(bars, rng):
    frames = sound(bars)
    return frames | {"roots": frames["roots"].assign(months="HMUZ".replace(rng.choice(list("HMUZ")), ""))}


@fault("contract_dates", "futures")
def dates_out_of_order(bars, rng):
    frames, at, *_ = _roll(bars, rng)
    frames["contracts"].loc[at, "expiry"] = frames["contracts"].loc[at, "last_trade"] - _days(rng, 1, 30)
    return frames


@fault("bars_after_expiry", "futures")
def bars_after_expiry(bars, rng):
    return _record(bars, rng, "last_trade", lambda row: row["last_trade"] - _days(rng, 1, 10))


@fault("contract_specification", "futures")
def another_specification(bars, rng):
    return _record(bars, rng, "tick_size", lambda _: rng.choice([0.01, 0.05, 0.125]))


@fault("roll_coverage", "futures")
def roll_not_covered(bars, rng):
    frames, _, _, later, day = _roll(bars, rng)
    return frames | {"futures": bars[~(later & (bars["time"] < day + _days(rng, 1, 10)))]}


@fault("contracts_distinct", "futures")
def next_is_a_copy(bars, rng):
    frames, _, front, later, day = _roll(bars, rng)
    copied = bars[front & (bars["time"] > day - _days(rng, 5, 60))].assign(symbol=bars["symbol"][later].iloc[0])
    return frames | {"futures": pd.concat([bars[~(later & bars["time"].isin(copied["time"]))], copied])}


@fault("roll_spread", "futures")
def spread_out_of_history(bars, rng):
    frames, _, _, later, day = _roll(bars, rng)
    rows = later & (bars["time"] > day - _days(rng, 4, 7))
    bars.loc[rows, _SETTLED] += round(rng.uniform(0.03, 0.1) * bars["settle"][later].iloc[-1]) * rng.choice([-1, 1])
    return frames


@fault("roll_migration", "futures")
def roll_before_volume_moves(bars, rng):
    frames, at, *_ = _roll(bars, rng)
    frames["rolls"].loc[at + 1, "date"] -= _days(rng, 20, 60)
    return frames


@fault("roll_before_notice", "futures")
def roll_after_first_notice(bars, rng):
    return _record(bars, rng, "first_notice", lambda row: row["last_trade"] - _days(rng, 5, 25))


def _spliced(frames: Frames, dates: pd.Series) -> Frames:
    bars, contracts = frames["futures"], frames["rolls"]["contract"].to_numpy()
    at = np.searchsorted(dates.to_numpy(), bars["time"].to_numpy(), "right") - 1
    held = bars[(at >= 0) & (contracts[at] == bars["symbol"])]
    return frames | {"continuous": held.assign(symbol="{root}1")}


@fault("scheduled_contract", "futures")
def bar_of_the_wrong_contract(bars, rng):
    frames, at, *_ = _roll(bars, rng)
    dates = frames["rolls"]["date"].copy()
    dates[at + 1] -= _days(rng, 3, 20)
    return _spliced(frames, dates)


@fault("roll_jump", "futures")
def roll_that_looks_like_a_crash(bars, rng):
    frames, at, *_ = _roll(bars, rng)
    later = bars["symbol"].isin(frames["rolls"]["contract"][at + 1 :])
    bars.loc[later, _SETTLED] = (bars.loc[later, _SETTLED] * rng.uniform(0.7, 0.88)).round()
    return _spliced(frames, frames["rolls"]["date"])
