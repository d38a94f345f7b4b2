"""Polars on Parquet: a file for each delivery, merged into one sorted file before the reads."""

from pathlib import Path

import pandas as pd
import polars as pl

from benchmarks.market import FIELDS, Delivery, Market
from benchmarks.systems.base import System, day_numbers, pivoted
from benchmarks.workload import Read

ROW_GROUP = 65_536  # small enough to skip most of a file, large enough to keep its footer quick to parse


class Polars(System):
    package = "polars"
    order: tuple[str, str]

    def __init__(self, folder: Path, market: Market) -> None:
        super().__init__(folder, market)
        self.ticker = pl.Enum(market.symbols.tolist())
        self.files = sorted(folder.glob("*.parquet"))  # oldest first, so that a later revision of a bar is a later row

    def backfill_csv(self, path: Path, delivery: Delivery) -> None:
        self._add(pl.scan_csv(path, schema_overrides={"symbol": self.ticker, "time": pl.Date}), delivery)

    def deliver(self, delivery: Delivery) -> None:
        self._add(pl.from_pandas(delivery.bars).lazy(), delivery)

    def read(self, read: Read) -> pd.DataFrame:
        ids = self.ids_of(read)
        first, last = day_numbers(read.days[[0, -1]]).tolist()
        rows = pl.scan_parquet(self.files).filter(pl.col("day").is_between(first, last), pl.col("known") <= read.as_of)
        if len(ids) < len(self.ids):
            rows = rows.filter(pl.col("id") == ids[0] if len(ids) == 1 else pl.col("id").is_in(ids))
        found = rows.select("id", "day", *read.fields).collect()
        return pivoted(read, ids, {column.name: column.to_numpy() for column in found})

    def tidy(self) -> None:
        self._write(pl.scan_parquet(self.files).sort(*self.order, "known"))
        while len(self.files) > 1:
            self.files.pop(0).unlink()

    def _add(self, bars: pl.LazyFrame, delivery: Delivery) -> None:
        ids = pl.col("symbol").cast(self.ticker).to_physical().cast(pl.Int32)
        days = pl.col("time").cast(pl.Date).to_physical()
        self._write(bars.select(*FIELDS, id=ids, day=days, known=pl.lit(delivery.known_at)))

    def _write(self, rows: pl.LazyFrame) -> None:
        number = int(self.files[-1].stem) + 1 if self.files else 0
        self.files.append(self.folder / f"{number:06}.parquet")
        rows.sink_parquet(self.files[-1], compression="lz4", row_group_size=ROW_GROUP)


class PolarsBySymbol(Polars):
    """LZ4 Parquet with a known-at column, sorted by instrument and day; scanned lazily, pivoted in NumPy."""

    order = ("id", "day")


class PolarsByDay(Polars):
    """LZ4 Parquet with a known-at column, sorted by day and instrument; scanned lazily, pivoted in NumPy."""

    order = ("day", "id")
