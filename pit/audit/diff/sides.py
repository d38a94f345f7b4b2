"""One of two answers that are compared, and why it has a row that the other lacks."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import Array, distinct
from pit.audit.lineage import Lineage
from pit.bars.query import BarsQuery
from pit.bars.resample import coarser_length
from pit.errors import InputError, NotFoundError, PitError, StoreError
from pit.reference import operations
from pit.reference.universe_query import UniverseQuery
from pit.reference.verdicts import standing
from pit.reference.viewpoint import Chosen
from pit.results import Query
from pit.times import DAY, FOREVER
from pit.view import View

Ask = Callable[[View], Query]


class Cause(NamedTuple):
    word: str
    detail: str
    delivery: int | None = None


class Side:
    def __init__(self, name: str, view: View, ask: Ask) -> None:
        self.name, self.viewpoint, self.knowledge = name, view._viewpoint, view._viewpoint.knowledge
        self.query: Query | None = None
        self.table: pa.Table | None = None
        self.error: Exception | None = None
        self.renamed: dict[str, str] = {}
        try:
            query = ask(view)
            if not isinstance(query, Query):
                raise InputError(
                    f"query= gave a {type(query).__name__}. It must give a query, as in "
                    "lambda view: view.bars('AAPL').last(252), with no panel() or to_pandas()."
                )
            self.table, self.query = query.quiet_table(), query
        except (InputError, StoreError):
            raise
        except PitError as error:
            self.error = error

    @property
    def refused(self) -> bool:
        """What the store had not heard of is merely absent."""
        return self.error is not None and not isinstance(self.error, NotFoundError)

    @property
    def chosen(self) -> Chosen | None:
        chosen: Chosen | None = getattr(self.query, "_chosen", None)
        return chosen

    @cached_property
    def lineage(self) -> Lineage | None:
        return None if self.query is None else self.query.lineage()

    def take_names_of(self, other: "Side") -> None:
        """A member that changed its ticker is still the same member."""
        if self.table is None:
            return
        theirs = other._members()
        names = {label: theirs.get(each, label) for each, label in self._members().items()}
        self.renamed = {old: new for old, new in names.items() if old != new}
        if len(set(names.values())) < len(names):
            self.renamed = {}
        self.table = self.with_names(self.table)

    def _members(self) -> dict[int, str]:
        """By id, if the question is about a whole universe."""
        if isinstance(self.query, UniverseQuery) and self.table is not None:
            return dict(zip(self.table["id"].to_pylist(), self.table["symbol"].to_pylist(), strict=True))
        if self.chosen and self.chosen.whole_universe:
            return dict(zip(self.chosen.instruments.tolist(), self.chosen.labels.tolist(), strict=True))
        return {}

    def with_names(self, table: pa.Table) -> pa.Table:
        if not self.renamed:
            return table
        symbols = table[0].to_pandas().map(lambda name: self.renamed.get(name, name))
        return table.set_column(0, table.column_names[0], results.texts(symbols))

    def names(self) -> list[str]:
        """By the lineage's labels."""
        assert self.lineage is not None
        return [self.renamed.get(name, name) for name in self.lineage.footing.labels]

    def anchors(self) -> dict[str, Array]:
        """By label, the last instrument that each made series draws on."""
        if self.chosen is None:
            return {}
        return {self.chosen.labels[at]: each.instruments(self.viewpoint)[-1:] for at, each in self.chosen.made.items()}

    def labels_of(self, stamps: Array) -> Array:
        """Of the answer's bars that stored ones are part of. They differ only if the query resamples."""
        if not isinstance(self.query, BarsQuery) or self.query._coarser is None or self.table is None:
            return stamps
        labels = distinct(self.table["time"].cast("int64").to_numpy())
        if coarser_length(self.query._coarser) == DAY:  # labelled by its last day
            selection = self.query._select(quiet=True)
            days = selection.groups[0].calendar.days(stamps, selection.length) if selection.groups else stamps
            at = labels.searchsorted(days)
        else:
            at = labels.searchsorted(stamps, "right") - 1
        found: Array = np.append(labels, FOREVER)[at]
        return found

    def may_come_from(self, delivery: int | None, rows: Array) -> Array:
        """For rows of the answer, or -1. A splice reads both parts' bars at the handoff, and serves the history's."""
        if delivery is None or self.table is None or "part" not in self.table.column_names:
            return np.ones(len(rows), bool)
        sources = self.table["source"].take(pa.array(rows, mask=rows < 0)).to_pylist()
        return np.array([each in (None, self.knowledge.deliveries[delivery].row.source) for each in sources], bool)

    def has_operation(self, number: int) -> bool:
        row = standing(self.knowledge.snapshot, operations.KIND).get((number,))
        return row is not None and not row.undone

    def lacks(self, other: "Side", number: int, known: int, assumed: bool) -> Cause | None:
        """Why this side does not use a delivery's row that the other does, if that lies with the delivery."""
        theirs = other.knowledge.deliveries[number]
        if number > len(self.knowledge.deliveries.all):
            return Cause("delivery", f"{theirs} was loaded in commit {theirs.row.commit}", number)
        own = self.knowledge.deliveries[number]
        if own.void is not None:
            return Cause("void", f"{theirs} is void in the {self.name} view: {own.void}", number)
        if terms := [name for name in own._fields if name != "file" and getattr(own, name) != getattr(theirs, name)]:
            return Cause("declaration", f"{theirs} has another {terms[0].replace('lag', 'lag or backfill')}", number)
        if assumed and not self.knowledge.backfill:
            detail = f"{theirs} is assumed in the {other.name} view, and the {self.name} one assumes nothing"
            return Cause("backfill", detail, number)
        if known > self.viewpoint.cutoff and not assumed:
            return Cause("time", f"{theirs} was known only after {times.show(self.viewpoint.cutoff)}", number)
        return None
