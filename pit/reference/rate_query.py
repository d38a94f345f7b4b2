"""Asking for rates: as known, by release, or every vintage."""

import shlex
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pit import times
from pit.arrays import Array, Columns, distinct, lasts, ranges, take, where
from pit.errors import InputError, some, warn
from pit.reference import history, labels
from pit.reference.declarations import positive
from pit.reference.records_query import RecordsQuery
from pit.times import DAY, NO_TIME


@dataclass(frozen=True, repr=False)
class RatesQuery(RecordsQuery):
    _number: int | None = None
    _latest: bool = False

    def revision(self, number: int) -> Self:
        """Each date's n-th value, if that was known by the view's time. The first release is 1."""
        return replace(self, _number=positive(number, "revision"))

    def first_release(self) -> Self:
        """Each date's earliest value in the store."""
        return self.revision(1)

    def latest(self) -> Self:
        """Only the newest date of each series, up to the view's."""
        return replace(self, _latest=True)

    def panel(self) -> pd.DataFrame:
        """Date by series."""
        return self._panel(self._rows())

    def vintages(self) -> pd.DataFrame:
        """Date by `known_at`: one series as it stood at each time that it changed. Blank is unpublished."""
        if len(self._chosen.labels) != 1:
            raise InputError("vintages() is of one series. Ask for one, or use history().")
        rows = self._history()
        dates, known = distinct(rows["time"]), distinct(rows["known"])
        row, start = dates.searchsorted(rows["time"]), known.searchsorted(rows["known"])
        counts = np.where(lasts(rows["slot"]), len(known), np.roll(start, -1)) - start
        values = np.full((len(dates), len(known)), np.nan)
        values.put(ranges(row * len(known) + start, counts), _values(rows).repeat(counts))
        return self._by_date(values, dates, pd.DatetimeIndex(known.view("M8[us]"), name="known_at").tz_localize("UTC"))

    def at_cutoffs(self, cutoffs: Array) -> tuple[Array, Array]:
        """For rising cut-offs, none past the view's: series by cut-off, the newest value and its date."""
        rows, newest = self.newest(cutoffs)
        return np.append(rows["value"], np.nan)[newest], np.append(rows["time"], NO_TIME)[newest]

    def newest(self, cutoffs: Array) -> tuple[Columns, Array]:
        """Some versions, and series by cut-off, which of them is the newest value; -1 for none."""
        rows = self.versions(int(cutoffs[0]) if len(cutoffs) else None)
        rows = self._narrowed(where(rows, rows["withdrawn"] == 0))
        start = cutoffs.searchsorted(np.maximum(rows["since"], rows["time"]))
        end, series = cutoffs.searchsorted(rows["until"]), self._positions(rows)
        newest = np.full((len(self._chosen.labels), len(cutoffs)), -1)
        # Rows are in order of date, so the greatest that covers a cut-off is its answer. Each covers two runs whose
        # length is a power of two, and each round halves the runs: the cost is not rows times cut-offs.
        level = np.frexp(np.maximum(end - start, 0))[1] - 1
        for power in range(int(level.max(initial=0)), -1, -1):
            at, width = (level == power).nonzero()[0], 1 << power
            for first in (start[at], end[at] - width):
                np.maximum.at(newest, (series[at], first), at)
            if half := width // 2:
                newest[:, half:] = np.maximum(newest[:, half:], newest[:, :-half])
        return rows, newest

    def versions(self, earliest: int | None = None) -> Columns:
        rows, cutoff = super().versions(), self._viewpoint.cutoff if earliest is None else earliest
        hidden = rows["first"] & (rows["known"] > cutoff) & (rows["known"] <= rows["series_start"])
        hidden &= (rows["own_known"] == NO_TIME) & ~rows["lagged"] & (rows["time"] + DAY <= cutoff)
        if hidden.any() and self._viewpoint.knowledge.backfill:
            names = self._chosen.labels[distinct(self._positions(rows)[hidden])]
            first = take(rows, hidden.nonzero()[0][:1])
            source = shlex.quote(str(labels.text(first["source"].item())))
            warn(
                f"{some(names)} came with no vintages and no declared lag, so nothing is known of it before it was "
                f"delivered, on {times.show_day(first['known'].item())}. Load its vintages; or, if it is never "
                f"revised, say how long after its date it is published: `pit declare --delivery "
                f"{first['delivery'].item()} --lag 1d`, or --source {source}."
            )
        return rows

    def _timeline(self) -> Columns:
        return super().versions()  # a trace needs no warning

    def _rows(self) -> Columns:
        if self._number is None:
            rows = super()._rows()
        else:
            rows = self._history()
            rows = where(rows, (rows["number"] == self._number) & (rows["withdrawn"] == 0))
        if self._latest:
            rows = where(rows, rows["time"] <= self._viewpoint.cutoff)
            rows = where(rows, lasts(rows["owner"]))
        return rows


def _values(rows: Columns) -> Array:
    return np.where(rows["content"] == history.NOTHING, np.nan, rows["value"])
