"""From delivered values to as-traded ones: the actions between a bar and its basis date, undone.

As traded, a price is its delivered value times `scale`, and a volume is its value over `split_scale`.
"""

import numpy as np

from pit.arrays import Array, Columns, distinct, firsts
from pit.bars.blocks import column_of
from pit.bars.context import Context
from pit.reference import labels
from pit.reference.doubts import DOUBT_BITS, Doubt
from pit.times import DAWN, DAY, FOREVER, NO_TIME

_LONGEST_WEEKEND = 5 * DAY


def decode(rows: Columns, context: Context) -> Columns:
    """`scale`, `split_scale` and `doubt` for rows sorted by instrument and time; nothing if all are as traded."""
    return decode_and_explain(rows, context)[0]


def decode_and_explain(rows: Columns, context: Context) -> tuple[Columns, Columns]:
    """And which actions were undone: those after each row's `day`, `through` another, perhaps `with_cash`."""
    terms = context.knowledge.deliveries.terms
    basis = context.bases(rows)
    restated = basis != labels.code("raw")
    if not restated.any():
        return {}, {}
    instrument, book = rows["instrument"], context.book
    day = context.days(instrument, rows["time"])
    basis_date = terms["basis_date"][rows["delivery"]]
    moment = np.where(basis_date == NO_TIME, rows["known"], basis_date)
    through = np.where(restated, context.reached(instrument, moment), DAWN)
    with_cash = restated & (basis != labels.code("split"))

    def any_action(after: Array, until: Array, at: Array | slice) -> Array:
        low, high = book.splits.between(instrument[at], after, until)
        found = high > low
        if with_cash.any():
            first = book.after(instrument[at], after)
            found |= with_cash[at] & book.any_cash(first, np.maximum(first, book.after(instrument[at], until)))
        return found

    doubt = np.zeros(len(day), np.int64)
    unanswered = context.uncovered[instrument] | ~context.answered.covers(instrument, day, through)
    doubt[restated & unanswered & ((basis != 0) | (through > day))] = Doubt.NO_ACTIONS
    near = np.flatnonzero(restated & (basis_date == NO_TIME) & any_action(day, through + DAY, slice(None)))
    if len(near):
        last_day = _last_days(rows, near, context)
        # A file that has a bar of the ex-date, if only from before the open, was made after the action.
        through[near] = np.maximum(through[near], last_day)
        undated = ~terms["dated"][rows["delivery"][near]] & (rows["own_known"][near] == NO_TIME)
        doubt[near[undated & any_action(last_day, through[near], near)]] = Doubt.NO_BASIS_DATE
    low, high = book.splits.between(instrument, day, through)
    split_scale = book.splits.product(low, high)
    doubt[book.splits.any_doubled(low, high)] = Doubt.DOUBLED_SPLIT
    decoded = {"scale": split_scale.copy(), "split_scale": split_scale, "doubt": doubt}
    if with_cash.any():
        affected = with_cash & any_action(day, through, slice(None))
        doubt[affected & (basis == 0)] = Doubt.NO_BASIS
        _undo_cash(rows | decoded | {"day": day, "through": through}, affected & (doubt == 0), context)
    decoded["doubt"] = np.where(doubt, rows["delivery"] << DOUBT_BITS | doubt, 0)
    return decoded, {"day": day, "through": through, "with_cash": with_cash}


def _last_days(rows: Columns, at: Array, context: Context) -> Array:
    """For some rows, the date of the last bar that their delivery has for their instrument."""
    pair = rows["instrument"] * (rows["delivery"].max() + 1) + rows["delivery"]
    pairs = distinct(pair[at])
    position = np.minimum(pairs.searchsorted(pair), len(pairs) - 1)
    last = np.full(len(pairs), DAWN)
    np.maximum.at(last, position, np.where(pairs[position] == pair, rows["time"], DAWN))
    return context.days(rows["instrument"][at], last[position[at]])


def _undo_cash(rows: Columns, pending: Array, context: Context) -> None:
    """Set `scale` or `doubt` in the pending rows, which are on the `total` basis."""
    for instrument in distinct(rows["instrument"][pending]).tolist():
        span = slice(*rows["instrument"].searchsorted([instrument, instrument + 1]))
        series, waiting = {name: values[span] for name, values in rows.items()}, pending[span]
        starts = waiting.nonzero()[0][firsts(series["through"][waiting], series["delivery"][waiting])]
        versions = zip(series["through"][starts].tolist(), series["delivery"][starts].tolist(), strict=True)
        # A delivery may lack the close before an ex-date. A later one can supply it, unless that would be hindsight.
        for through, delivery in sorted(set(versions), reverse=context.knowledge.backfill):
            own = np.flatnonzero((series["delivery"] == delivery) & (series["through"] == through))
            _undo_cash_of_delivery(series, own, waiting, context)
            waiting[own] = False


def _undo_cash_of_delivery(series: Columns, own: Array, waiting: Array, context: Context) -> None:
    book, instrument, day = context.book, int(series["instrument"][0]), series["day"]
    closes = context.closing_prices(lambda field: series[column_of(field)], len(day))
    events = np.arange(*book.after(instrument, np.array([day[own[0]], series["through"][own[0]]])))
    amounts = book.cash(events, FOREVER - 1, np.full(len(events), context.currencies[instrument]))
    priced = own[~np.isnan(closes[own])]
    usable = context.knowledge.backfill | (series["known"] <= series["known"][own].min())
    others = np.flatnonzero(usable & ~np.isnan(closes) & ~waiting & (series["doubt"] == 0))
    ex_dates = book.ex_date[events]
    # The last close before each ex-date, or -1: in this delivery, and among the rows that are already decoded.
    own_rows, other_rows = (np.append(-1, rows)[day[rows].searchsorted(ex_dates)] for rows in (priced, others))
    scales, doubts = np.ones(len(events) + 1), np.zeros(len(events) + 1, np.int64)
    for at in reversed(range(len(events))):
        ex_date, cash, mine, other = ex_dates[at], amounts[at], own_rows[at], other_rows[at]
        scales[at], doubts[at] = scales[at + 1] * book.ratio[events[at]], doubts[at + 1]
        if cash == 0 or doubts[at]:
            continue
        if other >= 0 and (mine < 0 or series["time"][mine] < series["time"][other]):
            row, close = other, closes[other] * series["scale"][other]
            close /= context.splits_since(series["instrument"][[other]], series["time"][[other]], ex_date)[0]
        else:
            row, close = mine, closes[mine] * scales[at] + cash  # it was delivered as (C - D) / scale
        if row < 0 or (day[own[-1]] < ex_date and day[row] < ex_date - _LONGEST_WEEKEND):
            doubts[at] = Doubt.NO_CLOSE
        elif not cash < close:
            doubts[at] = Doubt.BAD_CASH
        else:
            scales[at] /= 1 - cash / close
    first_event = ex_dates.searchsorted(day[own], "right")
    series["scale"][own] = scales[first_event]
    series["doubt"][own] = np.maximum(series["doubt"][own], doubts[first_event])
