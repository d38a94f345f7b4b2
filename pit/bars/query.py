"""Asking for bars."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.arrays import distinct
from pit.bars import frames
from pit.bars.adjust import Mode, checked_mode
from pit.bars.coverage import coverage
from pit.bars.index import Index
from pit.bars.reading import Long, Reading, joined, label_bounds, warn_of_gaps
from pit.bars.resample import coarser_length, longest, resample
from pit.bars.selection import Selection, select
from pit.errors import InputError, not_found, some
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAY, When


def checked_fields(fields: str | Sequence[str], selection: Selection) -> list[str]:
    names = [fields] if isinstance(fields, str) else list(dict.fromkeys(fields))
    for name in names or [""]:
        if name not in selection.fields and selection.groups:
            raise not_found("field", str(name), selection.fields, f"These bars have {some(selection.fields, 20)}.")
    return names


def positive(count: int, name: str) -> int:
    if not isinstance(count, int | np.integer) or isinstance(count, bool) or count < 1:
        raise InputError(f"{name}({count!r}) needs a whole number above zero.")
    return min(int(count), 1 << 40)


@dataclass(frozen=True)
class BarsQuery(results.Query):
    """Immutable: each narrowing returns a new query."""

    _viewpoint: Viewpoint
    _index: Index
    _chosen: Chosen
    _source: str | None = None
    _interval: str | None = None
    _start: When | None = None
    _end: When | None = None
    _count: int | None = None
    _mode: Mode = "all"
    _coarser: str | None = None

    def between(self, start: When | None, end: When | None = None) -> "BarsQuery":
        """By the bars' labels, inclusive; None leaves an end open."""
        days = [times.day(value, name) for value, name in ((start, "start"), (end, "end")) if value is not None]
        if days != sorted(days):
            raise InputError(f"start={str(start)!r} is after end={str(end)!r}. Swap them.")
        return self._with(_start=start, _end=end)

    def last(self, count: int) -> "BarsQuery":
        """The last `count` bar times on the calendar, back from the view's time or from the end of `between`."""
        return self._with(_count=positive(count, "last"))

    def adjusted(self, mode: Mode = "all") -> "BarsQuery":
        """For "all" actions, for "splits", for "none" (as traded); or "delivered", the vendor's own values."""
        return self._with(_mode=checked_mode(mode))

    def raw(self) -> "BarsQuery":
        """Without cleaning operations. This version has none, so the bars are the same."""
        return self

    def resample(self, interval: str) -> "BarsQuery":
        """Completed longer bars: up to "1d", or "1w" or "1mo". `between` and `last` then apply to those."""
        coarser_length(interval)
        return self._with(_coarser=interval)

    def panel(self, fields: str | Sequence[str] = "close") -> pd.DataFrame:
        """Time by symbol. A list of fields gives (field, symbol) columns."""
        selection = self._select()
        names = checked_fields(fields, selection)
        if self._coarser is None:
            reading = self._read(selection)
            values, axis = reading.panel(names, self._mode), reading.axis
            warn_of_gaps(self._chosen.labels, *reading.gaps(self._mode))
        else:
            rows = self._long(selection)
            axis = distinct(rows.time)
            values = np.full((len(names), len(self._chosen.labels), len(axis)), np.nan)
            values[:, rows.owner, axis.searchsorted(rows.time)] = rows.values[list(map(selection.fields.index, names))]
        index = frames.time_index(axis, self._length(selection))
        return frames.panel_frame(
            values, index, self._chosen.labels, fields if isinstance(fields, str) else names, self._viewpoint.ref
        )

    def to_pandas(self) -> pd.DataFrame:
        """A row for each bar: symbol, time, the fields, and whether it is `assumed`."""
        selection = self._select()
        return frames.long_frame(self._long(selection), *self._shape(selection))

    def to_arrow(self) -> pa.Table:
        selection = self._select()
        return frames.long_table(self._long(selection), *self._shape(selection))

    def batches(self, rows: int = 1 << 20) -> pa.RecordBatchReader:
        """`to_arrow` as a stream, for results larger than memory."""
        selection, size = self._select(), positive(rows, "batches")
        shape = self._shape(selection)
        if self._coarser is not None:
            return self.to_arrow().to_reader(size)
        reading = self._read(selection)
        parts = reading.parts(selection.fields, self._mode, size)
        first = frames.long_table(next(parts, joined([], len(selection.fields))), *shape)
        warn_of_gaps(self._chosen.labels, *reading.gaps(self._mode))

        def stream() -> Iterator[pa.RecordBatch]:
            yield from first.to_batches()
            for part in parts:
                yield from frames.long_table(part, *shape).to_batches()

        return pa.RecordBatchReader.from_batches(first.schema, stream())

    def coverage(self) -> pd.DataFrame:
        """A row for each instrument: its bars, gaps and assumed rows, its action coverage, and its delisting."""
        return results.to_frame(coverage(self._read(self._select()), self._viewpoint, self._count is not None))

    def _with(self, **changes: Any) -> "BarsQuery":
        """`dataclasses.replace`, in a tenth of the time."""
        query = object.__new__(BarsQuery)
        vars(query).update(vars(self), **changes)
        return query

    def _select(self) -> Selection:
        viewpoint = self._viewpoint
        return select(viewpoint.knowledge, self._index, viewpoint.cutoff, self._chosen, self._source, self._interval)

    def _read(self, selection: Selection) -> Reading:
        return Reading(selection, self._chosen, self._viewpoint.cutoff, self._start, self._end, self._count)

    def _length(self, selection: Selection) -> int:
        return selection.length if self._coarser is None else coarser_length(self._coarser)

    def _shape(self, selection: Selection) -> tuple[results.Labels, tuple[str, ...], int, int, str]:
        return (
            self._chosen.labels,
            selection.fields,
            self._length(selection),
            self._viewpoint.cutoff,
            self._viewpoint.ref,
        )

    def _long(self, selection: Selection) -> Long:
        if self._coarser is not None:
            return self._resampled(selection, self._coarser)
        reading = self._read(selection)
        rows = reading.long(selection.fields, self._mode)
        warn_of_gaps(self._chosen.labels, *reading.gaps(self._mode))
        return rows

    def _resampled(self, selection: Selection, interval: str) -> Long:
        span = longest(interval)
        # Read wider than asked, so that the bars at each end are whole.
        start, end = (
            None if value is None else times.to_datetime(times.day(value, "time") + sign * (span + DAY)).date()
            for value, sign in ((self._start, -1), (self._end, 1))
        )
        count = None if self._count is None or end is not None else ((self._count + 1) * span + DAY) // selection.length
        fine = self._with(_start=start, _end=end, _count=count, _coarser=None)._long(selection)
        parts = []
        for _, calendar, members in selection.groups:
            own = fine.take(np.isin(fine.owner, members))
            rows = resample(own, selection.fields, calendar, selection.length, interval, self._viewpoint.cutoff)
            first, last = label_bounds(self._start, self._end, calendar, coarser_length(interval))
            parts.append(
                rows.take(
                    (rows.time >= (times.DAWN if first is None else first))
                    & (rows.time <= (times.FOREVER if last is None else last))
                )
            )
        rows = joined(parts, len(selection.fields))
        return rows if self._count is None else rows.take(np.isin(rows.time, distinct(rows.time)[-self._count :]))

    def __repr__(self) -> str:
        return f"<pit bars of {some(self._chosen.labels, 3)} as of {self._viewpoint.ref}>"
