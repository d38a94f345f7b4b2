"""Many series in the index, as they stand at a cut-off. Every step works on all of them at once."""

from functools import cached_property

import numpy as np

from pit.arrays import NO_INTS, Array, Each, bisect, find, lasts, pick, ranges
from pit.bars import layout
from pit.times import NO_TIME

_POSITION_BITS = 36
_NEAR = 15  # rows before a wrong guess, searched before the whole series is


class Entries:
    def __init__(self, cells: Array, records: Array, field_count: int, cutoff: Each) -> None:
        self.cells, self.field_count, self.size = cells, field_count, len(records)
        self.records = columns = np.ascontiguousarray(records.T)
        self.offset, self.count, self.capacity = columns[layout.OFFSET], columns[layout.COUNT], columns[layout.CAPACITY]
        self.flags, self.widths = columns[layout.FLAGS], columns[layout.WIDTH]
        # The patches in force, by series and position, and the first cell of each.
        self.patch_series = self.patch_position = self.patch_cell = self._patch_keys = NO_INTS
        self.any_hidden, counts = False, columns[layout.PATCH_COUNT]
        if counts.any():
            series = np.arange(self.size).repeat(counts)
            cell = columns[layout.PATCH_OFFSET][series] + ranges(counts * 0, counts) * self.widths[series]
            active = cells[cell + layout.SHOWN] <= pick(cutoff, series)
            series, cell = series[active], cell[active]
            keys = series << _POSITION_BITS | cells[cell + layout.POSITION]
            order = keys.argsort(kind="stable")
            order = order[lasts(keys[order])]
            self.patch_series, self.patch_cell, self._patch_keys = series[order], cell[order], keys[order]
            self.patch_position = cells[self.patch_cell + layout.POSITION]
            self.any_hidden = bool(self.hidden.any())

    def detail(self, name: str) -> int:
        return layout.FIRST_FIELD + self.field_count + layout.DETAILS.index(name)

    def column(self, series: int, column: int) -> Array:
        """One series' spine, without its patches."""
        start = self.offset[series] + column * self.capacity[series]
        return self.cells[start : start + self.count[series]]

    @cached_property
    def _yardstick(self) -> tuple[int, Array]:
        """The longest series, and where in it each other starts."""
        longest = int(self.count.argmax())
        return longest, self.column(longest, layout.TIME).searchsorted(self.records[layout.FIRST_TIME])

    def rows_up_to(self, column: int, value: Each, series: Array | None = None) -> Array:
        """How many rows have at most this value in a sorted column: in each series, or in each of those given."""
        if self.size == 1:
            return np.atleast_1d(self.column(0, column).searchsorted(value, "right"))
        # Series mostly share their times, so one search gives a guess for all, and two reads confirm it.
        which = slice(None) if series is None else series
        (longest, lead), count = self._yardstick, self.count[which]
        found = self.column(longest, column).searchsorted(value, "right")
        start = (self.offset + column * self.capacity)[which]
        guess: Array = np.minimum(np.maximum(found - lead[which], 0), count)
        # A few missing bars put the guess a little too far on.
        if len(wrong := self._wrong(start, guess, count, value)):
            back = np.minimum(guess[wrong], _NEAR)
            guess[wrong] += self._search(start[wrong] + guess[wrong] - back, back, pick(value, wrong)) - back
            wrong = wrong[self._wrong(start[wrong], guess[wrong], count[wrong], pick(value, wrong))]
        if len(wrong):
            guess[wrong] = self._search(start[wrong], count[wrong], pick(value, wrong))
        return guess

    def _wrong(self, start: Array, guess: Array, count: Array, value: Each) -> Array:
        at = start + guess
        too_far, too_short = (self.cells[at - 1] > value) & (guess > 0), (self.cells[at] <= value) & (guess < count)
        wrong: Array = (too_far | too_short).nonzero()[0]
        return wrong

    def _search(self, start: Array, count: Array, value: Each) -> Array:
        return bisect(count, lambda rows: self.cells[start + rows] <= value)

    def patch_of(self, series: Array, positions: Array) -> Array:
        """The patch in force for each row, or -1."""
        return find(self._patch_keys, series << _POSITION_BITS | positions)

    def at(self, series: Array, positions: Array, column: int) -> Array:
        """Single cells, patched."""
        where = self.offset[series] + column * self.capacity[series] + positions
        if len(self.patch_cell):
            patch = self.patch_of(series, positions)
            where = np.where(patch >= 0, self.patch_cell[patch] + column, where)
        values: Array = self.cells[where]
        return values

    def details_at(self, series: Array, positions: Array, name: str, otherwise: float) -> Array:
        values, detailed = np.full(len(series), otherwise), self.flags[series] != 0
        if detailed.any():
            values[detailed] = self.at(series[detailed], positions[detailed], self.detail(name)).view(values.dtype)
        return values

    @cached_property
    def hidden(self) -> Array:
        """Which patches hide their row."""
        hidden: Array = self.cells[self.patch_cell + layout.KNOWN] == NO_TIME
        return hidden

    def trim_hidden_ends(self, ends: Array) -> None:
        series = self.patch_series[self.hidden]
        positions = self.patch_position[self.hidden]
        while (last := positions == ends[series] - 1).any():
            ends[series[last]] -= 1
