"""Bars as MetaTrader and other trading terminals export them, mostly with no header."""

import re

from pit.loaders.grid import Grid
from pit.loaders.layout import Layout
from pit.loaders.layouts.common import NUMBER, OHLC, in_name, of_interval
from pit.loaders.rows import ReadOptions

from pit.errors import InputError

_METATRADER_NAME = r"((?-i:[A-Z][\w.#]*?))[_,]?((?-i:[MH]\d\d?|D1|Daily|W1|Weekly|MN1?|Monthly))(?:_\d{8,12}){0,2}"
# The symbol and the minutes run together, and US30 and GER30 are symbols themselves.
_METATRADER_4_NAME = r"((?-i:[A-Z]{4}[A-Za-z.#]*|[A-Z]+\d+(?=240|1440|10080|43200)))(1|5|15|30|60|240|1440|10080|43200)"
_METATRADER_PERIODS = {"D1": "1d", "Daily": "1d"}
_METATRADER_DAY = r"\d{4}\.\d\d\.\d\d"
_PRICES = rf"(\|{NUMBER}){{5}}"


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


LAYOUTS = (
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
    Layout(
        "ohlcv",
        ("bars",),
        first_row=rf"\d+[-/.]\d+[-/.]\d+\|\d\d?:\d\d(:\d\d)?{_PRICES}",
        names=("date", "time", *OHLC, "volume"),
        adapt=_ohlcv,
    ),
)
