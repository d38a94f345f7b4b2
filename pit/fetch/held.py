"""What the store already has of each series that a fetch is about."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from pit import times
from pit.arrays import Array, Columns, take, where
from pit.fetch import notes
from pit.fetch.notes import Label
from pit.ledger.commits import Ledger
from pit.ledger.hashing import hash_bytes
from pit.loaders.vendors.replies import Reply, Window
from pit.reference import pins
from pit.reference.covering import all_covered, in_parts
from pit.reference.deliveries import Delivery, DeliveryList, FeedName
from pit.reference.identity import Identity
from pit.reference.kinds import names_of
from pit.reference.knowledge import Knowledge
from pit.times import DAWN


class Answer(NamedTuple):
    delivery: int
    known_at: int
    label: Label
    fetched: bool  # if not, it is a file, which answers for the times from its first row to its last


class _Span(NamedTuple):
    """The times of one owner's first and last rows in one delivery."""

    owner: int
    first: int
    last: int
    delivery: int
    known_at: int
    live: bool
    has_rows: bool
    label: Label | None


@dataclass
class Held:
    owner: int = 0  # the instrument's id, or the subject's; 0 if the store has not heard of it
    answers: list[Answer] = field(default_factory=list)
    last_time: int = DAWN  # of its rows
    last_reply: Delivery | None = None  # perhaps a refusal

    @property
    def refusal(self) -> str | None:
        return None if self.last_reply is None or self.last_reply.live else str(self.last_reply.row.reason)

    @property
    def turn(self) -> tuple[bool, int]:
        """Whoever has waited longest goes first, but those that failed on their own account hold up no others."""
        at_fault = self.refusal is not None and not notes.stopped_the_run(self.refusal)
        return at_fault, 0 if self.last_reply is None else self.last_reply.id

    @property
    def parts(self) -> list[int]:
        """The deliveries of the latest pages, if the rest of them never came."""
        answers = [each for each in self.answers if not each.label.gap]
        whole = max((at for at, each in enumerate(answers) if not each.label.part), default=-1)
        return [each.delivery for each in answers[whole + 1 :]]

    def repeats(self, reply: Reply) -> bool:
        return self.last_reply is not None and is_repeat(self.last_reply, reply)


def is_repeat(earlier: Delivery, reply: Reply) -> bool:
    return (
        earlier.live
        and earlier.row.size == len(reply.content)
        and earlier.row.content_hash == hash_bytes(reply.content)
    )


def present(ledger: Ledger) -> Knowledge:
    return pins.at_commit(ledger).knowledge


def holdings(
    knowledge: Knowledge, feed: FeedName, subjects: Iterable[str], only: Callable[[Label], bool] | None = None
) -> dict[str, Held]:
    """By subject. A ticker means its holder today, with all that came under its other names.

    With `only`, files and captures are left out, and so are the replies whose labels it does not accept.
    """
    identity, subjects = knowledge.identity, list(subjects)
    ids = np.array([identity.names.ids[names_of(feed.kind)].get(subject, 0) for subject in subjects], np.int64)
    owners = identity.holders(ids, times.day_of(times.now())).tolist()
    by_owner = {owner: Held(owner) for owner in owners if owner}
    last_replies = {}
    every = knowledge.deliveries.of_feed(feed)
    standing = every.where(~every.column("void"))
    for span in _spans(standing if only is None else _labelled(standing, only), identity, list(by_owner)):
        held, label = by_owner[span.owner], span.label
        last_replies[span.owner] = span.delivery
        if span.live and (label is not None or span.has_rows):
            covered = label or Label(Window(span.first, span.last + 1), span.first)
            held.answers.append(Answer(span.delivery, span.known_at, covered, label is not None))
        if span.live and span.has_rows:
            held.last_time = max(held.last_time, span.last)
    latest = knowledge.deliveries.all.numbered(np.array(list(last_replies.values()), np.int64))
    for owner, delivery in zip(last_replies, latest, strict=True):
        by_owner[owner].last_reply = delivery
    return {subject: by_owner.get(owner) or Held() for subject, owner in zip(subjects, owners, strict=True)}


def _labelled(deliveries: DeliveryList, accepts: Callable[[Label], bool]) -> DeliveryList:
    """Those with such a label, and the refusals."""
    labels = map(Label.of, deliveries.stored("name"))
    accepted = np.array([label is not None and accepts(label) for label in labels], bool)
    return deliveries.where(accepted | ~deliveries.column("live"))


def _spans(deliveries: DeliveryList, identity: Identity, owners: list[int]) -> Iterator[_Span]:
    """In order, each owner's span in each delivery."""
    wanted = np.isin(np.arange(identity.size), owners)
    for part in in_parts(deliveries, identity) if owners else ():
        spans = dict(zip(("owner", "first", "last", "at"), all_covered(part, identity), strict=True))
        spans = where(spans, wanted[spans["owner"]])
        spans = take(spans, np.argsort(spans["at"], kind="stable"))
        used, which = np.unique(spans["at"], return_inverse=True)
        own = part.numbered(part.ids[used])
        labels = [Label.of(name) for name in own.stored("name")]
        spans |= {name: own.column(name)[which] for name in ("id", "known_at", "live")}
        spans |= {"has_rows": own.column("rows")[which] > 0, "label": which}
        is_file = np.array([label is None for label in labels], bool)[which]
        spans = where(spans, ~_are_idle(spans, is_file))
        columns = (spans[name].tolist() for name in ("owner", "first", "last", "id", "known_at", "live", "has_rows"))
        yield from map(_Span, *columns, (labels[at] for at in spans["label"].tolist()))


def _are_idle(spans: Columns, is_file: Array) -> Array:
    """A capture adds a file of one bar every minute. Such a file answers for no stretch of time, so of each owner's
    only three say anything: the earliest bar, the latest bar, and the last to come."""
    idle: Array = is_file & spans["live"] & spans["has_rows"] & (spans["first"] == spans["last"])
    at = np.flatnonzero(idle)
    times_of = pd.Series(spans["first"][at], at).groupby(spans["owner"][at])
    idle[np.concatenate([times_of.idxmin(), times_of.idxmax(), times_of.tail(1).index])] = False
    return idle
