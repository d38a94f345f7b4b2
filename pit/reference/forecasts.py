"""Forecasts: each is stored once, with a hash of the bars that it was made from."""

import numpy as np

from pit.arrays import Array, Columns
from pit.ledger.kinds import Fact, Moment
from pit.reference import history
from pit.reference.resolve import NEVER_ASSUMED


class Forecast(Fact):
    source: str  # the model
    symbol: str
    time: Moment  # the label of the last input bar
    interval: str  # of the input bars
    target: str | None = None
    horizon: str | None = None
    value: float
    available_at: Moment
    inputs_hash: str
    inputs: str  # names the blob that says how to read them again


def _since(rows: Columns) -> Array:
    """With backfill, a forecast made later counts from when it could have been made."""
    assumed = rows["lag"] != NEVER_ASSUMED
    return np.where(assumed, rows["available_at"], np.maximum(rows["known"], rows["available_at"]))


KIND = history.Record(
    "forecasts",
    "forecast",
    Forecast,
    key=("source", "symbol", "time", "interval", "target", "horizon"),
    time="time",
    incidental=("inputs",),
    numbers={"available_at": (lambda fact: fact.available_at, np.int64)},
    since=_since,
)
