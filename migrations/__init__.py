"""Builds and upgrades a store's tables. Users never see Alembic."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, inspect

from pit.errors import FormatTooNewError, FormatTooOldError, StoreError, some
from pit.ledger import blobs, schema
from pit.ledger.bucket import Bucket
from pit.ledger.commits import Ledger, Writer
from pit.ledger.database import Database

FORMATS = ("0001",)  # one for each script in versions/, oldest first. Listed here, since Alembic is slow to import
FOLDER = Path(__file__).parent
VERSION_TABLE = "pit_format"


def prepare(ledger: Ledger, create: bool, furnish: Callable[[Writer], None], bucket: Bucket | None = None) -> None:
    """Make sure that the database is a store which this version can use, with its blobs in `bucket` if that is given.

    `furnish` writes a new one's first rows.
    """
    database = ledger.database
    with database.reading() as connection:
        found = _format(connection)
    if found is None and create:
        with database.writing() as connection:
            if (found := _format(connection)) is None:  # another process may have won the lock
                _refuse_clashes(connection, database.name)
                migrate(connection, FORMATS[-1])
                if bucket is not None:
                    blobs.upload(bucket, blobs.Blob.of(b""))  # the choice is for good, so it is tried first
                    connection.execute(schema.bucket.insert().values(address=bucket.address))
                ledger.begin_chain(connection, furnish)
                connection.commit()
                return
    if _known(found, database.name) != FORMATS[-1]:
        raise FormatTooOldError(
            f"The store {database.name} has format {found}, and this pit uses {FORMATS[-1]}. "
            "Back it up, and run `pit upgrade`."
        )
    if bucket is not None and (place := getattr(database.bucket(), "address", "its database")) != bucket.address:
        raise StoreError(
            f"The store {database.name} keeps its blobs in {place}, not {bucket.address}: that is chosen when a store "
            "is created. Leave it out, or move them with `pit copy NEW --blobs`."
        )


def upgrade(database: Database) -> tuple[str, str]:
    """Run the migrations that the store lacks, all or none. Returns its format before and after."""
    with database.reading() as connection:
        found = _known(_format(connection), database.name)
    if found != FORMATS[-1]:
        with database.writing() as connection:
            found = _known(_format(connection), database.name)  # another process may have won the lock
            migrate(connection, FORMATS[-1])
            connection.commit()
    return found, FORMATS[-1]


def _known(found: str | None, name: str) -> str:
    if found is None:
        raise StoreError(f"There is no store in {name}. Create one with `pit init` or create=True.")
    if found in FORMATS:
        return found
    if found.isdecimal() and found > FORMATS[-1]:
        raise FormatTooNewError(
            f"The store {name} has format {found}, from a newer pit: this one uses {FORMATS[-1]}. Upgrade pit-store."
        )
    raise StoreError(f"The store {name} has format {found!r:.40}, which no pit wrote. Restore a backup.")


def _format(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return str(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar())


def _refuse_clashes(connection: Connection, name: str) -> None:
    if taken := sorted(set(inspect(connection).get_table_names()) & {*schema.metadata.tables, schema.bucket.name}):
        raise StoreError(f"{name} already has tables called {some(taken)}. Create the store in an empty database.")


def migrate(connection: Connection, target: str) -> None:
    """Take the tables to a format, in the caller's transaction."""
    # Imported here because it is slow, and most connections have no need of it.
    from alembic.config import Config
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    # Alembic's own runner keeps its state in module globals, so two threads could not each create a store.
    for script in reversed(list(scripts.iterate_revisions(target, context.get_current_revision()))):
        script.module.upgrade(Operations(context))
    context.stamp(scripts, target)
