"""Recomputing every hash in the ledger from the database itself, trusting nothing held in memory."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sqlalchemy import select

from pit.audit.checkpoint_check import checkpoint_problems
from pit.audit.deep import deep_problems
from pit.audit.index_check import index_problems
from pit.audit.ledger_check import ledger_problems
from pit.audit.problems import Digest, Problem
from pit.bars.index import Index
from pit.errors import InputError, some
from pit.ledger import schema
from pit.ledger.checkpoints import Checkpoints
from pit.ledger.commits import Commit
from pit.ledger.database import Database
from pit.ledger.mirror import Mirror, Snapshot
from pit.ledger.scanning import table_rows
from pit.reference.knowledge import Knowledge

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
    problems = ledger_problems(database, commits, head, trusted)
    # Rows that are damaged cannot be resolved. The mirror is a new one, since the store's own may be from before.
    knowledge = Knowledge(Snapshot(Mirror(database), head)) if deep and not problems else None
    if knowledge is not None:
        problems += deep_problems(knowledge, -1 if trusted is None else trusted)
    status = None
    if saved is not None:
        status, unmet = _compared(saved, commits, head, _first_fault(problems))
        problems += unmet
    problems += _trigger_problems(database)
    ledger_ok = not problems
    if index is not None:
        problems += index_problems(index, knowledge)
    if checkpoints is not None:
        problems += checkpoint_problems(checkpoints, knowledge)
    sound = commits and isinstance(commits[-1].hash, bytes)
    return Verification(
        problems=[problem.text for problem in problems],
        commits=len(commits) if trusted is None else len(commits[1:]),
        digest=str(Digest(head, commits[-1].hash)) if sound else None,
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


def _trigger_problems(database: Database) -> list[Problem]:
    with database.reading() as connection:
        unguarded = sorted(schema.metadata.tables.keys() - database.dialect.guarded_tables(connection))
    text = f"The append-only triggers are missing, disabled or altered on {some(unguarded, len(unguarded))}."
    return [Problem(text)] if unguarded else []


def _first_fault(problems: list[Problem]) -> int | None:
    return min((problem.commit for problem in problems if isinstance(problem.commit, int)), default=None)
