"""Commands about any answer: what is behind it, why it changed, and the evidence for it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pit
from pit.cli.options import Adjusted, AsOf, Commit, Interval, Output, Source, Subjects, Viewing, argument, option
from pit.cli.prices import Raw, Resample, Span, finished
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import counted, say

if TYPE_CHECKING:
    from pit.results import Query

Kind = Annotated[str | None, option("--kind", "KIND", "bars (the default), members, actions, rates, terms...")]


class Part(StrEnum):
    DELIVERIES = "deliveries"
    ROWS = "rows"
    ASSUMED = "assumed"
    MEMBERS = "members"
    ACTIONS = "actions"
    CHECKS = "checks"
    OPERATIONS = "operations"
    DECLARATIONS = "declarations"


@dataclass(frozen=True)
class Question:
    """With the subjects and the span, a query of any kind."""

    kind: Kind = None
    adjusted: Adjusted = None
    resample: Resample = None
    raw: Raw = False

    def query(self, view: "pit.View", subjects: Subjects, span: Span) -> "Query":
        from pit.audit.questions import of_kind

        if self.kind in (None, "bars"):
            return finished(span.query(view, subjects), self.adjusted, self.resample, self.raw)
        if self != Question(self.kind) or span != Span(span.start, span.end, source=span.source):
            raise pit.InputError(f"Of the options that narrow bars, {self.kind} take only --start, --end and --source.")
        return of_kind(view, str(self.kind), subjects.within(view), span.source, span.start, span.end)


def lineage(
    session: Session,
    subjects: Subjects,
    viewing: Viewing,
    span: Span,
    question: Question,
    *,
    part: Annotated[Part | None, option("--part", "PART", f"One table in full: {', '.join(Part)}.")] = None,
    output: Output,
) -> None:
    """List all that is behind an answer.

    It takes the options of `pit bars`, and gives the deliveries, lists, actions, checks, operations and declarations.

    pit lineage --universe sp500 --as-of 2020-08-28 --last 252
    pit lineage AAPL --as-of 2020-08-28 --last 5 --part rows
    """
    with session.reading() as store:
        found = question.query(viewing.view(store), subjects, span).lineage()
        output.write(found.to_pandas() if part is None else getattr(found, part))


def history(
    session: Session,
    subject: Annotated[str, argument("SUBJECT", "A ticker, a series, a root or a calendar.")],
    time: Annotated[str | None, argument("TIME", "The date or the start that the fact is about.")] = None,
    *,
    kind: Kind = None,
    universe: Annotated[str | None, option("--universe", "NAME", "Its membership of this universe.")] = None,
    as_of: AsOf = None,
    commit: Commit = None,
    source: Source = None,
    interval: Interval = None,
    output: Output,
) -> None:
    """List one fact's revisions.

    A ticker means one of its bars, or with no time its record. A series means its rates.

    pit history AAPL 2020-08-28
    pit history AAPL 2020-08-31 --kind actions
    pit history AAPL --universe sp500
    """
    with session.reading() as store:
        narrowing: dict[str, Any] = {"kind": kind, "source": source, "interval": interval, "universe": universe}
        output.write(store.audit.history(subject, time, as_of=as_of, commit=commit, **narrowing))


def diff(
    session: Session,
    old: Annotated[str, argument("OLD", "A ref, a commit's number, a tag, or a time to be as of.")],
    new: Annotated[str, argument("NEW", "Likewise; or `head`, for OLD's time at the latest commit.")],
    subjects: Subjects,
    span: Span,
    question: Question,
    *,
    values: Annotated[bool, option("--values", None, "Give each value that differs.")] = False,
    output: Output,
) -> None:
    """Say where two views differ, and why.

    It takes the options of `pit bars`. With no symbol and no universe, it compares the whole store.

    pit diff 1 head
    pit diff 2020-08-28 2020-08-31 AAPL --start 2020-08-27 --values
    """
    whole = subjects == Subjects() and span == Span() and question == Question()
    with session.reading() as store, progress_bar("Comparing"):
        ask = None if whole else lambda view: question.query(view, subjects, span)
        found = store.audit.diff(old, None if new == "head" else new, ask)
    output.write(found.values if values else found.to_pandas())


def evidence(
    session: Session,
    subjects: Subjects,
    viewing: Viewing,
    span: Span,
    question: Question,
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
    named: list[str | int] = [*(subjects.symbols or []), *(subjects.ids or [])]
    narrowed = question != Question() or span != Span(source=span.source, interval=span.interval)
    if bar is not None and (len(named) != 1 or subjects.universe or narrowed):
        raise pit.InputError("--bar is of one symbol, and takes no other narrowing than --source and --interval.")
    with session.reading() as store, progress_bar("Gathering"):
        view = viewing.view(store)
        subject: Any = (
            question.query(view, subjects, span)
            if bar is None
            else store.audit.trace(named[0], bar, source=span.source, interval=span.interval, as_of=view.ref)
        )
        made = store.audit.evidence(subject, file, digest=digest)
    say(f"Wrote {made.path}, with {counted(made.deliveries, 'delivery', 'deliveries')}, as of {made.ref}.")
    say(f"Digest: {made.digest}")
    say(f"Bundle: {made.hash}")
