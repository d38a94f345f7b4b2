"""Any result as a stream of Arrow columns, which all the formats start from."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pit import times


def stream(result: pd.DataFrame | pa.Table | pa.RecordBatchReader) -> pa.RecordBatchReader:
    """The library gives a date as a time without a zone. Here it becomes a plain date."""
    if isinstance(result, pd.DataFrame):
        result = _from_frame(result)
    source = result.to_reader() if isinstance(result, pa.Table) else result
    schema = pa.schema(
        [
            field.with_type(pa.date32()) if pa.types.is_timestamp(field.type) and field.type.tz is None else field
            for field in source.schema
        ],
        source.schema.metadata,
    )
    return pa.RecordBatchReader.from_batches(schema, (batch.cast(schema) for batch in source))


def iso(column: pa.Array) -> pa.Array:
    """Dates and times as ISO 8601 text, in UTC. Other columns are as they were."""
    if pa.types.is_date(column.type):
        return column.cast(pa.string())
    if not pa.types.is_timestamp(column.type):
        return column
    text = pc.replace_substring(column.cast(pa.timestamp("us")).cast(pa.string()), " ", "T")
    return pc.binary_join_element_wise(pc.replace_substring(text, ".000000", ""), "Z", "")


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _heading(name: object) -> str:
    return times.show(times.from_datetime(name)) if isinstance(name, pd.Timestamp) else str(name)


def _from_frame(frame: pd.DataFrame) -> pa.Table:
    """A panel's times come first, and its (field, symbol) columns are named as in close.AAPL."""
    names = [".".join(name) if isinstance(name, tuple) else _heading(name) for name in frame.columns]
    arrays = [pa.array(values, from_pandas=True) for _, values in frame.items()]
    if frame.index.name is not None:
        names, arrays = [str(frame.index.name), *names], [pa.array(frame.index), *arrays]
    ref = frame.attrs.get("ref")
    return pa.Table.from_arrays(arrays, names, metadata={"ref": ref} if ref else None)
