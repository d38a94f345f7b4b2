"""The latest reading of each thing, in a file beside a SQLite store or a schema beside a PostgreSQL one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import JSON, BigInteger, Column, MetaData, Table, Text, create_engine, delete, insert, inspect, select

from pit.ledger.database import Database

_METADATA = MetaData()
_READING = Table(
    "status_reading",
    _METADATA,
    Column("topic", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("values", JSON, nullable=False),
)


class Reading(NamedTuple):
    at: int
    values: dict[str, Any]


class Board:
    def __init__(self, database: Database) -> None:
        self._engine = database._engine if database.path is None else create_engine(f"sqlite:///{database.path}.status")

    def post(self, topic: str, readings: Mapping[str, Mapping[str, Any]], at: int) -> None:
        """Each replaces its key's last one."""
        with self._engine.begin() as connection:
            _METADATA.create_all(connection)
            connection.execute(delete(_READING).where(_READING.c.topic == topic, _READING.c.key.in_(list(readings))))
            for key, values in readings.items():
                connection.execute(insert(_READING).values(topic=topic, key=key, at=at, values=values))

    def latest(self, topic: str) -> dict[str, Reading]:
        with self._engine.connect() as connection:
            if not inspect(connection).has_table(_READING.name):
                return {}
            rows = connection.execute(select(_READING).where(_READING.c.topic == topic))
            return {key: Reading(at, values) for _, key, at, values in rows}
