"""Yahoo: its CSV downloads, yfinance's frames, and replies of the chart API."""

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
from pit.loaders import headers, moments
from pit.loaders.cells import Ints
from pit.loaders.grid import Facts, Grid
from pit.loaders.layout import Layout, dig
from pit.loaders.layouts.common import OHLC, of_interval
from pit.loaders.numbers import is_numeric
from pit.loaders.rows import ReadOptions

from pit import times
from pit.errors import InputError
from pit.times import DAY, HOUR, MINUTE, NO_TIME, SECOND

_ACTIONS = {"dividends": "Dividends", "splits": "Stock Splits", "capitalGains": "Capital Gains"}
_OWN = {
    headers.squashed(header)
    for header in (*OHLC, "Adj Close", "Volume", "vol", *_ACTIONS.values(), *headers.DATE, "time", "symbol")
} | {*map(headers.squashed, (*headers.SYMBOL, "withdrawn", "known_at", "Repaired?"))}
_OLD_ORDER = ["date", "open", "high", "low", "close", "volume", "adjclose"]
_OLD_SERVICE_CLOSED = times.from_datetime(date(2017, 5, 19))
_COLONS_BEGAN = times.from_datetime(date(2020, 3, 1))
_MINOR_UNITS = {"GBp": "GBX", "ZAc": "ZAC"}
_CALENDARS = {
    **dict.fromkeys(("NYQ", "NMS", "NGM", "NCM", "ASE", "PCX", "BTS"), "XNYS"),
    **{"GER": "XETR", "LSE": "XLON", "PAR": "XPAR", "AMS": "XAMS", "EBS": "XSWX", "MIL": "XMIL"},
    **{"TOR": "XTSE", "JPX": "XTKS", "HKG": "XHKG", "ASX": "XASX"},
}


def _has_no_other_numbers(grid: Grid) -> bool:
    """Quandl, Tiingo and others put an adjusted close beside raw prices, and further columns give them away."""
    others = (at for at, header in enumerate(grid.headers) if headers.squashed(header) not in _OWN)
    return not any(not headers.is_row_number(grid.headers[at]) and is_numeric(grid.at(at)) for at in others)


def _days(grid: Grid, options: ReadOptions) -> Ints:
    """Empty if they cannot be read: the reader will say what is wrong with them, or be told their form."""
    try:
        days = moments.days(grid["Date"], replace(options, month_first=True), False)
    except ValueError:
        return np.empty(0, np.int64)
    return np.asarray(days[days != NO_TIME])


def _is_old_download(grid: Grid) -> bool:
    """Until May 2017 Close was as traded, and Adj Close came last."""
    if [*map(headers.squashed, grid.headers)] != _OLD_ORDER or not len(grid):
        return False
    days = _days(grid, ReadOptions())
    return len(days) > 0 and bool(days.max() < _OLD_SERVICE_CLOSED)


def _old_download(grid: Grid, options: ReadOptions) -> Grid:
    """It came newest first. Programs put later data in these columns too, so of others only Adj Close can tell."""
    days = _days(grid, options)
    return grid if options.format is not None or (days[:1] > days[-1:]).any() else grid.saying(basis=None)


def _splits(grid: Grid, options: ReadOptions) -> Grid:
    if not (_days(grid, options) >= _COLONS_BEGAN).any():
        grid["Stock Splits"].refuse(
            grid["Stock Splits"].matching("/"),
            "is ambiguous: with a slash, Yahoo has written splits both ways round. Write new:old, as in 7:1.",
        )
    return grid


def _is_yfinance(grid: Grid) -> bool:
    return (grid.yfinance_download or ("Dividends" in grid and "Stock Splits" in grid)) and _has_no_other_numbers(grid)


def _chart_rows(reply: Any) -> list[dict[str, Any]]:
    """The bars, and after them the actions."""
    (result,) = reply["chart"]["result"]
    stamps = result.get("timestamp") or []
    columns = (dig(result, "indicators.quote.0") or {}) | (dig(result, "indicators.adjclose.0") or {})
    columns = {"timestamp": stamps} | {name: values for name, values in columns.items() if values}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for key, header in _ACTIONS.items():
        for event in (dig(result, f"events.{key}") or {}).values():
            value = event["numerator"] / (event["denominator"] or np.nan) if key == "splits" else event["amount"]
            rows.append({"timestamp": event["date"], header: value, "currency": _currency(event.get("currency"))})
    return rows


def _chart(grid: Grid, options: ReadOptions) -> Grid:
    result = dig(grid.reply, "chart.result.0")
    meta = result["meta"]
    is_listed = meta.get("instrumentType") in ("EQUITY", "ETF")
    grid = grid.saying(
        symbol=meta["symbol"].strip(),
        currency=_currency(meta.get("currency")),
        calendar=_CALENDARS.get(meta.get("exchangeName")) if is_listed else None,
    )
    seconds = grid.numbers(options, "timestamp")[0] if len(grid) else np.empty(0)
    if len(grid):
        grid["timestamp"].refuse(~(np.abs(seconds) < 1e10), "is not a count of seconds. Fetch the reply again.")
    stamps = seconds.astype(np.int64) * SECOND
    clock = _clock(stamps, meta)
    # Where summer time skipped a midnight, Yahoo stamps the day with 23:00 on its eve.
    early = (clock % DAY == DAY - HOUR) & (seconds != meta.get("regularMarketTime"))
    days = pa.array((clock // DAY + early) * DAY, pa.timestamp("us"))
    absent = [name for name in ("close", *(_ACTIONS.values() if "events" in result else ())) if name not in grid]
    columns = {"symbol": meta["symbol"], "ex_date": days} | {name: pa.nulls(len(grid), pa.float64()) for name in absent}
    return grid.having(columns | {"timestamp": pa.array(stamps, pa.timestamp("us", "UTC"))})


def _chart_bars(grid: Grid, options: ReadOptions) -> Grid:
    grid = of_interval(_chart(grid, options), str(dig(grid.reply, "chart.result.0.meta.dataGranularity")))
    if grid.facts.interval == "1d":
        return grid.having({"timestamp": grid["ex_date"].values}, ("ex_date",))
    stamps = grid["timestamp"].values.cast(pa.int64()).to_numpy().copy()
    last = len(dig(grid.reply, "chart.result.0.timestamp") or ()) - 1
    length, wanted = times.interval_length(str(grid.facts.interval)), np.ones(len(grid), bool)
    # The newest row is stamped with the last trade's time. It is a bar of its own only once the one before has ended.
    is_live = last > 0 and stamps[last] == (dig(grid.reply, "chart.result.0.meta.regularMarketTime") or 0) * SECOND
    if last > 0 and (is_live or stamps[last] % MINUTE):
        elapsed = stamps[last] - stamps[last - 1]
        wanted[last] = elapsed >= length and (elapsed % length == 0 or elapsed < 2 * length)
        stamps[last] -= elapsed % length
    return grid.having({"timestamp": pa.array(stamps, pa.timestamp("us", "UTC"))}).keep(wanted)


def _chart_actions(grid: Grid, options: ReadOptions) -> Grid:
    if "events" not in dig(grid.reply, "chart.result.0"):
        raise InputError(
            f"{grid.title} has no events, so it does not say whether there were actions. Ask with events=div,splits; "
            "if there were none, give symbol= and no data."
        )
    return _chart(grid, options)


def _chart_instrument(reply: Any) -> list[dict[str, Any]]:
    meta = dig(reply, "chart.result.0.meta")
    first = meta.get("firstTradeDate")
    listed = None if first is None else _clock(np.array([int(first) * SECOND]), meta).view("M8[us]")[0]
    return [
        {
            "symbol": meta["symbol"].strip(),
            "name": meta.get("longName") or meta.get("shortName"),
            "exchange": meta.get("exchangeName"),
            "currency": _currency(meta.get("currency")),
            "asset_class": meta.get("instrumentType"),
            "listed": None if listed is None else str(listed.astype("M8[D]")),
        }
    ]


def _clock(stamps: Ints, meta: dict[str, Any]) -> Ints:
    return times.to_clock(stamps, str(meta.get("exchangeTimezoneName")))


def _currency(code: str | None) -> str | None:
    return code and _MINOR_UNITS.get(code, code).strip()


_NOT_ITS = ("type", "symbol", *headers.SYMBOL)
_CHART = ("chart.result.0.meta.symbol",)
_SPLIT = Facts(basis="split", action_basis="split", adj_close=True)
_OLD = Facts(basis="raw", adj_close=True)
LAYOUTS = (
    Layout("yahoo-2016", ("bars",), (*OHLC, "Adj Close"), _is_old_download, facts=_OLD, adapt=_old_download),
    Layout("yahoo", ("bars",), (*OHLC, "Adj Close"), _has_no_other_numbers, facts=_SPLIT),
    Layout("yfinance", ("bars",), OHLC, _is_yfinance, facts=Facts(basis="total", action_basis="split")),
    # Anyone may write symbol, date, dividends; Yahoo's own file of dividends has no symbol.
    *(
        Layout("yahoo", ("actions",), (header,), lambda grid: not any(map(grid.__contains__, _NOT_ITS)), facts=_SPLIT)
        for header in ("Dividends", "Capital Gains")
    ),
    Layout("yahoo", ("actions",), ("Stock Splits",), lambda grid: "type" not in grid, facts=_SPLIT, adapt=_splits),
    Layout("yahoo-chart", ("bars",), keys=_CHART, records=_chart_rows, facts=_SPLIT, adapt=_chart_bars),
    Layout("yahoo-chart", ("actions",), keys=_CHART, records=_chart_rows, facts=_SPLIT, adapt=_chart_actions),
    Layout("yahoo-chart", ("instruments",), keys=_CHART, records=_chart_instrument),
)
