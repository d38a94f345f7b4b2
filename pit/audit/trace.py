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
from pit.bars.timeline import stored_rows
from pit.errors import NotFoundError
from pit.quality.log import operations_on, origins
from pit.quality.scope import Survey
from pit.quality.steps import checks_on
from pit.reference import labels
from pit.reference.action_query import ActionsQuery
from pit.reference.deliveries import FeedName
from pit.reference.feeds import field_order
from pit.reference.kept import provenance
from pit.reference.viewpoint import Viewpoint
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
    for series in choose(viewpoint, [symbol]).made.values():
        if isinstance(series, Spliced):
            symbol, time, source, interval = series.origin(viewpoint, index, times.instant(time, "time"), interval)
    knowledge, chosen = viewpoint.knowledge, viewpoint.choose([_contract(viewpoint, symbol, time)])
    written = times.written(time, "time")
    feeds = named_feeds(knowledge.feeds("bars"), source, interval)
    held = {feed.name.feed for feed in feeds if feed["first_known"][chosen.instruments[0]] < FOREVER}
    # Midnight in a zone is a daily bar's label, unless the instrument has only shorter bars.
    is_date = written.time() == written.min.time() and (written.tzinfo is None or "1d" in held or not held)
    daily = times.interval_length(interval) == DAY if interval else is_date
    label = times.day(time, "time") if daily else times.instant(time, "time")[0]
    feeds = [feed for feed in feeds if (feed.name.feed == "1d") == daily]
    contexts, instrument = [Context(knowledge, feed) for feed in feeds], int(chosen.instruments[0])
    raw_label = next((origin for each in contexts for origin in origins(each, instrument, label)), label)
    found = [(each, rows) for each in contexts if (rows := _rows(viewpoint, each, instrument, raw_label))]
    tables = [_table(rows, each) for each, rows in found]
    operations = operations_on(viewpoint, contexts, instrument, raw_label)
    for donor in operations["change"][operations["change"].str.startswith("take")] if not tables else ():
        raise NotFoundError(f"{chosen.labels[0]} was never delivered that bar. Cleaning says: {donor}. Trace that one.")
    shown = times.show_day(label) if daily else times.show(label)
    if not tables:
        raise NotFoundError(
            f"No delivery has a bar of {chosen.labels[0]} at {shown}. Daily bars go by their trading date, and others "
            "by their start, such as 2020-08-28T13:30Z."
        )
    rows = pa.concat_tables(tables, promote_options="default").replace_schema_metadata({"ref": viewpoint.ref})
    book = knowledge.book(rows["source"][0].as_py())
    supplier = book.chosen[chosen.instruments[0]]
    actions = ActionsQuery(
        viewpoint, chosen, book.sources[supplier] if supplier >= 0 else None, times.day_of(label) + DAY
    )
    checks = checks_on(Survey(viewpoint, index, viewpoint.cutoff), [feed.name for feed in feeds], instrument, label)
    after = results.to_frame(actions.table(refuse_doubts=False))
    stored = [
        (row["delivery"], row["line"], row["symbol"], row.get("stamp", row["time"])) for _, own in found for row in own
    ]
    places = dict(zip(("delivery", "line", "symbol", "time"), np.array(stored, np.int64).T, strict=True))
    where = viewpoint, instrument, [feed.name for feed in feeds], places
    return Trace(chosen.labels[0], shown, viewpoint.ref, rows, after, checks, operations, *where)


def _contract(viewpoint: Viewpoint, symbol: str | int, time: When) -> str | int:
    """A bar of a continuous series is its contract's."""
    for series in choose(viewpoint, [symbol]).made.values():
        return series.contract_at(viewpoint, times.instant(time, "time"))  # type: ignore[no-any-return]
    return symbol


def _rows(viewpoint: Viewpoint, context: Context, instrument: int, label: int) -> list[dict[str, Any]]:
    knowledge = viewpoint.knowledge
    # The whole series is read, since what a bar was as traded can depend on its neighbours.
    stored = stored_rows(context, instrument, _every_field(context))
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


def _every_field(context: Context) -> tuple[str, ...]:
    """Those of void deliveries too."""
    return field_order({name for each in context.feed.deliveries for name in each.row.fields.split(",") if name})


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
    fields = [name for name in _every_field(context) if not all(np.isnan(row[column_of(name)]) for row in rows)]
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
