"""The days for which actions are known, where they came only beside bars: such a file says nothing of other days."""

import numpy as np

from pit.arrays import Array, lasts, mix
from pit.reference.feeds import Feed
from pit.reference.resolve import day_key, key_owner
from pit.times import DAWN, FOREVER


class Answered:
    """Each instrument's unbroken periods, from the sources that `chosen` names."""

    def __init__(self, feeds: list[Feed], chosen: Array) -> None:
        self._always = np.ones(len(chosen), bool)
        parts = [(np.array([-1]), np.array([-1]))]
        for at, feed in enumerate(feeds):
            self._always[chosen == at] = feed["asked_outright"][chosen == at] != 0
            starts, ends = feed.periods
            own = chosen[key_owner(starts)] == at
            parts.append((starts[own], ends[own]))
        self._starts, self._ends = (np.sort(np.concatenate(each)) for each in zip(*parts, strict=True))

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
