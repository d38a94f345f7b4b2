"""What an answer rests on, while it is being gathered."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, Each, distinct, join
from pit.bars.index import Index
from pit.reference.deliveries import FeedName
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import NO_TIME

USES = ("result", "withdrawal", "dividend", "adjust", "decode", "members", "identity", "calendar", "roll")
# `symbol` and `stamp` are a bar's as stored, by which its block is found. A close that `measures` a dividend moves
# all earlier prices.
_ABSENT = {"time": NO_TIME, "line": 0, "operation": 0, "symbol": 0, "stamp": NO_TIME, "measures": 0}
_COLUMNS = ("label", "use", "delivery", "known", "assumed", *_ABSENT)


class Listed(NamedTuple):
    """A statement of a universe's members, and the days for which it answered."""

    universe: str
    form: str
    first: int
    last: int
    lines: int
    known: int
    assumed: bool
    delivery: int


class Footing:
    def __init__(self, viewpoint: Viewpoint, index: Index | None = None) -> None:
        self.viewpoint, self.knowledge, self.index = viewpoint, viewpoint.knowledge, index
        self.labels: dict[str, int] = {}
        self.actions: list[Columns] = []
        self.lists: list[Listed] = []
        self.datasets: dict[FeedName, set[int]] = {}  # whose bars were read
        self.operations: dict[int, tuple[int, Array]] = {}  # by number: its series' label, and the bars that it touched
        self.defined: set[tuple[str, str]] = set()  # what was used by its name, as a declaration's about and subject
        self._names: dict[int, str] = {}
        self._parts: list[Columns] = [dict.fromkeys(_COLUMNS, NO_INTS)]

    def call(self, chosen: Chosen) -> None:
        """Instruments go by the names that the query gave them."""
        self._names |= dict(zip(chosen.instruments.tolist(), chosen.labels.tolist(), strict=True))

    def label(self, text: str) -> int:
        return self.labels.setdefault(text, len(self.labels))

    def labelled(self, owners: Array) -> Array:
        each = distinct(owners)
        unnamed = np.array([owner for owner in each.tolist() if owner not in self._names], np.int64)
        self._names |= dict(zip(unnamed.tolist(), self.viewpoint.labels(unnamed), strict=True))
        codes = np.zeros(int(each.max(initial=0)) + 1, np.int64)
        codes[each] = [self.label(self._names[owner]) for owner in each.tolist()]
        found: Array = codes[owners]
        return found

    def add(self, use: str, owners: Array, rows: Mapping[str, Any], cutoff: Each | None = None) -> None:
        """Delivered rows, with at least their `delivery` and `known`."""
        count = len(owners)
        given = {"label": self.labelled(owners), "use": USES.index(use)}
        given["assumed"] = np.asarray(rows["known"]) > (self.viewpoint.cutoff if cutoff is None else cutoff)
        columns = _ABSENT | given | {name: rows[name] for name in _COLUMNS if name in rows}
        self._parts.append({name: np.broadcast_to(np.asarray(columns[name], np.int64), count) for name in _COLUMNS})

    @cached_property
    def rows(self) -> Columns:
        rows, self._parts = join(self._parts), []
        return rows

    @property
    def owners(self) -> list[int]:
        """All that were asked about or drawn on."""
        return list(self._names)

    def texts_of(self, owners: Array) -> list[str]:
        codes = self.labelled(owners)
        texts: list[str] = self.texts[codes].tolist()
        return texts

    @property
    def texts(self) -> Array:
        """By label."""
        return np.array(list(self.labels), object)
