"""Named locks that end with their process, and that a reader can see without taking them."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pit.board.place import Place
from pit.errors import StoreError
from pit.ledger import sqlite

_LOOK_SECONDS = 0.25  # longer than a reader's look at a lock takes
RENEW_SECONDS = 1.0  # how soon a lock is taken again once PostgreSQL is back
# The server is to notice a host that vanished, and not to end a session for being idle.
_SETTINGS = """
SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
    ('tcp_keepalives_idle', '60'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '6'),
    ('idle_session_timeout', '0')
) AS own (name, wanted) USING (name)
"""
_HOLDERS = """
SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = %s AND objid = %s AND objsubid = 2
AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_sockets: set[int] = set()  # of the sessions that hold this process's locks
_kept: set[tuple[str, tuple[int, int]]] = set()  # this process's locks on PostgreSQL, each with its store


def holding(place: Place, name: str) -> AbstractContextManager[bool]:
    place.require_writable()
    return _holding_session(place, name) if place.file is None else _holding_file(_file(place, name))


def is_held(place: Place, name: str) -> bool:
    if place.file is None:
        if (place.store.name, _numbers(place, name)) in _kept:  # even while it waits to be taken again
            return True
        with place.opened(read_only=True) as database, database.reading() as connection:
            return connection.exec_driver_sql(_HOLDERS, _numbers(place, name)).first() is not None
    with _explained(file := _file(place, name)):
        if not file.exists():
            return False
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", 0, uri=True)) as connection:
            return not _succeeds(connection, "PRAGMA schema_version")


def _file(place: Place, name: str) -> Path:
    return Path(f"{place.store.path}.locks", name)


def _numbers(place: Place, name: str) -> tuple[int, int]:
    return zlib.crc32(place.name.encode()) >> 1, zlib.crc32(name.encode()) >> 1


@contextmanager
def _holding_file(file: Path) -> Iterator[bool]:
    """An empty database's lock. Unlike flock's, a forked child does not keep it alive."""
    with _explained(file):
        file.parent.mkdir(0o700, exist_ok=True)
        sqlite.require_file(file, create=True)
        connection = sqlite3.connect(file, _LOOK_SECONDS, isolation_level=None)
    with closing(connection):
        with _explained(file):
            taken = _succeeds(connection, "PRAGMA journal_mode = OFF") and _succeeds(connection, "BEGIN EXCLUSIVE")
        yield taken


def _succeeds(connection: sqlite3.Connection, statement: str) -> bool:
    try:
        connection.execute(statement).fetchall()
    except sqlite3.OperationalError as error:
        if sqlite.timed_out(error):
            return False
        raise
    return True


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"The lock {file} cannot be used: {error}. Check who may use its folder.") from None


@contextmanager
def _holding_session(place: Place, name: str) -> Iterator[bool]:
    """A restart of the server ends the session, and its lock with it, so a thread takes that again in a new one."""
    numbers, ended = _numbers(place, name), threading.Event()

    def keep(driver: Any) -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(StoreError, driver.Error):
                if driver.closed:
                    session.close()
                    driver = session.enter_context(_session(place))
                _take(driver, numbers)  # a session may take its own lock again

    with ExitStack() as session:
        first = session.enter_context(_session(place))
        if not _take(first, numbers):
            yield False
            return
        keeper = threading.Thread(target=keep, args=[first], name="pit-lock", daemon=True)
        keeper.start()
        _kept.add((place.store.name, numbers))
        try:
            yield True
        finally:
            _kept.discard((place.store.name, numbers))
            ended.set()
            keeper.join()


def _take(driver: Any, numbers: tuple[int, int]) -> bool:
    return bool(driver.execute("SELECT pg_try_advisory_lock(%s::int, %s::int)", numbers).fetchone()[0])


@contextmanager
def _session(place: Place) -> Iterator[Any]:
    """The driver's own connection, which lets go of its locks at the end."""
    with place.opened(read_only=False) as database, database.reading() as connection:
        driver: Any = connection.connection.driver_connection
        driver.autocommit = True
        driver.execute(_SETTINGS)
        _sockets.add(socket := driver.fileno())
        try:
            yield driver
        finally:
            _sockets.discard(socket)
            with suppress(driver.Error):  # closing would release them too, but only some time later
                driver.execute("SELECT pg_advisory_unlock_all()")
            connection.invalidate()


def _let_go_in_child() -> None:
    """While a child has the socket open, the server would not see its parent die."""
    _kept.clear()
    while _sockets:
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), _sockets.pop())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_in_child)
