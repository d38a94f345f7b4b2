"""Bars in the ledger: immutable blocks of columns, each from one delivery and sorted by symbol and time.

A row has `symbol`, `time`, `line`, `state` and perhaps its own `known`. A repeat has no values of its own: they are
those of the row stored last before it for the same symbol and time, whatever has become of that row's delivery.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import Select, bindparam, select

from pit.arrays import NO_INTS, Array, Columns, distinct, firsts, run_starts, split_by_weight, take, where
from pit.ledger import blobs, schema
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import SHORT, pack, unpack_many
from pit.ledger.rows import row_type
from pit.parallel import batched, threaded
from pit.reference.deliveries import FeedName
from pit.times import NO_TIME, SECOND

VALUE, REPEAT, WITHDRAWN = 0, 1, 2
_CELLS_PER_BLOCK = 1 << 18
_SHORT_AT_ONCE, _BYTES_AT_ONCE = 2000, 16 << 20
_TABLE = schema.block


def column_of(field: str) -> str:
    """Fields are kept apart from the other columns, whatever a vendor calls them."""
    return f".{field}"


def bar_keys(owner: Array, time: Array) -> Array:
    """One number for each row that sorts by owner, then by time. Keys from two calls cannot be compared."""
    if not len(time):
        return NO_INTS
    offset, owners = time - time.min(), int(owner.max()) + 1
    if owners * (int(offset.max()) + 1) >= 2**63:
        seconds = offset // SECOND
        offset = seconds if (seconds * SECOND == offset).all() else distinct(offset).searchsorted(offset)
    keys: Array = owner * (offset.max() + 1) + offset
    return keys


def sorted_by(keys: Array, rows: Columns) -> tuple[Array, Columns]:
    """Rows with equal keys stay in their order."""
    if (keys[1:] >= keys[:-1]).all():
        return keys, rows
    order = np.argsort(keys, kind="stable")
    return keys[order], take(rows, order)


def write_blocks(writer: Writer, feed: FeedName, delivery: int, runs: Iterable[Columns], known_at: int) -> None:
    def cut() -> Iterator[Columns]:
        for rows in runs:
            size = _CELLS_PER_BLOCK // len(rows)
            yield from (take(rows, slice(start, start + size)) for start in range(0, len(rows["time"]), size))

    for encoded in batched(threaded(lambda part: packed_block(feed, delivery, part, known_at), cut()), 32):
        blobs.put(writer, [blob for blob, _ in encoded])
        writer.add(_TABLE, [row for _, row in encoded])


def packed_block(feed: FeedName, delivery: int, part: Columns, known_at: int) -> tuple[blobs.Blob, dict[str, Any]]:
    if part["state"].any():
        part |= {name: values[part["state"] == VALUE] for name, values in part.items() if name.startswith(".")}
    blob = blobs.Blob.of(pack(part))
    known = np.where(part["known"] == NO_TIME, known_at, part["known"]) if "known" in part else np.array([known_at])
    row = {"delivery": delivery, "source": feed.source, "interval": feed.feed, "hash": blob.hash}
    for name, values in {"symbol": part["symbol"], "time": part["time"], "known": known}.items():
        row |= {f"first_{name}": int(values.min()), f"last_{name}": int(values.max())}
    return blob, row | {"rows": len(part["time"]), "size": len(blob.content)}


def find_blocks(
    snapshot: Snapshot,
    feed: FeedName,
    symbols: Array,
    times: Array | None = None,
    after: int = 0,
    through: int | None = None,
    within: tuple[int, int] | None = None,
) -> list[Any]:
    """The blocks, of deliveries after one, that can hold these symbols; or, with `times`, these very bars.

    The symbols must be in order. `within` is a first and a last time, for them all.
    """
    if not len(symbols):
        return []
    if times is not None:
        within = int(times.min()), int(times.max())
    values = {"source": feed.source, "interval": feed.feed, "commit": snapshot.commit}
    values |= {"lowest": int(symbols[0]), "highest": int(symbols[-1]), "after": after, "through": through}
    if within is not None:
        values["first"], values["last"] = within
    with snapshot.mirror.database.reading() as connection:
        found = connection.execute(_query(after > 0, through is not None, within is not None), values).all()
    return holding(sorted(map(row_type(_TABLE)._make, found)), symbols, times)


@cache  # building one takes longer than running it
def _query(after: bool, through: bool, within: bool) -> Select[Any]:
    c = _TABLE.c
    # An expression keeps the database from walking the feed's whole index for the blocks of a few deliveries.
    source = c.source.concat("") if after else c.source
    query = select(_TABLE).where(source == bindparam("source"), c.interval == bindparam("interval"))
    query = query.where(c.commit <= bindparam("commit"))
    query = query.where(c.first_symbol <= bindparam("highest"), c.last_symbol >= bindparam("lowest"))
    if after:
        query = query.where(c.delivery > bindparam("after"))
    if through:
        query = query.where(c.delivery <= bindparam("through"))
    if within:
        query = query.where(c.last_time >= bindparam("first"), c.first_time <= bindparam("last"))
    return query


def holding(blocks: list[Any], symbols: Array, times: Array | None = None) -> list[Any]:
    starts = symbols.searchsorted([block.first_symbol for block in blocks]).tolist()
    ends = symbols.searchsorted([block.last_symbol for block in blocks], "right").tolist()
    return [
        block
        for block, start, end in zip(blocks, starts, ends, strict=True)
        if end > start
        and (times is None or ((times[start:end] >= block.first_time) & (times[start:end] <= block.last_time)).any())
    ]


def read_blocks(
    snapshot: Snapshot, blocks: list[Any], symbols: Array, fields: Sequence[str], times: Array | None = None
) -> Columns:
    weights = np.maximum(np.array([block.size for block in blocks], np.int64), _BYTES_AT_ONCE // _SHORT_AT_ONCE)
    contents = (
        blob
        for some in split_by_weight(np.arange(len(blocks)), weights, _BYTES_AT_ONCE)
        for blob in blobs.get(snapshot.mirror.database, [blocks[at].hash for at in some.tolist()], _SHORT_AT_ONCE)
    )
    return rows_in(blocks, contents, symbols, fields, times)


def rows_in(
    blocks: list[Any], contents: Iterable[blobs.Blob], symbols: Array, fields: Sequence[str], times: Array | None
) -> Columns:
    """These symbols' rows, at these times if any are given: by symbol and time, then in the order stored.

    Each has its `delivery`, and `known` is NO_TIME unless it had its own.
    """
    wanted = np.zeros(max([int(symbols.max(initial=0)), *(block.last_symbol for block in blocks)]) + 1, bool)
    wanted[symbols] = True
    at_times = None if times is None else distinct(times)

    def decode(pairs: list[tuple[Any, blobs.Blob]]) -> Columns:
        part, counts = unpack_many([blob.opened() for _, blob in pairs])
        rows = counts["time"]
        for name, values in part.items():
            if len(values) < len(part["time"]):
                given, is_field = (counts[name] > 0).repeat(rows), name.startswith(".")
                part[name] = np.full(len(given), np.nan if is_field else NO_TIME)
                part[name][given & (part["state"] == VALUE) if is_field else given] = values
        keep = wanted[part["symbol"]]
        if at_times is not None:
            keep[keep] = np.isin(part["time"][keep], at_times)
        return where(part | {"delivery": np.repeat([block.delivery for block, _ in pairs], rows)}, keep)

    parts = list(threaded(decode, _together(zip(blocks, contents, strict=True))))
    absent = dict.fromkeys(("symbol", "time", "line", "state", "delivery", "known"), NO_TIME)
    rows = {}
    for name, fill in (absent | dict.fromkeys(map(column_of, fields), np.nan)).items():
        pieces = [part[name] if name in part else np.full(len(part["time"]), fill) for part in parts]
        rows[name] = np.concatenate([np.full(0, fill), *pieces])
    del parts
    keys, rows = sorted_by(bar_keys(rows["symbol"], rows["time"]), rows)
    return _with_repeats_filled(rows, keys)


def _together(pairs: Iterable[tuple[Any, blobs.Blob]]) -> Iterator[list[tuple[Any, blobs.Blob]]]:
    """Runs of short blocks, and each long one alone."""
    for is_short, run in groupby(pairs, lambda pair: pair[0].rows <= SHORT):
        yield from batched(run, _SHORT_AT_ONCE if is_short else 1)


def _with_repeats_filled(rows: Columns, keys: Array) -> Columns:
    """A repeat whose original is in a block that was not read stays a repeat."""
    repeats = rows["state"] == REPEAT
    if not repeats.any():
        return rows
    original = run_starts(~repeats | firsts(keys))
    return rows | {name: values[original] for name, values in rows.items() if name.startswith(".") or name == "state"}
