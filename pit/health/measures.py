"""A measure, and how a value earns its status."""

from collections.abc import Iterable
from typing import NamedTuple

GREEN, CLOSED, UNKNOWN, AMBER, RED = STATUSES = "green", "closed", "unknown", "amber", "red"  # best first
HISTORY, BLEND, STREAM = TIERS = "history", "blend", "stream"
_RANKS = {status: rank for rank, status in enumerate(STATUSES)}


class Measure(NamedTuple):
    name: str
    value: float | None
    unit: str | None
    status: str
    detail: str


class Tier(NamedTuple):
    """One market's measures of one tier, at one interval."""

    symbol: str
    source: str
    interval: str | None
    name: str
    open: bool | None
    measures: list[Measure]


def unknown(name: str, unit: str | None, why: str) -> Measure:
    return Measure(name, None, unit, UNKNOWN, why)


def worst(statuses: Iterable[str]) -> str:
    return max(statuses, key=_RANKS.__getitem__)


def rising(value: float, amber: float, red: float) -> str:
    """For what should be small: green up to `amber`, and red from `red`."""
    return GREEN if value <= amber else AMBER if value < red else RED


def falling(value: float, amber: float, red: float) -> str:
    """For what should be large: green down to `amber`, and red below `red`."""
    return GREEN if value >= amber else AMBER if value >= red else RED


def unless_closed(status: str, is_open: bool | None) -> str:
    """Nobody can trade on a closed market, so it is never red for silence. Nor is it green if it fell silent early."""
    return status if is_open is not False else {GREEN: CLOSED, RED: AMBER}.get(status, status)
