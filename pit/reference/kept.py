"""A delivery's own bytes, and where in them a row came from."""

import gzip
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sqlalchemy import select

from pit import loaders, results, times
from pit.arrays import Array, distinct
from pit.ledger import blobs, schema
from pit.reference.knowledge import Knowledge


@dataclass(frozen=True)
class KeptDelivery:
    id: int
    kind: str
    source: str
    file: str | None
    known_at: datetime
    hash: str  # BLAKE3 of the content, as `b3sum` gives it
    open: Callable[[], BinaryIO] = field(repr=False, compare=False)  # `content` as a file, for a large one

    @cached_property
    def content(self) -> bytes:
        """The vendor's bytes; a frame is kept as Parquet."""
        return self.open().read()

    def to_pandas(self) -> pd.DataFrame:
        """All of its rows and columns, uninterpreted, by line."""
        table, lines = loaders.read_whole(loaders.Document(self.file, self.content))
        return results.to_frame(table).set_axis(pd.Index(lines, name="line"))

    def lines(self, numbers: list[int]) -> list[str]:
        """Lines of a text file, or rows of a frame, counted from 1."""
        file: Any = self.open()
        if file.peek(2).startswith(b"\x1f\x8b"):
            file = gzip.open(file)  # noqa: SIM115
        if file.peek(4).startswith(b"PAR1"):
            parquet = pq.ParquetFile(file, pre_buffer=False)
            return [_parquet_row(parquet, number - 1) for number in numbers]
        text, found, passed = io.TextIOWrapper(file, "utf-8-sig", "replace"), {}, 0
        for number in sorted({number for number in numbers if number > 0}):
            found[number], passed = next(islice(text, number - passed - 1, None), "").rstrip("\n"), number
        return [found.get(number, "") for number in numbers]


def kept_delivery(knowledge: Knowledge, number: int) -> KeptDelivery:
    delivery, database = knowledge.deliveries[number], knowledge.snapshot.mirror.database
    row, known_at = delivery.row, times.to_datetime(delivery.known_at)

    def opened() -> BinaryIO:
        return io.BufferedReader(blobs.PartsReader(database, row.parts))

    return KeptDelivery(row.id, row.kind, row.source, row.name, known_at, row.content_hash.hex(), opened)


def provenance(knowledge: Knowledge, numbers: Array, lines: Array) -> dict[str, Any]:
    """The columns that lead from rows to their deliveries. Line 0 is a row that its delivery lacks."""
    deliveries, commit = [knowledge.deliveries[number].row for number in numbers.tolist()], schema.commit.c
    commits = [row.commit for row in deliveries]
    query = select(commit.id, commit.recorded_at).where(
        commit.id.between(min(commits, default=0), max(commits, default=0))
    )
    recorded = {row.id: row.recorded_at for row in knowledge.snapshot.mirror.database.fetch(query)}
    texts = np.full(len(lines), None)
    for number in distinct(numbers[lines > 0]).tolist():
        own = (numbers == number) & (lines > 0)
        texts[own] = kept_delivery(knowledge, number).lines(lines[own].tolist())
    return {
        "delivery": results.counts(numbers),
        "file": results.texts([row.name for row in deliveries]),
        "line": results.numbers(lines.tolist()),
        "commit": results.counts(commits),
        "recorded_at": results.moments(map(recorded.get, commits)),
        "file_hash": results.texts([row.content_hash.hex() for row in deliveries]),
        "text": results.texts(texts),
    }


def _parquet_row(file: pq.ParquetFile, row: int) -> str:
    for group in range(file.num_row_groups):
        if row < (size := file.metadata.row_group(group).num_rows):
            return ", ".join(
                f"{name}={value}"
                for name, value in file.read_row_group(group, use_threads=False).slice(row, 1).to_pylist()[0].items()
            )
        row -= size
    return ""
