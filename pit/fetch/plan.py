"""What to ask for of one series of bars, and in which order."""

from typing import TYPE_CHECKING, NamedTuple

from pit import times
from pit.fetch.held import Held
from pit.fetch.targets import Target
from pit.fetch.windows import divided, holes, joined
from pit.loaders.vendors.replies import Window
from pit.reference.resolve import HISTORY_AFTER
from pit.times import DAWN, HOUR

if TYPE_CHECKING:
    from pit.loaders.vendors.client import Reach

_SLACK = HOUR


class Plan(NamedTuple):
    """A bar is history if it is in its series' earliest delivery, or is over a week old when it arrives. So a first
    backfill starts with the `opening`, which has all of the last week and is known at one time. However long the
    `rest` takes, none of it can then pass for a late arrival."""

    opening: list[Window]
    rest: list[Window]  # newest first
    wanted: Window
    earliest: int  # that the vendor has
    is_open_ended: bool
    loses: bool  # whether some of what is wanted is out of the vendor's reach, and that is news
    for_gaps: bool = False  # in a series that the store has

    @property
    def windows(self) -> list[Window]:
        return self.opening + self.rest


def plan(target: Target, held: Held, reach: "Reach", now: int, restated: int) -> Plan:
    """Answers from before `restated` are in another unit, and so no longer count."""
    length = times.interval_length(target.interval)
    earliest = now - reach.back
    last = min(now, target.end, target.follow_until)
    began = min((each.label.since for each in held.answers), default=last - reach.usual)
    first = min(began if start is None else start for start in target.starts)
    wanted = Window(max(first, earliest), last)
    answered = [] if target.full else [each.label.window for each in held.answers if each.known_at >= restated]
    if target.follow_until > now:
        # The last bar may have been unfinished, and silence after it may have been the vendor's fault.
        answered = divided(answered, held.last_time)[0]
    overlap = max(reach.overlap if target.overlap is None else target.overlap, length)
    missing = [Window(max(hole.first - overlap, wanted.first), hole.last) for hole in holes(wanted, answered)]
    rest = joined(missing, reach.page)
    opening: list[Window] = []
    if held.last_time == DAWN or held.parts:
        recent = now - HISTORY_AFTER - length - _SLACK
        if last > recent:
            rest, opening = divided(rest, min(recent, last - reach.page))
    asked_from = min((start for start in target.starts if start is not None), default=earliest)
    loses = length < times.DAY and (held.last_time if held.last_time > DAWN else asked_from) < earliest
    return Plan(opening, rest[::-1], wanted, earliest, is_open_ended=last == now, loses=loses)


def plan_for_gaps(gaps: list[Window], earliest: int) -> Plan:
    """Nothing between two gaps is asked for: the vendor's bars would revise those that were captured."""
    windows = [Window(max(first, earliest), last) for first, last in gaps if last > earliest]
    wanted = Window(gaps[0].first, gaps[-1].last)
    return Plan([], windows, wanted, earliest, is_open_ended=False, loses=False, for_gaps=True)
