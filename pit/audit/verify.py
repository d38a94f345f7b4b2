"""Recomputing every hash in the ledger from the database itself, trusting nothing held in memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias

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

DigestStatus: TypeAlias = Literal["matches", "behind", "differs"]


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    commits: int  # how many were checked
    digest: str | None  # of the head that was checked
    digest_status: DigestStatus | None  # how the store stands to the saved digest, if one was given
    commit_at_fault: int | None  # the earliest that a problem is about

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


class _Problem(NamedTuple):
    text: str
    commit: Any = None  # as it is stored, which in SQLite may be any type


class _Saved(NamedTuple):
    number: int
    hash: bytes


def digest(commit: Commit) -> str:
    return f"pit:{commit.number}:{commit.hash.hex()}"


def verify(database: Database, line: str | None = None, incremental: bool = False) -> Verification:
    saved = None if line is None else _parsed(line)
    if incremental and saved is None:
        raise InputError("An incremental check starts from a digest. Give the line that `pit digest` printed.")
    # A digest that the store does not hold vouches for none of it, so then all of it is checked.
    trusted = saved.number if saved and incremental and _holds(database, saved) else None
    commits = list(_rows(database, schema.commit, None if trusted is None else trusted - 1))
    head = commits[-1].id if commits else -1
    problems = _ledger_problems(database, commits, head, trusted)
    status = None
    if saved is not None:
        status, unmet = _compared(saved, commits, head, _first_fault(problems))
        problems += unmet
    with database.reading() as connection:
        if unguarded := sorted(schema.metadata.tables.keys() - database.dialect.guarded_tables(connection)):
            tables = some(unguarded, len(unguarded))
            problems.append(_Problem(f"The append-only triggers are missing, disabled or altered on {tables}."))
    sound = commits and isinstance(commits[-1].hash, bytes)
    return Verification(
        problems=[problem.text for problem in problems],
        commits=len(commits) if trusted is None else len(commits[1:]),
        digest=digest(Commit(head, 0, commits[-1].hash)) if sound else None,
        digest_status=status,
        commit_at_fault=_first_fault(problems),
    )


def _parsed(line: str) -> _Saved:
    if (match := _DIGEST.fullmatch(str(line).strip())) is None:
        raise InputError(f"digest={line!r:.100} is not a digest. Give the line that `pit digest` printed.")
    return _Saved(int(match[1]), bytes.fromhex(match[2]))


def _holds(database: Database, saved: _Saved) -> bool:
    columns = schema.commit.c
    return bool(database.fetch(select(columns.id).where(columns.id == saved.number, columns.hash == saved.hash)))


def _compared(saved: _Saved, commits: list[Any], head: int, fault: int | None) -> tuple[DigestStatus, list[_Problem]]:
    if head < saved.number:
        text = (
            f"The store is behind the digest: it lacks commit {saved.number}. It is an older copy, the ledger was cut "
            "short, or this is another store."
        )
        return "behind", [_Problem(text, head + 1)]
    if not any((commit.id, commit.hash) == saved for commit in commits):
        text = (
            f"The store differs from the digest: no commit {saved.number} has that hash. The ledger was rewritten at "
            "or before that commit, or this is another store."
        )
        return "differs", [_Problem(text, saved.number)]
    if fault is not None and fault <= saved.number:  # the stored hash is the digest's, but what it covers is not
        return "differs", [_Problem(f"The store differs from the digest: commit {fault} is damaged.", fault)]
    return "matches", []


def _first_fault(problems: list[_Problem]) -> int | None:
    return min((problem.commit for problem in problems if isinstance(problem.commit, int)), default=None)


def _ledger_problems(database: Database, commits: list[Any], head: int, trusted: int | None) -> list[_Problem]:
    """In the commits after `trusted`, or in all of them."""
    problems: list[_Problem] = []
    added: dict[int, dict[str, bytes]] = {}
    for table in schema.content():
        rows = _checked(database, table, head, trusted, problems)
        for number, group in groupby(rows, lambda row: row.commit):
            if table.name in added.setdefault(number, {}):
                text = f"The rows that commit {number} added to {table.name} are not together."
                problems.append(_Problem(text, number))
            added[number][table.name] = hash_encoded(map(encode_rows, batched(group, 16)))
    return [*problems, *_chain_problems(commits, added, trusted)]


def _rows(database: Database, table: Table, after: int | None) -> Iterator[Any]:
    """Those of the commits after one, or all. A page at a time, so that neither memory nor a lock is held for long."""
    query = select(table).order_by(table.c.id).limit(16 if table is schema.blob else _PAGE)
    if after is not None:
        query = query.where((table.c.id if table is schema.commit else table.c.commit) > after)
    page = database.fetch(query)
    while page:
        yield from map(row_type(table)._make, page)
        page = database.fetch(query.where(table.c.id > page[-1].id))


def _checked(
    database: Database, table: Table, head: int, trusted: int | None, problems: list[_Problem]
) -> Iterator[Any]:
    last_revisions: dict[Any, Any] = {}
    expected_id = 1 if trusted is None else None
    for row in _rows(database, table, trusted):
        if isinstance(row.commit, int) and row.commit > head:
            # A writer may have committed since the head was read.
            if row.commit > (database.fetch(select(func.max(schema.commit.c.id)))[0][0] or 0):
                text = f"{table.name} {row.id} belongs to commit {row.commit}, which does not exist."
                problems.append(_Problem(text, row.commit))
            continue
        if expected_id not in (None, row.id):
            problems.append(_Problem(f"{table.name} {expected_id} is missing."))
        expected_id = row.id + 1
        try:
            if problem := _row_problem(database, table, row, last_revisions, trusted is None):
                problems.append(_Problem(f"{table.name} {row.id}, of commit {row.commit}, {problem}.", row.commit))
        except (StoreError, TypeError, AttributeError) as error:  # SQLite lets any column hold any type
            problems.append(_Problem(f"{table.name} {row.id}, of commit {row.commit}, is damaged: {error}", row.commit))
        yield row


def _row_problem(database: Database, table: Table, row: Any, last_revisions: dict[Any, Any], whole: bool) -> str | None:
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
        # Unless the whole table is read, a key's previous revision may be among the rows that were not.
        if (before or whole) and (row.revision, row.previous_hash) != (before or (1, None)):
            return "does not follow its key's previous revision"
    return None


def _chain_problems(commits: list[Any], added: dict[int, dict[str, bytes]], trusted: int | None) -> Iterator[_Problem]:
    if trusted is None and (not commits or commits[0].id != 0):
        yield _Problem("Commit 0 is missing.", 0)
    for before, commit in zip([None, *commits], commits, strict=False):
        if commit.id == trusted:
            continue
        if hash_commit(commit._asdict(), added.pop(commit.id, {})) != commit.hash:
            text = f"Commit {commit.id} does not match its hash: it or its rows were changed, added or removed."
            yield _Problem(text, commit.id)
        elif before is not None and (commit.id, commit.previous_hash) != (before.id + 1, before.hash):
            yield _Problem(f"Commit {commit.id} does not follow commit {before.id}.", before.id + 1)
    for number in added:
        yield _Problem(f"Commit {number} is missing, but rows of it remain.", number)
