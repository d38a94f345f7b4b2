"""From what a caller says of a time and a commit to a viewpoint."""

import re

import numpy as np

from pit import times
from pit.errors import InputError, NotFoundError, not_found
from pit.ledger import schema
from pit.ledger.commits import Commit, Ledger, Writer
from pit.ledger.mirror import Snapshot
from pit.reference.declarations import flag, read_declarations
from pit.reference.knowledge import Knowledge
from pit.reference.viewpoint import Ref, Viewpoint
from pit.times import When

Pin = int | When  # a commit's number, a tag, or a time at which it was the head
NUMBER_OR_TIME = re.compile(r"-?\d+$|\d{4}-\d\d-\d\d([T ]\d.*)?$")


def find_commit(ledger: Ledger, pin: Pin | None) -> Commit:
    head = ledger.head()
    if pin is None:
        return head
    if isinstance(pin, str) and not NUMBER_OR_TIME.match(pin):
        tags = read_declarations(Snapshot(ledger.mirror, head.number)).tags()
        if pin not in tags:
            raise not_found("tag", pin, tags, "Give a commit's number, a tag or a time; `pit log` lists them.")
        pin = tags[pin]
    if isinstance(pin, int | np.integer) or (isinstance(pin, str) and re.fullmatch(r"-?\d{1,18}", pin)):
        number = int(pin)
        if isinstance(pin, bool) or not 0 <= number <= head.number:
            raise NotFoundError(f"There is no commit {pin}. They run from 0 to {head.number}.")
        return head if number == head.number else ledger.numbered(number)
    moment = times.cutoff(pin, "commit", now_at_least=head.recorded_at)
    if (found := ledger.find(schema.commit.c.recorded_at <= moment)) is None:
        created = times.show(ledger.numbered(0).recorded_at)
        raise NotFoundError(
            f"commit={str(pin)!r} is before the store was created, at {created}. commit= is about when the store "
            "recorded things; for what was known on a date, give the date as the view's time."
        )
    return found


def _is_time(pin: Pin) -> bool:
    if isinstance(pin, str):
        return bool(NUMBER_OR_TIME.match(pin) and "-" in pin[1:])
    return not isinstance(pin, int | np.integer)


def is_time_or_ref(pin: Pin) -> bool:
    """And so not a commit's number or a tag."""
    return _is_time(pin) or (isinstance(pin, str) and Ref.is_one(pin))


def start_of_changes(ledger: Ledger, since: Pin | None, last: int) -> int:
    """The commit that changes up to `last` are counted from: by default, the one before it."""
    return max(last - 1, 0) if since is None else _last_commit_by(ledger, since)


def _last_commit_by(ledger: Ledger, pin: Pin) -> int:
    """As `find_commit`, but any time before the store was created is commit 0."""
    if _is_time(pin) and times.cutoff(pin, "since") < ledger.numbered(0).recorded_at:  # type: ignore[arg-type]
        return 0
    return find_commit(ledger, pin).number


def viewpoint(ledger: Ledger, time: When | None, pin: Pin | None, backfill: bool | None) -> Viewpoint:
    if isinstance(time, str) and "@" in time:
        ref = Ref.parse(time)
        if pin is not None or backfill not in (None, ref.backfill):
            raise InputError(f"The ref {time!r} already says its commit and whether it backfills. Give it alone.")
        commit = find_commit(ledger, ref.commit)
        if not commit.hash.hex().startswith(ref.hash):
            raise NotFoundError(f"The ref {time!r} is from another store: commit {ref.commit} here has another hash.")
        return pinned(ledger, commit, ref.cutoff, ref.backfill)
    commit = find_commit(ledger, pin)
    if time is not None:
        cutoff = times.cutoff(time, "as_of", now_at_least=commit.recorded_at)
    else:
        cutoff = commit.recorded_at if pin is not None else max(times.now(), commit.recorded_at)
    return pinned(ledger, commit, cutoff, backfill is None or flag(backfill, "backfill"))


def at_commit(ledger: Ledger, pin: Pin | None = None) -> Viewpoint:
    """All that a commit had; by default, all that there is now."""
    return viewpoint(ledger, None, pin, True)


def pinned(ledger: Ledger, commit: Commit, cutoff: int, backfill: bool) -> Viewpoint:
    return Viewpoint(Knowledge.at(Snapshot(ledger.mirror, commit.number), cutoff, backfill), cutoff, commit)


def writers_view(writer: Writer, cutoff: int | None = None) -> Viewpoint:
    """With what a batch has added so far."""
    return Viewpoint(
        Knowledge(writer.snapshot()), writer.now() if cutoff is None else cutoff, Commit(writer.number, 0, b"")
    )
