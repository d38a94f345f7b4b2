"""A simulated vendor for `pit demo`. Its companies do not exist, and its prices are a seeded random walk."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pit import times
from pit.errors import MissingExtraError
from pit.live.readings import TOPIC, StreamReading
from pit.store import Store

SOURCE, UNIVERSE, CALENDAR, RATE = "simulated", "sim3", "XNYS", "SIMGDP"
FIRST_DAY, LAST_DAY = "2023-03-01", "2023-05-26"
MISPRINTED, MISPRINTED_DAY = "SIMA", "2023-03-31"

_SEED = 7
_GOOD_FRIDAY = "2023-04-07"  # the only holiday in those months
_FIRST_CLOSES = {"SIMA": 400.0, "SIMB": 52.0, "SIMC": 18.0, "SIMD": 75.0}
_CORRECTED_ON = "2023-04-03"
_LEAVER, _JOINER, _LEAVING_DAY = "SIMC", "SIMD", "2023-04-17"
_SPLITTER, _SPLIT_DAY, _RATIO = "SIMA", "2023-05-08", 4
_SPLIT_EVE = "2023-05-05"
_PAYER = "SIMB"
_BROKER, _EPIC = "simbroker", "SB.SIMA"
_HALF_HOUR = pd.Timedelta(minutes=30)
_JOBS = ("battery", "coverage", "verify")
_PRICES = ["open", "high", "low", "close"]
_LISTED = pd.DataFrame(
    {
        "symbol": list(_FIRST_CLOSES),
        "name": [f"Simulated {name}" for name in ("Aerospace", "Breweries", "Chemicals", "Devices")],
        "sector": ["Industrials", "Consumer staples", "Materials", "Technology"],
        "exchange": CALENDAR,
        "asset_class": "equity",
    }
)
_Bar = tuple[object, ...]


def deliver(store: Store, folder: Path) -> None:
    """Write the vendor's files of 2023 into a new folder, and load each as of the day that it was sent."""
    folder.mkdir()

    def send_members(day: str, without: str) -> None:
        members = pd.DataFrame({"symbol": [name for name in _FIRST_CLOSES if name != without]})
        file = _sent(folder, "members", day, members)
        store.load.members(file, universe=UNIVERSE, source=SOURCE, effective=day, known_at=day)

    send_bars = partial(_send_bars, store, folder)
    traded = _as_traded()
    misprint = (traded["symbol"] == MISPRINTED) & (traded["time"] == MISPRINTED_DAY)
    misprinted = traded.assign(close=traded["close"].mask(misprint, (traded["close"] * 10).round(2)))
    actions = pd.DataFrame(
        [(_LEAVER, _LEAVING_DAY, "delisting", None), (_SPLITTER, _SPLIT_DAY, "split", _RATIO)],
        columns=["symbol", "ex_date", "type", "value"],
    )

    store.declare(source=SOURCE, calendar=CALENDAR, currency="USD")
    store.load.instruments(_sent(folder, "instruments", FIRST_DAY, _LISTED), source=SOURCE, known_at=FIRST_DAY)
    store.load.actions(source=SOURCE, symbol=list(_FIRST_CLOSES), known_at=FIRST_DAY)  # there are none so far
    send_members(FIRST_DAY, without=_JOINER)
    send_bars(MISPRINTED_DAY, misprinted[misprinted["time"] <= MISPRINTED_DAY])
    store.quality.validate(MISPRINTED)
    send_bars(_CORRECTED_ON, traded[traded["time"].between(MISPRINTED_DAY, _CORRECTED_ON)])
    store.quality.validate(MISPRINTED)
    send_members(_LEAVING_DAY, without=_LEAVER)
    send_bars(_SPLIT_EVE, traded[(traded["time"] > _CORRECTED_ON) & (traded["time"] <= _SPLIT_EVE)])
    store.load.actions(
        _sent(folder, "actions", _SPLIT_DAY, actions),
        source=SOURCE,
        symbol=list(_FIRST_CLOSES),
        basis="raw",
        known_at=_SPLIT_DAY,
    )
    send_bars(LAST_DAY, _restated(traded))
    store.quality.validate(MISPRINTED)


def carry_on(store: Store, folder: Path) -> None:
    """Bring the store up to last night, with faults to review, so that each page of the console has work to show."""
    yesterday = pd.Timestamp.now("UTC").tz_localize(None).normalize() - pd.Timedelta(days=1)
    sessions = store.as_of().calendar(CALENDAR).between(LAST_DAY, yesterday).to_pandas()
    days = sessions["date"].dt.strftime("%Y-%m-%d").tolist()[1:]
    closes = _as_traded().query("time == @LAST_DAY").set_index("symbol")["close"]
    traded = _frame(
        row for symbol in closes.index for row in _walk(random.Random(symbol), symbol, closes[symbol], days)
    )
    eve, last = days[-2:]

    def bar(symbol: str, day: str) -> "pd.Series[bool]":
        return (traded["symbol"] == symbol) & (traded["time"] == day)

    traded.loc[bar(_JOINER, days[-25]), _PRICES] *= 100  # in cents, and old enough to be amber
    traded.loc[bar(_PAYER, days[-30]), _PRICES] = 0
    first_told = traded.assign(volume=traded["volume"].mask(bar(_PAYER, eve), traded["volume"] // 2))
    _send_bars(store, folder, eve, first_told[first_told["time"] <= eve].round(2))
    dividends = pd.DataFrame({"symbol": _PAYER, "ex_date": days[20:-1:63], "type": "dividend", "value": 0.24})
    store.load.actions(_sent(folder, "actions", eve, dividends), source=SOURCE, basis="raw", known_at=eve)
    store.load.rates(_sent(folder, "rates", eve, _releases(eve)), series=RATE, source=SOURCE)
    terms = pd.DataFrame({"epic": [_EPIC], "min_size": 0.5, "min_size_unit": "points"})
    store.load.terms(_sent(folder, "terms", eve, terms), source=_BROKER, instrument=MISPRINTED, known_at=eve)
    store.clean.drop(_PAYER, days[-30], reason="The vendor sent zeros for this day")
    _splice_a_broker(store, traded[traded["symbol"] == MISPRINTED].tail(50))
    _send_bars(store, folder, last, traded[bar(_PAYER, eve) | (traded["time"] == last)])
    store.quality.validate()
    _run_jobs(store, folder.with_name("jobs.toml"))


def _splice_a_broker(store: Store, daily: pd.DataFrame) -> None:
    """Its half-hourly prices follow the last daily bars, and go on up to the present."""
    now = pd.Timestamp.now("UTC")
    chance, rows = random.Random(_SEED), []
    sessions = store.as_of().calendar(CALENDAR).between(daily["time"].iloc[0], now).to_pandas()
    closes = dict(zip(daily["time"], daily["close"], strict=True))
    price = daily["open"].iloc[0]
    for day, opens, ends in zip(sessions["date"], sessions["open"], sessions["close"], strict=True):
        starts = pd.date_range(opens, ends, freq=_HALF_HOUR, inclusive="left")
        for left, start in zip(range(len(starts), 0, -1), starts, strict=True):
            price += (closes.get(f"{day:%Y-%m-%d}", price) - price) / left + chance.uniform(-0.05, 0.05)
            if start + _HALF_HOUR <= now:
                rows.append((start, round(price, 2)))
    bars = pd.DataFrame(rows, columns=["time", "close"])
    said: dict[str, Any] = {"calendar": CALENDAR, "currency": "USD", "basis": "raw"}
    store.load.bars(bars, source=_BROKER, symbol=_EPIC, interval="30m", **said)
    store.load.actions(source=_BROKER, symbol=_EPIC)
    store.define.splice(f"{MISPRINTED}.live", history=MISPRINTED, tail=_EPIC)
    # The last word of the capture that would have built those bars. Nothing runs, so it cannot be green.
    stopped = StreamReading(source=_BROKER, symbol=_EPIC, calendar=CALENDAR, connected=False, stopped=True)
    store._board.post(TOPIC, {stopped.key: stopped.model_dump()}, times.now())


def _run_jobs(store: Store, file: Path) -> None:
    """Once each. No scheduler runs, so a store that is kept will show them overdue."""
    file.write_text("".join(f"[jobs.{name}]\n" for name in _JOBS))
    file.with_name("digest.txt").write_text(store.audit.digest() + "\n")
    with suppress(MissingExtraError):  # the demo needs no extra
        for name in _JOBS:
            store.jobs.run(name, file)


def _sent(folder: Path, kind: str, day: str, rows: pd.DataFrame) -> Path:
    file = folder / f"{SOURCE}_{kind}_{day}.csv"
    rows.to_csv(file, index=False)
    return file


def _send_bars(store: Store, folder: Path, day: str, rows: pd.DataFrame) -> None:
    store.load.bars(_sent(folder, "bars", day, rows), source=SOURCE, basis="split", known_at=day)


def _releases(until: str) -> pd.DataFrame:
    """A quarter's growth: a first estimate a month after its end, and two revisions."""
    chance, rows = random.Random(_SEED), []
    for quarter in pd.date_range("2021-01-01", until, freq="QS"):
        value = chance.gauss(2.2, 1.1)
        for months in (4, 5, 6):
            value += chance.gauss(0, 0.3)
            rows.append((quarter, round(value, 1), quarter + pd.DateOffset(months=months, days=-3)))
    return pd.DataFrame(rows, columns=["date", "value", "known_at"]).query("known_at < @until")


def _as_traded() -> pd.DataFrame:
    chance, rows = random.Random(_SEED), list[_Bar]()
    days = [day for day in pd.bdate_range(FIRST_DAY, LAST_DAY).strftime("%Y-%m-%d") if day != _GOOD_FRIDAY]
    for symbol, close in _FIRST_CLOSES.items():
        rows += _walk(chance, symbol, close, [day for day in days if symbol != _LEAVER or day < _LEAVING_DAY])
    return _frame(rows)


def _walk(chance: random.Random, symbol: str, close: float, days: list[str]) -> Iterator[_Bar]:
    for day in days:
        opening = close / (_RATIO if (symbol, day) == (_SPLITTER, _SPLIT_DAY) else 1)
        close = opening * chance.uniform(0.98, 1.02)
        prices = (opening, max(opening, close) * 1.004, min(opening, close) * 0.996, close)
        yield symbol, day, *(round(price, 2) for price in prices), int(chance.uniform(1e3, 9e3)) * 100


def _frame(bars: Iterable[_Bar]) -> pd.DataFrame:
    return pd.DataFrame(bars, columns=["symbol", "time", *_PRICES, "volume"])


def _restated(traded: pd.DataFrame) -> pd.DataFrame:
    bars = traded.copy()
    before = (traded["symbol"] == _SPLITTER) & (traded["time"] < _SPLIT_DAY)
    bars.loc[before, _PRICES] /= _RATIO
    bars.loc[before, "volume"] *= _RATIO
    return bars
