"""pit, through its public interface and with its defaults."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import pandas as pd

import pit
from benchmarks import truth
from benchmarks.market import CALENDAR, Delivery, Market
from benchmarks.systems.base import System
from benchmarks.workload import DECISION, Read, Walk

SOURCE = "sim"
LEDGER = "store.db"


def connect(folder: Path, url: str | None = None) -> "pit.Store":
    """A store whose index is in `folder`, away from the user's; so is its ledger, unless `url` is given."""
    os.environ["PIT_INDEX"] = str(folder / "index")
    return pit.connect(url or str(folder / LEDGER), create=True)


class Pit(System):
    """The default read on SQLite: resolved, decoded, clean and adjusted. It looks up a universe's members itself."""

    package = "pit-store"
    promises = staticmethod(truth.adjusted)

    def __init__(self, folder: Path, market: Market, url: str | None = None) -> None:
        super().__init__(folder, market)
        self.store = connect(folder, url)
        self.head: int | None = None  # the last delivery's commit

    def load_history(self, day: int) -> None:
        """Every action, then every bar, up to `day`."""
        history = self.market.history(day)
        self.add_actions(self.market.actions(0, day), history.known_at)
        self.backfill(history)

    def backfill_csv(self, path: Path, delivery: Delivery) -> None:
        self._load(path, delivery)

    def deliver(self, delivery: Delivery) -> None:
        self._load(delivery.bars, delivery)

    def add_actions(self, actions: pd.DataFrame, known_at: datetime) -> None:
        if len(actions):
            self.store.load.actions(actions, source=SOURCE, basis="raw", known_at=known_at)

    def add_universe(self, walk: Walk) -> None:
        self.store.load.members(walk.members, universe=walk.universe, source=SOURCE, known_at=walk.reads[-1].as_of)

    def read(self, read: Read, commit: int | None = None) -> pd.DataFrame:
        bars = self.store.as_of(read.as_of, commit=commit).bars(read.symbols).between(read.days[0], read.days[-1])
        if len(read.symbols) == 1:
            return bars.to_pandas()
        return bars.panel(read.fields[0] if len(read.fields) == 1 else list(read.fields))

    def walk(self, walk: Walk) -> Iterator[pd.DataFrame]:
        for day in self.store.replay(walk.reads[0].as_of.date(), walk.reads[-1].as_of.date(), calendar=CALENDAR):
            yield day.bars(day.universe(walk.universe)).last(DECISION.days).panel("close")

    def tidy(self) -> None:
        self.store.index.build()

    def close(self) -> None:
        self.store.close()

    def _load(self, data: pd.DataFrame | Path, delivery: Delivery) -> None:
        self.head = self.store.load.bars(
            data, source=SOURCE, calendar=CALENDAR, basis=delivery.basis, known_at=delivery.known_at
        ).commit
