"""The measures of stored bars. Series that share a feed and a calendar are measured together."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pit import times
from pit.bars.events import find_events
from pit.bars.window import Window
from pit.health.apart import apart
from pit.health.arrivals import Arrivals
from pit.health.findings import Findings
from pit.health.measures import AMBER, CLOSED, HISTORY, RED, Measure, unknown
from pit.health.thresholds import Thresholds
from pit.quality.scope import Scope
from pit.reference.calendars import Calendar
from pit.times import DAWN, FOREVER

_READ_BACK = 20  # bars that an ordinary read is tried on


class Case(NamedTuple):
    instrument: int
    calendar: Calendar
    can_end: bool = True  # not if it stands for a continuous series
    # Of a broker's tail: its first label after the handoff, and the last that is served.
    since: int = DAWN
    served: int = FOREVER


class Measured(NamedTuple):
    open: bool | None
    measures: list[Measure]  # none if it had no bar yet
    ended: bool = False  # whether it has left the market, or probably has


class Datasets:
    """Of one feed."""

    def __init__(self, scope: Scope, now: int, limits: Thresholds) -> None:
        self._scope, self._now, self._limits = scope, now, limits

    def measure(self, cases: Sequence[Case], tier: str = HISTORY) -> list[Measured]:
        alike = defaultdict(list)
        for at, case in enumerate(cases):
            alike[case.calendar].append(at)
        found = {}
        for places in alike.values():
            results = apart(lambda part: self._together(part, tier), [cases[at] for at in places])
            for at, each in zip(places, results, strict=True):
                found[at] = Measured(None, [unknown("read", None, each)]) if isinstance(each, str) else each
        return [found[at] for at in range(len(cases))]

    def _window(self, cases: Sequence[Case]) -> Window:
        return Window(self._scope.stock, cases[0].calendar, np.array([each.instrument for each in cases]), self._now)

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self._scope, self._now)

    def _together(self, cases: Sequence[Case], tier: str) -> list[Measured]:
        found, limits = [Measured(None, [])] * len(cases), self._limits
        begun = np.flatnonzero(self._window(cases).high > 0)
        if not len(begun):
            return found
        cases = [cases[at] for at in begun.tolist()]
        window = self._window(cases)
        since, served = np.array([(each.since, each.served) for each in cases]).T
        arrivals = Arrivals(window, self._now, limits, tier, since, served)
        bad_bars = self._findings.bad_bars(window, arrivals.days_back(limits.bad_bar_days))
        rolls = self._findings.roll_agreement(window.instruments, arrivals.last)
        refusals = apart(self._try_reading, cases)
        for at, (place, measures) in enumerate(zip(begun.tolist(), arrivals.measures(), strict=True)):
            gone = self._gone(cases[at], int(arrivals.last[at]), measures[0], tier)
            if gone is not None:
                found[place] = Measured(gone.status != CLOSED and arrivals.is_open, [gone], ended=True)
                continue
            measures.append(bad_bars[at])
            if at in rolls:
                measures.append(rolls[at])
            if refusal := refusals[at]:
                measures.append(unknown("read", None, refusal))
            found[place] = Measured(arrivals.is_open, measures)
        return found

    def _gone(self, case: Case, last: int, age: Measure, tier: str) -> Measure | None:
        """The one measure of a series that has left the market, or probably has. Bars that still come overrule that."""
        if age.value == 0 or not case.can_end:
            return None
        end = int(self._scope.ended[case.instrument])
        contract = self._scope.survey.chains.contracts.get(case.instrument)
        if end <= self._now and contract is not None and contract.last_day is None:
            if self._now < times.month_of(contract.month + 45 * times.DAY):
                return _doubted(age, "It may have expired: load its last day with `pit load contracts`.")
            return Measure("age", None, "hours", CLOSED, "Its delivery month is over, so no bars are expected.")
        if end <= self._now:
            why = f"It was delisted or expired on {times.show_day(end)}, so no bars are expected."
            return Measure("age", None, "hours", CLOSED, why)
        if tier == HISTORY and last < min(self._newest, self._now) - self._limits.abandoned_days * times.DAY:
            return _doubted(
                age, "Its source still delivers others. If it was delisted, load that with `pit load actions`."
            )
        return None

    @cached_property
    def _newest(self) -> int:
        """The feed's last bar, of any instrument."""
        feed = self._scope.feed
        return int(feed["last_time"][feed["first_known"] < FOREVER].max())

    def _try_reading(self, cases: Sequence[Case]) -> list[None]:
        """The measures judge any bars, even those that a read refuses to serve."""
        find_events(self._window(cases).tail(_READ_BACK), "all")
        return [None] * len(cases)


def _doubted(age: Measure, advice: str) -> Measure | None:
    """It is never red, since its silence may be no fault."""
    return age._replace(status=AMBER, detail=f"{age.detail} {advice}") if age.status in (AMBER, RED) else None
