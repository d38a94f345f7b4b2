"""The arguments that every kind of load takes."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Literal, TypedDict

from pit.times import When

FROM_FILE_NAME = "filename"


class Terms(TypedDict, total=False):
    """What a delivery's values mean. `Store.declare` can say any of it later."""

    known_at: When | None  # or "filename", for the date in each file's name
    basis: Literal["raw", "split", "total", "n/a"] | None  # n/a is for a dataset
    basis_date: When | None
    calendar: str | None
    currency: str | None
    zone: str | None
    backfill: bool | None
    lag: str | timedelta | None
    symbols_on: Literal["known_at", "row"] | None


class Declarable(Terms, total=False):
    priority: int | None
    # These name datasets, and say what only a dataset has.
    symbol: str | int | None
    interval: str | None
    stamp: Literal["start", "end"] | None
    quote: Literal["direct", "inverted"] | None
    unit: float | None
    roll: str | None


class Options(Terms, total=False):
    columns: Mapping[str, str] | None  # our name for a column -> the input's header
    decimal: str | None
    date_format: str | None
    layout: str | None  # a vendor's, by name, in place of recognising it
    refused: str | None  # why the source gave no answer. The data is then its reply, which is kept unread
    note: str | None
    dry_run: bool
    max_revised: int | float | None  # a count, or a share of the stored values that it covers
    progress: Callable[[int, int], object] | None  # told how many files are done, of how many
