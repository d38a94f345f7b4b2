"""What is particular to SQLite."""

import sqlite3
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, QueuePool, Table, create_engine, event

from pit import times
from pit.errors import StoreError
from pit.ledger import schema

_ATTEMPT_MILLISECONDS = 50
_MOST_PARAMETERS = 999  # which every build allows
# 256 MB: until then, a writer does not lock readers out. SQLite takes a multiple of 256 to mean never.
_PAGES_BEFORE_SPILL = 16_383


def engine(url: URL, read_only: bool, timeout: float) -> Engine:
    # With mode=ro, a reader could not undo what a killed writer left. A file that cannot be written still opens.
    address = f"{Path(str(url.database)).as_uri()}?mode=rw"
    # The rollback journal stays: in WAL mode, most SQLite builds in use can be corrupted by two writers.
    # Deleting the journal is what commits, and only EXTRA waits for that to reach the disk.
    pragmas = {"page_size": 16384, "synchronous": "EXTRA", "cache_spill": _PAGES_BEFORE_SPILL, "query_only": read_only}

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(address, timeout, isolation_level=None, check_same_thread=False, uri=True)
        for name, value in pragmas.items():
            connection.execute(f"PRAGMA {name} = {value}")
        return connection

    made = create_engine("sqlite://", creator=connect, poolclass=QueuePool, max_overflow=-1, hide_parameters=True)
    # A connection that is closed with a cursor still open keeps its locks for as long as a traceback holds the cursor.
    event.listen(made, "handle_error", _keep_connection)
    event.listen(made, "invalidate", _roll_back)
    return made


def _keep_connection(context: Any) -> None:
    """After Ctrl-C, SQLAlchemy would close the connection and not the cursor."""
    if not isinstance(context.original_exception, Exception):
        context.is_disconnect = False


def _roll_back(driver: sqlite3.Connection, *_: object) -> None:
    with suppress(sqlite3.Error):
        driver.rollback()


def require_file(path: Path, create: bool) -> None:
    try:
        # An open database is never opened here too: closing that would drop this process's locks on it.
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.touch(0o600, exist_ok=False)  # market data is licensed, so a new store is its owner's alone
        path.stat()
    except FileNotFoundError:
        raise StoreError(f"There is no store at {path}. Create one with `pit init` or create=True.") from None
    except OSError as error:
        raise StoreError(f"The store {path} cannot be opened: {error.strerror}. Check the path.") from None


def lock(connection: Connection, timeout: float) -> None:
    """In short attempts: SQLite's own waiting ignores Ctrl-C, and looks ever less often, so that newcomers win."""
    driver: Any = connection.connection.driver_connection
    deadline = time.monotonic() + timeout
    connection.begin()
    driver.execute(f"PRAGMA busy_timeout = {_ATTEMPT_MILLISECONDS}")
    try:
        while True:
            try:
                driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if not timed_out(error) or time.monotonic() >= deadline:
                    raise
    finally:
        driver.execute(f"PRAGMA busy_timeout = {int(timeout * 1000)}")


def timed_out(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def out_of_space(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")


def in_transaction(driver: Any) -> bool:
    """After a full disk or an I/O error SQLite may roll back by itself, and then commits each statement at once."""
    return bool(driver.in_transaction)


def clock(connection: Connection) -> int:
    return times.now()


def guards(table: str, unique: tuple[str, ...]) -> list[str]:
    refuse = f"BEGIN SELECT RAISE(ABORT, 'pit: {table} is append-only'); END"
    # INSERT OR REPLACE deletes without firing the delete trigger.
    taken = " OR ".join(f'EXISTS (SELECT 1 FROM "{table}" WHERE "{name}" = NEW."{name}")' for name in unique)
    return [
        f'CREATE TRIGGER {table}_no_update BEFORE UPDATE ON "{table}" {refuse}',
        f'CREATE TRIGGER {table}_no_delete BEFORE DELETE ON "{table}" {refuse}',
        f'CREATE TRIGGER {table}_no_replace BEFORE INSERT ON "{table}" WHEN {taken} {refuse}',
    ]


def guarded_tables(connection: Connection) -> set[str]:
    """SQLite keeps each trigger's text as it was written, so a change to `guards` needs a migration."""
    found = set(connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE type = 'trigger'").scalars())
    return {name for name, table in schema.metadata.tables.items() if found.issuperset(guards(name, _unique(table)))}


def _unique(table: Table) -> tuple[str, ...]:
    return ("id", *sorted(column.name for index in table.indexes if index.unique for column in index.columns))


def insert(connection: Connection, table: str, rows: list[tuple[object, ...]], names: tuple[str, ...]) -> None:
    """Many rows to a statement: on a table with triggers, each statement first copies the pages that it changes."""
    columns, row = ", ".join(f'"{name}"' for name in names), f"({', '.join('?' * len(names))})"
    together = _MOST_PARAMETERS // len(names)
    whole = len(rows) - len(rows) % together
    groups = [tuple(chain.from_iterable(rows[at : at + together])) for at in range(0, whole, together)]
    for count, values in ((together, groups), (1, rows[whole:])):
        if values:
            connection.exec_driver_sql(f'INSERT INTO "{table}" ({columns}) VALUES {", ".join([row] * count)}', values)
