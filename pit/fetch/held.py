"""What the store already has of each series that a fetch is about."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pit import times
from pit.fetch import notes
from pit.fetch.notes import Label
from pit.ledger.commits import Ledger
from pit.ledger.hashing import hash_bytes
from pit.loaders.vendors.replies import Reply, Window
from pit.reference import pins
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.feeds import all_covered, in_parts
from pit.reference.kinds import names_of
from pit.reference.knowledge import Knowledge
from pit.times import DAWN


class Answer(NamedTuple):
    delivery: int
    known_at: int
    label: Label
    fetched: bool  # if not, it is a file, which answers for the times from its first row to its last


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
    by_owner, last_replies = {owner: Held(owner) for owner in owners if owner}, {}
    for owner, first, last, number, known_at, live, rows, name in _replies(knowledge, feed, list(by_owner)):
        held, label = by_owner[owner], Label.of(name)
        if live and only is not None and (label is None or not only(label)):
            continue
        last_replies[owner] = number
        if live and (label is not None or rows):
            covered = label or Label(Window(first, last + 1), first)
            held.answers.append(Answer(number, known_at, covered, label is not None))
        if live and rows:
            held.last_time = max(held.last_time, last)
    latest = knowledge.deliveries.all.numbered(np.array(list(last_replies.values()), np.int64))
    for owner, delivery in zip(last_replies, latest, strict=True):
        by_owner[owner].last_reply = delivery
    return {subject: by_owner.get(owner) or Held() for subject, owner in zip(subjects, owners, strict=True)}


def _replies(knowledge: Knowledge, feed: FeedName, owners: list[int]) -> Iterator[tuple[Any, ...]]:
    """In order, each owner's span in each delivery that is not void. Only their names come from the database."""
    identity, every = knowledge.identity, knowledge.deliveries.of_feed(feed)
    wanted = np.isin(np.arange(identity.size), owners)
    for part in in_parts(every.where(~every.column("void")), identity) if owners else ():
        spans = np.column_stack(all_covered(part, identity))
        spans = spans[wanted[spans[:, 0]]]
        spans = spans[np.argsort(spans[:, 3], kind="stable")]
        own = part.numbered(part.ids[spans[:, 3]])
        columns = (own.column(name).tolist() for name in ("id", "known_at", "live", "rows"))
        yield from zip(*spans[:, :3].T.tolist(), *columns, own.stored("name"), strict=True)
