"""What the quality checks say: bad bars, and whether rolls agree."""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, distinct, split_by_weight
from pit.bars.window import Window
from pit.errors import counted, some
from pit.health.measures import AMBER, GREEN, RED, Measure, unknown
from pit.quality import registry
from pit.quality.bars import Bars
from pit.quality.battery import findings_of
from pit.quality.promotion import is_dismissed, open_failures
from pit.quality.scope import Scope
from pit.quality.series import Series
from pit.quality.verdict import SHORT, SKIP, Found, Verdict, standing_verdicts
from pit.reference.verdicts import DECISIONS, standing
from pit.times import DAY

# Those that need nothing but a series' latest bars.
_QUICK_CHECKS = ("unit_jump", "spike", "ohlc_order", "non_positive_price", "negative_volume")
_ROLL_CHECKS = (
    "roll_coverage",
    "roll_spread",
    "roll_migration",
    "roll_before_notice",
    "scheduled_contract",
    "roll_jump",
)
_SCREENED = 120  # bars
_ROWS_AT_ONCE = 1 << 16
_VALID_FOR = 7 * DAY  # of later bars, after which a verdict may have missed a roll


class Findings:
    """Of one feed. A finding about bars after `now` does not count."""

    def __init__(self, scope: Scope, now: int) -> None:
        snapshot = scope.survey.knowledge.snapshot
        self._scope, self._now = scope, now
        self._verdicts = standing_verdicts(snapshot, scope.feed.name)
        self._decisions = standing(snapshot, DECISIONS)

    def bad_bars(self, window: Window, recent: int) -> list[Measure]:
        """The last run's open failures, and what the checks find in bars that have come since."""
        screened, found = self._screened(window), []
        for at, instrument in enumerate(window.instruments.tolist()):
            verdict, hold = self._verdicts.get(instrument), self._scope.stock.holds.get(instrument)
            failures = open_failures(verdict, self._decisions) if verdict and verdict.findings else []
            failures = [each for each in failures if each.level == "bar" and self._has_happened(each)]
            failures += [each for each in screened.get(at, ()) if not _is_recorded(each, verdict)]
            found.append(_bad_bars(failures, hold if hold and hold.origin == "curator" else None, recent, verdict))
        return found

    def _has_happened(self, found: Found) -> bool:
        return not found.spans or found.spans[0][0] <= self._now

    def _screened(self, window: Window) -> dict[int, list[Found]]:
        """By series: the failures among its latest bars, if it has had a delivery since it was validated."""
        scope, found = self._scope, defaultdict[int, list[Found]](list)
        judged = [each.basis.deliveries if each else 0 for each in map(self._verdicts.get, window.instruments.tolist())]
        due = np.flatnonzero(scope.feed["fingerprint"][window.instruments] != judged)
        checks = [each for each in registry.battery() if each.name in _QUICK_CHECKS and each.suspects]
        if not len(due):
            return found
        for part in split_by_weight(due, np.full(len(due), _SCREENED), _ROWS_AT_ONCE):
            instruments = window.instruments[part]
            bars = Bars(scope, Window(scope.stock, window.calendar, instruments, window.cutoff).tail(_SCREENED))
            with np.errstate(all="ignore"):
                for check in checks:
                    assert check.suspects is not None
                    for at in distinct(bars.owner[check.suspects(bars)]).tolist():
                        series = Series(bars, at)
                        if len(series) >= check.least and all(scope.traits[n][instruments[at]] for n in check.needs):
                            found[int(part[at])] += [each for each in findings_of(check, series) if each.fails]
        return found

    def roll_agreement(self, instruments: Array, last: Array) -> dict[int, Measure]:
        """By series, for futures. A contract answers for the roll into it too, which is on record as the last one's."""
        scope, found = self._scope, {}
        futures = scope.is_future[instruments] | np.isin(instruments, list(scope.roots))
        for at in np.flatnonzero(futures).tolist():
            instrument = int(instruments[at])
            own = self._verdicts.get(instrument)
            if own is None or own.basis.last_time < last[at] - _VALID_FOR:
                since = "" if own is None else f" since its bar of {times.show_day(own.basis.last_time)}"
                why = f"Its rolls have not been checked{since}. Run `pit validate`."
                found[at] = unknown("roll_agreement", "findings", why)
                continue
            verdicts = [own, *filter(None, map(self._verdicts.get, self._rolled_from.get(instrument, ())))]
            if any(map(_judged_rolls, verdicts)):
                found[at] = self._roll_agreement(verdicts)
            elif instrument not in scope.survey.chains.contracts:
                found[at] = unknown("roll_agreement", "findings", "The store has no contracts to compare it with.")
        return found

    @cached_property
    def _rolled_from(self) -> dict[int, list[int]]:
        chains = self._scope.survey.chains
        pairs = (pair for root in chains.roots for pair in pairwise(chains.of_root(root)))
        return {later.instrument: [earlier.instrument] for earlier, later in pairs}

    def _roll_agreement(self, verdicts: list[Verdict]) -> Measure:
        found = [
            each
            for verdict in verdicts
            for each in verdict.findings
            if each.check in _ROLL_CHECKS and self._has_happened(each) and not is_dismissed(each, self._decisions)
        ]
        if not found:
            return Measure("roll_agreement", 0, "findings", GREEN, "The checks of its rolls found nothing.")
        first = max(found, key=lambda each: each.fails)
        return Measure("roll_agreement", len(found), "findings", RED if first.fails else AMBER, first.detail)


def _judged_rolls(verdict: Verdict) -> bool:
    pairs = zip(verdict.battery, verdict.statuses, strict=True)
    return any(entry.name in _ROLL_CHECKS and letter not in (SKIP, SHORT) for entry, letter in pairs)


def _is_recorded(found: Found, verdict: Verdict | None) -> bool:
    """Whether the last run saw these bars fail the same check. It may have been dismissed since."""
    spans = [span for each in (verdict.findings if verdict else ()) if each.check == found.check for span in each.spans]
    return bool(spans) and all(any(low <= first and last <= high for low, high in spans) for first, last in found.spans)


def _bad_bars(failures: list[Found], mark: Any, recent: int, verdict: Verdict | None) -> Measure:
    # Several checks may fail the same bars.
    count = sum({str(each.spans): each.bars for each in failures}.values())
    if mark is not None:
        detail = f"A curator has marked it {mark.status}: {mark.reason}"
        return Measure("bad_bars", count or None, "bars", RED, detail)
    if not failures:
        detail = "None." if verdict else f"None in its last {_SCREENED} bars. It has never been validated."
        return Measure("bad_bars", 0, "bars", GREEN, detail)
    latest = max(failures, key=_last_label)
    checks = some(dict.fromkeys(each.check for each in failures))
    detail = f"{counted(count, 'bar')} failed {checks}. {latest.detail}"
    return Measure("bad_bars", count, "bars", RED if _last_label(latest) >= recent else AMBER, detail)


def _last_label(found: Found) -> int:
    return found.spans[-1][1] if found.spans else times.DAWN
