"""zipline-reloaded's daily bar writer and reader, without the rest of a bundle."""

from pathlib import Path

import pandas as pd
from zipline.data.bcolz_daily_bars import BcolzDailyBarReader, BcolzDailyBarWriter

from benchmarks.market import Delivery, Market, trading_calendar
from benchmarks.systems.base import System, by_symbol, labelled
from benchmarks.workload import Read


class Zipline(System):
    """bcolz columns read with `load_raw_arrays`. It has no vintages and no appends."""

    package = "zipline-reloaded"
    has_vintages = False
    appends = False
    rounding = 0.0005  # prices are stored in thousandths

    def __init__(self, folder: Path, market: Market) -> None:
        super().__init__(folder, market)
        self.path = str(folder / "daily.bcolz")
        self.calendar = trading_calendar()
        self.reader = BcolzDailyBarReader(self.path)  # opens the table at the first read

    def backfill(self, delivery: Delivery) -> None:
        writer = BcolzDailyBarWriter(self.path, self.calendar, self.market.days[0], self.market.days[delivery.day])
        # Copies, because the writer changes the frames it is given.
        writer.write((self.ids[symbol], table.copy()) for symbol, table in by_symbol(delivery.bars))

    def read(self, read: Read) -> pd.DataFrame:
        return labelled(read, self.reader.load_raw_arrays(read.fields, read.days[0], read.days[-1], self.ids_of(read)))
