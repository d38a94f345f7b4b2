"""A store's address, and connections to it."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, make_url, select
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from pit.errors import InputError, StoreError
from pit.ledger import forking, postgres, schema, sqlite
from pit.ledger.bucket import Bucket
from pit.ledger.uploads import Uploads

_DEFAULT_TIMEOUT = 600  # seconds: a very large load holds the lock for minutes
_LONGEST_TIMEOUT = 2_000_000  # both databases count it in milliseconds, in 32 bits
# Taken for a file's name, these would put a password in messages, and on the disk.
_MISTYPED_SERVER = re.compile(r"^\s*postgres(ql)?(\+\w+)?[:;]|:[^/\\]*@|\bpassword\s*=", re.IGNORECASE)


def parse_address(address: str | os.PathLike[str]) -> URL:
    text = os.fspath(address) if isinstance(address, os.PathLike) else address
    if not isinstance(text, str):
        raise InputError(f"A {type(address).__name__} is not an address. Give a file or a postgresql:// address.")
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    # The text is never repeated, since it may hold a password.
    if url.get_backend_name() in ("postgres", "postgresql"):
        if text.count("@") > 1 or "password=" in (url.password or ""):
            raise InputError("The store's address has an @ that is not the one before its host. Write that one as %40.")
        return url.set(drivername="postgresql")
    path = url.database or ":memory:"
    if url.get_backend_name() == "sqlite" and path != ":memory:" and not _MISTYPED_SERVER.search(path):
        with suppress(ValueError, RuntimeError, OSError):
            return URL.create("sqlite", database=str(Path(path).expanduser().resolve()))
    raise InputError(
        "That is not a store's address. Give a file such as market.db, or postgresql://user@host/database."
    )


def without_password(url: URL) -> str:
    if url.drivername == "sqlite":
        return str(url.database)
    query = {name: value for name, value in url.query.items() if "password" not in name.lower()}
    return URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query).render_as_string()


def _seconds(timeout: float | str) -> float:
    with suppress(ValueError, TypeError):
        if 0 <= float(timeout) <= _LONGEST_TIMEOUT:
            return float(timeout)
    raise InputError(
        f"The lock timeout {timeout!r} is not a number of seconds from 0 to {_LONGEST_TIMEOUT:,}. "
        "Give one such as 30, or unset PIT_LOCK_TIMEOUT."
    )


class Database:
    def __init__(self, url: URL, read_only: bool, timeout: float | None = None) -> None:
        usual = os.environ.get("PIT_LOCK_TIMEOUT") or _DEFAULT_TIMEOUT
        self.timeout = _seconds(usual if timeout is None else timeout)
        self.name = without_password(url)
        self.read_only = read_only
        self.path = Path(str(url.database)) if url.drivername == "sqlite" else None
        self.dialect = postgres if self.path is None else sqlite
        with self._explained(SQLAlchemyError, ValueError):
            self._engine = self.dialect.engine(url, read_only, self.timeout)
        self._errors = (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error)
        self._buckets: list[Bucket] | None = None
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

    def _in_use(self) -> AbstractContextManager[None]:
        return nullcontext() if self.path is None else forking.using(self.path)

    @contextmanager
    def _explained(self, *errors: type[Exception]) -> Iterator[None]:
        try:
            yield
        except errors as error:
            raise self._explanation(getattr(error, "orig", None) or error) from None

    def _explanation(self, error: BaseException) -> StoreError:
        if self.dialect.timed_out(error):
            return StoreError(
                f"The store {self.name} was still locked by another connection after {self.timeout:g} s. "
                "Try again when its load or batch has ended, or allow more seconds with PIT_LOCK_TIMEOUT."
            )
        cause = " ".join(str(error).split())
        if self.dialect.out_of_space(error):
            return StoreError(f"The store {self.name} cannot be written: {cause.rstrip('.')}. Free space, and retry.")
        return StoreError(f"The store {self.name} cannot be used: {cause}")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """In a thread that is writing, the writer's own connection: any other could wait for it for ever."""
        self._leave_parents_connections()
        with self._explained(*self._errors):
            if (connection := getattr(self._writing, "connection", None)) is not None:
                yield connection
            else:
                with self._in_use(), self._engine.connect() as connection:
                    yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that holds the store's one write lock. It is rolled back unless the caller commits it."""
        if self.read_only:
            raise StoreError(f"The store {self.name} was opened with read_only=True. Connect without it to write.")
        with self.reading() as connection:
            try:
                self.dialect.lock(connection, self.timeout)
                self._writing.connection = connection
                yield connection
            finally:
                self._writing.connection = None
                if hasattr(self._writing, "uploads"):
                    self._writing.uploads.close()
                    del self._writing.uploads
                with suppress(*self._errors):  # the error that led here says more
                    connection.rollback()
                # After a COMMIT that failed, SQLAlchemy would pool the connection with its transaction and lock.
                if self._in_transaction(connection):
                    connection.invalidate()

    def bucket(self) -> Bucket | None:
        """Where the blobs are, if not in their rows."""
        if self._buckets is None:
            self._buckets = [Bucket(row.address) for row in self.fetch(select(schema.bucket))]
        return self._buckets[0] if self._buckets else None

    def uploads(self) -> Uploads:
        """Those of this thread's transaction, which must wait for them before it commits."""
        if not hasattr(self._writing, "uploads"):
            self._writing.uploads = Uploads()
        uploads: Uploads = self._writing.uploads
        return uploads

    def _in_transaction(self, connection: Connection) -> bool:
        return not connection.invalidated and self.dialect.in_transaction(connection.connection.driver_connection)

    def require_lock(self, connection: Connection) -> None:
        """For a writer that goes on after an error, which may have ended its transaction."""
        if not self._in_transaction(connection):
            raise StoreError(
                f"An earlier error of the store {self.name} ended this batch, and nothing in it was stored. "
                "Run the whole batch again."
            )

    def fetch(self, query: Executable) -> list[Any]:
        with self.reading() as connection:
            return list(connection.execute(query).all())

    def poll(self, sql: str) -> Any:
        """One row, on a connection kept for the purpose: every view asks for the head, and the pool costs more."""
        self._leave_parents_connections()
        if getattr(self._writing, "connection", None) is None:
            with self._poller_lock, self._in_use():
                try:
                    poller = self._poller or self._new_poller()
                    self._poller = None  # so that it is not used again if it fails
                    rows = poller.execute(sql).fetchall()
                    self._poller = poller
                    return rows[0] if rows else None
                except self._errors as error:  # if it is only this connection that broke, another will do
                    if self.dialect.timed_out(error):
                        raise self._explanation(error) from None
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
        with suppress(StoreError), self._poller_lock, self._in_use():  # a child that may not use it has nothing open
            if self._poller is not None:
                self._detached.close()
            self._poller = None
            self._engine.dispose()
