"""What deliveries of bars changed. This reads the ledger's blocks, not the index."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, distinct, equal, take, where
from pit.bars import timeline
from pit.bars.blocks import column_of, find_blocks, holding, read_blocks
from pit.bars.build import groups
from pit.bars.compare import REASONS, judged
from pit.bars.context import Context
from pit.changes.rows import Scope
from pit.reference.deliveries import spans_of

_WORDS = {"corrected": "correction", "restated": "restatement", "withdrawn": "withdrawal"}


def bar_changes(scope: Scope) -> Iterator[pa.Table]:
    knowledge = scope.knowledge
    context, numbers = Context(knowledge, scope.feed), [each.id for each in scope.deliveries]
    symbols, first, last = spans_of(scope.deliveries)[0]
    symbols = distinct(symbols[scope.wanted(symbols)])
    # A bar may have been delivered before under another symbol of its instrument.
    owners = knowledge.identity.holders_ever(symbols)
    within = int(first.min()), int(last.max())
    blocks = find_blocks(knowledge.snapshot, scope.feed.name, knowledge.identity.symbols_of(owners), within=within)
    for group in groups(owners, blocks, knowledge.identity.size) if blocks else ():
        some = knowledge.identity.symbols_of(group)
        rows = read_blocks(knowledge.snapshot, holding(blocks, some), some, context.fields)
        rows = timeline.tied(where(rows, (rows["time"] >= first.min()) & (rows["time"] <= last.max())), context)
        rows = timeline.counting(where(rows, np.isin(rows["instrument"], group)), context)
        new, old, reason, _ = judged(rows, np.isin(rows["delivery"], numbers) & scope.wanted(rows["symbol"]), context)
        changed = reason != REASONS.index("unchanged")
        yield _by_field(scope, context, take(new, changed), take(old, changed), reason[changed])


def _by_field(scope: Scope, context: Context, new: Columns, old: Columns, reason: Array) -> pa.Table:
    """A row for each field that differs. A bar that comes or goes whole has one, of its closing price."""
    fields = list(dict.fromkeys([*context.closing_fields, *context.fields]))
    values, before = (np.column_stack([rows[column_of(field)] for field in fields]) for rows in (new, old))
    before[~old["present"]], values[~new["present"]] = np.nan, np.nan
    differs = ~equal(values, before)
    lone = ~(new["present"] & old["present"]) | ~differs.any(axis=1)
    differs[lone] = np.arange(len(fields)) == differs[lone].argmax(axis=1)[:, None]
    late = ((reason == REASONS.index("new")) & scope.late(new, 1, True)) | (
        old["found"] & (old["known"] > new["known"])
    )
    at, field = differs.nonzero()
    words = results.texts([*(_WORDS.get(each, each) for each in REASONS), "late"])
    return scope.table(
        take({name: new[name] for name in ("symbol", "time", "known", "delivery", "line")}, at),
        field=results.texts(fields).take(field),
        change=words.take(
            np.where(
                late & ~np.isin(reason, [REASONS.index("restated"), REASONS.index("noise")]), len(REASONS), reason
            )[at]
        ),
        old=before[at, field],
        new=values[at, field],
        old_delivery=(old["delivery"] * old["found"])[at],
    )
