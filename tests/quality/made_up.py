"""Seeded series that pass every check, for tests to spoil."""

import exchange_calendars
import numpy as np
import pandas as pd

PRICES = ["open", "high", "low", "close"]
SESSIONS = exchange_calendars.get_calendar("XNYS", start="2023-01-03", end="2024-06-28").sessions
TERMS = {"source": "v", "calendar": "XNYS", "currency": "USD", "basis": "raw", "known_at": "2024-07-01"}


def walk(times, seed=0, level=100.0, step=0.01) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    close = level * np.exp(rng.normal(0, step, len(times)).cumsum())
    opened = np.append(level, close[:-1]) * np.exp(rng.normal(0, step / 4, len(times)))
    reach = 1 + step * rng.uniform(0.2, 1, (2, len(times)))
    high, low = np.maximum(opened, close) * reach[0], np.minimum(opened, close) / reach[1]
    volume = rng.integers(8000, 12000, len(times)).astype(float)
    return pd.DataFrame(
        {"time": times, "open": opened, "high": high, "low": low, "close": close, "volume": volume}
    ).round(dict.fromkeys(PRICES, 2))


def daily(count=150, seed=0, **shape) -> pd.DataFrame:
    return walk(SESSIONS[:count], seed, **shape)


def half_hours(days=8) -> pd.DataFrame:
    """In January, when the session is from 14:30 to 21:00 UTC."""
    starts = pd.timedelta_range("14:30:00", periods=13, freq="30min")
    return walk(pd.DatetimeIndex([day + each for day in SESSIONS[:days] for each in starts], tz="UTC"), step=0.002)


def load(store, bars, symbol="A", **options):
    if "interval" not in options and bars["time"].dt.tz is not None:
        options["interval"] = "30m"
    return store.load.bars(bars, symbol=symbol, **TERMS | options)


def act(store, *actions, symbol="A"):
    """Each is a session's number, a type and a value."""
    rows = pd.DataFrame(
        [(SESSIONS[at], kind, value) for at, kind, value in actions], columns=["ex_date", "type", "value"]
    )
    store.load.actions(rows if actions else None, symbol=symbol, source="v", basis="raw", known_at="2024-07-01")


def changed(bars, rows, fields, values) -> pd.DataFrame:
    bars = bars.copy()
    bars.loc[rows, fields] = values
    return bars


def scaled(bars, rows, factor, fields=PRICES) -> pd.DataFrame:
    return changed(bars, rows, fields, bars.loc[rows, fields] * factor)


def statuses(store, symbol="A", source="v") -> dict[str, str]:
    found = store.quality.validate(symbol, source=source).to_pandas()
    return dict(zip(found["check"], found["status"], strict=True))


def failing(store, symbol="A") -> list[str]:
    return [check for check, status in statuses(store, symbol).items() if status == "fail"]


def finding(store, check, symbol="A"):
    return next(store.quality.validate(symbol).findings.query("check == @check").itertuples())


def state(store, symbol="A") -> str:
    return store.quality.states(symbol)["state"].item()
