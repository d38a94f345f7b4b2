"""The jobs that look at what the store holds."""

from typing import Any

import numpy as np

from pit.errors import some
from pit.jobs.work import Done, Work
from pit.quality.scope import Survey
from pit.reference import pins


def run_battery(work: Work, full: bool = False) -> Done:
    return _validated(work, None, full)


def check_futures(work: Work) -> Done:
    """Anew, whether or not they are due."""
    own = [each.instruments[each.is_future[each.instruments]] for each in _survey(work).scopes]
    if not any(map(len, own)):
        return Done("There are no futures.")
    return _validated(work, np.unique(np.concatenate(own)).tolist(), True)


def summarise_coverage(work: Work, last: int = 252) -> Done:
    survey, sentences = _survey(work), []
    view = work.store.as_of(commit=survey.viewpoint.commit.number)
    for scope in survey.scopes:
        work.pause()
        found = (
            view.bars(scope.instruments.tolist(), source=scope.source, interval=scope.interval).last(last).coverage()
        )
        listed = found[found["delisted"].isna()]
        lacking = {
            "with gaps": found[found["gaps"].fillna(0) > 0].sort_values("gaps", ascending=False),
            "with no calendar to tell gaps by": found[found["gaps"].isna()],
            "with no recent bars": listed[listed["bars"] == 0],
            "without actions": found[found["actions"].isin(("never asked", "refused"))],
            "refused": found[found["refused"].notna()],
            "held": found[found["held"].notna()],
        }
        parts = [f"{len(rows):,} {what} ({some(rows['symbol'], 3)})" for what, rows in lacking.items() if len(rows)]
        sentences.append(f"{scope.source} {scope.interval}: {len(found):,} series, {', '.join(parts) or 'complete'}.")
    return Done(" ".join(sentences) or "There are no bars.")


def _survey(work: Work) -> Survey:
    viewpoint = pins.at_commit(work.ledger)
    return Survey(viewpoint, work.index, viewpoint.cutoff)


def _validated(work: Work, instruments: list[int] | None, full: bool) -> Done:
    """A fault in the data is news once, and then waits in the review queue. The job itself has done its work."""

    def failures(findings: Any) -> Any:
        return findings[(findings["status"] == "fail") & findings["decision"].isna()]

    before = failures(work.store.quality.findings(instruments))["id"]
    report = work.store.quality.validate(instruments, full=full)
    after = failures(report.findings)
    new = after[~after["id"].isin(before)]
    news = [f"{check} newly fails for {some(rows['symbol'].unique())}." for check, rows in new.groupby("check")]
    return Done(" ".join([str(report), *news]), news=news)
