"""Reads about any answer: what is behind it, and why it changed."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import pit
from pit.errors import only_one
from pit.reads import Answer, stamped
from pit.reads.options import (
    AsOf,
    Commit,
    Interval,
    Source,
    Subjects,
    Symbol,
    Viewing,
    argument,
    flag,
    option,
)
from pit.reads.prices import Span, Treatment

if TYPE_CHECKING:
    from pit.columns import Result
    from pit.reads.limits import Limits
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
    """A query of any kind."""

    subjects: Subjects
    span: Span
    treatment: Treatment
    kind: Kind = None

    @property
    def is_blank(self) -> bool:
        return self == Question(Subjects(), Span(), Treatment())

    def query(self, view: "pit.View", limits: "Limits | None" = None) -> "Query":
        """Its rows are all worked out in memory, whatever the format."""
        from pit.audit.questions import of_kind

        span = self.span
        if self.kind is None or self.kind == "bars":
            bars = self.treatment.of(span.query(view, self.subjects))
            if limits:
                limits.rows(bars.size().bars)
            return bars
        if self.treatment != Treatment() or span != Span(span.start, span.end, source=span.source):
            raise pit.InputError(f"Of the options that narrow bars, {self.kind} take only start=, end= and source=.")
        query = of_kind(view, self.kind, self.subjects.within(view), span.source, span.start, span.end)
        if limits:
            limits.records(view.commit, self.kind, span.source, self.subjects.symbols)
        return query


def trace(
    store: "pit.Store",
    symbol: Symbol,
    time: Annotated[str, argument("TIME", "A daily bar's date, or another's start, as in 2020-08-28T13:30Z.")],
    *,
    as_of: AsOf = None,
    commit: Commit = None,
    source: Source = None,
    interval: Interval = None,
    actions: Annotated[bool, flag("--actions", "Give only the actions after the bar.")] = False,
    checks: Annotated[bool, flag("--checks", "Give only its datasets' results.")] = False,
    operations: Annotated[bool, flag("--operations", "Give only its cleaning operations.")] = False,
) -> Answer:
    """Trace a bar to the lines that delivered it.

    It shows each value that the bar has had, with its file, line and text; the actions that decode and adjust it;
    and its checks and cleaning operations.

    pit trace AAPL 2020-08-28
    """
    part = only_one(actions=actions, checks=checks, operations=operations)
    found = store.audit.trace(symbol, time, source=source, interval=interval, as_of=as_of, commit=commit)
    return Answer(stamped(getattr(found, part or "deliveries"), found.ref), report=None if part else found)


def lineage(
    store: "pit.Store",
    limits: "Limits | None",
    question: Question,
    viewing: Viewing,
    *,
    part: Annotated[Part | None, option("--part", "PART", f"One table in full: {', '.join(Part)}.")] = None,
) -> "Result":
    """List all that is behind an answer.

    It takes the options of `pit bars`, and gives the deliveries, lists, actions, checks, operations and declarations.

    pit lineage --universe sp500 --as-of 2020-08-28 --last 252
    pit lineage AAPL --as-of 2020-08-28 --last 5 --part rows
    """
    found = question.query(viewing.view(store), limits).lineage()
    return found.to_pandas() if part is None else stamped(getattr(found, part), found.ref)


def history(
    store: "pit.Store",
    subject: Annotated[str, argument("SUBJECT", "A ticker, a series, a root or a calendar.")],
    time: Annotated[str | None, argument("TIME", "The date or the start that the fact is about.")] = None,
    *,
    kind: Kind = None,
    universe: Annotated[str | None, option("--universe", "NAME", "Its membership of this universe.")] = None,
    as_of: AsOf = None,
    commit: Commit = None,
    source: Source = None,
    interval: Interval = None,
) -> "Result":
    """List one fact's revisions.

    A ticker means one of its bars, or with no time its record. A series means its rates.

    pit history AAPL 2020-08-28
    pit history AAPL 2020-08-31 --kind actions
    pit history AAPL --universe sp500
    """
    return store.audit.history(
        subject, time, kind=kind, source=source, interval=interval, universe=universe, as_of=as_of, commit=commit
    )


def diff(
    store: "pit.Store",
    limits: "Limits | None",
    old: Annotated[str, argument("OLD", "A ref, a commit's number, a tag, or a time to be as of.")],
    new: Annotated[str, argument("NEW", "Likewise; or `head`, for the same time at the latest commit.")] = "head",
    *,
    question: Question,
    values: Annotated[bool, flag("--values", "Give each value that differs.")] = False,
) -> Answer:
    """Say where two views differ, and why.

    It takes the options of `pit bars`. With no symbol and no universe, it compares the whole store.

    pit diff 1
    pit diff 2020-08-28 2020-08-31 AAPL --start 2020-08-27 --values
    """
    from pit.reads.limits import TooLargeError

    refusals = []

    def ask(view: "pit.View") -> "Query":
        try:
            return question.query(view, limits)
        except TooLargeError as error:  # a diff would give it as the reason why the views differ
            refusals.append(error)
            raise

    if limits and question.is_blank:
        limits.whole_store()
    found = store.audit.diff(old, None if new == "head" else new, None if question.is_blank else ask)
    if refusals:
        raise refusals[0]
    return Answer(stamped(found.values if values else found.to_pandas(), found.new), {"old": found.old})
