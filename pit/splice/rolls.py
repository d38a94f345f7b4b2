"""When a broker's undated future may jump to another contract, judged by what it did at the history's last roll."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import Array
from pit.bars.selection import Request
from pit.futures.query import continuous
from pit.reference.viewpoint import Viewpoint
from pit.splice.legs import Bars, closes_of, closing_span, shared_closes, tails
from pit.splice.rules import Rules
from pit.times import DAWN, DAY, FOREVER

_SHORTEST_CYCLE = 28 * DAY  # between rolls, unless the history has shown its own
_CYCLES_SEEN = 6
_LATEST = 14 * DAY  # that a broker's roll can be, after the history's
_DRIFT = 7 * DAY  # a date such as the third Friday moves by a week
_NOISE = 6  # a gap below so many of the two sides' usual differences in return is one of them
_FIX = "To avoid this, give the history the broker's roll dates, or make the tail a continuous series of its contracts."


class Stop(NamedTuple):
    """The tail is not served from a label on."""

    label: int
    reason: str


class _Roll(NamedTuple):
    """One of the history's."""

    start: int  # the first label of the new contract
    old: int
    new: int


class _Jump(NamedTuple):
    """The broker's, between two closes that it shares with the history."""

    after: int
    by: int

    def is_at(self, roll: _Roll) -> bool:
        return self.after < roll.start <= self.by


NO_STOP = Stop(FOREVER, "")


def first_stop(viewpoint: Viewpoint, request: Request, rules: Rules, history: Bars) -> Stop:
    if rules.history.continuous is None or rules.tail.continuous:  # such a tail has had its own rolls taken out
        return NO_STOP
    series, handoff = continuous(viewpoint, rules.history.continuous), int(history.rows["time"][-1])
    starts = series.starts(viewpoint, history.calendar, rules.history.length).tolist()
    held, begun = series.contracts(viewpoint), int(np.searchsorted(starts, handoff, "right"))
    rolls = [_Roll(starts[at], held[at - 1].instrument, held[at].instrument) for at in range(1, begun)]
    coming = int(series.starts(viewpoint, history.calendar, rules.tail.length)[begun])
    stop = _Watch(viewpoint, request, rules, rolls, handoff).stop() if rolls else NO_STOP
    if stop.label <= coming:
        return stop
    return Stop(
        coming,
        f"The history rolls at {times.show_label(coming, rules.tail.length)}, and a broker's own roll would pass for "
        "a return. The tail stops there until the history has a bar of the new contract.",
    )


class _Watch:
    def __init__(self, viewpoint: Viewpoint, request: Request, rules: Rules, rolls: list[_Roll], handoff: int) -> None:
        self._viewpoint, self._request = viewpoint, replace(request, quiet=True)
        self._rules, self._rolls, self._handoff = rules, rolls, handoff
        cycles = np.diff([each.start for each in rolls[-_CYCLES_SEEN - 1 :]]).tolist()
        self._cycle = max(min(cycles, default=0), _SHORTEST_CYCLE)

    def stop(self) -> Stop:
        last = self._rolls[-1]
        jumps, day = self._jumps(last), times.show_day(last.start)
        if jumps is None:
            return NO_STOP
        if jumps and not jumps[0].is_at(last):
            label = times.day_of(jumps[0].after + self._cycle - _DRIFT)
            return Stop(
                label,
                f"The broker last rolled at {times.show_label(jumps[0].by, self._rules.history.length)}, and the "
                f"history on {day}, so its next roll could pass for a return. The tail stops at "
                f"{times.show_day(label)} until both have rolled again. {_FIX}",
            )
        if jumps or self._handoff >= last.start + _LATEST or self._never_jumps():
            return NO_STOP
        return Stop(
            DAWN,
            f"The history rolled on {day} and the broker has not, so its roll would pass for a return. No tail is "
            f"served until the history's closes show that roll, or {_LATEST // DAY} days have passed. {_FIX}",
        )

    def _never_jumps(self) -> bool:
        """As a quote of the cash price does not, nor one that blends two contracts."""
        return len(self._rolls) > 1 and self._jumps(self._rolls[-2]) == []

    def _jumps(self, roll: _Roll) -> list[_Jump] | None:
        """The broker's around a roll: one, or none. None if the bars cannot tell."""
        rules, viewpoint = self._rules, self._viewpoint
        first, last = roll.start - self._cycle // 2, min(roll.start + _LATEST, self._handoff)
        old, new = closes_of(viewpoint, self._request, rules.history, [roll.old, roll.new], first, last)
        if old is None or new is None:
            return None
        gap = _gap(old, new, roll.start)
        if not gap:
            return None
        before, after = old.rows["time"] < roll.start, new.rows["time"] >= roll.start
        labels, closed, closes = (
            np.append(old.rows[name][before], new.rows[name][after]) for name in ("time", "closed", "close")
        )
        closes[: before.sum()] *= np.exp(gap)
        if not len(labels):
            return None
        low, high = closing_span(rules, labels, closed)
        (broker,) = tails(viewpoint, self._request, [rules], low[:1], ["close"], int(high[-1]))
        if broker is None:
            return None
        shared, closing = shared_closes(closes, broker.rows["time"], low, high)
        labels = labels[shared]
        if not len(labels) or not labels[0] < roll.start <= labels[-1]:
            return None
        return _jumps_in(labels, np.log(broker.rows["close"][closing] / closes[shared]) / gap, roll.start)


def _gap(old: Bars, new: Bars, start: int) -> float:
    """The log of the new contract's price over the old one's, when both last traded before a roll; else 0."""
    shared, in_old, in_new = np.intersect1d(old.rows["time"], new.rows["time"], return_indices=True)
    if not len(shared):
        return 0
    at = max(int(shared.searchsorted(start)) - 1, 0)
    return float(np.log(new.rows["close"][in_new[at]] / old.rows["close"][in_old[at]]))


def _jumps_in(labels: Array, premium: Array, start: int) -> list[_Jump] | None:
    """`premium` is the broker's over the history, in gaps. A roll raises it by one, and it stays there."""
    steps = np.diff(premium)
    others = np.sort(np.abs(steps))[:-1]
    if len(others) and _NOISE * np.median(others) > 1:
        return None
    with_history = int(labels.searchsorted(start)) - 1
    for at in sorted(np.flatnonzero(steps > 0.5).tolist(), key=lambda at: (at != with_history, abs(steps[at] - 1))):
        if np.median(premium[at + 1 :]) - np.median(premium[: at + 1]) > 0.5:
            return [_Jump(int(labels[at]), int(labels[at + 1]))]
    return []
