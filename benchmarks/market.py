"""A seeded simulated market, and what its vendor delivers: one backfill, daily files, one restatement.

Days and instruments are positions in `Market.days` and `Market.symbols`; every matrix is days x instruments.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import exchange_calendars
import numpy as np
import pandas as pd

CALENDAR = "XNYS"
INSTRUMENTS = 3000
DELIVERIES = 250
FIELDS = ("open", "high", "low", "close", "volume")
YEAR = 252
QUARTER = 63
MONTH = 21
CORRECTED_SHARE = 0.005  # of each daily delivery
DELIVERY_HOUR = 22  # UTC; after the close all year
RESTATEMENT_HOUR = 23

# (market, field, instruments, days) -> their values, as known on the last of those days
Values = Callable[["Market", str, np.ndarray, range], np.ndarray]


@dataclass(frozen=True)
class Delivery:
    bars: pd.DataFrame  # symbol (categorical), time, FIELDS; ordered by symbol and time
    day: int
    known_at: datetime
    basis: str = "raw"


@dataclass(frozen=True)
class Corrections:
    """Parallel arrays, in the order they became known. Values are as traded."""

    known: np.ndarray
    day: np.ndarray
    instrument: np.ndarray
    values: dict[str, np.ndarray]


class Market:
    def __init__(self, instruments: int, deliveries: int, history: int = 20 * YEAR, seed: int = 1) -> None:
        rng = np.random.default_rng(seed)
        self.seed = seed
        self.days = trading_calendar().sessions[-(history + deliveries) :]
        self.symbols = tickers(instruments)
        self.everyone = np.arange(instruments)
        self.backfill_day = history - 1
        self.last_day = len(self.days) - 1
        self.live_days = range(history, len(self.days))
        self.restatement_day = history + deliveries // 2
        self.restated = np.sort(rng.choice(instruments, max(1, instruments // 10), replace=False))
        self.split = self._splits(rng)
        self.printed = self._first_prints(rng)
        self.dividend = self._dividends(rng)
        self.corrections = self._corrections(rng)

    def time_on(self, day: int, hour: float) -> datetime:
        return self.days[day].to_pydatetime().replace(tzinfo=UTC) + timedelta(hours=hour)

    def as_traded(self, field: str, instruments: np.ndarray, days: range) -> np.ndarray:
        """With the corrections delivered by the last of the days."""
        values = self.printed[field][days.start : days.stop, instruments]
        self._correct(values, field, instruments, days, since=0)
        return values

    def as_delivered(self, field: str, instruments: np.ndarray, days: range) -> np.ndarray:
        """The last value delivered for each bar by the last of the days, whatever its basis."""
        values = self.as_traded(field, instruments, days)
        after = self.restatement_day + 1
        if days.start < after <= days.stop:
            restated = np.isin(instruments, self.restated)
            values[: after - days.start, restated] = self._as_restated(field, instruments[restated], days.start)
            self._correct(values, field, instruments, days, since=after)
        return values

    def history(self, day: int, values: Values = as_traded) -> Delivery:
        """All bars up to `day` in one delivery."""
        matrices = {field: values(self, field, self.everyone, range(day + 1)) for field in FIELDS}
        return Delivery(self._whole_history(self.everyone, matrices), day, self.time_on(day, DELIVERY_HOUR))

    def daily(self, day: int) -> Delivery:
        """The day's bar for every instrument, and a few corrections to the month before."""
        fixes = self.corrections
        due = fixes.known == day
        instruments = np.r_[fixes.instrument[due], self.everyone]
        days = np.r_[fixes.day[due], np.full(len(self.everyone), day)]
        values = {field: np.r_[fixes.values[field][due], self.printed[field][day]] for field in FIELDS}
        bars = self._bars(instruments, days, values).sort_values(["symbol", "time"], ignore_index=True)
        return Delivery(bars, day, self.time_on(day, DELIVERY_HOUR))

    def restatement(self) -> Delivery:
        """A tenth of the instruments split on one day, and the vendor sends their whole history again."""
        day = self.restatement_day
        values = {field: self._as_restated(field, self.restated, 0) for field in FIELDS}
        return Delivery(self._whole_history(self.restated, values), day, self.time_on(day, RESTATEMENT_HOUR), "split")

    def actions(self, first: int, last: int) -> pd.DataFrame:
        """The splits and dividends with ex-dates from `first` to `last`."""
        return pd.concat(self._actions_by_type(first, last), ignore_index=True)

    def _correct(self, values: np.ndarray, field: str, instruments: np.ndarray, days: range, since: int) -> None:
        """Apply in place the corrections to `days` delivered from the day `since` to the last of them."""
        fixes = self.corrections
        column = pd.Index(instruments).get_indexer(fixes.instrument)
        due = (column >= 0) & (fixes.day >= days.start) & (fixes.known >= since) & (fixes.known < days.stop)
        values[fixes.day[due] - days.start, column[due]] = fixes.values[field][due]

    def _as_restated(self, field: str, instruments: np.ndarray, first: int) -> np.ndarray:
        """History in the shares of the restatement's day, to six decimals as vendors print it."""
        days = range(first, self.restatement_day + 1)
        shares = product_of_later(self.split[days.start : days.stop, instruments])
        traded = self.as_traded(field, instruments, days)
        return traded * shares if field == "volume" else np.round(traded / shares, 6)

    def _actions_by_type(self, first: int, last: int) -> Iterator[pd.DataFrame]:
        for kind, matrix, nothing in (("split", self.split, 1), ("dividend", self.dividend, 0)):
            values = matrix[first : last + 1]
            day, instrument = np.nonzero(values != nothing)
            where = {"symbol": self.symbols[instrument], "ex_date": self.days[first + day]}
            yield pd.DataFrame({**where, "type": kind, "value": values[day, instrument]})

    def _whole_history(self, instruments: np.ndarray, matrices: dict[str, np.ndarray]) -> pd.DataFrame:
        length = len(matrices["close"])
        values = {field: matrix.T.ravel() for field, matrix in matrices.items()}
        return self._bars(np.repeat(instruments, length), np.tile(np.arange(length), len(instruments)), values)

    def _bars(self, instruments: np.ndarray, days: np.ndarray, values: dict[str, np.ndarray]) -> pd.DataFrame:
        symbols = pd.Categorical.from_codes(instruments, self.symbols).remove_unused_categories()
        return pd.DataFrame({"symbol": symbols, "time": self.days[days], **values}).astype({"volume": "int64"})

    def _splits(self, rng: np.random.Generator) -> np.ndarray:
        """New shares per old share, 1 on most days. About a third of the instruments split once in the backfill."""
        ratio = np.ones((len(self.days), len(self.symbols)))
        who = self.everyone[rng.random(len(self.symbols)) < 1 / 3]
        ratio[rng.integers(1, self.backfill_day - MONTH, len(who)), who] = rng.choice([2, 2, 3, 4], len(who))
        ratio[self.restatement_day, self.restated] = 2
        return ratio

    def _first_prints(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        count = len(self.symbols)
        # Pulled gently back to its level, so that twenty years leave no price at a cent or a million.
        drift = rng.normal(0, 0.018, self.split.shape)
        for day in range(1, len(drift)):
            drift[day] += 0.999 * drift[day - 1]
        shares = product_of_later(self.split)
        close = rng.uniform(20, 150, count) * np.exp(drift) * shares
        return bars_around(close, rng.lognormal(13.5, 1.2, count) / shares, 0.007, rng)

    def _dividends(self, rng: np.random.Generator) -> np.ndarray:
        """Cash per share, 0 on most days: about 2% a year, paid quarterly, never on the day of a split."""
        phase = rng.integers(QUARTER, size=len(self.symbols))
        pays = (np.arange(len(self.days))[:, None] % QUARTER == phase) & (self.split == 1)
        pays[0] = False  # there is no close before it
        return np.where(pays, np.maximum(np.round(0.005 * self.printed["close"], 2), 0.01), 0)

    def _corrections(self, rng: np.random.Generator) -> Corrections:
        each_day = max(1, round(CORRECTED_SHARE * len(self.symbols)))
        known = np.repeat(self.live_days, each_day)
        instrument = np.concatenate([rng.choice(self.everyone, each_day, replace=False) for _ in self.live_days])
        day = known - rng.integers(1, MONTH, len(known))
        values = {field: self.printed[field][day, instrument] for field in FIELDS}
        values["close"] = np.round(values["close"] + rng.integers(1, 10, len(known)) / 100, 2)
        values["high"] = np.maximum(values["high"], values["close"])
        values["volume"] += 100
        return Corrections(known, day, instrument, values)


def tickers(count: int) -> pd.Index:
    return pd.Index([f"S{number:04}" for number in range(count)])


def trading_calendar() -> exchange_calendars.ExchangeCalendar:
    # Fixed bounds: the default ones move with today's date, and the data must not.
    return exchange_calendars.get_calendar(CALENDAR, start="2000-01-03", end="2024-12-31")


def bars_around(
    close: np.ndarray, usual_volume: np.ndarray | float, spread: float, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """OHLCV in cents and whole shares. How well a store compresses depends on this being realistic."""
    opened = close * (1 + rng.normal(0, spread, close.shape))
    high = np.maximum(opened, close) * (1 + rng.exponential(spread, close.shape))
    low = np.minimum(opened, close) * (1 - rng.exponential(spread, close.shape))
    prices = {"open": opened, "high": high, "low": low, "close": close}
    volume = np.ceil(usual_volume * rng.lognormal(0, 0.5, close.shape))
    return {field: np.round(values, 2) for field, values in prices.items()} | {"volume": volume}


def product_of_later(factors: np.ndarray) -> np.ndarray:
    """For each day, the product of the factors of all the days after it."""
    product = np.ones_like(factors)
    product[:-1] = np.cumprod(factors[:0:-1], axis=0)[::-1]
    return product
