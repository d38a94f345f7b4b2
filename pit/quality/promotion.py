"""From results and decisions to a dataset's state, and the holds that reads and the gate obey."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pit.errors import some
from pit.ledger.commits import Writer
from pit.quality.scope import Scope
from pit.quality.verdict import Found, Verdict, next_run, put_verdicts, standing_verdicts
from pit.reference.verdicts import DECISIONS, HOLDS, record, standing

Decisions = Mapping[tuple[Any, ...], Any]


class Standing(NamedTuple):
    state: str
    held: str | None
    reason: str | None
    due: bool = False


def decision_on(found: Found, decisions: Decisions) -> Any:
    row = decisions.get((found.id,))
    return None if row is None or row.decision == "reopened" else row


def open_failures(verdict: Verdict, decisions: Decisions) -> list[Found]:
    """Those that nobody has dismissed."""
    failures = (each for each in verdict.findings if each.fails)
    return [each for each in failures if getattr(decision_on(each, decisions), "decision", None) != "dismissed"]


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
    scope: Scope, instruments: Iterable[int], verdicts: Mapping[int, Verdict] | None = None
) -> list[Standing]:
    """At the scope's pin. A hold outlasts new bars: only a run, or a person, lifts it."""
    snapshot, log = scope.survey.knowledge.snapshot, scope.stock.operations
    verdicts = standing_verdicts(snapshot, scope.feed.name) if verdicts is None else verdicts
    decisions, found = standing(snapshot, DECISIONS), []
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
    """Record one run. The verdicts come back with its number and their steps."""
    run, decisions, recorded = next_run(writer.snapshot()), standing(writer.snapshot(), DECISIONS), {}
    for scope, verdicts in judged.items():
        outcomes = {each.instrument: outcome(each, decisions) for each in verdicts}
        recorded[scope] = [
            each._replace(run=run, steps=f"{before.state} validating {outcomes[each.instrument].state}")
            for each, before in zip(verdicts, standings(scope, outcomes), strict=True)
        ]
        if verdicts:
            put_verdicts(writer, scope.feed.name, recorded[scope], author)
            set_holds(writer, scope, "checks", outcomes, author)
    writer.notes.append(f"Validate {sum(map(len, judged.values())):,} datasets (run {run})")
    return recorded


def set_holds(writer: Writer, scope: Scope, origin: str, wanted: Mapping[int, Standing], author: str) -> None:
    canonical, own = scope.survey.knowledge.identity.canonical, (scope.source, scope.interval, origin)
    rows: dict[int, tuple[str | None, str | None]] = {}
    for row in standing(writer.snapshot(), HOLDS).values():
        # It may have been placed on an instrument that has since been merged into this one.
        now = wanted.get(int(canonical[row.instrument]))
        if row.status and (row.source, row.interval, row.origin) == own and now is not None:
            rows[row.instrument] = None, now.reason if origin == "curator" else f"it is {now.state}"
    rows |= {instrument: (each.held, each.reason) for instrument, each in wanted.items() if each.held}
    shared = {"source": scope.source, "interval": scope.interval, "origin": origin, "author": author}
    record(
        writer,
        HOLDS,
        [shared | {"instrument": at, "status": status, "reason": why} for at, (status, why) in rows.items()],
    )
