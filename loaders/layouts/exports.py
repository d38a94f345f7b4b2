"""Bars as web sites, data vendors and trading terminals export them."""

import re
from typing import Any

import numpy as np
from pit.loaders.grid import Facts, Grid
from pit.loaders.headers import squashed
from pit.loaders.layout import Layout
from pit.loaders.layouts.common import NUMBER, OHLC, in_name, named, of_interval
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
_METATRADER_NAME = r"((?-i:[A-Z][\w.#]*?))[_,]?((?-i:[MH]\d\d?|D1|Daily|W1|Weekly|MN1?|Monthly))(?:_\d{8,12}){0,2}"
# The symbol and the minutes run together, and US30 and GER30 are symbols themselves.
_METATRADER_4_NAME = r"((?-i:[A-Z]{4}[A-Za-z.#]*|[A-Z]+\d+(?=240|1440|10080|43200)))(1|5|15|30|60|240|1440|10080|43200)"
_METATRADER_PERIODS = {"D1": "1d", "Daily": "1d"}
_METATRADER_DAY = r"\d{4}\.\d\d\.\d\d"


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


def _metatrader(grid: Grid, options: ReadOptions) -> Grid:
    if name := in_name(_METATRADER_4_NAME, grid):
        return of_interval(grid.saying(symbol=name[1]), f"{name[2]}m")
    if name := in_name(_METATRADER_NAME, grid):
        period = re.sub(r"^([MH])(\d+)$", lambda found: found[2] + found[1].lower(), name[2])
        return of_interval(grid.saying(symbol=name[1]), _METATRADER_PERIODS.get(period, period))
    return grid


def _ohlcv(grid: Grid, options: ReadOptions) -> Grid:
    """Only a name as MetaTrader gives it, or the caller, vouches for the order of these columns."""
    if options.format is None and not (in_name(_METATRADER_4_NAME, grid) or in_name(_METATRADER_NAME, grid)):
        raise InputError(
            f"{grid.title} has no header. Add one; or, if its columns are time, open, high, low, close and volume, "
            "give layout='ohlcv'."
        )
    return _metatrader(grid, options)


_ADJUSTED = tuple(f"adj {name}" for name in (*OHLC, "Volume"))
_ALPHA_VANTAGE = {"dividends": "dividend amount", "stock_splits": "split coefficient"}
_PRICES = rf"(\|{NUMBER}){{5}}"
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
    Layout(
        "nasdaq",
        ("actions",),
        ("Ex/EFF Date", "Type", "Cash Amount"),
        columns={"ex_date": "Ex/EFF Date", "value": "Cash Amount"},
        facts=Facts(action_basis="raw", month_first=True),
    ),
    Layout("investing", ("bars",), ("Date", "Price", "Open", "High", "Low", "Change %"), facts=Facts(basis="split")),
    Layout(
        "investing",
        ("bars",),
        tuple(_INVESTING_GERMAN.values()),
        columns=_INVESTING_GERMAN,
        ignored=("+/- %",),
        facts=Facts(basis="split"),
    ),
    Layout("metatrader", ("bars",), ("<DATE>", "<TICKVOL>"), columns={"tick_volume": "<TICKVOL>"}, adapt=_metatrader),
    Layout(
        "metatrader-4",
        ("bars",),
        first_row=rf"{_METATRADER_DAY}\|\d\d?:\d\d(:\d\d)?{_PRICES}",
        names=("date", "time", *OHLC, "volume"),
        adapt=_metatrader,
    ),
    Layout(
        "metatrader-5",
        ("bars",),
        first_row=rf"{_METATRADER_DAY}( \d\d:\d\d(:\d\d)?)?{_PRICES}\|\d+",
        names=("time", *OHLC, "tick_volume", "volume"),
        adapt=_metatrader,
    ),
    Layout(
        "ohlcv",
        ("bars",),
        first_row=rf"\d+[-/.]\d+[-/.]\d+([ T][\d:.+Z-]+)?{_PRICES}",
        names=("time", *OHLC, "volume"),
        adapt=_ohlcv,
    ),
)
