"""The owner, the writer and the reader, each tested by connecting as it."""

import uuid

import psycopg
import pytest
from builders import D1, D2, closes, load_closes
from postgres_server import execute, fresh_database
from psycopg.errors import InsufficientPrivilege
from sqlalchemy import make_url

import pit
from pit import operate
from pit.ledger import schema

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")


@pytest.fixture
def url(server):
    with fresh_database(server.url) as address:
        yield address


@pytest.fixture
def name():
    return f"role_{uuid.uuid4().hex}"


def as_role(url, role):
    return make_url(url).set(username=role).render_as_string()


def is_allowed(connection, statement):
    try:
        connection.execute(statement)
    except InsufficientPrivilege:  # and not the trigger's refusal, which is a second line of defence
        return False
    return True


def changes():
    for table in (f'"{name}"' for name in schema.metadata.tables):
        yield from (f"UPDATE {table} SET id = id", f"DELETE FROM {table}", f"TRUNCATE {table}", f"DROP TABLE {table}")
        yield from (f"ALTER TABLE {table} DISABLE TRIGGER {which}" for which in ("append_only", "ALL"))
        yield f"DROP TRIGGER append_only ON {table}"
        yield f"CREATE OR REPLACE TRIGGER append_only BEFORE INSERT ON {table} EXECUTE FUNCTION pit_refuse()"
    yield "CREATE OR REPLACE FUNCTION pit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$"
    yield from ("DROP FUNCTION pit_refuse CASCADE", "DROP SCHEMA public CASCADE")
    yield from ("SET session_replication_role = replica", "INSERT INTO pit_format VALUES ('9999')")


def allowed_changes(url, role, *more):
    with psycopg.connect(url, user=role, autocommit=True) as connection:
        return [statement for statement in (*changes(), *more) if is_allowed(connection, statement)]


def role_count(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT count(*) FROM pg_roles").fetchone()


def test_the_writer_appends_and_can_change_nothing(store, url):
    execute(url, "GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC")
    roles = operate.set_up_roles(url)
    with pit.connect(as_role(url, roles.writer), create=True) as writer:
        writer.void(load_closes(writer, {D1: 9}, calendar="XNYS").delivery, reason="wrong")
        load_closes(writer, {D1: 10})
        assert closes(writer.as_of()) == [10]
    assert allowed_changes(url, roles.writer, f"SET ROLE {roles.owner}") == []
    assert (store.head, store.audit.verify().problems) == (3, [])


def test_the_reader_reads_verifies_and_backs_up_and_adds_nothing(store, url, tmp_path):
    load_closes(store, {D1: 10})
    roles = operate.set_up_roles(url)
    with pit.connect(address := as_role(url, roles.reader)) as reader:
        assert (closes(reader.as_of()), reader.audit.verify().problems) == ([10], [])
        with pytest.raises(pit.StoreError, match="permission denied"):
            load_closes(reader, {D2: 11})
    assert operate.copy(address, tmp_path / "backup.db").head == 1
    inserts = [f'INSERT INTO "{table}" (id) VALUES (99)' for table in schema.metadata.tables]
    assert allowed_changes(url, roles.reader, *inserts, f"SET ROLE {roles.writer}") == []


def test_the_owner_is_stopped_by_triggers_and_its_new_tables_are_shared(store, url):
    roles = operate.set_up_roles(url)
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        execute(as_role(url, roles.owner), 'DELETE FROM "commit"')
    execute(as_role(url, roles.owner), "CREATE TABLE later (id bigint); ALTER TABLE blob ADD later bigint")
    execute(as_role(url, roles.writer), "INSERT INTO later VALUES (1)")
    execute(as_role(url, roles.reader), "SELECT * FROM later")
    with pytest.raises(InsufficientPrivilege):
        execute(as_role(url, roles.writer), "DELETE FROM later")


def test_anyone_else_cannot_read(store, url, name):
    execute(url, f"CREATE ROLE {name} LOGIN")
    operate.set_up_roles(url)
    with pytest.raises(pit.StoreError, match="permission denied"):
        pit.connect(as_role(url, name))


def test_the_command_takes_any_text_as_a_name_and_can_be_run_again(store, url, name, run):
    odd = f"""{name[:12]} "A"; DROP TABLE name; --%s {{x}} 'é"""
    for _ in range(2):
        printed = run("roles", "--store", url, "--writer", odd)
        assert f"{make_url(url).database}_owner owns the store, {odd} can read and append" in printed
    with pit.connect(as_role(url, odd)) as writer:
        assert load_closes(writer, {D1: 10}).commit == 1
    assert allowed_changes(url, odd) == []


def test_an_administrator_need_not_be_a_superuser(url, name):
    execute(url, f"CREATE ROLE {name} LOGIN CREATEROLE; ALTER DATABASE {make_url(url).database} OWNER TO {name}")
    pit.connect(administrator := as_role(url, name), create=True).close()
    roles = operate.set_up_roles(administrator)
    with pit.connect(as_role(url, roles.writer)) as writer:
        assert load_closes(writer, {D1: 10}).commit == 1
    assert allowed_changes(url, roles.writer) == []
    with pytest.raises(pit.StoreError, match=r"permission denied|must"):
        operate.set_up_roles(as_role(url, roles.writer), owner=name + "_new")


@pytest.mark.parametrize(
    ("part", "power", "reason"),
    [
        ("writer", "ALTER ROLE {role} SUPERUSER", "is a superuser"),
        ("writer", "ALTER ROLE {role} CREATEROLE", "can grant itself"),
        ("writer", "ALTER ROLE {role} NOINHERIT; CREATE ROLE {db}_owner ROLE {role}", "is a member of .*_owner"),
        ("writer", "ALTER DATABASE {db} OWNER TO {role}", "owns the database"),
        ("writer", "GRANT pg_write_all_data TO {role}", "can change rows"),
        ("reader", "CREATE ROLE {db}_writer ROLE {role}", "more than a reader may"),
    ],
)
def test_a_role_that_could_do_more_is_refused_and_nothing_changes(store, url, name, part, power, reason):
    execute(url, f"CREATE ROLE {name};" + power.format(role=name, db=make_url(url).database))
    before = role_count(url)
    with pytest.raises(pit.RefusedError, match=reason):
        operate.set_up_roles(url, **{part: name})
    assert role_count(url) == before


def test_what_cannot_be_set_up_is_explained(store, url, tmp_path):
    for names in ({"owner": ""}, {"writer": "é" * 32}, {"reader": "a\0b"}, {"writer": "same", "reader": "same"}):
        with pytest.raises(pit.InputError, match=r"not a role's name|its own role"):
            operate.set_up_roles(url, **names)
    pit.connect(tmp_path / "store.db", create=True).close()
    with pytest.raises(pit.InputError, match="has no roles"):
        operate.set_up_roles(tmp_path / "store.db")


@pytest.mark.parametrize("posted_before", [False, True])
def test_the_writer_posts_to_the_board_and_the_reader_reads_it(store, url, posted_before):
    if posted_before:
        store._board.post("stream", {"A": {"ticks": 0}}, 0)
    roles = operate.set_up_roles(url)
    with pit.connect(as_role(url, roles.writer)) as writer, pit.connect(as_role(url, roles.reader)) as reader:
        with writer._board.holding("prices"):
            writer._board.post("stream", {"A": {"ticks": 1}, "B": {}}, 1)
            writer._board.remove("stream", ["B"])
            assert (reader._board.latest("stream"), reader._board.is_held("prices")) == ({"A": (1, {"ticks": 1})}, True)
        with pytest.raises(pit.StoreError, match=r"permission denied.*pit roles"):
            reader._board.post("stream", {"A": {}}, 2)
