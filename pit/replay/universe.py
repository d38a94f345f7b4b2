"""A universe at every decision time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.arrays import NO_INTS, Array, distinct
from pit.reference.members import Membership, Universe
from pit.reference.viewpoint import Chosen
from pit.replay.decisions import Decisions


class ReplayedUniverse(results.Query):
    """Instruments go by their tickers at the last decision time."""

    def __init__(self, decisions: Decisions, name: str, source: str | None) -> None:
        self.decisions, self.name, self.source = decisions, name, source
        decisions.last.knowledge.universe(name, source, decisions.last.cutoff)  # a wrong name fails now

    def answers(self) -> Iterator[tuple[Universe, Membership, int]]:
        """One for each decision, with its time."""
        for cutoff in self.decisions.schedule.cutoffs.tolist():
            viewpoint = self.decisions.at(cutoff)
            universe = viewpoint.knowledge.universe(self.name, self.source, cutoff)
            yield universe, universe.on(viewpoint.day, cutoff), cutoff

    @cached_property
    def cells(self) -> tuple[Chosen, Array]:
        """Everyone who was ever a member; and, decision by column, each one's id at that time, or 0 if out."""
        lists = [membership.instruments for _, membership, _ in self.answers()]
        last, members = self.decisions.last, np.concatenate([NO_INTS, *lists])
        merged = last.knowledge.identity.canonical[members]
        chosen = last.by_label(np.flatnonzero(np.bincount(merged)))
        column = np.zeros(last.knowledge.identity.size, np.int64)
        column[chosen.instruments] = np.arange(len(chosen.labels))
        ids = np.zeros((len(lists), len(chosen.labels)), np.int64)
        ids[np.arange(len(lists)).repeat([len(each) for each in lists]), column[merged]] = members
        return chosen, ids

    def ids(self) -> list[int]:
        """Of everyone who was a member at any decision time."""
        ids: list[int] = distinct(self.cells[0].instruments).tolist()
        return ids

    def symbols(self) -> list[str]:
        """Everyone who was a member at any decision time."""
        return list(self.cells[0].labels)

    def panel(self) -> pd.DataFrame:
        """Decision by symbol: whether it was a member, as known then."""
        return self.decisions.frame(self.cells[1].T > 0, self.cells[0].labels)

    def to_arrow(self) -> pa.Table:
        """A row for each decision time and member."""
        chosen, ids = self.cells
        decision, column = ids.nonzero()
        columns = {
            "time": results.moments(self.decisions.schedule.cutoffs[decision]),
            "symbol": results.texts(chosen.labels).take(column),
            "id": results.counts(ids[decision, column]),
        }
        return results.to_table(columns, self.decisions.last.ref)

    def __repr__(self) -> str:
        return f"<pit replayed universe {self.name!r} as of {self.decisions.last.ref}>"
