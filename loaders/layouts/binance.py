"""Binance: klines in bulk or from the API, trades in bulk, and exchangeInfo."""

from typing import Any

import numpy as np
import pyarrow as pa
from pit.loaders.cells import Ints
from pit.loaders.grid import Facts, Grid
from pit.loaders.layout import Layout
from pit.loaders.layouts.common import OHLC, in_name, named, of_interval
from pit.loaders.numbers import is_numeric
from pit.loaders.rows import ReadOptions

from pit import times
from pit.times import SECOND

_NAME = r"([A-Z\d]+(?:_PERP|_\d{6})?)-(\d+(?:[smhdw]|mo))-\d{4}.*"
_TRADES_NAME = r"([A-Z\d]+)-trades-\d{4}.*"
_KLINE = (
    *("open_time", "open", "high", "low", "close", "volume", "close_time"),
    *("quote_volume", "count", "taker_buy_volume", "taker_buy_quote_volume", "ignore"),
)
_FIRST_MICROSECOND = 1e15  # September 2001


def _klines(grid: Grid, options: ReadOptions) -> Grid:
    if name := in_name(_NAME, grid):
        grid = grid.saying(symbol=name[1].upper())
    if not len(grid) or not is_numeric(grid["open_time"]):  # someone has written the times out
        return of_interval(grid, name[2]) if name else grid
    starts = _microseconds(grid, "open_time", options)
    if "close_time" in grid:
        # A kline ends one tick before the next, or early where trading was halted.
        seconds = int(np.ceil((_microseconds(grid, "close_time", options) - starts).max() / SECOND))
        grid = of_interval(grid, f"{seconds // 60}m" if seconds % 60 == 0 else f"{seconds}s")
    elif name:
        grid = of_interval(grid, name[2])
    return grid.having({"open_time": pa.array(starts, pa.timestamp("us", "UTC"))})


def _trades(grid: Grid, options: ReadOptions) -> Grid:
    if name := in_name(_TRADES_NAME, grid):
        grid = grid.saying(symbol=name[1].upper())
    return grid.having({"time": pa.array(_microseconds(grid, "time", options), pa.timestamp("us", "UTC"))})


def _microseconds(grid: Grid, header: str, options: ReadOptions) -> Ints:
    """Spot files changed from milliseconds in 2025, and files that were joined have both."""
    (counts,) = grid.numbers(options, header)
    counts = np.where(counts < _FIRST_MICROSECOND, counts * 1000, counts)
    grid[header].refuse(
        ~((counts >= _FIRST_MICROSECOND) & (counts < 4 * _FIRST_MICROSECOND)),
        "is not a count of milliseconds or microseconds since 1970. Correct or remove the row.",
    )
    if not grid[header].holds_numbers():
        grid[header].refuse(
            grid[header].matching("[eE]"), "was rounded by a spreadsheet. Load the file as Binance wrote it."
        )
    return counts.astype(np.int64)


def _pairs(reply: Any) -> list[dict[str, Any]]:
    def tick(pair: dict[str, Any]) -> float | None:
        sizes = [rule["tickSize"] for rule in pair.get("filters", ()) if rule["filterType"] == "PRICE_FILTER"]
        return (float(sizes[0]) or None) if sizes else None  # zero is no rule

    return [
        {
            "symbol": pair["symbol"],
            "name": f"{pair['baseAsset']}/{pair['quoteAsset']}",
            "status": pair.get("status") or pair.get("contractStatus"),
            "asset_class": "crypto",
            "currency": pair["quoteAsset"],
            "tick_size": tick(pair),
        }
        | {
            ours: pair[its]
            for ours, its in (("contract_size", "contractSize"), ("listed", "onboardDate"))
            if its in pair
        }
        for pair in reply["symbols"]
    ]


def _at_server_time(grid: Grid, options: ReadOptions) -> Grid:
    milliseconds = grid.reply.get("serverTime")
    return grid.saying(known_at=min(milliseconds * 1000, times.now())) if isinstance(milliseconds, int) else grid


def _trading(grid: Grid, options: ReadOptions) -> Grid:
    return _at_server_time(grid.keep(grid["status"].texts() == "TRADING"), options)


def _kline_layout(**recognition: Any) -> Layout:
    return Layout(
        "binance",
        ("bars",),
        ignored=("close_time", "ignore"),
        facts=Facts(basis="raw", calendar="24/7"),
        adapt=_klines,
        **recognition,
    )


_INFO = ("symbols.0.quoteAsset",)
LAYOUTS = (
    _kline_layout(
        headers=("open_time", "close_time", *OHLC),
        only_if=lambda grid: any(header.lower().startswith("taker") for header in grid.headers),
        first_row=r"1(\D?\d{3}){4,5}(\.0)?(\|[^|]*){10,11}",
        names=_KLINE,
    ),
    _kline_layout(headers=("open_time", *OHLC), only_if=named(_NAME)),
    Layout(
        "binance-trades",
        ("ticks",),
        first_row=r"\d+(\|[\d.]+){3}\|\d{13,16}(\|(?i:true|false)){2}",
        names=("id", "price", "qty", "quote_qty", "time", "is_buyer_maker", "is_best_match"),
        facts=Facts(basis="raw", calendar="24/7"),
        adapt=_trades,
    ),
    Layout("binance-info", ("instruments",), keys=_INFO, records=_pairs, adapt=_at_server_time),
    Layout("binance-info", ("members",), keys=_INFO, records=_pairs, adapt=_trading),
)
