"""The health of 3,000 markets: daily, by the minute, and spliced; warm, and in a new process with a built index."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import pit
from benchmarks.market import CALENDAR, INSTRUMENTS, YEAR, tickers, trading_calendar
from benchmarks.parts.finding import Finding, Setting
from benchmarks.systems.pit_store import LEDGER, connect
from benchmarks.timing import timed
from benchmarks.truth import WrongAnswerError

LIMIT = 2.0
MINUTE_DAYS = 10
MINUTES = 390
_SYMBOLS_AT_ONCE = 250
_FRESH = """
import sys, time, pit.store
started = time.perf_counter()
pit.connect(sys.argv[1], read_only=True).health.report(now=sys.argv[2]).to_pandas()
print(time.perf_counter() - started)
"""


def measure(setting: Setting) -> Iterator[Finding]:
    symbols, calendar = list(tickers(setting.instruments(INSTRUMENTS))), trading_calendar()
    days = calendar.sessions[-2 * YEAR :]
    opens = pd.DatetimeIndex(calendar.opens[days[-MINUTE_DAYS:]]).tz_localize(None).to_numpy()
    minutes = pd.DatetimeIndex((opens[:, None] + np.arange(MINUTES) * np.timedelta64(1, "m")).ravel(), tz="UTC")
    now, count = minutes[-1] + pd.Timedelta("1min"), len(symbols)
    folder = setting.folder("store")
    with closing(connect(folder)) as store:
        # One market of each kind has died, which the report must find.
        _load(store, symbols[1:], days[:-1], "exchange", "1d", now)
        _load(store, symbols[:1], days[:-9], "exchange", "1d", now)
        yield from _time(store, folder, now, f"{count:,} daily markets", count, dead=1)
        quoted = [f"{symbol}.CFD" for symbol in symbols]
        _load(store, quoted[1:], minutes, "broker", "1m", now)
        _load(store, quoted[:1], minutes[: -5 * MINUTES], "broker", "1m", now)
        yield from _time(store, folder, now, f"Those and {count:,} markets of minute bars", 2 * count, dead=2)
        with store.batch():
            for symbol, tail in zip(symbols, quoted, strict=True):
                store.define.splice(f"{symbol}.live", history=symbol, tail=tail)
        yield from _time(store, folder, now, f"The same as {count:,} splices", count, dead=1)


def _load(
    store: pit.Store, symbols: list[str], times: pd.DatetimeIndex, source: str, interval: str, now: pd.Timestamp
) -> None:
    rng = np.random.default_rng(1)
    for start in range(0, len(symbols), _SYMBOLS_AT_ONCE):
        some = symbols[start : start + _SYMBOLS_AT_ONCE]
        close = (100 * np.exp(rng.normal(0, 1e-4, (len(some), len(times))).cumsum(axis=1))).round(2).ravel()
        rows = np.arange(len(close))
        bars = {"symbol": pd.Categorical.from_codes(rows // len(times), some), "time": times[rows % len(times)]}
        bars |= {"open": close, "high": close + 0.01, "low": close - 0.01, "close": close, "volume": 100.0}
        said = {"source": source, "interval": interval, "calendar": CALENDAR, "basis": "raw", "known_at": now}
        store.load.bars(pd.DataFrame(bars), **said)


def _time(store: pit.Store, folder: Path, now: pd.Timestamp, title: str, count: int, dead: int) -> Iterator[Finding]:
    markets = store.health.report(now=now).markets()  # this builds the index
    if (len(markets), markets["history"].isin(["amber", "red"]).sum()) != (count, dead):
        raise WrongAnswerError(
            f"Of {count} markets {dead} are dead, but health says {markets['history'].value_counts()}"
        )
    warm = [timed(lambda: store.health.report(now=now).to_pandas())[0] for _ in range(3)]
    yield Finding(title, float(np.median(warm)), "s", LIMIT)
    command = [sys.executable, "-c", _FRESH, str(folder / LEDGER), now.isoformat()]
    fresh = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    yield Finding("The same in a new process, from connecting", float(fresh), "s", LIMIT)
