"""The guard against a list of members that was cut short or mixed up. What it refuses is recorded all the same."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from pit import loaders, times
from pit.arrays import NO_INTS, Array, distinct
from pit.errors import PitError, RefusedError
from pit.ledger.commits import Ledger
from pit.load.intake import Arrival, Intake
from pit.load.members import Refusal, effective_day, load_members
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.load.running import run
from pit.reference.deliveries import FeedName, read_deliveries
from pit.reference.knowledge import Knowledge
from pit.reference.members import Universe
from pit.times import DAWN, FOREVER

_GUARDED_FROM = 100


def load_guarded(
    ledger: Ledger,
    documents: Sequence[loaders.Document],
    feed: FeedName,
    day: int | None,
    accept: bool,
    options: Options,
) -> Receipt:
    def load(intake: Intake) -> None:
        before, arrivals = _universe_now(intake), {}
        for arrival in intake.arrivals(documents, loaders.read_members):
            load_members(intake, arrival, effective_day(arrival, day, len(documents) > 1), accept)
            arrivals[intake.recorded[-1]] = arrival
        _guard(intake, before, arrivals, accept)

    try:
        return run(ledger, load, feed, options, effective=day)
    except Refusal as refusal:
        if not options.get("dry_run"):
            ledger.when_written(partial(_record_refusal, ledger, refusal, feed, day))
        raise RefusedError(
            f"{refusal.arrival.title} was refused as a list of {feed.feed!r}: {refusal.reason}. The universe is "
            "unchanged. If the list is right, load it again with accept=True (--accept)."
        ) from None


def _record_refusal(ledger: Ledger, refusal: Refusal, feed: FeedName, effective: int | None) -> None:
    with ledger.write() as writer:
        earlier = read_deliveries(writer.snapshot()).of_feed(feed)
        if not earlier or earlier[-1].row.request_hash != refusal.arrival.request_hash:
            intake = Intake(writer, feed, {"note": f"Refuse a list of {feed.feed} from {feed.source}"})
            intake.record(refusal.arrival, outcome="refused", reason=refusal.reason, effective=effective)


def _universe_now(intake: Intake) -> Universe:
    knowledge = Knowledge(intake.writer.snapshot())
    return knowledge.members(knowledge.feed(intake.feed))


def _guard(intake: Intake, before: Universe, arrivals: dict[int, Arrival], accept: bool) -> None:
    """Hold each new list against the one in force on its day, which may be another of the new ones."""
    statements = [each for each in _universe_now(intake).statements if each.delivery in arrivals]
    previous, previous_day = NO_INTS, DAWN
    for statement in sorted(statements, key=lambda each: (each.surest_day, each.known)):
        day = statement.surest_day
        try:
            in_force = before.on(day, FOREVER - 1)
            if in_force.listed_day > previous_day or previous_day == DAWN:
                previous = in_force.instruments
        except PitError:  # changes that were waiting for this very list
            pass
        members = distinct(statement.rows["instrument"][statement.on(day)])
        left = len(np.setdiff1d(previous, members, True))
        intake.counts.update(left=left, joined=len(members) - len(previous) + left)
        if not accept and (problem := _problem(previous, members, left)):
            raise Refusal(arrivals[statement.delivery], f"on {times.show_day(day)} {problem}")
        previous, previous_day = members, day


def _problem(previous: Array, members: Array, left: int) -> str | None:
    if len(previous) < _GUARDED_FROM:
        return None
    if 10 * len(members) < 9 * len(previous):
        return f"it has {len(members):,} members, over a tenth fewer than the {len(previous):,} before it"
    if 3 * left > len(previous):
        return f"it replaces {left:,} of the {len(previous):,} members before it, which is over a third"
    return None
