"""Seeded minute bars, made a piece at a time so that they are never all in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.market import bars_around, tickers, trading_calendar

PIECE_DAYS = 26  # a million bars for a hundred instruments
WEEK = 5
HOUR = pd.Timedelta(hours=1)


@dataclass(frozen=True)
class Week:
    symbol: str
    piece: int
    first: pd.Timestamp  # minutes, both included
    last: pd.Timestamp


class MinuteMarket:
    def __init__(self, instruments: int, pieces: int) -> None:
        self.symbols = tickers(instruments)
        self.pieces = pieces
        self.days = trading_calendar().sessions[-pieces * PIECE_DAYS :]

    def known_at(self, piece: int) -> pd.Timestamp:
        return (self._days_of(piece)[-1] + 23 * HOUR).tz_localize("UTC")

    def bars(self, piece: int) -> pd.DataFrame:
        """Every instrument's bars for the piece's days, ordered by symbol and time."""
        minutes = _minutes_in(self._days_of(piece))
        count = len(self.symbols)
        rng = np.random.default_rng(piece)
        close = np.linspace(20, 150, count) * np.exp(rng.normal(0, 0.0008, (len(minutes), count)).cumsum(axis=0))
        values = {field: matrix.T.ravel() for field, matrix in bars_around(close, 2000, 0.0004, rng).items()}
        symbols = pd.Categorical.from_codes(np.repeat(np.arange(count), len(minutes)), self.symbols)
        times = minutes[np.tile(np.arange(len(minutes)), count)]
        return pd.DataFrame({"symbol": symbols, "time": times, **values}).astype({"volume": "int64"})

    def weeks(self) -> Iterator[Week]:
        """Endless runs of five trading days, each of a random instrument."""
        rng = np.random.default_rng(self.pieces)
        while True:
            piece, start = int(rng.integers(self.pieces)), int(rng.integers(PIECE_DAYS - WEEK))
            minutes = _minutes_in(self._days_of(piece)[start : start + WEEK])
            yield Week(str(rng.choice(self.symbols)), piece, minutes[0], minutes[-1])

    def minutes_of(self, week: Week) -> pd.DataFrame:
        bars = self.bars(week.piece)
        return bars[bars["symbol"] == week.symbol].set_index("time").loc[week.first : week.last]

    def hours_of(self, week: Week) -> pd.DataFrame:
        """Hours count from each day's open, so its last is short."""
        bars = self.minutes_of(week)
        times = bars.index.to_series()
        opens = times.groupby(times.dt.normalize()).transform("min")
        hours = bars.groupby(opens + (times - opens).dt.floor(HOUR))
        return hours.agg({"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"})

    def _days_of(self, piece: int) -> pd.DatetimeIndex:
        return self.days[piece * PIECE_DAYS : (piece + 1) * PIECE_DAYS]


def _minutes_in(days: pd.DatetimeIndex) -> pd.DatetimeIndex:
    return trading_calendar().sessions_minutes(days[0], days[-1])
