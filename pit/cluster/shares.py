"""Dividing instruments among tasks by what it costs to fetch them, which the ledger tells with no bar read."""

import numpy as np

from pit.arrays import Array, split_by_weight
from pit.bars.blocks import find_blocks
from pit.bars.build import stored_bars
from pit.bars.context import Context


def weights(context: Context, instruments: Array) -> Array:
    identity = context.knowledge.identity
    blocks = find_blocks(context.knowledge.snapshot, context.feed.name, identity.symbols_of(instruments))
    return stored_bars(instruments, blocks, identity.size)


def shares(bars: Array, count: int) -> list[Array]:
    """At most `count` runs of positions. Neighbours stay together, since they share blocks."""
    each = np.ceil(bars).astype(np.int64) + 1
    return split_by_weight(np.arange(len(each)), each, max(1, -(-int(each.sum()) // count)))
