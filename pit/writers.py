"""A stream of rows as the bytes of CSV, JSON or Arrow, a batch at a time. Commands and HTTP both write with these."""

import io
import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pit import columns

_WRITTEN_IN_FULL = 1e10  # from here, Arrow writes a number with an exponent


def csv_chunks(rows: pa.RecordBatchReader) -> Iterator[bytes]:
    yield (",".join(_csv_cells(pa.array(rows.schema.names, pa.string())).to_pylist()) + "\n").encode()
    for batch in filter(len, rows):
        yield _bytes(_joined(pc.binary_join_element_wise(*_cells(batch, _csv_cells), _text(",")), _text("\n")))


def json_chunks(rows: pa.RecordBatchReader) -> Iterator[bytes]:
    """An array with an object on each line."""
    openings = [f"{', ' if at else '{'}{json.dumps(name)}: " for at, name in enumerate(rows.schema.names)]
    keys = list(pa.array(openings, pa.string()))
    before = b"["
    for batch in filter(len, rows):
        parts = (part for pair in zip(keys, _cells(batch, _json_cells), strict=True) for part in pair)
        yield before + _bytes(_joined(_text("\n"), *parts, _text("},")))[:-1]
        before = b","
    yield b"[\n]\n" if before == b"[" else b"\n]\n"


def arrow_chunks(rows: pa.RecordBatchReader, metadata: dict[str, str]) -> Iterator[bytes]:
    """Arrow's streaming format."""
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, rows.schema.with_metadata(metadata)) as writer:
        for batch in rows:
            writer.write_batch(batch)
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


def _cells(batch: pa.RecordBatch, written: Callable[[pa.Array], pa.Array]) -> Iterator[pa.Array]:
    """Neighbours of one type are written together, since a call costs as much as a hundred values."""
    for _, run in groupby(batch.columns, lambda column: column.type):
        whole = pa.concat_arrays(list(run))
        if _repeats(whole):
            coded = whole.dictionary_encode("encode")
            cells = written(coded.dictionary).take(coded.indices)
        else:
            cells = written(whole)
        yield from (cells.slice(start, len(batch)) for start in range(0, len(cells), len(batch)))


def _repeats(column: pa.Array) -> bool:
    """Symbols, times and counts do, so each distinct one is written once."""
    others = (pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return columns.is_plain(column) and not any(test(column.type) for test in others)


def _csv_cells(column: pa.Array) -> pa.Array:
    if not columns.is_plain(column):
        written = partial(json.dumps, default=str) if pa.types.is_nested(column.type) else str
        column = pa.array([None if value is None else written(value) for value in column.to_pylist()], pa.string())
    cells = columns.iso(column).cast(pa.string()).fill_null(_text(""))
    if not columns.is_text(column):
        return cells
    # A spreadsheet would run a cell that starts like a formula. An apostrophe makes it text.
    cells = pc.replace_substring_regex(cells, r"^(\s*[=+\-@]|[\t\r])", r"'\1", max_replacements=1)
    quoted = _joined(_text('"'), pc.replace_substring(cells, '"', '""'), _text('"'))
    return pc.if_else(pc.match_substring_regex(cells, r'[",;\t\r\n]'), quoted, cells)


def _json_cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_floating(kind):
        values = column.to_numpy(zero_copy_only=False)
        # A whole number keeps its point, so that readers keep its type. JSON has no infinity.
        endings = ((values == np.trunc(values)) & (np.abs(values) < _WRITTEN_IN_FULL)).view(np.int8)
        cells = _joined(column.cast(pa.string()), _endings().take(pa.array(endings, mask=~np.isfinite(values))))
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        cells = column.cast(pa.string())
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        cells = _joined(_text('"'), columns.iso(column), _text('"'))
    else:
        cells = pa.array([json.dumps(value, default=str) for value in column.to_pylist()], pa.string())
    return cells.fill_null(_text("null"))


@cache
def _endings() -> pa.Array:
    return pa.array(["", ".0"])


@cache
def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.string())


def _joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _text(""))


def _bytes(lines: pa.Array) -> bytes:
    """Newly made texts lie end to end in one buffer."""
    _, offsets, content = lines.buffers()
    return bytes(memoryview(content)[: np.frombuffer(offsets, np.int32)[len(lines)]])
