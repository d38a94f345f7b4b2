"""One feed's series at one pin, found in the index or put there."""

import os
from functools import cached_property
from itertools import repeat

import numpy as np

from pit.arrays import Array, Each, distinct, mix
from pit.bars import layout
from pit.bars.build import build
from pit.bars.context import Context
from pit.bars.event_pool import EventPool
from pit.bars.extend import extend
from pit.bars.index import Index
from pit.bars.shelf import Shelf
from pit.bars.taking import conversion
from pit.errors import StoreError
from pit.ledger.hashing import short_hash
from pit.reference.feeds import Feed
from pit.reference.knowledge import Knowledge
from pit.times import FOREVER

_MISSING, _ATTEMPTS = -1, 3


class Stock(Context):
    def __init__(self, knowledge: Knowledge, feed: Feed, index: Index, raw: bool) -> None:
        super().__init__(knowledge, feed)
        if raw:
            self.operations, self.holds = None, {}
        self._index = index
        self._found: tuple[Shelf, Array] | None = None
        self._event_pool: tuple[tuple[Shelf, int], EventPool] | None = None
        self._extended: set[tuple[Shelf, int]] = set()

    @staticmethod
    def of(knowledge: Knowledge, feed: Feed, index: Index, raw: bool = False) -> "Stock":
        """A series with no operations has one entry for both the raw and the clean layer."""
        return knowledge.kept(("stock", feed.name, raw), lambda: Stock(knowledge, feed, index, raw))

    def entries(self, instruments: Array, cutoff: Each) -> tuple[Shelf, Array]:
        """The record of the edition that serves the cut-off, for each instrument."""
        for _ in range(_ATTEMPTS):
            found = self._found
            if found is None or found[0] is not self._index.shelf or (found[1][instruments] == _MISSING).any():
                found = self._provide(distinct(instruments))
            shelf, numbers = found[0], found[1][instruments]
            while (later := shelf.records[numbers, layout.SINCE] > cutoff).any():
                numbers[later] = shelf.records[numbers[later], layout.PREVIOUS]
            if shelf.is_intact(numbers):
                return shelf, numbers
            self._found = None  # a damaged generation is replaced by whoever next takes the lock
        raise StoreError(
            f"The index in {self._index.folder} is damaged as soon as it is built. Check that disk, or set PIT_INDEX."
        )

    def indexed(self) -> tuple[Array, Array]:
        """The instruments that need no building, and how many bars each has."""
        with self._index.locked() as shelf:
            numbers = self._look_up(shelf)
        return np.flatnonzero(numbers > 0), shelf.records[numbers[numbers > 0], layout.COUNT]

    def event_pool(self, shelf: Shelf) -> EventPool:
        owner = shelf, os.getpid()  # a forked child could inherit it locked
        if (kept := self._event_pool) is None or kept[0] != owner:
            self._event_pool = kept = owner, EventPool(self)
        return kept[1]

    def _provide(self, instruments: Array) -> tuple[Shelf, Array]:
        with self._index.locked() as shelf:
            numbers = self._look_up(shelf)
            if (numbers[instruments] == _MISSING).any() and (trimmed := self._index.trimmed(shelf)) is not shelf:
                shelf, numbers = trimmed, self._look_up(trimmed)
            if (numbers[instruments] == _MISSING).any():
                self._extend(shelf, instruments, np.flatnonzero(numbers == _MISSING))
                numbers = self._look_up(shelf)
            if len(missing := instruments[numbers[instruments] == _MISSING]):
                build(shelf, self, missing, self._headers)
                numbers = self._look_up(shelf)
        self._found = found = shelf, numbers
        return found

    def _look_up(self, shelf: Shelf) -> Array:
        numbers = np.zeros(len(self._headers), np.int64)
        held = np.flatnonzero(self.feed["first_known"] < FOREVER)
        numbers[held] = list(map(shelf.by_key.get, self._headers[held, layout.KEY].tolist(), repeat(_MISSING)))
        return numbers

    def _extend(self, shelf: Shelf, wanted: Array, stale: Array) -> None:
        """Series that are as far behind as a wanted one come along, since the same blocks hold their new rows."""
        numbers, through = shelf.furthest(self._headers[stale, layout.LINEAGE]).T
        for last in distinct(through[np.isin(stale, wanted)]).tolist():
            if 0 < last < self.feed.deliveries.ids[-1] and (shelf, last) not in self._extended:
                self._extended.add((shelf, last))
                extend(shelf, self, stale[through == last], numbers[through == last], self._headers)

    @cached_property
    def _headers(self) -> Array:
        """As the index has them. Validations store hashes of `headers`, so the requests cannot be added to those."""
        headers, requests = self.headers.copy(), self.feed["requests"]
        headers[:, layout.KEY] = mix(headers[:, layout.KEY], requests) | 1
        headers[:, layout.DELIVERIES] += requests
        return headers

    @cached_property
    def headers(self) -> Array:
        """For every instrument, the columns of a record that say what it was built from."""
        feed, lineage = self.feed, self.lineage
        last_known = feed["last_known"]
        if self.operations is not None:
            donors = np.zeros(len(lineage), np.int64)
            for row in self.operations.takes:
                donor, instrument = self.donor_of(row)
                owners = self.knowledge.identity.holders_ever(np.array([row.symbol])).tolist()
                units = (conversion(donor, instrument, self, each) for each in owners)
                donors[[row.symbol]] += short_hash(int(donor.lineage[instrument]), *units)
            lineage = lineage + self.operations.fingerprints + self.knowledge.identity.over_symbols(donors)
            last_known = np.maximum(last_known, self.operations.last_known)
        through = np.full(len(lineage), feed.deliveries.ids[-1])
        key = mix(lineage, feed["fingerprint"]) | 1
        return np.column_stack([key, lineage, feed["fingerprint"], through, last_known])
