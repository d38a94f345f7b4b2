"""All reference data at one pin, worked out when first needed and shared by every view of that pin."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import select

from pit.arrays import Array, Columns, distinct
from pit.errors import not_found
from pit.ledger import schema
from pit.ledger.mirror import Snapshot
from pit.reference import actions, labels, listings, sessions, sources
from pit.reference.assertions import live_assertions
from pit.reference.book import Book
from pit.reference.booking import build_book
from pit.reference.calendar_records import recorded_calendar
from pit.reference.calendars import NO_CALENDAR, Calendar
from pit.reference.datasets import Declared
from pit.reference.declarations import read_declarations
from pit.reference.deliveries import FeedName, read_deliveries
from pit.reference.details import Details
from pit.reference.feed_checkpoints import FeedCheckpoint
from pit.reference.feeds import Feed
from pit.reference.identity import Identity
from pit.reference.links import read_links
from pit.reference.listings import read_claims, standing_assertions
from pit.reference.lookup import Lookup
from pit.reference.members import Universe
from pit.reference.names import read_names
from pit.times import DAWN, FOREVER

T = TypeVar("T")
_DATED_KINDS = (listings.KIND, actions.KIND, sessions.KIND)
_CLASSES_OF_CALENDARS = {"FX": "fx", "CRYPTO": "crypto", "24/7": "crypto"}


class Knowledge:
    """With `backfill=False`, identity, splits and calendars depend on the cut-off too. `horizons` then has, for each of
    those kinds, the last time up to the cut-off at which anything became known, so that cut-offs share the work."""

    def __init__(self, snapshot: Snapshot, horizons: dict[str, int] | None = None) -> None:
        self.snapshot, self.horizons, self.backfill = snapshot, horizons or {}, horizons is None
        self.declarations = read_declarations(snapshot)
        self.deliveries = read_deliveries(snapshot)
        self._kept: dict[Hashable, Any] = {}

    @staticmethod
    def at(snapshot: Snapshot, cutoff: int, backfill: bool) -> "Knowledge":
        pinned = snapshot.mirror.derived("knowledge", snapshot.commit, lambda _: Knowledge(snapshot))
        if backfill:
            return pinned
        horizons = {
            kind: int(known[known.searchsorted(cutoff, "right") - 1]) for kind, known in pinned._arrivals.items()
        }
        version = snapshot.commit, *horizons.values()
        return snapshot.mirror.derived("strict knowledge", version, lambda _: Knowledge(snapshot, horizons))

    @cached_property
    def _arrivals(self) -> dict[str, Array]:
        arrivals = {}
        for kind in _DATED_KINDS:
            feeds = self.deliveries.of_kind(kind.name).values()
            whole = np.concatenate([[DAWN], *(feed.column("known_at") for feed in feeds)])
            arrivals[kind.name] = distinct(
                np.concatenate([whole, live_assertions(self.snapshot, self.deliveries, kind)["known"]])
            )
        return arrivals

    def kept(self, name: Hashable, build: Callable[[], T]) -> T:
        """Work something out once for this pin."""
        if name not in self._kept:
            self._kept[name] = build()
        value: T = self._kept[name]
        return value

    def _shared(self, name: tuple[Any, ...], version: Hashable, build: Callable[[Any], T]) -> T:
        """Work something out once for all the pins at which its inputs are the same."""
        return self.snapshot.mirror.derived(
            (*name, self.backfill), (version, self.identity.size, self.identity.version), build
        )

    @cached_property
    def _listings(self) -> tuple[Hashable, Columns]:
        """With all that they depend on."""
        horizon = self.horizons.get("instruments", FOREVER)
        version = self.deliveries.version("instruments"), self.deliveries.version("identity"), horizon
        found = self.snapshot.mirror.derived(
            "listings", version, lambda _: standing_assertions(self.snapshot, self.deliveries, horizon)
        )
        return version, found

    @cached_property
    def identity(self) -> Identity:
        snapshot, (version, found) = self.snapshot, self._listings

        def build(earlier: Identity | None) -> Identity:
            if earlier is not None and earlier.version == version:
                return earlier.with_names(read_names(snapshot))
            said = read_claims(snapshot, found), read_links(snapshot, self.deliveries)
            return Identity(read_names(snapshot), snapshot.shared_rows(schema.name), *said, version)

        return snapshot.mirror.derived("identity", (version, snapshot.count(schema.name)), build)

    @cached_property
    def details(self) -> Details:
        version, found = self._listings
        return self.snapshot.mirror.derived(
            ("details", self.backfill),
            version,
            lambda _: Details(self.snapshot, self.deliveries, self.identity, found, self.backfill),
        )

    def feed(self, name: FeedName) -> Feed:
        deliveries = self.deliveries.of_feed(name)

        def build(earlier: Feed | None) -> Feed:
            identity = self.identity
            declared = Declared.of(self.declarations, name.source, name.feed, identity) if name.kind == "bars" else None
            if earlier is not None and (
                earlier.version != identity.version or len(earlier.deliveries) > len(deliveries)
            ):
                earlier = None
            kept = self.snapshot.mirror.checkpoints
            # An old pin's sums would put out those that most processes want.
            is_latest = self.backfill and len(self.deliveries.all) == len(self.snapshot.summaries)
            return FeedCheckpoint(kept, name, deliveries, identity, declared).feed(earlier, keep=is_latest)

        return self._shared(("feed", name), len(deliveries), build)

    def feeds(self, kind: str) -> list[Feed]:
        return self.kept(("feeds", kind), lambda: [self.feed(name) for name in sorted(self.deliveries.of_kind(kind))])

    def calendar(self, code: int) -> Calendar:
        name = labels.text(code)
        if name is None:
            return NO_CALENDAR

        def build() -> Calendar:
            recorded, horizon = recorded_calendar(self.snapshot, name), self.horizons.get("sessions", FOREVER - 1)
            if recorded is None or "sessions" not in self.deliveries.last_ids:
                return recorded or NO_CALENDAR
            version = recorded.fingerprint, self.deliveries.version("sessions"), horizon
            return self.snapshot.mirror.derived(
                ("revised calendar", name), version, lambda _: sessions.revised(self, recorded, horizon, foreseen=True)
            )

        return self.kept(("calendar", name), build)

    def calendar_fingerprints(self, codes: Array) -> Array:
        found = np.zeros(len(codes), np.int64)
        for code in distinct(codes).tolist():
            found[codes == code] = self.calendar(code).fingerprint
        return found

    def detail(self, name: str, feeds: Sequence[Feed]) -> Array:
        """Each instrument's calendar, currency or asset class: from the first feed that gives one, else its record."""
        codes, (instruments, numbers) = np.zeros(self.identity.size, np.int64), self.details.codes[name]
        codes[instruments] = numbers
        if name == "asset_class":
            return np.where(codes, codes, self._evident_classes)
        for feed in reversed(feeds):
            codes = np.where(feed[name], feed[name], codes)
        return codes

    @cached_property
    def _evident_classes(self) -> Array:
        """What an instrument's data shows it to be."""
        codes = np.zeros(self.identity.size, np.int64)
        calendars = self.detail("calendar", self.feeds("bars"))
        for calendar, name in _CLASSES_OF_CALENDARS.items():
            codes[calendars == labels.code(calendar)] = labels.code(name)
        for feed in self.feeds("observations"):
            codes[feed["first_known"] < FOREVER] = labels.code("future")
        return codes

    def stated(self, name: str, instruments: Array) -> Array:
        """The calendar or currency that each instrument's bars were loaded with, as a `labels` code."""
        codes = np.zeros(len(instruments), np.int64)
        for feed in self.feeds("bars"):
            codes = np.where(codes, codes, feed[name][instruments])
        return codes

    def on_calendars(self, codes: Array, method: Callable[..., Array], values: Array, *more: int) -> Array:
        """Apply a method of each row's own calendar to its value."""
        if not len(codes) or (codes == codes[0]).all():
            return method(self.calendar(int(codes[0]) if len(codes) else 0), values, *more)
        result = np.empty_like(values)
        for code in distinct(codes).tolist():
            result[codes == code] = method(self.calendar(code), values[codes == code], *more)
        return result

    @cached_property
    def ex_date_calendars(self) -> Array:
        return self.detail("calendar", self.feeds("actions") + self.feeds("bars"))

    def asked_for_actions(self, outcome: str = "first_known") -> dict[str, Array]:
        """For each source, which instruments it has answered for; or, with `first_refused`, refused."""
        horizon = self.horizons.get("actions", FOREVER - 1)
        return {feed.name.source: feed[outcome] <= horizon for feed in self.feeds("actions")}

    def action_sources(self, instrument: int) -> list[str]:
        return [
            source
            for source, asked in self.asked_for_actions().items()
            if asked[instrument] and not sources.is_implied(source)
        ]

    def book(self, preferred: str | None) -> Book:
        """The actions for one source's bars: its own where it was asked, else the first-ranked source's."""
        name = "book", preferred, self.backfill
        return self.kept(name, lambda: self.snapshot.mirror.renewed(name, partial(build_book, self, preferred)))

    def on_ex_date_calendars(self, method: Callable[..., Array], instruments: Array, values: Array) -> Array:
        return self.on_calendars(self.ex_date_calendars[instruments], method, values)

    def universe(self, name: str, source: str | None, cutoff: int) -> Universe:
        feeds = {feed.name.source: feed for feed in self.feeds("members") if feed.name.feed == name and feed.live}
        if not feeds:
            raise not_found("universe", str(name), [feed.name.feed for feed in self.feeds("members") if feed.live])
        if source is not None and source not in feeds:
            raise not_found(f"source of {name!r} called", source, feeds, f"It comes from {', '.join(feeds)}.")
        names = list(feeds) if source is None else [source]
        if len(names) > 1 and not self.backfill:
            names = [each for each in names if self.members(feeds[each]).first_known <= cutoff] or names[:1]
        chosen = sources.choose(dict.fromkeys(names, np.ones(1, bool)), self.declarations, 1)[0]
        if chosen == sources.SEVERAL:
            raise sources.several_sources(f"The members of {name!r}", names)
        return self.members(feeds[names[chosen]])

    def members(self, feed: Feed) -> Universe:
        return self._shared(
            ("universe", feed.name),
            len(feed.deliveries),
            lambda _: Universe(self.snapshot, self.deliveries, self.identity, feed, self.backfill),
        )

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.identity, self.details, self.feeds, self.members, self._spun_off, self.backfill)

    def _spun_off(self) -> set[str]:
        table = actions.KIND.table
        rows = self.snapshot.mirror.database.fetch(select(table.c.id, table.c.child).where(table.c.child.is_not(None)))
        live = (
            set(live_assertions(self.snapshot, self.deliveries, actions.KIND)["revision"].tolist()) if rows else set()
        )
        return {row.child for row in rows if row.id in live}
