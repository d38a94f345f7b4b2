"""QuantConnect's LEAN: bars, quotes, ticks, factor files and map files. None has a header."""

import re
from datetime import date
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
from pit.loaders import moments
from pit.loaders.cells import Floats, Ints, Mask
from pit.loaders.grid import Facts, Grid
from pit.loaders.implied import shortest
from pit.loaders.layout import Layout
from pit.loaders.layouts.common import NUMBER, in_name, of_interval
from pit.loaders.names import stem_of
from pit.loaders.rows import ReadOptions

from pit import times
from pit.errors import InputError
from pit.times import DAY, NO_TIME

_PRICES = ("open", "high", "low", "close")
_QUOTES = tuple(f"{side}_{part}" for side in ("bid", "ask") for part in (*_PRICES, "size"))
_DAY_FILE = r"(?P<day>\d{8})_(?:(?P<symbol>.+?)_(?P<length>minute|second)_)?(?:trade|quote)(?P<month>_.+)?"
_TICK_FILE = r"(?P<day>\d{8})_(?:(?P<symbol>.+?)_tick_)?quote"
_DAY, _TIME = r"(19|20)\d{6}", r"(\d{8} \d\d:\d\d|\d{1,8})"
_EQUITY_SCALE = 10_000
_OPEN_END = times.from_datetime(date(2050, 1, 1))
_FACTOR_ROUNDING = 1e-7


def _bars(grid: Grid, options: ReadOptions) -> Grid:
    name = in_name(_DAY_FILE, grid)
    if ":" in str(grid["time"].values[0]):
        grid = grid.saying(symbol=re.sub(r"_(trade|quote|hour|daily)", "", stem_of(grid.name)).upper() or None)
        clocks = {text[-5:] for text in grid["time"].distinct()[0].to_pylist() if text}
        grid = of_interval(grid, "1d" if clocks == {"00:00"} else "1h")
    elif name is None:
        raise _undated(grid, "20140605_aapl_minute_trade.csv")
    else:
        grid, milliseconds = _on_day(grid, options, name["day"])
        grid = grid.saying(symbol=None if name["month"] else _symbol(name))
        grid = of_interval(grid, "1s" if name["length"] == "second" or (milliseconds % 60_000).any() else "1m")
    headers = grid.headers[:]
    headers.remove("time")
    numbers = dict(zip(headers, grid.numbers(options, *headers), strict=True))
    # Shares and options are in whole hundredths of a cent; everything else is in plain decimals.
    is_whole = all((np.nan_to_num(values) % 1 == 0).all() for values in numbers.values())
    if is_whole and not re.search(r"(^|/)(future|crypto|forex|cfd|index)|_(trade|quote)_\d{6}\.", grid.name or ""):
        prices = {header: values / _EQUITY_SCALE for header, values in numbers.items() if header.endswith(_PRICES)}
        return grid.having(prices).saying(zone="America/New_York")
    return grid  # each other market has its own zone, and the file does not name its market


def _ticks(grid: Grid, options: ReadOptions) -> Grid:
    if (name := in_name(_TICK_FILE, grid)) is None:
        raise _undated(grid, "20140505_eurusd_tick_quote.csv")
    grid, _ = _on_day(grid, options, name["day"])
    return grid.saying(symbol=_symbol(name))


def _symbol(name: re.Match[str]) -> str | None:
    return name["symbol"].upper() if name["symbol"] else None


def _not_bars(grid: Grid, options: ReadOptions) -> Grid:
    raise InputError(
        f"{grid.title} holds ticks, not bars, or lacks its header. Use `pit live replay`, or add the header."
    )


def _on_day(grid: Grid, options: ReadOptions, written: str) -> tuple[Grid, Floats]:
    """With whole times, and the milliseconds after midnight that it had."""
    (milliseconds,) = grid.numbers(options, "time")
    grid["time"].refuse(~((milliseconds >= 0) & (milliseconds < DAY / 1000)), "is not milliseconds after midnight.")
    day = moments.days(grid["time"].holding(pa.repeat(written, len(grid))), ReadOptions())
    return grid.having({"time": pa.array(day + milliseconds.astype(np.int64) * 1000, pa.timestamp("us"))}), milliseconds


def _undated(grid: Grid, example: str) -> InputError:
    return InputError(
        f"{grid.title} has no header, or counts time from a midnight that only its name can give. "
        f"Add a header, or keep LEAN's name, such as {example}. For another vendor's bars, see layout='ohlcv'."
    )


def _factors(grid: Grid, options: ReadOptions) -> Grid:
    """Each row has the factors that hold up to its date, so an action lies between it and the next."""
    grid = grid.take(np.argsort(moments.days(grid["date"], options), kind="stable"))
    price, split = grid.numbers(options, "price_factor", "split_factor")
    for header, factors in (("price_factor", price), ("split_factor", split)):
        grid[header].refuse(~(factors > 0), "is not a factor above zero. Correct the row.")
    close = grid.numbers(options, "close")[0] if "close" in grid else np.zeros(len(grid))
    share, ratio = 1 - price / np.append(price[1:], price[-1]), np.append(split[1:], split[-1]) / split
    grid["price_factor"].refuse(
        (share != 0) & ~(close > 0), "has no reference price, so its dividend is unknown. Use a newer factor file."
    )
    cash = shortest(np.nan_to_num(close) * share, np.nan_to_num(close) * 2 * _FACTOR_ROUNDING / price)
    ratios = [_simple_ratio(*each) for each in zip(ratio, np.maximum(_FACTOR_ROUNDING / split, 1e-5), strict=True)]
    ex_dates = _next_sessions(moments.days(grid["date"], options), (share != 0) | (ratio != 1))
    columns = {"ex_date": pa.array(ex_dates, pa.timestamp("us")), "dividends": cash, "stock_splits": np.array(ratios)}
    return grid.having(columns, tuple(grid.headers)).saying(symbol=stem_of(grid.name).upper() or None)


def _simple_ratio(ratio: float, rounding: float) -> float:
    simple = float(Fraction(ratio).limit_denominator(100))
    return simple if abs(simple / ratio - 1) <= rounding else ratio


def _next_sessions(days: Ints, wanted: Mask) -> Ints:
    import exchange_calendars  # slow to import

    if not wanted.any():
        return days
    start, end = (pd.Timestamp(day, unit="us") for day in (days[wanted].min(), days[wanted].max() + 30 * DAY))
    sessions = exchange_calendars.get_calendar("XNYS", start=start, end=end).sessions.to_numpy("M8[us]").view(np.int64)
    return np.asarray(sessions[np.searchsorted(sessions, days, "right").clip(max=len(sessions) - 1)])


def _map(grid: Grid, options: ReadOptions) -> Grid:
    """The first row is the day of listing. Each other is the last day under its ticker."""
    grid = grid.take(np.argsort(moments.days(grid["date"], options), kind="stable"))
    grid["symbol"].symbols()  # which refuses an empty one
    days, tickers = moments.days(grid["date"], options), [ticker.upper() for ticker in grid["symbol"].texts()]
    last = np.flatnonzero([this != after for this, after in zip(tickers, [*tickers[1:], None], strict=True)])
    ends = np.where((days[last] >= _OPEN_END) | (len(grid) == 1), NO_TIME, days[last] + DAY)
    dates = {
        "start": np.append(days[0], ends[:-1]),
        "end": ends,
        "listed": np.full(len(last), days[0]),
        "delisted": np.full(len(last), ends[-1]),
    }
    # LEAN too knows a security by its first ticker and day. The file's name changes with the ticker.
    identity = {"id": f"{tickers[0]} {days[0].view('M8[us]').astype('M8[D]')}", "symbol": [tickers[at] for at in last]}
    return grid.take(last).having(identity | {name: values.view("M8[us]") for name, values in dates.items()}, ("date",))


_RAW = Facts(basis="raw", action_basis="raw")
LAYOUTS = (
    Layout(
        "lean",
        ("bars",),
        first_row=rf"{_TIME}(\|{NUMBER}){{5}}",
        names=("time", *_PRICES, "volume"),
        facts=_RAW,
        adapt=_bars,
    ),
    Layout(
        "lean-quotes",
        ("bars", "ticks"),
        first_row=rf"{_TIME}(\|({NUMBER})?){{10}}",
        names=("time", *_QUOTES),
        facts=_RAW,
        adapt=_bars,
    ),
    Layout(
        "lean-factors",
        ("actions",),
        first_row=rf"{_DAY}(\|{NUMBER}){{2,3}}",
        names=("date", "price_factor", "split_factor", "close"),
        facts=_RAW,
        adapt=_factors,
    ),
    Layout(
        "lean-ticks", ("bars",), first_row=rf"\d{{1,7}}(\|{NUMBER}){{2}}", names=("time", "bid", "ask"), adapt=_not_bars
    ),
    Layout(
        "lean-ticks",
        ("ticks",),
        first_row=rf"\d{{1,8}}(\|{NUMBER}){{2}}",
        names=("time", "bid", "ask"),
        facts=_RAW,
        adapt=_ticks,
    ),
    Layout(
        "lean-map",
        ("instruments",),
        first_row=rf"{_DAY}\|[A-Za-z][\w.-]*(\|[A-Za-z]*)?",
        names=("date", "symbol", "exchange"),
        adapt=_map,
    ),
)
