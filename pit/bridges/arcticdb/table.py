"""Bringing one table up to date: an ArcticDB symbol, or a wide one for each field."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pit import times
from pit.bridges.arcticdb.kept import Mark, revisions_in
from pit.bridges.arcticdb.library import Version
from pit.bridges.arcticdb.revisions import NO_BARS, differences, joined, standing, whole_bars, with_confirmations
from pit.bridges.arcticdb.versions import Symbol
from pit.ledger.database import Database
from pit.reference.calendars import Calendar
from pit.reference.deliveries import Delivery
from pit.times import DAWN


@dataclass
class Table:
    database: Database
    symbols: list[Symbol]
    live: Mapping[str, list[Version]]  # what the library has now, of each of them
    deliveries: list[Delivery]  # what the store has
    backfill: bool

    @cached_property
    def _reached(self) -> Mark:
        return Mark.of(self.database, self.deliveries[-1]) if self.deliveries else Mark({})

    @cached_property
    def _agreed(self) -> int:
        """Up to when the store's history is still the library's. Pruning the oldest versions does not disturb that."""
        reached, agreed = self._reached, self._reached.through
        for name, versions in self.live.items():
            had = reached.versions.get(name, set())
            gone = had - {each.number for each in versions}
            deleted = [number for number in gone if versions and number > versions[0].number]  # and not just pruned
            if deleted:
                first_deleted = min(deleted)
                agreed = min(agreed, max(each.time for each in versions if each.number < first_deleted))
            agreed = min([agreed, *(each.time - 1 for each in versions if each.number not in had)])
        return agreed if agreed >= reached.since else DAWN

    @cached_property
    def overtaken(self) -> list[Delivery]:
        """Those that have a version which was deleted since. They are to be voided."""
        count = len(self.deliveries)
        if self._agreed < self._reached.through:
            while count and Mark.of(self.database, self.deliveries[count - 1]).through > self._agreed:
                count -= 1
        return self.deliveries[count:]

    @property
    def is_of_another_library(self) -> bool:
        return any(self._reached.contradicts(name, versions) for name, versions in self.live.items())

    @property
    def is_current(self) -> bool:
        return not self.overtaken and all(
            versions[-1].time <= self._agreed if versions else not self._reached.versions.get(name)
            for name, versions in self.live.items()
        )

    def news(self, calendar: Calendar, length: int) -> tuple[pd.DataFrame, Mark]:
        """The revisions that the store lacks, once the overtaken deliveries are void."""
        agreed, now, since = self._agreed, times.now(), self._reached.since
        parts = {symbol.wide_field or "": self._revisions(symbol, now) for symbol in self.symbols}
        rows = parts[""] if "" in parts else whole_bars(parts)
        if self.backfill and len(parts) > 1 and not self.deliveries:
            # A bar's earliest revision is the one assumed, so it waits for the first version of every field.
            since = max(versions[0].time for versions in self.live.values())
        rows = rows.assign(known_at=rows["known_at"].clip(lower=since))
        named = {each.time: f"{name} v{each.number}" for name, versions in self.live.items() for each in versions}
        rows = with_confirmations(rows, pd.Series(named, dtype=object).sort_index(), calendar, length)
        standing_ids = [each.id for each in self.deliveries[: len(self.deliveries) - len(self.overtaken)]]
        mark = Mark(
            {name: {each.number for each in versions} for name, versions in self.live.items()},
            max(versions[-1].time if versions else now for versions in self.live.values()),
            since,
            {name: [versions[0], versions[-1]] for name, versions in self.live.items() if versions},
            standing_ids[-1] if standing_ids else None,
        )
        return joined([self._kept(self.overtaken), rows[rows["known_at"] > agreed]]), mark

    def _revisions(self, symbol: Symbol, now: int) -> pd.DataFrame:
        """The bars that were agreed on, and each change since. ArcticDB does not say when a symbol was deleted."""
        versions, agreed = self.live[symbol.name], self._agreed
        last = next((each for each in reversed(versions) if each.time <= agreed), None)
        held = standing(self._kept(self.deliveries), symbol.wide_field) if last is None else symbol.bars(last)
        changes = list(symbol.changes(last, held, [each for each in versions if each.time > agreed]))
        if not versions:
            changes = [differences(held, NO_BARS).assign(known_at=now, arcticdb_version=f"{symbol.name} deleted")]
        return joined([held.assign(withdrawn=False, known_at=agreed, arcticdb_version=""), *changes])

    def _kept(self, deliveries: list[Delivery]) -> pd.DataFrame:
        rows = joined([revisions_in(self.database, delivery) for delivery in deliveries])
        return rows[rows["known_at"] <= self._agreed]
