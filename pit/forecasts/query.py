"""Asking for forecasts, and for those whose inputs have changed."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pit import results, times
from pit.arrays import Columns, group_numbers, take
from pit.bars.index import Index
from pit.forecasts.inputs import Inputs, restated
from pit.ledger.commits import Ledger
from pit.reference.assertions import revision_rows
from pit.reference.records_query import RecordsQuery


@dataclass(frozen=True, repr=False)
class ForecastsQuery(RecordsQuery):
    """Those that were available at the view's time. `between` goes by their last input bar."""

    _latest: bool = False
    _ledger: Ledger = field(kw_only=True)
    _index: Index = field(kw_only=True)

    def latest(self) -> Self:
        """Only the newest for each instrument, model, target and horizon."""
        return replace(self, _latest=True)

    def stale(self) -> pd.DataFrame:
        """Those whose input bars have changed by this view, with how many values `changed`, and the first of them."""
        rows, viewpoint = self._rows(), self._viewpoint
        names = [row.inputs for row in revision_rows(viewpoint.knowledge.snapshot, self._kind, rows["revision"])]
        changes = {
            name: restated(Inputs.stored(self._ledger, name), self._ledger, self._index, viewpoint)
            for name in set(names)
        }
        counts = np.array([len(changes[name]) for name in names], np.int64)
        table = self._table(take(rows, counts > 0)).append_column("changed", results.counts(counts[counts > 0]))
        firsts = {name: describe(each.iloc[0]) for name, each in changes.items() if len(each)}
        return results.to_frame(
            table.append_column("first_change", results.texts([firsts[name] for name in names if name in firsts]))
        )

    def _rows(self) -> Columns:
        rows = super()._rows()
        if not self._latest:
            return rows
        series = group_numbers(rows["owner"], rows["source"], rows["variant"])
        return take(rows, ~pd.Index(series).duplicated(keep="last"))

    def _columns(self, rows: Columns) -> dict[str, Any]:
        return {"model" if name == "source" else name: each for name, each in super()._columns(rows).items()}


def describe(change: Any) -> str:
    """One row of `differences`."""
    moment = pd.Timestamp(change["time"])
    when = f"{moment:%Y-%m-%d}" if moment.tz is None else times.show(times.from_datetime(moment))
    old, new = ("absent" if np.isnan(value) else f"{value:.10g}" for value in (change["old"], change["new"]))
    return f"{change['symbol']} {when} {change['field']} was {old} and is {new}"
