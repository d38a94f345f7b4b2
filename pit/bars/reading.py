"""One read of bars, as arrays: long, or as a panel."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, Columns, firsts, places
from pit.bars import adjust, layout
from pit.bars.events import Events, Mode, find_events
from pit.bars.held import HeldStock
from pit.bars.placement import shared_times
from pit.bars.recent import Bounds, recent
from pit.bars.selection import Selection
from pit.bars.window import Window
from pit.errors import some, warn
from pit.reference.calendars import Calendar
from pit.reference.viewpoint import Chosen
from pit.results import Labels
from pit.times import DAWN, DAY, FOREVER, NO_TIME, When


class Long(NamedTuple):
    """Bars by the instrument's position in the query, then by time."""

    owner: Array
    time: Array
    known: Array
    values: Array  # field by row

    def take(self, rows: Array | slice) -> "Long":
        return Long(self.owner[rows], self.time[rows], self.known[rows], self.values[:, rows])


def joined(parts: Sequence[Long], field_count: int) -> Long:
    if len(parts) == 1:
        return parts[0]
    parts = [Long(NO_INTS, NO_INTS, NO_INTS, np.empty((field_count, 0))), *parts]
    rows = Long(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))
    return rows.take(np.argsort(rows.owner, kind="stable"))


def read_rows(window: Window, fields: Sequence[str], mode: Mode, events: Events | None) -> Long:
    cut = window.rows()
    time, known = cut.read([layout.TIME, layout.KNOWN])
    rows = Long(cut.owners(), time, known, adjust.values(cut, fields, mode, events))
    return rows.take(known != NO_TIME) if len(window.hidden()) else rows


def label_bounds(start: When | None, end: When | None, calendar: Calendar, length: int) -> Bounds:
    """What `between` means. For intraday bars, a bare date is that whole trading day."""
    bounds = [DAWN, FOREVER]
    for at, (value, name) in enumerate(((start, "start"), (end, "end"))):
        if value is not None and length == DAY:
            bounds[at] = times.day(value, name)
        elif value is not None:
            moment, bare = times.instant(value, name)
            bounds[at] = int(calendar.starts(np.array([moment + at * DAY]))[0]) - at if bare else moment
    return bounds[0], bounds[1]


class Reading:
    """`bounds` and `windows` go by the selection's groups. `slots` are the last `count` that are expected."""

    def __init__(
        self, selection: Selection, chosen: Chosen, cutoff: int, bounds: list[Bounds], count: int | None
    ) -> None:
        self.selection, self.chosen, self.cutoff = selection, chosen, cutoff
        self.bounds, self.length = bounds, selection.length
        self.windows = [
            Window(stock, calendar, chosen.instruments[members], cutoff).between(DAWN if count else first, last)
            for (stock, calendar, members), (first, last) in zip(selection.groups, bounds, strict=True)
        ]
        self._one_group = len(self.windows) == 1 and not chosen.made
        self._placed, self.slots = None, NO_INTS
        if count is not None:
            axis, placements, self.slots = recent(self.windows, bounds, count, cutoff)
            self._placed = axis, placements
            self.windows = [placement.window for placement in placements]
            self.bounds = [(max(first, int(axis[0])) if len(axis) else first, last) for first, last in bounds]

    def long(self, fields: Sequence[str], mode: Mode) -> Long:
        parts = []
        for window, group in zip(self.windows, self.selection.groups, strict=True):
            rows = read_rows(window, fields, mode, find_events(window, mode))
            parts.append(rows if self._one_group else rows._replace(owner=group.members[rows.owner]))
        return joined(parts, len(fields))

    def parts(self, fields: Sequence[str], mode: Mode, size: int) -> Iterator[Long]:
        """`long`, at most `size` rows at a time. A refusal comes before the first."""
        events = [find_events(window, mode) for window in self.windows]
        group, count = np.zeros((2, len(self.chosen.labels)), np.int64)
        for at, (window, (_, _, members)) in enumerate(zip(self.windows, self.selection.groups, strict=True)):
            group[members], count[members] = at, window.high - window.low
        ends = count.cumsum()
        runs = (ends - count)[firsts(group)].tolist()
        for begin, end in zip(runs, [*runs[1:], int(count.sum())], strict=False):
            for start in range(begin, end, size):
                at = int(group[ends.searchsorted(start, "right")])
                window, members = self.windows[at], self.selection.groups[at].members
                low, high = (
                    window.low + np.clip(row - (ends - count)[members], 0, count[members])
                    for row in (start, min(start + size, end))
                )
                rows = read_rows(window.narrowed(low, high), fields, mode, events[at])
                yield rows._replace(owner=members[rows.owner])

    def panel(self, fields: Sequence[str], mode: Mode) -> tuple[Array, Array]:
        """Field by instrument by time, and the times."""
        axis, placements = self._placed or shared_times(self.windows)
        panels = []
        for placement in placements:
            window = placement.window
            events = find_events(window, mode)
            cells = adjust.values(placement.grid(), fields, mode, events)
            panel = cells.reshape(len(fields), len(window.low), len(axis))
            placement.open_gaps(panel)
            if placement.scattered.any():
                rows = read_rows(window.only(placement.scattered), fields, mode, events)
                cells = rows.owner * len(axis) + places(axis, rows.time, self.length)
                for layer, values in zip(panel, rows.values, strict=True):
                    layer.put(cells, values)
            panels.append(panel)
        if self._one_group:
            return panels[0], axis
        whole = np.full((len(fields), len(self.chosen.labels), len(axis)), np.nan)
        for panel, group in zip(panels, self.selection.groups, strict=True):
            whole[:, group.members] = panel
        return whole, axis

    def origins(self, rows: Long) -> Columns:
        """Where each bar of a made series came from, such as its contract."""
        found = {name: np.full(len(rows.time), None) for each in self.chosen.made.values() for name in each.columns}
        for stock, _, members in self.selection.groups:
            if isinstance(stock, HeldStock):
                own = rows.owner == members[0]
                for name, values in stock.origins(rows.time[own], self.length).items():
                    found[name][own] = values
        return found

    def gaps(self, mode: Mode) -> tuple[Array, Array]:
        """Which instruments have no bars, and which were adjusted without knowing their actions."""
        empty, uncovered = ~self.selection.held, np.zeros(len(self.chosen.labels), bool)
        for window, group in zip(self.windows, self.selection.groups, strict=True):
            has_rows = window.high > window.low
            if self.chosen.whole_universe:
                empty[group.members] = ~has_rows
            if mode in ("all", "splits"):
                uncovered[group.members] = window.stock.uncovered[window.instruments] & has_rows
        return empty, uncovered


def warn_of_gaps(labels: Labels, empty: Array, uncovered: Array) -> None:
    if empty.any():
        names = labels[empty].tolist()
        warn(f"No bars for {len(names):,} of {len(labels):,} instruments: {some(names)}. coverage() has them all.")
    if uncovered.any():
        names = labels[uncovered].tolist()
        warn(
            f"Corporate actions are not covered for {some(names)}: they were never loaded, or were refused, so the "
            "prices are adjusted for none, but for any cash that an Adj Close implies. See coverage(); load them with "
            "load.actions, even if there are none."
        )
