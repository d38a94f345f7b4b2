"""Recomputing every hash in the ledger from the database itself, trusting nothing held in memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from blake3 import blake3
from sqlalchemy import Table, func, select

from pit.errors import InputError, StoreError, some
from pit.ledger import blobs, schema
from pit.ledger.commits import Commit
from pit.ledger.database import Database
from pit.ledger.hashing import encode_rows, hash_commit, hash_encoded
from pit.ledger.mirror import row_type
from pit.parallel import batched
from pit.reference.kinds import KINDS, LOGS

_DIGEST = re.compile(r"pit:(\d{1,18}):([0-9a-f]{64})")
_KINDS = {kind.table: kind for kind in (*KINDS.values(), *LOGS)}
_PAGE = 20_000


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    commits: int
    digest: str | None  # of the head that was checked

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


def digest(commit: Commit) -> str:
    return f"pit:{commit.number}:{commit.hash.hex()}"


def verify(database: Database, saved: str | None) -> Verification:
    expected = None if saved is None else _DIGEST.fullmatch(str(saved).strip())
    if saved is not None and expected is None:
        raise InputError(f"digest={saved!r:.100} is not a digest. Give the line that `pit digest` printed.")
    commits = list(_rows(database, schema.commit))
    head = commits[-1].id if commits else -1
    problems: list[str] = []
    added: dict[int, dict[str, bytes]] = {}
    for table in schema.content():
        rows = _checked(database, table, head, problems)
        for number, group in groupby(rows, lambda row: row.commit):
            if table.name in added.setdefault(number, {}):
                problems.append(f"The rows that commit {number} added to {table.name} are not together.")
            added[number][table.name] = hash_encoded(map(encode_rows, batched(group, 16)))
    problems += _chain_problems(commits, added)
    with database.reading() as connection:
        if unguarded := sorted(schema.metadata.tables.keys() - database.dialect.guarded_tables(connection)):
            problems.append(f"The append-only triggers are missing or disabled on {some(unguarded, len(unguarded))}.")
    if expected is not None:
        found = next((commit.hash for commit in commits if commit.id == int(expected[1])), None)
        if found != bytes.fromhex(expected[2]):
            what = "is missing: the ledger was cut short" if found is None else "has another hash: it was rewritten"
            problems.append(f"The digest's commit {expected[1]} {what}, or this is another store.")
    sound = commits and isinstance(commits[-1].hash, bytes)
    return Verification(problems, len(commits), digest(Commit(head, 0, commits[-1].hash)) if sound else None)


def _rows(database: Database, table: Table) -> Iterator[Any]:
    """A page at a time, so that neither memory nor a lock is held for long."""
    query = select(table).order_by(table.c.id).limit(16 if table is schema.blob else _PAGE)
    page = database.fetch(query)
    while page:
        yield from map(row_type(table)._make, page)
        page = database.fetch(query.where(table.c.id > page[-1].id))


def _checked(database: Database, table: Table, head: int, problems: list[str]) -> Iterator[Any]:
    last_revisions: dict[Any, Any] = {}
    expected_id = 1
    for row in _rows(database, table):
        if isinstance(row.commit, int) and row.commit > head:
            # A writer may have committed since the head was read.
            if row.commit > (database.fetch(select(func.max(schema.commit.c.id)))[0][0] or 0):
                problems.append(f"{table.name} {row.id} belongs to commit {row.commit}, which does not exist.")
            continue
        if row.id != expected_id:
            problems.append(f"{table.name} {expected_id} is missing.")
        expected_id = row.id + 1
        try:
            if problem := _row_problem(database, table, row, last_revisions):
                problems.append(f"{table.name} {row.id}, of commit {row.commit}, {problem}.")
        except (StoreError, TypeError, AttributeError) as error:  # SQLite lets any column hold any type
            problems.append(f"{table.name} {row.id}, of commit {row.commit}, is damaged: {error}")
        yield row


def _row_problem(database: Database, table: Table, row: Any, last_revisions: dict[Any, Any]) -> str | None:
    if table is schema.blob:
        blobs.Blob(row.hash, row.size, row.content).opened()
    elif table is schema.delivery:
        hasher = blake3()
        for blob in blobs.get(database, blobs.split_hashes(row.parts), 4):
            hasher.update(blob.opened())
        return None if hasher.digest() == row.content_hash else "does not have the bytes that were delivered"
    elif kind := _KINDS.get(table):
        key = tuple(getattr(row, name) for name in kind.key)
        before, last_revisions[key] = last_revisions.get(key), (row.revision + 1, row.hash)
        if (row.content_hash, row.hash) != kind.hashes(row, row.revision, row.known_at, row.previous_hash):
            return "does not match its hash"
        if (row.revision, row.previous_hash) != (before or (1, None)):
            return "does not follow its key's previous revision"
    return None


def _chain_problems(commits: list[Any], added: dict[int, dict[str, bytes]]) -> Iterator[str]:
    if not commits or commits[0].id != 0:
        yield "Commit 0 is missing."
    for before, commit in zip([None, *commits], commits, strict=False):
        if hash_commit(commit._asdict(), added.pop(commit.id, {})) != commit.hash:
            yield f"Commit {commit.id} does not match its hash: it or its rows were changed, added or removed."
        elif before is not None and (commit.id, commit.previous_hash) != (before.id + 1, before.hash):
            yield f"Commit {commit.id} does not follow commit {before.id}."
    for number in added:
        yield f"Commit {number} is missing, but rows of it remain."
