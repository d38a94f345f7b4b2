"""A broker's dealing terms, as they were observed."""

import json
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, NonNegativeFloat, TypeAdapter, ValidationError

from pit.arrays import Array, Columns
from pit.ledger.kinds import Day, Fact
from pit.reference import history
from pit.reference.names import BROKER_SYMBOL
from pit.times import NO_TIME


class _Band(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    min: NonNegativeFloat
    max: NonNegativeFloat | None = None
    margin: NonNegativeFloat
    currency: str | None = None


_BANDS = TypeAdapter(list[_Band])


def _canonical_bands(text: str) -> str:
    """One spelling, so that the same bands written another way are no revision."""
    try:
        bands = _BANDS.validate_json(text)
    except ValidationError:
        raise ValueError(
            'write a JSON list such as [{"min": 0, "max": 800, "margin": 20, "currency": "GBP"}]'
        ) from None
    return json.dumps([band.model_dump() for band in sorted(bands, key=lambda band: (band.currency or "", band.min))])


Unit = Annotated[str, AfterValidator(str.upper)]


class Terms(Fact):
    source: str
    symbol: str
    valid_from: Day | None = None  # with none, from the day on which it was observed
    instrument: int | None = None  # the id of its ticker, which means its holder when the row was known
    name: str | None = None
    currency: str | None = None
    lot_size: NonNegativeFloat | None = None
    contract_size: NonNegativeFloat | None = None
    min_size: NonNegativeFloat | None = None
    min_size_unit: Unit | None = None
    min_step: NonNegativeFloat | None = None
    min_step_unit: Unit | None = None
    min_stop: NonNegativeFloat | None = None
    min_stop_unit: Unit | None = None
    min_guaranteed_stop: NonNegativeFloat | None = None
    min_guaranteed_stop_unit: Unit | None = None
    max_stop: NonNegativeFloat | None = None
    max_stop_unit: Unit | None = None
    margin: NonNegativeFloat | None = None
    margin_unit: Unit | None = None
    margin_bands: Annotated[str, AfterValidator(_canonical_bands)] | None = None
    withdrawn: bool = False


def _since(rows: Columns) -> Array:
    """A change is known when it is observed. Only dated rows of the earliest delivery are history."""
    dated = rows["time"] != NO_TIME
    happened = np.where(dated, rows["time"], rows["known"])
    return history.assumed_from(rows, happened, dated & (rows["known"] <= rows["series_start"]))


KIND = history.Record(
    "terms",
    "terms",
    Terms,
    key=("source", "symbol"),
    time="valid_from",
    incidental=("instrument",),
    small=True,
    numbers={"instrument": (lambda fact: fact.instrument or 0, np.int64)},
    names=BROKER_SYMBOL,
    since=_since,
)
