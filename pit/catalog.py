"""What a store holds: its feeds, deliveries and commits."""

import numpy as np
import pandas as pd
from sqlalchemy import select

from pit import results
from pit.arrays import Array
from pit.bars.dataset_query import terms_of
from pit.ledger import schema
from pit.reference import labels
from pit.reference.feeds import Feed
from pit.reference.knowledge import Knowledge
from pit.reference.viewpoint import Viewpoint
from pit.times import DAWN, FOREVER


def catalog(viewpoint: Viewpoint) -> pd.DataFrame:
    knowledge = viewpoint.knowledge
    feeds = [feed for name in sorted(knowledge.deliveries.feeds) if (feed := knowledge.feed(name)).live]
    covered = [_times_covered(knowledge, feed) for feed in feeds]
    columns = {
        "kind": results.texts([feed.name.kind for feed in feeds]),
        "source": results.texts([feed.name.source for feed in feeds]),
        "name": results.texts([feed.name.feed or None for feed in feeds]),
        "instruments": results.counts([int((feed["first_known"] < FOREVER).sum()) for feed in feeds]),
        "first": results.dates(each.min(initial=FOREVER) for each in covered),
        "last": results.dates(each.max(initial=DAWN) for each in covered),
        "deliveries": results.counts([len(feed.live) for feed in feeds]),
        "rows": results.counts([int(feed.live.column("rows").sum()) for feed in feeds]),
        "undeclared": results.texts([_undeclared(knowledge, feed) for feed in feeds]),
        "last_known_at": results.moments(int(feed.live.column("last_known").max()) for feed in feeds),
    }
    return results.to_frame(results.to_table(columns, viewpoint.ref))


def _undeclared(knowledge: Knowledge, feed: Feed) -> str | None:
    """What any of a feed's datasets lacks. `View.datasets` says which."""
    if feed.name.kind != "bars":
        return None
    lacking = terms_of(knowledge, feed, np.flatnonzero(feed["first_known"] < FOREVER))[1]
    return ", ".join(name for name, some in lacking.items() if some.any()) or None


def _times_covered(knowledge: Knowledge, feed: Feed) -> Array:
    if feed.name.kind == "members":  # a file of ranges speaks of more days than its rows name
        universe = knowledge.members(feed)
        ends = np.array([(each.first_day, each.last_day) for each in universe.statements], np.int64)
        return np.concatenate([ends.ravel(), universe.changes["start"]])
    ends = np.concatenate([feed["first_time"], feed["last_time"]])
    bounded: Array = ends[(ends > DAWN) & (ends < FOREVER)]
    return bounded


def deliveries(viewpoint: Viewpoint) -> pd.DataFrame:
    every = viewpoint.knowledge.deliveries.all
    void = {each.id: each.void for each in every.having("void")}
    only_subject = viewpoint.knowledge.identity.names.texts[np.maximum(every.column("symbol"), 0)]
    reasons = zip(every.ids.tolist(), every.stored("reason"), strict=True)
    columns = {
        "delivery": results.counts(every.ids),
        "commit": results.counts(every.column("commit")),
        "kind": results.texts(every.of_each("kind")),
        "source": results.texts(every.of_each("source")),
        "name": results.texts([each or None for each in every.of_each("feed")]),
        "only_symbol": results.texts([each or None for each in only_subject]),
        "file": results.texts(every.stored("name")),
        "known_at": results.moments(every.column("known_at")),
        "basis": results.texts(list(map(labels.text, every.column("basis").tolist()))),
        "rows": results.counts(every.column("rows")),
        "outcome": results.texts(np.where(every.column("void"), "void", every.of_each("outcome"))),
        "part_of": results.numbers(every.column("part_of")),
        "reason": results.texts([void.get(number) or reason for number, reason in reasons]),
    }
    return results.to_frame(results.to_table(columns, viewpoint.ref))


def log(viewpoint: Viewpoint) -> pd.DataFrame:
    knowledge, table = viewpoint.knowledge, schema.commit
    query = select(table).where(table.c.id <= viewpoint.commit.number).order_by(table.c.id)
    rows = knowledge.snapshot.mirror.database.fetch(query)
    tags: dict[int, list[str]] = {}
    for name, number in knowledge.declarations.tags().items():
        tags.setdefault(number, []).append(name)
    columns = {
        "commit": results.counts([row.id for row in rows]),
        "recorded_at": results.moments(row.recorded_at for row in rows),
        **{name: results.texts([getattr(row, name) for row in rows]) for name in ("author", "note", "key")},
        "tags": results.texts([", ".join(tags.get(row.id, [])) or None for row in rows]),
        "hash": results.texts([row.hash.hex() for row in rows]),
    }
    return results.to_frame(results.to_table(columns, viewpoint.ref))
