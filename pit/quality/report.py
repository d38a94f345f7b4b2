"""Results, findings and states as tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.quality.findings import Fix
from pit.quality.promotion import Decisions, decision_on, is_dismissed, open_failures, standings
from pit.quality.registry import Entry
from pit.quality.scope import Scope, Survey
from pit.quality.verdict import FAIL, SHORT, SKIP, STATUSES, Found, Verdict
from pit.reference.verdicts import DECISIONS, standing
from pit.results import frame_of, table_of

DATASET = {"symbol": "text", "source": "text", "interval": "text"}
_RESULTS = {
    "check": "text",
    "status": "text",
    "detail": "text",
    "level": "text",
    "bars": "int",
    "first": "moment",
    "last": "moment",
}
_FINDINGS = {
    "id": "text",
    "symbol": "text",
    "check": "text",
    "status": "text",
    "detail": "text",
    "fix": "text",
    "advice": "text",
    "level": "text",
    "fault": "text",
    "decision": "text",
    "bars": "int",
    "first": "moment",
    "last": "moment",
    "source": "text",
    "interval": "text",
    "pin": "int",
}
_STATES = {
    **DATASET,
    "state": "text",
    "held": "text",
    "reason": "text",
    "due": "bool",
    "failures": "int",
    "warnings": "int",
    "run": "int",
    "pin": "int",
}


def extent(findings: Sequence[Found]) -> tuple[int | None, int | None]:
    labels = [label for each in findings if each.spans for label in (each.spans[0][0], each.spans[-1][1])]
    return min(labels, default=None), max(labels, default=None)


@dataclass(frozen=True)
class Report(results.Result):
    """`to_pandas()` has a row for each dataset and check."""

    _survey: Survey
    _datasets: list[tuple[Scope, list[int], dict[int, Verdict]]]
    judged: int = 0  # how many of them were due
    commit: int | None = None  # that recorded the run, if there was anything to record
    _carried: Decisions = field(default_factory=dict)  # by the run, from findings that had other ids

    @property
    def ok(self) -> bool:
        """Whether every dataset is clean."""
        return bool((self.states["state"] == "clean").all())

    def __bool__(self) -> bool:
        return self.ok

    @property
    def _decisions(self) -> Decisions:
        return {**standing(self._survey.knowledge.snapshot, DECISIONS), **self._carried}

    def _verdicts(self) -> list[tuple[Scope, Verdict]]:
        found = [(scope, verdicts[each]) for scope, own, verdicts in self._datasets for each in own if each in verdicts]
        return sorted(found, key=lambda each: each[0].symbols[each[1].instrument])

    def to_arrow(self) -> pa.Table:
        verdicts, decisions = self._verdicts(), self._decisions
        # Nearly all rows say the same few things, so each is made once.
        said: dict[tuple[Any, ...], int] = {}
        plain: dict[tuple[int, str], list[int]] = {}
        places, counts = list[int](), list[int]()
        for _, verdict in verdicts:
            if (key := (id(verdict.battery), verdict.statuses)) not in plain:
                plain[key] = [said.setdefault(row, len(said)) for row in map(_plain, verdict.battery, verdict.statuses)]
            own = dict(zip((each.name for each in verdict.battery), plain[key], strict=True))
            for check in dict.fromkeys(each.check for each in verdict.findings):
                summary = _summary([each for each in verdict.findings if each.check == check], decisions)
                own[check] = said.setdefault(summary, len(said))
            places += own.values()
            counts.append(len(own))
        checks = table_of(_RESULTS, said).take(pa.array(places, pa.int64()))
        rows = [(scope.symbols[each.instrument], scope.source, scope.interval, each.pin) for scope, each in verdicts]
        owners = np.arange(len(rows)).repeat(np.array(counts, np.int64))
        datasets = table_of(DATASET | {"pin": "int"}, rows).take(owners)
        columns = {name: each[name] for each in (checks, datasets) for name in each.column_names}
        return results.to_table({"symbol": columns["symbol"]} | columns, self._survey.viewpoint.ref)

    @property
    def findings(self) -> pd.DataFrame:
        """A row for each thing found, with its id and the fix that it proposes."""
        decisions = self._decisions
        rows = (_finding(scope, each, found, decisions) for scope, each in self._verdicts() for found in each.findings)
        return frame_of(_FINDINGS, rows, self._survey.viewpoint.ref)

    @property
    def states(self) -> pd.DataFrame:
        """A row for each dataset: unclean, cleaning, clean or quarantined, and why."""
        rows, decisions = [], self._decisions
        for scope, own, verdicts in self._datasets:
            for instrument, now in zip(own, standings(scope, own, verdicts, decisions), strict=True):
                tally: tuple[int | None, ...] = (None,) * 4
                if (verdict := verdicts.get(instrument)) is not None:
                    warnings = sum(not each.fails for each in verdict.findings)
                    tally = len(open_failures(verdict, decisions)), warnings, verdict.run or None, verdict.pin
                rows.append((scope.symbols[instrument], scope.source, scope.interval, *now, *tally))
        return frame_of(_STATES, sorted(rows, key=lambda row: row[:3]), self._survey.viewpoint.ref)

    def __str__(self) -> str:
        states = self.states["state"].value_counts()
        tally = ", ".join(
            f"{count:,} {'under review' if state == 'cleaning' else state}" for state, count in states.items()
        )
        return f"Judged {self.judged:,} of {int(states.sum()):,} datasets: {tally or 'there are none'}."

    def __repr__(self) -> str:
        return f"<pit validation. {self}>"


def _finding(scope: Scope, verdict: Verdict, found: Found, decisions: Decisions) -> list[Any]:
    first, last = extent([found])
    row = found._asdict() | {
        "symbol": scope.symbols[verdict.instrument],
        "status": "fail" if found.fails else "warn",
        "fix": found.fix and str(Fix(*found.fix)),
        "fault": "reference" if found.reference else "bars",
        "decision": getattr(decision_on(found, decisions), "decision", None),
        "first": first,
        "last": last,
        "source": scope.source,
        "interval": scope.interval,
        "pin": verdict.pin,
    }
    return [row[name] for name in _FINDINGS]


def _plain(entry: Entry, letter: str) -> tuple[Any, ...]:
    details = {SKIP: f"It needs {entry.needs}.", SHORT: f"It needs {entry.least} bars."}
    return entry.name, STATUSES[letter], details.get(letter, "Nothing found."), entry.level, 0, None, None


def _summary(findings: list[Found], decisions: Decisions) -> tuple[Any, ...]:
    """A failure that has been dismissed only warns."""
    dismissed = partial(is_dismissed, decisions=decisions)
    findings = sorted(findings, key=lambda each: not each.fails or dismissed(each))
    worst, more = findings[0], f" ({len(findings) - 1:,} more findings.)" * (len(findings) > 1)
    status = STATUSES[FAIL] if worst.fails and not dismissed(worst) else "warn"
    detail = f"{'Dismissed: ' * dismissed(worst)}{'Reference data: ' * worst.reference}{worst.detail}{more}"
    return worst.check, status, detail, worst.level, sum(each.bars for each in findings), *extent(findings)
