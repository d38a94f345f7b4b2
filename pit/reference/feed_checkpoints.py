"""A long feed's sums, kept for the next process under a hash of all that they were summed from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from blake3 import blake3

from pit.ledger import checkpoints
from pit.ledger.checkpoints import Checkpoints
from pit.reference.datasets import Declared
from pit.reference.deliveries import DeliveryList, FeedName
from pit.reference.feeds import Feed
from pit.reference.identity import Identity
from pit.reference.summing import summed

_FIELDS, _OTHERS = "fields ", ("complete", "starts", "ends")
# While the clock is behind, the same bytes get the same fingerprint again after a rollback, whatever the `request`.
_INPUTS = ("fingerprint", "request", "symbol", "void", "calendar", "currency")


@dataclass(frozen=True)
class FeedCheckpoint:
    checkpoints: Checkpoints
    name: FeedName
    deliveries: DeliveryList
    identity: Identity
    declared: Declared | None

    def feed(self, earlier: Feed | None, keep: bool) -> Feed:
        """From `earlier` if there is one, else from the checkpoint if that holds, else from nothing."""
        count, every = len(self.deliveries), checkpoints.EVERY
        if earlier is None and count >= every:
            earlier = self._restored()
        feed = summed(self.name, self.deliveries, self.identity, self.declared, earlier)
        if keep and count // every > (0 if earlier is None else len(earlier.deliveries) // every):
            self._save(feed)
        return feed

    def _restored(self) -> Feed | None:
        if (found := self.checkpoints.read(self.name)) is None:
            return None
        note, columns = found
        if note["count"] > len(self.deliveries) or note["inputs"] != self._inputs(note["count"], note["size"]):
            return None
        complete, starts, ends = map(columns.pop, _OTHERS)
        sets = {name.removeprefix(_FIELDS): columns.pop(name) for name in list(columns) if name.startswith(_FIELDS)}
        return Feed(
            name=self.name,
            version=self.identity.version,
            declared=self.declared,
            deliveries=self.deliveries[: note["count"]],
            complete=self.deliveries.numbered(complete),
            asked=note["asked"],
            periods=(starts, ends),
            by_instrument=columns,
            field_sets=sets,
        )

    def _save(self, feed: Feed) -> None:
        count, size = len(self.deliveries), self.identity.size
        note = {"count": count, "size": size, "inputs": self._inputs(count, size), "asked": feed.asked}
        columns = feed.by_instrument | {_FIELDS + names: known for names, known in feed.field_sets.items()}
        self.checkpoints.write(
            self.name, note, columns | dict(zip(_OTHERS, (feed.complete.ids, *feed.periods), strict=True))
        )

    def _inputs(self, count: int, size: int) -> str:
        """Of the first deliveries and names. Later ones are added to the sums, so they need not be the same."""
        deliveries, fingerprints = self.deliveries[:count], self.identity.fingerprints
        files = deliveries.column("part_of")
        parts: list[Any] = [deliveries.column(name) for name in _INPUTS]
        parts += [deliveries.numbered(files[files > 0]).column("fingerprint"), np.array([self.identity.has_claims])]
        parts += [np.flatnonzero(fingerprints), fingerprints[fingerprints != 0], self.identity.unclaimed[:size]]
        parts += [] if self.declared is None else [codes[:size] for codes in self.declared.codes.values()]
        hasher = blake3()
        for part in parts:
            hasher.update(len(part).to_bytes(8)).update(part.view(np.uint8).data)
        return hasher.hexdigest()
