"""Building series in the index from the ledger's blocks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from pit.arrays import Array, Columns, firsts, split_by_weight, take
from pit.bars import layout, timeline
from pit.bars.blocks import find_blocks, holding, read_blocks
from pit.bars.cleaning import cleaned
from pit.bars.context import Context
from pit.bars.editions import Edition, editions
from pit.bars.shelf import Shelf
from pit.parallel import threaded
from pit.reference.operations import Step
from pit.times import DAWN, FOREVER

_ROWS_IN_MEMORY = 1 << 20
_ROWS_IN_CACHE = 1 << 16


def build(shelf: Shelf, context: Context, instruments: Array, headers: Array) -> None:
    """`headers` has the start of every instrument's last record: what it is built from."""
    list(context.feed.complete)  # fetched in this thread: in a batch, any other could wait for its lock
    for group, rows in tied_groups(context, instruments):
        records, duplicated = [], set(timeline.duplicated(rows, context)["instrument"].tolist())
        steps = {} if context.operations is None else context.operations.steps(group)
        for slab in threaded(partial(_laid_out, context, steps), _slabs(rows, group)):
            for instrument, last_time, series in slab:
                previous = 0
                for edition in series:
                    records.append(stored_edition(shelf, edition, previous))
                    previous = shelf.count + len(records) - 1
                records[-1][: layout.SINCE] = *headers[instrument], last_time
                records[-1][layout.DUPLICATED] = instrument in duplicated
        shelf.publish(np.array(records, np.int64))


def tied_groups(context: Context, instruments: Array) -> Iterator[tuple[Array, Columns]]:
    """Some of the instruments at a time, with all that the ledger has under their symbols."""
    snapshot, identity = context.knowledge.snapshot, context.knowledge.identity
    blocks = find_blocks(snapshot, context.feed.name, identity.symbols_of(instruments))
    for group in groups(instruments, blocks, identity.size):
        symbols = identity.symbols_of(group)
        yield group, timeline.tied(read_blocks(snapshot, holding(blocks, symbols), symbols, context.fields), context)


def groups(instruments: Array, blocks: list[Any], size: int) -> list[Array]:
    """As many instruments at a time as should fit in memory."""
    return split_by_weight(instruments, stored_bars(instruments, blocks, size), _ROWS_IN_MEMORY)


def stored_bars(instruments: Array, blocks: list[Any], size: int) -> Array:
    """About how many rows each has in the blocks."""
    density = np.zeros(size + 1)
    for block in blocks:
        share = block.rows / (block.last_symbol - block.first_symbol + 1)
        density[block.first_symbol] += share
        density[block.last_symbol + 1] -= share
    rows: Array = density.cumsum()[instruments]
    return rows


def _slabs(rows: Columns, instruments: Array) -> Iterator[tuple[Columns, Array]]:
    owner = rows["instrument"]
    counts = owner.searchsorted(instruments, "right") - owner.searchsorted(instruments)
    for some in split_by_weight(instruments, counts, _ROWS_IN_CACHE):
        yield take(rows, slice(owner.searchsorted(some[0]), owner.searchsorted(some[-1], "right"))), some


def _laid_out(
    context: Context, steps: dict[int, list[Step]], slab: tuple[Columns, Array]
) -> list[tuple[int, int, list[Edition]]]:
    rows, instruments = slab
    rows = timeline.assertions(rows, context)
    rows["since"] = timeline.since(rows, firsts(rows["instrument"], rows["time"]), context)
    owner = rows["instrument"]
    result = []
    for instrument in instruments.tolist():
        start, end = owner.searchsorted([instrument, instrument + 1])
        series = take(rows, slice(start, end))
        last_time = series["time"][-1:].max(initial=DAWN)
        if context.feed.complete:
            last_time = context.feed["last_time"][instrument]
        if instrument in steps:
            series = cleaned(series, steps[instrument], context)
        laid_out = list(editions(timeline.revisions(series, context), context.columns))
        result.append((instrument, int(last_time), laid_out))
    return result


def stored_edition(shelf: Shelf, edition: Edition, previous: int) -> list[int]:
    record = [0] * layout.RECORD_SIZE
    record[layout.SINCE], record[layout.PREVIOUS], record[layout.FLAGS] = edition.since, previous, edition.flags
    record[layout.LAST_KNOWN] = FOREVER  # unless it is the last edition
    record[layout.FIRST_TIME] = int(edition.spine[layout.TIME, 0])
    record[layout.OFFSET], record[layout.COUNT] = shelf.store(edition.spine), edition.rows
    record[layout.CAPACITY] = edition.spine.shape[1]
    record[layout.PATCH_OFFSET] = shelf.store(edition.patches)
    record[layout.PATCH_COUNT] = record[layout.PATCH_CAPACITY] = len(edition.patches)
    record[layout.WIDTH] = len(edition.spine)
    record[layout.SUM] = edition.checksum
    return record
