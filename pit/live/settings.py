"""Every threshold, with its default. Lengths of time are written as 2s or 30min, and held in microseconds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, TypeAlias, TypeVar

from pit import times
from pit.errors import InputError, refuse_unknown
from pit.reference.declarations import flag
from pit.times import DAY, HOUR, MINUTE, SECOND, WEEK

Length: TypeAlias = str | timedelta
Span: TypeAlias = int

T = TypeVar("T", "CaptureSettings", "GapSettings", "SweepSettings")
_MAY_BE_ZERO = ("grace", "write_every", "settle", "wait")
_MOST = {"window": HOUR, "pulse": 10 * SECOND, "weeks": 52, "fewest_weeks": 52, "share": 1}
_USUAL_MOST = 366 * DAY


@dataclass(frozen=True)
class CaptureSettings:
    grace: Span = 2 * SECOND  # how long a bar stays open once the feed has passed its end
    ahead: Span = MINUTE  # how far a vendor's stamp may be ahead of our clock
    silence: Span = 2 * MINUTE  # of a connection or of a busy market, while it is open
    pause: Span = SECOND  # before a second try; it doubles
    longest_pause: Span = MINUTE
    write_every: Span = MINUTE  # bars that are shorter share a commit
    patience: Span = 10 * SECOND  # with a store that cannot be written, once the capture has been stopped
    window: Span = 5 * MINUTE  # of the readings
    post_every: Span = 5 * SECOND
    pulse: Span = SECOND // 20  # how often the ticks that have come are dealt with


@dataclass(frozen=True)
class GapSettings:
    shortest: Span = 30 * MINUTE
    back: Span = WEEK  # how far back gaps are looked for
    wait: Span = 5 * MINUTE  # for a bar to come
    settle: Span = HOUR  # after which a vendor's "nothing" is final
    weeks: int = 4
    fewest_weeks: int = 2
    share: float = 0.5  # of those weeks that must have had a minute for it to be expected


@dataclass(frozen=True)
class SweepSettings:
    back: Span = 2 * DAY
    wait: Span = 15 * MINUTE
    minute_only: bool = False  # whether a market may have no hourly bars at all


def settings_of(kind: type[T], given: Mapping[str, Any]) -> T:
    """None leaves a setting at its default."""
    refuse_unknown("setting", given, [each.name for each in fields(kind)], "docs/live.md")
    return kind(
        **{name: _checked(name, value, getattr(kind, name)) for name, value in given.items() if value is not None}
    )


def _checked(name: str, value: Any, default: object) -> Any:
    if isinstance(default, bool):
        return flag(value, name)
    most = _MOST.get(name, _USUAL_MOST)
    if name in ("weeks", "fewest_weeks", "share"):
        if type(value) not in (int, type(default)) or not 0 < value <= most:
            whole = "whole " * isinstance(default, int)
            raise InputError(f"{name}={value!r} is not understood. Give a {whole}number above zero, up to {most}.")
        return value
    length = times.duration(value, name)
    if length > most or not (length or name in _MAY_BE_ZERO):
        raise InputError(f"{name}={value!r} is out of range. Give more than 0s, up to {timedelta(microseconds=most)}.")
    return length


def bar_lengths(interval: str | Iterable[str]) -> dict[str, int]:
    """By name, shortest first."""
    written: Iterable[Any] = interval if isinstance(interval, list | tuple | set) else [interval]
    lengths = {times.interval_name(each): times.interval_length(each) for each in written}
    shortest = min(lengths.values(), default=0)
    if not lengths or any(length == DAY or DAY % length or length % shortest for length in lengths.values()):
        raise InputError(
            f"interval={interval!r} cannot be built from ticks. Give lengths that divide a day, each a multiple of "
            "the shortest, such as 1m and 1h. For days, resample them."
        )
    return dict(sorted(lengths.items(), key=lambda each: each[1]))
