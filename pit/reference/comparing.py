"""Reference deliveries against what the ledger held when each came. Receipts count these, and `changes` lists them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pit.arrays import Columns, group_numbers, take, where
from pit.ledger.kinds import Kind
from pit.reference import history
from pit.reference.assertions import every_assertion
from pit.reference.deliveries import Delivery, spans_of
from pit.reference.knowledge import Knowledge
from pit.reference.resolve import counterparts
from pit.times import NO_TIME


class Compared(NamedTuple):
    new: Columns
    old: Columns  # what each is held against. Its content is NOTHING if there was none, or that was a withdrawal
    duplicates: int


def compared(knowledge: Knowledge, kind: Kind, deliveries: Sequence[Delivery]) -> Compared:
    own = np.zeros(len(knowledge.deliveries.all) + 1, bool)
    own[[each.id for each in deliveries]] = True
    symbols, first, last = spans_of(deliveries)[0]
    rows = every_assertion(knowledge.snapshot, knowledge.deliveries, kind, symbols)
    if (by_time := kind.time in kind.key) and len(symbols):
        rows = where(rows, (rows["time"] >= first.min()) & (rows["time"] <= last.max()))
    rows = history.live(history.as_delivered(rows, knowledge.deliveries), knowledge, kind, by_time, tied=False)
    # Several lists, or several dated terms, may be known at once.
    turns = rows["known"] if by_time or not kind.time else np.maximum(rows["known"], rows["time"])
    known = group_numbers(turns, np.where(rows["day"] == NO_TIME, rows["time"], rows["day"]))
    mine = own[rows["delivery"]]
    at, other = counterparts(rows["slot"], known, rows["delivery"], mine)
    new, old = take(rows, at), take(rows, other)
    # What is known only later is nothing to withdraw.
    old["content"] = np.where(
        (other < 0) | ((new["withdrawn"] != 0) & (old["known"] > new["known"])), history.NOTHING, old["content"]
    )
    old["found"] = other >= 0
    return Compared(new, old, int(mine.sum()) - len(at))
