"""Bars as web sites and data vendors export them."""

import re
from typing import Any

import numpy as np
from pit.loaders.grid import Facts, Grid
from pit.loaders.headers import squashed
from pit.loaders.layout import Layout
from pit.loaders.layouts.common import OHLC, in_name, named, of_interval
from pit.loaders.names import stem_of
from pit.loaders.rows import ReadOptions

from pit.errors import InputError, some

_BOTH = ("bars", "actions")
_RAW = Facts(basis="raw", action_basis="raw")
_NASDAQ = Facts(basis="split", currency="USD", month_first=True)
_STOOQ_MARKET = "(us|uk|de|jp|hk|hu|f)"
_STOOQ_NAME = rf"(\^?[\w-]+?)(?:_{_STOOQ_MARKET})?_([dwmqy])"
_STOOQ_BULK_NAME = rf"[\w-]+\.{_STOOQ_MARKET}"
_STOOQ_POLISH = {"date": "Data", "open": "Otwarcie", "high": "Najwyzszy", "low": "Najnizszy", "close": "Zamkniecie"}
_INVESTING_GERMAN = {"date": "Datum", "close": "Zuletzt", "open": "Eröffn.", "high": "Hoch", "low": "Tief"}
_PERIODS = {"D": "1d", "W": "a week", "M": "a month", "Q": "a quarter", "Y": "a year"}
_ALPHA_VANTAGE_NAME = r"(?:daily(?:_adjusted)?|intraday_(\d+min))_((?-i:[A-Z][A-Z\d.-]*))"


def _stooq_download(grid: Grid, options: ReadOptions) -> Grid:
    if (name := in_name(_STOOQ_NAME, grid)) is None:
        return grid
    symbol = ".".join(filter(None, name.group(1, 2))).upper()
    return of_interval(grid.saying(symbol=symbol), _PERIODS[name[3].upper()])


def _is_stooq_download(grid: Grid) -> bool:
    """Its headers are anyone's, so only a name such as aapl_us_d.csv tells."""
    name = in_name(_STOOQ_NAME, grid)
    return name is not None and name[0].islower() and bool(name[2] or name[1][0] == "^") and len(grid.headers) <= 7


def _stooq_bulk(grid: Grid, options: ReadOptions) -> Grid:
    """Its older archives have no column of tickers."""
    return grid.saying(symbol=stem_of(grid.name).upper()) if in_name(_STOOQ_BULK_NAME, grid) else grid


def _with_period(grid: Grid, options: ReadOptions) -> Grid:
    periods = set(filter(None, grid["<PER>"].texts()))
    if len(periods) > 1:
        raise InputError(f"{grid.title} mixes bars of the periods {some(sorted(periods))}. Give each its own file.")
    for period in periods:
        grid = of_interval(grid, _PERIODS.get(period.upper(), f"{period}m"))
    return grid


def _is_nasdaq(grid: Grid) -> bool:
    """Some copies have Close for Close/Last, as had its older download, which starts with the latest quote."""
    in_order = [*map(squashed, grid.headers[:6])] == ["date", "close", "volume", "open", "high", "low"]
    return in_order and len(grid) > 0 and ("$" in str(grid["Close"].values[0]) or _starts_with_quote(grid))


def _starts_with_quote(grid: Grid) -> bool:
    return any(re.fullmatch(r"\d\d:\d\d", str(text)) for text in grid["Date"].values[:2].to_pylist())


def _nasdaq(grid: Grid, options: ReadOptions) -> Grid:
    return grid.keep(np.arange(len(grid)) > 0) if _starts_with_quote(grid) else grid


def _alpha_vantage_rows(reply: Any) -> list[dict[str, Any]]:
    (series,) = (value for key, value in reply.items() if "Time Series" in key)
    return [{"timestamp": stamp} | _unnumbered(bar) for stamp, bar in series.items()]


def _alpha_vantage_reply(grid: Grid, options: ReadOptions) -> Grid:
    meta, key = _unnumbered(grid.reply["Meta Data"]), next(key for key in grid.reply if "Time Series" in key)
    period = re.search(r"\d+min|Daily|Weekly|Monthly", key)
    grid = of_interval(grid, period[0].replace("Daily", "1d") if period else key)
    if "Symbol" in meta:
        grid = grid.having({"symbol": meta["Symbol"]})
    if grid.facts.interval == "1d":
        return grid
    # Intraday bars are adjusted or not as the request asked, and the reply does not say.
    zone = meta.get("Time Zone")
    return grid.saying(basis=None, zone={"US/Eastern": "America/New_York"}.get(zone or "", zone))


def _alpha_vantage_download(grid: Grid, options: ReadOptions) -> Grid:
    if (name := in_name(_ALPHA_VANTAGE_NAME, grid)) is None:
        return grid
    grid = of_interval(grid.saying(symbol=name[2]), name[1] or "1d")
    return grid.saying(basis=None, zone="America/New_York") if name[1] else grid


def _unnumbered(record: dict[str, Any]) -> dict[str, Any]:
    return {re.sub(r"^\d+[a-z]?[.:] ", "", key): value for key, value in record.items()}


_LETTERS = {"time": "t", "open": "o", "high": "h", "low": "l", "close": "c"}
_ADJUSTED = tuple(f"adj {name}" for name in (*OHLC, "Volume"))
_ALPHA_VANTAGE = {"dividends": "dividend amount", "stock_splits": "split coefficient"}
LAYOUTS = (
    Layout(
        "tiingo",
        _BOTH,
        ("divCash", "splitFactor"),
        columns={"dividends": "divCash", "stock_splits": "splitFactor"},
        ignored=_ADJUSTED,
        facts=_RAW,
    ),
    Layout(
        "quandl-wiki",
        _BOTH,
        ("Ex-Dividend", "Split Ratio"),
        columns={"dividends": "Ex-Dividend", "stock_splits": "Split Ratio"},
        ignored=_ADJUSTED,
        facts=Facts(basis="raw", action_basis="raw", currency="USD", interval="1d"),
    ),
    Layout(
        "alpha-vantage",
        _BOTH,
        tuple(_ALPHA_VANTAGE.values()),
        columns=_ALPHA_VANTAGE,
        ignored=("adjusted close",),
        facts=_RAW,
        adapt=_alpha_vantage_download,
    ),
    Layout(
        "alpha-vantage",
        ("bars",),
        ("timestamp", *OHLC, "volume"),
        named(_ALPHA_VANTAGE_NAME),
        facts=_RAW,
        adapt=_alpha_vantage_download,
    ),
    Layout(
        "alpha-vantage-json",
        _BOTH,
        keys=("Meta Data",),
        records=_alpha_vantage_rows,
        columns=_ALPHA_VANTAGE,
        ignored=("adjusted close",),
        facts=_RAW,
        adapt=_alpha_vantage_reply,
    ),
    Layout(
        "stooq",
        ("bars",),
        ("<TICKER>", "<PER>", "<DATE>", "<CLOSE>", "<OPENINT>"),
        columns={"open_interest": "<OPENINT>"},
        ignored=("<PER>",),
        facts=Facts(basis="total"),
        adapt=_with_period,
    ),
    Layout(
        "stooq",
        ("bars",),
        ("Date", *OHLC, "OpenInt"),
        named(_STOOQ_BULK_NAME),
        columns={"open_interest": "OpenInt"},
        facts=Facts(basis="total"),
        adapt=_stooq_bulk,
    ),
    Layout("stooq", ("bars",), OHLC, _is_stooq_download, facts=Facts(basis="total"), adapt=_stooq_download),
    Layout(
        "stooq",
        ("bars",),
        tuple(_STOOQ_POLISH.values()),
        columns=_STOOQ_POLISH | {"volume": "Wolumen"},
        facts=Facts(basis="total"),
        adapt=_stooq_download,
    ),
    Layout("metastock", ("bars",), ("<TICKER>", "<PER>", "<DATE>", "<CLOSE>"), ignored=("<PER>",), adapt=_with_period),
    Layout("nasdaq", ("bars",), ("Close/Last",), facts=_NASDAQ),
    Layout("nasdaq", ("bars",), OHLC, _is_nasdaq, facts=_NASDAQ, adapt=_nasdaq),
    Layout("letters", ("bars",), tuple(_LETTERS.values()), columns=_LETTERS | {"volume": "v", "vwap": "vw"}),
    Layout("investing", ("bars",), ("Date", "Price", "Open", "High", "Low", "Change %"), facts=Facts(basis="split")),
    Layout(
        "investing",
        ("bars",),
        tuple(_INVESTING_GERMAN.values()),
        columns=_INVESTING_GERMAN,
        ignored=("+/- %",),
        facts=Facts(basis="split"),
    ),
)
