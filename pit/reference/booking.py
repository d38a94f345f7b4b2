"""Building a book: whose actions each instrument takes, and how to tell that those have changed."""

from typing import TYPE_CHECKING

import numpy as np

from pit.arrays import Array, Columns, join, mix, take
from pit.reference import actions, sources
from pit.reference.actions import read_versions
from pit.reference.assertions import live_assertions
from pit.reference.book import Book
from pit.reference.deliveries import FeedName
from pit.reference.feeds import Feed

if TYPE_CHECKING:
    from pit.reference.knowledge import Knowledge


def build_book(knowledge: "Knowledge", preferred: str | None, earlier: Book | None) -> Book:
    asked, feeds = knowledge.asked_for_actions(), knowledge.feeds("actions")
    chosen = _chosen(knowledge, asked, preferred)

    def read(wanted: Array) -> Columns:
        parts = [_versions(knowledge, feed, wanted & (chosen == at)) for at, feed in enumerate(feeds)]
        rows = join(parts or [_versions(knowledge, knowledge.feed(FeedName("actions", "", "")), wanted)])
        return rows if len(parts) < 2 else take(rows, np.argsort(rows["instrument"], kind="stable"))

    signatures = np.zeros(len(chosen), np.int64)
    for at, feed in enumerate(feeds):
        signatures += (chosen == at) * _signatures(knowledge, feed)
    return Book(list(asked), chosen, signatures, read, earlier)


def _chosen(knowledge: "Knowledge", asked: dict[str, Array], preferred: str | None) -> Array:
    stated = {name: has & (not sources.is_implied(name)) for name, has in asked.items()}
    chosen = sources.choose(stated, knowledge.declarations, knowledge.identity.size)
    for at, (name, has) in enumerate(asked.items()):
        if preferred is None or name == sources.implied_by(preferred):
            chosen[has & (chosen == sources.NO_SOURCE)] = at
    if preferred in asked:
        chosen[asked[preferred]] = list(asked).index(preferred)
    return chosen


def _signatures(knowledge: "Knowledge", feed: Feed) -> Array:
    identity, calendars = knowledge.identity, knowledge.calendar_fingerprints(knowledge.ex_date_calendars)
    signatures = mix(feed["fingerprint"], identity.fingerprints, calendars)
    if (horizon := knowledge.horizons.get("actions")) is None:
        return signatures
    rows = live_assertions(knowledge.snapshot, knowledge.deliveries, actions.KIND)
    heard = np.bincount(rows["symbol"][rows["known"] <= horizon], minlength=identity.size)
    complete = int((feed.complete.column("known_at") <= horizon).sum())
    return mix(signatures, identity.over_symbols(heard), complete)


def _versions(knowledge: "Knowledge", feed: Feed, wanted: Array) -> Columns:
    horizon, on_calendars = knowledge.horizons.get("actions"), knowledge.on_ex_date_calendars
    return read_versions(
        knowledge.snapshot, knowledge.deliveries, knowledge.identity, feed, on_calendars, horizon, wanted
    )
