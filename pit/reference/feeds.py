"""What one source's deliveries of one kind add up to, for each instrument."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pit import times
from pit.arrays import Array, Columns, grown
from pit.reference import labels
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.identity import Identity
from pit.times import DAWN, FOREVER

USUAL_FIELDS = ("open", "high", "low", "close", "volume")
_EMPTY = {
    "fingerprint": 0,  # the sum of its deliveries'
    "first_known": FOREVER,
    "last_known": DAWN,
    "first_refused": FOREVER,
    "first_time": FOREVER,
    "last_time": DAWN,
    "restated_until": DAWN,  # the latest basis date of any delivery that may not be as traded
    "restated_for_cash": 0,
    "calendar": 0,
    "currency": 0,
}


@dataclass(frozen=True)
class Feed:
    name: FeedName
    basis: object  # the identity and declarations that it was summed under
    deliveries: list[Delivery]  # voided and refused ones too
    by_instrument: Columns
    field_sets: dict[str, Array]  # for each set of fields, when each instrument was first known to have it

    def __getitem__(self, name: str) -> Array:
        return self.by_instrument[name]

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return field_order({name for names in self.field_sets for name in names.split(",") if name})

    @cached_property
    def live(self) -> list[Delivery]:
        return [delivery for delivery in self.deliveries if delivery.live]

    @cached_property
    def complete(self) -> list[Delivery]:
        return [delivery for delivery in self.live if delivery.row.complete]


def field_order(fields: set[str]) -> tuple[str, ...]:
    usual = [name for name in USUAL_FIELDS if name in fields]
    return (*usual, *sorted(fields.difference(usual)))


def covered(delivery: Delivery, identity: Identity) -> tuple[Array, Array, Array]:
    """The instruments that a delivery covers, with the first and last time of each. One may come twice."""
    spans = delivery.spans
    since = spans.first - times.DAY * (delivery.row.kind == "actions")  # a delisting is of the day before's holder
    parts = [
        identity.tie_spans(spans.symbol, since, spans.last, day, delivery.by_row_date)
        for day in {times.day_of(known) for known in delivery.known_range}
    ]
    instruments, position = map(np.concatenate, zip(*parts, strict=True))
    return instruments, spans.first[position], spans.last[position]


def summed(name: FeedName, deliveries: list[Delivery], identity: Identity, basis: object, earlier: Feed | None) -> Feed:
    """Starts from an earlier result where that still holds, so that a new commit costs only what it adds."""
    if earlier is None or earlier.basis != basis or len(earlier.deliveries) > len(deliveries):
        earlier = Feed(name, basis, [], dict.fromkeys(_EMPTY, np.empty(0, np.int64)), {})
    size = identity.size
    sums = {column: grown(earlier[column], size, empty)[:size] for column, empty in _EMPTY.items()}
    field_sets = {fields: grown(known, size, FOREVER)[:size] for fields, known in earlier.field_sets.items()}
    for delivery in deliveries[len(earlier.deliveries) :]:
        if delivery.void is not None:
            continue
        instruments, first, last = covered(delivery, identity)
        first_known, last_known = delivery.known_range
        if not delivery.live:
            np.minimum.at(sums["first_refused"], instruments, first_known)
            continue
        if delivery.row.fields not in field_sets:
            field_sets[delivery.row.fields] = np.full(size, FOREVER)
        sums["fingerprint"][instruments] += delivery.fingerprint
        np.minimum.at(field_sets[delivery.row.fields], instruments, first_known)
        np.minimum.at(sums["first_known"], instruments, first_known)
        np.maximum.at(sums["last_known"], instruments, last_known)
        np.minimum.at(sums["first_time"], instruments, first)
        np.maximum.at(sums["last_time"], instruments, last)
        if delivery.basis != "raw":
            np.maximum.at(sums["restated_until"], instruments, max(last_known, delivery.basis_date or DAWN))
            sums["restated_for_cash"][instruments] |= delivery.basis != "split"
        for column in ("calendar", "currency"):
            if (text := getattr(delivery, column)) is not None:
                sums[column][instruments] = labels.code(text)
    return Feed(name, basis, deliveries, sums, field_sets)
