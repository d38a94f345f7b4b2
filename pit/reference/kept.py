"""A delivery's own bytes, and where in them a row came from."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from sqlalchemy import select

from pit import results, times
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
        from pit import loaders  # not at the top, since every connection would wait for it

        table, lines = loaders.read_whole(loaders.Document(self.file, self.content))
        return results.to_frame(table).set_axis(pd.Index(lines, name="line"))

    def lines(self, numbers: list[int]) -> list[str]:
        """Lines of a text file, or rows or records of any other, counted from 1."""
        from pit import loaders

        return loaders.show_rows(self.open(), self.file, numbers, self.kind)


def kept_delivery(knowledge: Knowledge, number: int) -> KeptDelivery:
    delivery, database = knowledge.deliveries[number], knowledge.snapshot.mirror.database
    row, known_at = delivery.row, times.to_datetime(delivery.known_at)

    def opened() -> BinaryIO:
        return io.BufferedReader(blobs.PartsReader(database, row.parts))

    return KeptDelivery(row.id, row.kind, row.source, row.name, known_at, row.content_hash.hex(), opened)


def recorded_at(knowledge: Knowledge, commits: list[int]) -> dict[int, int]:
    columns = schema.commit.c
    within = columns.id.between(min(commits, default=0), max(commits, default=0))
    return dict(knowledge.snapshot.mirror.database.fetch(select(columns.id, columns.recorded_at).where(within)))


def provenance(knowledge: Knowledge, numbers: Array, lines: Array) -> dict[str, Any]:
    """The columns that lead from rows to their deliveries. Line 0 is a row that its delivery lacks."""
    deliveries = [knowledge.deliveries[number].row for number in numbers.tolist()]
    commits = [row.commit for row in deliveries]
    recorded = recorded_at(knowledge, commits)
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
