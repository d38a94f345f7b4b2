"""What one source's deliveries of one kind add up to, for each instrument."""

from dataclasses import dataclass
from functools import cached_property

from pit.arrays import Array, Columns
from pit.reference.datasets import Declared
from pit.reference.deliveries import DeliveryList, FeedName

USUAL_FIELDS = ("open", "high", "low", "close", "volume")


@dataclass(frozen=True)
class Feed:
    name: FeedName
    version: object  # of the identity and declarations that it was summed under
    declared: Declared | None  # of its datasets, if anything is
    deliveries: DeliveryList  # voided and refused ones too
    complete: DeliveryList
    asked: bool  # whether there is any reply that is not void, if only a refusal
    periods: tuple[Array, Array]  # of actions that came beside bars: see `answered`
    by_instrument: Columns  # see `summing`
    field_sets: dict[str, Array]  # for each set of fields, when each instrument was first known to have it

    def __getitem__(self, name: str) -> Array:
        return self.by_instrument[name]

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return field_order({name for names in self.field_sets for name in names.split(",") if name})

    @cached_property
    def every_field(self) -> tuple[str, ...]:
        """Those of void deliveries too."""
        return field_order({name for each in self.deliveries.shapes()[0] for name in each.fields.split(",") if name})

    @cached_property
    def live(self) -> DeliveryList:
        return self.deliveries.having("live")


def field_order(fields: set[str]) -> tuple[str, ...]:
    usual = [name for name in USUAL_FIELDS if name in fields]
    return (*usual, *sorted(fields.difference(usual)))
