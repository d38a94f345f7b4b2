"""Reads of bars."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import pit
from pit.errors import warn
from pit.reads.options import (
    End,
    Interval,
    Source,
    Start,
    Subjects,
    Viewing,
    flag,
    option,
)

if TYPE_CHECKING:
    from pit.bars.query import BarsQuery
    from pit.columns import Result
    from pit.reads.limits import Limits

_ROWS_AT_ONCE = 1 << 15

Fields = Annotated[
    list[str] | None, option("--panel", "FIELD", "This field as a table of time by symbol. May be repeated.")
]
Adjusted = Annotated[
    str | None, option("--adjusted", "MODE", "all (the default), splits, none (as traded) or delivered.")
]
Raw = Annotated[bool, flag("--raw", "Without cleaning operations.")]


@dataclass(frozen=True)
class Span:
    """Which bars of the subjects."""

    start: Start = None
    end: End = None
    last: Annotated[int | None, option("--last", "COUNT", "So many bar times, back from --end or --as-of.")] = None
    with_leavers: Annotated[
        bool, flag("--with-leavers", "Take whoever was in the --universe on any day from --start to --end.")
    ] = False
    source: Source = None
    interval: Interval = None

    def query(self, view: "pit.View", subjects: Subjects) -> "BarsQuery":
        chosen = subjects.within(view)
        if self.with_leavers:
            if subjects.universe is None:
                raise pit.InputError("with_leavers= is about a universe. Give universe=NAME in place of symbols.")
            chosen = chosen.between(self.start, self.end)
        query = view.bars(chosen, self.source, self.interval).between(self.start, self.end)
        return query if self.last is None else query.last(self.last)


@dataclass(frozen=True)
class Treatment:
    """What is done to those bars."""

    adjusted: Adjusted = None
    resample: Annotated[str | None, option("--resample", "LENGTH", "Longer bars: up to 1d, or 1w or 1mo.")] = None
    raw: Raw = False

    def of(self, query: "BarsQuery") -> "BarsQuery":
        if self.raw:
            query = query.raw()
        if self.resample is not None:
            query = query.resample(self.resample)
        return query.adjusted(mode(self.adjusted))


def bars(
    store: "pit.Store",
    limits: "Limits | None",
    subjects: Subjects,
    viewing: Viewing,
    span: Span,
    treatment: Treatment,
    panel: Fields = None,
) -> "Result":
    """Show bars as they were known at a time.

    They are adjusted for the splits and cash reached by then. A universe means its members on that date.

    pit bars AAPL --as-of 2020-08-28 --last 5
    pit bars --universe sp500 --as-of 2020-08-28 --last 252 --panel close --output closes.parquet
    """
    query = treatment.of(span.query(viewing.view(store), subjects))
    if limits:
        limits.bars(query, len(panel or ()), treatment.resample is not None)
    if span.last is not None and span.end is None and not query.size().bars:
        warn("No bar is that recent: `last` counts back from the view's time. Coverage shows where each series ends.")
    return query.panel(one_or_several(panel)) if panel else query.batches(_ROWS_AT_ONCE)


def coverage(store: "pit.Store", limits: "Limits | None", subjects: Subjects, viewing: Viewing, span: Span) -> "Result":
    """Show gaps, assumed bars and missing actions.

    pit coverage --universe sp500 --as-of 2020-08-28 --last 252
    """
    query = span.query(viewing.view(store), subjects)
    if limits:
        limits.values(query.size().bars)
    return query.coverage()


def mode(adjusted: str | None) -> Any:
    return "all" if adjusted is None else adjusted


def one_or_several(fields: list[str]) -> str | list[str]:
    """A lone field needs no naming in each column."""
    return fields[0] if len(fields) == 1 else fields
