"""Where a store's board is: a file beside a SQLite store, or a schema in a PostgreSQL store's database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, inspect

from pit.errors import StoreError
from pit.ledger import sqlite
from pit.ledger.database import Database

TABLE = "reading"
_COLUMNS = "(topic TEXT NOT NULL, key TEXT NOT NULL, at BIGINT NOT NULL, said TEXT NOT NULL, PRIMARY KEY (topic, key))"
_POSTING_LOCK = 0x626F617264  # "board". The ledger's own lock may be held for minutes
_PATIENCE = 30  # seconds


def schema_name(store_id: str) -> str:
    """It has the store's id, so that another store at the same address inherits nothing."""
    return f"pit_board_{store_id}"


def create_schema(connection: Connection, name: str) -> None:
    # IF NOT EXISTS would ask for the right to create, which a writer lacks.
    if not inspect(connection).has_schema(name):
        connection.exec_driver_sql(f"CREATE SCHEMA {name}")
    if not inspect(connection).has_table(TABLE, name):
        connection.exec_driver_sql(f"CREATE TABLE {name}.{TABLE} {_COLUMNS}")


class Place:
    """Each use has a connection of its own, so it joins no batch, crosses no fork and follows a deleted file."""

    def __init__(self, store: Database, url: URL, store_id: str) -> None:
        self.store, self.name = store, schema_name(store_id)
        self.file = None if store.path is None else Path(f"{store.path}.board")
        self._url = url if self.file is None else URL.create("sqlite", database=str(self.file))

    @property
    def table(self) -> str:
        return self.name if self.file else f"{self.name}.{TABLE}"

    def require_writable(self) -> None:
        if self.store.read_only:
            raise StoreError(
                f"The store {self.store.name} was opened with read_only=True. Connect without it to run jobs or post "
                "readings."
            )

    @contextmanager
    def reading(self) -> Iterator[Connection | None]:
        """None if nothing was ever posted."""
        name = self.name
        if self.file is not None and not self.file.exists():
            yield None
            return
        with self._explained(), self.opened(read_only=True) as database, database.reading() as connection:
            table, within = (name, None) if self.file else (TABLE, name)
            yield connection if inspect(connection).has_table(table, within) else None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction. Posts take turns."""
        self.require_writable()
        name = self.name
        with self._explained(), self.opened(read_only=False) as database:
            if self.file is not None:
                sqlite.require_file(self.file, create=True)
            with database.writing() if self.file else database.reading() as connection:
                if self.file is None:
                    connection.exec_driver_sql(
                        f"SET LOCAL lock_timeout = '{_PATIENCE}s'; SELECT pg_advisory_xact_lock({_POSTING_LOCK})"
                    )
                    create_schema(connection, name)
                elif name not in (tables := inspect(connection).get_table_names()):
                    _start_afresh(connection, name, tables)
                yield connection
                connection.commit()

    def opened(self, read_only: bool) -> closing[Database]:
        return closing(Database(self._url, read_only, _PATIENCE))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except StoreError as error:
            advice = f"It is safe to delete {self.file}." if self.file else "`pit roles` grants access to it."
            raise StoreError(f"The board of readings is not available. {str(error).rstrip('.')}. {advice}") from None


def _start_afresh(connection: Connection, name: str, tables: list[str]) -> None:
    for earlier in (each for each in tables if each.startswith("pit_board_") and each.isidentifier()):
        connection.exec_driver_sql(f"DROP TABLE {earlier}")
    connection.exec_driver_sql(f"CREATE TABLE {name} {_COLUMNS}")
