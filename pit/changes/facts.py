"""What deliveries of reference data, and declarations, changed."""

from collections.abc import Iterator
from typing import Any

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
        at, cells = (
            np.arange(len(had)),
            {"field": field, "old": np.where(had, old["value"], np.nan), "new": np.where(has, new["value"], np.nan)},
        )
    else:
        at, cells = _by_field(scope.knowledge, kind, new, old)
        new["time"] = (
            new["time"] if kind.time else new.get("start", np.where(new["day"] == NO_TIME, NO_TIME, new["day"]))
        )
    change, noise = change[at], cells.pop("noise", False) | np.isclose(cells["old"], cells["new"], NOISE, 0)
    change[noise & (change == "correction")] = "noise"
    yield scope.table(take(new, at), change=change, old_delivery=(old["delivery"] * old["found"])[at], **cells)


def _by_field(knowledge: Knowledge, kind: Kind, new: Columns, old: Columns) -> tuple[Array, dict[str, Any]]:
    """A row for each field that differs, or one if the fact is no more than its key."""
    rows, others = (revision_rows(knowledge.snapshot, kind, each["revision"]) for each in (new, old))
    told, cells = [name for name in kind.told if name != "withdrawn"], []
    for at, (row, other, has, had) in enumerate(
        zip(rows, others, new["content"].tolist(), old["content"].tolist(), strict=True)
    ):
        what = " ".join(str(value) for name in kind.variants if kind.time and (value := getattr(row, name)) is not None)
        pairs = [(name, getattr(other, name) if had else None, getattr(row, name) if has else None) for name in told]
        # An instrument's or a contract's blank field says nothing.
        pairs = [
            each
            for each in pairs
            if each[1] != each[2] and (each[2] is not None or not has or kind.name not in ("instruments", "contracts"))
        ]
        for name, *values in pairs or [("value", None, None)] * (not had or not has):
            numeric = kind.forms.get(name, ("float",))[0] == "float"
            texts = [None, None] if numeric else [kind.shown(name, value) for value in values]
            same = None not in values and plain(name, values[0]) == plain(name, values[1])
            cells.append(
                (
                    at,
                    (what or None) if name == "value" else f"{what} {name}".strip(),
                    *(values if numeric else [None, None]),
                    *texts,
                    same,
                )
            )
    names = {
        "at": int,
        "field": object,
        "old": float,
        "new": float,
        "old_text": object,
        "new_text": object,
        "noise": bool,
    }
    columns: Columns = {
        name: np.array([cell[at] for cell in cells], form) for at, (name, form) in enumerate(names.items())
    }
    return columns.pop("at"), columns


def _explained_by_splits(scope: Scope, new: Columns, old: Columns) -> Array:
    """Cash that is the same as it was paid, once the splits up to each delivery's basis date are undone."""
    knowledge = scope.knowledge
    splits, terms, paid = knowledge.book(scope.feed.name.source).splits, knowledge.deliveries.terms, []
    for rows in (new, old):
        instruments = knowledge.identity.tie(rows["symbol"], *knowledge.deliveries.days_for_symbols(rows, rows["time"]))
        basis_date = terms["basis_date"][rows["delivery"]]
        ratio = splits.product(
            *splits.between(instruments, rows["time"] - DAY, np.where(basis_date == NO_TIME, rows["known"], basis_date))
        )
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
