"""Cold and warm reads, on SQLite and on PostgreSQL. Cold is a new connection and an empty index."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from benchmarks import workload
from benchmarks.market import INSTRUMENTS, Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.rows import ROWS
from benchmarks.systems.pit_store import Pit
from benchmarks.timing import checked_then_timed, timed
from tests.postgres_server import fresh_database, postgres_server

READS = (ROWS["one"], ROWS["close"])
POSTGRES_ALLOWANCE_MS = 1


def measure(setting: Setting) -> Iterator[Finding]:
    market = Market(setting.instruments(INSTRUMENTS), deliveries=1)
    with postgres_server() as server, fresh_database(server) as url:
        sqlite = _Database("SQLite", setting, market)
        postgres = _Database("PostgreSQL", setting, market, url)
        for row in READS:
            title = row.describe(market)
            yield from sqlite.cold(title, row.shape)
            yield from postgres.cold(title, row.shape)
        for row in READS:
            title = row.describe(market)
            yield (base := sqlite.warm(title, row.shape))
            yield postgres.warm(title, row.shape, base.value + POSTGRES_ALLOWANCE_MS)


class _Database:
    def __init__(self, name: str, setting: Setting, market: Market, url: str | None = None) -> None:
        self.name = name
        self.effort = setting.effort
        self.connect = partial(Pit, setting.folder(name), market, url)
        self.reads = partial(workload.reads, market, on=market.backfill_day)
        with closing(self.connect()) as system:
            system.load_history(market.backfill_day)
            system.store.index.build()
            self.whole_index = system.store.index.size()

    def cold(self, title: str, shape: workload.Shape) -> Iterator[Finding]:
        yield median_time(f"{title}, cold, {self.name}", self.effort.take(map(self._cold_seconds, self.reads(shape))))
        # What a read fetches goes into the index, so its size shows how much of the ledger was fetched.
        with closing(self.connect()) as system:
            yield Finding("Share of the index that it built", 100 * system.store.index.size() / self.whole_index, "%")

    def warm(self, title: str, shape: workload.Shape, limit_ms: float | None = None) -> Finding:
        with closing(self.connect()) as system:
            system.store.index.build()
            seconds = checked_then_timed(system.read, system.check, self.reads(shape), self.effort)
        return median_time(f"{title}, warm, {self.name}", seconds, limit_ms)

    def _cold_seconds(self, read: workload.Read) -> float:
        with closing(self.connect()) as system:
            system.store.index.clear()
        with closing(self.connect()) as system:
            seconds, answer = timed(system.read, read)
            system.check(answer, read)
        return seconds
