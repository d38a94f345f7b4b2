"""Reads at an old pin and after many small deliveries, against the same reads after one delivery."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from benchmarks import workload
from benchmarks.market import FIELDS, MONTH, YEAR, Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.systems.pit_store import Pit
from benchmarks.timing import Effort, checked_then_timed, progress

INSTRUMENTS = 600
DELIVERIES = 2500
DAYS = 10 * YEAR
PANEL = workload.Shape(5 / 6, DAYS)
SHAPES = {"Close panel, {width} x 10 years": PANEL, "One instrument, 10 years": workload.Shape(None, DAYS, FIELDS)}
SLOWDOWN_LIMIT = 2


def measure(setting: Setting) -> Iterator[Finding]:
    market = Market(setting.instruments(INSTRUMENTS), DELIVERIES, history=DAYS)
    with closing(Pit(setting.folder("at-once"), market)) as at_once:
        at_once.load_history(market.last_day)
        last_in_one = _time_reads(at_once, market.last_day, setting.effort)
    with closing(Pit(setting.folder("daily"), market)) as daily:
        daily.load_history(market.backfill_day)
        pin = daily.head
        first_in_one = _time_reads(daily, market.backfill_day, setting.effort)
        _deliver_daily(daily)
        first_at_pin = _time_reads(daily, market.backfill_day, setting.effort, pin)
        last_in_many = _time_reads(daily, market.last_day, setting.effort)
    yield from _compared(first_in_one, first_at_pin, f"at a pin {DELIVERIES:,} deliveries old")
    yield from _compared(last_in_one, last_in_many, f"after {DELIVERIES:,} daily deliveries")


def _deliver_daily(system: Pit) -> None:
    """With a read every month, so that the index grows as it does in use and is not built once at the end."""
    market = system.market
    for first in market.live_days[::MONTH]:
        last = min(first + MONTH - 1, market.last_day)
        for day in range(first, last + 1):
            system.deliver(delivery := market.daily(day))
        system.add_actions(market.actions(first, last), delivery.known_at)
        read = next(workload.reads(market, workload.CORRECTABLE_BARS, on=last))
        system.check(system.read(read), read)
        if first % YEAR < MONTH:
            progress(f"  {last - market.backfill_day} deliveries")


def _time_reads(system: Pit, day: int, effort: Effort, commit: int | None = None) -> dict[str, list[float]]:
    market, ask = system.market, partial(system.read, commit=commit)
    system.read(next(workload.reads(market, workload.Shape(1, DAYS), on=day)), commit)  # warms every instrument
    return {
        title.format(width=shape.width(market)): checked_then_timed(
            ask, system.check, workload.reads(market, shape, on=day), effort
        )
        for title, shape in SHAPES.items()
    }


def _compared(in_one: dict[str, list[float]], later: dict[str, list[float]], when: str) -> Iterator[Finding]:
    for title in in_one:
        yield (base := median_time(f"{title}, from one delivery", in_one[title]))
        yield median_time(f"The same read {when}", later[title], SLOWDOWN_LIMIT * base.value)
