"""A view's bars of one length, adjusted one way, as a table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import NO_INTS, Array, distinct
from pit.bars.events import Mode
from pit.bars.index import Index
from pit.bars.query import BarsQuery
from pit.bars.reading import Reading
from pit.reference.feeds import USUAL_FIELDS, Feed, field_order
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.sql.table import ROWS_AT_ONCE, Part, Table, free_names
from pit.times import DAY


def time_column(moments: Array, daily: bool) -> pa.Array:
    return pa.array((moments // DAY).astype(np.int32), pa.date32()) if daily else pa.array(moments, results.MOMENT)


def held_by(feed: Feed, viewpoint: Viewpoint, everyone: Chosen) -> Array:
    """The positions of those that it can answer for."""
    return np.flatnonzero(feed["first_known"][everyone.instruments] <= viewpoint.horizon)


def bars_table(
    viewpoint: Viewpoint, index: Index, everyone: Chosen, feeds: list[Feed], source: str | None, mode: Mode
) -> Table:
    """The feeds are all of one interval."""
    held = distinct(np.concatenate([NO_INTS, *(held_by(feed, viewpoint, everyone) for feed in feeds)]))
    ids, labels = everyone.instruments[held], everyone.labels[held]
    interval = feeds[0].name.feed if feeds else "1d"
    daily, fields = interval == "1d", _fields(feeds, ids, viewpoint)
    before = {"symbol": pa.string(), "time": pa.date32() if daily else results.MOMENT}
    after = {"assumed": pa.bool_(), "source": pa.string(), "id": pa.int64()}
    named = dict(zip(fields, free_names(fields, [*before, *after, "year", "month"]), strict=True))
    schema = pa.schema(before | dict.fromkeys(named.values(), pa.float64()) | after)
    # A day to spare, for bars whose stamps were declared to mean another time.
    first = min((int(feed["first_time"][ids].min()) for feed in feeds), default=viewpoint.cutoff) - DAY
    last = min(viewpoint.cutoff, max((int(feed["last_time"][ids].max()) for feed in feeds), default=first)) + DAY

    def read(part: Part) -> Iterator[pa.Table]:
        if not len(part.subjects):
            return
        chosen = Chosen(ids[part.subjects], labels[part.subjects])
        start = times.to_datetime(part.first) if part.first > times.DAWN else None
        end = times.to_datetime(part.last) if part.last < times.FOREVER else None
        query = BarsQuery(viewpoint, index, chosen, source, interval).between(start, end).adjusted(mode)
        reading = query._read()
        query._warn(reading)
        wanted = {field: named[field] for field in reading.selection.fields if named.get(field) in part.columns}
        subjects = _subjects(reading)
        for rows in reading.parts(list(wanted), mode, ROWS_AT_ONCE):
            made = {name: pa.nulls(len(rows.time), pa.float64()) for name in part.columns}  # a field that they lack
            made |= {name: each.take(rows.owner) for name, each in subjects.items() if name in made}
            made |= dict(zip(wanted.values(), (results.typed("float", each) for each in rows.values), strict=True))
            made |= {"time": time_column(rows.time, daily), "assumed": results.flags(rows.known > viewpoint.cutoff)}
            yield pa.table(made)

    return Table(schema, read, {"symbol": results.texts(labels), "id": results.counts(ids)}, (first, last))


def _fields(feeds: list[Feed], ids: Array, viewpoint: Viewpoint) -> tuple[str, ...]:
    sets = (
        names for feed in feeds for names, known in feed.field_sets.items() if known[ids].min() <= viewpoint.horizon
    )
    return fields_among(sets)


def fields_among(sets: Iterable[str]) -> tuple[str, ...]:
    """Each set is some names joined by commas, as a delivery has them."""
    return field_order(set(",".join(sets).split(",")) - {""}) or USUAL_FIELDS


def _subjects(reading: Reading) -> dict[str, pa.Array]:
    chosen, sources = reading.chosen, np.empty(len(reading.chosen.labels), object)
    for group in reading.selection.groups:
        sources[group.members] = group.stock.feed.name.source
    ids = results.counts(chosen.instruments)
    return {"symbol": results.texts(chosen.labels), "source": results.texts(sources), "id": ids}
