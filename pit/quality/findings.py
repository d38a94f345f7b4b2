"""What a check gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pit.arrays import NO_INTS, Array
from pit.reference.operations import Type

_MOST_RUNS = 40


class Fix(NamedTuple):
    """A cleaning operation, less the bars that it is for."""

    type: Type
    fields: tuple[str, ...] | None = None
    factor: float | None = None
    volume_factor: float | None = None
    shift: int | None = None  # in microseconds
    from_source: str | None = None
    from_symbol: str | int | None = None

    def __str__(self) -> str:
        words = [self.type, ", ".join(self.fields or ())]
        words += [f"x {self.factor:.6g}"] if self.factor else []
        words += [f"and volume x {self.volume_factor:.6g}"] if self.volume_factor else []
        words += [f"by {'-' * (self.shift < 0)}{timedelta(microseconds=abs(self.shift))}"] if self.shift else []
        donor = " ".join(str(each) for each in (self.from_source, self.from_symbol) if each)
        return " ".join(filter(None, [*words, donor and f"from {donor}"]))


@dataclass(frozen=True)
class Finding:
    """One thing wrong with a series.

    It keeps its id, and so stays dismissed, for as long as its `evidence` (by default, its bars) is unchanged.
    """

    detail: str
    rows: Array = field(default_factory=lambda: NO_INTS)  # the bars concerned: their positions, or a mask
    fix: Fix | None = None
    advice: str | None = None  # for what no cleaning operation can fix
    reference: bool = False  # whether reference data is at fault, and not the bars
    warning: bool = False  # whether it only warns, though its check can fail
    evidence: Array | None = None
    about: str = ""  # any more that it rests on, such as a dividend's amount


def runs_of(mask: Array) -> list[Array]:
    """The positions in each unbroken run of a mask."""
    at = np.flatnonzero(mask)
    return np.split(at, np.flatnonzero(np.diff(at) > 1) + 1) if len(at) else []


def few_runs(mask: Array) -> Iterator[Array]:
    """As `runs_of`, so that each can be decided by itself; but past a number that anyone would read, all together."""
    runs = runs_of(mask)
    yield from runs[:_MOST_RUNS]
    if len(runs) > _MOST_RUNS:
        yield np.concatenate(runs[_MOST_RUNS:])
