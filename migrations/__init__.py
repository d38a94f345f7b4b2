"""Builds and upgrades a store's tables. Users never see Alembic."""

from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, inspect

from pit.errors import StoreError, some
from pit.ledger import schema
from pit.ledger.commits import Ledger, Writer

FORMAT = "0001"
VERSION_TABLE = "pit_format"


def prepare(ledger: Ledger, create: bool, furnish: Callable[[Writer], None]) -> None:
    """Make sure that the database is a store which this version can use. `furnish` writes a new one's first rows."""
    database = ledger.database
    with database.reading() as connection:
        found = _format(connection)
    if found is None and create:
        with database.writing() as connection:
            if _format(connection) is None:  # another process may have won the lock
                _refuse_clashes(connection, database.name)
                _upgrade(connection)
                ledger.begin_chain(connection, furnish)
                connection.commit()
    elif found is None:
        raise StoreError(f"There is no store in {database.name}. Create one with `pit init` or create=True.")
    elif found != FORMAT:
        raise StoreError(f"The store {database.name} has format {found}, from a newer pit. Upgrade pit-store.")


def _format(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return str(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar())


def _refuse_clashes(connection: Connection, name: str) -> None:
    if taken := sorted(set(inspect(connection).get_table_names()) & schema.metadata.tables.keys()):
        raise StoreError(f"{name} already has tables called {some(taken)}. Create the store in an empty database.")


def _upgrade(connection: Connection) -> None:
    # Imported here because it is slow, and most connections have no need of it.
    from alembic.config import Config
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    # Alembic's own runner keeps its state in module globals, so two threads could not each create a store.
    for script in reversed(list(scripts.iterate_revisions("head", context.get_current_revision()))):
        script.module.upgrade(Operations(context))
    context.stamp(scripts, "head")
