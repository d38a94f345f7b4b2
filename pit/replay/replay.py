"""`store.replay(...)`."""

from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any, TypeVar

import pandas as pd

from pit import times
from pit.bars.frames import time_index
from pit.bars.index import Index
from pit.errors import InputError
from pit.ledger.commits import Ledger
from pit.reference import pins
from pit.reference.viewpoint import Symbols, Viewpoint
from pit.replay.bars import ReplayedBars
from pit.replay.decisions import Decisions
from pit.replay.rates import ReplayedRates
from pit.replay.schedule import scheduled
from pit.replay.universe import ReplayedUniverse
from pit.times import When
from pit.view import View

T = TypeVar("T")


class Replay:
    """Iterate over it for a view at each decision time. Its own queries give a row for each."""

    def __init__(
        self,
        ledger: Ledger,
        index: Index,
        store: Any,
        pin: Viewpoint,
        start: When | None,
        end: When | None,
        calendar: str | None,
        every: str | Iterable[When],
        at: str | timedelta,
    ) -> None:
        now = max(times.now(), pin.commit.recorded_at)
        schedule = scheduled(pin, start, end, calendar, every, at, now)
        self._index, self._store = index, store
        self._decisions = Decisions(
            schedule, lambda cutoff: pins.pinned(ledger, pin.commit, cutoff, pin.knowledge.backfill), pin
        )

    @property
    def commit(self) -> int:
        """The pin of all its views."""
        return self._decisions.last.commit.number

    @property
    def times(self) -> pd.DatetimeIndex:
        """Of its decisions, in UTC."""
        return time_index(self._decisions.schedule.cutoffs, 0)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The labels of its frames' rows: each decision's trading day; or its time, if times were given."""
        return self._decisions.index()

    def __len__(self) -> int:
        return len(self._decisions.schedule.cutoffs)

    def __iter__(self) -> Iterator[View]:
        for cutoff in self._decisions.schedule.cutoffs.tolist():
            yield View(self._decisions.at(cutoff), self._index, self._store)

    def map(self, function: Callable[[View], T], *, cluster: Any = None) -> list[T]:
        """What a function gives for each view, in order. `cluster` is a Dask client, a cluster or its address."""
        if not callable(function):
            raise InputError(f"{function!r:.80} is not a function. Give one that takes a view.")
        if cluster is None:
            return [function(view) for view in self]
        from pit.cluster.replay import mapped

        return mapped(function, self._decisions.last, self._decisions.schedule.cutoffs.tolist(), cluster)

    def universe(self, name: str, source: str | None = None) -> ReplayedUniverse:
        """Its members at each decision."""
        return ReplayedUniverse(self._decisions, name, source)

    def bars(
        self, symbols: Symbols | ReplayedUniverse, source: str | None = None, interval: str | None = None
    ) -> ReplayedBars:
        """With a replayed universe, each row has only that time's members."""
        return ReplayedBars(self._decisions, self._index, symbols, source, interval)

    def rates(self, series: str | Iterable[str], source: str | None = None) -> ReplayedRates:
        """Their values at each decision."""
        return ReplayedRates(self._decisions, series, source)

    def __repr__(self) -> str:
        return f"<pit replay of {len(self):,} decisions at commit {self.commit}>"
