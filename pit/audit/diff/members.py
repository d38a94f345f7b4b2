"""Who is in one view's universe and not in the other's, and by which list."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.audit.diff.news import Cause
from pit.audit.diff.sides import Side
from pit.reference.universe_query import Range, UniverseQuery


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
            why, delivery = _why(old, new, *(each.get(instrument, []) for each in ranges))
            alone = "" if instrument in members[0] & members[1] else f"a member in the {side.name} view alone: "
            yield side.renamed.get(label, label), ("membership", alone + why, delivery)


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


def _why(old: Side, new: Side, before: list[Range], after: list[Range]) -> tuple[str, int]:
    """The latest joining or leaving that only one side has; or failing that, the latest that its view has reached."""
    events = [
        (
            day,
            side is new,
            evidence,
            other.lacks(side, evidence.delivery, evidence.known, evidence.known > side.viewpoint.cutoff),
        )
        for side, other, own, theirs in ((old, new, before, after), (new, old, after, before))
        for each in own
        for day, evidence in ((each.start, each.opened_by), (each.end, each.closed_by))
        if evidence is not None
        and (day <= side.viewpoint.day or not any(day in (one.start, one.end) for one in theirs))
    ]
    if not events:
        return "the lists differ", 0
    day, _, evidence, reason = max(events, key=lambda each: (each[3] is not None, each[:2]))
    return reason[1] if reason else f"it joined or left on {times.show_day(day)}", evidence.delivery
