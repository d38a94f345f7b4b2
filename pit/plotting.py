"""A series' vintages as a chart."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pit import results, showing, times
from pit.arrays import Array, distinct, firsts
from pit.bars import timeline
from pit.bars.context import Context
from pit.bars.query import BarsQuery
from pit.errors import InputError, NotFoundError
from pit.extras import needing
from pit.reference.knowledge import Knowledge
from pit.reference.rate_query import RatesQuery
from pit.reference.viewpoint import Viewpoint

with needing("plot", "plot()"):
    from matplotlib import colormaps, pyplot, rc_context
    from matplotlib.axes import Axes

_MOST_LINES = 8
_FEW_POINTS = 60
_MODES = {"all": "adjusted", "splits": "adjusted for splits", "none": "as traded", "delivered": "as delivered"}


class Vintages(NamedTuple):
    title: str
    lines: dict[int, "pd.Series[float]"]  # by when each was the answer
    total: int  # of which those are some


def plot_vintages(query: results.Query, field: str | None, axes: Axes | None) -> Axes:
    if not isinstance(query, RatesQuery | BarsQuery) or len(query._chosen.labels) != 1 or query._chosen.made:
        raise InputError(
            f"plot() draws the vintages of one stored series, and this is {query!r}. Ask for one, as in "
            "view.rates('GDP').plot() or view.bars('AAPL').plot(); or use .to_pandas().plot()."
        )
    found = _of_rates(query, field) if isinstance(query, RatesQuery) else _of_bars(query, field or "close")
    if not found.lines:
        raise NotFoundError(f"{query!r} has no rows to plot. Widen its dates, or take a later view.")
    axes = axes or pyplot.subplots(figsize=(9, 4.5), layout="constrained")[1]
    colours = colormaps["viridis"](np.linspace(0.9, 0, len(found.lines) + 1))[1:]
    for age, ((known, line), colour) in enumerate(zip(found.lines.items(), colours, strict=True)):
        # Older lines are wider, so that they still show where a newer one lies on them.
        width = 1.2 + 2.4 * (len(found.lines) - 1 - age) / max(1, len(found.lines) - 1)
        marker = "o" if len(line) <= _FEW_POINTS else None
        label = times.show(known)
        with rc_context({"date.converter": "concise"}):
            axes.plot(line.index, line, color=colour, linewidth=width, marker=marker, markersize=2 * width, label=label)
    axes.set_title(found.title, loc="left", parse_math=False)
    axes.set_xlabel(f"as of {query._viewpoint.ref}", loc="left", fontsize="small", color="grey")
    some = f" ({len(found.lines)} of {found.total:,})" if found.total > len(found.lines) else ""
    axes.legend(title=f"Known at{some}", fontsize="small")
    axes.grid(alpha=0.3)
    return axes


def _spread(count: int) -> Array:
    """The positions of those to draw, with the first and the last."""
    return np.linspace(0, count - 1, min(count, _MOST_LINES)).round().astype(int)


def _of_rates(query: RatesQuery, field: str | None) -> Vintages:
    if field not in (None, "value"):
        raise InputError(f"A rate has no field {field!r}, only its value. Leave the field out.")
    frame = query.vintages().dropna(axis="columns", how="all")
    drawn = frame.iloc[:, _spread(frame.shape[1])]
    lines = {showing.moment_of(pd.Timestamp(str(known))): line for known, line in drawn.items()}
    return Vintages(query._chosen.labels[0], lines, frame.shape[1])


def _of_bars(query: BarsQuery, field: str) -> Vintages:
    """An earlier line is what the same query answered then, without the bars that it only assumed."""
    if not isinstance(field, str):
        raise InputError(f"plot() draws one field, and {field!r:.80} is not one. Give a name such as 'close'.")
    viewpoint = query._viewpoint
    now = query.panel(field).iloc[:, 0]
    title = f"{query._chosen.labels[0]} {field}, {_MODES[query._mode]}"
    if now.empty:
        return Vintages(title, {}, 0)
    feed = query._read(quiet=True).selection.groups[0].stock.feed
    query = replace(query, _source=feed.name.source, _interval=feed.name.feed, _start=now.index[0], _count=None)
    moments = _superseded(query, Context(viewpoint.knowledge, feed), now.index)
    lines = {}
    for moment in (moments[at] for at in _spread(len(moments) + 1)[:-1]):
        knowledge = Knowledge.at(viewpoint.knowledge.snapshot, moment, viewpoint.knowledge.backfill)
        bars = replace(query, _viewpoint=Viewpoint(knowledge, moment, viewpoint.commit)).quietly().set_index("time")
        if field in bars and len(come := bars[field][~bars["assumed"]]):
            lines[moment] = come.reindex(come.index.union(now.index[now.index < come.index[-1]]))  # gaps stay gaps
    return Vintages(title, lines | {viewpoint.cutoff: now}, len(moments) + 1)


def _superseded(query: BarsQuery, context: Context, labels: "pd.Index[pd.Timestamp]") -> list[int]:
    """For each time up to the view's at which these bars were revised, when the old values had last been delivered."""
    rows = timeline.assertions(timeline.stored_rows(context, int(query._chosen.instruments[0])), context)
    first, known = firsts(rows["time"]), rows["known"]
    revised = timeline.changed(rows, first, context) & ~first & (known <= query._viewpoint.cutoff)
    revised &= (rows["time"] >= showing.moment_of(labels[0])) & (known > np.roll(known, 1))
    if query._coarser is None:
        revised &= rows["time"] <= showing.moment_of(labels[-1])
    at = np.flatnonzero(revised)
    moments: list[int] = distinct(pd.Series(known[at - 1]).groupby(known[at]).max().to_numpy()).tolist()
    return moments
