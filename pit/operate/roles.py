"""PostgreSQL roles: an owner of the tables, a writer who can only add to them, and a reader."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from psycopg.sql import SQL, Identifier

from pit import migrations
from pit.board import place
from pit.errors import InputError, RefusedError
from pit.ledger import schema
from pit.operate.opening import Address, opened

_SETTINGS = (migrations.VERSION_TABLE, schema.bucket.name)  # the tables that only the owner writes
_LONGEST_NAME = 63  # bytes. PostgreSQL would cut a longer one short without an error
_PLACE = """
SELECT current_database(), nspname, relnamespace FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE pg_class.oid = to_regclass(%s)
"""
# Through any role that this one can become, its own included.
_EXCESS = """
SELECT rolname, power FROM pg_roles AS r, LATERAL (VALUES
    ('is a superuser', rolsuper),
    ('can grant itself other roles', rolcreaterole),
    ('can reach the server''s files', rolname IN ('pg_write_server_files', 'pg_execute_server_program')),
    ('owns the tables', rolname = %(owner)s),
    ('owns the database', r.oid = (SELECT datdba FROM pg_database WHERE datname = current_database())),
    ('owns the schema', r.oid = (SELECT nspowner FROM pg_namespace WHERE oid = %(schema)s)),
    ('can change rows', EXISTS (
        SELECT FROM pg_class AS c WHERE relnamespace = %(schema)s AND relname = ANY(%(tables)s)
        AND has_table_privilege(r.oid, c.oid, %(forbidden)s)
    ))
) AS powers (power, held)
WHERE held AND pg_has_role(%(role)s, r.oid, 'MEMBER') ORDER BY rolname <> %(role)s LIMIT 1
"""
_CHANGES = "UPDATE, DELETE, TRUNCATE, TRIGGER"


class Roles(NamedTuple):
    owner: str
    writer: str
    reader: str


def set_up_roles(
    address: Address, *, owner: str | None = None, writer: str | None = None, reader: str | None = None
) -> Roles:
    """Hand a PostgreSQL store to three roles, by default <database>_owner, _writer and _reader. All or nothing.

    A role that does not exist is created, able to log in but with no password. Running it again changes nothing.
    """
    with opened(address, read_only=False) as ledger:
        if ledger.database.path is not None:
            raise InputError(
                f"{ledger.database.name} is a SQLite file, which has no roles. Set the file's permissions, or move "
                "the store to PostgreSQL with `pit copy`."
            )
        with ledger.database.writing() as connection:
            driver: Any = connection.connection.driver_connection
            database, namespace, namespace_id = driver.execute(_PLACE, [migrations.VERSION_TABLE]).fetchone()
            given = zip(Roles._fields, (owner, writer, reader), strict=True)
            roles = Roles(*(_checked(f"{database}_{part}" if name is None else name, part) for part, name in given))
            if len(set(roles)) < len(roles):
                raise InputError(f"The owner, writer and reader are {', '.join(roles)}. Give each its own role.")
            names = roles._asdict() | {"database": database, "schema": namespace}
            names["board"] = place.schema_name(ledger.numbered(0).hash[:8].hex())
            _create_missing(driver, roles)
            place.create_schema(connection, names["board"])
            identifiers = {part: Identifier(name) for part, name in names.items()}
            for statement, table in _grants():
                driver.execute(SQL(statement).format(**identifiers, table=Identifier(namespace, table)))
            _refuse_excess(driver, roles, namespace_id)
            connection.commit()
    return roles


def _checked(name: object, part: str) -> str:
    if not isinstance(name, str) or not name.isprintable() or not 0 < len(name.encode()) <= _LONGEST_NAME:
        raise InputError(f"{part}={name!r} is not a role's name. Give 1 to {_LONGEST_NAME} bytes of printable text.")
    return name


def _create_missing(driver: Any, roles: Roles) -> None:
    for role in roles:
        if driver.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [role]).fetchone() is None:
            driver.execute(SQL("CREATE ROLE {} LOGIN").format(Identifier(role)))
    # Short of a superuser, only a role's members can give it tables.
    if not driver.execute("SELECT pg_has_role(%s, 'USAGE')", [roles.owner]).fetchone()[0]:
        driver.execute(SQL("GRANT {} TO CURRENT_USER").format(Identifier(roles.owner)))


def _tables() -> list[str]:
    return [*_SETTINGS, *(table.name for table in (schema.commit, *schema.content()))]


def _grants() -> Iterator[tuple[str, str]]:
    """Each statement, and the table that it is about."""
    later_tables = "ALTER DEFAULT PRIVILEGES FOR ROLE {owner} IN SCHEMA {schema}"  # those that an upgrade adds
    readings = "{board}." + place.TABLE  # they are not facts, so the writer may replace them
    for statement in (
        "GRANT CONNECT ON DATABASE {database} TO {owner}, {writer}, {reader}",
        "GRANT USAGE ON SCHEMA {schema} TO {owner}, {writer}, {reader}",
        "GRANT CREATE ON SCHEMA {schema} TO {owner}",
        "ALTER FUNCTION {schema}.pit_refuse() OWNER TO {owner}",
        later_tables + " GRANT SELECT, INSERT ON TABLES TO {writer}",
        later_tables + " GRANT SELECT ON TABLES TO {reader}",
        "ALTER SCHEMA {board} OWNER TO {owner}",
        "GRANT USAGE ON SCHEMA {board} TO {writer}, {reader}",
        f"ALTER TABLE {readings} OWNER TO {{owner}}",
        f"REVOKE ALL ON {readings} FROM PUBLIC, {{writer}}, {{reader}}",
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON {readings} TO {{writer}}",
        f"GRANT SELECT ON {readings} TO {{reader}}",
    ):
        yield statement, ""
    for table in _tables():
        yield "ALTER TABLE {table} OWNER TO {owner}", table
        yield "REVOKE ALL ON {table} FROM PUBLIC, {writer}, {reader}", table
        yield "GRANT SELECT ON {table} TO {writer}, {reader}", table
        if table not in _SETTINGS:
            yield "GRANT INSERT ON {table} TO {writer}", table


def _refuse_excess(driver: Any, roles: Roles, namespace_id: int) -> None:
    """A role that was there before may have powers which no grant on a table takes away."""
    store = {"owner": roles.owner, "schema": namespace_id, "tables": _tables()}
    for part, role, forbidden in (("writer", roles.writer, _CHANGES), ("reader", roles.reader, f"INSERT, {_CHANGES}")):
        if excess := driver.execute(_EXCESS, store | {"role": role, "forbidden": forbidden}).fetchone():
            holder, power = excess
            through = "" if holder == role else f" is a member of {holder!r}, which"
            raise RefusedError(
                f"The role {role!r}{through} {power}, so it could do more than a {part} may. Nothing was changed. "
                f"Name another role as the {part}, or take that away from it."
            )
