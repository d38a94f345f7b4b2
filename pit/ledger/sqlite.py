"""What is particular to SQLite."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine

from pit import times
from pit.errors import StoreError

_PATIENCE_SECONDS = 600  # a reader waits while a very large load is written
# 256 MB: until then, a writer does not lock readers out. SQLite takes a multiple of 256 to mean never.
_PAGES_BEFORE_SPILL = 16_383


def engine(url: URL, read_only: bool) -> Engine:
    address = f"{Path(str(url.database)).as_uri()}?mode={'ro' if read_only else 'rw'}"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            address, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        # The rollback journal stays: in WAL mode, most SQLite builds in use can be corrupted by two writers.
        for pragma in ("page_size = 16384", "synchronous = FULL", f"cache_spill = {_PAGES_BEFORE_SPILL}"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=QueuePool, max_overflow=-1, hide_parameters=True)


def require_file(path: Path, create: bool) -> None:
    try:
        # An open database is never opened here too: closing that would drop this process's locks on it.
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)  # market data is licensed, so a new store is its owner's alone
        path.stat()
    except FileNotFoundError:
        raise StoreError(f"There is no store at {path}. Create one with `pit init` or create=True.") from None
    except OSError as error:
        raise StoreError(f"The store {path} cannot be opened: {error.strerror}. Check the path.") from None


def lock(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE")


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
    query = (
        "SELECT tbl_name FROM sqlite_master WHERE type = 'trigger' "
        "AND name GLOB '*_no_*' GROUP BY 1 HAVING count(*) = 3"
    )
    return set(connection.exec_driver_sql(query).scalars())


def insert(connection: Connection, table: str, rows: list[tuple[object, ...]], names: tuple[str, ...]) -> None:
    columns = ", ".join(f'"{name}"' for name in names)
    connection.exec_driver_sql(f'INSERT INTO "{table}" ({columns}) VALUES ({", ".join("?" * len(names))})', rows)
