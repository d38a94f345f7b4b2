"""Frames as a person reads them."""

from typing import Any

import pandas as pd

from pit import times

_MOST_ROWS = 40


def moment_of(stamp: pd.Timestamp) -> int:
    """Of a frame's time, or its date."""
    return times.from_datetime(stamp if stamp.tz else stamp.tz_localize("UTC"))


def cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        moment = moment_of(value)
        return times.show_day(moment) if moment % times.DAY == 0 else times.show(moment)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def cells(frame: pd.DataFrame) -> list[list[str]]:
    return [list(map(cell, row)) for row in frame.astype(object).to_numpy().tolist()]


def lines(frame: pd.DataFrame) -> str:
    """Its first rows, for a repr."""
    rows = [list(map(str, frame.columns)), *cells(frame.head(_MOST_ROWS))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    more = [f"and {len(frame) - _MOST_ROWS:,} more rows"] * (len(frame) > _MOST_ROWS)
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), *more])
