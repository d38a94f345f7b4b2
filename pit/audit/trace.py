"""One bar, back to the lines that delivered it. This reads the ledger's blocks, not the index."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, showing, times
from pit.arrays import Array, Columns, firsts, take
from pit.bars import timeline
from pit.bars.blocks import column_of
from pit.bars.context import Context
from pit.bars.index import Index
from pit.bars.selection import named_feeds
from pit.errors import NotFoundError
from pit.quality.log import operations_on, raw_label
from pit.quality.scope import Survey
from pit.quality.steps import checks_on
from pit.reference import labels
from pit.reference.action_query import ActionsQuery
from pit.reference.deliveries import FeedName
from pit.reference.feeds import Feed
from pit.reference.kept import provenance
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.splice.query import choose
from pit.splice.series import Spliced
from pit.times import DAY, FOREVER, When

_REVISIONS = ("served", "superseded", "withdrawn")


@dataclass(frozen=True, eq=False)
class Trace(results.Result):
    """`to_pandas()` is `revisions`."""

    symbol: str
    time: str
    ref: str
    _rows: pa.Table
    actions: pd.DataFrame  # those after the bar, which decode and adjust it
    checks: pd.DataFrame  # the standing results of its datasets, and whether each is about `this_bar`
    operations: pd.DataFrame  # the cleaning operations that were made for it
    # For evidence: where it was looked for, and where each of `deliveries` is stored.
    viewpoint: Viewpoint
    instrument: int
    feeds: list[FeedName]
    places: Columns

    def to_arrow(self) -> pa.Table:
        return self._rows.filter(pa.array(np.isin(self._rows["status"].to_pylist(), _REVISIONS)))

    @property
    def revisions(self) -> pd.DataFrame:
        """Each value that the bar has had, in the order in which they became known."""
        return self.to_pandas()

    @property
    def deliveries(self) -> pd.DataFrame:
        """Every row delivered for the bar: also each `repeat`, and those `replaced`, `unfinished` or `void`."""
        return results.to_frame(self._rows)

    def _repr_html_(self) -> str:
        parts = {"Deliveries": self.deliveries.drop(columns="file_hash"), "Actions after it": self.actions}
        parts |= {"Checks": self.checks, "Operations": self.operations}
        shown = {name: frame for name, frame in parts.items() if len(frame)}
        return showing.card(f"Trace of {self.symbol} {self.time}", {"ref": self.ref}, shown)

    def __repr__(self) -> str:
        shown = showing.lines(self.deliveries.drop(columns=["text", "file_hash", "recorded_at"]))
        return f"{self.symbol} {self.time}, as of {self.ref}\n{shown}"


def trace(
    viewpoint: Viewpoint, index: Index, symbol: str | int, time: When, source: str | None, interval: str | None
) -> Trace:
    if isinstance(series := _made(viewpoint, symbol), Spliced):
        symbol, time, source, interval = series.origin(viewpoint, index, times.instant(time, "time"), interval)
    if (series := _made(viewpoint, symbol)) is not None:  # a bar of a continuous series is its contract's
        symbol = series.contract_at(viewpoint, times.instant(time, "time"))
    chosen = viewpoint.choose([symbol])
    name, instrument = chosen.labels[0], int(chosen.instruments[0])
    feeds = named_feeds(viewpoint.knowledge.feeds("bars"), source, interval)
    daily = times.interval_length(interval) == DAY if interval else _is_date(time, feeds, instrument)
    label = times.day(time, "time") if daily else times.instant(time, "time")[0]
    shown = times.show_day(label) if daily else times.show(label)
    contexts = [Context(viewpoint.knowledge, feed) for feed in feeds if (feed.name.feed == "1d") == daily]
    stored_label = raw_label(contexts, instrument, label)
    found = {each: rows for each in contexts if (rows := _rows(viewpoint, each, instrument, stored_label))}
    operations = operations_on(viewpoint, contexts, instrument, stored_label)
    if not found:
        raise _never_delivered(name, shown, operations)
    table = pa.concat_tables([_table(rows, each) for each, rows in found.items()], promote_options="default")
    feed_names = [each.feed.name for each in contexts]
    return Trace(
        symbol=name,
        time=shown,
        ref=viewpoint.ref,
        _rows=table.replace_schema_metadata({"ref": viewpoint.ref}),
        actions=_actions_after(viewpoint, chosen, table["source"][0].as_py(), label),
        checks=checks_on(Survey(viewpoint, index, viewpoint.cutoff), feed_names, instrument, label),
        operations=operations,
        viewpoint=viewpoint,
        instrument=instrument,
        feeds=feed_names,
        places=_places([row for rows in found.values() for row in rows]),
    )


def _made(viewpoint: Viewpoint, symbol: str | int) -> Any:
    """The splice or continuous series that it names, if any."""
    return choose(viewpoint, [symbol]).made.get(0)


def _is_date(time: When, feeds: list[Feed], instrument: int) -> bool:
    """Midnight in a zone is a daily bar's label, unless the instrument has only shorter bars."""
    written = times.written(time, "time")
    held = {feed.name.feed for feed in feeds if feed["first_known"][instrument] < FOREVER}
    return written.time() == written.min.time() and (written.tzinfo is None or "1d" in held or not held)


def _never_delivered(name: str, shown: str, operations: pd.DataFrame) -> NotFoundError:
    if takes := [each for each in operations["change"] if each.startswith("take")]:
        return NotFoundError(f"{name} was never delivered that bar. Cleaning says: {takes[0]}. Trace that one.")
    return NotFoundError(
        f"No delivery has a bar of {name} at {shown}. Daily bars go by their trading date, and others by their start, "
        "such as 2020-08-28T13:30Z."
    )


def _actions_after(viewpoint: Viewpoint, chosen: Chosen, source: str, label: int) -> pd.DataFrame:
    """Of the source that supplies them for this source's bars."""
    book = viewpoint.knowledge.book(source)
    at = book.chosen[chosen.instruments[0]]
    query = ActionsQuery(viewpoint, chosen, book.sources[at] if at >= 0 else None, times.day_of(label) + DAY)
    return results.to_frame(query.table(refuse_doubts=False))


def _places(rows: list[dict[str, Any]]) -> Columns:
    places = {name: np.array([row[name] for row in rows], np.int64) for name in ("delivery", "line", "symbol")}
    return places | {"time": np.array([row.get("stamp", row["time"]) for row in rows], np.int64)}


def _rows(viewpoint: Viewpoint, context: Context, instrument: int, label: int) -> list[dict[str, Any]]:
    knowledge = viewpoint.knowledge
    # The whole series is read, since what a bar was as traded can depend on its neighbours.
    stored = timeline.stored_rows(context, instrument, context.feed.every_field)
    counted = timeline.assertions(stored, context)
    counted["traded"] = context.traded_prices(counted)
    counted["since"] = timeline.since(counted, firsts(counted["time"]), context)
    counted, stored = take(counted, counted["time"] == label), take(stored, stored["time"] == label)
    found = _records(counted, _statuses(counted, viewpoint.cutoff, context))
    seen = {(row["delivery"], row["line"]) for row in found}
    finished = stored["known"] >= context.closes(stored["instrument"], stored["time"])
    live = knowledge.deliveries.terms["live"][stored["delivery"]]
    others = _records(stored, np.where(~live, "void", np.where(finished, "replaced", "unfinished")))
    found += [row | {"since": row["known"]} for row in others if (row["delivery"], row["line"]) not in seen]
    return sorted(
        (row for row in found if row["since"] <= viewpoint.cutoff),
        key=lambda row: (row["known"], row["delivery"], row["line"]),
    )


def _statuses(rows: Columns, cutoff: int, context: Context) -> Array:
    status = np.full(len(rows["time"]), "repeat", object)
    changed = timeline.changed(rows, firsts(rows["time"]), context)
    status[changed] = "superseded"
    status[np.flatnonzero(changed & (rows["since"] <= cutoff))[-1:]] = "served"
    status[changed & ~rows["present"]] = "withdrawn"
    return status


def _records(rows: Columns, statuses: Array) -> list[dict[str, Any]]:
    columns = {name: values.tolist() for name, values in (rows | {"status": statuses}).items()}
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _table(rows: list[dict[str, Any]], context: Context) -> pa.Table:
    knowledge = context.knowledge
    fields = [name for name in context.feed.every_field if not all(np.isnan(row[column_of(name)]) for row in rows)]
    deliveries = [knowledge.deliveries[row["delivery"]] for row in rows]
    places = {name: np.array([row[name] for row in rows], np.int64) for name in ("instrument", "delivery", "line")}
    traded = [row["traded"] if "traded" in row and not row.get("doubt") else np.nan for row in rows]
    columns = {
        "status": results.texts([row["status"] for row in rows]),
        "known_at": results.moments(row["known"] for row in rows),
        **{
            field: pa.array([row[column_of(field)] for row in rows], pa.float64(), from_pandas=True) for field in fields
        },
        "basis": results.texts(list(map(labels.text, context.bases(places).tolist()))),
        "as_traded": pa.array(traded, pa.float64(), from_pandas=True),
        "source": results.texts([each.row.source for each in deliveries]),
        "interval": results.texts([each.row.feed for each in deliveries]),
        **provenance(knowledge, places["delivery"], places["line"]),
    }
    return results.to_table(columns)
