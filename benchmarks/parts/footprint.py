"""Bytes for each bar, after the comparison's backfill and after all its deliveries."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from benchmarks import workload
from benchmarks.market import DELIVERIES, INSTRUMENTS, Market
from benchmarks.parts.finding import Finding, Setting
from benchmarks.systems.pit_store import LEDGER, Pit

LIMIT = 20


def measure(setting: Setting) -> Iterator[Finding]:
    market = Market(setting.instruments(INSTRUMENTS), DELIVERIES)
    with closing(Pit(setting.scratch, market)) as system:
        system.load_history(market.backfill_day)
        yield from _sizes(system, market.backfill_day, "after the backfill")
        for day in market.live_days:
            system.deliver_day(day)
        yield from _sizes(system, market.last_day, f"after {DELIVERIES} daily deliveries and a restatement")


def _sizes(system: Pit, day: int, when: str) -> Iterator[Finding]:
    """Each bar counts once, so its revisions add to its cost."""
    system.tidy()
    read = next(workload.reads(system.market, workload.CLOSE_PANEL, on=day))
    system.check(system.read(read), read)
    with closing(sqlite3.connect(system.folder / LEDGER)) as ledger:
        (blocks,) = ledger.execute("SELECT sum(size) FROM block").fetchone()
        (whole,) = ledger.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    bars = len(system.market.symbols) * (day + 1)
    yield Finding(f"The ledger's blocks for {bars:,} bars, {when}", blocks / bars, "bytes a bar", LIMIT)
    yield Finding("The whole SQLite file, with the kept deliveries", whole / bars, "bytes a bar")
    yield Finding("The index", system.store.index.size() / bars, "bytes a bar")
