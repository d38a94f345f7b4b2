"""What deliveries of reference data, and declarations, changed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, take
from pit.bars.compare import NOISE, ROUNDING
from pit.changes.rows import Scope, table
from pit.ledger.kinds import Kind
from pit.reference import actions, declarations, observations, rates
from pit.reference.assertions import revision_rows
from pit.reference.comparing import compared
from pit.reference.details import plain
from pit.reference.history import NOTHING
from pit.reference.knowledge import Knowledge
from pit.times import DAY, NO_TIME

# How many weekdays after its date a kind's first value is due, and whether a series of it comes in order.
_TIMELY = {
    "actions": (1, False),
    "observations": (2, True),
    "rates": (None, True),
    "rolls": (1, True),
    "sessions": (1, False),
}


def fact_changes(scope: Scope, kind: Kind) -> Iterator[pa.Table]:
    new, old, _ = compared(scope.knowledge, kind, scope.deliveries)
    changed = (new["content"] != old["content"]) & scope.wanted(new["symbol"]) & (new.get("listed", 0) == 0)
    new, old = take(new, changed), take(old, changed)
    had, has = old["content"] != NOTHING, new["content"] != NOTHING
    late = had & (old["known"] > new["known"])
    if kind.name in _TIMELY:
        late |= ~had & scope.late(new, *_TIMELY[kind.name])
    change = np.select([~has, late, ~had], ["withdrawal", "late", "new"], "correction").astype(object)
    if kind is actions.KIND:
        change[had & has & _explained_by_splits(scope, new, old)] = "restatement"
    cells: dict[str, Any]
    if kind in (rates.KIND, observations.KIND):  # their ledger's rows, which may be millions, are not needed
        field = results.texts(observations.FIELDS).take(new["field"]) if kind is observations.KIND else "value"
        at = np.arange(len(had))
        cells = {"field": field, "old": np.where(had, old["value"], np.nan), "new": np.where(has, new["value"], np.nan)}
    else:
        cells = _by_field(scope.knowledge, kind, new, old)
        at = cells.pop("at")
        if not kind.time:
            new["time"] = new.get("start", new["day"])
    change = change[at]
    noise = cells.pop("respelled", False) | np.isclose(cells["old"], cells["new"], NOISE, 0)
    change[noise & (change == "correction")] = "noise"
    yield scope.table(take(new, at), change=change, old_delivery=(old["delivery"] * old["found"])[at], **cells)


class _Cell(NamedTuple):
    at: int  # which fact
    field: str | None
    old: float | None = None
    new: float | None = None
    old_text: str | None = None
    new_text: str | None = None
    respelled: bool = False


def _by_field(knowledge: Knowledge, kind: Kind, new: Columns, old: Columns) -> Columns:
    """A row for each field that differs, or one if the fact is no more than its key."""
    rows, others = (revision_rows(knowledge.snapshot, kind, each["revision"]) for each in (new, old))
    has, had = ((each["content"] != NOTHING).tolist() for each in (new, old))
    cells = []
    for at, row in enumerate(rows):
        variants = [getattr(row, name) for name in kind.variants] if kind.time else []
        what = " ".join(str(each) for each in variants if each is not None)
        differing = list(_differing(kind, others[at] if had[at] else None, row if has[at] else None))
        if not differing and not (had[at] and has[at]):
            cells.append(_Cell(at, what or None))
        for name, before, after in differing:
            field = (what or None) if name == "value" else f"{what} {name}".strip()
            respelled = None not in (before, after) and plain(name, before) == plain(name, after)
            if kind.forms[name][0] == "float":
                cells.append(_Cell(at, field, before, after, respelled=respelled))
            else:
                cells.append(_Cell(at, field, None, None, kind.shown(name, before), kind.shown(name, after), respelled))
    types = (int, object, float, float, object, object, bool)
    return {name: np.array([cell[at] for cell in cells], types[at]) for at, name in enumerate(_Cell._fields)}


def _differing(kind: Kind, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each field, with its old and its new value. Either row may be None."""
    blank_says_nothing = new is not None and kind.name in ("instruments", "contracts")
    for name in kind.told:
        before, after = getattr(old, name, None), getattr(new, name, None)
        if name != "withdrawn" and before != after and not (after is None and blank_says_nothing):
            yield name, before, after


def _explained_by_splits(scope: Scope, new: Columns, old: Columns) -> Array:
    """Cash that is the same as it was paid, once the splits up to each delivery's basis date are undone."""
    knowledge = scope.knowledge
    splits, terms, paid = knowledge.book(scope.feed.name.source).splits, knowledge.deliveries.terms, []
    for rows in (new, old):
        instruments = knowledge.identity.tie(rows["symbol"], *knowledge.deliveries.days_for_symbols(rows, rows["time"]))
        basis_date = terms["basis_date"][rows["delivery"]]
        through = np.where(basis_date == NO_TIME, rows["known"], basis_date)
        ratio = splits.product(*splits.between(instruments, rows["time"] - DAY, through))
        paid.append(np.where(terms["basis"][rows["delivery"]] == actions.RAW, 1, ratio))
    same: Array = np.isclose(new["value"] * paid[0], old["value"] * paid[1], 10 * ROUNDING, 0)
    return same & (paid[0] != paid[1]) & actions.is_cash(new)  # type: ignore[no-any-return]


def declaration_changes(knowledge: Knowledge, after: int) -> pa.Table:
    """A void is one row: the values that it takes away are its delivery's own changes, as of an earlier commit."""
    said: dict[tuple[str, str, str], str | None] = {}
    rows, olds = [], []
    for row in knowledge.snapshot.rows(declarations.KIND.table):
        if row.commit > after:
            rows.append(row)
            olds.append(said.get((row.about, row.subject, row.name)))
        said[row.about, row.subject, row.name] = row.value
    return table(
        len(rows),
        commit=[row.commit for row in rows],
        kind=declarations.KIND.name,
        name=[row.about for row in rows],
        symbol=[row.subject for row in rows],
        field=[row.name for row in rows],
        change=[
            "withdrawal" if row.value is None else "new" if old is None else "correction"
            for row, old in zip(rows, olds, strict=True)
        ],
        old_text=[declarations.shown(row.name, old) for row, old in zip(rows, olds, strict=True)],
        new_text=[declarations.shown(row.name, row.value) for row in rows],
        known_at=[row.known_at for row in rows],
    )
