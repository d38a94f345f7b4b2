"""The delivered row behind each of many bars. This reads the ledger's blocks, since the index does not keep lines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pit.arrays import Array, Columns, distinct, find, firsts, grown, join, matches, mix, run_starts, take, where
from pit.bars import cleaning, timeline
from pit.bars.blocks import bar_keys
from pit.bars.context import Context
from pit.bars.decode import decode_and_explain
from pit.bars.tails import tied_tails
from pit.reference.operations import Step
from pit.reference.resolve import visible_until
from pit.times import DAWN, FOREVER

_SAID = ("delivery", "line", "known", "symbol", "stamp")  # of the row that first gave a value; repeats only confirm it
_UNDONE = {"day": DAWN, "through": DAWN, "with_cash": False}
_KEPT = ("instrument", "time", "since", "until", *_SAID, *_UNDONE, "operation")

Acted = dict[int, Columns]  # by operation: the versions that it changed or dropped


class Origins(NamedTuple):
    served: Columns
    withdrawn: Columns  # every withdrawal of these series
    acted: Acted
    closes: Columns  # by which the cash in those on the `total` basis was undone


class _Resolved(NamedTuple):
    versions: Columns  # each value that the clean layer has had, by instrument and time
    withdrawn: Columns
    acted: Acted
    assertions: Columns


def origins(context: Context, wanted: Columns, read: Columns) -> Iterator[Origins]:
    """`wanted` has each bar's `instrument`, `time` and `cutoff`, and whether it is `decoded`, by instrument. Its
    columns are passed on. Withdrawals are looked for `after` a label of each `instrument` that was `read`."""
    for group, rows in tied_tails(context, _first_labels(context, wanted, read)):
        own = take(wanted, slice(*wanted["instrument"].searchsorted([group[0], group[-1] + 1])))
        versions, withdrawn, acted, assertions = _resolved(context, group, rows)
        at, asked = _same_bars(versions, own)
        served = (versions["since"][at] <= own["cutoff"][asked]) & (own["cutoff"][asked] < versions["until"][at])
        found = take(own, asked[served]) | take(versions, at[served])
        closes = _closes(context, assertions, where(found, found["with_cash"] & found["decoded"]))
        yield Origins(found, withdrawn, acted, closes)


def _first_labels(context: Context, wanted: Columns, read: Columns) -> Array:
    """By instrument. Operations move bars, so a series that has any is needed whole."""
    first = np.full(context.knowledge.identity.size, FOREVER)
    np.minimum.at(first, read["instrument"], read["after"] + 1)
    np.minimum.at(first, wanted["instrument"], wanted["time"])
    np.maximum(first, context.feed["first_time"], out=first)
    if context.operations is not None:
        first[(first < FOREVER) & (context.operations.fingerprints != 0)] = DAWN
    return first


def _closes(context: Context, rows: Columns, restated: Columns) -> Columns:
    """The last before each ex-date: the bars' own delivery's, unless only another has that bar."""
    book, found = context.book, list[int]()
    order = np.lexsort((restated["time"], restated["delivery"], restated["instrument"]))
    for first in order[firsts(restated["instrument"][order], restated["delivery"][order])].tolist():
        instrument, delivery, known = (int(restated[name][first]) for name in ("instrument", "delivery", "known"))
        at = np.arange(*rows["instrument"].searchsorted([instrument, instrument + 1]))
        at = at[rows["present"][at] & (context.knowledge.backfill | (rows["known"][at] <= known))]
        at = at[np.lexsort((rows["delivery"][at] == delivery, rows["time"][at]))]
        events = np.arange(*book.after(instrument, np.array([restated["day"][first], restated["through"][first]])))
        ex_dates = book.ex_date[events[book.any_cash(events, events + 1)]]
        found += at[context.days(rows["instrument"][at], rows["time"][at]).searchsorted(ex_dates) - 1].tolist()
    closes = take({name: rows[name] for name in ("instrument", "time", *_SAID)}, distinct(np.array(found, np.int64)))
    own, listed = (mix(each["delivery"], each["line"], each["instrument"]) for each in (closes, restated))
    return where(closes, ~np.isin(own, listed))


def _resolved(context: Context, instruments: Array, tied: Columns) -> _Resolved:
    rows = timeline.ordered(tied, context)
    decoded, undone = decode_and_explain(rows, context)
    rows |= decoded | {"stamp": rows.get("stamp", rows["time"])}
    first, count = firsts(rows["instrument"], rows["time"]), len(rows["time"])
    rows["since"] = timeline.since(rows, first, context)
    said = {name: rows[name] for name in _SAID} | {name: np.full(count, plain) for name, plain in _UNDONE.items()}
    said |= undone
    said = said if first.all() else take(said, run_starts(timeline.changed(rows, first, context)))
    plain = rows | said | {"until": visible_until(first.cumsum(), rows["since"]), "operation": np.zeros(count, int)}
    steps = {} if context.operations is None else context.operations.steps(instruments)
    parts = [where({name: plain[name] for name in _KEPT}, rows["present"] & ~np.isin(rows["instrument"], list(steps)))]
    acted: Acted = {}
    for instrument, own in steps.items():
        span = slice(*rows["instrument"].searchsorted([instrument, instrument + 1]))
        parts.append(_cleaned(context, take(rows, span), take(said, span), own, acted))
    versions = join(parts)
    versions = take(versions, np.lexsort((versions["time"], versions["instrument"]))) if steps else versions
    gone = take({name: plain[name] for name in _KEPT}, np.flatnonzero(~rows["present"]))
    return _Resolved(versions, where(gone, _had_a_value(gone, tied, context)), acted, rows)


def _had_a_value(withdrawals: Columns, tied: Columns, context: Context) -> Array:
    """Until its first value, a bar has nothing to withdraw."""
    found = np.zeros(len(withdrawals["time"]), bool)
    if len(found):
        valued = where(tied, tied["present"] & context.knowledge.deliveries.terms["live"][tied["delivery"]])
        at, which = _same_bars(valued, withdrawals)
        found[which[valued["known"][at] <= withdrawals["known"][which]]] = True
    return found


def _same_bars(ordered: Columns, wanted: Columns) -> tuple[Array, Array]:
    keys = bar_keys(*(np.concatenate([ordered[name], wanted[name]]) for name in ("instrument", "time")))
    return matches(*np.split(keys, [len(ordered["time"])]))


def _cleaned(context: Context, series: Columns, said: Columns, steps: list[Step], acted: Acted) -> Columns:
    rows, said = cleaning.prepared(series, context), take(said, np.flatnonzero(series["present"]))
    said["operation"], touched = np.zeros(len(rows["time"]), np.int64), {}
    for step in steps:
        rows, at = cleaning.apply(rows, step, context)
        said = {name: grown(values, len(rows["time"]), _UNDONE.get(name, 0)) for name, values in said.items()}
        said["operation"][at], touched[step.row.number] = step.row.number, at
        if step.row.type == "take" and len(at):
            for name, values in (_donors(context, step, rows["origin"][at]) | {"known": rows["known"][at]}).items():
                said[name][at] = values
    for number, at in touched.items():
        own = take({name: rows[name] for name in ("instrument", "time", "origin", "since", "until")}, at)
        acted[number] = join([acted[number], own]) if number in acted else own
    rows = cleaning.served(rows | said)
    return {name: rows[name] for name in _KEPT}


def _donors(context: Context, step: Step, labels: Array) -> Columns:
    """The donor's rows for the bars that were taken, by their raw labels."""
    held_labels = cleaning.held_labels(step, context)
    order = np.argsort(held_labels, kind="stable")
    held = take(step.held, order[find(held_labels[order], labels)])
    rows = timeline.stored_rows(*context.donor_of(step.row), [])
    stamps = np.concatenate([rows.get("stamp", rows["time"]), held["donor_stamp"]])
    theirs, wanted = np.split(bar_keys(np.append(rows["delivery"], held["donor"]), stamps), [len(rows["time"])])
    order = np.argsort(theirs, kind="stable")
    at = find(theirs[order], wanted)
    found = {name: np.append(rows[name][order], 0)[at] for name in ("line", "symbol")}
    return found | {"delivery": held["donor"], "stamp": held["donor_stamp"]}
