"""`store.index`: building, inspecting and clearing the local index. Reads do all of it that they need by themselves."""

from pathlib import Path

import numpy as np

from pit.bars.index import Index
from pit.bars.stock import Stock
from pit.ledger.commits import Ledger
from pit.reference.pins import at_commit
from pit.times import FOREVER


class IndexUpkeep:
    def __init__(self, ledger: Ledger, index: Index) -> None:
        self._ledger, self._index = ledger, index

    @property
    def path(self) -> Path:
        """Its folder."""
        return self._index.folder

    @property
    def limit(self) -> int:
        """In bytes. Past it, the index starts afresh the next time that it has to grow."""
        return self._index.limit

    def size(self) -> int:
        """In bytes."""
        with self._index.locked() as shelf:
            return shelf.size if shelf.count > 1 else 0

    def build(self) -> None:
        """Bring every series up to date, so that no read has to."""
        knowledge = at_commit(self._ledger).knowledge
        for feed in knowledge.feeds("bars"):
            Stock.of(knowledge, feed, self._index).entries(np.flatnonzero(feed["first_known"] < FOREVER), FOREVER)

    def clear(self) -> None:
        """Always safe, even while other processes read."""
        self._index.clear()
        self._ledger.mirror.checkpoints.clear()
