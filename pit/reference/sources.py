"""Which source answers for each instrument. Sources are never mixed unless a curator has ranked them."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np

from pit.arrays import Array
from pit.errors import AmbiguousError, some
from pit.reference.declarations import Declarations

NO_SOURCE = -1
SEVERAL = -2
_IMPLIED = " (implied)"


def implied_by(source: str) -> str:
    """The source of the cash that another's adjusted closes imply. It answers only where no real source does."""
    return f"{source}{_IMPLIED}"


def is_implied(source: str) -> bool:
    return source.endswith(_IMPLIED)


def choose(has: Mapping[str, Array], declarations: Declarations, size: int) -> Array:
    """For each instrument, the position in `has` of the first-ranked source that has it."""
    chosen, best = np.full(size, NO_SOURCE), np.full(size, np.nan)
    for position, (source, present) in enumerate(has.items()):
        rank = declarations.priority(source)
        chosen[present & (best == rank)] = SEVERAL
        better = present & ~(best <= rank)
        chosen[better], best[better] = position, rank
    return chosen


def several_sources(what: str, sources: Sequence[str], argument: bool = True) -> AmbiguousError:
    pick = f"Choose one with source={sources[0]!r}, or rank them" if argument else "Rank them"
    return AmbiguousError(
        f"{what} come from several sources ({some(sources)}), and sources are never mixed silently. "
        f"{pick}: `pit declare --source {shlex.quote(sources[0])} --priority 1`."
    )
