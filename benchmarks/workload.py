"""The questions: seeded, so that every system is asked the same ones, and never the same one twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from benchmarks.market import FIELDS, MONTH, RESTATEMENT_HOUR, YEAR, Market


@dataclass(frozen=True)
class Read:
    as_of: datetime
    symbols: list[str]
    days: pd.DatetimeIndex
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Shape:
    """The size of a read. With no share of the market, it is of one instrument."""

    share: float | None
    days: int
    fields: tuple[str, ...] = ("close",)
    ends_anywhere: bool = False  # else on the day it is asked

    def width(self, market: Market) -> int:
        return 1 if self.share is None else max(2, round(self.share * len(market.symbols)))


@dataclass(frozen=True)
class Walk:
    """A backtest: one read at the end of each day, of that day's members."""

    universe: str
    members: pd.DataFrame  # symbol, start, end (exclusive)
    reads: list[Read]


CLOSE_PANEL = Shape(1 / 6, 10 * YEAR)
OHLCV_PANEL = Shape(1 / 6, 10 * YEAR, FIELDS)
CROSS_SECTION = Shape(1, 20, ends_anywhere=True)
ONE_INSTRUMENT = Shape(None, 20 * YEAR, FIELDS)
DECISION = Shape(1 / 6, YEAR)
WHOLE_MARKET = Shape(1, 20 * YEAR)
NEWEST_CLOSES = Shape(1, 1)
CORRECTABLE_BARS = Shape(1, MONTH, FIELDS)


def reads(market: Market, shape: Shape, on: int | None = None) -> Iterator[Read]:
    """Endless reads, each at a new time and of a new selection; all on the day `on`, if given."""
    rng = np.random.default_rng([market.seed, shape.days, len(shape.fields), on or 0])
    while True:
        today = int(rng.choice(market.live_days)) if on is None else on
        as_of = market.time_on(today, rng.uniform(RESTATEMENT_HOUR, 24))  # the day's deliveries are in
        last = int(rng.integers(shape.days, today)) if shape.ends_anywhere else today
        yield _read(market, shape, as_of, rng.choice(market.everyone, shape.width(market), replace=False), last)


def walk(market: Market, number: int) -> Walk:
    """Each walk has a universe of its own, in which a hundredth of the members are replaced every month."""
    rng = np.random.default_rng([market.seed, number])
    shuffled = [int(instrument) for instrument in rng.permutation(market.everyone)]
    width = DECISION.width(market)
    joined, waiting = dict.fromkeys(shuffled[:width], market.days[0]), shuffled[width:]
    ranges, decisions = [], []
    for day in market.live_days:
        if day % MONTH == 0:
            for leaver in list(joined)[: min(max(1, width // 100), len(waiting))]:
                ranges.append((market.symbols[leaver], joined.pop(leaver), market.days[day]))
                joined[waiting.pop()] = market.days[day]
        days_end = market.time_on(day, 24) - timedelta(microseconds=1)
        decisions.append(_read(market, DECISION, days_end, np.array(list(joined)), day))
    ranges += [(market.symbols[member], start, pd.NaT) for member, start in joined.items()]
    return Walk(f"u{number}", pd.DataFrame(ranges, columns=["symbol", "start", "end"]), decisions)


def _read(market: Market, shape: Shape, as_of: datetime, instruments: np.ndarray, last: int) -> Read:
    days = market.days[last + 1 - shape.days : last + 1]
    return Read(as_of, market.symbols[np.sort(instruments)].tolist(), days, shape.fields)
