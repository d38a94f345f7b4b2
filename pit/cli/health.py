"""`pit health` and `pit splice`."""

from typing import Annotated

import typer

import pit
from pit.cli.define import Sides
from pit.cli.options import COLOUR_CODES, Output, Subjects, Viewing, argument, option, pairs
from pit.cli.session import Session
from pit.cli.text import say
from pit.cli.wiring import add_commands


def health(
    session: Session,
    subjects: Subjects,
    *,
    now: Annotated[str | None, option("--now", "TIME", "Judge as at this time. Default: the present.")] = None,
    settings: Annotated[
        list[str] | None, option("--set", "NAME=NUMBER", "A threshold, as in stale_hours=72. May be repeated.")
    ] = None,
    measures: Annotated[bool, option("--measures", None, "A row for each measure, not for each market.")] = False,
    check: Annotated[bool, option("--check", None, "Exit with 3 if the banner is amber, and 4 if it is red.")] = False,
    forget: Annotated[
        str | None, option("--forget", "SOURCE:SYMBOL", "First stop showing this stream, whose capture has ended.")
    ] = None,
    output: Output,
) -> None:
    """Show how history, blends and streams stand.

    It gives the banner, its reasons, and each market that needs a look. Markets that are named show every measure.
    With --format or --output, it gives all of the table and nothing else.

    pit health
    pit health AAPL --now 2020-08-31T15:00Z --set stale_hours=72
    """
    limits = {name: _number(name, text) for name, text in pairs(settings, "--set", "stale_hours=72").items()}
    if forget is not None:
        with session.writing() as store:
            store.health.forget(forget)
    for name in limits.keys() & {"now", "symbols"}:
        raise pit.InputError(f"--set {name}= is not a threshold. See docs/health.md.")
    with session.reading() as store:
        named = subjects.within(store.as_of(now)) if subjects != Subjects() else None
        report = store.health.report(named, now, **limits)
    whole = measures or bool(subjects.symbols or subjects.ids)
    table = report.to_pandas() if whole else report.markets()
    if output == Output():
        say(report.banner.upper())
        for reason in report.reasons:
            say(f"- {reason}")
        if not whole:
            count, table = len(table), table[table.iloc[:, 3:].isin(["amber", "red", "unknown"]).any(axis=1)]
            say(f"Markets that are green or closed: {count - len(table):,} of {count:,}.")
    if len(table) or output != Output():
        output.write(table)
    if check and COLOUR_CODES[report.banner]:
        raise typer.Exit(COLOUR_CODES[report.banner])


def splice(
    session: Session,
    name: Annotated[str, argument("NAME", "One that was defined; or any, with --history and --tail.")],
    sides: Sides,
    viewing: Viewing,
    output: Output,
) -> None:
    """Show how a splice's join stands.

    Its bars are read with `pit bars NAME`.

    pit splice AAPL.live --history AAPL --tail AAPL.CFD --as-of 2020-08-31
    """
    with session.reading() as store:
        output.write(viewing.view(store).splice(name, **sides.given()).to_arrow())


def _number(name: str, text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise pit.InputError(f"--set {name}={text} is not a number. Write one such as 72 or 0.05.") from None


def add_to(app: typer.Typer) -> None:
    add_commands(app, health, splice)
