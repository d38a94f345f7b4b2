"""Recomputing every hash in the ledger from the database itself, trusting nothing held in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, TypeAlias

from sqlalchemy import Table, func, select

from pit.audit.checkpoint_check import checkpoint_problems
from pit.audit.contents import content_problems
from pit.audit.deep import deep_problems
from pit.audit.index_check import index_problems
from pit.audit.problems import Digest, Problem
from pit.bars.index import Index
from pit.errors import InputError, some
from pit.ledger import schema
from pit.ledger.checkpoints import Checkpoints
from pit.ledger.commits import Commit
from pit.ledger.database import Database
from pit.ledger.hashing import hash_commit, hash_rows
from pit.ledger.mirror import Mirror, Snapshot
from pit.ledger.scanning import table_rows
from pit.reference.kinds import KINDS, LOGS
from pit.reference.knowledge import Knowledge

_KINDS = {kind.table: kind for kind in (*KINDS.values(), *LOGS)}

DigestStatus: TypeAlias = Literal["matches", "behind", "differs"]


@dataclass(frozen=True)
class Verification:
    problems: list[str]
    commits: int  # how many were checked
    digest: str | None  # of the head that was checked
    digest_status: DigestStatus | None  # how the store stands to the saved digest, if one was given
    commit_at_fault: int | None  # the earliest that a problem is about
    ledger_ok: bool  # whether there is no problem, or only one of the local index

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


def digest(commit: Commit) -> str:
    return str(Digest(commit.number, commit.hash))


def verify(
    database: Database,
    line: str | None = None,
    incremental: bool = False,
    deep: bool = False,
    index: Index | None = None,
    checkpoints: Checkpoints | None = None,
) -> Verification:
    saved = None if line is None else Digest.parse(line)
    if incremental and saved is None:
        raise InputError("An incremental check starts from a digest. Give the line that `pit digest` printed.")
    # A digest that the store does not hold vouches for none of it, so then all of it is checked.
    trusted = saved.number if saved and incremental and _holds(database, saved) else None
    commits = list(table_rows(database, schema.commit, None if trusted is None else trusted - 1))
    head = commits[-1].id if commits else -1
    problems = _ledger_problems(database, commits, head, trusted)
    # Rows that are damaged cannot be resolved. The mirror is a new one, since the store's own may be from before.
    knowledge = Knowledge(Snapshot(Mirror(database), head)) if deep and not problems else None
    if knowledge is not None:
        problems += deep_problems(knowledge, -1 if trusted is None else trusted)
    status = None
    if saved is not None:
        status, unmet = _compared(saved, commits, head, _first_fault(problems))
        problems += unmet
    with database.reading() as connection:
        if unguarded := sorted(schema.metadata.tables.keys() - database.dialect.guarded_tables(connection)):
            tables = some(unguarded, len(unguarded))
            problems.append(Problem(f"The append-only triggers are missing, disabled or altered on {tables}."))
    ledger_ok = not problems
    if index is not None:
        problems += index_problems(index, knowledge)
    if checkpoints is not None:
        problems += checkpoint_problems(checkpoints, knowledge)
    sound = commits and isinstance(commits[-1].hash, bytes)
    return Verification(
        problems=[problem.text for problem in problems],
        commits=len(commits) if trusted is None else len(commits[1:]),
        digest=digest(Commit(head, 0, commits[-1].hash)) if sound else None,
        digest_status=status,
        commit_at_fault=_first_fault(problems),
        ledger_ok=ledger_ok,
    )


def _holds(database: Database, saved: Digest) -> bool:
    columns = schema.commit.c
    return bool(database.fetch(select(columns.id).where(columns.id == saved.number, columns.hash == saved.hash)))


def _compared(saved: Digest, commits: list[Any], head: int, fault: int | None) -> tuple[DigestStatus, list[Problem]]:
    if head < saved.number:
        text = (
            f"The store is behind the digest: it lacks commit {saved.number}. It is an older copy, the ledger was cut "
            "short, or this is another store."
        )
        return "behind", [Problem(text, head + 1)]
    if not any((commit.id, commit.hash) == saved for commit in commits):
        text = (
            f"The store differs from the digest: no commit {saved.number} has that hash. The ledger was rewritten at "
            "or before that commit, or this is another store."
        )
        return "differs", [Problem(text, saved.number)]
    if fault is not None and fault <= saved.number:  # the stored hash is the digest's, but what it covers is not
        return "differs", [Problem(f"The store differs from the digest: commit {fault} is damaged.", fault)]
    return "matches", []


def _first_fault(problems: list[Problem]) -> int | None:
    return min((problem.commit for problem in problems if isinstance(problem.commit, int)), default=None)


def _ledger_problems(database: Database, commits: list[Any], head: int, trusted: int | None) -> list[Problem]:
    """In the commits after `trusted`, or in all of them."""
    problems: list[Problem] = []
    added: dict[int, dict[str, bytes]] = {}
    for table in schema.content():
        rows = _checked(database, table, head, trusted, problems)
        for number, group in groupby(rows, lambda row: row.commit):
            if table.name in added.setdefault(number, {}):
                text = f"The rows that commit {number} added to {table.name} are not together."
                problems.append(Problem(text, number))
            added[number][table.name] = hash_rows(group)
    return [*problems, *content_problems(database, head, trusted), *_chain_problems(commits, added, trusted)]


def _checked(
    database: Database, table: Table, head: int, trusted: int | None, problems: list[Problem]
) -> Iterator[Any]:
    last_revisions: dict[Any, Any] = {}
    expected_id = 1 if trusted is None else None
    for row in table_rows(database, table, trusted):
        if isinstance(row.commit, int) and row.commit > head:
            # A writer may have committed since the head was read.
            if row.commit > (database.fetch(select(func.max(schema.commit.c.id)))[0][0] or 0):
                text = f"{table.name} {row.id} belongs to commit {row.commit}, which does not exist."
                problems.append(Problem(text, row.commit))
            continue
        if expected_id not in (None, row.id):
            problems.append(Problem(f"{table.name} {expected_id} is missing."))
        expected_id = row.id + 1
        try:
            if problem := _row_problem(table, row, last_revisions, trusted is None):
                problems.append(Problem(f"{table.name} {row.id}, of commit {row.commit}, {problem}.", row.commit))
        except (TypeError, AttributeError) as error:  # SQLite lets any column hold any type
            problems.append(Problem(f"{table.name} {row.id}, of commit {row.commit}, is damaged: {error}", row.commit))
        yield row


def _row_problem(table: Table, row: Any, last_revisions: dict[Any, Any], whole: bool) -> str | None:
    if kind := _KINDS.get(table):
        key = tuple(getattr(row, name) for name in kind.key)
        before, last_revisions[key] = last_revisions.get(key), (row.revision + 1, row.hash)
        if (row.content_hash, row.hash) != kind.hashes(row, row.revision, row.known_at, row.previous_hash):
            return "does not match its hash"
        # Unless the whole table is read, a key's previous revision may be among the rows that were not.
        if (before or whole) and (row.revision, row.previous_hash) != (before or (1, None)):
            return "does not follow its key's previous revision"
    return None


def _chain_problems(commits: list[Any], added: dict[int, dict[str, bytes]], trusted: int | None) -> Iterator[Problem]:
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
