"""Asking for bars."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.bars import frames
from pit.bars.coverage import coverage
from pit.bars.events import Mode, checked_mode
from pit.bars.index import Index
from pit.bars.reading import Long, Reading, joined, label_bounds, warn_of_gaps
from pit.bars.recent import Bounds
from pit.bars.resample import Resampled, coarser_length
from pit.bars.selection import Request, Selection, named_feeds, select
from pit.bars.size import Size
from pit.errors import InputError, not_found, some
from pit.reference.declarations import ALL, positive
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAWN, DAY, When


def checked_fields(fields: str | Sequence[str], selection: Selection) -> list[str]:
    several = isinstance(fields, Iterable) and not isinstance(fields, str)
    names = list(dict.fromkeys(map(str, fields))) if several else [str(fields)]
    for name in names or [""]:
        if name not in selection.fields and selection.groups:
            raise not_found("field", str(name), selection.fields, f"These bars have {some(selection.fields, 20)}.")
    return names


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
    _raw: bool = False
    _earliest: int = DAWN  # for a part of a query, the first label of the whole's `last`

    def between(self, start: When | None, end: When | None = None) -> "BarsQuery":
        """By the bars' labels, inclusive; None leaves an end open."""
        return self._with(_start=start, _end=end)

    def last(self, count: int) -> "BarsQuery":
        """The last `count` bar times on the calendar, back from the view's time or from the end of `between`."""
        return self._with(_count=positive(count, "last"))

    def adjusted(self, mode: Mode = "all") -> "BarsQuery":
        """For "all" actions, for "splits", for "none" (as traded); or "delivered", the vendor's own values."""
        return self._with(_mode=checked_mode(mode))

    def raw(self) -> "BarsQuery":
        """Without cleaning operations, and without a warning if a series is quarantined."""
        return self._with(_raw=True)

    def resample(self, interval: str) -> "BarsQuery":
        """Completed longer bars: up to "1d", or "1w" or "1mo". `between` and `last` then apply to those."""
        coarser_length(interval)
        return self._with(_coarser=interval)

    def panel(self, fields: str | Sequence[str] = "close") -> pd.DataFrame:
        """Time by symbol. A list of fields gives (field, symbol) columns."""
        reading = self._read()
        names = checked_fields(fields, reading.selection)
        values, axis = reading.panel(names, self._mode)
        self._warn(reading)
        index, columns = frames.time_index(axis, reading.length), fields if isinstance(fields, str) else names
        return frames.panel_frame(values, index, self._chosen.labels, columns, self._viewpoint.ref)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each bar: symbol, time, the fields, and whether it is `assumed`."""
        reading = self._read()
        return frames.long_frame(self._long(reading), reading, self._viewpoint.ref)

    def to_arrow(self) -> pa.Table:
        reading = self._read()
        return frames.long_table(self._long(reading), reading, self._viewpoint.ref)

    def batches(self, rows: int = 1 << 20) -> pa.RecordBatchReader:
        """`to_arrow` as a stream, for results larger than memory."""
        size, reading = results.batch_size(rows), self._read()
        fields = reading.selection.fields
        parts = reading.parts(fields, self._mode, size)
        first = frames.long_table(next(parts, joined([], len(fields))), reading, self._viewpoint.ref)
        self._warn(reading)

        def stream() -> Iterator[pa.RecordBatch]:
            yield from first.to_batches()
            for part in parts:
                yield from frames.long_table(part, reading, self._viewpoint.ref).to_batches()

        return pa.RecordBatchReader.from_batches(first.schema, stream())

    def to_dask(self, partitions: int | None = None) -> Any:
        """`to_pandas` as a lazy Dask frame. A partition has whole instruments; by default, about a million bars."""
        from pit.cluster.bars import to_dask

        return to_dask(self, partitions)

    def coverage(self) -> pd.DataFrame:
        """A row for each instrument: its stored bars, gaps and assumed rows, its action coverage and its delisting."""
        feeds = named_feeds(self._viewpoint.knowledge.feeds("bars"), self._source, self._interval)
        return results.to_frame(coverage(self._read(quiet=True), self._viewpoint, feeds))

    def _with(self, **changes: Any) -> "BarsQuery":
        """`dataclasses.replace`, in a tenth of the time."""
        query = object.__new__(BarsQuery)
        vars(query).update(vars(self), **changes)
        return query

    def quietly(self) -> pd.DataFrame:
        """`quiet_table` as a frame."""
        return results.to_frame(self.quiet_table())

    def quiet_table(self) -> pa.Table:
        reading = self._read(quiet=True)
        return frames.long_table(reading.long(reading.selection.fields, self._mode), reading, self._viewpoint.ref)

    def _request(self, quiet: bool) -> Request:
        if not self._chosen.made:
            return Request(self._index, self._source, self._interval, raw=self._raw, quiet=quiet)
        earliest = DAWN if self._start is None else times.day(self._start, "start") - 35 * DAY  # a month, if resampled
        count = self._count if self._end is None and self._coarser is None else None
        return Request(self._index, self._source, self._interval, self._mode, earliest, count or ALL, self._raw, quiet)

    def _select(self, quiet: bool) -> Selection:
        return select(self._viewpoint, self._chosen, self._request(quiet))

    def _bounds(self, selection: Selection) -> list[Bounds]:
        length = selection.length if self._coarser is None else coarser_length(self._coarser)
        bounds = [label_bounds(self._start, self._end, group.calendar, length) for group in selection.groups]
        if any(first > last for first, last in bounds):
            raise InputError(f"start={str(self._start)!r} is after end={str(self._end)!r}. Swap them.")
        return [(max(first, self._earliest), last) for first, last in bounds]

    def _read(self, quiet: bool = False) -> Reading:
        return self._reading(self._select(quiet))

    def _reading(self, selection: Selection) -> Reading:
        chosen, cutoff, bounds = self._chosen, self._viewpoint.cutoff, self._bounds(selection)
        if self._coarser is None:
            return Reading(selection, chosen, cutoff, bounds, self._count)
        return Resampled(selection, chosen, cutoff, bounds, self._count, self._coarser)

    def _long(self, reading: Reading) -> Long:
        rows = reading.long(reading.selection.fields, self._mode)
        self._warn(reading)
        return rows

    def _warn(self, reading: Reading) -> None:
        warn_of_gaps(self._chosen.labels, *reading.gaps(self._mode))

    def size(self) -> Size:
        return Size(self._read(quiet=True))

    def described(self) -> str:
        narrowing: dict[str, object] = {"source": self._source, "interval": self._interval, "start": self._start}
        narrowing |= {"end": self._end, "last": self._count, "resample": self._coarser, "adjusted": self._mode}
        words = [f"{name} {value}" for name, value in narrowing.items() if value is not None] + ["raw"] * self._raw
        return f"{super().described()}: {', '.join(words)}"

    def __repr__(self) -> str:
        return f"<pit bars of {some(self._chosen.labels, 3)} as of {self._viewpoint.ref}>"
