"""What validation, curators and the gate have recorded. All of it follows the pin."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pit.ledger import blobs, revisions
from pit.ledger.commits import Writer
from pit.ledger.kinds import Fact, Kind
from pit.ledger.mirror import Snapshot
from pit.reference.deliveries import FeedName
from pit.reference.identity import Identity

Mark = Literal["corrupt", "misderived"]


class Validation(Fact):
    """One run's results for one feed."""

    run: int
    source: str
    interval: str
    pin: int  # the commit that it judged
    datasets: int
    complete: bool  # whether it also repeats the standing results of all the others, so that older runs are not needed
    results: str  # a blob
    author: str


class Decision(Fact):
    finding: str
    instrument: int
    source: str
    interval: str
    decision: Literal["dismissed", "corrupt", "misderived", "reopened"]
    state: str  # that it left the dataset in
    author: str
    reason: str


class Hold(Fact):
    """Why research should not use a dataset. There is a row only when that changes, so reads can afford to look."""

    instrument: int
    relatives: str  # the other instruments that shared a symbol with it then
    source: str
    interval: str
    origin: Literal["checks", "curator"]
    status: Literal["quarantined", "corrupt", "misderived"] | None  # None lifts it
    author: str
    reason: str


class GateRun(Fact):
    number: int
    name: str | None
    ref: str
    require_clean: bool
    passed: int
    dropped: int
    stale: int
    series: str  # a blob, with each one's outcome and reason
    author: str


VALIDATIONS = Kind(
    "validations", "validation", Validation, key=("run", "source", "interval"), subject="run", small=True
)
DECISIONS = Kind("decisions", "decision", Decision, key=("finding",), subject="finding", small=True)
HOLDS = Kind(
    "holds", "hold", Hold, key=("instrument", "source", "interval", "origin"), subject="instrument", small=True
)
GATE_RUNS = Kind("gate runs", "gate_run", GateRun, key=("number",), subject="number", small=True)


def record(writer: Writer, kind: Kind, rows: Sequence[Mapping[str, Any]]) -> None:
    revisions.append(writer, kind, kind.facts(rows, lambda _: kind.name), [writer.now()] * len(rows), None)


def put_document(writer: Writer, document: Any) -> str:
    return blobs.put_parts(writer, json.dumps(document, separators=(",", ":")).encode()).hex()


def get_document(snapshot: Snapshot, name: str) -> Any:
    return json.loads(next(blobs.get_parts(snapshot.mirror.database, [bytes.fromhex(name)])))


def standing(snapshot: Snapshot, kind: Kind) -> dict[tuple[Any, ...], Any]:
    """Each key's last revision."""
    return snapshot.mirror.derived(
        ("standing", kind.name),
        snapshot.count(kind.table),
        lambda _: {tuple(getattr(row, name) for name in kind.key): row for row in snapshot.rows(kind.table)},
    )


def relatives_of(instrument: int, identity: Identity) -> set[int]:
    return set(identity.relatives(instrument).tolist()) - {int(identity.canonical[instrument])}


def bound_by(hold: Any, identity: Identity) -> list[int]:
    """Its instrument, and any that has since parted from it or had it handed back: they may have the faulty bars."""
    instrument = int(identity.canonical[hold.instrument])
    if not (identity.has_claims or hold.relatives):
        return [instrument]
    then = {int(identity.canonical[int(each)]) for each in hold.relatives.split()}
    return sorted({instrument} | (then ^ relatives_of(instrument, identity)))


def holds_of(snapshot: Snapshot, feed: FeedName, identity: Identity) -> dict[int, Any]:
    """By instrument. A curator's mark comes before what the checks say."""
    rows, found = standing(snapshot, HOLDS), {}
    in_force = (row for row in rows.values() if row.status and (row.source, row.interval) == feed[1:])
    for row in sorted(in_force, key=lambda row: row.origin == "curator"):
        for instrument in bound_by(row, identity):
            own = rows.get((instrument, row.source, row.interval, row.origin), row)
            if instrument == identity.canonical[row.instrument] or own.commit <= row.commit:
                found[instrument] = row
    return found
