"""What each action does to a series: the row at which it falls, and what it divides earlier prices by."""

import threading
from functools import partial
from typing import NamedTuple

import numpy as np

from pit.arrays import Array, Each, grown, ranges, runs
from pit.bars import layout
from pit.bars.context import Context
from pit.bars.entries import Entries
from pit.bars.fields import unit_of
from pit.reference.doubts import Doubt, doubt_kinds
from pit.times import FOREVER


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


class Steps:
    """Every event of each edition that has been read, as it stands in the end, and the cut-off from which it does.

    That depends on the pin and not on the read, so a read has only to work out the few that were unsettled at its time.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._start = np.zeros(1, np.int64)  # by record: where its events are in the pool, or -1
        # A read takes equally many events of each series, so the pool always has that many to spare.
        self._spare = int(np.diff(context.book.first_event).max()) + 1
        self._pool, self._used = np.zeros((4, self._spare), np.int64), 0

    def table(self, entries: Entries, numbers: Array, instruments: Array, first: Array, counts: Array) -> list[Array]:
        """Position, ratio, divisor and settled, series by event from each one's `first`. Past `counts` is rubbish."""
        first_event = self._context.book.first_event
        with self._lock:
            if numbers.max() >= len(self._start):
                self._start = grown(self._start, 2 * int(numbers.max()), -1)
            if len(missing := ((counts > 0) & (self._start[numbers] < 0)).nonzero()[0]):
                missing = missing[np.unique(numbers[missing], return_index=True)[1]]
                ending = Entries(entries.cells, entries.records.T[missing], entries.field_count, FOREVER)
                self._start[numbers[missing]] = self._add(ending, instruments[missing])
            start, pool = (self._start[numbers] + first - first_event[instruments]) * (counts > 0), self._pool
        width = int(counts.max()) + 1
        return [runs(row, width)[start] for row in pool]

    def _add(self, entries: Entries, instruments: Array) -> Array:
        context, book = self._context, self._context.book
        counts = book.first_event[instruments + 1] - book.first_event[instruments]
        series, event = np.arange(len(counts)).repeat(counts), ranges(book.first_event[instruments], counts)
        labels = context.labels(instruments[series], book.ex_date[event])
        position = entries.rows_up_to(layout.TIME, labels - 1, series)
        cash = cash_of(context, entries, series, event, position, FOREVER - 1)
        unsure = cash.impossible | (cash.doubt != 0) | book.doubled[event] | (cash.row != position - 1)
        unsure |= entries.patch_of(series, cash.row) >= 0
        start, self._used = self._used, self._used + len(event)
        if self._used + self._spare > self._pool.shape[1]:
            self._pool = np.concatenate([self._pool, np.zeros((4, self._used), np.int64)], axis=1)
        ratio, settled = book.ratio[event], np.where(unsure, FOREVER, book.settled[event])
        self._pool[:, start : self._used] = position, ratio.view(np.int64), cash.divisors(ratio).view(np.int64), settled
        starts: Array = start + counts.cumsum() - counts
        return starts
