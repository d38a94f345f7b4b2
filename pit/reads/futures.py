"""Reads of futures, and of the series that are made from others."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import pit
from pit.errors import only_one
from pit.reads.options import (
    AnySymbols,
    Depth,
    End,
    Interval,
    Source,
    Start,
    Viewing,
    argument,
    flag,
    given,
    option,
)

if TYPE_CHECKING:
    from pit.columns import Result
    from pit.reads.limits import Limits

Roots = Annotated[list[str] | None, argument("ROOT", "Such as ES. Default: all.")]
Approximate = Annotated[bool | None, flag("--approximate", "Use approximate dates too.")]


@dataclass(frozen=True)
class Rules:
    """How a continuous series is made."""

    roll: Annotated[
        str | None, option("--roll", "METHOD", "volume (the default), open_interest, calendar or given.")
    ] = None
    splice: Annotated[str | None, option("--splice", "METHOD", "ratio (the default), difference or raw.")] = None
    days: Annotated[int | None, option("--days", "COUNT", "By calendar: trading days ahead. Default: 5.")] = None
    before: Annotated[
        str | None,
        option("--before", "DATE", "By calendar: first_notice, last_trade or expiry. Default: the earliest."),
    ] = None
    approximate: Approximate = None
    months: Annotated[str | None, option("--months", "CODES", "Hold only these, as in HMUZ.")] = None
    position: Annotated[int | None, option("--position", "NUMBER", "1 for the front contract, or 2 for the next.")] = (
        None
    )
    price: Annotated[str | None, option("--price", "FIELD", "In which gaps are measured. Default: close.")] = None
    roll_source: Annotated[str | None, option("--roll-source", "NAME", "Whose observations or given rolls.")] = None


@dataclass(frozen=True)
class Sides:
    """How a splice is made."""

    history: Annotated[
        str | None, option("--history", "SYMBOL", "The exchange's: a ticker or a continuous series.")
    ] = None
    history_source: Annotated[str | None, option("--history-source", "NAME", "If it has several.")] = None
    history_interval: Annotated[str | None, option("--history-interval", "LENGTH", "If it has several.")] = None
    tail: Annotated[str | None, option("--tail", "SYMBOL", "The broker's.")] = None
    tail_source: Annotated[str | None, option("--tail-source", "NAME", "If it has several.")] = None
    tail_interval: Annotated[str | None, option("--tail-interval", "LENGTH", "If it has several.")] = None
    side: Annotated[str | None, option("--side", "SIDE", "Of the broker's quotes: mid (the default), bid or ask.")] = (
        None
    )
    max_first_return: Annotated[
        float | None, option("--max-first-return", "SHARE", "Refuse a larger one. Default: 0.05.")
    ] = None
    max_refusals: Annotated[
        int | None, option("--max-refusals", "COUNT", "So many in a row make it stale. Default: 6.")
    ] = None
    stale_hours: Annotated[
        float | None, option("--stale-hours", "HOURS", "So does a tail this old, in open hours. Default: 18.")
    ] = None
    close_within_minutes: Annotated[
        float | None,
        option("--close-within-minutes", "MINUTES", "How near a close the broker's price must be. Default: 60."),
    ] = None


def roots(
    store: "pit.Store", roots: Roots = None, *, viewing: Viewing, source: Source = None, depth: Depth
) -> "Result":
    """Show futures roots and their specifications.

    pit roots ES
    """
    return depth.of(viewing.view(store).roots(roots, source))


def contracts(
    store: "pit.Store",
    roots: Roots = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    approximate: Approximate = None,
    depth: Depth,
) -> "Result":
    """Show futures contracts, by delivery month.

    pit contracts ES --start 2015-01-01
    """
    query = viewing.view(store).contracts(roots, source).between(start, end)
    return depth.of(query.approximate() if approximate else query)


def observations(
    store: "pit.Store",
    limits: "Limits | None",
    symbols: AnySymbols = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    panel: Annotated[str | None, option("--panel", "FIELD", "This field as a table of date by contract.")] = None,
    depth: Depth,
) -> "Result":
    """Show settlements, volumes and open interest.

    pit observations ESZ2015 --as-of 2015-12-11
    """
    view = viewing.view(store)
    if limits:
        limits.records(view.commit, "observations", source, symbols)
    query = view.observations(symbols, source).between(start, end)
    if panel is None:
        return depth.of(query)
    only_one(panel=True, history=depth.history, trace=depth.trace)
    if limits:
        limits.pivot(query.to_pandas(), "symbol")
    field: Any = panel  # the library checks it
    return query.panel(field)


def rolls(
    store: "pit.Store",
    roots: Roots = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    depth: Depth,
) -> "Result":
    """Show the rolls that were given.

    pit rolls ES --trace
    """
    return depth.of(viewing.view(store).rolls(roots, source).between(start, end))


def continuous(
    store: "pit.Store",
    limits: "Limits | None",
    root: Annotated[str, argument("ROOT", "Or the name of a series from `pit define continuous`.")],
    viewing: Viewing,
    rules: Rules,
    *,
    pairs: Annotated[bool, flag("--pairs", "The front and the next contract at each bar.")] = False,
    field: Annotated[str, option("--field", "FIELD", "Of the --pairs.")] = "close",
    bars: Annotated[bool, flag("--bars", "Its bars. `pit bars` has more options, for a defined one.")] = False,
    source: Source = None,
    interval: Interval = None,
) -> "Result":
    """Show a continuous series' rolls, pairs or bars.

    pit continuous ES --roll volume --as-of 2015-12-31
    pit continuous ES --splice difference --bars
    """
    only_one(pairs=pairs, bars=bars)
    view = viewing.view(store)
    series = view.continuous(root, **given(rules))
    if not (pairs or bars):
        return series.to_arrow()
    query = view.bars(series, source, interval)
    if limits:
        limits.rows(query.size().bars)
    return series.pairs(field, source, interval) if pairs else query.to_arrow()


def splice(
    store: "pit.Store",
    name: Annotated[str, argument("NAME", "One that was defined; or any, with --history and --tail.")],
    sides: Sides,
    viewing: Viewing,
) -> "Result":
    """Show how a splice's join stands.

    Its bars are read with `pit bars NAME`.

    pit splice AAPL.live --history AAPL --tail AAPL.CFD --as-of 2020-08-31
    """
    return viewing.view(store).splice(name, **given(sides)).to_arrow()
