"""Bringing series in the index up to date with later deliveries, without reading their history.

This takes the daily case: new bars, repeats and lone corrections. For anything else a series is built anew.
"""

from typing import Any

import numpy as np

from pit.arrays import Array, Columns, distinct, firsts, lasts, mix, ranges, run_starts, take
from pit.bars import checksums, layout, timeline
from pit.bars.blocks import REPEAT, bar_keys, find_blocks, holding, read_blocks
from pit.bars.build import groups
from pit.bars.context import Context
from pit.bars.editions import cells_of, row_flags
from pit.bars.entries import Entries
from pit.bars.shelf import Shelf
from pit.reference.summing import gains
from pit.times import DAY, FOREVER, NO_TIME

_MOST_ROUNDS = 256


def extend(shelf: Shelf, context: Context, instruments: Array, numbers: Array, headers: Array) -> None:
    """Extend those that can be. The numbered records must all have been built through the same delivery."""
    through = int(shelf.records[numbers[0], layout.THROUGH])
    good = _only_gained_deliveries(context, instruments, shelf.records[numbers], through)
    instruments, numbers, identity = instruments[good], numbers[good], context.knowledge.identity
    blocks = find_blocks(context.knowledge.snapshot, context.feed.name, identity.symbols_of(instruments), after=through)
    for group in groups(instruments, blocks, identity.size) if len(instruments) else ():
        rows = _rows_after(context, blocks, identity.symbols_of(group), through)
        _extend_group(shelf, context, group, numbers[instruments.searchsorted(group)], headers, rows)


def _extend_group(
    shelf: Shelf, context: Context, instruments: Array, numbers: Array, headers: Array, rows: Columns
) -> None:
    records, rows = shelf.records[numbers], timeline.tied(rows, context)
    good = ~np.isin(instruments, timeline.duplicated(rows, context)["instrument"])
    rows = timeline.assertions(rows, context)
    rows = take(rows, np.isin(rows["instrument"], instruments))
    rows["series"] = instruments.searchsorted(rows["instrument"])
    rows = take(rows, np.lexsort((rows["delivery"], rows["series"])))
    rounds = _rounds(rows, records)
    good[rows["series"][(rounds >= _MOST_ROUNDS) | _unusual(rows, records, context)]] = False
    order = np.argsort(rounds, kind="stable")
    for turn in np.split(order, np.flatnonzero(firsts(rounds[order]))[1:]):
        if len(turn := turn[good[rows["series"][turn]]]):
            _apply(shelf, context, records, good, take(rows, turn))
    records[:, : layout.LAST_TIME] = headers[instruments]
    if good.any():
        shelf.publish(records[good], extending=numbers[good])


def _rounds(rows: Columns, records: Array) -> Array:
    """A round takes the next delivery of every series, or its next run of deliveries that only add bars at the end."""
    series, starts = rows["series"], firsts(rows["series"], rows["delivery"])
    first = firsts(series)
    if (starts != first).any():
        time, known = (bar_keys(series, rows[name]) for name in ("time", "known"))
        adds = rows["time"] > records[series, layout.LAST_TIME]
        adds[1:] &= (time[1:] > np.maximum.accumulate(time)[:-1]) & (known[1:] >= np.maximum.accumulate(known)[:-1])
        only_adds = np.logical_and.reduceat(adds, np.flatnonzero(starts))
        starts[starts] = ~(only_adds & np.roll(only_adds, 1))
    number = starts.cumsum()
    rounds: Array = number - number[run_starts(first)]
    return rounds


def _only_gained_deliveries(context: Context, instruments: Array, records: Array, through: int) -> Array:
    """Whether all that has changed for each series is that plain deliveries came, none known before its last."""
    feed = context.feed
    gained = take(gains(feed.deliveries.after(through), context.knowledge.identity, None), instruments)
    before = (feed["fingerprint"] + feed["requests"])[instruments] - gained["fingerprint"] - gained["requests"]
    same = records[:, layout.DELIVERIES] == before
    plain = records[:, layout.FLAGS] & layout.SEAMED == 0
    result: Array = same & plain & (gained["first_known"] >= records[:, layout.LAST_KNOWN])
    return result


def _rows_after(context: Context, blocks: list[Any], symbols: Array, through: int) -> Columns:
    snapshot, feed, blocks = context.knowledge.snapshot, context.feed.name, holding(blocks, symbols)
    rows = read_blocks(snapshot, blocks, symbols, context.fields)
    if (repeats := rows["state"] == REPEAT).any():
        originals = find_blocks(snapshot, feed, rows["symbol"][repeats], rows["time"][repeats])
        blocks = [block for block in originals if block.delivery <= through] + blocks
        rows = read_blocks(snapshot, blocks, symbols, context.fields, rows["time"])
    return take(rows, rows["delivery"] > through)


def _unusual(rows: Columns, records: Array, context: Context) -> Array:
    unusual = ~rows["present"] | ~firsts(rows["series"], rows["delivery"], rows["time"])
    unusual |= (row_flags(rows) != 0) & (records[rows["series"], layout.FLAGS] == 0)
    instrument = rows["instrument"]
    if context.operations is not None:
        unusual |= context.operations.reaches(instrument, rows["time"])
    if (with_cash := context.feed["restated_for_cash"][instrument] != 0).any():
        # Undoing cash takes the close before it, which this row may be.
        low = context.book.after(instrument, context.days(instrument, rows["time"]))
        high = context.book.after(instrument, context.feed["restated_until"][instrument] + DAY)
        unusual |= with_cash & context.book.any_cash(low, np.maximum(low, high))
    return unusual


def _apply(shelf: Shelf, context: Context, records: Array, good: Array, rows: Columns) -> None:
    """One round. `good` is cleared for a series that turns out not to fit."""
    entries = Entries(shelf.cells, records, len(context.fields), FOREVER)
    series = rows["series"]
    new = rows["time"] > records[series, layout.LAST_TIME]
    rows["since"] = timeline.since(rows, new, context)
    good[series[rows["known"] < records[series, layout.LAST_KNOWN] + ~new]] = False
    corrections, added = _corrections(entries, take(rows, ~new), good, context), take(rows, new)
    _check_room(entries, added, good)
    _append(shelf.cells, records, take(added, good[added["series"]]), context)
    _patch(shelf, entries, records, take(corrections, good[corrections["series"]]), context)
    np.maximum.at(records[:, layout.LAST_KNOWN], series, rows["known"])
    np.bitwise_or.at(records[:, layout.FLAGS], series, row_flags(rows))


def _corrections(entries: Entries, rows: Columns, good: Array, context: Context) -> Columns:
    """The rows that change a bar, with its `position`."""
    series, starts = rows["series"], np.flatnonzero(firsts(rows["series"])).tolist()
    rows["position"] = position = np.empty(len(series), np.int64)
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        position[start:end] = entries.column(series[start], layout.TIME).searchsorted(rows["time"][start:end])
    fills_a_gap = (position == entries.count[series]) | (entries.at(series, position, layout.TIME) != rows["time"])
    good[series[fills_a_gap]] = False
    standing = {"present": entries.at(series, position, layout.KNOWN) != NO_TIME}
    for column, name in enumerate(context.columns, layout.FIRST_FIELD):
        standing[name] = entries.at(series, position, column).view(np.float64)
    standing |= {name: entries.details_at(series, position, name, plain) for name, plain in timeline.AS_TRADED.items()}
    rows = take(rows, timeline.differ(rows, standing, context))
    series = rows["series"]
    full = entries.records[layout.PATCH_COUNT] >= layout.most_patches(entries.count)
    good[series[~firsts(series) | full[series]]] = False  # two changes at once may be a seam
    return rows


def _check_room(entries: Entries, rows: Columns, good: Array) -> None:
    series, count = rows["series"], entries.count[rows["series"]]
    last_shown = entries.cells[entries.offset[series] + layout.SHOWN * entries.capacity[series] + count - 1]
    floor = np.maximum(np.where(count, last_shown, FOREVER), entries.records[layout.SINCE][series])
    good[series[rows["since"] < np.where(firsts(series), floor, np.roll(rows["since"], 1))]] = False
    good &= entries.count + np.bincount(series, minlength=entries.size) < entries.capacity


def _append(cells: Array, records: Array, rows: Columns, context: Context) -> None:
    series, first = rows["series"], firsts(rows["series"])
    offset, count, capacity, flags = (
        records[series, at] for at in (layout.OFFSET, layout.COUNT, layout.CAPACITY, layout.FLAGS)
    )
    start = run_starts(first)
    where = offset + count + np.arange(len(series)) - start
    values = cells_of(rows, layout.column_names(context.columns, bool(flags.any())))
    hashes = mix(rows["time"])
    sums = hashes.cumsum()
    values[layout.TIME_SUM] = cells[offset + layout.TIME_SUM * capacity + count - 1] + sums - (sums - hashes)[start]
    for column, row in enumerate(values):
        has = flags != 0 if column >= layout.FIRST_FIELD + len(context.fields) else slice(None)
        cells[(where + column * capacity)[has]] = row[has]
    values[layout.FIRST_FIELD + len(context.fields) :] *= flags != 0
    np.add.at(records[:, layout.SUM], series, checksums.of_each(values, where - offset))
    records[:, layout.COUNT] += np.bincount(series, minlength=len(records))
    last = lasts(series)
    records[series[last], layout.LAST_TIME] = rows["time"][last]


def _patch(shelf: Shelf, entries: Entries, records: Array, rows: Columns, context: Context) -> None:
    """Each series has at most one of the rows."""
    for width in distinct(entries.widths[rows["series"]]).tolist():
        some = take(rows, entries.widths[rows["series"]] == width)
        series = some["series"]
        full = series[records[series, layout.PATCH_COUNT] == records[series, layout.PATCH_CAPACITY]]
        used = records[full, layout.PATCH_COUNT]
        capacity = 2 * used + 4
        starts = (capacity.cumsum() - capacity) * width
        moved = np.zeros(capacity.sum() * width, np.int64)
        moved[ranges(starts, used * width)] = shelf.cells[ranges(records[full, layout.PATCH_OFFSET], used * width)]
        records[full, layout.PATCH_OFFSET], records[full, layout.PATCH_CAPACITY] = shelf.store(moved) + starts, capacity
        shelf.make_room()
        values = cells_of(some, layout.column_names(context.columns, True))[:width]
        values[layout.POSITION] = some["position"]
        where = records[series, layout.PATCH_OFFSET] + records[series, layout.PATCH_COUNT] * width
        shelf.cells[where + np.arange(width)[:, None]] = values
        rows_before = checksums.PATCHES_FROM + records[series, layout.PATCH_COUNT]
        records[series, layout.SUM] += checksums.of_each(values, rows_before)
        records[series, layout.PATCH_COUNT] += 1
