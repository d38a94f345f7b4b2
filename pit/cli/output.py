"""Writing a result in the format that was asked for."""

from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from pit import columns, writers
from pit.cli import destination, tables
from pit.cli.options import Format
from pit.columns import Result
from pit.errors import InputError


def write(result: Result, form: Format, file: Path | None) -> None:
    if form is Format.PARQUET and destination.is_terminal(file):
        raise InputError("Parquet cannot be shown on a terminal. Give --output FILE, or pipe it.")
    rows = columns.stream(result)
    if form is Format.TABLE:
        tables.show(tables.lines(rows.read_all(), file), file)
        return
    with destination.opened(file) as sink:
        if form is Format.PARQUET:
            _write_parquet(rows, sink)
        else:
            sink.writelines((writers.csv_chunks if form is Format.CSV else writers.json_chunks)(rows))


def _write_parquet(rows: pa.RecordBatchReader, sink: BinaryIO) -> None:
    import pyarrow.parquet as pq

    try:
        writer = pq.ParquetWriter(sink, rows.schema)
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"Parquet cannot hold one of the columns: {error}. Cast it to text or a number.") from None
    with writer:
        for batch in rows:
            writer.write_batch(batch)
