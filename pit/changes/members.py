"""What whole lists of members changed. That shows in what a list lacks, so it is held against the list before it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pit.arrays import Columns, take
from pit.changes.rows import Scope
from pit.reference.members import Statement
from pit.reference.resolve import day_key


def list_changes(scope: Scope) -> Iterator[pa.Table]:
    every = scope.knowledge.members(scope.feed).statements
    statements = sorted(every, key=lambda each: (each.delivery, each.first_day, each.known))
    numbers = {each.id for each in scope.deliveries}
    for at, statement in enumerate(statements):
        if statement.delivery in numbers:
            day = statement.surest_day
            earlier = [each for each in statements[:at] if each.first_day <= day]
            before = max(earlier, key=lambda each: (min(each.last_day, day), each.known, each.delivery), default=None)
            if scope.knowledge.deliveries[statement.delivery].row.layout == "ranges":
                yield from _ranges_dropped(scope, statement, before)
            else:
                yield from _joiners_and_leavers(scope, statement, before)


def _joiners_and_leavers(scope: Scope, statement: Statement, before: Statement | None) -> Iterator[pa.Table]:
    day, rows = statement.first_day, statement.rows
    others = take(rows, slice(0)) if before is None else take(before.rows, before.on(day))
    change = "correction" if before is not None and before.last_day >= day else "new"
    for old, new, mine, theirs in (
        ("out", "in", rows, others),
        ("in", "out", others | {"line": others["line"] * 0}, rows),
    ):
        moved = take(mine, ~np.isin(mine["instrument"], theirs["instrument"]))
        yield _table(scope, statement, before, moved | {"time": np.full(len(moved["line"]), day)}, change, old, new)


def _ranges_dropped(scope: Scope, statement: Statement, before: Statement | None) -> Iterator[pa.Table]:
    """The ranges that a file has are reported as facts."""
    if before is not None and not before.rows["listed"].any():
        keys = [day_key(each.rows["instrument"], each.rows["start"]) for each in (before, statement)]
        gone = take(before.rows, ~np.isin(keys[0], keys[1]))
        gone |= {"time": gone["start"], "line": gone["line"] * 0}
        yield _table(scope, statement, before, gone, "withdrawal", "in", "out")


def _table(
    scope: Scope, statement: Statement, before: Statement | None, rows: Columns, change: str, old: str, new: str
) -> pa.Table:
    rows = take(rows, scope.wanted(rows["symbol"]))
    size = len(rows["line"])
    rows |= {"delivery": np.full(size, statement.delivery), "known": np.full(size, statement.known)}
    against = np.full(size, before.delivery if before else 0)
    return scope.table(rows, field="member", change=change, old_text=old, new_text=new, old_delivery=against)
