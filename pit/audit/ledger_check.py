"""Checking the ledger's rows: each revision against its own hashes, and each commit against all that it added."""

import struct
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from sqlalchemy import Table, func, select

from pit.audit.chain import hashes_by_commit
from pit.audit.contents import content_problems
from pit.audit.problems import Problem
from pit.ledger import schema
from pit.ledger.database import Database
from pit.ledger.hashing import hash_commit
from pit.ledger.kinds import Kind
from pit.ledger.scanning import table_rows
from pit.reference.kinds import KINDS, LOGS

_KINDS = {kind.table: kind for kind in (*KINDS.values(), *LOGS)}


def ledger_problems(database: Database, commits: list[Any], head: int, trusted: int | None) -> list[Problem]:
    """In the commits after `trusted`, or in all of them."""
    problems: list[Problem] = []
    added: dict[int, dict[str, bytes]] = {}
    for table in schema.content():
        rows = _numbered(database, table, head, trusted, problems)
        if table in _KINDS:
            rows = _chained(_KINDS[table], rows, trusted is None, problems)
        for number, found in hashes_by_commit(rows):
            if table.name in added.setdefault(number, {}):
                text = f"The rows that commit {number} added to {table.name} are not together."
                problems.append(Problem(text, number))
            added[number][table.name] = found
    return [*problems, *content_problems(database, head, trusted), *_commit_problems(commits, added, trusted)]


def _numbered(
    database: Database, table: Table, head: int, trusted: int | None, problems: list[Problem]
) -> Iterator[Any]:
    """The rows up to the head. It notes any gap in their ids, and any row of a commit that was never made."""
    expected_id = 1 if trusted is None else None
    for row in table_rows(database, table, trusted):
        if isinstance(row.commit, int) and row.commit > head:
            # A writer may have committed since the head was read.
            if row.commit > (database.fetch(select(func.max(schema.commit.c.id)))[0][0] or 0):
                text = f"{table.name} {row.id} belongs to commit {row.commit}, which does not exist."
                problems.append(Problem(text, row.commit))
            continue
        if expected_id != row.id and expected_id is not None:
            problems.append(Problem(f"{table.name} {expected_id} is missing."))
        expected_id = row.id + 1
        yield row


def _chained(kind: Kind, rows: Iterable[Any], whole: bool, problems: list[Problem]) -> Iterator[Any]:
    """The same rows. It notes each that fails its hashes, or does not follow its key's last revision."""
    expected: dict[Any, tuple[int, bytes]] = {}
    # Unless the whole table is read, a key's previous revision may be among the rows that were not.
    first = (1, None) if whole else None
    key_of = attrgetter(*kind.key)
    for row in rows:
        key = key_of(row)
        try:
            fault = _revision_fault(kind, row, expected.get(key, first))
            expected[key] = row.revision + 1, row.hash
        except (TypeError, struct.error) as error:  # SQLite lets any column hold any type
            fault = f"is damaged: {error}"
        if fault is not None:
            problems.append(Problem(f"{kind.table_name} {row.id}, of commit {row.commit}, {fault}.", row.commit))
        yield row


def _revision_fault(kind: Kind, row: Any, expected: tuple[int, bytes | None] | None) -> str | None:
    if (row.content_hash, row.hash) != kind.hashes(row, row.revision, row.known_at, row.previous_hash):
        return "does not match its hash"
    if expected is not None and (row.revision, row.previous_hash) != expected:
        return "does not follow its key's previous revision"
    return None


def _commit_problems(commits: list[Any], added: dict[int, dict[str, bytes]], trusted: int | None) -> Iterator[Problem]:
    if trusted is None and (not commits or commits[0].id != 0):
        yield Problem("Commit 0 is missing.", 0)
    for before, commit in zip([None, *commits], commits, strict=False):
        if commit.id == trusted:
            continue
        if hash_commit(commit._asdict(), added.pop(commit.id, {})) != commit.hash:
            text = f"Commit {commit.id} does not match its hash: it or its rows were changed, added or removed."
            yield Problem(text, commit.id)
        elif before is not None and (commit.id, commit.previous_hash) != (before.id + 1, before.hash):
            yield Problem(f"Commit {commit.id} does not follow commit {before.id}.", before.id + 1)
    for number in added:
        yield Problem(f"Commit {number} is missing, but rows of it remain.", number)
