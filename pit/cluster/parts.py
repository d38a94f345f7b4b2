"""What the tasks of `to_dask` do. A part is some of a query's instruments, read as the whole query would read them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pit.arrays import NO_INTS, Array, distinct
from pit.bars import frames
from pit.bars.query import BarsQuery
from pit.bars.reading import Long, Reading
from pit.bars.recent import last_times
from pit.cluster.origin import Origin
from pit.errors import AmbiguousError, LevelError, PitWarning, some
from pit.times import FOREVER


class Times(NamedTuple):
    """What a part adds to the window of `last`."""

    bars: Array
    slots: Array  # those that its calendars expect


class Tail(NamedTuple):
    rows: Long | None  # None if they were refused
    times: Times


class Part:
    """It uses the caller's own connection, unless it has been pickled."""

    def __init__(self, query: BarsQuery, fields: tuple[str, ...], held: Array) -> None:
        self._local: BarsQuery | None = query
        self._origin, self._ref = Origin.of(query._viewpoint), query._viewpoint.ref
        self._asked = {name: value for name, value in vars(query).items() if name not in ("_viewpoint", "_index")}
        self._fields, self._held = fields, held

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_local": None}

    def frame(self, **changes: Any) -> pd.DataFrame:
        reading, rows = self._read(**changes)
        return self._framed(rows, reading)

    def tail(self, count: int) -> Tail:
        """Enough to cover the whole query's last `count` times: up to that many bars, and as many empty slots."""
        try:
            reading, rows = self._read(_count=2 * count + 1)
            return Tail(rows, Times(distinct(rows.time), reading.slots))
        except (LevelError, AmbiguousError):  # perhaps for bars that the whole leaves out
            reading, rows = self._read(_count=2 * count + 1, _mode="delivered")
            return Tail(None, Times(distinct(rows.time), reading.slots))

    def trimmed(self, tail: Tail, first: int) -> pd.DataFrame:
        """Unless the tail was refused, this fetches nothing, so it may run on any worker."""
        if tail.rows is None:
            return self.frame(_count=None, _earliest=first)
        query = self._query()
        nothing = query._reading(query._select(quiet=True)._replace(fields=self._fields, groups=[]))
        return self._framed(tail.rows.take(tail.rows.time >= first), nothing)

    def _query(self) -> BarsQuery:
        if self._local is not None:
            return self._local
        view = self._origin.view(self._ref)
        return BarsQuery(view._viewpoint, view._index, **self._asked)

    def _read(self, **changes: Any) -> tuple[Reading, Long]:
        query = self._query()._with(**changes)
        reading = query._reading(query._select(quiet=True)._replace(fields=self._fields))
        return reading, reading.long(self._fields, query._mode)

    def _framed(self, rows: Long, reading: Reading) -> pd.DataFrame:
        chosen = reading.chosen
        if chosen.whole_universe:
            empty = self._held & (np.bincount(rows.owner, minlength=len(self._held)) == 0)
            if empty.any():
                from distributed import warn  # which tells the clients, if this is a worker

                warn(f"No bars in the window for {some(chosen.labels[empty])}. coverage() has them all.", PitWarning)
        return frames.long_frame(rows, reading, self._ref)


def first_time(parts: Sequence[Times], count: int, length: int) -> int:
    """Of the last `count` times of all the parts together."""
    bars, slots = (distinct(np.concatenate([NO_INTS, *each])) for each in zip(*parts, strict=True))
    return int(last_times(bars, slots[-count:], count, length).min(initial=FOREVER))
