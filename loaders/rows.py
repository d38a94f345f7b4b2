"""What a loader is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Document:
    """One delivery's input: a file, bytes, or a frame."""

    name: str | None  # the file's name (below the folder given, if any); never an absolute path
    content: bytes | None = None  # the vendor's bytes; None for a frame
    frame: pa.Table | None = None
    path: Path | None = None  # in place of `content`, for a file too large to hold
    skipped: int = 0  # in a piece of such a file, how many lines or rows are left out before its own
    among_others: bool = False  # it came with other files, as from a folder, and may be there by chance


@dataclass(frozen=True)
class ReadOptions:
    symbol: str | None = None  # for input with no symbol column
    daily: bool | None = None  # None: as the file says, else daily
    zone: str | None = None  # the declared zone of times written without one
    exchange_zone: str | None = None  # the calendar's zone, in which daily bars are dated
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> the input's header
    decimal: str | None = None
    date_format: str | None = None
    month_first: bool = False  # settles only dates that could be read either way round
    format: str | None = None  # a layout's name, in place of recognising one; "plain" for none


@dataclass(frozen=True)
class Rows:
    """Typed rows, in the input's order.

    Every kind has the columns `symbol` (positions in `symbols`) and `line` (the file's line, row or record,
    from 1), and `known` if any row has its own known_at. Times and dates are int64 as in `pit.times`, with
    NO_TIME for none. Numbers are float64, with NaN for none. Text is object, with None for none.
    """

    symbols: list[str]
    columns: dict[str, NDArray[Any]]
    layout: str = "plain"
    basis: str | None = None  # what the layout implies
    ignored: tuple[str, ...] = ()  # headers that were not loaded
    known_at: int | None = None  # when the input says that all of it was known, if it does
    zoneless: bool = False  # whether the times of intraday bars were written without a zone, and read in `zone`
    currency: str | None = None
    interval: str | None = None  # if the input says it, spelled as by `times.interval_name`
    calendar: str | None = None
    actions: "Rows | None" = None  # those that stand beside bars; None if the input says nothing of actions
    implied: "Rows | None" = None  # the cash that Adj Close implies, where there are no actions

    def __len__(self) -> int:
        return len(self.columns["line"])
