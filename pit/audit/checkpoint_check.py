"""Checking the checkpoints: against their checksums, and in depth against what the ledger alone gives."""

from collections.abc import Iterator

import numpy as np

from pit.arrays import Columns
from pit.audit.problems import Problem
from pit.ledger.checkpoints import Checkpoints
from pit.ledger.mirror import Mirror, Snapshot
from pit.reference.feeds import Feed
from pit.reference.knowledge import Knowledge

_MENDED = "It has been removed, and reads will make it again. This is no fault of the ledger."


def checkpoint_problems(kept: Checkpoints, knowledge: Knowledge | None) -> Iterator[Problem]:
    """`knowledge` must owe nothing to them."""
    if not kept.check():
        yield Problem(f"A checkpoint in {kept.folder} was damaged. {_MENDED}")
    if knowledge is not None:
        agrees = all(_agrees(kept, knowledge))
        kept.clear()  # those that only an older pin would use have not been compared
        if not agrees:
            yield Problem(
                f"A checkpoint in {kept.folder} did not agree with the ledger. {_MENDED} "
                "Connect again wherever the store is open."
            )


def _agrees(kept: Checkpoints, knowledge: Knowledge) -> Iterator[bool]:
    """Of what a new process would take from them at the head."""
    snapshot, count = knowledge.snapshot, len(knowledge.deliveries.all)
    other = Snapshot(Mirror(snapshot.mirror.database, Checkpoints(kept.folder, read_only=True)), snapshot.commit)
    held, built = other.summaries.columns(count), snapshot.summaries.columns(count)
    shapes = np.unique(np.column_stack([held.pop("shape"), built.pop("shape")])[1:], axis=0).tolist()
    yield _same(held, built)
    yield all(other.summaries.shapes[one] == snapshot.summaries.shapes[two] for one, two in shapes)
    restored = Knowledge(other)
    for name in knowledge.deliveries.feeds:
        yield _same(_sums(restored.feed(name)), _sums(knowledge.feed(name)))


def _sums(feed: Feed) -> Columns:
    rest = {"complete": feed.complete.ids, "periods": np.array(feed.periods), "asked": np.array(feed.asked)}
    return feed.by_instrument | {f"fields {names}": known for names, known in feed.field_sets.items()} | rest


def _same(one: Columns, other: Columns) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)
