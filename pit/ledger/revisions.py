"""The one way in which reference data is stored: a row per revision, chained to the key's previous one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from sqlalchemy import Table

from pit.arrays import Array, grown
from pit.errors import InputError
from pit.ledger.commits import Writer
from pit.ledger.hashing import hash_values
from pit.ledger.mirror import Snapshot


class Fact(BaseModel):
    """What a revision says. Its fields are columns of the kind's table."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid", defer_build=True)


@dataclass(frozen=True)
class Kind:
    name: str  # of its deliveries
    table: Table
    model: type[Fact]
    key: tuple[str, ...]
    # What resolution needs of a fact, as a function and a NumPy type for each column.
    numbers: Mapping[str, tuple[Callable[[Any], Any], type]] = field(default_factory=dict)

    @cached_property
    def key_of(self) -> Any:
        return attrgetter(*self.key)

    @cached_property
    def content_of(self) -> Any:
        return attrgetter(*self.model.model_fields)

    def fact(self, place: str, values: Mapping[str, Any]) -> Fact:
        try:
            return self.model.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{place}: {problem['loc'][0]} {problem['input']!r}: {problem['msg']}.") from None

    def hashes(self, fact: Any, revision: int, known_at: int, previous: bytes | None) -> tuple[bytes, bytes]:
        """A revision's content hash, and its link in the key's chain."""
        content = hash_values(self.table.name, *self.content_of(fact))
        return content, hash_values(content, revision, known_at, previous)


@dataclass(frozen=True)
class Keys:
    count: int
    last: dict[Any, Any]  # each key's last revision
    number: Array  # by revision id: the id of the key's first revision


def keys(snapshot: Snapshot, kind: Kind) -> Keys:
    count = snapshot.count(kind.table)

    def build(earlier: Keys | None) -> Keys:
        if earlier is None or earlier.count > count:
            earlier = Keys(0, {}, np.zeros(1, np.int64))
        last, number = dict(earlier.last), grown(earlier.number, count + 1, 0)
        for row in snapshot.rows(kind.table, earlier.count):
            key = kind.key_of(row)
            number[row.id] = number[last[key].id] if key in last else row.id
            last[key] = row
        return Keys(count, last, number)

    return snapshot.mirror.derived(("keys", kind.table.name), count, build)


def append(writer: Writer, kind: Kind, facts: Sequence[Fact], known: Sequence[int], delivery: int | None) -> Array:
    """The revision that says each fact. One that repeats its key's last revision adds no row."""
    stored = keys(writer.snapshot(), kind).last
    latest: dict[Any, tuple[int, Any, int, bytes | None]] = {}  # id, content, revision, hash
    rows: list[dict[str, Any]] = []
    ids, first_id = [], writer.next_id(kind.table)
    for fact, known_at in zip(facts, known, strict=True):
        key, content = kind.key_of(fact), kind.content_of(fact)
        if key not in latest:
            row = stored.get(key)
            latest[key] = (row.id, kind.content_of(row), row.revision, row.hash) if row else (0, None, 0, None)
        _, before, revision, previous = latest[key]
        if content != before:
            content_hash, link = kind.hashes(fact, revision + 1, known_at, previous)
            latest[key] = (first_id + len(rows), content, revision + 1, link)
            chain = {"revision": revision + 1, "content_hash": content_hash, "hash": link, "previous_hash": previous}
            rows.append({**vars(fact), **chain, "known_at": known_at, "delivery": delivery})
        ids.append(latest[key][0])
    writer.add(kind.table, rows)
    return np.array(ids, np.int64)
