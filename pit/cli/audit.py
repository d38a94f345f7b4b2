"""Commands that show where an answer came from, and that it still stands."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pit
from pit.cli.options import Format, Output
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import complain, say
from pit.cli.wiring import Ask, showing
from pit.errors import InputError, counted
from pit.reads import audit
from pit.reads.audit import Question
from pit.reads.options import Commit, Viewing, flag, option
from pit.reads.prices import Span, Treatment

if TYPE_CHECKING:
    from pit.audit.verify import Verification


@showing(audit.trace)
def trace(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store:
        answer = ask(store)
    if answer.report is not None and output.chosen is Format.TABLE:
        from pit.cli import tables, trace_report

        tables.show(trace_report.lines(answer.report, output.file), output.file)
    else:
        output.write(answer.rows)


@showing(audit.diff)
def diff(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store, progress_bar("Comparing"):
        answer = ask(store)
    output.write(answer.rows)


def evidence(
    session: Session,
    question: Question,
    viewing: Viewing,
    *,
    file: Annotated[Path, option("--output", "FILE", "The zip to write.")],
    bar: Annotated[str | None, option("--bar", "TIME", "Of this one bar, with every revision of it.")] = None,
    digest: Annotated[str | None, option("--digest", "DIGEST", "Run the chain on to this later digest.")] = None,
) -> None:
    """Export the evidence for a bar or a query.

    The zip has the deliveries, revisions and chain, and a report. `pit verify --evidence` checks it with no database.

    pit evidence AAPL --bar 2020-08-28 --output bar.zip
    pit evidence --universe sp500 --as-of 2020-08-28 --last 5 --output week.zip
    """
    named, source, interval = question.subjects.named, question.span.source, question.span.interval
    plain = Question(replace(question.subjects, universe=None), Span(source=source, interval=interval), Treatment())
    if bar is not None and (len(named) != 1 or question != plain):
        raise InputError("--bar is of one symbol, and takes no other narrowing than --source and --interval.")
    with session.reading() as store, progress_bar("Gathering"):
        view = viewing.view(store)
        if bar is None:
            made = store.audit.evidence(question.query(view), file, digest=digest)
        else:
            traced = store.audit.trace(named[0], bar, source=source, interval=interval, as_of=view.ref)
            made = store.audit.evidence(traced, file, digest=digest)
    say(f"Wrote {made.path}, with {counted(made.deliveries, 'delivery', 'deliveries')}, as of {made.ref}.")
    say(f"Digest: {made.digest}")
    say(f"Bundle: {made.hash}")


def verify(
    session: Session,
    digest: Annotated[str | None, option("--digest", "DIGEST", "A line that `pit digest` printed earlier.")] = None,
    incremental: Annotated[bool, flag("--incremental", "Check only the commits after the digest's.")] = False,
    deep: Annotated[bool, flag("--deep", "Also read each delivery again, and compare its rows.")] = False,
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
