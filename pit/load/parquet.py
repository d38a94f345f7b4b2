"""A frame has no bytes of its own, so it is kept as Parquet."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from pit.errors import InputError

_ROW_GROUP = 1 << 16


def as_parquet(frame: pa.Table) -> Iterator[bytes]:
    """A row group at a time, and uncompressed, since blobs are compressed."""
    texts = [field.name for field in frame.schema if not pa.types.is_primitive(field.type)]
    sink = _Sink()
    try:
        with pq.ParquetWriter(
            sink, frame.schema, compression="none", use_dictionary=texts, write_statistics=False
        ) as file:
            for start in range(0, len(frame), _ROW_GROUP):
                if start:
                    yield sink.drained()
                file.write_table(frame.slice(start, _ROW_GROUP))
    except pa.ArrowException as error:
        raise InputError(f"The frame cannot be kept as Parquet: {error}. Drop or convert that column.") from None
    yield sink.drained()


class _Sink(list[bytes]):
    closed = False
    write = list.append

    def drained(self) -> bytes:
        content = b"".join(self)
        self.clear()
        return content
