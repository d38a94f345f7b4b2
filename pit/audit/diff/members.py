"""Who is in one view's universe and not in the other's, and by which list."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pit import times
from pit.audit.diff.sides import Cause, Side
from pit.reference.universe_query import Evidence, Range, UniverseQuery


def membership_causes(old: Side, new: Side) -> Iterator[tuple[str, Cause]]:
    """By label. If the answers are the universes' own ranges, another start or end counts too."""
    universes = [_universe(side) for side in (old, new)]
    if universes == [None, None]:
        return
    before, after = map(_members, universes)
    asks_for_ranges = any(isinstance(side.query, UniverseQuery) for side in (old, new))
    if before == after and not asks_for_ranges:
        return
    old_ranges, new_ranges = map(_by_instrument, universes)
    changed = before ^ after
    if asks_for_ranges:
        changed |= {each for each in before & after if _days(old_ranges[each]) != _days(new_ranges[each])}
    for side, own in ((old, before), (new, after)):
        instruments = np.array(sorted(changed & own), np.int64)
        for instrument, label in zip(instruments.tolist(), side.viewpoint.labels(instruments), strict=True):
            if (cause := _why(old, new, instrument, old_ranges[instrument], new_ranges[instrument])) is None:
                continue
            if instrument not in before or instrument not in after:
                cause = cause._replace(detail=f"a member in the {side.name} view alone: {cause.detail}")
            yield side.renamed.get(label, label), cause


def _universe(side: Side) -> UniverseQuery | None:
    found = side.query if side.chosen is None else side.chosen.universe
    return found if isinstance(found, UniverseQuery) else None


def _members(universe: UniverseQuery | None) -> set[int]:
    if universe is None:
        return set()
    return set(np.concatenate([each.instruments for each in universe._memberships()]).tolist())


def _by_instrument(universe: UniverseQuery | None) -> defaultdict[int, list[Range]]:
    found = defaultdict(list)
    for each in () if universe is None else universe._ranges():
        found[each.instrument].append(each)
    return found


def _days(ranges: list[Range]) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in ranges]


def _why(old: Side, new: Side, instrument: int, before: list[Range], after: list[Range]) -> Cause | None:
    """The latest joining or leaving that only one side has; or failing that, the latest that its view has reached.

    None if both views read the same lists, so that the cause lies elsewhere.
    """
    sources = [each._universe.source for each in map(_universe, (old, new)) if each is not None]
    if len(set(sources)) > 1:
        return Cause("membership", f"the old view has the lists of {sources[0]}, and the new one those of {sources[1]}")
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
        return Cause("membership", "the lists differ")
    day, _, said, reason = max(events, key=lambda each: (each[3] is not None, each[:2]))
    if reason is None and len({(side.viewpoint.cutoff, side.knowledge.backfill) for side in (old, new)}) == 1:
        return None
    detail = reason.detail if reason else f"it joined or left on {times.show_day(day)}"
    return Cause("membership", detail, said.delivery)


def _evidence_on(side: Side, instrument: int, day: int) -> Evidence | None:
    if (query := _universe(side)) is None:
        return None
    membership = query._universe.on(day, side.viewpoint.cutoff)
    changed = instrument in query._universe.changes["instrument"][membership.changes]
    return query._evidence(membership, instrument) if changed or membership.statement is not None else None
