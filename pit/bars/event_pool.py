"""What each action does to a series: the row at which it falls, and what it divides earlier prices by."""

import threading
from typing import NamedTuple

import numpy as np

from pit.arrays import Array, grown, ranges
from pit.bars import layout
from pit.bars.cash import cash_of
from pit.bars.context import Context
from pit.bars.entries import Entries
from pit.times import FOREVER

_ABSENT = FOREVER


class Pooled(NamedTuple):
    """Events as they stand in the end, series by series. Each acts on the rows before its `position`."""

    position: Array
    ratio: Array  # multiplies shares
    divisor: Array  # divides prices
    settled: Array  # the cut-off from which those hold
    all_settled: Array  # no earlier than that of any event of the series up to this one


class EventPool:
    """The events of every edition that has been read.

    They depend on the pin and not on the read, so a read has only to work out the few that were unsettled at its time.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._shift = np.zeros(1, np.int64)  # by record: from an event's place in the book to its place in the pool
        # A read takes equally many events of each series, so the pool starts with that many to spare.
        self._used = int(np.diff(context.book.first_event).max()) + 1
        self._pool = Pooled(*(np.ones(self._used + 1, kind) for kind in ("i8", "f8", "f8", "i8", "i8")))

    def holding(self, entries: Entries, numbers: Array, instruments: Array, wanted: Array) -> tuple[Pooled, Array]:
        """The pool, with the wanted series in it, and what to add to their events' places in the book."""
        with self._lock:
            if numbers.max() >= len(self._shift):
                self._shift = grown(self._shift, 2 * int(numbers.max()), _ABSENT)
            if len(missing := (wanted & (self._shift[numbers] == _ABSENT)).nonzero()[0]):
                missing = missing[np.unique(numbers[missing], return_index=True)[1]]
                ending = Entries(entries.cells, entries.records.T[missing], entries.field_count, FOREVER)
                self._shift[numbers[missing]] = self._add(ending, instruments[missing])
            return self._pool, self._shift[numbers]

    def _add(self, entries: Entries, instruments: Array) -> Array:
        context, book = self._context, self._context.book
        first = book.first_event[instruments]
        counts = book.first_event[instruments + 1] - first
        series, event = np.arange(len(counts)).repeat(counts), ranges(first, counts)
        labels = context.labels(instruments[series], book.ex_date[event])
        position = entries.rows_up_to(layout.TIME, labels - 1, series)
        cash = cash_of(context, entries, series, event, position, FOREVER - 1)
        unsure = cash.impossible | (cash.doubt != 0) | book.doubled[event] | (cash.row != position - 1)
        settled = np.where(unsure, FOREVER, book.settled[event])
        corrected = (entries.patch_of(series, cash.row) >= 0).nonzero()[0]
        settled[corrected] = np.maximum(
            settled[corrected], entries.at(series[corrected], cash.row[corrected], layout.SHOWN)
        )
        ratio = book.ratio[event]
        added = Pooled(position, ratio, cash.divisors(ratio), settled, _latest_so_far(settled, series))
        start, self._used = self._used, self._used + len(event)
        if self._used >= len(self._pool.position):
            self._pool = Pooled(*(grown(column, 2 * self._used, 1) for column in self._pool))
        for column, values in zip(self._pool, added, strict=True):
            column[start : self._used] = values
        shifts: Array = start + counts.cumsum() - counts - first
        return shifts


def _latest_so_far(moments: Array, series: Array) -> Array:
    """Within each series, rounded up by some seconds to leave room for the series in one sorted number."""
    apart = series << 40
    latest: Array = (np.maximum.accumulate((moments >> 24) + apart) - apart + 1) << 24
    return latest
