"""Reads of rates, terms, calendars, forecasts and datasets."""

from typing import TYPE_CHECKING, Annotated, Any

import pit
from pit.errors import only_one
from pit.reads import Answer, stamped
from pit.reads.options import AnySymbols, Depth, End, Source, Start, Viewing, argument, flag, on_or_between, option

if TYPE_CHECKING:
    from pit.columns import Result
    from pit.reads.limits import Limits


def rates(
    store: "pit.Store",
    limits: "Limits | None",
    series: Annotated[list[str] | None, argument("SERIES", "Default: all.")] = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    revision: Annotated[int | None, option("--revision", "NUMBER", "Each date's n-th value; 1 is the first.")] = None,
    first_release: Annotated[bool, flag("--first-release", "Each date's earliest value.")] = False,
    latest: Annotated[bool, flag("--latest", "Only the newest date.")] = False,
    vintages: Annotated[bool, flag("--vintages", "A column for each time that it changed.")] = False,
    panel: Annotated[bool, flag("--panel", "A column for each series.")] = False,
    depth: Depth,
) -> "Result":
    """Show rates as they were known at a time.

    pit rates GDP --as-of 2014-03-01
    pit rates GDP --start 2013-01-01 --vintages
    """
    only_one(first_release=first_release, revision=revision is not None)
    view = viewing.view(store)
    if limits:
        limits.records(view.commit, "rates", source, series)
    query = view.rates(series, source).between(start, end)
    if first_release:
        query = query.first_release()
    if revision is not None:
        query = query.revision(revision)
    if latest:
        query = query.latest()
    if limits and vintages:
        limits.pivot(query.history(), "known_at")
    if limits and panel:
        limits.pivot(query.to_pandas(), "series")
    return depth.of(query, vintages=vintages, panel=panel)


def terms(
    store: "pit.Store",
    symbols: Annotated[list[str] | None, argument("SYMBOL", "The broker's, or a linked ticker. Default: all.")] = None,
    *,
    viewing: Viewing,
    on: Annotated[str | None, option("--on", "DATE", "The terms of this day. Default: the --as-of date.")] = None,
    start: Start = None,
    end: End = None,
    source: Source = None,
    depth: Depth,
) -> "Result":
    """Show a broker's dealing terms.

    pit terms KA.D.GSK.DAILY.IP --history
    """
    query = viewing.view(store).terms(symbols, source)
    return depth.of(on_or_between(query, on, start, end))


def calendar(
    store: "pit.Store",
    name: Annotated[str, argument("CALENDAR", "Such as XNYS, FX, CRYPTO or ICE_COFFEE.")],
    viewing: Viewing,
    *,
    at: Annotated[str | None, option("--at", "TIME", "The status then. Default: at --as-of.")] = None,
    start: Start = None,
    end: End = None,
    holidays: Annotated[bool, flag("--holidays", "The holidays, in place of the sessions.")] = False,
    depth: Depth,
) -> "Result | Answer":
    """Show whether a market is open, or its sessions.

    The status is open, break, closed, holiday or unknown. With --start or --end, there is a row for each session.

    pit calendar XNYS --at 2020-08-28T15:00Z
    pit calendar XNYS --start 2024-12-23 --end 2025-01-10 --as-of 2024-12-20
    """
    import pandas as pd

    lists = bool(start or end or holidays or depth.history or depth.trace)
    if lists and at is not None:
        raise pit.InputError("at= asks for the status at one time. Give it without the other options.")
    view = viewing.view(store)
    query = view.calendar(name).between(start, end)
    if not lists:
        status = query.status(at)
        return Answer(stamped(pd.DataFrame({"status": [status]}), view.ref), report=status)
    rows: Any = depth.of(query, holidays=holidays)
    return stamped(rows.to_frame(index=False), view.ref) if holidays else rows


def forecasts(
    store: "pit.Store",
    limits: "Limits | None",
    symbols: AnySymbols = None,
    *,
    viewing: Viewing,
    model: Annotated[str | None, option("--model", "NAME", "Only this model's.")] = None,
    start: Start = None,
    end: End = None,
    latest: Annotated[bool, flag("--latest", "Only the newest of each.")] = False,
    stale: Annotated[bool, flag("--stale", "Those whose inputs have changed.")] = False,
    depth: Depth,
) -> Answer:
    """Show the forecasts that were available at a time.

    With --stale, the command exits with 1 if there are any.

    pit forecasts AAPL --as-of 2020-08-31 --latest
    pit forecasts --stale
    """
    view = viewing.view(store)
    if limits:
        limits.records(view.commit, "forecasts", model, symbols)
    query = view.forecasts(symbols, model).between(start, end)
    rows = depth.of(query.latest() if latest else query, stale=stale)
    return Answer(rows, report=stale and len(rows) > 0)


def datasets(store: "pit.Store", symbols: AnySymbols = None, *, viewing: Viewing, source: Source = None) -> "Result":
    """Show what is declared of each dataset, and what is not.

    pit datasets AAPL
    """
    return viewing.view(store).datasets(symbols, source).to_arrow()
