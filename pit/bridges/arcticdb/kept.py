"""An import's deliveries. Each is a frame of revisions, whose Parquet metadata says how far the import had got."""

import io
import json
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import groupby
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pit.bridges.arcticdb.library import Version
from pit.bridges.arcticdb.revisions import KEY, fields_of
from pit.errors import InputError
from pit.ledger import blobs
from pit.ledger.commits import Writer
from pit.ledger.database import Database
from pit.reference.deliveries import Delivery, FeedName, read_deliveries
from pit.times import DAWN, DAY

PREFIX = "arcticdb:"  # of their names
_METADATA = b"pit.arcticdb"


@dataclass(frozen=True)
class Mark:
    versions: dict[str, set[int]]  # those that each symbol had
    through: int = DAWN  # the time of the last
    since: int = DAWN  # nothing is known before this
    ends: dict[str, list[Version]] = field(default_factory=dict)  # each symbol's first and last
    follows: int | None = None  # the delivery that it holds the changes to

    def written(self) -> str:
        """Runs of numbers are short, however long the history."""
        runs = {symbol: _runs(numbers) for symbol, numbers in self.versions.items()}
        return json.dumps(vars(self) | {"versions": runs}, sort_keys=True)

    @classmethod
    def of(cls, database: Database, delivery: Delivery) -> Self:
        said = json.loads(_opened(database, delivery).schema_arrow.metadata[_METADATA])
        versions = {
            symbol: {number for first, last in runs for number in range(first, last + 1)}
            for symbol, runs in said["versions"].items()
        }
        ends = {symbol: [Version(*each) for each in pair] for symbol, pair in said["ends"].items()}
        return cls(**said | {"versions": versions, "ends": ends})

    def contradicts(self, symbol: str, live: list[Version]) -> bool:
        """Whether those are another library's. ArcticDB neither reuses a version's number nor changes its time."""
        if not live or symbol not in self.ends:
            return False
        first, last = self.ends[symbol]

        def fits(version: Version) -> bool:
            if version.number in (first.number, last.number):
                return version in (first, last)
            return first.time < version.time < last.time

        imported = (each for each in live if each.number in self.versions[symbol])
        return live[-1].number < first.number or not all(map(fits, imported))


def refuse_holes(writer: Writer, feed: FeedName, names: Container[str]) -> None:
    """A delivery holds only changes, so it is wrong without the one that it follows."""
    voided: dict[str, dict[int | None, Delivery]] = {}  # by name, since its last live delivery
    for delivery in read_deliveries(writer.snapshot()).of_feed(feed):
        name = delivery.row.name
        if name not in names:
            continue
        if not delivery.live:
            voided.setdefault(name, {})[delivery.id] = delivery
        elif name in voided and (void := voided.pop(name).get(Mark.of(writer.ledger.database, delivery).follows)):
            raise InputError(
                f"Delivery {delivery.id} holds only the changes to {void}, and is wrong while that is void. Nothing "
                "was stored. Void a symbol's imports from the last back, and then import it again; or keep them all."
            )


def as_table(revisions: pd.DataFrame, mark: Mark, length: int) -> pa.Table:
    rows = revisions.sort_values([*KEY, "known_at"], kind="stable")
    kinds = {
        "symbol": pa.string(),
        "time": pa.timestamp("us", None if length == DAY else "UTC"),
        **dict.fromkeys(fields_of(rows), pa.float64()),
        "withdrawn": pa.bool_(),
        "known_at": pa.timestamp("us", "UTC"),
        "arcticdb_version": pa.string(),
    }
    columns = {name: pa.array(rows[name].to_numpy(), kind) for name, kind in kinds.items()}
    return pa.table(columns, metadata={_METADATA: mark.written()})


def revisions_in(database: Database, delivery: Delivery) -> pd.DataFrame:
    table = _opened(database, delivery).read(use_threads=False)
    rows: pd.DataFrame = table.to_pandas()
    return rows.assign(**{name: table[name].cast(pa.int64()).to_numpy() for name in ("time", "known_at")})


def _opened(database: Database, delivery: Delivery) -> pq.ParquetFile:
    return pq.ParquetFile(io.BufferedReader(blobs.PartsReader(database, delivery.row.parts), blobs.PART_SIZE))


def _runs(numbers: set[int]) -> list[tuple[int, int]]:
    runs = [list(run) for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])]
    return [(run[0][1], run[-1][1]) for run in runs]
