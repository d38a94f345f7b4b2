"""Who is in one view's universe and not in the other's, and by which list."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.audit.diff.news import Cause
from pit.audit.diff.sides import Side
from pit.reference.universe_query import Evidence, Range, UniverseQuery


def membership_causes(old: Side, new: Side) -> Iterator[tuple[str, Cause]]:
    """By label. If the answers are the universes' own ranges, another start or end counts too."""
    universes = [_universe(side) for side in (old, new)]
    if universes == [None, None]:
        return
    ranges = [{} if each is None else _by_instrument(each) for each in universes]
    members = [
        set() if each is None else set(np.concatenate([one.instruments for one in each._memberships()]).tolist())
        for each in universes
    ]
    changed = members[0] ^ members[1]
    if any(isinstance(side.query, UniverseQuery) for side in (old, new)):
        changed = {
            each for each in members[0] | members[1] if _days(ranges[0], each) != _days(ranges[1], each)
        } | changed
    for side, own in zip((old, new), members, strict=True):
        instruments = np.array(sorted(changed & own), np.int64)
        for instrument, label in zip(instruments.tolist(), side.viewpoint.labels(instruments), strict=True):
            if (why := _why(old, new, instrument, *(each.get(instrument, []) for each in ranges))) is None:
                continue
            alone = "" if instrument in members[0] & members[1] else f"a member in the {side.name} view alone: "
            yield side.renamed.get(label, label), ("membership", alone + why[0], why[1])


def _universe(side: Side) -> UniverseQuery | None:
    found = side.query if side.chosen is None else side.chosen.universe
    return found if isinstance(found, UniverseQuery) else None


def _by_instrument(universe: UniverseQuery) -> dict[int, list[Range]]:
    found: dict[int, list[Range]] = {}
    for each in universe._ranges():
        found.setdefault(each.instrument, []).append(each)
    return found


def _days(ranges: dict[int, list[Range]], instrument: int) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in ranges.get(instrument, [])]


def _why(old: Side, new: Side, instrument: int, before: list[Range], after: list[Range]) -> tuple[str, int] | None:
    """The latest joining or leaving that only one side has; or failing that, the latest that its view has reached.

    None if both views read the same lists, so that the cause lies elsewhere.
    """
    sources = [each._universe.source for each in map(_universe, (old, new)) if each is not None]
    if len(set(sources)) > 1:
        return f"the old view has the lists of {sources[0]}, and the new one those of {sources[1]}", 0
    found: list[tuple[int, Side, Side, Evidence | None]] = []
    for side, other, own, theirs in ((old, new, before, after), (new, old, after, before)):
        their_days = {day for each in theirs for day in (each.start, each.end)}
        for each in own:
            for day, evidence in ((each.start, each.opened_by), (each.end, each.closed_by)):
                if day <= side.viewpoint.day or day not in their_days:
                    found.append((day, side, other, evidence))
                if day <= other.viewpoint.day and day not in their_days:  # a list of theirs may have corrected it
                    found.append((day, other, side, _evidence_on(other, instrument, day)))
    events = [
        (day, side is new, said, other.lacks(side, said.delivery, said.known, said.known > side.viewpoint.cutoff))
        for day, side, other, said in found
        if said is not None
    ]
    if not events:
        return "the lists differ", 0
    day, _, said, reason = max(events, key=lambda each: (each[3] is not None, each[:2]))
    if reason is None and len({(side.viewpoint.cutoff, side.knowledge.backfill) for side in (old, new)}) == 1:
        return None
    return reason[1] if reason else f"it joined or left on {times.show_day(day)}", said.delivery


def _evidence_on(side: Side, instrument: int, day: int) -> Evidence | None:
    if (query := _universe(side)) is None:
        return None
    membership = query._universe.on(day, side.viewpoint.cutoff)
    changed = instrument in query._universe.changes["instrument"][membership.changes]
    return query._evidence(membership, instrument) if changed or membership.statement is not None else None
