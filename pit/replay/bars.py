"""Bars at every decision time. Each cell is read as a series with its own cut-off, by the code that serves views."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain, groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.arrays import Array, distinct
from pit.bars import faults
from pit.bars.events import Mode, checked_mode, find_events
from pit.bars.index import Index
from pit.bars.query import checked_fields
from pit.bars.reading import read_rows, warn_of_gaps
from pit.bars.recent import slots_within
from pit.bars.selection import Group, Request, Selection, select
from pit.bars.window import Window
from pit.errors import InputError, some, warn
from pit.reference.viewpoint import Chosen, Symbols
from pit.replay.decisions import Decisions
from pit.replay.universe import ReplayedUniverse
from pit.splice.query import choose
from pit.times import DAWN, DAY, FOREVER

_CELLS_AT_ONCE = 1 << 14


class ReplayedBars(results.Query):
    def __init__(
        self,
        decisions: Decisions,
        index: Index,
        symbols: Symbols | ReplayedUniverse,
        source: str | None,
        interval: str | None,
    ) -> None:
        self._decisions, self._index, self._source, self._interval = decisions, index, source, interval
        self._raw, cutoffs = False, decisions.schedule.cutoffs
        self._universe = symbols if isinstance(symbols, ReplayedUniverse) else None
        if isinstance(symbols, ReplayedUniverse):
            theirs = symbols.decisions
            if not np.array_equal(theirs.schedule.cutoffs, cutoffs) or theirs.last.ref != decisions.last.ref:
                raise InputError(
                    "The universe is from another replay. Use one replay for both, or pass universe.ids()."
                )
            self._chosen, self._ids = symbols.cells
            return
        names = list(symbols) if isinstance(symbols, Iterator) else symbols
        self._chosen = choose(decisions.last, names)
        self._ids = np.tile(self._chosen.instruments, (len(cutoffs), 1))
        if decisions.last.knowledge.identity.has_claims and not self._chosen.whole_universe:
            # A ticker may change hands.
            for row, cutoff in zip(self._ids, cutoffs.tolist(), strict=True):
                row[:] = choose(decisions.at(cutoff), names).instruments

    def raw(self) -> "ReplayedBars":
        """Without cleaning operations."""
        other = copy(self)
        other._raw = True
        return other

    def panel(self, fields: str | Sequence[str] = "close") -> pd.DataFrame:
        """Decision by symbol: the last completed bar, as traded and as known then; blank if it had not come."""
        names = checked_fields(fields, self._select(self._chosen, self._decisions.last.cutoff))
        values = self._read(names, "none", with_previous=False)[0]
        return self._decisions.frame(values, self._chosen.labels, fields if isinstance(fields, str) else names)

    def returns(self, field: str = "close", adjusted: Mode = "all") -> pd.DataFrame:
        """Decision by symbol: the return from the previous decision's last bar to this one's, as known at this one."""
        names = checked_fields([field], self._select(self._chosen, self._decisions.last.cutoff))
        now, before = self._read(names, checked_mode(adjusted), with_previous=True)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._decisions.frame(now / before - 1, self._chosen.labels)

    def to_arrow(self) -> pa.Table:
        """`panel` with every field, as a row for each decision time and instrument that has a bar."""
        fields = self._select(self._chosen, self._decisions.last.cutoff).fields
        values = self._read(fields, "none", with_previous=False)[0]
        decision, column = (~np.isnan(values).all(axis=0)).T.nonzero()
        columns = {
            "time": results.moments(self._decisions.schedule.cutoffs[decision]),
            "symbol": results.texts(self._chosen.labels).take(column),
            **{
                field: pa.array(each[column, decision], from_pandas=True)
                for field, each in zip(fields, values, strict=True)
            },
        }
        return results.to_table(columns, self._decisions.last.ref)

    def _select(self, chosen: Chosen, cutoff: int, quiet: bool = True) -> Selection:
        request = Request(self._index, self._source, self._interval, raw=self._raw, quiet=quiet)
        return select(self._decisions.at(cutoff), chosen, request)

    def _read(self, fields: Sequence[str], mode: Mode, with_previous: bool, quiet: bool = False) -> Array:
        """The last bars, and perhaps the previous decisions' too: each field by instrument by decision."""
        schedule, size = self._decisions.schedule, len(self._chosen.labels)
        extra = len(schedule.earlier) if with_previous and len(schedule.cutoffs) else 0
        cutoffs = np.concatenate([schedule.earlier[:extra], schedule.cutoffs])
        ids = np.concatenate([self._ids[:extra], self._ids])
        values = np.full((1 + with_previous, len(fields), size, len(cutoffs)), np.nan)
        # By feed and calendar: the time of each decision's last bar. The spare one is before the first decision.
        labels: dict[object, Array] = defaultdict(lambda: np.full(len(cutoffs) + 1, DAWN))
        uncovered = np.zeros(size, bool)
        for group, row, column in chain(self._cells(cutoffs, ids), self._made_cells(cutoffs, mode)):
            window = Window(group.stock, group.calendar, ids[row, column], cutoffs[row])
            last = labels[group.stock.feed.name, group.calendar.name]
            _find_last_labels(window, cutoffs, row, last)
            if mode in ("all", "splits"):
                uncovered[column[group.stock.uncovered[window.instruments] & (window.visible > 0)]] = True
            wanted = [last[row], last[row - 1]][: len(values)]
            if with_previous and mode != "delivered":
                faults.check_rows(window.between(np.where(wanted[1] > DAWN, wanted[1], wanted[0]), wanted[0]), mode)
            for layer, label in zip(values, wanted, strict=True):
                bar = window.between(label, label)
                found = read_rows(bar, fields, mode, find_events(bar, mode))
                layer[:, column[found.owner], row[found.owner]] = found.values
        if quiet:
            return values[..., extra:]
        held = self._select(self._chosen, self._decisions.last.cutoff, quiet=False).held
        warn_of_gaps(self._chosen.labels, ~held, uncovered)
        if values[0].size and np.isnan(values[0]).all():
            warn("Every cell is blank: no decision's last bar had been delivered by its time. Try a later at=.")
        return values[..., extra:]

    def _cells(self, cutoffs: Array, ids: Array) -> Iterator[tuple[Group, Array, Array]]:
        """The rows and columns of cells that share a feed and a calendar, a run of decisions at a time."""
        step, knowledge = max(1, _CELLS_AT_ONCE // max(1, ids.shape[1])), self._decisions.last.knowledge

        def run_of(row: int) -> object:
            if knowledge.backfill:
                return row // step
            # Without backfill, what is known of splits, symbols and sources changes as time goes on.
            horizons = self._decisions.at(int(cutoffs[row])).knowledge.horizons
            return horizons, row if len(knowledge.feeds("bars")) > 1 else row // step

        for _, run in groupby(range(len(cutoffs)), run_of):
            rows = np.array(list(run))
            stored = np.delete(ids[rows], list(self._chosen.made), axis=1)
            instruments = distinct(stored[stored > 0])
            viewpoint = self._decisions.at(int(cutoffs[rows[-1]]))
            chosen = viewpoint.by_label(instruments)
            for group in self._select(chosen, viewpoint.cutoff).groups:
                row, column = np.isin(ids[rows], chosen.instruments[group.members]).nonzero()
                yield group, rows[row], column

    def _made_cells(self, cutoffs: Array, mode: Mode) -> Iterator[tuple[Group, Array, Array]]:
        """A continuous series is another at each decision, since it is anchored there."""
        for column, series in self._chosen.made.items():
            for row, cutoff in enumerate(cutoffs.tolist()):
                earliest = int(cutoffs[max(row - 1, 0)]) - 14 * DAY
                request = Request(self._index, self._source, self._interval, mode, earliest, raw=self._raw, quiet=True)
                if (group := series.group(self._decisions.at(cutoff), request)) is not None:
                    yield group, np.array([row]), np.array([column])

    def __repr__(self) -> str:
        return f"<pit replayed bars of {some(self._chosen.labels, 3)} as of {self._decisions.last.ref}>"


def _find_last_labels(window: Window, cutoffs: Array, row: Array, labels: Array) -> None:
    """What `last(1)` means at these decisions and the one before: the calendar's last bar, or a later one delivered."""
    entries, calendar, length, seen = window.entries, window.calendar, window.stock.length, window.visible > 0
    np.maximum.at(labels, row[seen], entries.cells[(entries.offset + window.visible - 1)[seen]])
    rows = slice(max(row[0] - 1, 0), row[-1] + 1)
    expected = slots_within(calendar, length, (int(cutoffs[rows][0]) - 14 * DAY, FOREVER), int(cutoffs[rows][-1]))
    slots = np.append(DAWN, expected)[calendar.closes(expected, length).searchsorted(cutoffs[rows], "right")]
    labels[rows] = np.where(labels[rows] + length > slots, labels[rows], slots)
