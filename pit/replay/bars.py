"""Bars at every decision time. Each cell is read as a series with its own cut-off, by the code that serves views."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.arrays import Array, distinct
from pit.bars import adjust, faults, layout
from pit.bars.adjust import Mode
from pit.bars.index import Index
from pit.bars.query import checked_fields
from pit.bars.reading import read_rows, warn_of_gaps
from pit.bars.recent import completed_slots
from pit.bars.selection import Selection, select
from pit.bars.window import Window
from pit.errors import InputError
from pit.reference.viewpoint import Chosen, Symbols
from pit.replay.decisions import Decisions
from pit.replay.universe import ReplayedUniverse
from pit.times import DAWN, DAY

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
        cutoffs = decisions.schedule.cutoffs
        if isinstance(symbols, ReplayedUniverse):
            if (
                not np.array_equal(symbols.decisions.schedule.cutoffs, cutoffs)
                or symbols.decisions.last.ref != decisions.last.ref
            ):
                raise InputError(
                    "The universe is from another replay. Use one replay for both, or pass universe.ids()."
                )
            self._chosen, self._ids = symbols.cells
            return
        names = symbols if isinstance(symbols, str | int) or hasattr(symbols, "ids") else list(symbols)
        self._chosen = decisions.last.choose(names)
        self._ids = np.tile(self._chosen.instruments, (len(cutoffs), 1))
        if (
            decisions.last.knowledge.identity.has_claims and not self._chosen.whole_universe
        ):  # a ticker may change hands
            for row, cutoff in zip(self._ids, cutoffs.tolist(), strict=True):
                row[:] = decisions.at(cutoff).choose(names).instruments

    def panel(self, fields: str | Sequence[str] = "close") -> pd.DataFrame:
        """Decision by symbol: the last completed bar, as traded and as known then; blank if it had not come."""
        names = checked_fields(fields, self._select(self._chosen, self._decisions.last.cutoff))
        values = self._read(names, "none", with_previous=False)[0]
        return self._decisions.frame(values, self._chosen.labels, fields if isinstance(fields, str) else names)

    def returns(self, field: str = "close", adjusted: Mode = "all") -> pd.DataFrame:
        """Decision by symbol: the return from the previous decision's last bar to this one's, as known at this one."""
        names = checked_fields([field], self._select(self._chosen, self._decisions.last.cutoff))
        now, before = self._read(names, adjust.checked_mode(adjusted), with_previous=True)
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

    def _select(self, chosen: Chosen, cutoff: int) -> Selection:
        return select(self._decisions.at(cutoff).knowledge, self._index, cutoff, chosen, self._source, self._interval)

    def _read(self, fields: Sequence[str], mode: Mode, with_previous: bool) -> Array:
        """The last bars, and perhaps the previous decisions' too: each field by instrument by decision."""
        schedule, size = self._decisions.schedule, len(self._chosen.labels)
        extra = len(schedule.earlier) if with_previous and len(schedule.cutoffs) else 0
        cutoffs = np.concatenate([schedule.earlier[:extra], schedule.cutoffs])
        ids = np.concatenate([self._ids[:extra], self._ids])
        values = np.full((1 + with_previous, len(fields), size, len(cutoffs)), np.nan)
        labels = np.full(len(cutoffs) + 1, DAWN)  # the spare one is what the first row has before it
        uncovered = np.zeros(size, bool)
        for rows, selection, cells in self._stretches(cutoffs, ids):
            windows = [
                (Window(stock, calendar, ids[row, column], cutoffs[row]), row, column)
                for (stock, calendar, _), (row, column) in zip(selection.groups, cells, strict=True)
                if len(row)
            ]
            labels[rows] = _last_labels(windows, cutoffs, rows, selection.length)
            for window, row, column in windows:
                uncovered[column[window.stock.uncovered[window.instruments] & (window.visible > 0)]] = mode in (
                    "all",
                    "splits",
                )
                wanted = [labels[row], labels[row - 1]][: len(values)]
                if with_previous and mode != "delivered":
                    faults.check_rows(window.between(np.where(wanted[1] > DAWN, wanted[1], wanted[0]), wanted[0]), mode)
                for layer, label in zip(values, wanted, strict=True):
                    bar = window.between(label, label)
                    found = read_rows(bar, fields, mode, adjust.find_events(bar, mode))
                    layer[:, column[found.owner], row[found.owner]] = found.values
        warn_of_gaps(self._chosen.labels, ~self._select(self._chosen, self._decisions.last.cutoff).held, uncovered)
        return values[..., extra:]

    def _stretches(self, cutoffs: Array, ids: Array) -> Iterator[tuple[Array, Selection, list[tuple[Array, Array]]]]:
        """Runs of decisions that share their feeds, with the row and column of each group's cells."""
        step, strict = max(1, _CELLS_AT_ONCE // max(1, ids.shape[1])), not self._decisions.last.knowledge.backfill
        # Without backfill, what is known of splits, symbols and sources changes as time goes on.
        for _, run in groupby(range(len(cutoffs)), lambda row: row if strict else row // step):
            rows = np.array(list(run))
            instruments = distinct(ids[rows][ids[rows] > 0])
            viewpoint = self._decisions.at(int(cutoffs[rows[-1]]))
            selection = self._select(
                Chosen(instruments, results.as_labels(viewpoint.labels(instruments))), viewpoint.cutoff
            )
            group_of = np.full(viewpoint.knowledge.identity.size, -1)
            for number, group in enumerate(selection.groups):
                group_of[instruments[group.members]] = number
            cells = [(group_of[ids[rows]] == number).nonzero() for number in range(len(selection.groups))]
            yield rows, selection, [(rows[row], column) for row, column in cells]


def _last_labels(windows: list[tuple[Window, Array, Array]], cutoffs: Array, rows: Array, length: int) -> Array:
    """The time that `last(1)` means at each decision: the calendar's last completed bar, or a later one delivered."""
    bars, slots = np.full((2, len(cutoffs)), DAWN)
    for window, row, _ in windows:
        entries, seen = window.entries, window.visible > 0
        if not seen.any():
            continue
        np.maximum.at(bars, row[seen], entries.cells[(entries.offset + window.visible - 1)[seen]])
        row = distinct(row[seen])
        first = max(int(entries.records[layout.FIRST_TIME][seen].min()), int(cutoffs[row[0]]) - 40 * DAY)
        expected = completed_slots(window.calendar, length, first, int(cutoffs[row[-1]]), 1 << 40)
        done = window.calendar.closes(expected, length).searchsorted(cutoffs[row], "right")
        slots[row] = np.maximum(slots[row], np.append(DAWN, expected)[done])
    return np.where(bars + length > slots, bars, slots)[rows]
