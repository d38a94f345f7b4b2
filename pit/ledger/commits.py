"""Commits: finding one, and writing the next."""

import getpass
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, Text, func, select

from pit.errors import InputError, StoreError
from pit.ledger import schema
from pit.ledger.database import Database
from pit.ledger.hashing import encode_rows, hash_commit, hash_encoded
from pit.ledger.mirror import Mirror, Snapshot, row_type

_HEAD = 'SELECT id, recorded_at, hash FROM "commit" ORDER BY id DESC LIMIT 1'


class Commit(NamedTuple):
    number: int
    recorded_at: int
    hash: bytes


@dataclass
class Writer:
    """One commit in the making."""

    ledger: "Ledger"
    connection: Connection
    parent: Commit
    notes: list[str] = field(default_factory=list)
    done_before: int | None = None  # the commit that already has this one's key
    afterwards: list[Callable[[], object]] = field(default_factory=list)
    added: list[tuple[Table, int, bytes]] = field(default_factory=list)  # how many rows, and their encoding
    last_time: int = 0

    @property
    def number(self) -> int:
        return self.parent.number + 1

    def snapshot(self) -> Snapshot:
        """The ledger with what has been added so far."""
        return Snapshot(self.ledger.mirror, self.number, pending=True)

    def now(self) -> int:
        """Strictly rising, even if the clock is set back."""
        clock = self.ledger.database.dialect.clock(self.connection)
        self.last_time = max(clock, self.parent.recorded_at + 1, self.last_time + 1)
        return self.last_time

    def next_id(self, table: Table) -> int:
        if not table.info["mirrored"]:
            return (self.connection.scalar(select(func.max(table.c.id))) or 0) + 1
        return len(self.snapshot().shared_rows(table)) + 1

    def add(self, table: Table, values: Sequence[Mapping[str, Any]]) -> list[Any]:
        if not values:
            return []
        make = row_type(table)
        rows = [
            make(number, self.number, *map(row.get, make._fields[2:]))
            for number, row in enumerate(values, self.next_id(table))
        ]
        self.add_rows(table, rows)
        return rows

    def add_rows(self, table: Table, rows: list[Any]) -> None:
        """They have their ids and this commit's number."""
        if rows:
            self.insert(table, rows)
            if table.info["mirrored"]:
                self.snapshot().shared_rows(table).extend(rows)
            self.added.append((table, len(rows), encode_rows(rows)))

    def insert(self, table: Table, rows: list[Any]) -> None:
        for at in (at for at, column in enumerate(table.columns) if isinstance(column.type, Text)):
            for text in (text for text in set(map(itemgetter(at), rows)) if text and "\0" in text):
                raise InputError(f"{text[:80]!r} holds a NUL character, which cannot be stored. Remove it.")
        self.ledger.database.dialect.insert(self.connection, table.name, rows, rows[0]._fields)

    @contextmanager
    def step(self, keep: bool = True) -> Iterator[None]:
        """All or nothing, inside a commit that goes on either way."""
        additions, notes = len(self.added), len(self.notes)
        savepoint = self.connection.begin_nested()
        try:
            yield
        except BaseException:
            keep = False
            raise
        finally:
            if keep:
                savepoint.commit()
            else:
                self.forget(additions)
                del self.notes[notes:]
                savepoint.rollback()

    def forget(self, kept: int = 0) -> None:
        while len(self.added) > kept:
            table, count, _ = self.added.pop()
            self.ledger.mirror.forget(table, count)

    def seal(self, note: str, key: str | None, author: str | None) -> None:
        tables: dict[str, list[bytes]] = {}
        for table, _, encoded in self.added:
            tables.setdefault(table.name, []).append(encoded)
        row = {"id": self.number, "recorded_at": self.now(), "author": author or _user(), "note": note, "key": key}
        row["previous_hash"] = self.parent.hash
        row["hash"] = hash_commit(row, {name: hash_encoded(parts) for name, parts in tables.items()})
        self.insert(schema.commit, [row_type(schema.commit)(**row)])


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.mirror = Mirror(database)
        self._newest: Commit | None = None
        self._thread = threading.local()

    @property
    def writer(self) -> Writer | None:
        """The commit that this thread is making, if any."""
        return getattr(self._thread, "writer", None)

    def head(self) -> Commit:
        seen = self._newest
        head = Commit(*self.database.poll(_HEAD))
        if head != seen:
            if seen is not None and self.find(schema.commit.c.id == seen.number) != seen:
                raise StoreError(
                    f"The store {self.database.name} no longer has commit {seen.number} as it was: it has been "
                    "replaced or restored. Connect again, and check it with `pit verify`."
                )
            self._newest = head
        return head

    def numbered(self, number: int) -> Commit:
        def fetch(_: object) -> Commit:
            if (found := self.find(schema.commit.c.id == number)) is None:
                raise StoreError(f"Commit {number} is missing from {self.database.name}. Run `pit verify`.")
            return found

        return self.mirror.derived("commit", number, fetch)

    def find(self, condition: ColumnElement[bool]) -> Commit | None:
        """The last commit that meets the condition."""
        columns = schema.commit.c
        query = select(columns.id, columns.recorded_at, columns.hash).where(condition)
        rows = self.database.fetch(query.order_by(columns.id.desc()).limit(1))
        return Commit(*rows[0]) if rows else None

    def begin_chain(self, connection: Connection, furnish: Callable[[Writer], None]) -> None:
        """Commit 0 is the new store. Its random parent makes its hash the store's identity."""
        writer = Writer(self, connection, Commit(-1, 0, os.urandom(32)))
        furnish(writer)
        writer.seal("Create the store", None, None)
        writer.forget()  # they are fetched again once they are committed

    def when_written(self, task: Callable[[], object]) -> None:
        """Run a task now; or, in a thread that is writing, once that commit is made or given up."""
        if (writer := self.writer) is None:
            task()
        else:
            writer.afterwards.append(task)

    @contextmanager
    def write(
        self, note: str | None = None, key: str | None = None, author: str | None = None, keep: bool = True
    ) -> Iterator[Writer]:
        """Make a commit, if anything is added. Inside another `write` in the same thread, join that one."""
        if (writer := self.writer) is not None:
            if key is not None:
                raise InputError(f"The batch {key!r} is inside another batch. Only the outer one can have a key.")
            with writer.step(keep):
                yield writer
            return
        afterwards: list[Callable[[], object]] = []
        try:
            with self.database.writing() as connection:
                self._thread.writer = writer = Writer(self, connection, self.head(), afterwards=afterwards)
                try:
                    if key is not None and (earlier := self.find(schema.commit.c.key == key)):
                        writer.done_before = earlier.number
                    yield writer
                    if keep and writer.added:
                        writer.seal(note or "; ".join(list(dict.fromkeys(writer.notes))[:5]), key, author)
                        connection.commit()
                        writer.added.clear()
                        self.mirror.advance(writer.number)
                finally:
                    self._thread.writer = None
                    writer.forget()  # while the lock is still held
        finally:
            for task in afterwards:
                task()


def _user() -> str:
    with suppress(KeyError, OSError):
        return os.environ.get("PIT_AUTHOR") or getpass.getuser()
    return "unknown"
