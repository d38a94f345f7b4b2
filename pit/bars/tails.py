"""The ledger's bars from some label on, for reports that need each bar's delivery and line but not the whole series.

A tail can be resolved and decoded by itself: what a bar was as traded depends only on what comes after it, and a
complete delivery that withdraws it has a later row. The exception is a bar with no close on the `total` basis at the
start of a tail, whose cash would be undone by an earlier close.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pit.arrays import Array, Columns, distinct, where
from pit.bars import timeline
from pit.bars.blocks import find_blocks, holding, read_blocks
from pit.bars.build import groups
from pit.bars.context import Context
from pit.times import DAY, FOREVER


def tied_tails(context: Context, first: Array) -> Iterator[tuple[Array, Columns]]:
    """Some instruments at a time, with their tied rows. `first` has a label by instrument, or FOREVER for none."""
    snapshot, identity = context.knowledge.snapshot, context.knowledge.identity
    stamps = _first_stamps(context, first)
    blocks = find_blocks(
        snapshot, context.feed.name, np.flatnonzero(stamps < FOREVER), within=(int(stamps.min()), FOREVER)
    )
    blocks = [each for each in blocks if each.last_time >= stamps[each.first_symbol : each.last_symbol + 1].min()]
    for group in groups(np.flatnonzero(first < FOREVER), blocks, identity.size) if blocks else ():
        symbols = identity.symbols_of(group)
        own = holding(blocks, symbols)
        days = _days(own, int(stamps[symbols].min())) if context.length == DAY and context.declared is None else None
        rows = timeline.tied(read_blocks(snapshot, own, symbols, context.fields, days), context)
        in_group = np.full(identity.size, FOREVER)
        in_group[group] = first[group]
        yield group, where(rows, rows["time"] >= in_group[rows["instrument"]])


def _first_stamps(context: Context, first: Array) -> Array:
    """By symbol, as stored. A declared zone or stamp makes a bar's label differ from that."""
    margin = 0 if context.declared is None else context.length + 2 * DAY
    stamps = np.full(len(first), FOREVER)
    for label in distinct(first[first < FOREVER])[::-1].tolist():
        stamps[context.knowledge.identity.symbols_of(np.flatnonzero(first == label))] = label - margin
    return stamps


def _days(blocks: list[Any], first: int) -> Array | None:
    """Naming them lets each block shed its earlier bars as it is opened. None if there are none to shed."""
    if all(each.first_time >= first for each in blocks):
        return None
    return np.arange(first // DAY * DAY, max(each.last_time for each in blocks) + 1, DAY)
