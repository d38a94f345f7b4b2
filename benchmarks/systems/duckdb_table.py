"""DuckDB: one table with a row for each revision, and the span in which it was the known value."""

from pathlib import Path

import duckdb
import pandas as pd

from benchmarks.market import FIELDS, Delivery, Market
from benchmarks.systems.base import System, day_numbers, pivoted
from benchmarks.workload import Read

ID = "enum_code(symbol::ticker)::SMALLINT"
DAY = "(time::DATE - DATE '1970-01-01')::INTEGER"


class DuckDB(System):
    package = "duckdb"
    order: str

    def __init__(self, folder: Path, market: Market) -> None:
        super().__init__(folder, market)
        self.db = duckdb.connect(folder / "bars.duckdb")
        self.db.execute("SET enable_progress_bar = false")
        self.db.execute(f"CREATE TYPE IF NOT EXISTS ticker AS ENUM {tuple(market.symbols)}")
        self.db.execute(
            "CREATE TABLE IF NOT EXISTS bars (id SMALLINT, day INTEGER, open DOUBLE, high DOUBLE, low DOUBLE,"
            " close DOUBLE, volume BIGINT, known_from TIMESTAMP, known_to TIMESTAMP)"
        )

    def backfill(self, delivery: Delivery) -> None:
        self.db.register("arrived", delivery.bars)
        self._insert("arrived", delivery)

    def backfill_csv(self, path: Path, delivery: Delivery) -> None:
        self._insert(f"read_csv('{path}')", delivery)

    def deliver(self, delivery: Delivery) -> None:
        self.db.register("arrived", delivery.bars)
        self.db.begin()
        self.db.execute(
            f"UPDATE bars SET known_to = ? FROM (SELECT {ID} AS id, {DAY} AS day FROM arrived) AS new"
            " WHERE bars.id = new.id AND bars.day = new.day AND known_to = 'infinity'",
            [delivery.known_at.replace(tzinfo=None)],
        )
        self._insert("arrived", delivery)
        self.db.commit()

    def read(self, read: Read) -> pd.DataFrame:
        ids = self.ids_of(read)
        first, last = day_numbers(read.days[[0, -1]])
        as_of = f"TIMESTAMP '{read.as_of.replace(tzinfo=None)}'"
        # Literals, not parameters: they let the planner skip row groups.
        conditions = [f"day BETWEEN {first} AND {last}", f"known_from <= {as_of}", f"known_to > {as_of}"]
        if len(ids) == 1:
            conditions.append(f"id = {ids[0]}")
        elif len(ids) < len(self.ids):
            conditions.append(f"id IN (SELECT unnest({ids}::SMALLINT[]))")
        query = f"SELECT id, day, {', '.join(read.fields)} FROM bars WHERE {' AND '.join(conditions)}"
        return pivoted(read, ids, self.db.sql(query).fetchnumpy())

    def tidy(self) -> None:
        self.db.execute(f"CREATE OR REPLACE TABLE bars AS FROM bars ORDER BY {self.order}; CHECKPOINT")

    def close(self) -> None:
        self.db.close()

    def _insert(self, source: str, delivery: Delivery) -> None:
        self.db.execute(
            f"INSERT INTO bars SELECT {ID}, {DAY}, {', '.join(FIELDS)}, ?, 'infinity' FROM {source}",
            [delivery.known_at.replace(tzinfo=None)],
        )


class DuckDBBySymbol(DuckDB):
    """A table with known-from and known-to and integer ids, sorted by instrument and day; pivoted in NumPy."""

    order = "id, day"


class DuckDBByDay(DuckDB):
    """A table with known-from and known-to and integer ids, sorted by day and instrument; pivoted in NumPy."""

    order = "day, id"
