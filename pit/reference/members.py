"""Who was in a universe. Membership resolves by whole lists, a day at a time, so two vintages never blend."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, Columns, distinct, firsts, lasts, take
from pit.errors import PitError
from pit.ledger.kinds import Day, Fact, Kind
from pit.ledger.mirror import Snapshot
from pit.reference.assertions import live_assertions
from pit.reference.deliveries import Deliveries
from pit.reference.feeds import Feed
from pit.reference.identity import Identity
from pit.reference.resolve import NEVER_ASSUMED, day_key, in_order, visible_from
from pit.times import DAWN, DAY, FOREVER, NO_TIME

_OPEN_END = times.day("2200-01-01", "end")  # some vendors write a far date for "still in"


class Member(Fact):
    source: str
    universe: str
    symbol: str
    role: Literal["list", "range", "change"]  # a list's date is its delivery's, so that daily lists add no rows
    valid_from: Day | None = None
    valid_to: Day | None = None
    change: int | None = None  # 1 joins, -1 leaves


KIND = Kind(
    "members",
    "member",
    Member,
    key=("source", "universe", "symbol", "role", "valid_from"),
    numbers={
        "start": (lambda fact: DAWN if fact.valid_from is None else fact.valid_from, np.int64),
        "end": (
            lambda fact: FOREVER if fact.valid_to is None or fact.valid_to >= _OPEN_END else fact.valid_to,
            np.int64,
        ),
        "change": (lambda fact: fact.change or 0, np.int64),
        "listed": (lambda fact: fact.role == "list", np.int64),
    },
)


@dataclass(frozen=True)
class Statement:
    """A whole list for each day that it covers: one dated list, or one file of ranges."""

    delivery: int
    known: int
    first_day: int
    last_day: int
    dates: Array  # on which it says that something changed
    rows: Columns  # by instrument, with `start` and `end`

    @property
    def surest_day(self) -> int:
        """A list's own day. For ranges, the day that they were known: a far end may only mean "still in"."""
        return max(self.first_day, min(self.last_day, times.day_of(self.known)))

    def on(self, day: int) -> Array:
        day = min(day, self.last_day)
        return np.flatnonzero((self.rows["start"] <= day) & (day < self.rows["end"]))


@dataclass(frozen=True)
class Membership:
    """The members on one day, as known at one time."""

    instruments: Array  # in order, each once
    statement: Statement | None  # the list behind it
    listed_day: int  # the day that was carried forward
    changes: Array  # the rows of the additions and removals applied to that list


class Universe:
    """Every version of one source's membership of one universe."""

    def __init__(
        self, snapshot: Snapshot, deliveries: Deliveries, identity: Identity, feed: Feed, backfill: bool
    ) -> None:
        self.name, self.source, self._identity = feed.name.feed, feed.name.source, identity
        rows = _delivered(snapshot, deliveries, identity, feed)
        self.instruments = distinct(rows["instrument"])  # all that it ever names
        self.first_known = int(rows["known"].min(initial=FOREVER))
        lags = deliveries.terms["lag"] if backfill else np.full(len(deliveries.all) + 1, NEVER_ASSUMED)
        self.statements = _statements(take(rows, rows["change"] == 0), feed)
        covers = [np.arange(each.first_day, each.last_day + 1, DAY) for each in self.statements]
        number = np.arange(len(covers)).repeat([len(days) for days in covers])
        day = np.concatenate([NO_INTS, *covers])
        known, delivery = (
            np.array([getattr(s, name) for s in self.statements], np.int64)[number] for name in ("known", "delivery")
        )
        order = in_order(day, known, delivery)
        self._day, self._statement = day[order], number[order]
        self._since = visible_from(firsts(self._day), known[order], self._day, lags[delivery[order]], self.first_known)
        self._until = _overtaken(self.statements, self._day, self._statement, known[order])
        changes = _without_renamings(take(rows, rows["change"] != 0))
        key = day_key(changes["instrument"], changes["start"])
        order = in_order(key, changes["known"], changes["delivery"])
        self.changes = changes = take(changes, order)
        lag = lags[changes["delivery"]]
        changes["since"] = visible_from(firsts(key[order]), changes["known"], changes["start"], lag, self.first_known)

    def on(self, day: int, cutoff: int) -> Membership:
        """The latest visible day carries forward, and later additions and removals apply to it."""
        visible = self._visible(cutoff, int(self._day.searchsorted(day, "right")))
        statement = self.statements[self._statement[visible[-1]]] if len(visible) else None
        listed_day = int(self._day[visible[-1]]) if len(visible) else DAWN
        instruments = NO_INTS if statement is None else statement.rows["instrument"][statement.on(listed_day)]
        instruments = instruments[firsts(instruments)]
        changes = self.changes
        if not len(changes["start"]):
            return Membership(instruments, statement, listed_day, NO_INTS)
        applies = changes["start"] > listed_day
        if statement is not None:  # news that came after the list, of something that it does not reflect
            last_change = statement.dates[statement.dates.searchsorted(listed_day, "right") - 1]
            applies |= (changes["known"] > statement.known) & (changes["start"] >= last_change)
        rows = np.flatnonzero(applies & (changes["start"] <= day) & (changes["since"] <= cutoff))
        if statement is None:
            self._refuse_leavers_who_never_joined(rows)
        rows = rows[lasts(changes["instrument"][rows])]
        changed, joins = changes["instrument"][rows], changes["change"][rows] > 0
        return Membership(
            np.union1d(np.setdiff1d(instruments, changed, True), changed[joins]), statement, listed_day, rows
        )

    def _visible(self, cutoff: int, rows: int) -> Array:
        return ((self._since[:rows] <= cutoff) & (cutoff < self._until[:rows])).nonzero()[0]

    def _refuse_leavers_who_never_joined(self, rows: Array) -> None:
        rows = rows[lasts(self.changes["instrument"][rows], self.changes["start"][rows])]
        first = rows[firsts(self.changes["instrument"][rows])]
        if len(leavers := first[self.changes["change"][first] < 0]):
            row = leavers[0]
            raise PitError(
                f"The members of {self.name!r} are unknown: {self._identity.names.texts[self.changes['symbol'][row]]} "
                f"leaves on {times.show_day(self.changes['start'][row])}, but no earlier list says who was in. "
                "Load a whole list, effective before the first change."
            )

    def turning_days(self, cutoff: int) -> Array:
        """Every day on which the membership, as known at the cut-off, can differ from the day before's."""
        visible = self._visible(cutoff, len(self._day))
        visible = visible[lasts(self._day[visible])]
        day, number = self._day[visible], self._statement[visible]
        dates = [self.statements[at].dates for at in distinct(number)]
        changes = self.changes["start"][self.changes["since"] <= cutoff]
        return distinct(
            np.concatenate([day[firsts(number)], np.intersect1d(np.concatenate([NO_INTS, *dates]), day), changes])
        )


def _overtaken(statements: list[Statement], day: Array, number: Array, known: Array) -> Array:
    """When each row stops counting. Ranges that look ahead yield there to whatever is known later of a nearer day."""
    until = np.full(len(day), FOREVER)
    for at, statement in enumerate(statements):
        if statement.first_day < statement.last_day and statement.last_day > statement.known:
            ahead = slice(day.searchsorted(times.day_of(statement.known)), None)
            news = np.minimum.accumulate(np.where(known[ahead] > statement.known, known[ahead], FOREVER))
            until[ahead] = np.where(number[ahead] == at, news, until[ahead])
    return until


def symbol_days(start: Array, end: Array | int, change: Array | int) -> Array:
    """The day whose holder each row's symbol means: a day as a member, since a ticker can end as its holder leaves."""
    days: Array = np.minimum(start - DAY * (change < 0), end - DAY)
    return days


def _without_renamings(changes: Columns) -> Columns:
    """To leave under one ticker and join under another on the same day is to stay."""
    key, joins = day_key(changes["instrument"], changes["start"]), changes["change"] > 0
    kept = np.ones(len(key), bool)
    for row in np.flatnonzero(~joins & np.isin(key, key[joins])):
        renamed = joins & (key == key[row]) & (changes["symbol"] != changes["symbol"][row])
        kept[row] = not (renamed & (changes["known"] <= changes["known"][row])).any()
    return take(changes, kept)


def _delivered(snapshot: Snapshot, deliveries: Deliveries, identity: Identity, feed: Feed) -> Columns:
    rows = live_assertions(snapshot, deliveries, KIND, feed.deliveries.ids)
    known_day = rows["known"] // DAY * DAY
    date = np.where(rows["day"] != NO_TIME, rows["day"], np.where(rows["start"] != DAWN, rows["start"], known_day))
    date = symbol_days(date, rows["end"], rows["change"])
    # Symbol history often begins later than a range does, and a dead member's ticker may have a new holder by now.
    unheld = identity.tie(rows["symbol"], date, date, True) == identity.unclaimed[rows["symbol"]]
    is_range = (rows["listed"] == 0) & (rows["change"] == 0)
    date = np.where(is_range & unheld, np.clip(known_day, date, rows["end"] - DAY), date)
    rows["instrument"] = identity.tie(rows["symbol"], *deliveries.days_for_symbols(rows, date))
    # A list that was given no date is of the day on which it was known.
    rows["day"] = np.where((rows["day"] == NO_TIME) & (rows["listed"] == 1), known_day, rows["day"])
    return rows


def _statements(rows: Columns, feed: Feed) -> list[Statement]:
    rows = take(rows, np.lexsort((rows["instrument"], rows["known"], rows["day"], rows["delivery"])))
    starts = np.flatnonzero(firsts(rows["delivery"], rows["day"], rows["known"])).tolist()
    parts = [take(rows, slice(start, end)) for start, end in zip(starts, [*starts[1:], None], strict=False)]
    statements = [
        _statement(int(part["delivery"][0]), int(part["known"][0]), int(part["day"][0]), part) for part in parts
    ]
    nobody = take(rows, slice(0))
    for delivery in feed.live.where(feed.live.column("rows") == 0):
        if delivery.row.layout == "list":  # accepted in spite of the guard
            day = delivery.row.effective if delivery.row.effective is not None else times.day_of(delivery.known_at)
            statements.append(_statement(delivery.id, delivery.known_at, day, nobody))
    return statements


def _statement(delivery: int, known: int, day: int, rows: Columns) -> Statement:
    if day != NO_TIME:
        return Statement(delivery, known, day, day, np.array([day]), rows)
    dates = distinct(np.concatenate([rows["start"], rows["end"]]))
    dates = dates[(dates > DAWN) & (dates < FOREVER)]
    first = int(dates[0]) if len(dates) else times.day_of(known)
    if len(dates) and first < rows["start"][rows["start"] > DAWN].min(initial=FOREVER):
        first -= DAY  # the earliest date is a leaver's, who was in the day before
    return Statement(
        delivery, known, first, int(dates.max(initial=times.day_of(known))), np.union1d(dates, [first]), rows
    )
