"""What is particular to PostgreSQL."""

from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine

_WRITE_LOCK = 0x706974  # "pit"
# Unless the address says otherwise. Without keepalives, a server that vanished would be waited on for hours.
_CONNECTION = {"connect_timeout": 10, "keepalives_idle": 60, "keepalives_interval": 10, "keepalives_count": 6}
_REFUSAL = " BEGIN RAISE EXCEPTION USING MESSAGE = 'pit: ' || TG_TABLE_NAME || ' is append-only'; END "
_BEFORE_ANY_CHANGE = 2 | 8 | 16 | 32  # in pg_trigger.tgtype: BEFORE, DELETE, UPDATE, TRUNCATE


def engine(url: URL, read_only: bool, timeout: float) -> Engine:
    settings = {name: value for name, value in _CONNECTION.items() if name not in url.query}
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        isolation_level="READ COMMITTED",  # at any higher level, a writer would see the head from before its lock
        execution_options={"postgresql_readonly": read_only},
        connect_args={"client_encoding": "utf8"} | settings,
        pool_pre_ping=True,
        max_overflow=-1,
        hide_parameters=True,
    )


def lock(connection: Connection, timeout: float) -> None:
    connection.exec_driver_sql(
        f"SET LOCAL lock_timeout = {max(int(timeout * 1000), 1)};"  # 0 would mean for ever
        # A commit that was acknowledged must outlive a crash, whatever the server's default.
        "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';"
        f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
    )


def timed_out(error: BaseException) -> bool:
    return getattr(error, "sqlstate", None) == "55P03"


def out_of_space(error: BaseException) -> bool:
    return getattr(error, "sqlstate", None) == "53100"


def in_transaction(driver: Any) -> bool:
    return bool(driver.info.transaction_status.name == "INTRANS")


def clock(connection: Connection) -> int:
    """The server's clock, which all writers share. now() would be the time from before the lock."""
    return int(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp()) * 1000000").scalar_one())


def guards(table: str, unique: tuple[str, ...]) -> list[str]:
    return [
        f"CREATE OR REPLACE FUNCTION pit_refuse() RETURNS trigger LANGUAGE plpgsql AS $${_REFUSAL}$$",
        f'CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON "{table}" EXECUTE FUNCTION pit_refuse()',
        f'ALTER TABLE "{table}" ENABLE ALWAYS TRIGGER append_only',  # or a replication role would skip it
    ]


def guarded_tables(connection: Connection) -> set[str]:
    """The function's text is compared, so a change to it needs a migration."""
    query = (
        "SELECT relname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid JOIN pg_proc ON pg_proc.oid = tgfoid "
        "WHERE tgname = 'append_only' AND tgenabled = 'A' AND pg_table_is_visible(tgrelid) "
        "AND tgtype = %s AND prosrc = %s "
        "AND tgqual IS NULL AND tgattr::text = ''"  # neither WHEN nor UPDATE OF narrows it
    )
    return set(connection.exec_driver_sql(query, (_BEFORE_ANY_CHANGE, _REFUSAL)).scalars())


def insert(connection: Connection, table: str, rows: list[tuple[object, ...]], names: tuple[str, ...]) -> None:
    columns = ", ".join(f'"{name}"' for name in names)
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f'COPY "{table}" ({columns}) FROM STDIN') as copy:
        for row in rows:
            copy.write_row(row)
