"""What the benchmark asks of a system, and the glue that the peers share."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks import truth
from benchmarks.market import Delivery, Market, Values
from benchmarks.workload import Read, Walk


class System:
    """The store in a folder, made if there is none. A subclass's docstring describes its layout in the report."""

    package: str  # whose version is reported
    promises: Values = staticmethod(Market.as_delivered)
    has_vintages = True  # else it is read from one write of the final values, and excused from knowing earlier ones
    appends = True  # else it has no way to take a daily delivery
    rounding = 0.0  # the error that its number format allows

    def __init__(self, folder: Path, market: Market) -> None:
        self.folder = folder
        self.market = market
        self.ids = {symbol: number for number, symbol in enumerate(market.symbols)}

    def check(self, answer: pd.DataFrame, read: Read, known: int | None = None) -> None:
        """Hold an answer to what this system promises, as known on the day `known`: by default, the read's own."""
        if known is None:
            known = self.market.days.get_loc(pd.Timestamp(read.as_of.date()))
        truth.check(answer, read, self.market, self.promises, known, self.rounding)

    def backfill(self, delivery: Delivery) -> None:
        self.deliver(delivery)

    def backfill_csv(self, path: Path, delivery: Delivery) -> None:
        """The same, with the bars taken from the file and not from `delivery`."""
        types = {"symbol": pa.dictionary(pa.int32(), pa.string()), "time": pa.timestamp("ns")}
        bars = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types)).to_pandas()
        self.backfill(Delivery(bars, delivery.day, delivery.known_at))

    def deliver(self, delivery: Delivery) -> None:
        raise NotImplementedError

    def deliver_day(self, day: int) -> None:
        """All that the vendor sends on a day."""
        self.deliver(self.after_actions(day))
        if day == self.market.restatement_day:
            self.deliver(self.market.restatement())

    def after_actions(self, day: int) -> Delivery:
        """Take the day's actions, and return its bars."""
        delivery = self.market.daily(day)
        self.add_actions(self.market.actions(day, day), delivery.known_at)
        return delivery

    def read(self, read: Read) -> pd.DataFrame:
        """Days by symbols, or by (field, symbol) for several fields, or by fields for one symbol."""
        raise NotImplementedError

    def walk(self, walk: Walk) -> Iterator[pd.DataFrame]:
        """Peers are handed each day's members for nothing."""
        return map(self.read, walk.reads)

    def add_actions(self, actions: pd.DataFrame, known_at: datetime) -> None:
        """Only a system that adjusts needs them."""

    def add_universe(self, walk: Walk) -> None:
        """Only a system that looks up members needs it."""

    def tidy(self) -> None:
        """The housekeeping a careful user does before reading: sorting, compacting, indexing."""

    def close(self) -> None:
        """Release the folder."""

    def ids_of(self, read: Read) -> list[int]:
        return [self.ids[symbol] for symbol in read.symbols]


def labelled(read: Read, matrices: Sequence[np.ndarray]) -> pd.DataFrame:
    """The answer, from one days x symbols matrix for each field."""
    if len(read.symbols) == 1:
        columns = pd.Index(read.fields)
    elif len(read.fields) == 1:
        columns = pd.Index(read.symbols)
    else:
        columns = pd.MultiIndex.from_product([read.fields, read.symbols])
    return pd.DataFrame(matrices[0] if len(matrices) == 1 else np.hstack(matrices), read.days, columns, copy=False)


def pivoted(read: Read, ids: list[int], rows: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The answer, from columns of id, day number and values. Of two rows for one bar, the later wins.

    A NumPy scatter, because the engines' own pivots are much slower.
    """
    days = day_numbers(read.days)
    cell = _positions(np.array(ids)).take(rows["id"]) * len(days) + _positions(days).take(rows["day"])
    matrices = []
    for field in read.fields:
        values = np.full(len(ids) * len(days), np.nan)
        values[cell] = rows[field]
        matrices.append(values.reshape(len(ids), len(days)).T)
    return labelled(read, matrices)


def day_numbers(days: pd.DatetimeIndex) -> np.ndarray:
    return days.to_numpy().astype("datetime64[D]").view("int64")


def by_symbol(bars: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each symbol's bars, indexed by time. Slices, since deliveries are ordered and `groupby` would copy."""
    symbols = bars["symbol"].array
    values = bars.drop(columns="symbol").set_index("time")
    starts = np.flatnonzero(np.diff(symbols.codes, prepend=-1))
    for symbol, start, stop in zip(symbols[starts], starts, np.r_[starts, len(bars)][1:], strict=True):
        yield symbol, values.iloc[start:stop]


def _positions(keys: np.ndarray) -> np.ndarray:
    table = np.zeros(keys.max() + 1, np.intp)
    table[keys] = np.arange(len(keys))
    return table
