"""Whose bars are wanted: symbols that were named, and a universe's members and leavers."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, TypedDict

from pit import times
from pit.errors import InputError
from pit.reference.declarations import text
from pit.reference.universe_query import UniverseQuery
from pit.reference.viewpoint import Viewpoint
from pit.times import DAWN, DAY, FOREVER, When

if TYPE_CHECKING:
    from pit.loaders.vendors.client import BarsClient

LINGER = 90 * DAY  # a position in a leaver may be held until the next quarter's rebalancing
_ANNOUNCED = 30 * DAY  # a joiner's history is wanted by the day that it joins

Symbols = str | Iterable[str] | None


class Choice(TypedDict, total=False):
    """Which bars. A subscription keeps these."""

    interval: str | None
    start: When | None
    overlap: str | timedelta | None
    suffix: str | None  # what the vendor adds to each symbol, such as .L
    universe: str | None
    universe_source: str | None
    match: str | None  # a pattern for the members that are wanted, such as *USDT
    linger: str | timedelta | None  # how long a leaver is still fetched


@dataclass(frozen=True)
class Target:
    symbol: str
    spelled: str  # by the vendor
    interval: str
    starts: frozenset[int | None]  # the earliest counts. None is where the series began, or else the vendor's default
    overlap: int | None = None
    end: int = FOREVER
    follow_until: int = FOREVER  # for a leaver
    full: bool = False

    @property
    def is_followed(self) -> bool:
        return self.follow_until > times.now()


@dataclass(frozen=True)
class Wanted:
    """A `Choice`, checked."""

    interval: str = "1d"
    start: int | None = None
    overlap: int | None = None
    suffix: str | None = None
    universe: str | None = None
    universe_source: str | None = None
    match: str | None = None
    linger: int | None = None

    @classmethod
    def of(cls, client: "type[BarsClient]", choice: Choice) -> "Wanted":
        readers: dict[str, Any] = {"start": _start, "overlap": times.duration, "linger": times.duration}
        readers["interval"] = lambda value, _: client.interval_named(value)
        given = {name: readers.get(name, text)(value, name) for name, value in choice.items() if value is not None}
        if "universe" not in given and (idle := given.keys() & {"universe_source", "match", "linger"}):
            raise InputError(f"{min(idle)}= is about a universe. Give universe=, or leave it out.")
        return cls(**given)

    def targets(
        self, client: "type[BarsClient]", symbols: list[str], viewpoint: Viewpoint, subscribed: int | None = None
    ) -> list[Target]:
        until = dict.fromkeys(symbols, FOREVER) if self.universe is None else self._members(viewpoint, subscribed)
        suffix, found = self.suffix or "", []
        for symbol, last in until.items():
            spelled = client.spelled(symbol if symbol.endswith(suffix) else symbol.rstrip(".") + suffix)
            starts = frozenset([self.start])
            found.append(Target(symbol, spelled, self.interval, starts, self.overlap, follow_until=last))
        return found

    def _members(self, viewpoint: Viewpoint, subscribed: int | None) -> dict[str, int]:
        """All since the start, or else since the subscription, and until when each is followed."""
        knowledge, today, cutoff = viewpoint.knowledge, viewpoint.day, viewpoint.cutoff
        linger = LINGER if self.linger is None else self.linger
        since = min((subscribed or today) - linger, FOREVER if self.start is None else self.start)
        universe = knowledge.universe(str(self.universe), self.universe_source, cutoff)
        until: dict[str, int] = {}
        for row in UniverseQuery(viewpoint, universe, DAWN, today + _ANNOUNCED).to_arrow().to_pylist():
            symbol = row["symbol"]
            left = FOREVER if row["end"] is None else times.from_datetime(row["end"].date())
            # A vendor answers for today's holder of a ticker, which may be another company.
            if left > since and knowledge.lookup.holder(symbol, cutoff) == row["id"]:
                until[symbol] = max(until.get(symbol, DAWN), min(left + linger, FOREVER))
        return {symbol: last for symbol, last in until.items() if fnmatchcase(symbol, self.match or "*")}


def listed(symbols: Symbols, universe: str | None = None) -> list[str]:
    if symbols is not None and not isinstance(symbols, Iterable):
        raise InputError(
            f"{symbols!r:.80} is not a symbol or a list of them. For a universe, give its name as universe=."
        )
    given = [symbols] if isinstance(symbols, str) else symbols
    found = [] if given is None else [text(each, "symbol") for each in given]
    if bool(found) == (universe is not None):
        raise InputError("Say what to fetch: either symbols, or universe= (--universe) where the vendor has bars.")
    return list(dict.fromkeys(found))


def merged(targets: Iterable[Target]) -> list[Target]:
    """A series that is wanted twice is asked for once, with all that either wants."""
    found: dict[tuple[str, str], Target] = {}
    for each in targets:
        other = found.get((each.spelled, each.interval), each)
        until = max(each.follow_until, other.follow_until)
        kept = each if each.follow_until > other.follow_until else other  # a member's spelling, not a leaver's
        found[each.spelled, each.interval] = replace(kept, starts=each.starts | other.starts, follow_until=until)
    return list(found.values())


def end_of(end: When | None, start: int | None) -> int:
    """The first instant that is not wanted."""
    if end is None:
        return FOREVER
    moment, bare = times.instant(end, "end")
    last = moment + (DAY if bare else times.SECOND)
    if start is not None and last <= start:
        raise InputError(f"end={str(end)!r} is before the start. Swap them.")
    return last


def _start(start: When, name: str) -> int:
    if (moment := times.instant(start, name)[0]) > times.now():
        raise InputError(f"start={str(start)!r} is in the future. Give the first day that is wanted.")
    return moment
