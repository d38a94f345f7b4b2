"""From listings to instruments: which holders are one and the same, and who has each symbol on each day."""

from bisect import bisect_left
from itertools import combinations
from typing import NamedTuple

from pit import times
from pit.reference.listings import Listed, anchor_day, is_dated, span
from pit.times import DAWN, FOREVER


class Claim(NamedTuple):
    listed: Listed
    holder: int  # a name's id


class Groups:
    """Names that are one instrument. Its id is the oldest of them, so an id once seen stays good."""

    def __init__(self) -> None:
        self._parent: dict[int, int] = {}

    def id(self, name: int) -> int:
        while name in self._parent:
            name = self._parent[name]
        return name

    def join(self, one: int, other: int) -> None:
        low, high = sorted((self.id(one), self.id(other)))
        if low != high:
            self._parent[high] = low

    def joined(self) -> dict[int, int]:
        return {name: self.id(name) for name in self._parent}


def group_holders(by_symbol: dict[int, list[Claim]]) -> Groups:
    """Holders are one instrument if they share an ISIN, or have one symbol at one time and nothing tells them apart."""
    groups = Groups()
    by_isin: dict[str, int] = {}
    for claims in by_symbol.values():
        for claim in claims:
            if isin := claim.listed.row.isin:
                groups.join(claim.holder, by_isin.setdefault(isin, claim.holder))
        for one, other in combinations(claims, 2):
            if not _told_apart(one.listed, other.listed) and _coincide(one.listed, other.listed):
                groups.join(one.holder, other.holder)
    return groups


def _told_apart(one: Listed, other: Listed) -> bool:
    a, b = one.row, other.row
    same_scheme = a.source == b.source and a.holder and a.holder[:3] == b.holder[:3]
    return bool(same_scheme or (a.isin and b.isin and a.isin != b.isin))


def _coincide(one: Listed, other: Listed) -> bool:
    """An undated claim is only sure of the day on which it was made, and an open end may be out of date."""
    for undated, rest in ((one, other), (other, one)):
        if not is_dated(undated.row):
            start, end = span(rest.row)
            return start <= times.day_of(undated.known[-1]) < end
    last_sure = min(anchor_day(listed.row, listed.known[-1]) for listed in (one, other))
    return max(span(one.row)[0], span(other.row)[0]) <= last_sure


def tenures(claims: list[Claim]) -> list[tuple[int, int]]:
    """One symbol's history: each day on which it changed hands, and its holder from then, or 0 for none.

    Dated claims beat undated ones, and a later start beats an earlier. An undated claim takes the symbol over from
    another on the day that it became known.
    """
    undated = [(known, c.holder) for c in claims if not is_dated(c.listed.row) for known in c.listed.claimed]
    undated.sort(key=lambda claim: claim[0])
    layers = [(times.day_of(known) if at else DAWN, FOREVER, holder) for at, (known, holder) in enumerate(undated)]
    dated = [(*span(claim.listed.row), claim.holder) for claim in claims if is_dated(claim.listed.row)]
    layers += sorted(dated, key=lambda layer: layer[0])
    days = sorted({DAWN, *(day for start, end, _ in layers for day in (start, end))} - {FOREVER})
    holders = [0] * len(days)
    for start, end, holder in layers:  # each is laid over those before it
        for at in range(bisect_left(days, start), bisect_left(days, end)):
            holders[at] = holder
    return list(zip(days, holders, strict=True))


def ticker_history(listings: list[Listed]) -> list[tuple[int, Listed]]:
    """One instrument's claims in order, each with the day on which it took effect.

    An undated claim does so when it became known; or, if it is the first, has held from the start.
    """
    claims = [
        (start, listed)
        for listed in listings
        for start in ([span(listed.row)[0]] if is_dated(listed.row) else listed.claimed)
    ]
    history: list[tuple[int, Listed]] = []
    for start, listed in sorted(claims, key=lambda claim: claim[0]):
        if is_dated(listed.row):
            history.append((start, listed))
        elif not history or history[-1][1].symbol != listed.symbol:
            history.append((times.day_of(start) if history else DAWN, listed))
    return history
