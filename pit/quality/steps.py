"""A dataset's promotion, step by step; and the checks that bear on one bar."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pit.arrays import Array
from pit.quality.log import described
from pit.quality.report import DATASET, Report
from pit.quality.scope import Scope, Survey
from pit.quality.verdict import runs_of_feed, standing_verdicts, verdicts_in
from pit.reference import operations
from pit.reference.deliveries import FeedName
from pit.reference.verdicts import DECISIONS, HOLDS
from pit.results import frame_of

_FORMS = DATASET | {"commit": "int", "recorded_at": "moment", "state": "text", "author": "text", "why": "text"}


def promotion_history(survey: Survey, datasets: list[tuple[Scope, Array]]) -> pd.DataFrame:
    rows = [
        (scope.symbols[instrument], scope.source, scope.interval, row.commit, row.known_at, state, row.author, why)
        for scope, instruments in datasets
        for instrument, row, state, why in _steps(scope, set(instruments.tolist()))
    ]
    return frame_of(_FORMS, sorted(rows, key=lambda row: row[:5]), survey.viewpoint.ref)


def _steps(scope: Scope, wanted: set[int]) -> Iterator[tuple[int, Any, str | None, str]]:
    knowledge = scope.survey.knowledge
    for run in runs_of_feed(knowledge.snapshot, scope.feed.name):
        for verdict in verdicts_in(knowledge.snapshot, run):
            if verdict.run == run.run and verdict.instrument in wanted:
                before, during, after = verdict.steps.split()
                failed = ", ".join(dict.fromkeys(each.check for each in verdict.findings if each.fails))
                if before == "unclean":
                    yield verdict.instrument, run, before, "It was new, or had changed"
                yield verdict.instrument, run, during, f"Run {run.run}, of commit {verdict.pin}"
                yield verdict.instrument, run, after, f"Findings of {failed}" if failed else "No check failed"
    for kind, step_of in ((operations.KIND, _operation), (DECISIONS, _decision), (HOLDS, _mark)):
        for row in knowledge.snapshot.rows(kind.table):
            instrument = int(knowledge.identity.canonical[row.instrument])
            is_wanted = instrument in wanted and (row.source, row.interval) == (scope.source, scope.interval)
            if is_wanted and (kind is not HOLDS or row.origin == "curator"):  # the checks' own holds are their runs'
                state, what = step_of(row)
                yield instrument, row, state, f"{what}: {row.reason}"


def _operation(row: Any) -> tuple[str | None, str]:
    state, verb = ("unclean", "Undo operation") if row.undone else ("cleaning", "Operation")
    return state, f"{verb} {row.number}, {described(row)}"


def _decision(row: Any) -> tuple[str | None, str]:
    return row.state, f"Finding {row.finding} is {row.decision}"


def _mark(row: Any) -> tuple[str | None, str]:
    return ("quarantined", f"Marked {row.status}") if row.status else (None, "Unmarked")


def checks_on(survey: Survey, feeds: list[FeedName], instrument: int, label: int) -> pd.DataFrame:
    """The standing result of each check. `this_bar` says whether a finding is about the bar."""
    snapshot = survey.knowledge.snapshot
    scopes = [each for each in survey.scopes if each.feed.name in feeds and each.has[instrument]]
    datasets = [(scope, [instrument], standing_verdicts(snapshot, scope.feed.name)) for scope in scopes]
    about = {
        (scope.source, scope.interval, found.check): found.detail
        for scope, _, verdicts in datasets
        for found in (verdicts[instrument].findings if instrument in verdicts else ())
        if any(first <= label <= last for first, last in found.spans)
    }
    frame = Report(survey, datasets).to_pandas()
    own = [about.get(key) for key in zip(frame["source"], frame["interval"], frame["check"], strict=True)]
    frame["this_bar"] = np.array([each is not None for each in own], bool)
    for at, detail in enumerate(own):
        if detail is not None and detail not in frame.loc[at, "detail"]:  # type: ignore[operator]
            frame.loc[at, "detail"] = detail
    return frame[["check", "status", "this_bar", "detail", "source", "interval", "pin"]]
