"""One statement, run in a DuckDB of its own that can reach nothing but the tables that it is handed."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds

from pit import columns
from pit.errors import InputError, PitError, collected_warnings, warn
from pit.extras import needing
from pit.sql.narrowing import narrowed
from pit.sql.query import Parameters
from pit.sql.table import Table, Tables, free_names
from pit.times import DAY

with needing("sql", "SQL"):
    import duckdb

_SEALED = """
    SET TimeZone = 'UTC';
    SET enable_progress_bar = false;
    SET python_enable_replacements = false;
    SET autoinstall_known_extensions = false;
    SET autoload_known_extensions = false;
    SET allow_community_extensions = false;
    SET enable_external_access = false;
    SET lock_configuration = true;
"""


class _Heard:
    """Errors and warnings, for the caller's thread: DuckDB reads in its own, and keeps only the text of an error."""

    def __init__(self) -> None:
        self.errors: list[Exception] = []
        self._messages: list[str] = []
        self._given: set[str] = set()

    def during(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        while True:
            try:
                with collected_warnings() as messages:
                    batch = next(batches, None)
            except Exception as error:
                self.errors.append(error)
                raise
            self._messages += messages
            if batch is None:
                return
            yield batch

    def warn(self) -> None:
        for message in self._messages:
            if message not in self._given:
                self._given.add(message)
                warn(message)


class _Scanned(ds.InMemoryDataset):  # type: ignore[misc]
    """DuckDB asks a dataset for a scanner at each mention of it, and says which columns and rows it needs."""

    def __init__(self, table: Table, heard: _Heard) -> None:
        super().__init__(table.schema.empty_table())
        self._table, self._heard = table, heard

    def scanner(self, columns: list[str] | None = None, filter: ds.Expression | None = None) -> Any:
        schema = pa.schema(map(self.schema.field, self.schema.names if columns is None else columns))
        rows = self._batches(schema.names, filter)
        return SimpleNamespace(to_reader=lambda: pa.RecordBatchReader.from_batches(schema, self._heard.during(rows)))

    def _batches(self, names: list[str], condition: ds.Expression | None) -> Iterator[pa.RecordBatch]:
        for rows in self._table.read(narrowed(self._table, names or self.schema.names[:1], condition)):
            yield from (rows if condition is None else rows.filter(condition)).select(names).to_batches()


def run(statement: str, parameters: Parameters, tables: Tables, ref: str, rows: int) -> pa.RecordBatchReader:
    """The first batch is fetched at once, so that most errors come before any output."""
    running = _answer(statement, parameters, tables, ref, rows)
    schema = next(running)
    return pa.RecordBatchReader.from_batches(schema, chain(list(islice(running, 1)), running))


def _answer(statement: str, parameters: Parameters, tables: Tables, ref: str, rows: int) -> Iterator[Any]:
    """The schema, and then the batches."""
    heard = _Heard()
    try:
        # SQL may read the folder that DuckDB spills to, so that must hold nothing else.
        with (
            TemporaryDirectory(prefix="pit-sql-") as spill,
            duckdb.connect(config={"temp_directory": spill}) as database,
        ):
            database.execute(_SEALED)
            _require_one_query(database.extract_statements(statement))
            for name in _named(statement, tables):
                database.register(name, _Scanned(tables[name](), heard))
            relation: Any = database.sql(statement, params=parameters)
            with relation.to_arrow_reader(rows) as reader:
                schema = pa.schema(_fields(reader.schema), {"ref": ref})
                yield schema
                for batch in reader:
                    heard.warn()
                    yield _converted(batch, schema)
                heard.warn()
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise heard.errors[0] if heard.errors else _explained(error, tables) from None


def _named(statement: str, tables: Tables) -> list[str]:
    """With none, as in SHOW TABLES, all. A table that is handed over is not read unless it is scanned."""
    words = set(re.findall(r"\w+", statement.lower()))
    return [name for name in tables if name in words] or list(tables)


def _require_one_query(statements: list[Any]) -> None:
    kinds = [each.type.name for each in statements]
    # A PIVOT is made of several steps. So is a write that has one in it, which the seal stops or closing discards.
    if len(kinds) != 1 or kinds[0] not in ("SELECT", "EXPLAIN", "MULTI"):
        raise InputError(
            f"SQL here is one query, and this is {', '.join(kinds) or 'empty'}. It cannot write, attach or set "
            "anything. Give one SELECT, with WITH for its steps."
        )


def _explained(error: Exception, tables: Tables) -> PitError:
    message = " ".join(str(error).partition("\n\nLINE ")[0].split()).rstrip(".")
    if isinstance(error, duckdb.PermissionException) or message.startswith("Catalog Error: Table with name"):
        message = f"{message.partition('!')[0]}. SQL reads these tables and nothing else: {', '.join(tables)}"
    return InputError(f"DuckDB could not run the statement. {message}.")


def _fields(schema: pa.Schema) -> Iterator[pa.Field]:
    """With the types that other results have: a date is a time without a zone, and a number is no Decimal."""
    for name, kind in zip(free_names(schema.names, ()), schema.types, strict=True):
        if pa.types.is_timestamp(kind) and kind.tz is None:
            yield pa.field(name, kind, metadata=columns.CLOCK)
        elif pa.types.is_decimal(kind):
            yield pa.field(name, pa.float64() if kind.scale else pa.int64())
        elif pa.types.is_interval(kind):
            yield pa.field(name, pa.duration("us"))
        elif pa.types.is_dictionary(kind):
            yield pa.field(name, kind.value_type)
        else:
            yield pa.field(name, pa.timestamp("us") if pa.types.is_date(kind) else kind)


def _converted(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    def cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
        if pa.types.is_interval(column.type):
            return _durations(column)
        # By way of text, a decimal becomes the float that is nearest to it.
        return (column.cast(pa.string()) if pa.types.is_decimal(column.type) else column).cast(kind)

    return pa.RecordBatch.from_arrays(list(map(cast, batch.columns, schema.types)), schema=schema)


def _durations(intervals: pa.Array) -> pa.Array:
    """Arrow has no cast for this, and Polars and Parquet take no interval."""
    parts = np.frombuffer(intervals.buffers()[1], [("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
    parts, absent = parts[intervals.offset :][: len(intervals)], intervals.is_null().to_numpy(zero_copy_only=False)
    if parts["months"][~absent].any():
        raise InputError("The result has an interval of months, which has no fixed length. Cast it to VARCHAR.")
    return pa.array(parts["days"].astype(np.int64) * DAY + parts["nanoseconds"] // 1000, pa.duration("us"), mask=absent)
