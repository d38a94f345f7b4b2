"""A store, and how to connect to one."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

import pandas as pd
from sqlalchemy import URL

from pit import catalog, curation, migrations, showing, times
from pit.bars.index import Index
from pit.board import Board
from pit.errors import InputError, StoreError
from pit.ledger import sqlite
from pit.ledger.bucket import Bucket
from pit.ledger.commits import Ledger
from pit.ledger.database import Database, parse_address, without_password
from pit.reference import kinds, pins  # noqa: F401 (the kinds complete the schema)
from pit.reference.calendar_records import note_library
from pit.reference.declarations import text
from pit.reference.pins import Pin
from pit.times import When
from pit.view import View

if TYPE_CHECKING:
    from pit.audit import Audit
    from pit.bars.upkeep import IndexUpkeep
    from pit.curation import Definitions
    from pit.fetch import Fetcher
    from pit.health import Health
    from pit.identity import IdentityDesk
    from pit.jobs import Jobs
    from pit.live import Live
    from pit.load.loader import Loader
    from pit.load.options import Declarable
    from pit.quality.cleaner import Cleaner
    from pit.quality.desk import Quality
    from pit.replay import Replay

_OPEN: "weakref.WeakValueDictionary[tuple[str, str], Store]" = weakref.WeakValueDictionary()
_UNPICKLED: dict[tuple[str, str], "Store"] = {}  # kept, since a worker is sent one view after another


def connect(
    url: str | os.PathLike[str] | None = None,
    *,
    create: bool = False,
    read_only: bool = False,
    blobs: str | None = None,
    index_limit: int | str | None = None,
    lock_timeout: float | None = None,
) -> "Store":
    """Open a SQLite file or a postgresql:// database; PIT_URL if neither is given.

    A store that is created with `blobs="s3://bucket/prefix"` keeps its bars and files there, and remembers it.
    """
    address = parse_address(named(url))
    if create and read_only:
        raise InputError("create=True writes, and read_only=True forbids it. Give one of them.")
    return Store(address, create, read_only, index_limit, lock_timeout, None if blobs is None else Bucket(blobs))


def named(url: str | os.PathLike[str] | None) -> str | os.PathLike[str]:
    """The address that was given, or else PIT_URL."""
    if url is not None:
        return url
    if not (default := os.environ.get("PIT_URL")):
        raise InputError("No store was named. Give a file or a postgresql:// address (--store), or set PIT_URL.")
    return default


@dataclass
class Batch:
    done_before: bool  # its key had been used, so nothing in it has any effect
    commit: int | None = None  # set when it ends, unless it added nothing


class Store:
    """Safe to share between threads. Make one with `pit.connect`."""

    def __init__(
        self,
        url: URL,
        create: bool,
        read_only: bool,
        index_limit: int | str | None,
        lock_timeout: float | None,
        bucket: Bucket | None,
    ) -> None:
        self._url = url
        self._database = database = Database(url, read_only, lock_timeout)
        try:
            if database.path is not None:
                sqlite.require_file(database.path, create)
            self._ledger = ledger = Ledger(database)
            migrations.prepare(ledger, create, note_library, bucket)
            self._id = ledger.numbered(0).hash[:8].hex()
            self._index = Index(self._id, database.path, index_limit)
            ledger.mirror.checkpoints.folder = self._index.folder
        except BaseException:
            database.close()
            raise
        self._board = Board(database, url, self._id)
        _OPEN[database.name, self._id] = self

    # Each is imported on first use, so that a command pays only for what it does.
    @cached_property
    def load(self) -> "Loader":
        """Files and frames, of every kind."""
        from pit.load.loader import Loader

        return Loader(self._ledger)

    @cached_property
    def fetch(self) -> "Fetcher":
        """Downloads from vendors."""
        from pit.fetch import Fetcher

        return Fetcher(self._ledger, self.load)

    @cached_property
    def define(self) -> "Definitions":
        """Calendars, continuous series and splices."""
        from pit.curation import Definitions

        return Definitions(self._ledger)

    @cached_property
    def identity(self) -> "IdentityDesk":
        """Renamings, mergers and matches."""
        from pit.identity import IdentityDesk

        return IdentityDesk(self._ledger)

    @cached_property
    def quality(self) -> "Quality":
        """Checks, findings and the gate."""
        from pit.quality.desk import Quality

        return Quality(self._ledger, self._index)

    @cached_property
    def clean(self) -> "Cleaner":
        """Cleaning operations."""
        from pit.quality.cleaner import Cleaner

        return Cleaner(self._ledger, self._index)

    @cached_property
    def audit(self) -> "Audit":
        """Traces, differences, evidence and verification."""
        from pit.audit import Audit

        return Audit(self._ledger, self._index, self)

    @cached_property
    def index(self) -> "IndexUpkeep":
        """The local index of bars."""
        from pit.bars.upkeep import IndexUpkeep

        return IndexUpkeep(self._ledger, self._index)

    @cached_property
    def live(self) -> "Live":
        """Capturing ticks, and mending gaps."""
        from pit.live import Live

        return Live(self._ledger, self._index, self._board)

    @cached_property
    def health(self) -> "Health":
        """How fresh and sound each market is."""
        from pit.health import Health

        return Health(self._ledger, self._index, self._board)

    @cached_property
    def jobs(self) -> "Jobs":
        """Scheduled work."""
        from pit.jobs import Jobs

        return Jobs(self._ledger, self._index, self._board, self)

    @property
    def head(self) -> int:
        """The number of the latest commit. A new store's is 0."""
        return self._ledger.head().number

    def as_of(self, time: When | None = None, *, commit: Pin | None = None, backfill: bool | None = None) -> View:
        """What was known at a time, or the view that a ref names. A bare date is the last instant of that day, UTC.

        `commit` is a number, a tag or a time of recording; by default, the head. With `backfill=False`, history that
        was loaded later is not assumed to have been known.
        """
        return View(pins.viewpoint(self._ledger, time, commit, backfill), self._index, self)

    def replay(
        self,
        start: When | None = None,
        end: When | None = None,
        *,
        calendar: str | None = None,
        every: str | Iterable[When] = "day",
        at: str | timedelta = "day_end",
        commit: Pin | None = None,
        backfill: bool = True,
    ) -> "Replay":
        """A view for each decision time, all on one commit.

        `every` is "day", "week_end", "month_end" or a list of times. `at` is "day_end", "open" or "close", the last
        two with an optional offset, as in "close-15min".
        """
        from pit.replay import Replay

        last = pins.viewpoint(self._ledger, None, pins.find_commit(self._ledger, commit).number, backfill)
        return Replay(self._ledger, self._index, self, last, start, end, calendar, every, at)

    @contextmanager
    def batch(self, key: str | None = None, *, note: str | None = None, author: str | None = None) -> Iterator[Batch]:
        """Many loads as one commit, or none if the block raises. With a key that was used before, they do nothing."""
        key, note, author = _any_text(key, "key"), _any_text(note, "note"), _any_text(author, "author")
        with self._ledger.write(note, key, author) as writer:
            batch = Batch(writer.done_before is not None, writer.done_before)
            yield batch
            number = writer.number if writer.added else writer.done_before
        batch.commit = number

    def declare(
        self,
        *,
        delivery: int | None = None,
        source: str | None = None,
        **terms: Unpack["Declarable"],
    ) -> int:
        """Say what a delivery's values mean, or a source's, or with `symbol` a dataset's. Returns the commit."""
        return curation.declare(self._ledger, delivery, source, terms)

    def void(self, delivery: int, *, reason: str) -> int:
        """Make new views as if a delivery had never come. Returns the commit."""
        return curation.void(self._ledger, delivery, text(reason, "reason"))

    def restore(self, delivery: int) -> int:
        """Undo a void. Returns the commit."""
        return curation.void(self._ledger, delivery, None)

    def tag(self, name: str, *, commit: Pin | None = None) -> int:
        """Name a commit for good; by default, the head. Returns its number."""
        return curation.tag(self._ledger, name, commit)

    def catalog(self, *, commit: Pin | None = None) -> pd.DataFrame:
        """A row for each kind, source, and interval or universe."""
        return catalog.catalog(pins.at_commit(self._ledger, commit))

    def deliveries(self, *, commit: Pin | None = None) -> pd.DataFrame:
        """A row for each delivery, refused and voided ones too."""
        return catalog.deliveries(pins.at_commit(self._ledger, commit))

    def log(self, *, commit: Pin | None = None) -> pd.DataFrame:
        """A row for each commit."""
        return catalog.log(pins.at_commit(self._ledger, commit))

    def changes(
        self,
        since: Pin | None = None,
        until: Pin | None = None,
        *,
        kind: str | None = None,
        source: str | None = None,
        symbols: str | Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """What the commits after `since`, up to `until`, changed: old, new, delivery and why. By default, the last."""
        from pit.changes import changes

        return changes(self._ledger, since, until, kind, source, symbols)

    def close(self) -> None:
        """Release connections and files. Whatever is used afterwards opens them again."""
        self._index.close()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., "Store"], tuple[str, str, bool]]:
        return _reconnected, (self._database.name, self._id, self._database.read_only)

    def _repr_html_(self) -> str:
        head = self._ledger.head()
        facts = {"address": self._database.name, "head": head.number, "recorded at": times.show(head.recorded_at)}
        return showing.card("pit store", facts, note="See what it holds with .catalog(), and read it with .as_of().")

    def __repr__(self) -> str:
        return f"<pit store {self._database.name}>"


def _any_text(value: str | None, name: str) -> str | None:
    return None if value is None else text(value, name)


def _reconnected(name: str, store_id: str, read_only: bool) -> Store:
    """A pickle holds no password. It comes from a store that is open here, from PIT_URL, or from libpq's settings."""
    store = _OPEN.get((name, store_id))
    if store is not None and store._database.read_only != read_only:
        store = _UNPICKLED[name, store_id] = Store(store._url, False, read_only, None, None, None)
    elif store is None:
        default = os.environ.get("PIT_URL")
        address = default if default and without_password(parse_address(default)) == name else name
        store = _UNPICKLED[name, store_id] = connect(address, read_only=read_only)
    if store._id != store_id:
        raise StoreError(f"{name} is no longer the store that was pickled.")
    return store
