"""`pit health`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pit.cli.options import COLOUR_CODES, Output
from pit.cli.session import Session
from pit.cli.text import say
from pit.cli.wiring import Ask, showing
from pit.reads import upkeep
from pit.reads.options import flag, option

if TYPE_CHECKING:
    from pit.health.report import Report


@showing(upkeep.health)
def health(
    session: Session,
    ask: Ask,
    *,
    check: Annotated[bool, flag("--check", "Exit with 3 if the banner is amber, and 4 if it is red.")] = False,
    forget: Annotated[
        str | None, option("--forget", "SOURCE:SYMBOL", "First stop showing this stream, whose capture has ended.")
    ] = None,
    output: Output,
) -> None:
    if forget is not None:
        with session.writing() as store:
            store.health.forget(forget)
    with session.reading() as store:
        answer = ask(store)
    if output == Output():
        _describe(answer.report, answer.rows)
    else:
        output.write(answer.rows)
    if check:
        raise typer.Exit(COLOUR_CODES[answer.report.banner])


def _describe(report: "Report", rows: Any) -> None:
    """Of the markets, only those that need a look."""
    from pit.health.measures import AMBER, RED, TIERS, UNKNOWN

    say(report.banner.upper())
    for reason in report.reasons:
        say(f"- {reason}")
    if "measure" not in rows:
        needs_a_look = rows[list(TIERS)].isin([AMBER, RED, UNKNOWN]).any(axis=1)
        say(f"Markets that are green or closed: {(~needs_a_look).sum():,} of {len(rows):,}.")
        rows = rows[needs_a_look]
    if len(rows):
        Output().write(rows)
