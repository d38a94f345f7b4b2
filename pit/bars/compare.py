"""A delivery of bars against what the ledger already holds: its repeats, and the counts for its receipt."""

from collections.abc import Sequence

import numpy as np

from pit.arrays import Array, Columns, distinct, equal, find, firsts, join, lasts, take, where
from pit.bars import timeline
from pit.bars.blocks import REPEAT, VALUE, bar_keys, column_of, find_blocks, holding, read_blocks, sorted_by
from pit.bars.context import Context
from pit.bars.decode import decode
from pit.bars.fields import scale_of, unit_of
from pit.reference.deliveries import Spans
from pit.reference.resolve import counterparts

REASONS = ("new", "unchanged", "withdrawn", "restated", "noise", "corrected")
NOISE = 1e-6  # what a trip through 32-bit floats or six decimals can do
ROUNDING = 1e-4
_HALF_CENT = 0.005
_ROWS_AT_ONCE = 1 << 20


def compare(rows: Columns, context: Context) -> dict[str, int]:
    """Count the rows by what they change, and set the `state` of repeats.

    The rows are as in a block, with `delivery` and `known`.
    """
    mine = timeline.tied(rows, context)
    finished = mine["known"] >= context.closes(mine["instrument"], mine["time"])
    counts = {"unfinished": len(finished) - int(np.count_nonzero(finished))}
    repeated_key = ~firsts(rows["symbol"], rows["time"])
    snapshot, symbols, times = context.knowledge.snapshot, rows["symbol"], rows["time"]
    blocks = find_blocks(snapshot, context.feed.name, symbols, times)
    aliased = _under_other_symbols(mine, context)
    if not blocks and not aliased and not repeated_key.any():
        return counts | {"new": int(np.count_nonzero(finished & mine["present"]))}
    stored = read_blocks(snapshot, blocks, symbols, context.fields, times)
    held = join([stored, *aliased]) if aliased else stored
    others = held["delivery"] != rows["delivery"][0]  # a long delivery meets its own earlier blocks
    live = where(held, others & context.knowledge.deliveries.terms["live"][held["delivery"]])
    both = timeline.tied(_together(live, rows), context)
    both = where(both, both["known"] >= context.closes(both["instrument"], both["time"]))
    counts |= _changes(both, int(rows["delivery"][0]), context)
    _mark_repeats(rows, stored, ~repeated_key, context)
    return counts


def count_omissions(spans: Spans, delivery: int, context: Context) -> int:
    """How many standing bars a complete delivery, whose blocks are written, withdraws by leaving them out."""
    snapshot, symbols = context.knowledge.snapshot, spans.symbol
    blocks = find_blocks(snapshot, context.feed.name, symbols, within=(int(spans.first.min()), int(spans.last.max())))
    count = 0
    if any(block.delivery != delivery for block in blocks):
        for group in np.array_split(symbols, min(len(symbols), sum(b.rows for b in blocks) // _ROWS_AT_ONCE + 1)):
            stored = timeline.tied(read_blocks(snapshot, holding(blocks, group), group, context.fields), context)
            known = context.knowledge.deliveries[delivery].known_at
            before = timeline.assertions(where(stored, stored["delivery"] != delivery), context)
            before = where(before, before["known"] <= known)
            stood = where(before, before["present"] & lasts(before["instrument"], before["time"]))
            said = timeline.assertions(stored, context)
            omitted = where(said, (said["delivery"] == delivery) & (said["line"] == 0))
            keys = bar_keys(*(np.concatenate([stood[name], omitted[name]]) for name in ("instrument", "time")))
            count += len(keys) - len(distinct(keys))
    return count


def _under_other_symbols(rows: Columns, context: Context) -> list[Columns]:
    """What is stored at these times under the instruments' other symbols, as before a rename."""
    identity, snapshot, times = context.knowledge.identity, context.knowledge.snapshot, rows["time"]
    if not identity.has_claims or not len(times):
        return []
    symbols = np.setdiff1d(identity.symbols_of(distinct(rows["instrument"])), distinct(rows["symbol"]))
    blocks = find_blocks(snapshot, context.feed.name, symbols, within=(int(times.min()), int(times.max())))
    return [read_blocks(snapshot, blocks, symbols, context.fields, times)] if blocks else []


def _together(stored: Columns, rows: Columns) -> Columns:
    both = join([stored, rows])
    return sorted_by(bar_keys(both["symbol"], both["time"]), both)[1]


def _mark_repeats(rows: Columns, stored: Columns, eligible: Array, context: Context) -> None:
    if not len(stored["time"]):
        return
    keys = bar_keys(*(np.concatenate([stored[name], rows[name]]) for name in ("symbol", "time")))
    last = find(keys[: len(stored["time"])], keys[len(stored["time"]) :])
    same = eligible & (last >= 0) & (rows["state"] == VALUE) & (stored["state"][last] == VALUE)
    # A void delivery may have fields that the feed no longer has, and a repeat of its row would take them on.
    same &= context.knowledge.deliveries.terms["live"][stored["delivery"][last]]
    for name in context.columns:
        same &= equal(rows[name], stored[name][last])
    rows["state"][same] = REPEAT


def _changes(rows: Columns, delivery: int, context: Context) -> dict[str, int]:
    new, old, reason, duplicates = judged(rows, rows["delivery"] == delivery, context)
    counts = dict(zip(REASONS, np.bincount(reason, minlength=len(REASONS)).tolist(), strict=True))
    counts["unchanged"] -= int(np.count_nonzero(~old["found"] & ~new["present"]))
    return counts | {"duplicates": duplicates, "revised": sum(counts[name] for name in REASONS[2:])}


def judged(rows: Columns, own: Array, context: Context) -> tuple[Columns, Columns, Array, int]:
    """The rows that a mask marks, what each is held against, how it differs as one of REASONS, and the duplicates."""
    at, other = counterparts(bar_keys(rows["instrument"], rows["time"]), rows["known"], rows["delivery"], own)
    rows = rows | (decode(rows, context) if (other >= 0).any() else {})
    rows.pop("doubt", None)
    new, old = take(rows, at), take(rows, other)
    old["found"] = found = other >= 0
    old["present"] &= found
    reason = np.full(len(at), REASONS.index("unchanged"))
    changed = timeline.differ(new, old, context).nonzero()[0]
    mine, theirs = take(new, changed), take(old, changed)
    both, rescaled = mine["present"] & theirs["present"], np.asarray(mine.get("scale", 1) != theirs.get("scale", 1))
    same = both & same_as_traded(mine, theirs, context.fields)
    kinds = {
        "new": ~theirs["found"],
        "withdrawn": ~mine["present"],
        "restated": same & rescaled,
        "noise": same & ~rescaled,
    }
    reason[changed] = np.select(list(kinds.values()), list(map(REASONS.index, kinds)), REASONS.index("corrected"))
    return new, old, reason, int(own.sum()) - len(at)


def same_as_traded(one: Columns, other: Columns, fields: Sequence[str]) -> Array:
    """Whether each row is at most a restatement of its counterpart, or differs from it by noise."""
    restated = _close(one, other, fields, ROUNDING, _HALF_CENT)
    return np.where(one.get("scale", 1) != other.get("scale", 1), restated, _close(one, other, fields, NOISE, 0))


def _close(one: Columns, other: Columns, fields: Sequence[str], relative: float, absolute: float) -> Array:
    """Whether the rows are the same as traded, give or take so much of their delivered values."""
    close = np.ones(len(next(iter(one.values()))), bool)
    for field in fields:
        scales = scale_of(one, field), scale_of(other, field)
        a, b = one[column_of(field)] * scales[0], other[column_of(field)] * scales[1]
        slack = (absolute if unit_of(field) == "price" else 100 * absolute) * np.maximum(*scales)
        close &= equal(a, b) | (np.abs(a - b) <= relative * np.abs(b) + slack)
    return close
