"""Which contract is held on each day. Each roll rests only on what was known before it, so none moves afterwards."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, pairwise
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import Array, Columns, distinct
from pit.errors import NotFoundError
from pit.futures.figures import Figures
from pit.futures.rules import Rules
from pit.reference import history, labels
from pit.reference.assertions import revision_rows
from pit.reference.calendar_query import calendar_at
from pit.reference.calendar_records import USUAL_START
from pit.reference.contract_query import ContractsQuery, Listing, root_detail, traded_as
from pit.reference.contracts import CONTRACTS, DATES, ROLLS, code_of
from pit.reference.records_query import RecordsQuery, subjects
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import as_labels
from pit.times import DAWN, DAY, FOREVER


class Contract(NamedTuple):
    symbol: str
    instrument: int  # 0 if the store has no data of it


NO_CONTRACT = Contract("", 0)


class Tenure(NamedTuple):
    start: int  # the first trading day on which the front is held
    decided: int
    front: Contract
    next: Contract


class _Link(NamedTuple):
    """A contract in a root's chain."""

    listing: Listing
    contract: Contract
    since: int  # from when it can be rolled into


class _Roll(NamedTuple):
    day: int  # the first of the later contract
    decided: int


_NEVER = _Roll(FOREVER, FOREVER)


def schedule(viewpoint: Viewpoint, root: int, rules: Rules) -> list[Tenure]:
    """The tenures that had begun by the view's time, and the one to come if it had been decided."""
    cutoff, knowledge = viewpoint.cutoff, viewpoint.knowledge
    if rules.roll == "given":
        tenures, stuck = _given(viewpoint, rules), None
    else:
        listings, turns = knowledge.kept(("listings", root), lambda: _listings(viewpoint, root, rules.root))
        version = viewpoint.commit, bisect_right(turns, cutoff) if knowledge.backfill else cutoff
        roller = knowledge.snapshot.mirror.derived(
            ("schedule", rules, knowledge.backfill), version, lambda _: _Roller(viewpoint, root, rules, listings)
        )
        tenures, stuck = roller.rolled(cutoff)
    begun = sum(each.start <= cutoff and each.decided <= cutoff for each in tenures)
    if stuck is not None and begun == len(tenures):
        raise NotFoundError(stuck)
    known = [each for each in tenures[: begun + 1] if each.decided <= cutoff]
    # Until a roll is decided, the next contract is the nearest one listed.
    return [each._replace(next=later.front) for each, later in pairwise(known)] + known[-1:]


def _listings(viewpoint: Viewpoint, root: int, name: str) -> tuple[list[Listing], list[int]]:
    """And the times at which anything of them became known."""
    listings = ContractsQuery(viewpoint, CONTRACTS, Chosen(np.array([root]), as_labels([name]))).listings()
    return listings, sorted({moment for each in listings for said in each.said for moment in (said.since, said.known)})


def _given(viewpoint: Viewpoint, rules: Rules) -> list[Tenure]:
    knowledge = viewpoint.knowledge
    query = RecordsQuery(viewpoint, ROLLS, subjects(viewpoint, ROLLS, rules.root), rules.roll_source)
    rows: Columns = history.standing(query.versions(), viewpoint.cutoff)
    held = [
        Contract(row.contract, knowledge.lookup.holder(row.contract, min(row.date, viewpoint.cutoff)))
        for row in revision_rows(knowledge.snapshot, ROLLS, rows["revision"])
    ]
    return list(map(Tenure, rows["time"].tolist(), rows["since"].tolist(), held, [*held[1:], NO_CONTRACT]))


class _Roller:
    def __init__(self, viewpoint: Viewpoint, root: int, rules: Rules, listings: list[Listing]) -> None:
        self._viewpoint, self._rules = viewpoint, rules
        self._rolled: dict[int, tuple[list[Tenure], str | None]] = {}
        chain = [
            _Link(each, Contract(*traded_as(viewpoint, each)), min(said.since for said in each.said))
            for each in listings
            if (not rules.months or code_of(each.month) in rules.months)
            and each.record(viewpoint.knowledge, viewpoint.cutoff)
        ]
        self._chain: list[_Link] = []
        if not chain:
            return
        instruments = np.array([each.contract.instrument for each in chain], np.int64)
        if not instruments.any():
            raise NotFoundError(
                f"As of {times.show(viewpoint.cutoff)} the store has no contract of {rules.root} with any data. Load "
                "their daily files with `pit load futures`, or their bars and `pit load contracts`."
            )
        self._days = _trading_days(viewpoint, root, instruments, chain[0].listing.month, chain[-1].listing.month)
        self._figures = None if rules.roll == "calendar" else Figures(viewpoint, rules, distinct(instruments))
        self._following = {each.listing.month: later.contract for each, later in pairwise(chain)}
        if self._figures is None:
            self._chain = list(dropwhile(self._is_only_a_name, chain))
        else:
            starts = (self._figures.since(each.contract.instrument) for each in chain)
            self._chain = [
                each._replace(since=max(each.since, at)) for each, at in zip(chain, starts, strict=True) if at < FOREVER
            ]

    def _is_only_a_name(self, link: _Link) -> bool:
        return not link.contract.instrument and self._planned(link).day == FOREVER

    def rolled(self, cutoff: int) -> tuple[list[Tenure], str | None]:
        """The tenures from the first contract known at a cut-off, and why the last one's end cannot be told, if so."""
        first = next((at for at, each in enumerate(self._chain) if each.since <= cutoff), None)
        if first is None:
            return [], None
        if first not in self._rolled:
            self._rolled[first] = self._roll_from(self._chain[first:])
        return self._rolled[first]

    def _roll_from(self, chain: list[_Link]) -> tuple[list[Tenure], str | None]:
        tenures = list[Tenure]()
        start = decided = DAWN
        while True:
            front, *chain = chain
            planned = self._planned(front)
            roll, into, nearer_known = _NEVER, 0, None
            for at, later in _candidates(chain):
                possible = self._roll(front, later, start, planned)
                # A nearer contract is passed over only if the roll was made before it was known.
                if nearer_known is None or possible.decided < nearer_known:
                    roll, into = possible, at
                nearer_known = later.since
            if roll.day > start:
                following = self._following.get(front.listing.month, NO_CONTRACT)
                tenures.append(Tenure(start, decided, front.contract, following))
            if roll.day == FOREVER:
                return tenures, self._no_date(front) if chain and self._figures is None else None
            start, decided = roll.day, max(decided, roll.decided)
            chain = chain[into:]

    def _roll(self, front: _Link, later: _Link, start: int, planned: _Roll) -> _Roll:
        day, decided = planned
        if day < FOREVER:
            day = max(day, start, self._day_after(later.since))
            decided = max(decided, later.since) if self._figures is None else day - 1
        if self._figures is not None:
            # Years ahead, a distant contract can have more of a trickle than a near one.
            first = max(start, times.month_of(front.listing.month - 45 * DAY))
            moment = max(
                self._figures.overtaken(front.contract.instrument, later.contract.instrument, first), later.since
            )
            if moment < FOREVER and self._day_after(moment) <= day:
                return _Roll(self._day_after(moment), moment)
        return _Roll(day, decided)

    def _planned(self, front: _Link) -> _Roll:
        """The day by which the contract's own dates say that it is left, and when they said so."""
        rules, knowledge, cutoff = self._rules, self._viewpoint.knowledge, self._viewpoint.cutoff
        by_calendar = self._figures is None
        usual = DATES if by_calendar else ("last_trade", "expiry")
        names = [rules.before] if rules.before else usual
        usable = ("exchange", "approximate") if rules.approximate else ("exchange",)
        turns = sorted(
            {moment for each in front.listing.said for moment in (each.since, each.known) if moment <= cutoff}
        )
        for since, until in pairwise([*turns, FOREVER]):
            record = front.listing.record(knowledge, since) or {}
            if dates := [record[name][0] for name in names if name in record and record[name][1] in usable]:
                at = self._days.searchsorted(min(dates)) - rules.days
                day = int(self._days[max(at, 0)]) if by_calendar else self._day_after(min(dates))
                day = max(day, self._day_after(since))
                if day <= until:
                    return _Roll(day, since)
        return _NEVER

    def _day_after(self, moment: int) -> int:
        if moment == DAWN:
            return DAWN
        at = self._days.searchsorted(moment, "right")
        return int(self._days[at]) if at < len(self._days) else times.day_of(moment) + DAY

    def _no_date(self, front: _Link) -> str:
        return (
            f"A roll by calendar needs the {self._rules.before or 'first_notice, last_trade or expiry'} of "
            f"{front.contract.symbol}, and as of {times.show(self._viewpoint.cutoff)} the exchange's own is not known. "
            "Load it with `pit load contracts`; or, if there is an approximate one, give approximate=True."
        )


def _candidates(chain: list[_Link]) -> Iterator[tuple[int, _Link]]:
    """The nearest contract, and any further one that was known before all nearer ones."""
    earliest = FOREVER
    for at, each in enumerate(chain):
        if each.since < earliest:
            earliest = each.since
            yield at, each
        if earliest == DAWN:
            return


def _trading_days(viewpoint: Viewpoint, root: int, instruments: Array, first: int, last: int) -> Array:
    """As scheduled, since a sudden closure must not move a roll that was made. With no calendar, weekdays."""
    stated = viewpoint.knowledge.stated("calendar", instruments)
    pin = replace(viewpoint, cutoff=viewpoint.horizon)  # as for bars
    name = root_detail(pin, root, "calendar") or labels.text(int(stated[stated.astype(bool).argmax()]))
    first, last = first - 500 * DAY, last + 400 * DAY
    if name is None:
        return distinct(times.next_weekdays(np.arange(first, last, DAY)))
    return calendar_at(viewpoint, name, USUAL_START, DAWN).sessions(first, last)
