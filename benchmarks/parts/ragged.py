"""Reads of a market with listings, delistings and halts, against the same reads of one with none."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from benchmarks import workload
from benchmarks.market import INSTRUMENTS, YEAR, Delivery, Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.rows import READS, ROWS
from benchmarks.systems.pit_store import Pit
from benchmarks.timing import Effort, timed

LISTED_LATE, DELISTED, HALTED = 0.5, 0.3, 0.25  # shares of the instruments
DAYS_HALTED = 0.002


def measure(setting: Setting) -> Iterator[Finding]:
    market = Market(setting.instruments(INSTRUMENTS), YEAR)
    whole = market.history(market.last_day)
    for name, delivery in (("whole", whole), ("ragged", _ragged(market, whole))):
        with closing(Pit(setting.folder(name), market)) as system, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of members with no bars
            system.add_actions(market.actions(0, market.last_day), whole.known_at)
            system.deliver(delivery)
            system.read(next(workload.reads(market, workload.WHOLE_MARKET)))
            for row in READS:
                yield median_time(f"{ROWS[row].describe(market)}, {name}", _seconds(system, row, setting.effort))


def _ragged(market: Market, whole: Delivery) -> Delivery:
    rng, count, length = np.random.default_rng(market.seed), len(market.symbols), len(market.days)
    first = rng.integers(length - 2 * YEAR, size=count) * (rng.random(count) < LISTED_LATE)
    end = np.where(rng.random(count) < DELISTED, rng.integers(first + YEAR, length), length)
    halts = (rng.random((count, length)) < DAYS_HALTED) & (rng.random((count, 1)) < HALTED)
    day = np.arange(length)
    trades = (day >= first[:, None]) & (day < end[:, None]) & ~halts
    return replace(whole, bars=whole.bars[trades.ravel()])


def _seconds(system: Pit, row: str, effort: Effort) -> list[float]:
    if row == "walk":
        system.add_universe(walk := workload.walk(system.market, 0))
        return effort.take(timed(lambda: sum(map(len, system.walk(walk))))[0] for _ in range(3))
    reads = list(islice(workload.reads(system.market, ROWS[row].shape), effort.repeats))
    return effort.take(timed(system.read, read)[0] for read in reads)
