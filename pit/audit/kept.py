"""A delivery's own bytes."""

import gzip
import io
from dataclasses import dataclass, field
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pit import loaders, results, times
from pit.ledger import blobs
from pit.reference.knowledge import Knowledge


@dataclass(frozen=True)
class KeptDelivery:
    id: int
    kind: str
    source: str
    file: str | None
    known_at: datetime
    hash: str  # BLAKE3 of the content, as `b3sum` gives it
    content: bytes = field(repr=False)  # the vendor's bytes; a frame is kept as Parquet

    def to_pandas(self) -> pd.DataFrame:
        """All of its rows and columns, uninterpreted, by line."""
        table, lines = loaders.read_whole(loaders.Document(self.file, self.content))
        return results.to_frame(table).set_axis(pd.Index(lines, name="line"))

    def lines(self, numbers: list[int]) -> list[str]:
        """Lines of a text file, or rows of a frame, counted from 1."""
        content = gzip.decompress(self.content) if self.content.startswith(b"\x1f\x8b") else self.content
        if content.startswith(b"PAR1"):
            return [_parquet_row(pq.ParquetFile(pa.BufferReader(content)), number - 1) for number in numbers]
        wanted = range(1, max(numbers, default=0) + 1)
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")
        found = {number: line.rstrip("\n") for number, line in zip(wanted, text, strict=False) if number in numbers}
        return [found.get(number, "") for number in numbers]


def kept_delivery(knowledge: Knowledge, number: int) -> KeptDelivery:
    delivery = knowledge.deliveries[number]
    row = delivery.row
    (content,) = blobs.get_parts(knowledge.snapshot.mirror.database, [row.parts])
    return KeptDelivery(
        row.id, row.kind, row.source, row.name, times.to_datetime(delivery.known_at), row.content_hash.hex(), content
    )


def _parquet_row(file: pq.ParquetFile, row: int) -> str:
    for group in range(file.num_row_groups):
        if row < (size := file.metadata.row_group(group).num_rows):
            return ", ".join(
                f"{name}={value}" for name, value in file.read_row_group(group).slice(row, 1).to_pylist()[0].items()
            )
        row -= size
    return ""
