"""The migrations, and stores of other formats. While there is only one, a second is made up here."""

import shutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from builders import csv, sql
from postgres_server import fresh_database
from sqlalchemy import MetaData, inspect, make_url, text
from sqlalchemy.exc import DBAPIError

import pit
from pit import migrations, operate
from pit.cli import main
from pit.ledger import schema

CURRENT = migrations.FORMATS[-1]
NEXT = f"{int(CURRENT) + 1:04}"
ADD_INDEX = "CREATE INDEX made_up ON rate (value)"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Installs a pit with one more migration, which runs the given statements."""

    def release(*statements):
        folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
        (folder / "versions" / f"v{NEXT}_made_up.py").write_text(
            f"revision, down_revision = {NEXT!r}, {CURRENT!r}\n"
            f"def upgrade(op):\n    for statement in {statements!r}:\n        op.execute(statement)\n"
        )
        monkeypatch.setattr(migrations, "FOLDER", folder)
        monkeypatch.setattr(migrations, "FORMATS", (*migrations.FORMATS, NEXT))

    return release


def has_made_up_index(url):
    with sql(url) as connection:
        return inspect(connection).has_index("rate", "made_up")


def set_format(url, number):
    with sql(url) as connection:
        connection.exec_driver_sql(f"UPDATE pit_format SET version_num = '{number}'")


def test_every_migration_is_listed():
    assert tuple(sorted(path.name[1:5] for path in migrations.FOLDER.glob("versions/v*.py"))) == migrations.FORMATS


def test_the_migrations_build_the_declared_schema(store, url):
    with sql(url) as connection:
        options = {"version_table": migrations.VERSION_TABLE, "compare_type": True}
        declared = [schema.metadata, schema.bucket.metadata]
        assert compare_metadata(MigrationContext.configure(connection, opts=options), declared) == []
        # Alembic ignores the columns' order, on which the hashes of anyone who reads with SELECT * depend.
        for name, table in schema.metadata.tables.items():
            assert [column["name"] for column in inspect(connection).get_columns(name)] == table.columns.keys()


def made_up_row(table, number):
    values = {int: number, float: number, bool: True, str: str(number), bytes: bytes([number])}
    return {column.name: values[column.type.python_type] for column in table.columns}


def changes(table, backend):
    yield from (table.update().values(id=table.c.id), table.delete())
    if backend == "sqlite":
        for key in (table.primary_key, *(index for index in table.indexes if index.unique)):
            clash = {column.name: made_up_row(table, 1)[column.name] for column in key.columns}
            yield table.insert().prefix_with("OR REPLACE").values(made_up_row(table, 2) | clash)
    else:
        yield text(f'TRUNCATE "{table.name}"')


@pytest.mark.parametrize("target", migrations.FORMATS)
def test_every_guard_stands_after_each_migration(url, backend, target):
    with sql(url) as connection:
        migrations.migrate(connection, target)
        (built := MetaData()).reflect(
            connection, only=lambda name, _: name not in (migrations.VERSION_TABLE, schema.bucket.name)
        )
        assert "commit" in built.tables
        for table in built.tables.values():
            connection.execute(table.insert().values(made_up_row(table, 1)))
            for change in changes(table, backend):
                with pytest.raises(DBAPIError, match=f"{table.name} is append-only"), connection.begin_nested():
                    connection.execute(change)


def test_an_old_store_is_refused_until_it_is_upgraded(store, url, release, run):
    store.load.rates(csv("date,value", "2024-06-03,5.33"), series="DFF", source="fred")
    saved, ref = store.audit.digest(), store.as_of().ref
    release(ADD_INDEX)
    for options in ({}, {"create": True}, {"read_only": True}):
        with pytest.raises(pit.FormatTooOldError, match=f"format {CURRENT}.*pit upgrade"):
            pit.connect(url, **options)
    assert not has_made_up_index(url)
    verified = f"Verified 2 commits: no problems.\nDigest: {saved}\n"
    assert run("upgrade", "--store", url) == f"Upgraded the store from format {CURRENT} to {NEXT}.\n{verified}"
    assert run("upgrade", "--store", url) == f"The store already has format {NEXT}.\n{verified}"
    assert has_made_up_index(url)
    with pit.connect(url) as upgraded:
        assert upgraded.as_of(ref).rates("DFF").to_pandas()["value"].tolist() == [5.33]


def test_a_migration_that_fails_changes_nothing(store, url, release):
    release(ADD_INDEX, "DROP TABLE absent")
    with pytest.raises(pit.StoreError, match="absent"):
        operate.upgrade(url)
    assert not has_made_up_index(url)
    with pytest.raises(pit.FormatTooOldError):
        pit.connect(url)


def test_an_upgrade_that_loses_a_trigger_is_reported(store, url, backend, release, capsys):
    release("DROP TRIGGER " + ("rate_no_update" if backend == "sqlite" else "append_only ON rate"))
    assert main(["upgrade", "--store", url]) == 1
    assert "altered on rate." in capsys.readouterr().out


def test_a_newer_or_unknown_format_or_no_store_is_refused(url):
    with pytest.raises(pit.StoreError, match="There is no store"):
        operate.upgrade(url)
    pit.connect(url, create=True).close()
    for number, error in ((NEXT, pit.FormatTooNewError), ("0000", pit.StoreError), ("junk", pit.StoreError)):
        set_format(url, number)
        for use in (pit.connect, operate.upgrade):
            with pytest.raises(error, match=number) as caught:
                use(url)
            assert caught.type is error


def test_only_the_owner_upgrades_and_the_other_roles_get_its_new_tables(server, release):
    with fresh_database(server.url) as url:
        pit.connect(url, create=True).close()
        owner, writer, reader = (
            make_url(url).set(username=role).render_as_string() for role in operate.set_up_roles(url)
        )
        release("CREATE TABLE made_up (id bigint)")
        with pytest.raises(pit.StoreError, match="permission denied"):
            operate.upgrade(writer)
        assert operate.upgrade(owner).verification.ok
        with sql(writer) as connection:
            connection.exec_driver_sql("INSERT INTO made_up VALUES (1)")
        with sql(reader) as connection:
            assert connection.exec_driver_sql("SELECT id FROM made_up").all() == [(1,)]
