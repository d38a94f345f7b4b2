"""`query.to_dask()`."""

from operator import attrgetter
from typing import Any
from uuid import uuid4

import numpy as np

from pit import extras
from pit.arrays import Array
from pit.bars import frames
from pit.bars.query import BarsQuery
from pit.bars.reading import warn_of_gaps
from pit.bars.selection import Selection
from pit.cluster.parts import Part, first_time
from pit.cluster.shares import shares, weights
from pit.reference.declarations import positive
from pit.reference.viewpoint import Chosen

_BARS_PER_PART = 1 << 20


def to_dask(query: BarsQuery, partitions: int | None) -> Any:
    with extras.needing("dask", "to_dask()"):
        import dask.dataframe as dd

    count = None if partitions is None else positive(partitions, "partitions")
    selection = query._select(quiet=False)
    query._bounds(selection)
    nothing = query._reading(selection._replace(groups=[]))
    meta = frames.long_frame(nothing.long(selection.fields, query._mode), nothing, query._viewpoint.ref)
    warn_of_gaps(query._chosen.labels, ~selection.held, _uncovered(query, selection))
    parts = _parts(query, selection, count)
    name = f"pit-bars-{uuid4().hex}"
    keys = [(name, at) for at in range(len(parts))]
    graph: dict[Any, Any] = {}
    if query._count is None or len(parts) == 1:
        graph |= {key: (Part.frame, part) for key, part in zip(keys, parts, strict=True)}
    else:
        # Which times are the last depends on every part, so each reads more than enough, and is then cut.
        tails = [(f"tail-{name}", at) for at in range(len(parts))]
        times = [(f"times-{name}", at) for at in range(len(parts))]
        first = f"first-{name}"
        graph[first] = first_time, times, query._count, nothing.length
        for key, tail, own, part in zip(keys, tails, times, parts, strict=True):
            graph[tail] = Part.tail, part, query._count
            graph[own] = attrgetter("times"), tail
            graph[key] = Part.trimmed, part, tail, first
    return dd.from_graph(graph, meta, (None,) * (len(keys) + 1), keys, "pit-bars")


def _parts(query: BarsQuery, selection: Selection, count: int | None) -> list[Part]:
    chosen = query._chosen._replace(universe=None, made=dict(query._chosen.made))
    if chosen.made or not selection.groups:
        return [Part(query._with(_chosen=chosen), selection.fields, selection.held)]
    bars = np.zeros(len(chosen.labels))
    for stock, _, members in selection.groups:
        bars[members] = weights(stock, chosen.instruments[members])
    # Left to itself, a part whose instruments have no daily bars would take their hourly ones.
    query = query._with(_interval=selection.groups[0].stock.feed.name.feed)
    return [
        Part(query._with(_chosen=_among(chosen, at)), selection.fields, selection.held[at])
        for at in shares(bars, count or int(bars.sum() // _BARS_PER_PART) + 1)
    ]


def _among(chosen: Chosen, at: Array) -> Chosen:
    return chosen._replace(instruments=chosen.instruments[at], labels=chosen.labels[at])


def _uncovered(query: BarsQuery, selection: Selection) -> Array:
    uncovered = np.zeros(len(selection.held), bool)
    if query._mode in ("all", "splits"):
        for stock, _, members in selection.groups:
            uncovered[members] = stock.uncovered[query._chosen.instruments[members]] & selection.held[members]
    return uncovered
