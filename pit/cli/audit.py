"""Commands that show where an answer came from, and that it still stands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pit
from pit.cli.options import AsOf, Commit, Format, Interval, Output, Source, Symbol, Viewing, argument, option
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import complain, counted, say
from pit.errors import InputError

if TYPE_CHECKING:
    from pit.audit.verify import Verification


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
    incremental: Annotated[bool, option("--incremental", None, "Check only the commits after the digest's.")] = False,
    deep: Annotated[bool, option("--deep", None, "Also read each delivery again, and compare its rows.")] = False,
    evidence: Annotated[Path | None, option("--evidence", "FILE", "Check this bundle, and no store.")] = None,
) -> None:
    """Recompute every hash; exit with 1 on a problem.

    Only a saved digest can show that the ledger's end was cut off, or its chain rewritten.

    pit verify
    pit verify --digest "$(cat digest.txt)"
    pit verify --digest "$(cat digest.txt)" --incremental
    pit verify --deep
    """
    if evidence is not None:
        if incremental or deep:
            raise InputError("--incremental and --deep are about a store. Give --evidence with --digest alone.")
        _verify_evidence(evidence, digest)
        return
    with session.reading() as store, progress_bar("Verifying"):
        result = store.audit.verify(digest, incremental=incremental, deep=deep)
    report_verification(result, incremental)


def _verify_evidence(file: Path, digest: str | None) -> None:
    result = pit.verify_evidence(file, digest)
    for problem in result.problems:
        say(problem)
    if not result.ok:
        complain(f"Error: {file} is not sound evidence: {counted(len(result.problems), 'problem')}.")
        raise typer.Exit(1)
    say(f"Verified {file}{' against the digest' if digest else ''}: {result.title}, as of {result.ref}.")
    say(f"Digest: {result.digest}")
    say(f"Bundle: {result.hash}")
    if digest is None:
        complain("Warning: Anyone can make a bundle that agrees with itself. Give --digest, with one that you trust.")


def report_verification(result: "Verification", incremental: bool = False) -> None:
    for problem in result.problems:
        say(problem)
    if not result.ok:
        where = "" if result.commit_at_fault is None else f" The first commit at fault is {result.commit_at_fault}."
        advice = "" if result.ledger_ok else " Restore a backup."
        complain(f"Error: Verification found {counted(len(result.problems), 'problem')}.{where}{advice}")
        raise typer.Exit(1)
    against = "" if result.digest_status is None else " after the digest" if incremental else " and the digest"
    say(f"Verified {counted(result.commits, 'commit')}{against}: no problems.")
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
