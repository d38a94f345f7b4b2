"""What one source's deliveries of one kind add up to, for each instrument."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pit import times
from pit.arrays import Array, Columns, grown
from pit.reference import labels
from pit.reference.datasets import Declared
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.identity import Identity
from pit.times import DAWN, FOREVER

USUAL_FIELDS = ("open", "high", "low", "close", "volume")
_EMPTY = {
    "fingerprint": 0,  # the sum of its deliveries'
    "first_known": FOREVER,
    "last_known": DAWN,
    "first_refused": FOREVER,
    "first_empty": FOREVER,
    "last_reply": 0,  # the delivery, even if it was refused
    "asked_outright": 0,  # and not only in a file of another kind
    "first_time": FOREVER,
    "last_time": DAWN,
    "restated_until": DAWN,  # the latest basis date of any delivery that may not be as traded
    "restated_for_cash": 0,
    "without_basis": 0,
    "basis": 0,  # this and the rest are the last that was given
    "zone": 0,
    "calendar": 0,
    "currency": 0,
}


@dataclass(frozen=True)
class Feed:
    name: FeedName
    version: object  # of the identity and declarations that it was summed under
    declared: Declared | None  # of its datasets, if anything is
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
    def asked(self) -> bool:
        """Whether there is any reply that is not void, if only a refusal."""
        return any(delivery.void is None for delivery in self.deliveries)

    @cached_property
    def complete(self) -> list[Delivery]:
        return [delivery for delivery in self.live if delivery.row.complete]


def field_order(fields: set[str]) -> tuple[str, ...]:
    usual = [name for name in USUAL_FIELDS if name in fields]
    return (*usual, *sorted(fields.difference(usual)))


def covered(delivery: Delivery, identity: Identity, declared: Declared | None = None) -> tuple[Array, Array, Array]:
    """The instruments that a delivery covers, with the first and last time of each. One may come twice."""
    spans = delivery.spans
    since = spans.first - times.DAY * (delivery.row.kind == "actions")  # a delisting is of the day before's holder
    parts = [
        identity.tie_spans(spans.symbol, since, spans.last, day, delivery.by_row_date)
        for day in {times.day_of(known) for known in delivery.known_range}
    ]
    instruments, position = map(np.concatenate, zip(*parts, strict=True))
    first, last = spans.first[position], spans.last[position]
    if declared is not None:
        zones = np.full(len(first), labels.code(delivery.row.clock_zone))
        first, last = declared.starts(instruments, first, zones), declared.starts(instruments, last, zones)
    return instruments, first, last


def summed(
    name: FeedName, deliveries: list[Delivery], identity: Identity, declared: Declared | None, earlier: Feed | None
) -> Feed:
    """Starts from an earlier result where that still holds, so that a new commit costs only what it adds."""
    if earlier is None or earlier.version != identity.version or len(earlier.deliveries) > len(deliveries):
        earlier = Feed(name, None, None, [], dict.fromkeys(_EMPTY, np.empty(0, np.int64)), {})
    size = identity.size
    sums = {column: grown(earlier[column], size, empty)[:size] for column, empty in _EMPTY.items()}
    field_sets = {fields: grown(known, size, FOREVER)[:size] for fields, known in earlier.field_sets.items()}
    for delivery in deliveries[len(earlier.deliveries) :]:
        if delivery.void is not None:
            continue
        instruments, first, last = covered(delivery, identity, declared)
        first_known, last_known = delivery.known_range
        sums["last_reply"][instruments] = delivery.id
        if not delivery.live or (name.kind == "bars" and not delivery.row.rows):
            np.minimum.at(sums["first_refused" if not delivery.live else "first_empty"], instruments, first_known)
            continue
        sums["asked_outright"][instruments] |= delivery.row.part_of is None
        if delivery.row.fields not in field_sets:
            field_sets[delivery.row.fields] = np.full(size, FOREVER)
        sums["fingerprint"][instruments] += delivery.fingerprint
        np.minimum.at(field_sets[delivery.row.fields], instruments, first_known)
        np.minimum.at(sums["first_known"], instruments, first_known)
        np.maximum.at(sums["last_known"], instruments, last_known)
        np.minimum.at(sums["first_time"], instruments, first)
        np.maximum.at(sums["last_time"], instruments, last)
        basis = np.full(len(instruments), labels.code(delivery.basis))
        basis = basis if declared is None else declared.basis(instruments, basis, delivery.own_basis)
        restated = basis != labels.code("raw")
        np.maximum.at(sums["restated_until"], instruments[restated], max(last_known, delivery.basis_date or DAWN))
        sums["restated_for_cash"][instruments[restated & (basis != labels.code("split"))]] = 1
        sums["without_basis"][instruments[basis == 0]] = 1
        given = (delivery.basis, delivery.row.clock_zone, delivery.calendar, delivery.currency)
        for column, text in zip(("basis", "zone", "calendar", "currency"), given, strict=True):
            if text is not None:
                sums[column][instruments] = labels.code(text)
    for column in ("calendar", "currency") if declared is not None else ():
        said = declared.codes[column] * (sums["first_known"] < FOREVER)  # type: ignore[union-attr]
        sums[column] = np.where(said, said, sums[column])
    return Feed(name, identity.version, declared, deliveries, sums, field_sets)
