"""Bars that an operation takes from a donor: another source's series, or another instrument's."""

from typing import Any

import numpy as np

from pit.arrays import Array, Columns, find, join, take, where
from pit.bars import timeline
from pit.bars.blocks import bar_keys
from pit.bars.context import Context
from pit.bars.fields import scale_of
from pit.times import DAWN, DAY, FOREVER, NO_TIME

RAW, TAKEN = "raw", "taken"  # before a field's column: its value as delivered, and its donor's as traded
SCALES = ("scale", "split_scale")


def donor_scales(donor: Context, instrument: int, held: Columns) -> Columns:
    """What decodes the donor's rows at this pin; NaN for one that it no longer has."""
    if donor.feed["restated_until"][instrument] == DAWN:
        return {name: np.ones(len(held["donor"])) for name in SCALES}
    rows = timeline.assertions(timeline.stored_rows(donor, instrument), donor)
    keys = bar_keys(np.append(rows["delivery"], held["donor"]), np.append(rows["time"], held["donor_origin"]))
    theirs, wanted = np.split(keys, [len(rows["time"])])
    order = np.argsort(theirs, kind="stable")
    at = find(theirs[order], wanted)
    return {name: np.append(rows.get(name, np.ones(len(order)))[order], np.nan)[at] for name in SCALES}


def conversion(donor: Context, theirs: int, target: Context, own: int) -> float:
    """What turns the donor's prices into the target's unit; 0 if they are quoted in other currencies or directions."""
    (unit, inverted), (own_unit, own_inverted) = (
        (1.0, False) if each.declared is None else (each.declared.unit[at], each.declared.inverted[at])
        for each, at in ((donor, theirs), (target, own))
    )
    currencies = {int(donor.currencies[theirs]), int(target.currencies[own])} - {0}
    return 0.0 if inverted != own_inverted or (len(currencies) > 1 and unit == own_unit) else float(unit / own_unit)


def taken(
    rows: Columns, at: Array, source: Array, operation: Any, held: Columns, context: Context
) -> tuple[Columns, Array]:
    """A taken bar is not shown before its donor would be, and not at all once that is void.

    Both follow later declarations. If those part their labels, or their quotes, the operation lapses.
    """
    if not len(rows["time"]):
        return rows, at
    knowledge, terms = context.knowledge, context.knowledge.deliveries.terms
    donor, instrument = context.donor_of(operation)
    unit = conversion(donor, instrument, context, int(rows["instrument"][0]))
    starts = donor.starts(np.full(len(held["donor"]), instrument), held["donor_stamp"], held["donor"])
    held = held | {"time": held["time"] + starts - held["donor_origin"], "donor_origin": starts}
    live = terms["live"][held["donor"]] & (unit != 0)
    fits = live[source] & (rows["time"][at] == held["time"][source])
    at, source, gaps = at[fits], source[fits], np.flatnonzero(live & (held["present"] == 0))
    if len(gaps):
        gaps = gaps[np.argsort(held["time"][gaps], kind="stable")]
        at, source = np.append(at, len(rows["time"]) + np.arange(len(gaps))), np.append(source, gaps)
        rows = join([rows, _fillers(rows, take(held, gaps), operation.number, context)])
    if not len(at):
        return rows, at
    donors, rows["taken"][at] = take(held, source), operation.number
    known = knowledge.deliveries.known(donors["donor"], donors["donor_known"])
    closed = np.maximum(
        context.closes(rows["instrument"][at], rows["time"][at]),
        donor.closes(np.full(len(at), instrument), donors["time"]),
    )
    assumed = np.minimum(known, closed + terms["lag"][donors["donor"]])
    since = np.where((donors["donor_history"] != 0) & knowledge.backfill, assumed, known)
    rows["since"][at], rows["known"][at] = np.maximum(rows["since"][at], since), np.maximum(rows["known"][at], known)
    # An action or a basis that was loaded since changes what the donor's row says was traded.
    now, own = donor_scales(donor, instrument, donors), take(rows, at)
    change = {name: np.nan_to_num(now[name] / donors[f"donor_{name}"], nan=1) for name in SCALES}
    change["scale"] *= unit
    for field, name in zip(context.fields, context.columns, strict=True):
        rows[name][at] = donors.get(TAKEN + name, np.nan) * scale_of(change, field) / scale_of(own, field)
    return rows, at


def _fillers(rows: Columns, gaps: Columns, number: int, context: Context) -> Columns:
    """Rows for bars that the series lacked. Each gives way to the vendor's own, once that comes."""
    labels, count = gaps["time"], len(gaps["time"])
    until, place = np.full(count, FOREVER), find(labels, rows["time"])
    own = (place >= 0) & (rows["dropped"] == 0) & (rows["until"] == FOREVER)
    np.minimum.at(until, place[own], rows["since"][own])
    constant = {"instrument": rows["instrument"][0], "present": True, "filler": number}
    constant |= dict.fromkeys(("doubt", "dropped", "moved", "taken"), 0) | dict.fromkeys(context.columns, np.nan)
    constant |= dict.fromkeys(("known", "own_known", "since"), NO_TIME)
    fillers = {name: np.full(count, value) for name, value in constant.items()}
    fillers |= {RAW + name: gaps.get(TAKEN + name, fillers[name]) for name in context.columns}
    fillers |= dict.fromkeys(("origin", "stamp"), gaps["origin"])
    fillers |= {"time": labels, "until": until, "delivery": gaps["donor"]}
    return fillers | _scales_beside(rows, labels, context)


def _scales_beside(rows: Columns, labels: Array, context: Context) -> Columns:
    """Those of the bar before each label, or across a split of the one after: so that it fits in as delivered."""
    last = where(rows, rows["until"] == FOREVER)
    if not len(last["time"]):
        return {name: np.ones(len(labels)) for name in SCALES}
    last = take(last, np.argsort(last["time"], kind="stable"))
    after = last["time"].searchsorted(labels)
    before, after = np.maximum(after - 1, 0), np.minimum(after, len(last["time"]) - 1)
    instruments = last["instrument"][before]
    split = context.splits_since(instruments, last["time"][before], context.days(instruments, labels) + DAY) != 1
    return {name: last[name][np.where(split, after, before)] for name in SCALES}
