"""What reference data says of the datasets that are to be judged."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, Columns, distinct, mix
from pit.bars import layout
from pit.bars.dataset_query import terms_of
from pit.bars.index import Index
from pit.bars.selection import named_feeds
from pit.bars.stock import Stock
from pit.quality.adjusted_close import AdjustedCloses
from pit.quality.chains import Chains
from pit.reference import labels
from pit.reference.calendars import Calendar
from pit.reference.deliveries import FeedName
from pit.reference.feeds import Feed
from pit.reference.instrument_query import records_of
from pit.reference.knowledge import Knowledge
from pit.reference.viewpoint import Viewpoint
from pit.times import DAWN, DAY, FOREVER

# What a check can ask of a dataset, and how that is put when it is lacking.
NEEDS = {
    "calendar": "a calendar",
    "intraday": "intraday bars",
    "volume": "volume",
    "range": "a high and a low",
    "quotes": "a bid and an ask",
    "positive": "a kind of price that cannot be negative",
    "tick": "a tick size",
    "life": "a listing or delisting date",
    "actions": "corporate actions",
    "adjusted_close": "a file with Adj Close",
    "peers": "a second source",
    "contract": "a futures contract",
    "next": "a next contract",
    "roll": "a roll",
    "continuous": "a vendor's continuous series",
}
_MAY_BE_NEGATIVE = ("future", "commodity", "rate", "spread", "bond", "yield", "power")


class Survey:
    """All feeds of bars at one pin, with all that it knows. `now` decides what is overdue, and nothing else.

    Without `hindsight`, it knows only what the viewpoint does at its own time.
    """

    def __init__(self, viewpoint: Viewpoint, index: Index, now: int, hindsight: bool = True) -> None:
        if hindsight:
            knowledge = viewpoint.knowledge
            if not knowledge.backfill:
                knowledge = Knowledge.at(knowledge.snapshot, now, True)
            viewpoint = Viewpoint(knowledge, viewpoint.commit.recorded_at, viewpoint.commit)
        self.viewpoint, self.knowledge, self.index, self.now = viewpoint, viewpoint.knowledge, index, now
        self.chains, self.adjusted_closes = Chains(viewpoint), AdjustedCloses(self.knowledge)
        feeds = self.knowledge.feeds("bars")
        self.scopes = [Scope(self, feed) for feed in feeds if (feed["first_known"] < FOREVER).any()]

    def scope(self, feed: FeedName) -> "Scope":
        return next(each for each in self.scopes if each.feed.name == feed)

    def select(
        self, instruments: Array | None, source: str | None, interval: str | None
    ) -> Iterator[tuple["Scope", Array]]:
        """Each feed that has any of the instruments, and those in order."""
        names = [feed.name for feed in named_feeds(self.knowledge.feeds("bars"), source, interval)]
        for scope in self.scopes:
            own = scope.instruments if instruments is None else distinct(instruments[scope.has[instruments]])
            if scope.feed.name in names and len(own):
                yield scope, own


class Scope:
    """One feed. Arrays are by instrument."""

    def __init__(self, survey: Survey, feed: Feed) -> None:
        self.survey, self.feed, self.source, self.interval = survey, feed, feed.name.source, feed.name.feed
        self.stock = Stock.of(survey.knowledge, feed, survey.index)
        self.has = feed["first_known"] < FOREVER
        self.instruments = np.flatnonzero(self.has)

    @cached_property
    def peers(self) -> list["Scope"]:
        """The other sources' bars of this interval, best ranked first."""
        others = [each for each in self.survey.scopes if each is not self and each.interval == self.interval]
        return sorted(others, key=lambda each: self.survey.knowledge.declarations.priority(each.source))

    @cached_property
    def symbols(self) -> dict[int, str]:
        return dict(zip(self.instruments.tolist(), self.survey.viewpoint.labels(self.instruments), strict=True))

    @cached_property
    def terms(self) -> tuple[Columns, dict[str, Array]]:
        """What is declared, and what is lacking."""
        return terms_of(self.survey.knowledge, self.feed, np.arange(len(self.has)))

    @cached_property
    def _records(self) -> dict[str, list[Any]]:
        return records_of(self.survey.viewpoint, self.instruments)

    def detail(self, name: str, otherwise: Any, read: Callable[[Any], Any] = lambda value: value) -> Array:
        values = np.full(len(self.has), otherwise)
        values[self.instruments] = [otherwise if each is None else read(each) for each in self._records[name]]
        return values

    def with_field(self, wanted: Callable[[str], bool]) -> Array:
        sets = (known < FOREVER for names, known in self.feed.field_sets.items() if any(map(wanted, names.split(","))))
        found: Array = np.logical_or.reduce([np.zeros(len(self.has), bool), *sets])
        return found

    def _among(self, instruments: Any) -> Array:
        return np.isin(np.arange(len(self.has)), np.array(list(instruments), np.int64))

    @cached_property
    def is_future(self) -> Array:
        said = self.detail("asset_class", False, lambda name: name.lower().startswith("future"))
        fields = self.with_field(("settle", "open_interest").__contains__)
        found: Array = said | fields | self._among(self.survey.chains.contracts)
        return found

    @cached_property
    def roots(self) -> dict[int, tuple[str, str]]:
        """For each dataset that is a vendor's continuous series: its root, and how it is said to roll."""
        chains, declared = self.survey.chains, self.terms[0]["roll"]
        candidates = [each for each in self.symbols if each not in chains.contracts] if chains.roots else []
        found = {
            each: chains.root_of(self.symbols[each], labels.text(int(declared[each])), self.is_future[each])
            for each in candidates
        }
        return {each: root for each, root in found.items() if root is not None}

    @cached_property
    def tick(self) -> Array:
        """NaN if none is declared."""
        ticks = self.detail("tick_size", np.nan)
        for instrument, contract in self.survey.chains.contracts.items():
            ticks[instrument] = contract.tick_size or ticks[instrument]
        return ticks

    @cached_property
    def listed(self) -> Array:
        return self.detail("listed", DAWN)

    @cached_property
    def delisted(self) -> Array:
        return self.detail("delisted", FOREVER)

    @cached_property
    def ended(self) -> Array:
        """The day from which no more bars are expected."""
        ended = self.delisted.copy()
        for instrument, contract in self.survey.chains.contracts.items():
            ended[instrument] = min(ended[instrument], contract.last_day or contract.month - 15 * DAY)
        return ended

    @cached_property
    def traits(self) -> dict[str, Array]:
        """For each of NEEDS, who has it."""
        chains, book = self.survey.chains, self.stock.book
        signed = self.detail("asset_class", False, lambda name: name.lower().startswith(_MAY_BE_NEGATIVE))
        applies = ~self.stock.without_actions(np.arange(len(self.has)))
        contracts = [each for each in chains.contracts if self.has[each]]
        return {
            "calendar": self.stock.calendars != 0,
            "intraday": np.full(len(self.has), self.stock.length < DAY),
            "volume": self.with_field("volume".__eq__),
            "range": self.with_field(lambda name: name.endswith("high"))
            & self.with_field(lambda name: name.endswith("low")),
            "quotes": self.with_field(lambda name: "bid" in name) & self.with_field(lambda name: "ask" in name),
            "positive": ~(self.is_future | signed),
            "tick": self.tick > 0,
            "life": (self.listed > DAWN) | (self.delisted < FOREVER),
            "actions": (book.chosen >= 0) & applies,
            "adjusted_close": self._among(self.survey.adjusted_closes.deliveries(self.feed)) & applies,
            "peers": np.logical_or.reduce([self.has & False, *(each.has for each in self.peers)]),
            "contract": self._among(contracts),
            "next": self._among(each for each in contracts if chains.following(each)),
            "roll": self._among(each for each in contracts if chains.rolls_out_of(each)),
            "continuous": self._among(self.roots),
        }

    @cached_property
    def setting(self) -> Array:
        """A hash of all that a dataset's results depend on but its deliveries, its cash and other sources' bars."""
        stock, every = self.stock, np.arange(len(self.has))
        splits = stock.book.fingerprints(np.full(len(every), FOREVER), every * 0)
        described = self.detail("contract_size", np.nan), self.tick, self.listed, self.delisted, stock.currencies
        flags = [*self.traits.values(), *self.terms[1].values(), stock.uncovered]
        # A contract's results, and a continuous series', depend on the whole of its root.
        futures = np.zeros(len(every), np.int64)
        roots = {each: contract.root for each, contract in self.survey.chains.contracts.items()}
        for instrument, root in (roots | {each: said[0] for each, said in self.roots.items()}).items():
            futures[instrument] = self.survey.chains.fingerprint(root)
        bits = sum(flag.astype(np.int64) << at for at, flag in enumerate(flags))
        return mix(stock.headers[:, layout.LINEAGE], splits, *described, bits, *self.terms[0].values(), futures)

    def cash_through(self, days: Array) -> Array:
        return self.stock.book.fingerprints(days, np.ones(len(self.has), np.int64))

    @cached_property
    def data(self) -> Array:
        """A hash that changes whenever a dataset has to earn `clean` again."""
        return mix(self.setting, self.feed["fingerprint"], self.cash_through(np.full(len(self.has), FOREVER)))

    @cached_property
    def company(self) -> Array:
        """A hash of the other sources' bars, and of what is declared of them."""
        hashes = (mix(each.stock.headers[:, layout.KEY], each.data) * each.has for each in self.peers)
        total: Array = sum(hashes, np.zeros(len(self.has), np.int64))
        return total

    @cached_property
    def overdue(self) -> Array:
        overdue = np.zeros(len(self.has), bool)
        due = self.next_due(self.instruments, self.feed["last_time"][self.instruments])
        overdue[self.instruments] = due < self.survey.now
        return overdue

    def next_due(self, instruments: Array, last_times: Array) -> Array:
        """When a series that ends with each of these bars is overdue: a day after its next session has closed."""
        due, days = np.full(len(instruments), FOREVER), self.stock.days(instruments, last_times)
        codes = self.stock.calendars[instruments]
        for code in distinct(codes).tolist():
            own = codes == code
            due[own] = _next_closes(self.survey.knowledge.calendar(code), days[own])
        lag = self.survey.knowledge.declarations.of("source", self.source).get("lag", 0)
        return np.where(due < self.ended[instruments], due + DAY + lag, FOREVER)


def _next_closes(calendar: Calendar, days: Array) -> Array:
    if calendar.name is None:
        return times.next_weekdays(times.next_weekdays(days)) + DAY  # one may be a holiday
    sessions = calendar.sessions(int(days.min()), int(days.max()) + 90 * DAY)
    following = np.append(sessions, days.max() + 91 * DAY)[sessions.searchsorted(days, "right")]
    return calendar.closes(following, DAY)
