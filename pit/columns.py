"""Any result as a stream of Arrow columns, which all the formats start from."""

from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pit import times

Result: TypeAlias = pd.DataFrame | pa.Table | pa.RecordBatchReader
CLOCK = {b"pit": b"clock"}  # marks a column of times without a zone that are not dates, which only SQL can make
_VALUES_AT_ONCE = 1 << 19


def stream(result: Result) -> pa.RecordBatchReader:
    """The library gives a date as a time without a zone. Here it becomes a plain date."""
    if isinstance(result, pd.DataFrame):
        result = _from_frame(result)
    if isinstance(result, pa.Table):
        result = result.to_reader(max(1, _VALUES_AT_ONCE // max(1, result.num_columns)))
    schema = result.schema
    dates = [at for at, kind in enumerate(schema.types) if pa.types.is_timestamp(kind) and kind.tz is None]
    dates = [at for at in dates if schema.field(at).metadata != CLOCK]
    for at in dates:
        schema = schema.set(at, schema.field(at).with_type(pa.date32()))

    def dated(batch: pa.RecordBatch) -> pa.RecordBatch:
        for at in dates:
            batch = batch.set_column(at, schema.field(at), batch.column(at).cast(pa.date32()))
        return batch

    return pa.RecordBatchReader.from_batches(schema, map(dated, result))


def iso(column: pa.Array) -> pa.Array:
    """Dates and times as ISO 8601 text, in UTC if they have a zone. Other columns are as they were."""
    if pa.types.is_date(column.type):
        return column.cast(pa.string())
    if not pa.types.is_timestamp(column.type):
        return column
    text = pc.replace_substring(column.cast(pa.timestamp("us"), safe=False).cast(pa.string()), " ", "T")
    return pc.binary_join_element_wise(pc.replace_substring(text, ".000000", ""), "Z" if column.type.tz else "", "")


def is_plain(column: pa.Array) -> bool:
    """Whether Arrow can write it as text. SQL can also make lists, structs, intervals and bytes."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return is_text(column) or any(test(column.type) for test in (*tests, pa.types.is_date, pa.types.is_timestamp))


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _heading(name: object) -> str:
    return times.show(times.from_datetime(name)) if isinstance(name, pd.Timestamp) else str(name)


def _from_frame(frame: pd.DataFrame) -> pa.Table:
    """A panel's times come first, and its (field, symbol) columns are named as in close.AAPL."""
    names = [".".join(name) if isinstance(name, tuple) else _heading(name) for name in frame.columns.tolist()]
    if set(frame.dtypes.tolist()) == {np.dtype(float)}:  # a panel has thousands of columns, so they are made as one
        whole = pa.array(frame.to_numpy().ravel("F"), from_pandas=True)
        arrays = [whole.slice(at * len(frame), len(frame)) for at in range(len(names))]
    else:
        arrays = [pa.array(values, from_pandas=True) for _, values in frame.items()]
    if frame.index.name is not None:
        names, arrays = [str(frame.index.name), *names], [pa.array(frame.index), *arrays]
    ref = frame.attrs.get("ref")
    return pa.Table.from_arrays(arrays, names, metadata={"ref": ref} if ref else None)
