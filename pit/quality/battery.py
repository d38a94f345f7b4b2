"""Running the checks. Each marks its suspects in many series at once, and judges only the series that have any."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter

import numpy as np

from pit.arrays import NO_INTS, Array, distinct, split_by_weight
from pit.errors import PitError
from pit.ledger.hashing import hash_values
from pit.parallel import threaded
from pit.quality import due
from pit.quality.bars import Bars
from pit.quality.findings import Finding
from pit.quality.registry import LOOK_BACK, Check, Entry
from pit.quality.scope import Scope
from pit.quality.series import Series, whole_window
from pit.quality.verdict import FAIL, PASS, SHORT, SKIP, WARN, Basis, Found, Verdict
from pit.times import DAWN, FOREVER

_ROWS_AT_ONCE = 1 << 17
_ROWS_PER_SERIES = 200  # what a series costs, however short


@dataclass
class Run:
    """Of one feed."""

    scope: Scope
    checks: list[Check]
    earlier: dict[int, Verdict]

    @cached_property
    def _entries(self) -> tuple[Entry, ...]:
        return tuple(each.entry for each in self.checks)

    @cached_property
    def _applies(self) -> Array:
        """Instrument by check."""
        every, traits = self.scope.has, self.scope.traits
        return np.column_stack(
            [np.logical_and.reduce([every, *(traits[name] for name in each.needs)]) for each in self.checks]
        )

    def due(self, instruments: Array) -> dict[int, int]:
        """Those that are to be judged, each with the label to start from. No bar is read."""
        return due.resumptions(self.scope, due.bases(self.scope, instruments), self.earlier, self._entries)

    def verdicts(self, instruments: Array) -> list[Verdict]:
        """Of those that are due, by instrument."""
        bases, resume = due.bases(self.scope, instruments), self.due(instruments)
        slabs = list(self._slabs(resume)) if resume else []
        done = threaded(lambda slab: self._judge(*slab, bases), slabs)
        return sorted(chain.from_iterable(done), key=attrgetter("instrument"))

    def _slabs(self, resume: dict[int, int]) -> Iterator[tuple[Array, Array]]:
        """Instruments that share a calendar, with the label that each is to be judged from."""
        scope, wanted = self.scope, np.array(sorted(resume))
        for each in (scope, *scope.peers):  # built here, all together, and not one by one in the threads
            each.stock.entries(wanted[each.has[wanted]], FOREVER - 1)
        starts, calendars = np.array([resume[each] for each in wanted.tolist()]), scope.stock.calendars[wanted]
        for code in distinct(calendars).tolist():
            for fresh in (True, False):
                if len(at := np.flatnonzero((calendars == code) & ((starts == DAWN) == fresh))):
                    window = whole_window(scope, wanted[at]).between(starts[at], FOREVER)
                    weights = window.high - window.low + _ROWS_PER_SERIES
                    yield from ((wanted[some], starts[some]) for some in split_by_weight(at, weights, _ROWS_AT_ONCE))

    def _judge(self, instruments: Array, starts: Array, bases: dict[int, Basis]) -> list[Verdict]:
        window = whole_window(self.scope, instruments)
        hidden = np.bincount(window.entries.patch_series[window.hidden()], minlength=len(instruments))
        sizes, applies = window.high - hidden, self._applies[instruments]
        enough = sizes[:, None] >= np.array([each.least for each in self.checks])
        letters = np.where(applies, np.where(enough, PASS, SHORT), SKIP)
        pending, found = applies & enough, [list[Found]() for _ in instruments]
        with np.errstate(all="ignore"):
            if starts[0] > DAWN:
                tails = window.narrowed(np.maximum(window.between(starts, FOREVER).low - LOOK_BACK, 0), window.high)
                self._resume(Bars(self.scope, tails), starts, pending, letters, found)
            at = np.flatnonzero(pending.any(axis=1))
            for some in split_by_weight(at, sizes[at], 2 * _ROWS_AT_ONCE) if len(at) else ():
                bars = Bars(self.scope, whole_window(self.scope, instruments[some]))
                self._apply(bars, some, pending[some], letters, found)
        pin, order = self.scope.survey.viewpoint.commit.number, {each.name: at for at, each in enumerate(self.checks)}
        verdicts = []
        for instrument, row, own in zip(instruments.tolist(), letters.tolist(), found, strict=True):
            own.sort(key=lambda each: order[each.check])
            # A failure stands until its own check passes, even in a process that lacks that check.
            before = self.earlier[instrument].findings if instrument in self.earlier else []
            own += [each for each in before if each.fails and each.check not in order]
            verdicts.append(Verdict(instrument, pin, bases[instrument], self._entries, "".join(row), own))
        return verdicts

    def _resume(self, tails: Bars, starts: Array, pending: Array, letters: Array, found: list[list[Found]]) -> None:
        """Keep the results that the new bars cannot have changed, and leave the rest pending."""
        earlier = [self.earlier[each] for each in tails.instruments.tolist()]
        before = np.array([list(each.statuses) for each in earlier])
        redelivered = starts <= np.array([each.basis.last_time for each in earlier])
        again = (before == FAIL) | (before == SHORT) | ((before == WARN) & redelivered[:, None])
        old_bars = np.bincount(tails.owner[tails.time < starts[tails.owner]], minlength=len(starts))
        first_new = tails.starts[:-1] + old_bars
        for at, check in enumerate(self.checks):
            if check.suspects is None:
                again[:, at] = True
            elif pending[:, at].any() and len(tails):
                rows = np.flatnonzero(check.suspects(tails))
                again[tails.owner[rows[rows >= first_new[tails.owner[rows]] - check.reach]], at] = True
        kept, now = pending & ~again, pending & again & np.array([each.last_bars for each in self.checks])
        letters[kept] = before[kept]
        places = {each.name: at for at, each in enumerate(self.checks)}
        for own, verdict, row in zip(found, earlier, kept.tolist(), strict=True):
            own += [each for each in verdict.findings if each.check in places and row[places[each.check]]]
        self._apply(tails, np.arange(len(starts)), now.copy(), letters, found)
        pending &= again & ~now

    def _apply(self, bars: Bars, places: Array, pending: Array, letters: Array, found: list[list[Found]]) -> None:
        for at, check in enumerate(self.checks):
            if check.suspects is not None and pending[:, at].any():
                owners = bars.owner[np.flatnonzero(check.suspects(bars))]
                pending[:, at] &= np.bincount(owners, minlength=len(places)) > 0
        for at in np.flatnonzero(pending.any(axis=1)).tolist():
            series = Series(bars, at)
            for column in np.flatnonzero(pending[at]).tolist():
                if own := findings_of(self.checks[column], series):
                    letters[places[at], column] = FAIL if any(each.fails for each in own) else WARN
                    found[places[at]] += own


def findings_of(check: Check, series: Series) -> list[Found]:
    try:
        recorded = [_recorded(check, series, each) for each in check.judge(series) or ()]
    except PitError:
        raise
    except Exception as error:
        raise PitError(
            f"The check {check.name} raised {error!r} on {series.symbol}, so nothing was recorded. A check takes a "
            "Series and yields Findings: correct it, or unregister it."
        ) from error
    return list({each.id: each for each in recorded}.values())


def _recorded(check: Check, series: Series, finding: Finding) -> Found:
    rows = _positions(finding.rows, series)
    evidence = rows if finding.evidence is None else _positions(finding.evidence, series)
    spans, rests_on = [], [finding.detail.encode()]
    if len(rows):
        breaks = np.flatnonzero(np.diff(rows) > 1)
        spans = series.time[np.column_stack([rows[np.append(0, breaks + 1)], rows[np.append(breaks, -1)]])].tolist()
        rests_on = [series.time[evidence].tobytes(), *_coarsely(series, evidence)]
    fix, scope = finding.fix, series.scope
    proof = hash_values(scope.source, scope.interval, check.name, str(fix and fix.fields), finding.about, *rests_on)
    return Found(
        id=hash_values(series.instrument, proof)[:6].hex(),
        check=check.name,
        level=check.level,
        fails=check.level != "advisory" and not finding.warning,
        detail=str(finding.detail),
        spans=spans,
        bars=len(rows),
        fix=fix and list(fix),
        advice=finding.advice,
        reference=bool(finding.reference),
        evidence=proof[:6].hex(),
    )


def _positions(rows: Array, series: Series) -> Array:
    """In order, from a mask or from positions."""
    return distinct(np.arange(len(series))[np.asarray(rows)]) if len(rows) else NO_INTS


def _coarsely(series: Series, rows: Array) -> Iterator[bytes]:
    """As-traded values to about four digits, which a restatement's rounding does not reach."""
    for values in series.fields.values():
        if not np.isnan(some := values[rows]).all():
            yield ((np.nan_to_num(some).astype("<f4").view("<u4") + 0x200) >> 10).tobytes()
