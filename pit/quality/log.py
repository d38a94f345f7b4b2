"""The log of operations, and the bars that they have dropped, as tables."""

import json
from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pit.arrays import Array, Columns, take
from pit.bars import cleaning
from pit.bars.blocks import column_of
from pit.bars.context import Context
from pit.bars.fields import scale_of
from pit.quality.findings import Fix
from pit.quality.operating import Target
from pit.quality.report import DATASET
from pit.quality.scope import Scope
from pit.reference import operations
from pit.reference.feeds import field_order
from pit.reference.viewpoint import Viewpoint
from pit.results import frame_of
from pit.times import FOREVER

_STATISTICS = {
    f"{name}_{when}": (side, name)
    for name in ("min", "mean", "max", "largest_move")
    for side, when in enumerate(("before", "after"))
}
_LOG = {
    "operation": "int",
    **DATASET,
    "change": "text",
    "bars": "int",
    "first": "moment",
    "last": "moment",
    "author": "text",
    "reason": "text",
    "finding": "text",
    "commit": "int",
    "undone": "text",
    **dict.fromkeys(_STATISTICS, "float"),
}


def described(row: Any) -> str:
    fields = row.fields and tuple(row.fields.split(","))
    return str(Fix(row.type, fields, row.factor, row.volume_factor, row.shift, row.donor_source, row.donor))


def _history(viewpoint: Viewpoint, instruments: Array | None) -> Iterator[tuple[Any, str | None]]:
    """Each operation as it was made, and who undid it and why."""
    rows = viewpoint.knowledge.snapshot.rows(operations.KIND.table)
    undone = {row.number: f"{row.author}, in commit {row.commit}: {row.reason}" for row in rows if row.undone}
    symbols = None if instruments is None else set(viewpoint.knowledge.identity.symbols_of(instruments).tolist())
    return (
        (row, undone.get(row.number)) for row in rows if not row.undone and (symbols is None or row.symbol in symbols)
    )


def operation_log(
    viewpoint: Viewpoint, instruments: Array | None, source: str | None, numbers: Container[int] | None = None
) -> pd.DataFrame:
    texts, rows = viewpoint.knowledge.identity.names.texts, []
    for row, undone in _history(viewpoint, instruments):
        if source in (None, row.source) and (numbers is None or row.number in numbers):
            statistics = json.loads(row.statistics)
            what = (
                row.number,
                texts[row.symbol],
                row.source,
                row.interval,
                described(row),
                row.bars,
                row.first,
                row.last,
            )
            why = row.author, row.reason, row.finding, row.commit, undone
            rows.append((*what, *why, *(statistics[side][name] for side, name in _STATISTICS.values())))
    return frame_of(_LOG, rows, viewpoint.ref)


def dropped_bars(viewpoint: Viewpoint, datasets: list[tuple[Scope, Array]]) -> pd.DataFrame:
    """A bar that the vendor has since corrected is served again, so it is not among them."""
    fields = field_order({field for scope, _ in datasets for field in scope.stock.fields})
    found = [row for scope, instruments in datasets for row in _dropped(scope, instruments, fields)]
    forms = DATASET | {"time": "moment", "operation": "int", "author": "text", "reason": "text"}
    return frame_of(forms | dict.fromkeys(fields, "float"), found, viewpoint.ref)


def _dropped(scope: Scope, instruments: Array, fields: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    if (log := scope.stock.operations) is None:
        return
    for instrument in instruments[log.fingerprints[instruments] != 0].tolist():
        by_number = {row.number: row for row in log.rows(instrument)}
        if not any(row.type in ("drop", "shift") for row in by_number.values()):
            continue
        dataset = scope.symbols[instrument], scope.source, scope.interval
        rows = cleaning.settled(Target(scope.stock, instrument, dataset[0]).clean_rows())
        rows = take(rows, (rows["dropped"] != 0) & (rows["until"] == FOREVER))
        absent = np.full(len(rows["time"]), np.nan)
        values = [rows.get(column_of(field), absent) * scale_of(rows, field) for field in fields]
        for label, number, *bar in zip(rows["time"].tolist(), rows["dropped"].tolist(), *values, strict=True):
            yield *dataset, label, number, by_number[number].author, by_number[number].reason, *bar


def raw_label(contexts: list[Context], instrument: int, label: int) -> int:
    """That of the bar which cleaning has shifted to a label; or else the same."""
    for context in contexts:
        target = Target(context, instrument, "")
        if any(step.row.type == "shift" for step in target.steps):
            rows = cleaning.latest(target.clean_rows())
            if len(origins := rows["origin"][rows["time"] == label]):
                return int(origins[0])
    return label


def operations_on(viewpoint: Viewpoint, contexts: list[Context], instrument: int, label: int) -> pd.DataFrame:
    """Those made for the bar with this raw label: each `applied`, `lapsed` or `undone`, and the price that it left."""
    found, snapshot = [], viewpoint.knowledge.snapshot
    history = list(_history(viewpoint, np.array([instrument])))
    for context in contexts:
        own = [(row, undone) for row, undone in history if (row.source, row.interval) == context.feed.name[1:]]
        rows = cleaning.raw_series(context, instrument) if own else {}
        for (row, undone), step in zip(own, operations.steps_of(snapshot, (row for row, _ in own)), strict=True):
            status, price = "undone", None
            if undone is None:
                rows, at = cleaning.apply(rows, step, context)
                touched = take(rows, at[rows["origin"][at] == label])
                status, price = _effect(touched, viewpoint.cutoff, context)
            if label in cleaning.held_labels(step, context):
                who = row.source, row.author, row.reason, row.commit
                found.append((row.number, described(row), status, price, *who))
    forms = {"operation": "int", "change": "text", "status": "text", "as_traded": "float", "source": "text"}
    return frame_of(forms | {"author": "text", "reason": "text", "commit": "int"}, found, viewpoint.ref)


def _effect(touched: Columns, cutoff: int, context: Context) -> tuple[str, float | None]:
    """An operation's status and price at a cut-off, given the versions of one bar that it acted on."""
    served = take(touched, np.flatnonzero(touched["until"] > cutoff)[:1])
    if not len(served["time"]):
        return "lapsed", None
    if served["since"][0] > cutoff:
        return "not yet known", None
    return "applied", None if served["dropped"][0] else context.traded_prices(served)[0]
