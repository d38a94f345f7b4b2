"""Making one cleaning operation: which bars it holds, what it does to them, and its row in the log."""

import json
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.arrays import Array, Columns, equal, find, firsts, join, run_starts, take, where
from pit.bars import cleaning, timeline
from pit.bars.blocks import column_of
from pit.bars.context import Context
from pit.bars.fields import scale_of
from pit.bars.taking import RAW, TAKEN, conversion, donor_scales
from pit.errors import InputError, LevelError, NotFoundError, not_found, some
from pit.ledger import blobs
from pit.ledger.commits import Writer
from pit.ledger.packing import pack
from pit.quality.findings import Fix
from pit.reference import operations
from pit.reference.doubts import Doubt, doubt_kinds
from pit.reference.operations import Step
from pit.reference.verdicts import record
from pit.results import table_of
from pit.times import DAY, FOREVER, NO_TIME

Spans = list[list[int]]


@dataclass(frozen=True)
class Target:
    """One dataset."""

    context: Context
    instrument: int
    symbol: str

    @property
    def steps(self) -> list[Step]:
        log = self.context.operations
        return [] if log is None else log.steps(np.array([self.instrument])).get(self.instrument, [])

    def clean_rows(self) -> Columns:
        rows = cleaning.raw_series(self.context, self.instrument)
        for step in self.steps:
            rows = cleaning.apply(rows, step, self.context)[0]
        return rows

    def show(self, label: int) -> str:
        return times.show_label(int(label), self.context.length)


@dataclass(frozen=True)
class Change(results.Result):
    """What an operation does. `to_pandas()` has each value that changes, as traded, before and after."""

    symbol: str
    operation: str
    bars: int
    before: dict[str, float | None]  # statistics of those bars
    after: dict[str, float | None]
    _values: pa.Table
    number: int | None = None  # None for a preview
    commit: int | None = None

    def to_arrow(self) -> pa.Table:
        return self._values

    def __str__(self) -> str:
        moves = (
            "none" if each.get("largest_move") is None else f"{each['largest_move']:.1%}"
            for each in (self.before, self.after)
        )
        name = "Preview" if self.number is None else f"Operation {self.number}"
        return (
            f"{name}: {self.operation} in {self.bars:,} of {self.symbol}'s bars. Largest move: {', then '.join(moves)}."
        )


def operate(target: Target, spans: Spans, fix: Fix, donor: Target | None, writer: Writer | None, **said: Any) -> Change:
    """With no writer, a preview. `said` has the author, the reason and perhaps the finding."""
    context, rows = target.context, target.clean_rows()
    before = {name: values.copy() for name, values in cleaning.latest(rows).items()}
    _check_fields(fix, context)
    held = _held(where(before, _within(before["time"], spans)), context)
    if donor is not None and len(before["time"]):
        dropped = where(rows, (rows["dropped"] != 0) & (rows["until"] == FOREVER))
        held = _with_donors(held, _held(dropped, context), target, donor, spans)
    if not len(held["time"]):
        first, last = spans[0][0], spans[-1][1]
        when = f" from {target.show(first)} to {target.show(last)}" if times.DAWN < first <= last < FOREVER else ""
        raise NotFoundError(f"{(donor or target).symbol} has no bars{when} to {fix.type}. Check them with `pit bars`.")
    held = take(held, np.argsort(held["origin"], kind="stable"))
    row = _row(target, held, fix, donor) | {"number": operations.next_number(context.knowledge.snapshot)} | said
    step = Step(SimpleNamespace(**row), held)
    _check_shift(target, before, held, fix.shift)
    with np.errstate(over="ignore", invalid="ignore"):
        after = cleaning.latest(cleaning.apply(rows, step, context)[0])
    if any(np.isinf(after[name]).sum() > np.isinf(before[name]).sum() for name in context.columns):
        raise InputError(f"To {fix} would make values of {target.symbol} infinite. Check the factor.")
    statistics = _statistics(before, held, context), _statistics(after, held, context)
    change = Change(target.symbol, str(fix), row["bars"], *statistics, _changes(before, after, held, context))
    if writer is None:
        return change
    row |= {"held": blobs.put_parts(writer, pack(held)).hex(), "statistics": json.dumps(statistics)}
    record(writer, operations.KIND, [row])
    writer.notes.append(f"Clean {target.symbol}: {fix}")
    return replace(change, number=row["number"], commit=writer.number)


def _within(labels: Array, spans: Spans) -> Array:
    first, last = np.array(spans).T
    at = first.searchsorted(labels, "right") - 1
    inside: Array = (at >= 0) & (labels <= last[at])
    return inside


def _check_fields(fix: Fix, context: Context) -> None:
    for name in fix.fields or ():
        if name not in context.fields:
            raise not_found("field", str(name), context.fields, f"These bars have {some(context.fields, 20)}.")


def _check_shift(target: Target, before: Columns, held: Columns, shift: int | None) -> None:
    if shift is None:
        return
    if target.context.length == DAY and shift % DAY:
        raise InputError("Daily bars are labelled by date, so they move by whole days. Give a shift such as 1d or -1d.")
    occupied = np.intersect1d(held["time"] + shift, np.setdiff1d(before["time"], held["time"]))
    if len(occupied):
        raise InputError(
            f"That would move a bar of {target.symbol} onto its bar of {target.show(occupied[0])}. Drop that one "
            "first, or shift it too."
        )


def _held(rows: Columns, context: Context) -> Columns:
    names = ("instrument", "origin", "stamp", "filler", "delivery", "time", "present", "scale", "split_scale")
    return {name: rows[name] for name in names} | {name: rows[RAW + name] for name in context.columns}


def _with_donors(held: Columns, dropped: Columns, target: Target, donor: Target, spans: Spans) -> Columns:
    """Only labels that the donor has. Those that the target lacks are held as absent.

    A dropped bar in such a gap is held too, so that the donor's stays in its place if the drop is undone.
    """
    theirs, context = _donors(donor, spans), target.context
    lacking = np.setdiff1d(theirs["time"], held["time"])
    blank = {name: np.zeros(len(lacking), each.dtype) for name, each in held.items()}
    blank |= {"origin": lacking, "time": lacking}
    parts = where(held, np.isin(held["time"], theirs["time"])), where(dropped, np.isin(dropped["time"], lacking))
    held = join([*parts, blank])
    theirs = take(theirs, find(theirs["time"], held["time"]))
    if not conversion(donor.context, donor.instrument, context, target.instrument):
        raise InputError(
            f"The two series of {target.symbol} are quoted in other currencies or directions. Drop the bars instead."
        )
    for field in (field for field in context.fields if field in donor.context.fields):
        held[TAKEN + column_of(field)] = theirs[column_of(field)] * scale_of(theirs, field)
    own = theirs["known"] != context.knowledge.deliveries.known(theirs["delivery"], None)
    held |= {"donor": theirs["delivery"], "donor_known": np.where(own, theirs["known"], NO_TIME)}
    held |= {"donor_history": theirs["since"] < theirs["known"], "donor_origin": theirs["origin"]}
    held["donor_stamp"] = theirs["stamp"]
    scales = donor_scales(donor.context, donor.instrument, held)
    return held | {f"donor_{name}": values for name, values in scales.items()}


def _donors(donor: Target, spans: Spans) -> Columns:
    """The donor's last values, each as it was first delivered."""
    rows = cleaning.served(donor.clean_rows())
    rows = where(rows, _within(rows["time"], spans))
    changed = firsts(rows["time"])
    changed[1:] |= timeline.differ(take(rows, slice(1, None)), take(rows, slice(-1)), donor.context)
    rows = take(rows, run_starts(changed)[rows["until"] == FOREVER])
    if rows["taken"].any():
        at = np.flatnonzero(rows["taken"])[0]
        raise InputError(
            f"The donor's bar of {donor.show(rows['time'][at])} was itself taken, by operation {rows['taken'][at]}. "
            "Take it from where that did: see `pit clean log`."
        )
    if not np.isin(doubt_kinds(rows["doubt"]), (0, Doubt.NO_ACTIONS)).all():
        raise LevelError(f"What {donor.symbol} traded at is in doubt there. See why with `pit bars {donor.symbol}`.")
    return rows


def _row(target: Target, held: Columns, fix: Fix, donor: Target | None) -> dict[str, Any]:
    identity, name = target.context.knowledge.identity, target.context.feed.name
    instruments = np.array([target.instrument])
    first, last = int(held["time"].min()), int(held["time"].max())
    symbols, ticker = identity.symbols_of(instruments), identity.tickers(instruments, times.day_of(last))[0]
    row = {"source": name.source, "interval": name.feed, "instrument": target.instrument}
    row |= {"symbol": int(ticker if ticker in symbols else symbols[0]), "type": fix.type}
    row |= {"first": first, "last": last, "bars": len(np.unique(held["time"]))}
    margin = 2 * DAY * (target.context.length < DAY)  # a declaration of stamps may move its bars
    row["reach"] = max(int(held["origin"].max()), last + max(fix.shift or 0, 0)) + margin
    row |= {"fields": fix.fields and ",".join(fix.fields), "shift": fix.shift}
    row |= {"factor": fix.factor, "volume_factor": fix.volume_factor}
    if donor is not None:
        row |= {"donor": donor.symbol, "donor_source": donor.context.feed.name.source}
        row["donor_instrument"] = donor.instrument
        row["donor_deliveries"] = ",".join(map(str, np.unique(held["donor"]).tolist()))
    return row


def _statistics(rows: Columns, held: Columns, context: Context) -> dict[str, float | None]:
    """Of the held bars' prices. The largest move is of those into and out of them too, allowing for splits."""
    prices = context.traded_prices(rows)
    own = np.isin(rows["origin"], held["origin"])
    start, end = rows["time"].searchsorted([held["time"].min(), held["time"].max() + 1]).tolist()
    near = slice(max(start - 1, 0), end + 1)
    levels = prices[near] / context.splits_since(rows["instrument"][near], rows["time"][near], np.array(FOREVER))
    moves, values = np.abs(np.diff(np.log(levels[levels > 0]))), pd.Series(prices[own])
    found = {"min": values.min(), "mean": values.mean(), "max": values.max()}
    found["largest_move"] = np.expm1(moves.max()) if len(moves) else np.nan
    return {"bars": int(own.sum())} | {name: None if np.isnan(value) else float(value) for name, value in found.items()}


def _changes(before: Columns, after: Columns, held: Columns, context: Context) -> pa.Table:
    sides = [where(each, np.isin(each["origin"], held["origin"])) for each in (before, after)]
    labels, rows = np.union1d(sides[0]["time"], sides[1]["time"]), []
    for field in context.fields:
        old, new = (
            np.append(each[column_of(field)] * scale_of(each, field), np.nan)[find(each["time"], labels)]
            for each in sides
        )
        at = ~equal(old, new)
        rows += [(label, field, *values) for label, *values in zip(labels[at].tolist(), old[at], new[at], strict=True)]
    forms = {"time": "day" if context.length == DAY else "moment", "field": "text", "before": "float", "after": "float"}
    return table_of(forms, sorted(rows, key=lambda row: row[0]))
