"""Knowing a file that was loaded before."""

from operator import attrgetter

import numpy as np

from pit.ledger.summaries import name_number, request_number
from pit.reference.deliveries import Deliveries, Delivery


def loaded_before(every: Deliveries, request_hash: bytes) -> Delivery | None:
    """The delivery that makes the same request needless, if there is one."""
    likely = reversed(every.whose("request", request_number(request_hash)))
    asked = (each for each in likely if each.live and each.row.request_hash == request_hash)
    # Not what came beside its bars: files of two intervals may share a name, and their actions then share a feed.
    same = next((each for each in asked if each.file is None or each.file.row.request_hash != request_hash), None)
    return None if same is None or _may_be_news(same, every) else same


def _may_be_news(same: Delivery, every: Deliveries) -> bool:
    """An undated file that comes back after it was replaced is the vendor changing its mind again."""
    if same.row.known_at is not None or same.row.all_rows_known:
        return False
    later = every.whose("name", name_number(same.row.name)).after(same.id)
    place = attrgetter("row.name", "row.kind", "row.source", "row.feed")
    return any(other.live and place(other) == place(same) and _overlap(same, other) for other in later)


def _overlap(one: Delivery, other: Delivery) -> bool:
    if one.row.kind == "members":
        return one.row.effective is None or bool(one.row.effective == other.row.effective)
    a, b = one.spans, other.spans
    _, in_a, in_b = np.intersect1d(a.symbol, b.symbol, True, return_indices=True)
    return bool(((a.first[in_a] <= b.last[in_b]) & (b.first[in_b] <= a.last[in_a])).any())
