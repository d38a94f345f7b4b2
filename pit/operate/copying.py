"""Copying a store row for row, a stretch of whole commits at a time, so that the target is always a sound store."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, takewhile
from operator import attrgetter
from typing import Any

from sqlalchemy import BigInteger, Connection, Table, cast, func, select

from pit.audit.verify import digest
from pit.errors import StoreError
from pit.ledger import schema
from pit.ledger.blobs import Blob, of_rows, placed
from pit.ledger.bucket import Bucket
from pit.ledger.commits import Commit, Ledger, Writer
from pit.ledger.database import Database
from pit.ledger.hashing import hash_commit, hash_rows
from pit.ledger.mirror import row_type
from pit.operate.opening import Address, opened
from pit.reference.pins import Pin, find_commit

# What an interruption can undo, unless one commit is larger.
_COMMITS_AT_ONCE = 100
_BYTES_AT_ONCE = 128 << 20  # before compression
_BLOBS_PER_PAGE, _ROWS_PER_PAGE = 16, 2000


@dataclass(frozen=True)
class Copied:
    commits: int  # how many the target lacked
    head: int
    digest: str  # of that commit, in both stores


def copy(
    source: Address,
    target: Address,
    *,
    commit: Pin | None = None,
    blobs: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Copied:
    """Give `target` the commits that it lacks, with every hash unchanged. It is created if need be.

    `commit` is the last to copy: a number, a tag or a time; by default, the source's head. `progress` is told how many
    commits the target has, of how many. A copy that was interrupted goes on from there when it is run again.
    A new target keeps its blobs in its database, wherever the source's are, or else in `blobs="s3://bucket/prefix"`.
    """
    bucket = None if blobs is None else Bucket(blobs)
    with opened(source, read_only=True) as origin:
        last = find_commit(origin, commit)
        with opened(target, read_only=False, maker=partial(_Replica, origin=origin), bucket=bucket) as replica:
            assert isinstance(replica, _Replica)
            while (reached := replica.top_up(last)) is not None:
                if progress is not None:
                    progress(reached + 1, last.number + 1)
            return Copied(replica.copied, last.number, digest(last))


class _Replica(Ledger):
    """A ledger that takes its commits from another."""

    def __init__(self, database: Database, origin: Ledger) -> None:
        super().__init__(database)
        self.origin, self.copied = origin, 0

    def begin_chain(self, connection: Connection, furnish: Callable[[Writer], None]) -> None:
        self._take(connection, None, 0)

    def top_up(self, last: Commit) -> int | None:
        """Copy the next stretch and return its last commit; or None, if there is none."""
        with self.database.writing() as connection:
            head = self.head()
            self._require_prefix(head, last)
            if head == last:
                return None
            end = self._end_of_stretch(head.number, last.number)
            self._take(connection, head, end)
            connection.commit()
            return end

    def _require_prefix(self, head: Commit, last: Commit) -> None:
        source, target = self.origin.database.name, self.database.name
        shared = min(head.number, last.number)
        if self.numbered(0) != self.origin.numbered(0):
            raise StoreError(f"{target} holds another store than {source}. Copy to a new file or an empty database.")
        if self.numbered(shared) != self.origin.numbered(shared):
            raise StoreError(
                f"{target} has diverged from {source}: each has its own commit {self._first_difference(shared)}. "
                "Two histories cannot be merged. Copy to a new file or an empty database."
            )
        if head.number > last.number:
            raise StoreError(
                f"{target} is at commit {head.number}, past commit {last.number} of {source}, and a copy removes "
                "nothing. Copy the other way, or to a new file or an empty database."
            )

    def _first_difference(self, differing: int) -> int:
        return bisect_left(range(differing), True, key=lambda each: self.numbered(each) != self.origin.numbered(each))

    def _end_of_stretch(self, head: int, last: int) -> int:
        end = min(head + _COMMITS_AT_ONCE, last)
        blob = schema.blob.c
        numbers = (cast(column, BigInteger) for column in (blob.commit, blob.size))  # SQLite may hold any type
        sizes = select(blob.id, *numbers).order_by(blob.id).limit(_ROWS_PER_PAGE)
        room, after = _BYTES_AT_ONCE, self._last_id(schema.blob)
        while page := self.origin.database.fetch(sizes.where(blob.id > after)):
            for row in page:
                room -= row.size
                if row.commit >= end or room <= 0:
                    return int(max(head + 1, min(row.commit, end)))
            after = page[-1].id
        return end

    def _last_id(self, table: Table) -> int:
        return int(self.database.fetch(select(func.coalesce(func.max(table.c.id), 0)))[0][0])

    def _take(self, connection: Connection, head: Commit | None, end: int) -> None:
        """Write the commits after `head`, and then read them back and recompute their hashes."""
        first = 0 if head is None else head.number + 1
        starts = {table: self._last_id(table) for table in schema.content()}
        for table, after in (starts | {schema.commit: first - 1}).items():
            for page in _pages(self.origin.database, table, after, end):
                rows = list(map(self._placed, page)) if table is schema.blob else page
                self.database.dialect.insert(connection, table.name, rows, rows[0]._fields)
        self.database.uploads().wait()
        if (fault := _first_fault(self.database, starts, head, end)) is not None:
            raise StoreError(
                f"The copy from {self.origin.database.name} stopped, because commit {fault} does not match its hash. "
                f"Nothing from commit {first} on was kept. Run `pit verify` on both stores."
            )
        self.copied += end - first + 1

    def _placed(self, blob: Any) -> Any:
        """A damaged one is not uploaded, since it would hold its name against the right one."""
        if self.database.bucket() is not None and not _blob(blob).is_intact():
            return blob
        return blob._replace(content=placed(self.database, _blob(blob)))


def _pages(database: Database, table: Table, after: int, end: int) -> Iterator[list[Any]]:
    """The rows past an id, up to a commit. No index has the commit, so asking for it would scan all later rows."""
    size = _BLOBS_PER_PAGE if table is schema.blob else _ROWS_PER_PAGE

    def is_wanted(row: Any) -> bool:
        number = row.id if table is schema.commit else row.commit
        return isinstance(number, int) and number <= end

    while True:
        rows = database.fetch(select(table).where(table.c.id > after).order_by(table.c.id).limit(size))
        if page := list(takewhile(is_wanted, map(row_type(table)._make, rows))):
            yield _with_contents(database, page) if table is schema.blob else page
        if len(page) < size:
            return
        after = page[-1].id


def _first_fault(database: Database, starts: dict[Table, int], head: Commit | None, end: int) -> int | None:
    """The first commit after `head` that is missing, is not what its hash says, or does not follow the one before."""
    added: dict[int, dict[str, bytes]] = defaultdict(dict)
    for table, after in starts.items():
        for number, rows in groupby(chain.from_iterable(_pages(database, table, after, end)), attrgetter("commit")):
            if table.name in added[number]:
                return int(number)
            # Leaving out a blob that is damaged makes its commit's hash differ.
            sound = (row for row in rows if table is not schema.blob or _blob(row).is_intact())
            added[number][table.name] = hash_rows(sound)
    number, previous = (0, None) if head is None else (head.number + 1, head.hash)
    for row in chain.from_iterable(_pages(database, schema.commit, number - 1, end)):
        follows = row.id == number and previous in (None, row.previous_hash)
        if not follows or hash_commit(row._asdict(), added.pop(number, {})) != row.hash:
            break
        number, previous = number + 1, row.hash
    return min([number, *added]) if number <= end or added else None


def _with_contents(database: Database, rows: list[Any]) -> list[Any]:
    return [row._replace(content=blob.content) for row, blob in zip(rows, of_rows(database, rows), strict=True)]


def _blob(row: Any) -> Blob:
    return Blob(row.hash, row.size, row.content)
