"""The arguments that every kind of load takes."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from numbers import Integral, Real
from typing import Any, Literal, TypedDict

from pit.errors import InputError, refuse_unknown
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


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_renaming(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(_is_text, value))


def _is_cap(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return int(value) >= 0 if isinstance(value, Integral) else 0 <= float(value) <= 1


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "columns": (_is_renaming, "is not a mapping of names to headers. Give one such as {'close': 'Last'}"),
    "date_format": (_is_text, "is not a format. Give one such as '%d/%m/%Y'"),
    "layout": (_is_text, "is not a layout's name. See docs/formats.md"),
    "note": (_is_text, "is not text. Give a line for the log"),
    "max_revised": (_is_cap, "is not a cap. Give a count such as 100, or a share such as 0.05"),
    "progress": (callable, "cannot be called. Give a function of the files done and the files in all"),
}


def check_options(options: Mapping[str, Any]) -> None:
    """Before anything is read. The terms are checked as declarations are."""
    refuse_unknown("argument", options, Options.__annotations__, "docs/loading.md")
    for name, (is_usable, problem) in _RULES.items():
        if (value := options.get(name)) is not None and not is_usable(value):
            raise InputError(f"{name}={value!r:.80} {problem}.")
