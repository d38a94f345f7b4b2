"""The days for which actions are known, where they came only beside bars: such a file says nothing of other days."""

import numpy as np

from pit.arrays import NO_INTS, Array, firsts, lasts, mix
from pit.reference.deliveries import Deliveries
from pit.reference.feeds import Feed, covered
from pit.reference.identity import Identity
from pit.reference.resolve import day_key, key_owner
from pit.times import DAWN, DAY, FOREVER

_SLACK = 7 * DAY  # weekends and holidays, between two files or after the last


class Answered:
    """Each instrument's unbroken periods, from the sources that `chosen` names."""

    def __init__(self, feeds: list[Feed], chosen: Array, deliveries: Deliveries, identity: Identity) -> None:
        self._always = np.ones(len(chosen), bool)
        parts = [(NO_INTS, NO_INTS, NO_INTS)]
        for at, feed in enumerate(feeds):
            self._always[chosen == at] = feed["asked_outright"][chosen == at] != 0
            for each in (each for each in feed.live if each.row.part_of and not self._always[chosen == at].all()):
                bars = deliveries[each.row.part_of]
                owners, first, last = covered(bars, identity)
                # A file that nobody dated is taken to be as of its last bar, unless a later split is known.
                last = last if bars.dated else np.maximum(last, bars.known_at)
                parts.append((owners[chosen[owners] == at], first[chosen[owners] == at], last[chosen[owners] == at]))
        owners, first, last = map(np.concatenate, zip(*parts, strict=True))
        starts, ends = day_key(owners, first), day_key(owners, last + _SLACK)
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        period = (firsts(key_owner(starts)) | (starts > np.roll(ends, 1))).cumsum()
        self._starts, self._ends = np.append(-1, starts[firsts(period)]), np.append(-1, ends[lasts(period)])

    def covers(self, instruments: Array, first: Array, last: Array) -> Array:
        if self._always.all():
            return np.ones(len(instruments), bool)
        ends = self._ends[self._starts.searchsorted(day_key(instruments, first), "right") - 1]
        return self._always[instruments] | (day_key(instruments, np.maximum(first, last)) <= ends)

    def fingerprints(self, through: Array) -> Array:
        """For every instrument, what `covers` depends on up to its day. A period that only grows keeps it."""
        owners, every = key_owner(self._starts[1:]), np.arange(len(through))
        sums = self._ends[self._starts.searchsorted(day_key(every, FOREVER), "right") - 1] >= day_key(every, through)
        found = sums.astype(np.int64)
        np.add.at(found, owners, mix(self._starts[1:], np.where(lasts(owners), DAWN, self._ends[1:])))
        return np.where(self._always, 0, found + 2)
