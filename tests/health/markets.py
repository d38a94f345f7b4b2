"""Small markets, and short ways to read a report."""

import numpy as np
import pandas as pd
from builders import LATER

# New York trades from 13:30 to 20:00 UTC in these weeks. It was closed on 2024-05-27 and 2024-06-19.
SESSIONS = pd.bdate_range("2024-04-01", "2024-06-28").drop(["2024-05-27", "2024-06-19"])


def sessions(last, first=None):
    return SESSIONS[SESSIONS.slice_indexer(first, last)]


def minutes(days, every=30, count=None):
    """The starts of bars through New York's session, or only the first few."""
    offsets = pd.to_timedelta(np.arange(810, 1200, every)[:count], "min")
    return pd.DatetimeIndex((days.to_numpy()[:, None] + offsets.to_numpy()).ravel(), tz="UTC")


def hours(first, last):
    return pd.date_range(first, last, freq="h", tz="UTC")


def load(store, symbol, times, close=100.0, **options):
    """History that counts as known when each bar closed. `close` may be a mapping of fields."""
    frame = pd.DataFrame({"time": times} | (close if isinstance(close, dict) else {"close": close}))
    usual = {"source": "x", "calendar": "XNYS", "basis": "raw", "known_at": LATER, "interval": "1d"}
    return store.load.bars(frame, symbol=symbol, **usual | options)


def measures(report, symbol="A", tier="history"):
    """By name: the value and the status."""
    rows = report.to_pandas().query("symbol == @symbol and tier == @tier")
    values = [None if pd.isna(value) else round(value, 4) for value in rows["value"]]
    return dict(zip(rows["measure"], zip(values, rows["status"], strict=True), strict=True))
