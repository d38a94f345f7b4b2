"""How series lie along a panel's times."""

import numpy as np

from pit.arrays import NO_INTS, Array, bisect, distinct, firsts, mix, places, ranges, run_starts
from pit.bars import layout
from pit.bars.window import Cut, Window

_BARS_PER_GAP = 8  # with fewer, it costs less to place each bar than to search for each gap


class Placement:
    """Most series are a run of the axis from their `lead`, perhaps with a few gaps. The rest are `scattered`."""

    def __init__(self, window: Window, axis: Array, sums: Array | None = None) -> None:
        """`sums` are the running sums of the axis' hashes."""
        self.window, self.axis = window, axis
        self._gap_series = self._gap_slots = NO_INTS
        entries, counts = window.entries, window.high - window.low
        if not len(axis):
            self.lead, self.scattered = counts * 0, counts > 0
            return
        sums = mix(axis).cumsum() if sums is None else sums
        first = entries.offset + window.low
        first_time = entries.cells[first]
        self.lead = lead = axis.searchsorted(first_time)
        # A run is read as a whole row of the panel, with whatever lies around it, so that must be in the file.
        end = entries.offset + entries.widths * entries.capacity + len(axis)
        readable = (entries.offset >= lead) & (end < len(entries.cells)) & (axis.take(lead, mode="clip") == first_time)
        # Two sets of times are the same if their hashes have the same sum.
        first_sum = first + layout.TIME_SUM * entries.capacity
        reached = entries.cells[first_sum + counts - 1] - entries.cells[first_sum] + sums.take(lead, mode="clip")
        placed = readable & (reached == sums.take(lead + counts - 1, mode="clip")) & (lead + counts <= len(axis))
        self.scattered = (counts > 0) & ~placed
        if len(broken := (self.scattered & readable).nonzero()[0]):
            self._place_around_gaps(broken, first[broken], counts[broken], reached[broken], sums)

    def _place_around_gaps(self, series: Array, first: Array, counts: Array, reached: Array, sums: Array) -> None:
        axis, cells, lead = self.axis, self.window.entries.cells, self.lead[series]
        last_slot = np.minimum(axis.searchsorted(cells[first + counts - 1]), len(axis) - 1)
        gaps = np.maximum(last_slot + 1 - lead - counts, 0)
        gaps[gaps * _BARS_PER_GAP > counts + _BARS_PER_GAP] = 0
        owner = np.arange(len(series)).repeat(gaps)
        # Up to its nth gap, a series' bars are fewer than n slots further on than they would be with none.
        start, shifted = first[owner], ranges(lead, gaps)
        slots = shifted + bisect(counts[owner], lambda rows: cells[start + rows] <= axis[shifted + rows])
        np.add.at(reached, owner, sums[slots] - sums[slots - 1])
        placed = (reached == sums[last_slot]) & (gaps > 0)
        self.scattered[series[placed]] = False
        self._gap_series, self._gap_slots = series[owner][placed[owner]], slots[placed[owner]]

    def grid(self) -> Cut:
        """A row as long as the axis for each series, with its gaps closed. Those of scattered series are blank."""
        window = self.window.only(~self.scattered) if self.scattered.any() else self.window
        return Cut(window, window.low - self.lead, np.full(len(self.lead), len(self.axis)))

    def open_gaps(self, panel: Array) -> None:
        """In the grid's values, field by series by time. Each gap takes a blank from the end of its row."""
        if not len(self._gap_series):
            return
        first = firsts(self._gap_series)
        series, row, width = self._gap_series[first], first.cumsum() - 1, len(self.axis)
        ranks = np.arange(len(row)) - run_starts(first)
        kept, filled = np.ones((2, len(series) * width), bool)
        kept[(row + 1) * width - 1 - ranks] = False
        filled[row * width + self._gap_slots] = False
        for layer in panel:
            rows = layer[series]
            cells = rows.reshape(-1)
            cells[filled] = cells[kept]
            rows[row, self._gap_slots] = np.nan
            layer[series] = rows


def shared_times(windows: list[Window]) -> tuple[Array, list[Placement]]:
    """Every time at which any of the series has a bar."""
    placements = list(map(_along_own_times, windows))
    if len(placements) == 1:
        return placements[0].axis, placements
    axis = distinct(np.concatenate([NO_INTS, *(each.axis for each in placements)]))
    return axis, [Placement(window, axis) for window in windows]


def _along_own_times(window: Window) -> Placement:
    """The longest series' times are usually everyone's."""
    entries, whole = window.entries, window.high - window.low
    whole[entries.patch_series[window.hidden()]] = 0
    longest = int(whole.argmax())
    rows = slice(window.low[longest], window.low[longest] + whole[longest])
    axis = entries.column(longest, layout.TIME)[rows]
    placement = Placement(window, axis, entries.column(longest, layout.TIME_SUM)[rows])
    if not placement.scattered.any():
        return placement
    beyond = window.only(placement.scattered).times()
    if len(axis):
        beyond = beyond[axis.take(places(axis, beyond, window.stock.length), mode="clip") != beyond]
    return Placement(window, distinct(np.concatenate([axis, beyond]))) if len(beyond) else placement
