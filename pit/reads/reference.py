"""Reads of universes, actions and instruments."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import pit
from pit.reads.options import (
    AnySubjects,
    Depth,
    End,
    History,
    Source,
    Start,
    Subjects,
    Symbol,
    Viewing,
    argument,
    flag,
    on_or_between,
    option,
)

if TYPE_CHECKING:
    from pit.columns import Result


def universe(
    store: "pit.Store",
    name: Annotated[str, argument("NAME", "The universe, from `pit catalog`.")],
    viewing: Viewing,
    *,
    on: Annotated[str | None, option("--on", "DATE", "The members of this day. Default: the --as-of date.")] = None,
    start: Start = None,
    end: End = None,
    trace: Annotated[str | None, option("--trace", "SYMBOL", "The lists by which it joined and left.")] = None,
    source: Source = None,
) -> "Result":
    """Show who was in a universe.

    There is a row for each range of membership, and its end is exclusive. With --start or --end, it has whoever was
    a member on any of those days.

    pit universe sp500 --as-of 2020-08-28
    pit universe sp500 --trace AAPL
    """
    members = viewing.view(store).universe(name, source)
    if trace is None:
        return on_or_between(members, on, start, end).to_arrow()
    if (on, start, end) != (None, None, None):
        raise pit.InputError("trace= and days of membership ask different questions. Give one of them.")
    return members.trace(trace)


def actions(
    store: "pit.Store",
    subjects: Subjects,
    viewing: Viewing,
    *,
    start: Start = None,
    end: End = None,
    source: Source = None,
    coverage: Annotated[bool, flag("--coverage", "Whether they are loaded, none, refused or never asked for.")] = False,
    history: History = False,
) -> "Result":
    """Show corporate actions, with cash as it was paid.

    pit actions AAPL --start 2020-01-01 --end 2020-12-31
    """
    view = viewing.view(store)
    query = view.actions(subjects.within(view), source).between(start, end)
    return Depth(history).of(query, coverage=coverage)


def instrument(store: "pit.Store", symbol: Symbol, viewing: Viewing) -> "Result":
    """Show an instrument and each ticker it has had.

    pit instrument AAPL --as-of 2020-08-28
    """
    import pyarrow as pa

    view = viewing.view(store)
    found = view.instrument(symbol)
    details = {name: value for name, value in asdict(found).items() if name not in ("id", "symbol", "symbols")}
    rows = [{"id": found.id, **tenure._asdict(), **details} for tenure in found.symbols]
    types = {field.name: field.type for field in view.instruments(symbol).to_arrow().schema}
    types |= dict.fromkeys(("start", "end", "listed", "delisted"), pa.date32())
    schema = pa.schema([(name, types[name]) for name in rows[0]], {"ref": view.ref})
    return pa.Table.from_pylist(rows, schema)


def instruments(store: "pit.Store", subjects: AnySubjects, viewing: Viewing, depth: Depth) -> "Result":
    """List some instruments, or all of them.

    --history is the change log: the old value, the new one and the date of each real change.

    pit instruments --universe sp500 --as-of 2020-08-28
    """
    view = viewing.view(store)
    return depth.of(view.instruments(subjects.within(view)))
