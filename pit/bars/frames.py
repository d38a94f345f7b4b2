"""Bars as pandas and Arrow. For a small read, building the frame is most of the time, so it is done with care."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.arrays import Array
from pit.bars.reading import Long, Reading
from pit.results import Labels
from pit.times import DAY

_PANDAS_3 = int(pd.__version__.split(".")[0]) >= 3
_INTERNALS: Any = import_module("pandas.api.internals" if _PANDAS_3 else "pandas.core.internals")
_A_DATE: Any = pd.DatetimeIndex([0], dtype="datetime64[us]").array
_A_MOMENT: Any = _A_DATE.tz_localize("UTC")


def time_index(labels: Array, length: int) -> pd.DatetimeIndex:
    """Daily bars are labelled by date, and others by their start in UTC."""
    return pd.DatetimeIndex(_time_array(labels, length), name="time", copy=False)


def _time_array(labels: Array, length: int) -> Any:
    """Filling a copy of one is several times quicker than any of pandas' constructors."""
    array = (_A_DATE if length == DAY else _A_MOMENT).repeat(len(labels))
    array.asi8[:] = labels
    return array


def panel_frame(values: Array, index: Any, labels: Labels, fields: str | Sequence[str], ref: str) -> pd.DataFrame:
    """`values` is field by instrument by time."""
    columns: Any = labels.copy(deep=not _PANDAS_3)
    if not isinstance(fields, str):
        codes: Any = np.arange(len(fields)).repeat(len(labels)), np.tile(np.arange(len(labels)), len(fields))
        columns = pd.MultiIndex([list(fields), columns], codes, names=["field", "symbol"], verify_integrity=False)
    return _frame([values.reshape(len(columns), len(index))], index, columns, ref)


def long_table(rows: Long, reading: Reading, ref: str) -> pa.Table:
    labels, fields, length = reading.chosen.labels, reading.selection.fields, reading.length
    columns = {
        "symbol": results.texts(labels).take(rows.owner),
        "time": pa.array(rows.time, pa.timestamp("us", None if length == DAY else "UTC")),
        **{field: pa.array(values, from_pandas=True) for field, values in zip(fields, rows.values, strict=True)},
        **{name: results.texts(values) for name, values in reading.origins(rows).items()},
        "assumed": results.flags(rows.known > reading.cutoff),
    }
    return results.to_table(columns, ref)


def long_frame(rows: Long, reading: Reading, ref: str) -> pd.DataFrame:
    if reading.chosen.made:
        return results.to_frame(long_table(rows, reading, ref))
    labels, fields, length = reading.chosen.labels, reading.selection.fields, reading.length
    symbols = labels.values.take(rows.owner)
    blocks = [
        symbols[None] if isinstance(symbols, np.ndarray) else symbols,
        _time_array(rows.time, length).reshape(1, -1),
        rows.values,
        (rows.known > reading.cutoff)[None],
    ]
    return _frame(blocks, pd.RangeIndex(len(rows.time)), _long_columns(fields).copy(deep=not _PANDAS_3), ref)


@cache
def _long_columns(fields: tuple[str, ...]) -> Labels:
    return pd.Index(["symbol", "time", *fields, "assumed"])


def _frame(blocks: list[Any], index: Any, columns: Any, ref: str) -> pd.DataFrame:
    """From runs of columns, each column by row, without the copies and checks of pandas' constructor."""
    placed, start = [], 0
    for block in blocks:
        end = start + (len(block) if block.ndim == 2 else 1)
        placed += [(block, np.arange(start, end))] if end > start else []
        start = end
    if _PANDAS_3:
        frame: pd.DataFrame = _INTERNALS.create_dataframe_from_blocks(placed, index, columns)
    else:  # as Arrow does it for pandas 2
        made = [_INTERNALS.api.make_block(block, at, ndim=2) for block, at in placed]
        manager = _INTERNALS.BlockManager(made, [columns, index], verify_integrity=False)
        frame = pd.DataFrame._from_mgr(manager, manager.axes)  # type: ignore[attr-defined]
    frame.attrs["ref"] = ref
    return frame
