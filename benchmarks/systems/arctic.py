"""ArcticDB on LMDB.

Its versions could serve as vintages, but a year of them takes long to write and leaves small segments that slow every
read. So it is read in its best state: the final values, written once.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import arcticdb
import numpy as np
import pandas as pd
from arcticdb import ReadRequest, UpdatePayload, WritePayload

from benchmarks.market import FIELDS, Delivery, Market
from benchmarks.systems.base import System, by_symbol, labelled
from benchmarks.workload import Read


class Arctic(System):
    package = "arcticdb"
    has_vintages = False
    options = arcticdb.LibraryOptions()

    def __init__(self, folder: Path, market: Market) -> None:
        super().__init__(folder, market)
        self.arctic = arcticdb.Arctic(f"lmdb://{folder}?map_size=100GB")
        self.library = self.arctic.get_library("bars", create_if_missing=True, library_options=self.options)

    def backfill(self, delivery: Delivery) -> None:
        _succeeded(self.library.write_batch([WritePayload(*table) for table in self._tables(delivery.bars)]))

    def close(self) -> None:
        del self.library, self.arctic

    def _tables(self, bars: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        raise NotImplementedError

    def _update(self, tables: Iterable[tuple[str, pd.DataFrame]]) -> None:
        _succeeded(self.library.update_batch([UpdatePayload(*table) for table in tables]))

    def _fetch(self, read: Read, names: Sequence[str], columns: list[str] | None) -> list[pd.DataFrame]:
        span = (read.days[0], read.days[-1])
        if len(names) == 1:
            return [self.library.read(names[0], date_range=span, columns=columns).data]
        requests = [ReadRequest(name, date_range=span, columns=columns) for name in names]
        return [item.data for item in _succeeded(self.library.read_batch(requests))]


class ArcticPerSymbol(Arctic):
    """A table for each instrument, written and read in batches."""

    def read(self, read: Read) -> pd.DataFrame:
        tables = self._fetch(read, read.symbols, None if read.fields == FIELDS else list(read.fields))
        if len(tables) == 1:
            return tables[0]
        # No instrument here misses a day, which spares aligning them.
        stacked = np.stack([table.to_numpy(float).T for table in tables], axis=1)
        return labelled(read, [matrix.T for matrix in stacked])

    def _tables(self, bars: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        return by_symbol(bars)

    def deliver(self, delivery: Delivery) -> None:
        bars = delivery.bars
        is_new = bars["time"] == bars["time"].max()
        self._update(by_symbol(bars[~is_new]))  # one bar a symbol, so the range it replaces holds no other
        _succeeded(self.library.append_batch([WritePayload(*table) for table in by_symbol(bars[is_new])]))


class ArcticWide(Arctic):
    """A days x instruments table for each field, in tiles."""

    options = arcticdb.LibraryOptions(rows_per_segment=1260, columns_per_segment=127)

    def read(self, read: Read) -> pd.DataFrame:
        tables = self._fetch(read, read.fields, read.symbols if len(read.symbols) < len(self.ids) else None)
        if len(tables) == 1:
            return tables[0]
        return labelled(read, [table.to_numpy() for table in tables])

    def _tables(self, bars: pd.DataFrame) -> Iterable[tuple[str, pd.DataFrame]]:
        row, days = pd.factorize(bars["time"], sort=True)
        symbols = bars["symbol"].array
        column = np.array([self.ids[symbol] for symbol in symbols.categories])[symbols.codes]
        for field in FIELDS:
            matrix = np.full((len(self.ids), len(days)), np.nan)
            matrix[column, row] = bars[field].to_numpy()
            yield field, pd.DataFrame(matrix.T, days, list(self.ids), copy=False)

    def deliver(self, delivery: Delivery) -> None:
        # An update replaces whole rows, so the days since the earliest correction are read, patched and written.
        since = (delivery.bars["time"].min(), None)
        stored = self.library.read_batch([ReadRequest(field, date_range=since) for field in FIELDS])
        changes = self._tables(delivery.bars)
        self._update((field, _patched(old.data, new)) for old, (field, new) in zip(stored, changes, strict=True))


def _succeeded(batch: list[arcticdb.VersionedItem | arcticdb.DataError]) -> list[arcticdb.VersionedItem]:
    for item in batch:
        if isinstance(item, arcticdb.DataError):  # batches return their errors
            raise RuntimeError(str(item))
    return batch


def _patched(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    days = old.index.union(new.index)
    before, after = old.reindex(days).to_numpy(), new.reindex(days).to_numpy()
    return pd.DataFrame(np.asfortranarray(np.where(np.isnan(after), before, after)), days, new.columns, copy=False)
