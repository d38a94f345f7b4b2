"""Checking every blob against its hash, and every delivery against its bytes. A blob is opened once for both."""

from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import Any

from blake3 import blake3
from sqlalchemy import Table

from pit.audit.problems import Problem
from pit.errors import StoreError
from pit.ledger import blobs, schema
from pit.ledger.database import Database
from pit.ledger.scanning import table_rows
from pit.parallel import threaded

_AT_ONCE = 16


def content_problems(database: Database, head: int, trusted: int | None) -> Iterator[Problem]:
    """In the commits after `trusted`, or in all of them."""

    def rows(table: Table, column: str) -> Iterator[Any]:
        """SQLite lets any column hold any type. Such a row fails its commit's hash."""
        for row in table_rows(database, table, trusted):
            if isinstance(getattr(row, column), bytes) and isinstance(row.commit, int) and row.commit <= head:
                yield row

    sound: set[bytes] = set()
    yield from _of_deliveries(database, rows(schema.delivery, "parts"), sound)
    unopened, ahead = tee(row for row in rows(schema.blob, "hash") if row.hash not in sound)
    for row, content in zip(unopened, _opened(database, (row.hash for row in ahead)), strict=True):
        if isinstance(content, StoreError):
            yield Problem(f"blob {row.id}, of commit {row.commit}, is damaged: {content}", row.commit)


def _of_deliveries(database: Database, rows: Iterable[Any], sound: set[bytes]) -> Iterator[Problem]:
    deliveries, ahead = tee(_with_new_parts(rows))
    contents = _opened(database, (name for _, names in ahead for name in names or ()))
    hasher, error = blake3(), None
    for row, names in deliveries:
        if names is not None:
            hasher, error = blake3(), None
            for name, content in zip(names, islice(contents, len(names)), strict=True):
                if isinstance(content, StoreError):
                    error = content
                else:
                    hasher.update(content)
                    sound.add(name)
        if error is not None or hasher.digest() != row.content_hash:
            problem = f"is damaged: {error}" if error else "does not have the bytes that were delivered."
            yield Problem(f"delivery {row.id}, of commit {row.commit}, {problem}", row.commit)


def _with_new_parts(rows: Iterable[Any]) -> Iterator[tuple[Any, list[bytes] | None]]:
    """None for a delivery that came in the same file as the one before."""
    last = None
    for row in rows:
        yield row, None if row.parts == last else blobs.split_hashes(row.parts)
        last = row.parts


def _opened(database: Database, names: Iterable[bytes]) -> Iterator[bytes | StoreError]:
    """A database or a bucket that cannot be reached raises: that is no damage."""

    def attempt(blob: blobs.Blob) -> bytes | StoreError:
        try:
            return blob.opened()
        except StoreError as error:
            return error

    return threaded(attempt, blobs.get(database, names, _AT_ONCE))
