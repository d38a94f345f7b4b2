"""Results as they leave the store: tables and frames that belong to the caller and carry their view's ref."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from pit.arrays import Array
from pit.times import DAWN, FOREVER, NO_TIME

Labels: TypeAlias = "pd.Index[str]"
TEXT: Any = pd.Index(["text"]).dtype  # object in pandas 2


def as_labels(symbols: list[str]) -> Labels:
    labels: Any = pd.Index(symbols, TEXT, name="symbol")
    return labels  # type: ignore[no-any-return]


class Query(ABC):
    @abstractmethod
    def to_arrow(self) -> pa.Table: ...

    def to_pandas(self) -> pd.DataFrame:
        return to_frame(self.to_arrow())


def to_table(columns: Mapping[str, Any], ref: str | None = None) -> pa.Table:
    return pa.table(dict(columns), metadata=None if ref is None else {"ref": ref})


def to_frame(table: pa.Table) -> pd.DataFrame:
    nullable = {pa.int32(): pd.Int64Dtype()}
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get).copy()  # Arrow's own buffers are read-only
    frame.attrs = {name.decode(): value.decode() for name, value in (table.schema.metadata or {}).items()}
    return frame


def dates(days: Iterable[int | None], zone: str | None = None) -> pa.Array:
    """Null where there is none, or no bound."""
    values = (
        days if isinstance(days, np.ndarray) else np.array([NO_TIME if day is None else day for day in days], np.int64)
    )
    return pa.array(values, pa.timestamp("us", zone), mask=(values <= DAWN) | (values >= FOREVER))


def moments(times: Iterable[int | None]) -> pa.Array:
    return dates(times, "UTC")


def texts(values: Iterable[str | None]) -> pa.Array:
    return pa.array(values.tolist() if isinstance(values, pd.Index) else values, pa.string())


def counts(values: Iterable[int]) -> pa.Array:
    return pa.array(values, pa.int64())


def numbers(values: Iterable[int | None]) -> pa.Array:
    """Whole numbers, of which some may be missing. They stay whole in pandas."""
    return pa.array([value or None for value in values], pa.int32())


def flags(values: Iterable[bool]) -> pa.Array:
    return pa.array(values, pa.bool_())


def typed(form: str, values: Any) -> pa.Array:
    """A column of one of a kind's fields."""
    if form in ("day", "moment"):
        return dates(values, "UTC" if form == "moment" else None)
    types = {"float": pa.float64(), "int": pa.int32(), "bool": pa.bool_(), "text": pa.string()}
    return pa.array(values, types[form], from_pandas=True)


def blanked(column: pa.Array, unwanted: Array) -> pa.Array:
    return column.take(pa.array(np.arange(len(column)), mask=unwanted)) if unwanted.any() else column
