"""The whole battery against a backfill, a run after one daily delivery, and reads with many operations logged."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

import pit
from benchmarks import workload
from benchmarks.market import FIELDS, INSTRUMENTS, MONTH, YEAR, Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.systems.pit_store import LEDGER, Pit
from benchmarks.timing import Effort, checked_then_timed, progress, timed

OPERATIONS = 10_000
DAILY_RUNS = 3
SLOWDOWN_LIMIT = 1.25
SHAPES = {
    "Close panel, {width} x 10 years": workload.Shape(1 / 6, 10 * YEAR),
    "One instrument, 10 years": workload.Shape(None, 10 * YEAR, FIELDS),
}


def measure(setting: Setting) -> Iterator[Finding]:
    market, folder = Market(setting.instruments(INSTRUMENTS), 2 * DAILY_RUNS + 2), setting.folder("store")
    with closing(Pit(folder, market)) as system:
        history = market.history(market.backfill_day)
        system.add_actions(market.actions(0, market.backfill_day), history.known_at)
        backfill, _ = timed(system.backfill, history)
        del history
        yield Finding(
            f"Backfill of {len(market.symbols):,} x 20 years, without its actions or the index", backfill, "s"
        )
        seconds, report = timed(system.store.quality.validate)
        assert report.judged == len(market.symbols)
        yield Finding("The whole battery, building the index", seconds, "s", 3 * backfill)
        yield Finding("Datasets that it fails", float((report.states["state"] != "clean").sum()), "datasets", 0)
        daily = []
        for day in market.live_days[:DAILY_RUNS]:
            system.deliver(delivery := market.daily(day))
            system.add_actions(market.actions(day, day), delivery.known_at)
            seconds, report = timed(system.store.quality.validate)
            assert report.judged == len(market.symbols)
            daily.append(seconds)
        yield Finding("A run after one daily delivery", float(np.median(daily)), "s", 0.3 * backfill)
        system.deliver(market.daily(day := day + 1))
        with pit.connect(folder / LEDGER) as fresh:
            yield Finding("The same on a new connection", timed(fresh.quality.validate)[0], "s", 0.3 * backfill)
        system.add_actions(market.actions(day, day), market.daily(day).known_at)
        before = _time_reads(system, day - 2, setting.effort)
        count = setting.instruments(OPERATIONS)
        yield Finding("Logging one operation", 1000 * timed(_clean, system, count)[0] / count, "ms")
        for title, seconds in _time_reads(system, day - 2, setting.effort).items():
            yield (base := median_time(title, before[title]))
            yield median_time(f"The same with {count:,} operations logged", seconds, SLOWDOWN_LIMIT * base.value)


def _clean(system: Pit, count: int) -> None:
    """In the first years, which the reads leave out, so that their answers can still be checked."""
    market, store, rng = system.market, system.store, np.random.default_rng(1)
    with store.batch():
        for number, day in enumerate(rng.integers(MONTH, 5 * YEAR, count).tolist()):
            symbol, said = market.symbols[number % len(market.symbols)], {"reason": "benchmark"}
            week = market.days[day], market.days[day + 4]
            if number % 3 == 0:
                store.clean.blank(symbol, *week, fields="open", **said)
            elif number % 3 == 1:
                store.clean.rescale(symbol, *week, factor=1.01, **said)
            else:
                store.clean.drop(symbol, market.days[5 * YEAR + 10 + number // len(market.symbols)], **said)
            if number % 1000 == 999:
                progress(f"  {number + 1:,} operations")


def _time_reads(system: Pit, day: int, effort: Effort) -> dict[str, list[float]]:
    market = system.market
    system.tidy()
    system.read(next(workload.reads(market, workload.Shape(1, YEAR), on=day)))  # warms every instrument
    return {
        title.format(width=shape.width(market)): checked_then_timed(
            system.read, system.check, workload.reads(market, shape, on=day), effort
        )
        for title, shape in SHAPES.items()
    }
