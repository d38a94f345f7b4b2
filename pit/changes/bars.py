"""What deliveries of bars changed. This reads the ledger's blocks, not the index."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, equal, take
from pit.bars import timeline
from pit.bars.blocks import column_of
from pit.bars.compare import REASONS, judged
from pit.bars.context import Context
from pit.bars.tails import tied_tails
from pit.changes.rows import Scope
from pit.reference.covering import all_covered
from pit.times import FOREVER

_WORDS = {"corrected": "correction", "restated": "restatement", "withdrawn": "withdrawal"}
_CHANGES = (*(_WORDS.get(each, each) for each in REASONS), "late")


def bar_changes(scope: Scope) -> Iterator[pa.Table]:
    context, numbers = Context(scope.knowledge, scope.feed), [each.id for each in scope.deliveries]
    for _, tied in tied_tails(context, _first_labels(scope)):
        rows = timeline.counting(tied, context)
        new, old, reason, _ = judged(rows, np.isin(rows["delivery"], numbers) & scope.wanted(rows["symbol"]), context)
        changed = reason != REASONS.index("unchanged")
        yield _by_field(scope, context, take(new, changed), take(old, changed), reason[changed])


def _first_labels(scope: Scope) -> Array:
    """By instrument, since a bar may have been delivered before under another of its symbols."""
    identity = scope.knowledge.identity
    owners, starts, _, _ = all_covered(
        [each for each in scope.deliveries if each.row.rows], identity, scope.feed.declared
    )
    wanted = np.isin(owners, owners if scope.symbols is None else identity.holders_ever(scope.symbols))
    first = np.full(identity.size, FOREVER)
    np.minimum.at(first, owners[wanted], starts[wanted])
    return first


def _by_field(scope: Scope, context: Context, new: Columns, old: Columns, reason: Array) -> pa.Table:
    """A row for each field that differs. A bar that comes or goes whole has one, of its closing price."""
    fields = list(dict.fromkeys([*context.closing_fields, *context.fields]))
    values, before = (np.column_stack([rows[column_of(field)] for field in fields]) for rows in (new, old))
    before[~old["present"]], values[~new["present"]] = np.nan, np.nan
    differs = ~equal(values, before)
    lone = ~(new["present"] & old["present"]) | ~differs.any(axis=1)
    differs[lone] = np.arange(len(fields)) == differs[lone].argmax(axis=1)[:, None]
    at, field = differs.nonzero()
    return scope.table(
        take({name: new[name] for name in ("symbol", "time", "known", "delivery", "line")}, at),
        field=results.texts(fields).take(field),
        change=results.texts(_CHANGES).take(_change(scope, new, old, reason)[at]),
        old=before[at, field],
        new=values[at, field],
        old_delivery=(old["delivery"] * old["found"])[at],
    )


def _change(scope: Scope, new: Columns, old: Columns, reason: Array) -> Array:
    """As a position in _CHANGES."""
    overdue = (reason == REASONS.index("new")) & scope.late(new, weekdays=1, in_order=True)
    older_vintage = old["found"] & (old["known"] > new["known"])
    same_as_traded = np.isin(reason, [REASONS.index("restated"), REASONS.index("noise")])
    return np.where((overdue | older_vintage) & ~same_as_traded, _CHANGES.index("late"), reason)
