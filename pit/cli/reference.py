"""Commands that read reference data."""

from dataclasses import asdict
from typing import Annotated

import pit
from pit.cli.options import End, Output, Source, Start, Subjects, Symbol, Viewing, argument, option
from pit.cli.records import Depth
from pit.cli.session import Session


def universe(
    session: Session,
    name: Annotated[str, argument("NAME", "The universe, from `pit catalog`.")],
    viewing: Viewing,
    *,
    on: Annotated[str | None, option("--on", "DATE", "The members of this day. Default: the --as-of date.")] = None,
    start: Start = None,
    end: End = None,
    trace: Annotated[str | None, option("--trace", "SYMBOL", "The lists by which it joined and left.")] = None,
    source: Source = None,
    output: Output,
) -> None:
    """Show who was in a universe.

    There is a row for each range of membership, and its end is exclusive. With --start or --end, it has whoever was
    a member on any of those days.

    pit universe sp500 --as-of 2020-08-28
    pit universe sp500 --trace AAPL
    """
    ranged = start is not None or end is not None
    if (on is not None) + ranged + (trace is not None) > 1:
        raise pit.InputError("--on, --start/--end and --trace ask different questions. Give one of them.")
    with session.reading() as store:
        members = viewing.view(store).universe(name, source)
        if on is not None:
            members = members.on(on)
        if ranged:
            members = members.between(start, end)
        output.write(members.to_arrow() if trace is None else members.trace(trace))


def actions(
    session: Session,
    subjects: Subjects,
    viewing: Viewing,
    *,
    start: Start = None,
    end: End = None,
    source: Source = None,
    coverage: Annotated[
        bool, option("--coverage", None, "Whether they are loaded, none, refused or never asked for.")
    ] = False,
    output: Output,
) -> None:
    """Show corporate actions, with cash as it was paid.

    pit actions AAPL --start 2020-01-01 --end 2020-12-31
    """
    with session.reading() as store:
        view = viewing.view(store)
        query = view.actions(subjects.within(view), source).between(start, end)
        output.write(query.coverage() if coverage else query.to_arrow())


def instrument(session: Session, symbol: Symbol, viewing: Viewing, output: Output) -> None:
    """Show an instrument and each ticker it has had.

    pit instrument AAPL --as-of 2020-08-28
    """
    import pyarrow as pa

    with session.reading() as store:
        view = viewing.view(store)
        found = view.instrument(symbol)
        details = {name: value for name, value in asdict(found).items() if name not in ("id", "symbol", "symbols")}
        rows = [{"id": found.id, **tenure._asdict(), **details} for tenure in found.symbols]
        types = dict(zip((columns := view.instruments(symbol).to_arrow().schema).names, columns.types, strict=True))
        types |= dict.fromkeys(("start", "end", "listed", "delisted"), pa.date32())
        schema = pa.schema([(name, types[name]) for name in rows[0]], {"ref": view.ref})
        output.write(pa.Table.from_pylist(rows, schema))


def instruments(session: Session, subjects: Subjects, viewing: Viewing, depth: Depth, output: Output) -> None:
    """List some instruments, or all of them.

    --history is the change log: the old value, the new one and the date of each real change.

    pit instruments --universe sp500 --as-of 2020-08-28
    """
    with session.reading() as store:
        view = viewing.view(store)
        named = subjects.symbols or subjects.ids or subjects.universe is not None
        output.write(depth.of(view.instruments(subjects.within(view) if named else None)))
