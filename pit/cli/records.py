"""Commands that read rates, terms, calendars, forecasts and datasets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pit
from pit.cli.options import End, Output, Source, Start, Viewing, argument, option
from pit.cli.session import Session
from pit.cli.text import say
from pit.errors import only_one

if TYPE_CHECKING:
    from pit.cli.output import Result

AnySymbols = Annotated[list[str] | None, argument("SYMBOL", "Default: all.")]


@dataclass(frozen=True)
class Depth:
    """How far behind the answer to look."""

    history: Annotated[bool, option("--history", None, "Every revision, and when it became known.")] = False
    trace: Annotated[bool, option("--trace", None, "Every row delivered, with its file and line.")] = False

    def of(self, query: Any, **others: bool) -> "Result":
        """`others` are the query's further methods that a command offers, and whether each was asked for."""
        return getattr(query, only_one({"history": self.history, "trace": self.trace, **others}) or "to_arrow")()


def rates(
    session: Session,
    series: Annotated[list[str] | None, argument("SERIES", "Default: all.")] = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    revision: Annotated[int | None, option("--revision", "NUMBER", "Each date's n-th value; 1 is the first.")] = None,
    first_release: Annotated[bool, option("--first-release", None, "The same as --revision 1.")] = False,
    latest: Annotated[bool, option("--latest", None, "Only the newest date.")] = False,
    vintages: Annotated[bool, option("--vintages", None, "A column for each time that it changed.")] = False,
    panel: Annotated[bool, option("--panel", None, "A column for each series.")] = False,
    depth: Depth,
    output: Output,
) -> None:
    """Show rates as they were known at a time.

    pit rates GDP --as-of 2014-03-01
    pit rates GDP --start 2013-01-01 --vintages
    """
    only_one({"first-release": first_release, "revision": revision is not None})
    with session.reading() as store:
        query = viewing.view(store).rates(series or None, source).between(start, end)
        query = query.first_release() if first_release else query
        query = query if revision is None else query.revision(revision)
        output.write(depth.of(query.latest() if latest else query, vintages=vintages, panel=panel))


def terms(
    session: Session,
    symbols: Annotated[list[str] | None, argument("SYMBOL", "The broker's, or a linked ticker. Default: all.")] = None,
    *,
    viewing: Viewing,
    on: Annotated[str | None, option("--on", "DATE", "The terms of this day. Default: the --as-of date.")] = None,
    source: Source = None,
    depth: Depth,
    output: Output,
) -> None:
    """Show a broker's dealing terms.

    pit terms KA.D.GSK.DAILY.IP --history
    """
    with session.reading() as store:
        query = viewing.view(store).terms(symbols or None, source)
        output.write(depth.of(query if on is None else query.on(on)))


def calendar(
    session: Session,
    name: Annotated[str, argument("CALENDAR", "Such as XNYS, FX, CRYPTO or ICE_COFFEE.")],
    viewing: Viewing,
    *,
    at: Annotated[str | None, option("--at", "TIME", "The status then. Default: at --as-of.")] = None,
    start: Start = None,
    end: End = None,
    holidays: Annotated[bool, option("--holidays", None, "The holidays, in place of the sessions.")] = False,
    depth: Depth,
    output: Output,
) -> None:
    """Show whether a market is open, or its sessions.

    The status is open, break, closed, holiday or unknown. With --start or --end, there is a row for each session.

    pit calendar XNYS --at 2020-08-28T15:00Z
    pit calendar XNYS --start 2024-12-23 --end 2025-01-10 --as-of 2024-12-20
    """
    lists = bool(start or end or holidays or depth.history or depth.trace)
    if lists and at is not None:
        raise pit.InputError("--at asks for the status at one time. Give it without the other options.")
    with session.reading() as store:
        query = viewing.view(store).calendar(name).between(start, end)
        if not lists:
            say(query.status(at))
        else:
            result = depth.of(query, holidays=holidays)
            output.write(result.to_frame(index=False) if holidays else result)  # type: ignore[operator]


def forecasts(
    session: Session,
    symbols: AnySymbols = None,
    *,
    viewing: Viewing,
    model: Annotated[str | None, option("--model", "NAME", "Only this model's.")] = None,
    start: Start = None,
    end: End = None,
    latest: Annotated[bool, option("--latest", None, "Only the newest of each.")] = False,
    stale: Annotated[bool, option("--stale", None, "Those whose inputs have changed; exit with 1 if any.")] = False,
    depth: Depth,
    output: Output,
) -> None:
    """Show the forecasts that were available at a time.

    pit forecasts AAPL --as-of 2020-08-31 --latest
    pit forecasts --stale
    """
    with session.reading() as store:
        query = viewing.view(store).forecasts(symbols or None, model).between(start, end)
        result: Any = depth.of(query.latest() if latest else query, stale=stale)
        output.write(result)
    if stale and len(result):
        raise typer.Exit(1)


def datasets(
    session: Session, symbols: AnySymbols = None, *, viewing: Viewing, source: Source = None, output: Output
) -> None:
    """Show what is declared of each dataset, and what is not.

    pit datasets AAPL
    """
    with session.reading() as store:
        output.write(viewing.view(store).datasets(symbols or None, source).to_arrow())
