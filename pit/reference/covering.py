"""Which instruments and times deliveries cover."""

from collections.abc import Callable, Sequence

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, split_by_weight
from pit.reference import labels
from pit.reference.datasets import Declared
from pit.reference.deliveries import Delivery, DeliveryList, spans_of
from pit.reference.identity import Identity
from pit.reference.resolve import day_key
from pit.times import DAY

_SPANS_AT_ONCE = 1 << 16


def covered(delivery: Delivery, identity: Identity, declared: Declared | None = None) -> tuple[Array, Array, Array]:
    """The instruments that a delivery covers, with the first and last time of each. One may come twice."""
    return all_covered([delivery], identity, declared)[:3]


def all_covered(
    deliveries: Sequence[Delivery], identity: Identity, declared: Declared | None = None
) -> tuple[Array, Array, Array, Array]:
    """`covered` for many of one kind at once, and the position of each row's delivery."""
    (instruments, first, last), which = spans_of(deliveries)
    if identity.has_claims and len(which):
        terms = _terms(deliveries, ("first_known", "last_known", "by_row_date", "of_actions"), which)
        known = np.column_stack([terms["first_known"], terms["last_known"]]) // DAY * DAY
        position = np.concatenate([np.arange(len(which)), (known[:, 0] != known[:, 1]).nonzero()[0]])
        days = np.concatenate([known[:, 0], known[position[len(which) :], 1]])
        since = first - DAY * terms["of_actions"]  # a delisting is of the day before's holder
        instruments, at = identity.tie_spans(
            instruments[position], since[position], last[position], days, terms["by_row_date"][position]
        )
        first, last, which = first[position[at]], last[position[at]], which[position[at]]
    if declared is not None:
        zones = _terms(deliveries, ("clock_zone",), which)["clock_zone"]
        first, last = declared.starts(instruments, first, zones), declared.starts(instruments, last, zones)
    return instruments, first, last, which


_TERMS: dict[str, Callable[[Delivery], int]] = {
    "first_known": lambda each: each.known_range[0],
    "last_known": lambda each: each.known_range[1],
    "by_row_date": lambda each: each.by_row_date,
    "of_actions": lambda each: each.row.kind == "actions",
    "clock_zone": lambda each: labels.code(each.row.clock_zone),
}


def _terms(deliveries: Sequence[Delivery], names: Sequence[str], which: Array) -> Columns:
    if isinstance(deliveries, DeliveryList):
        return {name: deliveries.column(name)[which] for name in names}
    return {name: np.array(list(map(_TERMS[name], deliveries)) or NO_INTS)[which] for name in names}


def in_parts(deliveries: DeliveryList, identity: Identity) -> list[DeliveryList]:
    """Runs of them whose spans fit in memory together."""
    if len(deliveries) < 2:
        return [deliveries] if deliveries else []
    spans = np.where(deliveries.column("symbol") > 0, 1, np.minimum(deliveries.column("rows"), identity.size) + 1)
    return list(map(deliveries.numbered, split_by_weight(deliveries.ids, spans, _SPANS_AT_ONCE)))


def complete_bounds(deliveries: DeliveryList, identity: Identity | None) -> tuple[Array, Array, Array]:
    """For `withdrawals` by day: of instruments, or with no identity of symbols as they were delivered."""
    if identity is None:
        (owners, first, last), which = spans_of(deliveries)
    else:
        owners, first, last, which = all_covered(deliveries, identity)
    return deliveries.ids[which], day_key(owners, first), day_key(owners, last)
