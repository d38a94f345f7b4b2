"""Commands that show where an answer came from, and that it still stands."""

from typing import Annotated

import typer

from pit.cli.options import AsOf, Commit, Format, Interval, Output, Source, Symbol, Viewing, argument, option
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import complain, counted, say
from pit.errors import InputError


def trace(
    session: Session,
    symbol: Symbol,
    time: Annotated[str, argument("TIME", "A daily bar's date, or another's start, as in 2020-08-28T13:30Z.")],
    *,
    as_of: AsOf = None,
    commit: Commit = None,
    source: Source = None,
    interval: Interval = None,
    actions: Annotated[bool, option("--actions", None, "Give only the actions after the bar.")] = False,
    checks: Annotated[bool, option("--checks", None, "Give only its datasets' results.")] = False,
    operations: Annotated[bool, option("--operations", None, "Give only its cleaning operations.")] = False,
    output: Output,
) -> None:
    """Trace a bar to the lines that delivered it.

    It shows each value that the bar has had, with its file, line and text; the actions that decode and adjust it;
    and its checks and cleaning operations.

    pit trace AAPL 2020-08-28
    """
    with session.reading() as store:
        found = store.audit.trace(symbol, time, source=source, interval=interval, as_of=as_of, commit=commit)
    parts = [
        part
        for part, wanted in ((found.actions, actions), (found.checks, checks), (found.operations, operations))
        if wanted
    ]
    if len(parts) > 1:
        raise InputError("--actions, --checks and --operations each give another table. Choose one.")
    if parts or output.chosen is not Format.TABLE:
        output.write(parts[0] if parts else found.deliveries)
    else:
        from pit.cli import tables, trace_report

        tables.show(trace_report.lines(found, output.file), output.file)


def verify(
    session: Session,
    digest: Annotated[str | None, option("--digest", "DIGEST", "A line that `pit digest` printed earlier.")] = None,
) -> None:
    """Recompute every hash; exit with 1 on a problem.

    Only a saved digest can show that the ledger's end was cut off, or its chain rewritten.

    pit verify
    pit verify --digest "$(cat digest.txt)"
    """
    with session.reading() as store, progress_bar("Verifying"):
        result = store.audit.verify(digest)
    for problem in result.problems:
        say(problem)
    if not result.ok:
        complain(f"Error: Verification found {counted(len(result.problems), 'problem')}. Restore a backup.")
        raise typer.Exit(1)
    say(f"Verified {counted(result.commits, 'commit')}{'' if digest is None else ' and the digest'}: no problems.")
    say(f"Digest: {result.digest}")


def digest(session: Session, commit: Commit = None) -> None:
    """Print a line that vouches for the whole ledger.

    Keep it where the store's writers cannot change it.

    pit digest > digest.txt
    """
    with session.reading() as store:
        say(store.audit.digest(commit))


def ref(session: Session, viewing: Viewing) -> None:
    """Print a view's ref, which pins it for good.

    Give it to --as-of, so that several commands read the same view.

    pit ref --as-of 2020-08-28
    """
    with session.reading() as store:
        say(viewing.view(store).ref)
