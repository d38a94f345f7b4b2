"""Commits: finding one, and writing the next."""

import getpass
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from blake3 import blake3
from sqlalchemy import ColumnElement, Connection, NestedTransaction, Table, Text, func, select
from sqlalchemy.exc import SQLAlchemyError

from pit.errors import InputError, StoreError
from pit.ledger import schema
from pit.ledger.database import Database
from pit.ledger.hashing import encode_each, hash_commit, hashed_part, new_hasher
from pit.ledger.mirror import Mirror, Snapshot
from pit.ledger.rows import LOCK, row_type

_HEAD = 'SELECT id, recorded_at, hash FROM "commit" ORDER BY id DESC LIMIT 1'


class Commit(NamedTuple):
    number: int
    recorded_at: int
    hash: bytes


class _Added(NamedTuple):
    table: Table
    first_id: int
    hasher: blake3  # of these rows, and those that the commit added to the table before them


@dataclass
class Writer:
    """One commit in the making."""

    ledger: "Ledger"
    mirror: Mirror
    connection: Connection
    parent: Commit
    notes: list[str] = field(default_factory=list)
    done_before: int | None = None  # the commit that already has this one's key
    afterwards: list[Callable[[], object]] = field(default_factory=list)
    added: list[_Added] = field(default_factory=list)
    last_time: int = 0
    dry_run: bool = False  # whether what is being added now is sure to be rolled back
    hash: bytes | None = None  # once it is sealed
    process: int = field(default_factory=os.getpid)

    @property
    def number(self) -> int:
        return self.parent.number + 1

    def snapshot(self) -> Snapshot:
        """The ledger with what has been added so far."""
        return Snapshot(self.mirror, self.number, pending=True)

    def now(self) -> int:
        """Strictly rising, even if the clock is set back."""
        clock = self.ledger.database.dialect.clock(self.connection)
        self.last_time = max(clock, self.parent.recorded_at + 1, self.last_time + 1)
        return self.last_time

    def next_id(self, table: Table) -> int:
        if not table.info["mirrored"]:
            return (self.connection.scalar(select(func.max(table.c.id))) or 0) + 1
        return self.snapshot().count(table) + 1

    def add(self, table: Table, values: Sequence[Mapping[str, Any]]) -> range:
        """Returns the rows' ids."""
        first_id = self.next_id(table) if values else 0
        ids = range(first_id, first_id + len(values))
        self.add_columns(table, ids, [[row.get(name) for row in values] for name in table.columns.keys()[2:]])
        return ids

    def add_columns(self, table: Table, ids: range, own: Sequence[Sequence[Any]]) -> None:
        """`own` has the columns that follow `id` and `commit`."""
        if not ids:
            return
        columns = [ids, [self.number] * len(ids), *own]
        earlier = next((each.hasher for each in reversed(self.added) if each.table is table), None)
        hasher = new_hasher() if earlier is None else earlier.copy()
        hasher.update(b"".join(encode_each(columns[hashed_part(table.columns.keys())])))
        self._insert(table, columns)
        self.added.append(_Added(table, ids[0], hasher))  # first, so that Ctrl-C leaves none unaccounted
        if table.info["mirrored"]:
            self.snapshot().add(table, list(map(row_type(table), *columns)))

    def _insert(self, table: Table, columns: Sequence[Sequence[Any]]) -> None:
        given = {}
        for column, values in zip(table.columns, columns, strict=True):
            if isinstance(column.type, Text):
                _refuse_nul(values)
            if values[0] is not None or values.count(None) < len(values):  # passing a null is slow
                given[column.name] = values
        self.ledger.database.require_lock(self.connection)
        rows = list(zip(*given.values(), strict=True))
        self.ledger.database.dialect.insert(self.connection, table.name, rows, tuple(given))

    @contextmanager
    def step(self, keep: bool = True) -> Iterator[None]:
        """All or nothing, inside a commit that goes on either way."""
        database, additions, notes = self.ledger.database, len(self.added), len(self.notes)
        with database.reading() as connection:  # which explains its errors
            database.require_lock(connection)
            savepoint, dry_run = connection.begin_nested(), self.dry_run
            try:
                self.dry_run |= not keep
                yield
                if keep:
                    savepoint.commit()
            except BaseException:
                keep = False
                raise
            finally:
                self.dry_run = dry_run
                if not keep:
                    self.forget(additions)
                    del self.notes[notes:]
                    self._roll_back(savepoint)

    def _roll_back(self, savepoint: NestedTransaction) -> None:
        """If the step's rows cannot be taken back, the whole transaction is ended, so that they are never committed."""
        undone = False
        try:
            with suppress(SQLAlchemyError):  # the error that led here says more
                if savepoint.is_active:
                    savepoint.rollback()
                    undone = True
        finally:
            if not undone:
                self.connection.invalidate()

    def forget(self, kept: int = 0) -> None:
        while len(self.added) > kept:
            table, first_id, _ = self.added[-1]
            self.mirror.forget(table, first_id)
            self.added.pop()

    def seal(self, note: str, key: str | None, author: str | None) -> None:
        self.ledger.database.uploads().wait()
        self.ledger.database.require_lock(self.connection)
        hashers = {each.table.name: each.hasher for each in self.added}
        row = {
            "id": self.number,
            "recorded_at": self.now(),
            "author": author or current_user(),
            "note": note,
            "key": key,
            "previous_hash": self.parent.hash,
        }
        sealed = hash_commit(row, {name: hasher.digest() for name, hasher in hashers.items()})
        self._insert(schema.commit, [[value] for value in row_type(schema.commit)(**row, hash=sealed)])
        self.hash = sealed


def _refuse_nul(texts: Sequence[str | None]) -> None:
    for text in set(texts):
        if text and "\0" in text:
            raise InputError(f"{text[:80]!r} holds a NUL character, which cannot be stored. Remove it.")


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.mirror = Mirror(database)
        self._newest: Commit | None = None
        self._thread = threading.local()
        self._pending: Writer | None = None  # whose uncommitted rows may be in the mirror

    @property
    def writer(self) -> Writer | None:
        """The commit that this thread is making, if any."""
        writer: Writer | None = getattr(self._thread, "writer", None)
        return writer if writer is not None and writer.process == os.getpid() else None  # not a forked parent's

    def head(self) -> Commit:
        seen = self._newest
        head = Commit(*self.database.poll(_HEAD))
        if head != seen:
            if (pending := self._pending) is not None and head.number >= pending.number and head.hash != pending.hash:
                self._abandon_mirror(pending)
            if seen is not None and self.find(schema.commit.c.id == seen.number) != seen:
                raise StoreError(
                    f"The store {self.database.name} no longer has commit {seen.number} as it was: it has been "
                    "replaced or restored. Connect again, and check it with `pit verify`."
                )
            self._newest = head
        return head

    def _abandon_mirror(self, writer: Writer) -> None:
        """The writer lost the lock with its rows still in the mirror. Earlier views stop short of them, and keep it."""
        if self.mirror is writer.mirror:
            self.mirror = Mirror(self.database, self.mirror.checkpoints)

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
        writer = Writer(self, self.mirror, connection, Commit(-1, 0, os.urandom(32)))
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
        writer = None
        try:
            with self.database.writing() as connection:
                writer = self._begin(connection)
                try:
                    writer.dry_run = not keep
                    if key is not None and (earlier := self.find(schema.commit.c.key == key)):
                        writer.done_before = earlier.number
                    yield writer
                    if keep and writer.added:
                        writer.seal(note or "; ".join(list(dict.fromkeys(writer.notes))[:5]), key, author)
                        connection.commit()
                        writer.added.clear()
                        writer.mirror.advance(writer.number)
                        self._made(writer)
                finally:
                    self._end(writer)
        except StoreError as error:
            if writer is None or writer.hash is None or not self._was_committed(writer, error):
                raise
        finally:
            for task in writer.afterwards if writer else ():
                task()

    def _begin(self, connection: Connection) -> Writer:
        head = self.head()
        if (pending := self._pending) is not None and pending.hash != head.hash:
            self._abandon_mirror(pending)
        with LOCK:
            self._thread.writer = self._pending = writer = Writer(self, self.mirror, connection, head)
        return writer

    def _made(self, writer: Writer) -> None:
        """Its rows are in the mirror, so `head` must notice if a restore takes this commit away."""
        assert writer.hash is not None
        self._newest = Commit(writer.number, writer.last_time, writer.hash)

    def _end(self, writer: Writer) -> None:
        self._thread.writer = None
        if writer.hash is None:
            writer.forget()
        elif writer.added:  # it may have been committed, and be in use by another thread, or not
            self._abandon_mirror(writer)
        with LOCK:
            if self._pending is writer:
                self._pending = None

    def _was_committed(self, writer: Writer, error: StoreError) -> bool:
        """After COMMIT failed: it may only be its answer that was lost."""
        try:
            with self.database.writing():  # whoever has the lock knows that the earlier transaction is over
                found = self.find(schema.commit.c.id == writer.number)
        except StoreError:
            raise StoreError(
                f"{str(error).rstrip('.')}. Commit {writer.number} may or may not have been made. Run the same load "
                "or batch again when the store is back: a file or a key that is already there does nothing."
            ) from None
        return found is not None and found.hash == writer.hash


def current_user() -> str:
    with suppress(KeyError, OSError):
        return os.environ.get("PIT_AUTHOR") or getpass.getuser()
    return "unknown"
