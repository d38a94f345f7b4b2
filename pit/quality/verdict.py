"""A dataset's results, and how runs keep them: a compressed document for each run and feed, not a row for each."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.quality.registry import Entry
from pit.reference.deliveries import FeedName
from pit.reference.verdicts import VALIDATIONS, get_document, put_document, record

PASS, WARN, FAIL, SKIP, SHORT = "pwfst"
STATUSES = {PASS: "pass", WARN: "warn", FAIL: "fail", SKIP: "skip", SHORT: "too_short"}


class Found(NamedTuple):
    """A finding as it is recorded."""

    id: str
    check: str
    level: str
    fails: bool
    detail: str
    spans: list[list[int]]  # the first and last label of each run of its bars
    bars: int
    fix: list[Any] | None
    advice: str | None
    reference: bool
    evidence: str  # a hash of what it rests on, whichever instrument has those bars


class Basis(NamedTuple):
    """What a dataset was when it was judged. See `Scope`."""

    data: int
    setting: int
    deliveries: int
    cash: int
    company: int
    overdue: int
    last_time: int


class Verdict(NamedTuple):
    instrument: int
    pin: int
    basis: Basis
    battery: tuple[Entry, ...]
    statuses: str  # a letter for each check of the battery
    findings: list[Found]
    run: int = 0
    steps: str = ""  # the states that the run took it through


def runs_of_feed(snapshot: Snapshot, feed: FeedName) -> list[Any]:
    return [row for row in snapshot.rows(VALIDATIONS.table) if (row.source, row.interval) == feed[1:]]


def verdicts_in(snapshot: Snapshot, run: Any) -> Iterator[Verdict]:
    document = get_document(snapshot, run.results)
    batteries = [tuple(Entry(*each) for each in battery) for battery in document["batteries"]]
    for instrument, pin, basis, battery, statuses, findings, *rest in document["datasets"]:
        yield Verdict(
            instrument, pin, Basis(*basis), batteries[battery], statuses, [Found(*each) for each in findings], *rest
        )


def standing_verdicts(snapshot: Snapshot, feed: FeedName) -> dict[int, Verdict]:
    """Each dataset's last."""
    runs = runs_of_feed(snapshot, feed)

    def build(earlier: tuple[int, dict[int, Verdict]] | None) -> tuple[int, dict[int, Verdict]]:
        start = max((at for at, run in enumerate(runs) if run.complete), default=0)
        done, found = earlier if earlier is not None and start < earlier[0] <= len(runs) else (start, {})
        return len(runs), found | {each.instrument: each for run in runs[done:] for each in verdicts_in(snapshot, run)}

    return snapshot.mirror.derived(("verdicts", feed), len(runs), build)[1]


def next_run(snapshot: Snapshot) -> int:
    return max((int(row.run) for row in snapshot.rows(VALIDATIONS.table)), default=0) + 1


def put_verdicts(writer: Writer, feed: FeedName, verdicts: list[Verdict], author: str) -> None:
    """Now and then a run repeats the standing verdicts of the others, so that finding them all stays cheap."""
    snapshot = writer.snapshot()
    runs, standing = runs_of_feed(snapshot, feed), standing_verdicts(snapshot, feed)
    start = max((at for at, run in enumerate(runs) if run.complete), default=-1)
    complete = 2 * (len(verdicts) + sum(run.datasets for run in runs[start + 1 :])) >= len(standing)
    kept = (standing | {each.instrument: each for each in verdicts}).values() if complete else verdicts
    row = {"run": verdicts[0].run, "source": feed.source, "interval": feed.feed, "pin": verdicts[0].pin}
    row |= {"datasets": len(verdicts), "complete": complete, "results": put_document(writer, _document(kept))}
    record(writer, VALIDATIONS, [row | {"author": author}])


def _document(verdicts: Iterable[Verdict]) -> dict[str, Any]:
    batteries: dict[int, tuple[int, tuple[Entry, ...]]] = {}  # by identity, since nearly all share one
    datasets = [
        [*each[:3], batteries.setdefault(id(each.battery), (len(batteries), each.battery))[0], *each[4:]]
        for each in verdicts
    ]
    return {"batteries": [battery for _, battery in batteries.values()], "datasets": datasets}
