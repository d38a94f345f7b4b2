"""Writing a result in the format that was asked for."""

import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pit.cli import columns, destination, tables
from pit.cli.options import Format
from pit.errors import InputError

Result: TypeAlias = pd.DataFrame | pa.Table | pa.RecordBatchReader


def write(result: Result, form: Format, file: Path | None) -> None:
    if form is Format.PARQUET and destination.is_terminal(file):
        raise InputError("Parquet cannot be shown on a terminal. Give --output FILE, or pipe it.")
    rows = columns.stream(result)
    if form is Format.TABLE:
        tables.show(tables.lines(rows.read_all(), file), file)
        return
    with destination.opened(file) as sink:
        {Format.CSV: _write_csv, Format.JSON: _write_json, Format.PARQUET: _write_parquet}[form](rows, sink)


def _write_csv(rows: pa.RecordBatchReader, sink: BinaryIO) -> None:
    def put(lines: Iterable[str]) -> None:
        sink.write("".join(f"{line}\n" for line in lines).encode())

    put([",".join(_csv_cells(pa.array(rows.schema.names, pa.string())).to_pylist())])
    for batch in rows:
        put(pc.binary_join_element_wise(*map(_csv_cells, batch.columns), ",").to_pylist())


def _csv_cells(column: pa.Array) -> pa.Array:
    cells = columns.iso(column).cast(pa.string()).fill_null("")
    if not columns.is_text(column):
        return cells
    # A spreadsheet would run a cell that starts like a formula. An apostrophe makes it text.
    cells = pc.replace_substring_regex(cells, r"^(\s*[=+\-@]|[\t\r])", r"'\1", max_replacements=1)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, r'[",;\t\r\n]'), quoted, cells)


def _write_json(rows: pa.RecordBatchReader, sink: BinaryIO) -> None:
    names, separator = rows.schema.names, "\n"
    sink.write(b"[")
    for batch in rows:
        for row in zip(*(columns.iso(column).to_pylist() for column in batch.columns), strict=True):
            # JSON has no infinity.
            values = (None if isinstance(value, float) and not math.isfinite(value) else value for value in row)
            sink.write(f"{separator}{json.dumps(dict(zip(names, values, strict=True)), default=str)}".encode())
            separator = ",\n"
    sink.write(b"\n]\n")


def _write_parquet(rows: pa.RecordBatchReader, sink: BinaryIO) -> None:
    with pq.ParquetWriter(sink, rows.schema) as writer:
        for batch in rows:
            writer.write_batch(batch)
