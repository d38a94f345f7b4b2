"""The clean layer: one series' raw assertions, and the operations logged for it. Nothing else goes in.

An operation names bars by their raw label and value. So it applies to every revision that says the same as traded,
and to no other; and undoing one operation leaves the rest in force.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pit.arrays import Array, Columns, distinct, equal, find, firsts, join, lasts, run_starts, take, where
from pit.bars import timeline
from pit.bars.blocks import column_of
from pit.bars.compare import same_as_traded
from pit.bars.context import Context
from pit.bars.decode import decode
from pit.bars.fields import opposite, unit_of
from pit.bars.taking import RAW, taken
from pit.reference.operations import Step
from pit.reference.resolve import visible_until
from pit.times import FOREVER

_UNSCALED = {name: timeline.AS_TRADED[name] for name in ("scale", "split_scale", "doubt")}
_KEPT = ("instrument", "time", "known", "own_known", "since", "delivery", "present", *_UNSCALED)


def raw_series(context: Context, instrument: int) -> Columns:
    """From the ledger's blocks, ready for `apply`."""
    rows = timeline.assertions(timeline.stored_rows(context, instrument), context)
    return prepared(rows | {"since": timeline.since(rows, firsts(rows["time"]), context)}, context)


def prepared(series: Columns, context: Context) -> Columns:
    """Each value with the cut-offs `since` and `until` which it is served, and its raw label as its `origin`."""
    count = len(series["time"])
    series = {name: np.full(count, value) for name, value in _UNSCALED.items()} | series
    rows = {name: series[name] for name in (*_KEPT, *context.columns)}
    rows |= {RAW + name: series[name] for name in context.columns}
    rows |= {"origin": rows["time"], "until": visible_until(rows["time"], rows["since"])}
    rows["stamp"] = series.get("stamp", series["time"])
    # The operation, if any, that dropped it, that last shifted it, that gave it a donor's values, and that made it.
    rows |= dict.fromkeys(("dropped", "moved", "taken", "filler"), np.zeros(count, np.int64))
    return take(rows, np.flatnonzero(rows["present"]))


def latest(rows: Columns) -> Columns:
    """The bars that the clean layer has in the end, in order."""
    rows = served(rows)
    return where(rows, lasts(rows["time"]) & (rows["until"] == FOREVER))


def cleaned(series: Columns, steps: Sequence[Step], context: Context) -> Columns:
    """As `timeline.assertions` gives them. A value that ends with no successor is withdrawn."""
    rows = prepared(series, context)
    for step in steps:
        rows = apply(rows, step, context)[0]
    rows = served(rows)
    ended = where(rows, rows["until"] < visible_until(rows["time"], rows["since"]))
    ended = ended | {"since": ended["until"], "known": ended["until"], "present": ~ended["present"]}
    rows = join([rows, ended | {name: np.full(len(ended["time"]), np.nan) for name in context.columns}])
    order = np.lexsort((rows["since"], rows["time"]))
    return {name: rows[name][order] for name in (*_KEPT, *context.columns)}


def settled(rows: Columns) -> Columns:
    """A shifted bar that shares its new label with another gives way to it, and counts as dropped from then on."""
    if not rows["moved"].any():
        return rows
    at = np.flatnonzero((rows["dropped"] == 0) & (rows["since"] < rows["until"]))
    at = at[np.lexsort((rows["since"][at], rows["moved"][at], rows["time"][at]))]
    winners = at[run_starts(firsts(rows["time"][at]))]
    lost = (rows["moved"][at] != 0) & (rows["origin"][at] != rows["origin"][winners])
    losers, until = take(rows, at[lost]), rows["until"].copy()
    until[at[lost]] = np.minimum(losers["until"], rows["since"][winners[lost]])
    return join([rows | {"until": until}, losers | {"dropped": losers["moved"]}])


def displaced(rows: Columns) -> Array:
    """The labels at which a shifted bar has given way."""
    rows = take(settled(rows), slice(len(rows["time"]), None))
    return distinct(rows["time"][rows["until"] == FOREVER])


def served(rows: Columns) -> Columns:
    rows = settled(rows)
    rows = where(rows, (rows["dropped"] == 0) & (rows["since"] < rows["until"]))
    return rows if (np.diff(rows["time"]) > 0).all() else take(rows, np.lexsort((rows["since"], rows["time"])))


def apply(rows: Columns, step: Step, context: Context) -> tuple[Columns, Array]:
    """The rows, changed in place and perhaps with more after them, and which of them it acted on."""
    operation, held = step
    at, source = _matching(rows, step, context)
    if operation.type == "take":
        return taken(rows, at, source, operation, held, context)
    if operation.type == "drop":
        rows["dropped"][at] = operation.number
    elif operation.type == "shift":
        _shift(rows, at, operation, context)
    else:
        before = take(rows, at)
        for field in context.fields:
            rows[column_of(field)][at] = _changed(before, field, operation, context)
    return rows, at


def _concerned(operation: Any, context: Context) -> list[str]:
    """The fields of which a correction makes it lapse."""
    if operation.fields is not None:
        return [field for field in context.fields if field in operation.fields.split(",")]
    return [field for field in context.fields if operation.type in ("drop", "take") or unit_of(field) == "price"]


def held_labels(step: Step, context: Context) -> Array:
    """The raw labels that its bars have now: a declaration of stamps moves them."""
    held = step.held
    labels = context.starts(context.knowledge.identity.canonical[held["instrument"]], held["stamp"], held["delivery"])
    return np.where((held["filler"] == 0) & held["present"], labels, held["origin"])


def _matching(rows: Columns, step: Step, context: Context) -> tuple[Array, Array]:
    """The rows that it was made for, and the position of each among the held bars."""
    labels, found = held_labels(step, context), np.full(len(rows["time"]), -1)
    for filler in distinct(step.held["filler"][step.held["present"] != 0]).tolist():
        some = np.flatnonzero((step.held["filler"] == filler) & (step.held["present"] != 0))
        some, own = some[np.argsort(labels[some], kind="stable")], rows["filler"] == filler
        found[own] = np.append(some, -1)[find(labels[some], rows["origin"][own])]
    at = np.flatnonzero((found >= 0) & (rows["dropped"] == 0))
    held = take(step.held, found[at])
    fields = [field for field in _concerned(step.row, context) if column_of(field) in held]
    raw = {name: rows[name][at] for name in _UNSCALED}
    raw |= {name: rows[RAW + name][at] for name in map(column_of, fields)}
    # Loading an action changes what a row decodes to, but it is still the row that the vendor sent.
    untouched = np.ones(len(at), bool)
    for name in map(column_of, fields):
        untouched &= equal(raw[name], held[name])
    at = at[untouched | same_as_traded(raw, held, fields)]
    return at, found[at]


def _changed(rows: Columns, field: str, operation: Any, context: Context) -> Array:
    values: Array = rows[column_of(field)]
    if field not in _concerned(operation, context):
        scaled: Array = values * ((operation.volume_factor or 1) if unit_of(field) == "shares" else 1)
        return scaled
    if operation.type == "invert":
        other = rows.get(column_of(opposite(field)), values) * rows["scale"] ** 2
        return 1 / np.where((other != 0) & ("spread" not in field), other, np.nan)
    if operation.type == "blank":
        return np.full(len(values), np.nan)
    # A factor's last bits would turn 5.02 x 100 into 501.99999999999994.
    product: Array = values * operation.factor
    short = product.round(8)
    return np.where(np.abs(short - product) <= 4 * np.spacing(np.abs(product)), short, product)


def _shift(rows: Columns, at: Array, operation: Any, context: Context) -> None:
    """A bar is still not shown before it has closed, nor at all if it was delivered before that."""
    instruments, known, since = rows["instrument"][at], rows["known"][at], rows["since"][at]
    closed = context.closes(instruments, rows["time"][at])
    rows["time"][at] += operation.shift
    closes = context.closes(instruments, rows["time"][at])
    rows["since"][at] = np.where(since < known, np.minimum(known, since + closes - closed), since)
    rows["dropped"][at[known < closes]], rows["moved"][at] = operation.number, operation.number
    _decode_again(rows, at, context)


def _decode_again(rows: Columns, at: Array, context: Context) -> None:
    """A restated bar that moves across an ex-date has other actions to undo."""
    own = np.flatnonzero(rows["filler"] == 0)
    own = own[np.lexsort((rows["delivery"][own], rows["known"][own], rows["time"][own]))]
    delivered = take(rows, own)
    delivered |= {name: delivered[RAW + name] for name in context.columns}
    moved = np.isin(own, at)
    for name, values in decode(delivered, context).items():
        rows[name][own[moved]] = values[moved]
