"""The clean layer: one series' raw assertions, and the operations logged for it. Nothing else goes in.

An operation names bars by their raw label and value. So it applies to every revision that says the same as traded,
and to no other; and undoing one operation leaves the rest in force.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pit.arrays import Array, Columns, equal, find, firsts, join, lasts, take, where
from pit.bars import timeline
from pit.bars.blocks import column_of, find_blocks, read_blocks
from pit.bars.compare import same_as_traded
from pit.bars.context import Context
from pit.bars.fields import opposite, scale_of, unit_of
from pit.reference.operations import Step
from pit.reference.resolve import visible_until
from pit.times import FOREVER, NO_TIME

RAW, TAKEN = "raw", "taken"  # before a field's column: its value as delivered, and its donor's as traded
_UNSCALED = {name: timeline.AS_TRADED[name] for name in ("scale", "split_scale", "doubt")}
_KEPT = ("instrument", "time", "known", "own_known", "since", "delivery", "present", *_UNSCALED)


def raw_series(context: Context, instrument: int) -> Columns:
    """From the ledger's blocks, ready for `apply`."""
    rows = timeline.assertions(stored_rows(context, instrument), context)
    return prepared(rows | {"since": timeline.since(rows, firsts(rows["time"]), context)}, context)


def stored_rows(context: Context, instrument: int, fields: Sequence[str] | None = None) -> Columns:
    knowledge = context.knowledge
    symbols = knowledge.identity.symbols_of(np.array([instrument]))
    blocks = find_blocks(knowledge.snapshot, context.feed.name, symbols)
    rows = read_blocks(knowledge.snapshot, blocks, symbols, context.fields if fields is None else fields)
    rows = timeline.tied(rows, context)
    return where(rows, rows["instrument"] == instrument)


def prepared(series: Columns, context: Context) -> Columns:
    """Each value with the cut-offs `since` and `until` which it is served, and its raw label as its `origin`."""
    count = len(series["time"])
    series = {name: np.full(count, value) for name, value in _UNSCALED.items()} | series
    rows = {name: series[name] for name in (*_KEPT, *context.columns)}
    rows |= {RAW + name: series[name] for name in context.columns}
    rows |= {"origin": rows["time"], "until": visible_until(rows["time"], rows["since"])}
    return take(rows | {"dropped": np.zeros(count, np.int64)}, np.flatnonzero(rows["present"]))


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


def served(rows: Columns) -> Columns:
    rows = where(rows, (rows["dropped"] == 0) & (rows["since"] < rows["until"]))
    return rows if (np.diff(rows["time"]) > 0).all() else take(rows, np.lexsort((rows["since"], rows["time"])))


def apply(rows: Columns, step: Step, context: Context) -> tuple[Columns, Array]:
    """The rows, changed in place and perhaps with more after them, and which of them it acted on."""
    operation, held = step
    at, source = _matching(rows, step, context)
    if operation.type == "take":
        return _take(rows, at, source, held, context)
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


def _matching(rows: Columns, step: Step, context: Context) -> tuple[Array, Array]:
    """The rows that it was made for, and the position of each among the held bars."""
    found = find(step.held["origin"], rows["origin"])
    at = np.flatnonzero((found >= 0) & (rows["dropped"] == 0))
    held = take(step.held, found[at])
    fields = [field for field in _concerned(step.row, context) if column_of(field) in held]
    raw = {name: rows[name][at] for name in _UNSCALED}
    raw |= {name: rows[RAW + name][at] for name in map(column_of, fields)}
    # Loading an action changes what a row decodes to, but it is still the row that the vendor sent.
    untouched = np.ones(len(at), bool)
    for name in map(column_of, fields):
        untouched &= equal(raw[name], held[name])
    at = at[(untouched | same_as_traded(raw, held, fields)) & (held["present"] != 0)]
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
    rows["dropped"][at[known < closes]] = operation.number


def _take(rows: Columns, at: Array, source: Array, held: Columns, context: Context) -> tuple[Columns, Array]:
    """A taken bar is not shown before its donor was known, and not at all once that is void."""
    knowledge, terms = context.knowledge, context.knowledge.deliveries.terms
    live = terms["live"][held["donor"]]
    at, source, gaps = at[live[source]], source[live[source]], np.flatnonzero(live & (held["present"] == 0))
    if len(gaps) and len(rows["time"]):
        at = np.concatenate([at, len(rows["time"]) + np.arange(len(gaps))])
        source, rows = np.concatenate([source, gaps]), join([rows, _fillers(rows, take(held, gaps), context)])
    donors = take(held, source)
    known = knowledge.deliveries.known(donors["donor"], donors["donor_known"])
    assumed = np.minimum(
        known, context.closes(rows["instrument"][at], rows["time"][at]) + terms["lag"][donors["donor"]]
    )
    since = np.where((donors["donor_history"] != 0) & knowledge.backfill, assumed, known)
    rows["since"][at], rows["known"][at] = np.maximum(rows["since"][at], since), np.maximum(rows["known"][at], known)
    own = take(rows, at)
    for field, name in zip(context.fields, context.columns, strict=True):
        rows[name][at] = donors.get(TAKEN + name, np.nan) / scale_of(own, field)
    return rows, at


def _fillers(rows: Columns, gaps: Columns, context: Context) -> Columns:
    """Rows for bars that the series lacked. Each gives way to the vendor's own, once that comes."""
    count = len(gaps["origin"])
    until = np.full(count, FOREVER)
    place = find(gaps["origin"], rows["time"])
    own = (place >= 0) & (rows["dropped"] == 0) & (rows["until"] == FOREVER)
    np.minimum.at(until, place[own], rows["since"][own])
    constant = _UNSCALED | {"instrument": rows["instrument"][0], "present": True, "dropped": 0}
    constant |= dict.fromkeys(("known", "own_known", "since"), NO_TIME) | dict.fromkeys(context.columns, np.nan)
    fillers = {name: np.full(count, value) for name, value in constant.items()}
    fillers |= {RAW + name: gaps.get(TAKEN + name, fillers[name]) for name in context.columns}
    return fillers | {"time": gaps["origin"], "origin": gaps["origin"], "until": until, "delivery": gaps["donor"]}
