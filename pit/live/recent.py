"""The last few minutes of a stream, second by second."""

from math import isnan

import numpy as np
import pandas as pd

from pit.arrays import Columns, where
from pit.live.report import quote_marks
from pit.times import NO_TIME, SECOND

_COUNTS = ("ticks", "quotes", "crossed", "zero_spread")


class Recent:
    """Each array is a ring of seconds, by market."""

    def __init__(self, markets: int, window: int, began: int) -> None:
        self._size = max(window // SECOND, 1)
        self._began = self._second = began // SECOND
        self._counts = {name: np.zeros((self._size, markets), np.int32) for name in _COUNTS}
        self._delays = np.full((self._size, markets), np.nan)  # of one tick in each second
        self._last = np.full(markets, NO_TIME)

    def add(self, ticks: Columns) -> None:
        np.maximum.at(self._last, ticks["market"], ticks["arrived"])
        self._advance(int(ticks["arrived"].max()))
        ticks = where(ticks, ticks["arrived"] // SECOND > self._second - self._size)
        slot, market = ticks["arrived"] // SECOND % self._size, ticks["market"]
        for name, marked in (quote_marks(ticks) | {"ticks": market >= 0}).items():
            np.add.at(self._counts[name], (slot[marked], market[marked]), np.int32(1))
        stamped = ticks["stamp"] != NO_TIME
        self._delays[slot[stamped], market[stamped]] = (ticks["arrived"][stamped] - ticks["stamp"][stamped]) / SECOND

    def by_market(self, now: int) -> list[dict[str, float | None]]:
        """Under the names that a `StreamReading` has."""
        self._advance(now)
        columns = {name: each.sum(axis=0).tolist() for name, each in self._counts.items()}
        columns["covered_seconds"] = (self._counts["ticks"] > 0).sum(axis=0).tolist()
        columns["quote_delay"] = [None if isnan(each) else each for each in pd.DataFrame(self._delays).median()]
        columns["last_tick"] = [None if each == NO_TIME else each for each in self._last.tolist()]
        window = {"window_seconds": min(self._second - self._began + 1, self._size)}
        return [dict(zip(columns, row, strict=True)) | window for row in zip(*columns.values(), strict=True)]

    def _advance(self, now: int) -> None:
        slots = np.arange(self._second + 1, min(now // SECOND, self._second + self._size) + 1) % self._size
        self._second = max(self._second, now // SECOND)
        self._delays[slots] = np.nan
        for counts in self._counts.values():
            counts[slots] = 0
