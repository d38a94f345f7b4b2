"""The one way in which reference data is stored: a row per revision, chained to the key's previous one."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from sqlalchemy import select

from pit.arrays import Columns
from pit.ledger.commits import Writer
from pit.ledger.kinds import Kind
from pit.ledger.mirror import row_type
from pit.parallel import batched

_SUBJECTS_PER_QUERY = 500
_known_of = itemgetter(0)


def append(writer: Writer, kind: Kind, facts: Sequence[Any], known: Sequence[int], delivery: int | None) -> Columns:
    """For each fact, the `revision` that says it, and as its `content` the key's first revision to say the same.

    A fact that repeats the revision known just before it, or just after, adds no row.
    """
    key_of, told_of, make = attrgetter(*kind.key), attrgetter(*kind.told), row_type(kind.table)
    chains: dict[Any, list[tuple[int, Any, int]]] = {}  # each revision's turn, what it told, and its id
    last: dict[Any, Any] = {}
    first_to_tell: dict[tuple[Any, Any], int] = {}

    announced = None if kind.time in kind.key else kind.time

    def turn(fact: Any, known_at: int) -> int:
        """A change that is announced ahead takes its turn on its date."""
        return known_at if announced is None else max(known_at, getattr(fact, announced) or known_at)

    def note(key: Any, told: Any, row: Any, at: int) -> None:
        chains.setdefault(key, []).insert(at, (turn(row, row.known_at), told, row.id))
        first_to_tell.setdefault((key, told), row.id)
        last[key] = row

    for row in _stored(writer, kind, facts):
        key = key_of(row)
        note(key, told_of(row), row, bisect_right(chains.get(key, ()), turn(row, row.known_at), key=_known_of))
    rows, ids, contents, first_id, commit = list[Any](), [], [], writer.next_id(kind.table), writer.number
    for fact, known_at in zip(facts, known, strict=True):
        key, told = key_of(fact), told_of(fact)
        chain = chains.get(key, ())
        at = bisect_right(chain, turn(fact, known_at), key=_known_of)
        if at and chain[at - 1][1] == told:
            ids.append(chain[at - 1][2])
        elif at < len(chain) and chain[at][1] == told:
            ids.append(chain[at][2])
        else:
            number, previous = (last[key].revision + 1, last[key].hash) if chain else (1, None)
            hashes = kind.hashes(fact, number, known_at, previous)
            ids.append(first_id + len(rows))
            rows.append(make(ids[-1], commit, *kind.content_of(fact), known_at, number, *hashes, previous, delivery))
            note(key, told, rows[-1], at)
        contents.append(first_to_tell[key, told])
    writer.add_rows(kind.table, rows)
    return {"revision": np.array(ids, np.int64), "content": np.array(contents, np.int64)}


def _stored(writer: Writer, kind: Kind, facts: Sequence[Any]) -> Iterator[Any]:
    """At least the revisions of these facts' keys, each key's in order. The cost is the delivery's, not the table's."""
    table = kind.table
    query = select(table).order_by(table.c.id)
    for name in kind.found_by[1:]:
        moments = list(map(attrgetter(name), facts))
        query = query.where(table.c[name].between(min(moments, default=0), max(moments, default=0)))
    for subjects in batched(set(map(attrgetter(kind.subject), facts)), _SUBJECTS_PER_QUERY):
        found = writer.connection.execute(query.where(table.c[kind.subject].in_(subjects)))
        yield from map(row_type(table)._make, found.all())
