"""pandas and Polars frames, and any Arrow stream, as Arrow tables that Parquet can hold."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pit.loaders.headers import DATE_INDEX, SYMBOL_INDEX, squashed

from pit.errors import InputError, PitError

# Schema metadata, so that a stacked download is still recognised when it is read back from Parquet.
YFINANCE_DOWNLOAD = b"pit.yfinance_download"
_ONE_ARROW_TYPE = {"string", "date", "time", "decimal", "floating", "integer", "boolean", "empty"}


def to_table(data: Any) -> pa.Table | None:
    """None if the data is not a frame."""
    if isinstance(data, pa.Table):
        return _plain_texts(data)
    if isinstance(data, pd.Series):
        unnamed = "value" if data.dtype.kind in "iuf" and data.index.dtype.kind not in "iu" else SYMBOL_INDEX
        data = data.to_frame(unnamed if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data)
    is_polars = any(each.__module__.startswith("polars.") for each in type(data).__mro__)
    if not is_polars and not hasattr(data, "__arrow_c_stream__"):
        return None
    try:
        table = _from_polars(data) if is_polars else pa.table(data)
    except PitError:
        raise
    except Exception as error:  # a lazy frame runs only now, and each library has its own errors
        raise InputError(f"The {type(data).__name__} cannot be read: {error}. Give a table that can be.") from error
    return _plain_texts(table)


def _from_polars(data: Any) -> pa.Table:
    import polars as pl

    if isinstance(data, pl.Series):
        data = data.to_frame(data.name or SYMBOL_INDEX)
    return data.lazy().with_columns(pl.col(pl.Int128).cast(pl.Float64)).collect().to_arrow()  # Arrow has no Int128


def _plain_texts(table: pa.Table) -> pa.Table:
    """Polars' stream has string views, which few of Arrow's functions take."""
    schema = pa.schema([field.with_type(_without_views(field.type)) for field in table.schema], table.schema.metadata)
    return table if schema == table.schema else table.cast(schema)


def _without_views(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def stacked(shared: dict[str, Any], labels: Sequence[tuple[str, str]], columns: Sequence[Any]) -> pa.Table:
    """Columns labelled (field, symbol), as a long table: all rows of one symbol, then all of the next."""
    by_label = dict(zip(labels, columns, strict=True))
    if len(by_label) < len(labels):
        field, symbol = next(label for label in labels if labels.count(label) > 1)
        raise InputError(f"There are two {field!r} columns for {symbol}. Remove one.")
    fields = dict.fromkeys(field for field, _ in labels)
    tables = []
    for symbol in dict.fromkeys(symbol for _, symbol in labels):
        own = {field: by_label[field, symbol] for field in fields if (field, symbol) in by_label}
        tables.append(pa.table({**shared, "symbol": pa.repeat(symbol, len(columns[0])), **own}))
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"A field has text for one symbol and numbers for another: {error}. Convert it.") from None


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    index = _index_columns(frame)
    columns = [_to_array(column) for _, column in frame.items()]
    if frame.columns.nlevels == 1 or not columns:
        return pa.table([*index.values(), *columns], names=[*index, *map(str, frame.columns)])
    labels = _field_and_symbol(frame.columns)
    # reset_index() leaves the dates as a column with no symbol.
    index |= {field: column for (field, symbol), column in zip(labels, columns, strict=True) if not symbol}
    own = [position for position, (_, symbol) in enumerate(labels) if symbol]
    table = stacked(index, [labels[position] for position in own], [columns[position] for position in own])
    is_download = set(frame.columns.names) == {"Price", "Ticker"}
    return table.replace_schema_metadata({YFINANCE_DOWNLOAD: b"1"} if is_download else None)


def _field_and_symbol(columns: "pd.Index[Any]") -> list[tuple[str, str]]:
    if columns.nlevels == 2:
        # A ticker can be called OPEN or LOW, so one match does not make a level the fields.
        shares = [_share_of_fields(columns.unique(level)) for level in (0, 1)]
        if shares[0] != shares[1]:
            pairs = [(str(first), str(second)) for first, second in columns]
            labels = [pair if shares[0] > shares[1] or not pair[1] else (pair[1], pair[0]) for pair in pairs]
            if any(symbol for _, symbol in labels):
                return labels
    raise InputError(
        f"The frame's columns, such as {columns[0]!r}, are not (field, symbol) pairs. "
        "Give it one level of columns, with the symbol in a column of its own."
    )


def _share_of_fields(labels: "pd.Index[Any]") -> float:
    fields = {"open", "high", "low", "close", "adjclose", "volume", "bid", "ask", "dividends", "stocksplits"}
    return sum(squashed(str(label)) in fields for label in labels) / len(labels)


def _index_columns(frame: pd.DataFrame) -> dict[str, Any]:
    columns = {}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level) if frame.index.nlevels > 1 else frame.index
        if name is None and (values.dtype.kind in "iuf" or values.empty):
            continue  # row numbers
        if name is None:
            name = DATE_INDEX if re.match(r"\d{4}(-\d\d|Q\d)", str(values[0])) else SYMBOL_INDEX
        if name not in frame.columns:
            columns[str(name)] = _to_array(values)
    return columns


def _to_array(values: "pd.Series[Any] | pd.Index[Any]") -> Any:
    try:
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufb":
            return pa.array(values.to_numpy())  # no copy; NaN stays NaN
        is_mixed = values.dtype == object and pd.api.types.infer_dtype(values) not in _ONE_ARROW_TYPE
        if is_mixed or isinstance(values.dtype, pd.PeriodDtype):
            # As text, each value keeps its own zone offset, and a stray one can be reported with its row.
            values = values.astype("string")
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise InputError(
            f"The frame's column {values.name!r}, of type {values.dtype}, cannot be read: {error}. "
            "Convert it to text, dates or float64, or drop it."
        ) from None
