"""The one way in which reference data is stored: a row per revision, chained to the key's previous one."""

from bisect import bisect_right, insort
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import select

from pit.arrays import Columns
from pit.ledger.commits import Writer
from pit.ledger.hashing import encode_each, hash_revision
from pit.ledger.kinds import Facts, Kind
from pit.parallel import batched

_SUBJECTS_PER_QUERY = 500
_turn_of = itemgetter(0)
Key = tuple[Any, ...]


class _Chains:
    """The revisions of some keys."""

    def __init__(self) -> None:
        self.by_turn: dict[Key, list[tuple[int, Any, int]]] = {}  # each one's turn, what it told, and its id
        self.last: dict[Key, tuple[int, bytes]] = {}  # the number and the hash of the one added last
        self.first_to_tell: dict[tuple[Key, Any], int] = {}

    def take(self, kind: Kind, stored: Facts) -> None:
        """Rows of the ledger, each key's in the order added."""
        turns, links = _turns(kind, stored, stored.columns["known_at"]), stored.tuples(("revision", "hash"))
        for key, told, turn, number, link in zip(
            stored.tuples(kind.key), stored.tuples(kind.told), turns, stored.columns["id"], links, strict=True
        ):
            insort(self.by_turn.setdefault(key, []), (turn, told, number), key=_turn_of)
            self.first_to_tell.setdefault((key, told), number)
            self.last[key] = link


def append(writer: Writer, kind: Kind, facts: Facts, known: Sequence[int], delivery: int | None) -> Columns:
    """For each fact, the `revision` that says it, and as its `content` the key's first revision to say the same.

    A fact that repeats the revision known just before it, or just after, adds no row.
    """
    chains, first_id, keys = _Chains(), writer.next_id(kind.table), list(facts.tuples(kind.key))
    for stored in _stored(writer, kind, facts):
        chains.take(kind, stored)
    new: list[int] = []
    ids, contents = [], []
    for at, (key, told, turn) in enumerate(zip(keys, facts.tuples(kind.told), _turns(kind, facts, known), strict=True)):
        chain = chains.by_turn.setdefault(key, [])
        after = bisect_right(chain, turn, key=_turn_of) if chain else 0
        if after and chain[after - 1][1] == told:
            number = chain[after - 1][2]
        elif after < len(chain) and chain[after][1] == told:
            number = chain[after][2]
        else:
            number = first_id + len(new)
            new.append(at)
            chain.insert(after, (turn, told, number))
        ids.append(number)
        contents.append(chains.first_to_tell.setdefault((key, told), number))
    if new:
        keys, known, *fields = (_picked(column, new) for column in (keys, known, *facts.columns.values()))
        columns = [*fields, known, *_linked(kind, keys, fields, known, chains.last), [delivery] * len(new)]
        writer.add_columns(kind.table, range(first_id, first_id + len(new)), columns)
    return {"revision": np.array(ids, np.int64), "content": np.array(contents, np.int64)}


def _turns(kind: Kind, facts: Facts, known: Sequence[int]) -> Sequence[int]:
    """When each was known; but a change that is announced ahead takes its turn on its date."""
    if kind.time is None or kind.time in kind.key:
        return known
    return [at if day is None else max(at, day) for at, day in zip(known, facts.columns[kind.time], strict=True)]


def _picked(column: Sequence[Any], rows: list[int]) -> Any:
    return column if len(rows) == len(column) else [column[at] for at in rows]


def _linked(
    kind: Kind, keys: list[Key], fields: list[list[Any]], known: Sequence[int], last: dict[Key, tuple[int, bytes]]
) -> list[Sequence[Any]]:
    """The columns `revision`, `content_hash`, `hash` and `previous_hash` of new rows."""
    rows = []
    for key, fact, known_at in zip(keys, encode_each([[kind.table_name] * len(keys), *fields]), known, strict=True):
        number, previous = last.get(key, (0, None))
        content, link = hash_revision(fact, number + 1, known_at, previous)
        last[key] = number + 1, link
        rows.append((number + 1, content, link, previous))
    return _columns_of(rows, 4)


def _stored(writer: Writer, kind: Kind, facts: Facts) -> Iterator[Facts]:
    """At least the revisions of these facts' keys. The cost is the delivery's, not the table's."""
    table, names = kind.table, [*kind.forms, "id", "known_at", "revision", "hash"]
    query = select(*(table.c[name] for name in names)).order_by(table.c.id)
    for name in kind.found_by[1:]:
        moments = facts.columns[name]
        query = query.where(table.c[name].between(min(moments, default=0), max(moments, default=0)))
    for subjects in batched(set(facts.columns[kind.subject]), _SUBJECTS_PER_QUERY):
        found = writer.connection.execute(query.where(table.c[kind.subject].in_(subjects))).all()
        yield Facts(dict(zip(names, _columns_of(found, len(names)), strict=True)), tuple)


def _columns_of(rows: Sequence[Any], width: int) -> list[Any]:
    return [list(map(itemgetter(at), rows)) for at in range(width)]
