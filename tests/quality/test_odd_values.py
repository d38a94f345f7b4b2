"""The checks on series that are unlike a liquid share's, and on values that no market has."""

import numpy as np
import pandas as pd
import pytest
from made_up import PRICES, SESSIONS, TERMS, daily, failing, half_hours, load, scaled, statuses

ODD = [0, -1, -50, 1e-310, 1e-9, 1e9, 1.79e308, np.nan, 100, 0.01]
ACTIONS = [("split", 2), ("split", 0.1), ("split", 100), ("dividend", 0.5), ("dividend", 99), ("dividend", 1e4)]
CONTRACTS = [f"{root}{month}2023" for root in ("ES", "CL", "NG", "GC", "SI") for month in "FGHJKM"]


def spoiled(bars, rng):
    for _ in range(rng.integers(1, 5)):
        rows = bars.index[rng.integers(len(bars)) :][: rng.choice([1, 1, 2, 5, 100])]
        fields = [each for each in (*PRICES, "volume") if rng.random() < 0.6]
        multiplied = bars.loc[rows, fields].clip(-1e305, 1e305) * rng.choice([2, 0.5, 100, 0.01, 1e-4, -1])
        bars.loc[rows, fields] = rng.choice(ODD) if rng.random() < 0.5 else multiplied
    return bars


@pytest.mark.filterwarnings("ignore::pit.PitWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize(("seed", "kind"), [*enumerate(["raw", "split", "total", "intraday", "futures"])])
def test_every_series_gets_a_state(local, seed, kind):
    rng = np.random.default_rng(seed)
    series = (
        half_hours(rng.integers(1, 8)) if kind == "intraday" else daily(rng.choice([1, 2, 3, 11, 25, 70]), at)
        for at in range(len(CONTRACTS))
    )
    bars = pd.concat(spoiled(each, rng).assign(symbol=name) for name, each in zip(CONTRACTS, series, strict=True))
    if kind == "futures":
        local.load.futures(bars.assign(settle=bars["close"]), source="v", known_at=TERMS["known_at"])
    else:
        terms = TERMS | ({"interval": "30m"} if kind == "intraday" else {"basis": kind})
        local.load.bars(bars, **terms)
        local.load.bars(bars.assign(close=bars["close"].shift()), **terms | {"source": "w", "calendar": None})
        actions = [(each, SESSIONS[rng.integers(30)], *ACTIONS[rng.integers(6)]) for each in CONTRACTS[::2]]
        local.load.actions(pd.DataFrame(actions, columns=["symbol", "ex_date", "type", "value"]), source="v")
    states = local.quality.validate().states["state"]
    assert set(states) <= {"clean", "cleaning", "quarantined"}
    assert (states == "quarantined").mean() > 0.5


def test_a_penny_shares_ticks_are_no_spikes_but_a_leap_is(local):
    bars = daily(level=0.03, step=0.05)
    load(local, bars)
    load(local, scaled(bars, 30, 20), "B")
    assert (failing(local), failing(local, "B")) == ([], ["spike"])


def test_a_series_of_nothing_but_copies_is_stale(local):
    load(local, daily().assign(open=10, high=11, low=9, close=10, volume=500))
    assert failing(local) == ["stale_feed"]


def test_with_only_closes_a_move_of_several_days_warns(local):
    load(local, scaled(daily(), slice(30, 32), 1.4)[["time", "close"]])
    load(local, scaled(daily(), 30, 1.4)[["time", "close"]], "B")
    assert (statuses(local)["spike"], statuses(local, "B")["spike"]) == ("warn", "fail")
