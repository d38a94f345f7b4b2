"""Delivered rows with the columns that say where each came from, and every delivered bar as such a table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import NO_INTS, Array, Columns, distinct, join, where
from pit.bars import timeline
from pit.bars.blocks import column_of, find_blocks, holding, read_blocks
from pit.bars.context import Context
from pit.reference import labels
from pit.reference.deliveries import spans_of
from pit.reference.kept import recorded_at
from pit.reference.knowledge import Knowledge
from pit.sql.bars import fields_among
from pit.sql.table import Part, Table, free_names
from pit.times import DAWN, DAY, FOREVER

_BARS_AT_ONCE = 1 << 20
_SLACK = 3 * DAY  # a declared zone or stamp moves a bar from where it is stored by less than this


def origins_of(knowledge: Knowledge, rows: Columns) -> dict[str, Any]:
    numbers = distinct(rows["delivery"])
    deliveries = [knowledge.deliveries[number] for number in numbers.tolist()]
    at = numbers.searchsorted(rows["delivery"])
    commits = [each.row.commit for each in deliveries]
    recorded = recorded_at(knowledge, commits)
    return {
        "known_at": results.moments(rows["known"]),
        "recorded_at": results.moments(map(recorded.get, commits)).take(at),
        "commit": results.counts(commits).take(at),
        "delivery": results.counts(rows["delivery"]),
        "line": results.numbers(np.maximum(rows["line"], 0)),
        "void": results.flags([each.void is not None for each in deliveries]).take(at),
        "refused": results.flags([each.row.outcome == "refused" for each in deliveries]).take(at),
    }


def with_implied(rows: Columns, counted: Callable[[Columns], Columns]) -> Columns:
    """Add the withdrawals that complete deliveries imply. `counted` makes each from a row of another delivery."""
    more = counted(rows | {"made_from": rows["delivery"]})
    return join([rows, where(more, more["made_from"] != more["delivery"])])


def delivered_bars(knowledge: Knowledge) -> Table:
    """Its subjects are each symbol of each feed."""
    feeds = knowledge.feeds("bars")
    spans = [spans_of(feed.deliveries)[0] for feed in feeds]
    each = [distinct(span.symbol) for span in spans]
    symbols = np.concatenate([NO_INTS, *each])
    feed_of = np.arange(len(feeds)).repeat(list(map(len, each)))
    texts = results.texts(knowledge.identity.names.texts)
    subjects = {
        "symbol": texts.take(symbols),
        "source": results.texts([feed.name.source for feed in feeds]).take(feed_of),
        "interval": results.texts([feed.name.feed for feed in feeds]).take(feed_of),
    }
    fields = fields_among({delivery.row.fields for feed in feeds for delivery in feed.deliveries})
    origins = pa.table(origins_of(knowledge, dict.fromkeys(("delivery", "known", "line"), NO_INTS))).schema
    before = {"symbol": pa.string(), "time": results.MOMENT}
    after = {"basis": pa.string(), "withdrawn": pa.bool_(), "unfinished": pa.bool_(), "id": pa.int64()}
    after |= {"source": pa.string(), "interval": pa.string(), **dict(zip(origins.names, origins.types, strict=True))}
    named = dict(zip(fields, free_names(fields, [*before, *after]), strict=True))

    def read(part: Part) -> Iterator[pa.Table]:
        wanted = [field for field in fields if named[field] in part.columns]
        for at in distinct(feed_of[part.subjects]).tolist():
            context, own = Context(knowledge, feeds[at]), part.subjects[feed_of[part.subjects] == at]
            for rows in _stored_bars(context, symbols[own], wanted, part):
                bases, count = context.bases(rows), len(rows["time"])
                codes = distinct(bases)
                made = {
                    "symbol": texts.take(rows["symbol"]),
                    "time": results.moments(rows["time"]),
                    **{named[field]: results.typed("float", rows[column_of(field)]) for field in wanted},
                    "basis": results.texts(list(map(labels.text, codes.tolist()))).take(codes.searchsorted(bases)),
                    "withdrawn": results.flags(~rows["present"]),
                    "unfinished": results.flags(rows["known"] < context.closes(rows["instrument"], rows["time"])),
                    "id": results.counts(rows["instrument"]),
                    "source": pa.repeat(context.feed.name.source, count),
                    "interval": pa.repeat(context.feed.name.feed, count),
                }
                yield pa.table(made | origins_of(knowledge, rows))

    first = min((int(span.first.min()) for span in spans if len(span.first)), default=0)
    last = max((int(span.last.max()) for span in spans if len(span.last)), default=0)
    schema = pa.schema(before | dict.fromkeys(named.values(), pa.float64()) | after)
    return Table(schema, read, subjects, (first - _SLACK, last + _SLACK))


def _stored_bars(context: Context, symbols: Array, fields: list[str], part: Part) -> Iterator[Columns]:
    """Some symbols at a time, since a repeat takes its values from an earlier block."""
    snapshot, identity, feed = context.knowledge.snapshot, context.knowledge.identity, context.feed
    # What a complete delivery withdraws is seen only from all of an instrument's rows.
    span = max(part.first - _SLACK, DAWN), min(part.last + _SLACK, FOREVER)
    blocks = find_blocks(snapshot, feed.name, symbols, within=None if feed.complete else span)
    pieces = sum(block.rows for block in blocks) // _BARS_AT_ONCE + 1
    for some in np.array_split(symbols, min(len(symbols), pieces)):
        rows = timeline.tied(read_blocks(snapshot, holding(blocks, some), some, fields), context)
        if feed.complete:
            related = distinct(np.append(identity.symbols_of(distinct(rows["instrument"])), some))
            if len(related) > len(some):
                stored = read_blocks(snapshot, find_blocks(snapshot, feed.name, related), related, fields)
                rows = timeline.tied(stored, context)
            rows = with_implied(rows, partial(timeline.counting, context=context))
            rows = where(rows, np.isin(rows["symbol"], some))
        yield rows
