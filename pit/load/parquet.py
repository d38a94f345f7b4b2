"""A frame has no bytes of its own, so it is kept as Parquet."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import takewhile
from threading import Event

import pyarrow as pa
import pyarrow.parquet as pq

from pit.errors import InputError
from pit.ledger.blobs import Content

_ROW_GROUP = 1 << 16


@contextmanager
def compressing(frame: pa.Table) -> Iterator[Callable[[], Content]]:
    """Gives what waits for the frame's content. A long frame is compressed meanwhile, until the block is left."""
    left = Event()

    def content() -> Content:
        return Content.of(takewhile(lambda _: not left.is_set(), _as_parquet(frame)))

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(content).result if len(frame) > _ROW_GROUP else content
        finally:
            left.set()


def _as_parquet(frame: pa.Table) -> Iterator[bytes]:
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
