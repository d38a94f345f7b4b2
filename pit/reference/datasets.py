"""What has been declared of each dataset: one instrument's bars from one source, at one interval."""

import json
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, distinct, mix
from pit.errors import InputError
from pit.reference import declarations, labels
from pit.reference.declarations import BASES, Declarations, one_of
from pit.reference.identity import Identity
from pit.times import DAWN, DAY, FOREVER

NOT_APPLICABLE = "n/a"
EVERY = 0  # as an instrument
_SMALLEST: Any = 1e-30
_LARGEST: Any = 1e30


def _unit(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not _SMALLEST <= value <= _LARGEST:
        raise InputError(
            f"{name}={value!r} is not a factor. Give what prices are multiplied by, such as 0.01 to read pence as "
            "pounds. To name their currency, give currency=."
        )
    return float(value)


CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "stamp": one_of("start", "end"),
    "zone": declarations.CHECKS["zone"],
    "quote": one_of("direct", "inverted"),
    "unit": _unit,
    "currency": declarations.text,
    "calendar": declarations.text,
    "basis": one_of(*BASES, NOT_APPLICABLE),
    "roll": one_of("given", "calendar", "volume", "open_interest", "unknown", NOT_APPLICABLE),
}


def subject(source: str, interval: str | None, name: int, day: int | None) -> str:
    """The instrument is as `Viewpoint.handle` gives it."""
    return json.dumps([source, interval, name, day], ensure_ascii=False)


class Declared:
    """One feed's. `codes` has each term by instrument, as a `labels` code, and 0 where nothing was said."""

    def __init__(self, said: list[tuple[int, dict[str, Any]]], size: int, length: int) -> None:
        self.length, self.codes = length, {name: np.zeros(size, np.int64) for name in CHECKS}
        self.unit = np.ones(size)
        for instrument, terms in said:
            which = slice(None) if instrument == EVERY else instrument
            for name, value in terms.items():
                self.codes[name][which] = labels.code(value)
            if "unit" in terms:
                self.unit[which] = float(terms["unit"])
        self.inverted = self.codes["quote"] == labels.code("inverted")
        self.without_actions = self.codes["basis"] == labels.code(NOT_APPLICABLE)
        self.requoted = self.inverted | (self.unit != 1)
        self._at_end = self.codes["stamp"] == labels.code("end")
        self._moves = length < DAY and bool(self._at_end.any() or self.codes["zone"].any())
        self.fingerprints = mix(*(self.codes[name] for name in ("stamp", "zone", "basis"))) - mix(0, 0, 0)

    @classmethod
    def of(cls, said: Declarations, source: str, interval: str, identity: Identity) -> "Declared | None":
        """What is said of an instrument beats what is said of all, and then the same for an interval."""
        found = [
            ((name != EVERY, length is not None), identity.meant(name, day), terms)
            for (its_source, length, name, day), terms in said.datasets
            if its_source == source and length in (None, interval)
        ]
        ordered = [each[1:] for each in sorted(found, key=lambda each: each[0])]
        return cls(ordered, identity.size, times.interval_length(interval)) if found else None

    def basis(self, instruments: Array, delivered: Array | int, is_own: Array | bool) -> Array:
        """Of each row. What was said of its very delivery beats its dataset's, unless actions do not apply."""
        own = self.codes["basis"][instruments]
        basis = np.where((own == 0) | is_own, delivered, own)
        return np.where(self.without_actions[instruments], labels.code("raw"), basis)

    def starts(self, instruments: Array, stamps: Array, clock_zones: Array) -> Array:
        """When each bar began, given its stamp as stored and the zone in which that was read, if it had none."""
        if not self._moves:
            return stamps
        starts, zones = stamps.copy(), self.codes["zone"][instruments]
        misread = (zones != 0) & (clock_zones != 0) & (zones != clock_zones) & (stamps > DAWN) & (stamps < FOREVER)
        for read_in in distinct(clock_zones[misread]).tolist():
            for zone in distinct(zones[misread]).tolist():
                rows = misread & (clock_zones == read_in) & (zones == zone)
                starts[rows] = times.from_clock(
                    times.to_clock(stamps[rows], str(labels.text(read_in))), str(labels.text(zone))
                )
        shifted: Array = starts - self.length * self._at_end[instruments]
        return shifted
