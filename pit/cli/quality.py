"""Commands that validate, review and gate."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pit.cli.options import COLOUR_CODES, Author, Format, Output
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import complain, say
from pit.cli.wiring import Ask, showing, shown
from pit.reads import quality
from pit.reads.options import Interval, Source, Subjects, Symbol, Viewing, argument, flag, option
from pit.reads.quality import Datasets

if TYPE_CHECKING:
    from pit.quality.operating import Change

Reason = Annotated[str, option("--reason", "TEXT", "Why. It is recorded.")]
DryRun = Annotated[bool, flag("--dry-run", "Show the result, and record nothing.")]
FindingId = Annotated[str, argument("FINDING", "Its id, from `pit quality findings`.")]


def validate(
    session: Session,
    datasets: Datasets,
    *,
    full: Annotated[bool, flag("--full", "Judge every dataset anew, even if it is not due.")] = False,
    dry_run: DryRun = False,
    author: Author = None,
    cluster: Annotated[str | None, option("--cluster", "ADDRESS", "Judge on this Dask scheduler's workers.")] = None,
    output: Output,
) -> None:
    """Check the datasets that are due, and record it.

    It lists the failures; with --format or --output, every result. It exits with 0 if all datasets are clean, 3 if any
    is under review, and 4 if any is quarantined, whether or not it was due.

    pit validate
    pit validate AAPL --full --output results.csv
    """
    with session.writing(dry_run) as store, progress_bar("Validating"):
        report = store.quality.validate(
            **datasets.of(store), full=full, dry_run=dry_run, author=author, cluster=cluster
        )
        states, found = report.states, report.findings
    if output.format or output.file:
        output.write(report.to_arrow())
        complain(str(report))
    else:
        failures = found[(found["status"] == "fail") & (found["decision"] != "dismissed")]
        for row in failures.itertuples():
            say(f"{row.id} {row.symbol} {row.check}: {row.detail}")
        warnings = int((found["status"] == "warn").sum())
        say(f"{report} Warnings: {warnings:,}; see `pit quality findings`." if warnings else str(report))
    if not (states["state"] == "clean").all():
        raise typer.Exit(COLOUR_CODES["red" if (states["state"] == "quarantined").any() else "amber"])


def gate(
    session: Session,
    subjects: Subjects,
    viewing: Viewing,
    *,
    name: Annotated[str | None, option("--name", "NAME", "The research run's.")] = None,
    require_clean: Annotated[bool, flag("--require-clean", "Drop all that is not clean.")] = False,
    stale_after: Annotated[
        str | None, option("--stale-after", "LENGTH", "Alert on a last bar older than this.")
    ] = None,
    source: Source = None,
    interval: Interval = None,
    dry_run: DryRun = False,
    author: Author = None,
    output: Output,
) -> None:
    """Say which series a research run may use.

    It drops those that are quarantined, corrupt or misderived, warns of stale ones, and records the run with its
    view's ref. It exits with 1 if none is left.

    pit gate --universe sp500 --as-of 2020-08-28 --name momentum
    """
    with session.writing(dry_run) as store:
        view = viewing.view(store)
        found = store.quality.gate(
            view,
            subjects.within(view),
            name=name,
            source=source,
            interval=interval,
            require_clean=require_clean,
            stale_after=stale_after,
            dry_run=dry_run,
            author=author,
        )
    output.write(found.to_arrow())


@showing(quality.findings)
def findings(session: Session, ask: Ask, output: Output) -> None:
    with session.reading() as store:
        found: Any = ask(store).rows
    if output.chosen is not Format.TABLE or output.file:
        output.write(found)
        return
    for row in found.fillna({"fix": "", "advice": "", "decision": ""}).itertuples():
        notes = filter(None, (row.status, row.decision, "reference data" if row.fault == "reference" else ""))
        say(f"{row.id} {row.symbol} ({row.source} {row.interval}) {row.check}: {', '.join(map(str, notes))}")
        for line in filter(None, (row.detail, row.fix and f"Fix: {row.fix}", row.advice)):
            say(f"  {line}")
    if found.empty:
        say("There are no findings. `pit quality states` shows what has been validated.")


def show_change(session: Session, change: "Change") -> None:
    session.report(str(change))
    if change.number is None and session.batched is None:
        Output().write(change.to_arrow())


def preview(session: Session, finding: FindingId) -> None:
    """Show what a finding's fix would do.

    pit quality preview 0123456789ab
    """
    with session.reading() as store:
        show_change(session, store.quality.preview(finding))


def fix(
    session: Session,
    finding: FindingId,
    reason: Annotated[str | None, option("--reason", "TEXT", "Default: what was found.")] = None,
    author: Author = None,
) -> None:
    """Apply a finding's fix, and validate again.

    pit quality fix 0123456789ab
    """
    with session.writing() as store:
        session.report(str(store.quality.fix(finding, reason=reason, author=author)))


def fix_all(
    session: Session,
    symbols: Annotated[list[str], argument("SYMBOL", "Tickers or futures roots.")],
    source: Source = None,
    interval: Interval = None,
    author: Author = None,
) -> None:
    """Apply the fix of each failure that has one.

    pit quality fix-all AAPL
    """
    with session.writing() as store:
        changes = store.quality.fix_all(symbols, source=source, interval=interval, author=author)
    for line in list(map(str, changes)) or ["No failure has a fix."]:
        session.report(line)


def dismiss(session: Session, finding: FindingId, reason: Reason, author: Author = None) -> None:
    """Say that the data is right, until it changes.

    pit quality dismiss 0123456789ab --reason "The exchange confirms it"
    """
    with session.writing() as store:
        session.report(f"Dismissed. Its dataset is {store.quality.dismiss(finding, reason=reason, author=author)}.")


def confirm(
    session: Session,
    finding: FindingId,
    reason: Reason,
    mark: Annotated[str | None, option("--mark", "MARK", "corrupt or misderived. Default: by the check.")] = None,
    author: Author = None,
) -> None:
    """Say that a fault is real, and quarantine its dataset.

    pit quality confirm 0123456789ab --reason "The feed froze"
    """
    said: Any = mark
    with session.writing() as store:
        state = store.quality.confirm(finding, reason=reason, mark=said, author=author)
    session.report(f"Confirmed. Its dataset is {state}.")


def reopen(session: Session, finding: FindingId, reason: Reason, author: Author = None) -> None:
    """Take back a dismissal or a confirmation.

    pit quality reopen 0123456789ab --reason "Dismissed by mistake"
    """
    with session.writing() as store:
        session.report(f"Reopened. Its dataset is {store.quality.reopen(finding, reason=reason, author=author)}.")


def mark(
    session: Session,
    symbol: Symbol,
    mark: Annotated[str, argument("MARK", "corrupt, misderived, or none to take it off.")],
    reason: Reason,
    source: Source = None,
    interval: Interval = None,
    author: Author = None,
) -> None:
    """Keep a dataset from research, whatever the checks say.

    pit quality mark AAPL corrupt --reason "Another company's prices"
    pit quality mark AAPL none --reason "The vendor sent it again"
    """
    said: Any = None if mark == "none" else mark
    with session.writing() as store:
        store.quality.mark(symbol, said, reason=reason, source=source, interval=interval, author=author)
    session.report(f"{symbol} is marked {mark}." if said else f"{symbol} is no longer marked.")


COMMANDS = (
    shown(quality.checks),
    shown(quality.results),
    findings,
    shown(quality.states),
    shown(quality.history),
    preview,
    fix,
    fix_all,
    dismiss,
    confirm,
    reopen,
    mark,
    shown(quality.runs),
)
