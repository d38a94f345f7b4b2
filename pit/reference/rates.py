"""Rates and other economic series, with every vintage."""

import numpy as np

from pit.arrays import Array, Columns
from pit.ledger.kinds import Day, Fact
from pit.reference import history
from pit.reference.names import SERIES
from pit.times import DAY, NO_TIME


class Rate(Fact):
    source: str
    series: str
    date: Day
    value: float | None = None
    withdrawn: bool = False


def _since(rows: Columns) -> Array:
    """Only a declared lag lets a rate be assumed. After the first vintage, a row's own time is its publication."""
    undated = (rows["own_known"] == NO_TIME) | (rows["known"] <= rows["series_start"])
    return history.assumed_from(rows, rows["time"] + (DAY - 1), rows["lagged"] & undated)


KIND = history.Record(
    "rates",
    "rate",
    Rate,
    key=("source", "series", "date"),
    subject="series",
    time="date",
    numbers={"value": (lambda fact: fact.value, np.float64)},
    names=SERIES,
    since=_since,
    one_source=True,
)
