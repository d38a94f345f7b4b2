"""A store's address, and connections to it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from pit.errors import InputError, StoreError
from pit.ledger import postgres, sqlite


def parse_address(address: str | os.PathLike[str]) -> URL:
    text = os.fspath(address)
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(Path(str(url.database)).expanduser().resolve()))
    # The text is not repeated, since it may hold a password.
    raise InputError(
        "That is not a store's address. Give a file such as market.db, or postgresql://user@host/database."
    )


def without_password(url: URL) -> str:
    if url.drivername == "sqlite":
        return str(url.database)
    query = {name: value for name, value in url.query.items() if "password" not in name}
    return URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query).render_as_string()


class Database:
    def __init__(self, url: URL, read_only: bool) -> None:
        self.name = without_password(url)
        self.read_only = read_only
        self.path = Path(str(url.database)) if url.drivername == "sqlite" else None
        self.dialect = postgres if self.path is None else sqlite
        self._engine = self.dialect.engine(url, read_only)
        self._errors = (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error)
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._writing = threading.local()
        self._poller: Any = None
        self._poller_lock = threading.Lock()

    def _leave_parents_connections(self) -> None:
        if self._process != os.getpid():
            self._inherited = self._poller  # closing it, even by dropping it, would cut the parent off
            self._engine.dispose(close=False)
            self._start()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            cause = " ".join(str(getattr(error, "orig", None) or error).split())
            raise StoreError(f"The store {self.name} cannot be used: {cause}") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """In a thread that is writing, the writer's own connection: any other could wait for it for ever."""
        self._leave_parents_connections()
        with self._explained():
            if (connection := getattr(self._writing, "connection", None)) is not None:
                yield connection
            else:
                with self._engine.connect() as connection:
                    yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that holds the store's one write lock. It is rolled back unless the caller commits it."""
        if self.read_only:
            raise StoreError(f"The store {self.name} was opened with read_only=True. Connect without it to write.")
        with self.reading() as connection:
            self.dialect.lock(connection)
            self._writing.connection = connection
            try:
                yield connection
            finally:
                self._writing.connection = None

    def fetch(self, query: Executable) -> list[Any]:
        with self.reading() as connection:
            return list(connection.execute(query).all())

    def poll(self, sql: str) -> Any:
        """One row, on a connection kept for the purpose: every view asks for the head, and the pool costs more."""
        self._leave_parents_connections()
        if getattr(self._writing, "connection", None) is None:
            with self._poller_lock, suppress(*self._errors):
                poller, self._poller = self._poller or self._new_poller(), None
                rows = poller.execute(sql).fetchall()
                self._poller = poller
                return rows[0] if rows else None
        with self.reading() as connection:
            return connection.exec_driver_sql(sql).first()

    def _new_poller(self) -> Any:
        pooled = self._engine.raw_connection()
        poller: Any = pooled.driver_connection
        pooled.detach()
        self._detached = pooled  # dropping it would close the connection
        if self.path is None:
            poller.autocommit = True
        return poller

    def close(self) -> None:
        self._leave_parents_connections()
        with self._poller_lock:
            if self._poller is not None:
                self._detached.close()
            self._poller = None
        self._engine.dispose()
