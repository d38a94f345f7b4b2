"""From results and decisions to a dataset's state, and the holds that reads and the gate obey."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from pit.errors import some
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.quality.scope import Scope
from pit.quality.verdict import Found, Verdict, next_run, put_verdicts, standing_verdicts
from pit.reference.verdicts import DECISIONS, HOLDS, bound_by, record, relatives_of, standing

Decisions = Mapping[tuple[Any, ...], Any]


class Standing(NamedTuple):
    state: str
    held: str | None
    reason: str | None
    due: bool = False


def decision_on(found: Found, decisions: Decisions) -> Any:
    row = decisions.get((found.id,))
    return None if row is None or row.decision == "reopened" else row


def is_dismissed(found: Found, decisions: Decisions) -> bool:
    return getattr(decision_on(found, decisions), "decision", None) == "dismissed"


def open_failures(verdict: Verdict, decisions: Decisions) -> list[Found]:
    return [each for each in verdict.findings if each.fails and not is_dismissed(each, decisions)]


def outcome(verdict: Verdict, decisions: Decisions) -> Standing:
    if not (failures := open_failures(verdict, decisions)):
        return Standing("clean", None, None)
    for found in failures:
        if (row := decision_on(found, decisions)) is not None:
            return Standing("quarantined", row.decision, f"{found.check}, confirmed: {row.reason}")
    if grave := dict.fromkeys(each.check for each in failures if each.level == "bar"):
        return Standing("quarantined", "quarantined", f"it fails {some(grave)}")
    return Standing("cleaning", None, f"under review for {some(dict.fromkeys(each.check for each in failures))}")


def standings(
    scope: Scope,
    instruments: Iterable[int],
    verdicts: Mapping[int, Verdict] | None = None,
    decisions: Decisions | None = None,
) -> list[Standing]:
    """At the scope's pin. A hold outlasts new bars: only a run, or a person, lifts it."""
    snapshot, log = scope.survey.knowledge.snapshot, scope.stock.operations
    verdicts = standing_verdicts(snapshot, scope.feed.name) if verdicts is None else verdicts
    decisions = standing(snapshot, DECISIONS) if decisions is None else decisions
    found = []
    for instrument in instruments:
        verdict, hold = verdicts.get(instrument), scope.stock.holds.get(instrument)
        due = verdict is None or bool(verdict.basis.data != scope.data[instrument])
        if hold is not None and (due or hold.origin == "curator"):
            found.append(Standing("quarantined", hold.status, hold.reason, due))
        elif verdict is not None and not due:
            found.append(outcome(verdict, decisions))
        elif log is not None and any(verdict is None or row.commit > verdict.pin for row in log.rows(instrument)):
            found.append(Standing("cleaning", None, "it has not been validated since it was cleaned", True))
        else:
            reason = "it has never been validated" if verdict is None else "it has changed since it was validated"
            found.append(Standing("unclean", None, reason, True))
    return found


def promote(writer: Writer, judged: Mapping[Scope, list[Verdict]], author: str) -> dict[Scope, list[Verdict]]:
    """Record one run. The verdicts come back with its number and their steps.

    A dataset that another run has meanwhile judged, at a later commit, keeps that run's verdict and hold.
    """
    run, stamped, count = next_run(writer.snapshot()), {}, 0
    for scope, verdicts in judged.items():
        latest = standing_verdicts(writer.snapshot(), scope.feed.name)
        current = [each for each in verdicts if latest.get(each.instrument, each).pin <= each.pin]
        recorded = _record(writer, scope, current, run, author) if current else {}
        stamped[scope] = [recorded.get(each.instrument, each) for each in verdicts]
        count += len(current)
    writer.notes.append(f"Validate {count:,} datasets (run {run})")
    return stamped


def _record(writer: Writer, scope: Scope, verdicts: list[Verdict], run: int, author: str) -> dict[int, Verdict]:
    record(writer, DECISIONS, [vars(each) for each in carried(writer.snapshot(), scope, verdicts).values()])
    decisions = standing(writer.snapshot(), DECISIONS)
    outcomes = {each.instrument: outcome(each, decisions) for each in verdicts}
    recorded = {
        each.instrument: each._replace(run=run, steps=f"{before.state} validating {outcomes[each.instrument].state}")
        for each, before in zip(verdicts, standings(scope, outcomes), strict=True)
    }
    put_verdicts(writer, scope.feed.name, list(recorded.values()), author)
    set_holds(writer, scope, "checks", outcomes, author)
    return recorded


def carried(snapshot: Snapshot, scope: Scope, verdicts: list[Verdict]) -> Decisions:
    """A finding's id changes when its instrument is merged, and when the fault grows. What was decided should not."""
    identity = scope.survey.knowledge.identity
    decisions, earlier = standing(snapshot, DECISIONS), standing_verdicts(snapshot, scope.feed.name)
    decided: dict[int, list[tuple[Found, Any]]] = {}
    for instrument in {row.instrument for row in decisions.values()} & earlier.keys():
        own = [(each, row) for each in earlier[instrument].findings if (row := decision_on(each, decisions))]
        for heir in identity.relatives(instrument).tolist():
            decided.setdefault(heir, []).extend(own)
    heirs: dict[tuple[Any, ...], Any] = {}
    for verdict in (each for each in verdicts if each.instrument in decided):
        rows = {
            (found.id,): SimpleNamespace(**{name: getattr(row, name) for name in DECISIONS.forms})
            for found in verdict.findings
            for before, row in decided[verdict.instrument]
            if (found.id,) not in decisions and _is_the_same(found, before, row.decision)
        }
        state = outcome(verdict, decisions | rows).state
        for (finding,), row in rows.items():
            row.finding, row.instrument, row.state = finding, verdict.instrument, state
        heirs |= rows
    return heirs


def _is_the_same(found: Found, before: Found, decision: str) -> bool:
    """A dismissal is of those very values. A confirmed fault stands for as long as any of its bars still fails."""
    if decision == "dismissed" or found.check != before.check:
        return found.evidence == before.evidence
    shared = any(first <= end and start <= last for first, last in found.spans for start, end in before.spans)
    return found.fails and (shared or found.evidence == before.evidence)


def set_holds(writer: Writer, scope: Scope, origin: str, wanted: Mapping[int, Standing], author: str) -> None:
    identity, own = scope.survey.knowledge.identity, (scope.source, scope.interval, origin)
    rows: dict[int, tuple[str | None, str | None]] = {}
    for row in standing(writer.snapshot(), HOLDS).values():
        if row.status and (row.source, row.interval, row.origin) == own:
            for instrument in bound_by(row, identity):
                if (now := wanted.get(instrument)) is not None:
                    # It may have been placed on an instrument that has since been merged into this one.
                    merged = identity.canonical[row.instrument] == instrument
                    why = now.reason if origin == "curator" else f"it is {now.state}"
                    rows[row.instrument if merged else instrument] = None, why
    rows |= {instrument: (each.held, each.reason) for instrument, each in wanted.items() if each.held}
    shared = {"source": scope.source, "interval": scope.interval, "origin": origin, "author": author}
    holds: list[dict[str, Any]] = []
    for instrument, (status, reason) in rows.items():
        relatives = " ".join(map(str, sorted(relatives_of(instrument, identity))))
        holds.append(shared | {"instrument": instrument, "relatives": relatives, "status": status, "reason": reason})
    record(writer, HOLDS, holds)
