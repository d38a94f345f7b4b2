"""A futures contract's daily settlement, volume and open interest. Each is published, and revised, on its own."""

from typing import Literal, get_args

import numpy as np

from pit import times
from pit.arrays import Array, Columns
from pit.ledger.kinds import Day, Fact
from pit.reference import history
from pit.times import DAY

Field = Literal["settlement", "volume", "open_interest"]
FIELDS: tuple[str, ...] = get_args(Field)


class Observation(Fact):
    source: str
    symbol: str
    date: Day
    field: Field
    value: float | None = None
    withdrawn: bool = False


def _since(rows: Columns) -> Array:
    """Exchanges publish open interest on the next business day. A declared lag comes on top of that."""
    published = np.where(
        rows["field"] == FIELDS.index("open_interest"), times.next_weekdays(rows["time"]), rows["time"]
    )
    return history.assumed_from(rows, published + (DAY - 1))


KIND = history.Record(
    "observations",
    "observation",
    Observation,
    key=("source", "symbol", "date", "field"),
    time="date",
    numbers={
        "field": (lambda fact: FIELDS.index(fact.field), np.int64),
        "value": (lambda fact: fact.value, np.float64),
    },
    since=_since,
    one_source=True,
)
