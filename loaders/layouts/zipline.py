"""A file of zipline's csvdir. Its headers are anyone's, so it is read this way only when asked."""

import numpy as np
import pyarrow as pa
from pit.loaders import moments
from pit.loaders.grid import Facts, Grid
from pit.loaders.layout import Layout
from pit.loaders.layouts.common import OHLC
from pit.loaders.rows import ReadOptions

from pit.times import MINUTE


def _bars(grid: Grid, options: ReadOptions) -> Grid:
    """As zipline reads it: the name is the symbol, the first column is the time, and a price of zero is none."""
    *prices, volume = grid.numbers(options, *OHLC, "volume")
    columns = {name: np.where(values == 0, np.nan, values) for name, values in zip(OHLC, prices, strict=True)}
    padding = np.isnan(list(columns.values())).all(axis=0) & (volume == 0)
    time = grid.columns[0]
    if options.daily is False:  # zipline labels a minute by its end
        time = pa.array(moments.bar_starts(grid.at(0), options)[0] - MINUTE, pa.timestamp("us", "UTC"))
    symbol = grid.title.rpartition("/")[2].partition(".csv")[0].upper() if ".csv" in grid.title else None
    columns |= {"volume": np.where(padding, np.nan, volume)}
    return grid.having({"time": time, **columns}, (grid.headers[0], "date", "symbol")).saying(symbol=symbol)


LAYOUTS = (
    Layout(
        "zipline",
        ("bars",),
        (*OHLC, "volume"),
        only_if=lambda grid: False,
        columns={"dividends": "dividend", "stock_splits": "split"},
        facts=Facts(basis="raw", action_basis="raw", zone="UTC"),
        adapt=_bars,
    ),
)
