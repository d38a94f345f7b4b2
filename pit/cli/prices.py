"""Commands that read bars."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import pit
from pit.cli.options import (
    Adjusted,
    Commit,
    End,
    Interval,
    NoBackfill,
    Output,
    Source,
    Start,
    Subjects,
    Viewing,
    option,
)
from pit.cli.session import Session

if TYPE_CHECKING:
    from pit.bars.query import BarsQuery

_ROWS_AT_ONCE = 1 << 16

Fields = Annotated[
    list[str] | None, option("--panel", "FIELD", "This field as a table of time by symbol. May be repeated.")
]
Resample = Annotated[str | None, option("--resample", "LENGTH", "Longer bars: up to 1d, or 1w or 1mo.")]
Raw = Annotated[bool, option("--raw", None, "Without cleaning operations.")]


@dataclass(frozen=True)
class Span:
    """Which bars of the subjects."""

    start: Start = None
    end: End = None
    last: Annotated[int | None, option("--last", "COUNT", "So many bar times, back from --end or --as-of.")] = None
    with_leavers: Annotated[
        bool, option("--with-leavers", None, "Take whoever was in the --universe on any day from --start to --end.")
    ] = False
    source: Source = None
    interval: Interval = None

    def query(self, view: "pit.View", subjects: Subjects) -> "BarsQuery":
        chosen = subjects.within(view)
        if self.with_leavers:
            if subjects.universe is None:
                raise pit.InputError("--with-leavers is about a universe. Give --universe NAME in place of symbols.")
            chosen = chosen.between(self.start, self.end)
        query = view.bars(chosen, self.source, self.interval).between(self.start, self.end)
        return query if self.last is None else query.last(self.last)


def finished(query: "BarsQuery", adjusted: str | None, resample: str | None, raw: bool) -> "BarsQuery":
    query = query.raw() if raw else query
    return (query if resample is None else query.resample(resample)).adjusted(_mode(adjusted))


def bars(
    session: Session,
    subjects: Subjects,
    viewing: Viewing,
    span: Span,
    *,
    adjusted: Adjusted = None,
    resample: Resample = None,
    panel: Fields = None,
    raw: Raw = False,
    output: Output,
) -> None:
    """Show bars as they were known at a time.

    They are adjusted for the splits and cash reached by then. A universe means its members on that date.

    pit bars AAPL --as-of 2020-08-28 --last 5
    pit bars --universe sp500 --as-of 2020-08-28 --last 252 --panel close --output closes.parquet
    """
    with session.reading() as store:
        query = finished(span.query(viewing.view(store), subjects), adjusted, resample, raw)
        output.write(query.panel(_one_or_several(panel)) if panel else query.batches(_ROWS_AT_ONCE))


def coverage(session: Session, subjects: Subjects, viewing: Viewing, span: Span, output: Output) -> None:
    """Show gaps, assumed bars and missing actions.

    pit coverage --universe sp500 --as-of 2020-08-28 --last 252
    """
    with session.reading() as store:
        output.write(span.query(viewing.view(store), subjects).coverage())


def replay(
    session: Session,
    subjects: Subjects,
    *,
    start: Annotated[str, option("--start", "DATE", "The first day.")],
    end: End = None,
    calendar: Annotated[str | None, option("--calendar", "CODE", "Decide on its trading days, as in XNYS.")] = None,
    every: Annotated[str, option("--every", "PERIOD", "day, week_end or month_end.")] = "day",
    at: Annotated[str, option("--at", "MOMENT", "day_end, open, close, or one such as close-15min.")] = "day_end",
    panel: Fields = None,
    returns: Annotated[bool, option("--returns", None, "The field's return since the decision before.")] = False,
    adjusted: Adjusted = None,
    members: Annotated[bool, option("--members", None, "Who was in the --universe, in place of bars.")] = False,
    rates: Annotated[bool, option("--rates", None, "The symbols are rate series: give the latest of each.")] = False,
    source: Source = None,
    interval: Interval = None,
    commit: Commit = None,
    no_backfill: NoBackfill = False,
    raw: Raw = False,
    output: Output,
) -> None:
    """Show each decision time as it was known then.

    By default a cell is the last completed close, as traded. With a universe, a row has only that time's members.

    pit replay --universe sp500 --start 2020-06-01 --end 2020-12-31 --calendar XNYS --every month_end --returns
    """
    fields = panel or ["close"]
    if members and (subjects.universe is None or returns or panel):
        raise pit.InputError("--members needs --universe, and shows no bars. Leave out --panel and --returns.")
    if rates and (members or returns or panel):
        raise pit.InputError("--rates shows no bars or members. Leave out --panel, --returns and --members.")
    if adjusted is not None and not returns:
        raise pit.InputError("A replayed panel is always as traded. Give --adjusted only with --returns.")
    if returns and len(fields) > 1:
        raise pit.InputError("--returns are of one field. Give --panel once.")
    with session.reading() as store:
        days = store.replay(start, end, calendar=calendar, every=every, at=at, commit=commit, backfill=not no_backfill)
        chosen = subjects.within(days)
        if rates:
            output.write(days.rates(chosen, source).latest())
        elif members:
            output.write(chosen.panel())
        else:
            query = days.bars(chosen, source, interval)
            query = query.raw() if raw else query
            output.write(query.returns(fields[0], _mode(adjusted)) if returns else query.panel(_one_or_several(fields)))


def _mode(adjusted: str | None) -> Any:
    return "all" if adjusted is None else adjusted


def _one_or_several(fields: list[str]) -> str | list[str]:
    """A lone field needs no naming in each column."""
    return fields[0] if len(fields) == 1 else fields
