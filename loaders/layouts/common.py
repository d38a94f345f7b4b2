"""What several vendors' layouts need."""

import re
from collections.abc import Callable

from pit.loaders.grid import Grid
from pit.loaders.names import stem_of

from pit import times
from pit.errors import InputError

NUMBER = r"-?[\d.,]+(?:[eE][-+]?\d+)?"
OHLC = ("Open", "High", "Low", "Close")


def in_name(pattern: str, grid: Grid) -> re.Match[str] | None:
    """A match of the whole of the file's name, without its suffix or the number that a browser gives a copy."""
    return re.fullmatch(rf"{pattern}(?: ?\(\d+\))?", stem_of(grid.name), re.IGNORECASE)


def named(pattern: str) -> Callable[[Grid], bool]:
    return lambda grid: in_name(pattern, grid) is not None


def of_interval(grid: Grid, written: str) -> Grid:
    try:
        return grid.saying(interval=times.interval_name(written))
    except InputError:
        raise InputError(
            f"{grid.title} has bars of {written}, and a bar is at most a day. Fetch daily bars, and resample them."
        ) from None
