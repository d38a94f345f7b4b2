"""The latest reading of each thing, by topic and key."""

import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import URL, bindparam, text

from pit.board import locks
from pit.board.place import Place
from pit.errors import InputError
from pit.ledger.database import Database

MOST_KEYS = 20_000  # of one topic
_MOST_BYTES = 64 << 10  # of one reading
_POST = """
INSERT INTO {0} VALUES (:topic, :key, :at, :said)
ON CONFLICT (topic, key) DO UPDATE SET at = excluded.at, said = excluded.said
"""
_TRIM = """
DELETE FROM {0} WHERE topic = :topic AND key IN (
    SELECT key FROM {0} WHERE topic = :topic ORDER BY at DESC, key DESC LIMIT 2147483647 OFFSET :keep
)
"""


class Reading(NamedTuple):
    at: int
    values: dict[str, Any]


class Board:
    """Shared by every process that uses the store. Nothing is opened until it is used."""

    def __init__(self, database: Database, url: URL, store_id: str) -> None:
        self._place = Place(database, url, store_id)

    def post(self, topic: str, readings: Mapping[str, Mapping[str, Any]], at: int, keep: int = MOST_KEYS) -> None:
        """Each replaces its key's last one, all or none. Past `keep` keys, the topic's oldest are dropped."""
        self.post_topics({topic: readings}, at, keep)

    def post_topics(self, topics: Mapping[str, Mapping[str, Mapping[str, Any]]], at: int, keep: int) -> None:
        """`post` to each, all or none."""
        rows = [
            {"topic": topic, "key": key, "at": int(at), "said": _encoded(key, values)}
            for topic, readings in topics.items()
            for key, values in readings.items()
        ]
        if rows:
            with self._place.writing() as connection:
                connection.execute(text(_POST.format(self._place.table)), rows)
                limits = [{"topic": topic, "keep": min(keep, MOST_KEYS)} for topic in topics]
                connection.execute(text(_TRIM.format(self._place.table)), limits)

    def remove(self, topic: str, keys: Iterable[str]) -> None:
        if rows := [{"topic": topic, "key": key} for key in keys]:
            with self._place.writing() as connection:
                connection.execute(text(f"DELETE FROM {self._place.table} WHERE topic = :topic AND key = :key"), rows)

    def latest(self, topic: str) -> dict[str, Reading]:
        return self.topics(topic)[topic]

    def topics(self, *topics: str) -> dict[str, dict[str, Reading]]:
        """`latest` of each, at one moment."""
        found: dict[str, dict[str, Reading]] = {topic: {} for topic in topics}
        query = text(f"SELECT topic, key, at, said FROM {self._place.table} WHERE topic IN :topics ORDER BY key")
        with self._place.reading() as connection:
            query = query.bindparams(bindparam("topics", topics, expanding=True))
            rows = [] if connection is None else connection.execute(query).all()
        for topic, key, at, said in rows:
            found[topic][key] = Reading(at, json.loads(said))
        return found

    def holding(self, name: str) -> AbstractContextManager[bool]:
        """Take a lock unless another thread, process or host has it, and say whether it was taken."""
        return locks.holding(self._place, name)

    def is_held(self, name: str) -> bool:
        return locks.is_held(self._place, name)


def _encoded(key: str, values: Mapping[str, Any]) -> str:
    try:
        said = json.dumps(dict(values), default=np.generic.item)
    except (TypeError, ValueError):
        raise InputError(f"The reading {key!r} cannot be written as JSON. Give numbers, text and lists.") from None
    if len(said) > _MOST_BYTES:
        raise InputError(f"The reading {key!r} has {len(said):,} bytes, and the most is {_MOST_BYTES:,}. Post less.")
    return said
