"""A payment of cash, and the close that it is measured against."""

from functools import partial
from typing import NamedTuple

import numpy as np

from pit.arrays import Array, Each
from pit.bars import layout
from pit.bars.context import Context
from pit.bars.entries import Entries
from pit.bars.fields import unit_of
from pit.reference.doubts import Doubt, doubt_kinds


class Cash(NamedTuple):
    """For each of some events: its cash, and the last as-traded close before it with that close's row and doubt."""

    amount: Array
    close: Array
    row: Array
    doubt: Array

    @property
    def impossible(self) -> Array:
        impossible: Array = ~(self.amount < self.close) | (self.close <= 0)
        return impossible

    def divisors(self, ratio: Array) -> Array:
        with np.errstate(all="ignore"):
            divisors: Array = ratio / (1 - self.amount / self.close)
        return divisors


def cash_of(context: Context, entries: Entries, series: Array, event: Array, position: Array, cutoff: Each) -> Cash:
    """The close is infinite where there is no cash or no price to adjust, and NaN where prices lack a close."""
    amount = context.book.cash(event, cutoff, context.currencies[context.book.instrument[event]])
    close, row = np.full(len(event), np.inf), position - 1
    at = needed = ((amount != 0) & (row >= 0)).nonzero()[0]
    while len(at):
        field = partial(_field, context, entries, series[at], row[at])
        prices = context.closing_prices(field, len(at)) * entries.details_at(series[at], row[at], "scale", 1.0)
        found = ~np.isnan(prices)
        close[at[found]] = prices[found]
        for name in context.fields if not found.all() else ():
            if unit_of(name) == "price":
                close[at[~found & ~np.isnan(field(name))]] = np.nan
        at = at[~found & (row[at] > 0)]
        row[at] -= 1
    if len(context.book.splits.keys):
        times = entries.cells[entries.offset[series[needed]] + row[needed]]
        close[needed] /= context.splits_since(
            context.book.instrument[event[needed]], times, context.book.ex_date[event[needed]]
        )
    doubt = np.zeros(len(event), np.int64)
    doubt[needed] = entries.details_at(series[needed], row[needed], "doubt", 0)
    doubt[doubt_kinds(doubt) == Doubt.NO_ACTIONS] = 0
    return Cash(amount, close, row, doubt)


def _field(context: Context, entries: Entries, series: Array, rows: Array, name: str) -> Array:
    return entries.at(series, rows, layout.FIRST_FIELD + context.fields.index(name)).view(np.float64)
