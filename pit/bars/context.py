"""One feed of bars at one pin, with all that its rows' meaning depends on."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, Columns, mix
from pit.bars.blocks import column_of
from pit.bars.fields import closing_fields
from pit.ledger.hashing import short_hash
from pit.reference import labels
from pit.reference.answered import Answered
from pit.reference.book import Book
from pit.reference.calendars import Calendar
from pit.reference.feeds import Feed
from pit.reference.knowledge import Knowledge
from pit.reference.operations import Operations
from pit.reference.sources import NO_SOURCE
from pit.reference.verdicts import holds_of

_HAVE_NO_ACTIONS = {"fx", "forex", "currency", "crypto", "future", "futures", "index", "commodity", "rate", "bond"}


class Context:
    """Arrays are by instrument."""

    def __init__(self, knowledge: Knowledge, feed: Feed) -> None:
        self.knowledge, self.feed = knowledge, feed
        self.length = times.interval_length(feed.name.feed)
        self.fields, self.declared = feed.fields, feed.declared
        self.columns = [column_of(field) for field in self.fields]
        self.closing_fields = closing_fields(self.fields)
        siblings = [other for other in knowledge.feeds("bars") if other.name.source == feed.name.source]
        self.calendars = knowledge.detail("calendar", [feed, *siblings])
        self.currencies = knowledge.detail("currency", [feed, *siblings])

    @cached_property
    def only_calendar(self) -> int | None:
        """The calendar's code, if all of the feed's instruments have the same."""
        codes = np.unique(self.calendars[self.feed["first_known"] < times.FOREVER])
        return int(codes[0]) if len(codes) == 1 else None

    @cached_property
    def operations(self) -> Operations | None:
        knowledge = self.knowledge
        return Operations.of(knowledge.snapshot, knowledge.deliveries, knowledge.identity, self.feed.name)

    @cached_property
    def holds(self) -> dict[int, Any]:
        """By instrument: why research should not use it."""
        return holds_of(self.knowledge.snapshot, self.feed.name, self.knowledge.identity)

    @cached_property
    def book(self) -> Book:
        return self.knowledge.book(self.feed.name.source)

    @cached_property
    def uncovered(self) -> Array:
        """What may have corporate actions, though no source has said which."""
        classes = self.knowledge.detail("asset_class", [])
        exempt = [code for code in np.unique(classes).tolist() if str(labels.text(code)).lower() in _HAVE_NO_ACTIONS]
        uncovered: Array = ((self.book.chosen == NO_SOURCE) | self.book.implied) & ~np.isin(classes, exempt)
        return uncovered if self.declared is None else uncovered & ~self.declared.without_actions

    @cached_property
    def answered(self) -> Answered:
        knowledge = self.knowledge
        chosen = np.where(self.book.implied, NO_SOURCE, self.book.chosen)
        return Answered(knowledge.feeds("actions"), chosen)

    @cached_property
    def lineage(self) -> Array:
        """A hash of all that its raw rows' meaning depends on, but for the deliveries themselves."""
        feed, knowledge = self.feed, self.knowledge
        calendars = knowledge.calendar_fingerprints(self.calendars)
        shape = short_hash(*feed.name, *self.fields, knowledge.backfill)
        lineage = mix(np.arange(len(calendars)), shape, calendars, knowledge.identity.fingerprints)
        if self.declared is not None:
            lineage += self.declared.fingerprints
        if (restated := feed["restated_until"] > times.DAWN).any():
            with_cash = feed["restated_for_cash"]
            actions = self.book.fingerprints(feed["restated_until"] + 2 * times.DAY, with_cash)
            actions += self.answered.fingerprints(feed["restated_until"])
            lineage += restated * mix(actions, self.uncovered.astype(np.int64), self.currencies * with_cash)
        return lineage

    def donor_of(self, operation: Any) -> tuple["Context", int]:
        """The feed and the instrument from which an operation takes bars."""
        knowledge, name = self.knowledge, self.feed.name._replace(source=operation.donor_source)
        donor = knowledge.kept(("donor", name), lambda: Context(knowledge, knowledge.feed(name)))
        return donor, int(knowledge.identity.canonical[operation.donor_instrument])

    def starts(self, instruments: Array, stamps: Array, deliveries: Array) -> Array:
        """The labels that stored stamps have, given what is declared of them."""
        if self.declared is None:
            return stamps
        return self.declared.starts(instruments, stamps, self.knowledge.deliveries.terms["clock_zone"][deliveries])

    def without_actions(self, instruments: Array) -> Array:
        """Those for which it was declared that actions do not apply."""
        return np.zeros(len(instruments), bool) if self.declared is None else self.declared.without_actions[instruments]

    def bases(self, rows: Columns) -> Array:
        """Each row's basis, as a `labels` code."""
        terms = self.knowledge.deliveries.terms
        bases: Array = terms["basis"][rows["delivery"]]
        if self.declared is None:
            return bases
        return self.declared.basis(rows["instrument"], bases, terms["own_basis"][rows["delivery"]])

    def closing_prices(self, column: Callable[[str], Array], count: int) -> Array:
        """Each bar's price as delivered, given a way to get any field of these bars."""
        prices = np.full(count, np.nan)
        for field in self.closing_fields:
            if (absent := np.isnan(prices)).any():
                prices[absent] = column(field)[absent]
        return prices

    def traded_prices(self, rows: Columns) -> Array:
        delivered = self.closing_prices(lambda field: rows[column_of(field)], len(rows["time"]))
        prices: Array = delivered * rows.get("scale", 1)
        return prices

    def splits_since(self, instruments: Array, bar_times: Array, ex_dates: Array) -> Array:
        """What to divide a close by, to have it in the shares held on the eve of an ex-date."""
        splits = self.book.splits
        return splits.product(*splits.between(instruments, self.days(instruments, bar_times), ex_dates - times.DAY))

    def closes(self, instruments: Array, bar_times: Array) -> Array:
        return self.knowledge.on_calendars(self.calendars[instruments], Calendar.closes, bar_times, self.length)

    def days(self, instruments: Array, bar_times: Array) -> Array:
        if self.length == times.DAY:
            return bar_times
        return self.knowledge.on_calendars(self.calendars[instruments], Calendar.days, bar_times, self.length)

    def labels(self, instruments: Array, days: Array) -> Array:
        return self.knowledge.on_calendars(self.calendars[instruments], Calendar.labels, days, self.length)

    def reached(self, instruments: Array, moments: Array) -> Array:
        return self.knowledge.on_calendars(self.calendars[instruments], Calendar.reached, moments)
