"""Rates at every decision time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.errors import some
from pit.reference.rate_query import RatesQuery
from pit.reference.rates import KIND
from pit.reference.records_query import subjects
from pit.replay.decisions import Decisions
from pit.times import NO_TIME, When


class ReplayedRates(results.Query):
    def __init__(self, decisions: Decisions, series: str | Iterable[str], source: str | None) -> None:
        self._decisions, self._chosen = decisions, subjects(decisions.last, KIND, series)
        self._query = RatesQuery(decisions.last, KIND, self._chosen, source)

    def latest(self) -> pd.DataFrame:
        """Decision by series: the value of the newest date, as it was known then."""
        return self._frame(self._query)

    def on(self, date: When) -> pd.DataFrame:
        """Decision by series: one date's value, as it was known then."""
        return self._frame(self._query.on(date))

    def to_arrow(self) -> pa.Table:
        """`latest` as a row for each decision time and series, with the date that its value is of."""
        cutoffs = self._decisions.schedule.cutoffs
        values, dates = self._query.at_cutoffs(cutoffs)
        decision, series = (dates != NO_TIME).T.nonzero()
        columns = {
            "time": results.moments(cutoffs[decision]),
            "series": results.texts(self._chosen.labels).take(series),
            "date": results.dates(dates[series, decision]),
            "value": values[series, decision],
        }
        return results.to_table(columns, self._decisions.last.ref)

    def _frame(self, query: RatesQuery) -> pd.DataFrame:
        values = query.at_cutoffs(self._decisions.schedule.cutoffs)[0]
        return self._decisions.frame(np.ascontiguousarray(values), self._chosen.labels.rename("series"))

    def __repr__(self) -> str:
        return f"<pit replayed rates of {some(self._chosen.labels, 3)} as of {self._decisions.last.ref}>"
