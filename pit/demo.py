"""A simulated vendor for `pit demo`. Its companies do not exist, and its prices are a seeded random walk."""

import random
from pathlib import Path

import pandas as pd

from pit.store import Store

SOURCE, UNIVERSE, CALENDAR = "simulated", "sim3", "XNYS"
FIRST_DAY, LAST_DAY = "2023-03-01", "2023-05-26"
MISPRINTED, MISPRINTED_DAY = "SIMA", "2023-03-31"

_SEED = 7
_GOOD_FRIDAY = "2023-04-07"  # the only holiday in those months
_FIRST_CLOSES = {"SIMA": 400.0, "SIMB": 52.0, "SIMC": 18.0, "SIMD": 75.0}
_CORRECTED_ON = "2023-04-03"
_LEAVER, _JOINER, _LEAVING_DAY = "SIMC", "SIMD", "2023-04-17"
_SPLITTER, _SPLIT_DAY, _RATIO = "SIMA", "2023-05-08", 4
_SPLIT_EVE = "2023-05-05"
_PRICES = ["open", "high", "low", "close"]


def deliver(store: Store, folder: Path) -> None:
    """Write the vendor's files into a new folder, and load each as of the day that it was sent."""
    folder.mkdir()

    def sent(kind: str, day: str, rows: pd.DataFrame) -> Path:
        file = folder / f"{SOURCE}_{kind}_{day}.csv"
        rows.to_csv(file, index=False)
        return file

    def send_members(day: str, without: str) -> None:
        file = sent("members", day, pd.DataFrame({"symbol": [name for name in _FIRST_CLOSES if name != without]}))
        store.load.members(file, universe=UNIVERSE, source=SOURCE, effective=day, known_at=day)

    def send_bars(day: str, rows: pd.DataFrame) -> None:
        store.load.bars(sent("bars", day, rows), source=SOURCE, calendar=CALENDAR, basis="split", known_at=day)

    traded = _as_traded()
    misprint = (traded["symbol"] == MISPRINTED) & (traded["time"] == MISPRINTED_DAY)
    misprinted = traded.assign(close=traded["close"].mask(misprint, (traded["close"] * 10).round(2)))
    actions = pd.DataFrame(
        [(_LEAVER, _LEAVING_DAY, "delisting", None), (_SPLITTER, _SPLIT_DAY, "split", _RATIO)],
        columns=["symbol", "ex_date", "type", "value"],
    )

    send_members(FIRST_DAY, without=_JOINER)
    send_bars(MISPRINTED_DAY, misprinted[misprinted["time"] <= MISPRINTED_DAY])
    send_bars(_CORRECTED_ON, traded[traded["time"].between(MISPRINTED_DAY, _CORRECTED_ON)])
    send_members(_LEAVING_DAY, without=_LEAVER)
    send_bars(_SPLIT_EVE, traded[(traded["time"] > _CORRECTED_ON) & (traded["time"] <= _SPLIT_EVE)])
    store.load.actions(
        sent("actions", _SPLIT_DAY, actions),
        source=SOURCE,
        symbol=list(_FIRST_CLOSES),
        basis="raw",
        known_at=_SPLIT_DAY,
    )
    send_bars(LAST_DAY, _restated(traded))


def _as_traded() -> pd.DataFrame:
    chance, rows = random.Random(_SEED), []
    days = [day for day in pd.bdate_range(FIRST_DAY, LAST_DAY).strftime("%Y-%m-%d") if day != _GOOD_FRIDAY]
    for symbol, close in _FIRST_CLOSES.items():
        for day in days:
            if symbol == _LEAVER and day >= _LEAVING_DAY:
                break
            opening = close / (_RATIO if (symbol, day) == (_SPLITTER, _SPLIT_DAY) else 1)
            close = opening * chance.uniform(0.98, 1.02)
            prices = (opening, max(opening, close) * 1.004, min(opening, close) * 0.996, close)
            rows.append((symbol, day, *(round(price, 2) for price in prices), int(chance.uniform(1e3, 9e3)) * 100))
    return pd.DataFrame(rows, columns=["symbol", "time", *_PRICES, "volume"])


def _restated(traded: pd.DataFrame) -> pd.DataFrame:
    bars, before = traded.copy(), (traded["symbol"] == _SPLITTER) & (traded["time"] < _SPLIT_DAY)
    bars.loc[before, _PRICES] /= _RATIO
    bars.loc[before, "volume"] *= _RATIO
    return bars
