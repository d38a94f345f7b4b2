"""Bars as pandas and Arrow. For a small read, building the frame is most of the time, so it is done with care."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.arrays import Array
from pit.bars.reading import Long
from pit.times import DAY

_TEXT: Any = pd.Index(["text"]).dtype  # object in pandas 2


def time_index(labels: Array, length: int) -> pd.DatetimeIndex:
    """Daily bars are labelled by date, and others by their start in UTC."""
    index = pd.DatetimeIndex(labels.view("M8[us]").copy(), name="time", copy=False)
    return index if length == DAY else index.tz_localize("UTC")


def panel_frame(
    values: Array, index: "pd.Index[Any]", labels: list[str], fields: str | Sequence[str], ref: str
) -> pd.DataFrame:
    """`values` is field by instrument by time."""
    columns: Any = pd.Index(labels, _TEXT, name="symbol")
    if not isinstance(fields, str):
        codes: Any = np.arange(len(fields)).repeat(len(labels)), np.tile(np.arange(len(labels)), len(fields))
        columns = pd.MultiIndex(
            [list(fields), columns], codes, names=["field", "symbol"], verify_integrity=not columns.is_unique
        )
    frame = pd.DataFrame(values.reshape(len(columns), len(index)).T, index, columns, copy=False)
    frame.attrs["ref"] = ref
    return frame


def long_table(rows: Long, labels: list[str], fields: Sequence[str], length: int, cutoff: int, ref: str) -> pa.Table:
    columns = {
        "symbol": results.texts(labels).take(rows.owner),
        "time": pa.array(rows.time, pa.timestamp("us", None if length == DAY else "UTC")),
        **{field: pa.array(values, from_pandas=True) for field, values in zip(fields, rows.values, strict=True)},
        "assumed": results.flags(rows.known > cutoff),
    }
    return results.to_table(columns, ref)


def long_frame(
    rows: Long, labels: list[str], fields: Sequence[str], length: int, cutoff: int, ref: str
) -> pd.DataFrame:
    columns = {
        "symbol": pd.array(labels, _TEXT).take(rows.owner),
        "time": time_index(rows.time, length).array,
        **dict(zip(fields, rows.values, strict=True)),
        "assumed": rows.known > cutoff,
    }
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs["ref"] = ref
    return frame
