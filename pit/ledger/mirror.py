"""The small tables, held in memory. Rows never change, so each is fetched once and serves every pin."""

from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import Table, select

from pit.ledger import schema
from pit.ledger.checkpoints import Checkpoints
from pit.ledger.database import Database
from pit.ledger.rows import LOCK, fetch_rows, row_type
from pit.ledger.summaries import Summaries

__all__ = ["Mirror", "Snapshot", "row_type"]

T = TypeVar("T")
_commit_of = itemgetter(1)
_KEPT_PER_NAME = 4


class Mirror:
    """A writer's uncommitted rows are here too, under a commit number that no view has yet."""

    def __init__(self, database: Database, checkpoints: Checkpoints | None = None) -> None:
        """With no checkpoints, all comes from the database."""
        self.database, self.checkpoints = database, checkpoints or Checkpoints()
        self._summaries = Summaries(database, self.checkpoints)
        self._rows: dict[str, list[Any]] = {table.name: [] for table in schema.content() if table.info["mirrored"]}
        self._through = dict.fromkeys(self._rows, -1)
        del self._rows[schema.delivery.name]
        self._derived: dict[Hashable, OrderedDict[Hashable, Any]] = {}

    def rows(self, table: Table, commit: int) -> list[Any]:
        """The shared list, which has at least the rows up to this commit."""
        rows = self._rows[table.name]
        if self._through[table.name] < commit:
            query = select(table).where(table.c.id > len(rows), table.c.commit <= commit).order_by(table.c.id)
            fetched = fetch_rows(self.database, table, query)
            with LOCK:
                last = rows[-1].id if rows else 0
                rows += [row for row in fetched if row.id > last]
                self._through[table.name] = max(commit, self._through[table.name])
        return rows

    def summaries(self, commit: int) -> Summaries:
        """What `rows` is for the other tables."""
        if self._through[name := schema.delivery.name] < commit:
            self._summaries.fetch_through(commit)
            with LOCK:
                self._through[name] = max(commit, self._through[name])
        self._summaries.save(commit)
        return self._summaries

    def advance(self, commit: int) -> None:
        """This process made the commit, so the tables that were up to date still are."""
        with LOCK:
            self._through |= {name: commit for name, through in self._through.items() if through == commit - 1}

    def forget(self, table: Table, first_id: int) -> None:
        """Drop the rows from this one on, which were rolled back."""
        with LOCK:
            if table is schema.delivery:
                self._summaries.forget(first_id)
            elif table.info["mirrored"]:
                del self._rows[table.name][first_id - 1 :]
            self._derived = {}

    def renewed(self, name: Hashable, build: Callable[[Any], T]) -> T:
        """For a value that can tell for itself how much of the last one still holds."""
        with LOCK:
            kept = self._derived.setdefault(name, OrderedDict())
        kept[None] = value = build(kept.get(None))
        return value

    def derived(self, name: Hashable, version: Hashable, build: Callable[[Any], T]) -> T:
        """`version` must say all that the value depends on. `build` is given the last value used, to start from."""
        with LOCK:
            kept = self._derived.setdefault(name, OrderedDict())
            if version in kept:
                kept.move_to_end(version)
                found: T = kept[version]
                return found
            latest = next(reversed(kept.values()), None)
        value = build(latest)
        with LOCK:
            kept[version] = value
            if len(kept) > _KEPT_PER_NAME:
                kept.popitem(last=False)
        return value


@dataclass(frozen=True)
class Snapshot:
    """The ledger up to one commit."""

    mirror: Mirror
    commit: int
    pending: bool = False  # whether that commit is still being written

    def shared_rows(self, table: Table) -> list[Any]:
        """The rows by id - 1, which may go on past this commit."""
        return self.mirror.rows(table, self.commit - self.pending)

    @property
    def summaries(self) -> Summaries:
        """The deliveries, which may go on past this commit."""
        return self.mirror.summaries(self.commit - self.pending)

    def count(self, table: Table) -> int:
        if table is schema.delivery:
            return self.summaries.count(self.commit)
        return bisect_right(self.shared_rows(table), self.commit, key=_commit_of)

    def rows(self, table: Table, skip: int = 0) -> list[Any]:
        if table is schema.delivery:
            return self.summaries.rows(list(range(skip + 1, self.count(table) + 1)))
        return self.shared_rows(table)[skip : self.count(table)]

    def add(self, table: Table, rows: list[Any]) -> None:
        """For the writer of this commit."""
        (self.summaries if table is schema.delivery else self.shared_rows(table)).extend(rows)
