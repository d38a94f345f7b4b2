"""A series that was worked out for one read, laid out as the index would have it so that it reads like any other."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from pit.arrays import Array, Columns, Each
from pit.bars import layout
from pit.bars.blocks import column_of
from pit.bars.build import stored_edition
from pit.bars.editions import editions
from pit.bars.shelf import Shelf
from pit.bars.stock import Stock
from pit.errors import PitError
from pit.times import DAWN

if TYPE_CHECKING:
    from pit.bars.reading import Long


class _InMemory(Shelf):
    def __init__(self) -> None:
        self.cells = np.zeros(8, np.int64)

    def store(self, cells: Array) -> int:
        offset, self.cells = len(self.cells), np.concatenate([self.cells, cells.ravel()])
        return offset


class HeldStock(Stock):
    """`origins` gives columns that say where bars of a length came from. Bars before a `fault` are refused."""

    def __init__(
        self,
        like: Stock,
        fields: tuple[str, ...],
        bars: "Long",
        origins: Callable[[Array, int], Columns],
        fault: tuple[int, PitError] | None,
    ) -> None:
        vars(self).update(vars(like), fields=fields, declared=None, uncovered=np.zeros(len(like.calendars), bool))
        self.origins, self.fault, self._shelf = origins, fault, _InMemory()
        rows = {"time": bars.time, "known": bars.known, "since": np.full(len(bars.time), DAWN)}
        rows |= {"present": np.ones(len(bars.time), bool)} | dict(zip(map(column_of, fields), bars.values, strict=True))
        made = editions(rows, list(map(column_of, fields))) if len(bars.time) else ()
        records = [stored_edition(self._shelf, each, 0) for each in made]
        self._shelf.records = np.array(records or [[0] * layout.RECORD_SIZE], np.int64)

    def entries(self, instruments: Array, cutoff: Each) -> tuple[Shelf, Array]:
        return self._shelf, np.zeros(len(instruments), np.int64)

    def without_actions(self, instruments: Array) -> Array:
        return np.ones(len(instruments), bool)

    def refuse(self, first_times: Array) -> None:
        if self.fault is not None and (first_times < self.fault[0]).any():
            raise self.fault[1]
