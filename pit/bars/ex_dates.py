"""Where each action falls in a series. That depends on the pin and the edition, not on the read, so it is kept."""

import threading

import numpy as np

from pit.arrays import Array, grown
from pit.bars import layout
from pit.bars.context import Context
from pit.bars.entries import Entries


class ExDates:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._start = np.zeros(1, np.int64)  # by record: where its events are in the pool, or -1
        self._pool = np.empty((2, 1024), np.int64)
        self._used = 0

    def locate(self, entries: Entries, numbers: Array, instruments: Array, wanted: Array) -> tuple[Array, Array, Array]:
        """For the wanted series, a number to add to an event to find it in two arrays: the first row on or after
        its ex-date, and the spine's as-traded close before that."""
        first_event = self._context.book.first_event
        with self._lock:
            if numbers.max() >= len(self._start):
                self._start = grown(self._start, 2 * int(numbers.max()), -1)
            missing = (wanted & (self._start[numbers] < 0)).nonzero()[0]
            for series in dict(zip(numbers[missing].tolist(), missing.tolist(), strict=True)).values():
                instrument = instruments[series]
                self._start[numbers[series]] = self._add(
                    entries, series, instrument, slice(*first_event[instrument : instrument + 2])
                )
            return self._start[numbers] - first_event[instruments], self._pool[0], self._pool[1].view(np.float64)

    def _add(self, entries: Entries, series: int, instrument: int, events: slice) -> int:
        context = self._context
        labels = context.knowledge.calendar(int(context.calendars[instrument])).labels(
            context.book.ex_date[events], context.length
        )
        positions = entries.column(series, layout.TIME).searchsorted(labels)
        closes = np.full(len(labels), np.nan)
        if context.closing_field is not None:
            column = layout.FIRST_FIELD + context.fields.index(context.closing_field)
            closes = entries.column(series, column).view(np.float64)[positions - 1]
            if entries.flags[series]:
                closes *= entries.column(series, entries.detail("scale")).view(np.float64)[positions - 1]
        start, self._used = self._used, self._used + len(labels)
        if self._used > self._pool.shape[1]:
            self._pool = np.concatenate([self._pool, np.empty((2, self._used), np.int64)], axis=1)
        self._pool[0, start : self._used], self._pool[1, start : self._used] = positions, closes.view(np.int64)
        return start
