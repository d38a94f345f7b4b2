"""One dataset, as a check is given it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from pit import times
from pit.arrays import Array, Columns, find, firsts, join, take
from pit.bars import layout
from pit.bars.window import Window
from pit.quality.bars import RECENT, Bars
from pit.quality.chains import Contract
from pit.quality.scope import Scope
from pit.reference.operations import steps_of
from pit.times import FOREVER, NO_TIME

T = TypeVar("T")
_BY_ROW = ("time", "known", "day", "untraded", "idle", "price", "shares", "move", "jumped", "highest", "lowest")


def whole_window(scope: Scope, instruments: Array) -> Window:
    """They must share a calendar."""
    calendar = scope.survey.knowledge.calendar(int(scope.stock.calendars[instruments[0]]))
    return Window(scope.stock, calendar, instruments, FOREVER - 1)


class Series(Bars):
    """`series["close"]` is a field, `time` the labels in microseconds, and `move` the log returns. Change none."""

    def __init__(self, bars: Bars, at: int) -> None:
        rows, self._bars, self._at = slice(bars.starts[at], bars.starts[at + 1]), bars, at
        vars(self).update({name: vars(bars)[name][rows] for name in _BY_ROW if name in vars(bars)})
        self.scope, self.calendar, self.length, self._rows = bars.scope, bars.calendar, bars.length, rows
        self.instruments, self.fields = bars.instruments[at : at + 1], take(bars.fields, rows)
        self.instrument, self.starts = int(self.instruments[0]), np.array([0, len(self.time)])
        self._kept: dict[Any, Any] = {}

    @classmethod
    def read(cls, scope: Scope, instrument: int) -> "Series":
        return cls(Bars(scope, whole_window(scope, np.array([instrument]))), 0)

    @cached_property
    def owner(self) -> Array:  # type: ignore[override]
        return np.zeros(len(self), np.int64)

    @cached_property
    def events(self) -> Columns:
        events = self._bars.events
        events = take(events, slice(*events["owner"].searchsorted([self._at, self._at + 1])))
        return events | {"row": np.maximum(events["row"] - self._rows.start, -1)}

    @property
    def symbol(self) -> str:
        return self.scope.symbols[self.instrument]

    @property
    def is_future(self) -> bool:
        return bool(self.scope.is_future[self.instrument])

    @property
    def contract(self) -> Contract:
        return self.scope.survey.chains.contracts[self.instrument]

    def kept(self, work: Callable[["Series"], T]) -> T:
        """Work something out once for all checks."""
        if work not in self._kept:
            self._kept[work] = work(self)
        result: T = self._kept[work]
        return result

    def detail(self, name: str, otherwise: float) -> Array:
        if not self._bars.window.entries.flags[self._at]:
            return np.full(len(self), otherwise)
        if (kept := vars(self._bars).get(name)) is None:
            vars(self._bars)[name] = kept = self._bars.detail(name, otherwise)
        values: Array = kept[self._rows]
        return values

    @cached_property
    def scale(self) -> Array:
        """An as-traded price over the delivered one."""
        return self.detail("scale", 1.0)

    def label(self, row: Any) -> str:
        return times.show_label(int(self.time[row]), self.length)

    def where(self, rows: Array) -> str:
        """Some bars, in words."""
        if len(rows) == 1:
            return f"on {self.label(rows[0])}"
        return f"in {len(rows):,} bars from {self.label(rows[0])} to {self.label(rows[-1])}"

    def typical_move(self, first: int, last: int) -> float:
        """A robust standard deviation of the moves around some rows, which are left out; NaN if there are few."""
        around = np.abs(np.concatenate([self.move[max(first - RECENT, 0) : first], self.move[last + 1 :][:RECENT]]))
        around = np.sort(around[around > 0])
        return 1.6 * float(around[: len(around) * 9 // 10].mean()) if len(around) >= 5 else np.nan

    @cached_property
    def peers(self) -> list["Series"]:
        """The same instrument and interval from other sources."""
        found = (Series.read(each, self.instrument) for each in self.scope.peers if each.has[self.instrument])
        return [each for each in found if len(each)]

    def of(self, instrument: int) -> "Series | None":
        """Another instrument's bars of this interval, from this source if it has them."""
        scopes = [each for each in (self.scope, *self.scope.peers) if each.has[instrument]]
        return Series.read(scopes[0], instrument) if scopes else None

    def aligned(self, other: "Series", values: Array, shift: int = 0) -> Array:
        """Some values of another series at this one's labels, and NaN where it has none."""
        return np.append(values, np.nan)[find(other.time, self.time + shift)]

    @cached_property
    def quoted(self) -> Array:
        """The price in the unit and the direction that were declared."""
        declared = self.scope.stock.declared
        price = self.price if declared is None else self.price * declared.unit[self.instrument]
        return 1 / price if declared is not None and declared.inverted[self.instrument] else price

    def blanked(self, field: str) -> Array:
        """Where a curator has emptied a field."""
        log, snapshot = self.scope.stock.operations, self.scope.survey.knowledge.snapshot
        rows = [] if log is None else [row for row in log.rows(self.instrument) if row.type == "blank"]
        steps = steps_of(snapshot, (row for row in rows if field in row.fields.split(",")))
        return self.among_any([np.isin(self.time, step.held["time"]) for step in steps])

    def revisions(self) -> Columns:
        """Every value that the bars have had, by label and then as they became known."""
        stock, window, parts = self.scope.stock, self._bars.window, []
        cells, number = window.entries.cells, window.numbers[self._at]
        while number:
            record = window.shelf.records[number]
            values = layout.column_names(stock.columns, record[layout.FLAGS] != 0)
            names = ["time", "since", "position", "known", *values]
            spine = cells[record[layout.OFFSET] :][: len(names) * record[layout.CAPACITY]].reshape(len(names), -1)
            patches = cells[record[layout.PATCH_OFFSET] :][: len(names) * record[layout.PATCH_COUNT]]
            table = np.concatenate([spine[:, : record[layout.COUNT]], patches.reshape(-1, len(names)).T], axis=1)
            rows = dict(zip(names, table, strict=True))
            ones = np.ones(table.shape[1]).view(np.int64)
            floats = {name: rows.get(name, ones).view(np.float64) for name in (*stock.columns, "scale", "split_scale")}
            parts.append(floats | {"time": rows["time"], "known": rows["known"]})
            number = record[layout.PREVIOUS]
        rows = join(parts)
        rows = take(rows, np.lexsort((rows["known"], rows["time"])))
        return take(rows, firsts(rows["time"], rows["known"]) & (rows["known"] != NO_TIME))
