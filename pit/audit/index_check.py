"""Checking the local index: against its checksums, and in depth against one that is built afresh."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pit.arrays import Array, equal, split_by_weight
from pit.audit.problems import Problem
from pit.bars import layout
from pit.bars.adjust import as_traded
from pit.bars.index import Index
from pit.bars.stock import Stock
from pit.bars.window import Window
from pit.reference.calendars import NO_CALENDAR
from pit.reference.knowledge import Knowledge
from pit.times import FOREVER, NO_TIME

_ROWS_AT_ONCE = 1 << 18
_MENDED = "It has been cleared, and reads will rebuild it. This is no fault of the ledger."


def index_problems(index: Index, knowledge: Knowledge | None) -> Iterator[Problem]:
    if not index.check():
        yield Problem(f"The local index in {index.folder} was damaged. {_MENDED}")
    elif knowledge is not None and not all(_agrees(index, knowledge)):
        index.clear()
        yield Problem(f"The local index in {index.folder} did not agree with the ledger. {_MENDED}")


def _agrees(index: Index, knowledge: Knowledge) -> Iterator[bool]:
    """For the series that the index has at the head."""
    with tempfile.TemporaryDirectory(prefix="pit-index-") as folder:
        afresh = Index("check", None, None, Path(folder))
        try:
            for feed in knowledge.feeds("bars"):
                held, built = (Stock(knowledge, feed, each, raw=False) for each in (index, afresh))
                instruments, counts = held.indexed()
                for some in split_by_weight(instruments, counts, _ROWS_AT_ONCE) if len(instruments) else ():
                    yield all(map(_same, _served(held, some), _served(built, some)))
                    afresh.clear()
        finally:
            afresh.close()


def _served(stock: Stock, instruments: Array) -> list[Array]:
    """Each bar's owner, label, known time and values, as they stand in the end."""
    cut = Window(stock, NO_CALENDAR, instruments, FOREVER - 1).rows()
    cells = cut.read([layout.TIME, layout.KNOWN, *range(layout.FIRST_FIELD, layout.FIRST_FIELD + len(stock.fields))])
    columns = [cut.owners(), *cells[:2], *cells[2:].view(np.float64), *as_traded(cut, stock.fields)]
    hidden = cells[1] == NO_TIME
    return [each[~hidden] for each in columns] if hidden.any() else columns


def _same(one: Array, other: Array) -> bool:
    return len(one) == len(other) and bool(equal(one, other).all())
