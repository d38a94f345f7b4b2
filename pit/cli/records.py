"""Reads of records whose commands do more than write a table."""

import typer

from pit.cli.options import Output
from pit.cli.session import Session
from pit.cli.text import say
from pit.cli.wiring import Ask, showing
from pit.reads import records


@showing(records.calendar)
def calendar(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store:
        answer = ask(store)
    if (status := answer.report) and output == Output():
        say(status)
    else:
        output.write(answer.rows)


@showing(records.forecasts)
def forecasts(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store:
        rows, _, any_stale = ask(store)
    output.write(rows)
    if any_stale:
        raise typer.Exit(1)
