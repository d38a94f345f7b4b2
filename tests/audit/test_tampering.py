"""The triggers stop accidents; `verify` finds what was done with them off."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from builders import D1, D2, LATER, csv, load_actions, load_closes, load_members, load_symbols, sql
from pit.migrations import VERSION_TABLE
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

import pit
import pit.store
from pit.ledger import schema
from pit.ledger.hashing import hash_commit

TABLES = sorted(schema.metadata.tables)


@pytest.fixture
def filled(store):
    """Rows in every table. The last commit, 8, is a tag."""
    load_closes(store, {D1: 10, D2: 11}, calendar="XNYS")
    load_actions(store, f"{D2},dividend,1", known_at=D2)
    load_actions(store, f"{D2},dividend,2", known_at=LATER)
    load_members(store, ["A"], D1)
    with store.batch():
        load_symbols(store, f"1,A,{D1},")
        store.load.rates(csv("date,value", f"{D1},5"), series="R", source="v")
        store.load.terms(csv("symbol,min_size", "A.IP,1"), source="v")
        store.load.roots(csv("root,tick_size", "ES,0.25"), source="v")
        store.load.futures(csv("symbol,date,close,volume", f"ESU2024,{D1},5,1"), source="v")
        store.load.rolls(csv("root,date,contract", f"ES,{D1},ESU2024"), source="v")
        store.load.sessions(csv("date,status", f"{LATER},closed"), calendar="XNYS", source="v")
        store.load.forecasts(csv("symbol,value", "A,1"), model="m", inputs=store.as_of(D2).bars("A"))
        store.identity.match(csv("symbol,exchange", "A,NYSE"), source="v")
        store.identity.rename("A", "B", on=LATER)
    store.quality.validate()
    with store.batch():
        store.clean.drop("B", D1, reason="a test")
        store.quality.dismiss(store.quality.findings("B")["id"][0], reason="a test")
        store.quality.mark("ESU2024", "corrupt", reason="a test")
        store.quality.gate(store.as_of(D2), "A")
    store.tag("v1")
    return store


def drop_triggers(url):
    with sql(url) as connection:
        if connection.dialect.name == "sqlite":
            names = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'trigger'").scalars().all()
        else:
            names = [f'append_only ON "{table}"' for table in TABLES]
        for name in names:
            connection.exec_driver_sql(f"DROP TRIGGER {name}")


def run(url, *statements):
    with sql(url) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement) if isinstance(statement, str) else connection.execute(statement)


def damage(store, digest=None):
    """What `verify` finds besides the missing triggers."""
    return " ".join(problem for problem in store.audit.verify(digest).problems if "triggers" not in problem)


def another(value):
    if isinstance(value, bytes):
        return value[:-1] + (b"\1" if value.endswith(b"\0") else b"\0")
    return not value if isinstance(value, bool) else value + type(value)(1000)


def test_the_migrations_build_the_declared_schema(store, url):
    with sql(url) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE, "compare_type": True})
        assert compare_metadata(context, schema.metadata) == []


def test_triggers_refuse_every_change_to_every_table(filled, url, backend):
    attempts = ["UPDATE {0} SET id = id", "DELETE FROM {0}"]
    if backend == "sqlite":
        attempts += ["INSERT OR REPLACE INTO {0} SELECT * FROM {0}"]
    else:
        attempts += ["TRUNCATE {0}", "INSERT INTO {0} SELECT * FROM {0} ON CONFLICT (id) DO UPDATE SET id = 0"]
    for table in TABLES:
        for attempt in attempts:
            with pytest.raises(DBAPIError, match=f"{table} is append-only"):
                run(url, attempt.format(f'"{table}"'))
    assert filled.audit.verify().ok


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_replacing_by_another_unique_key_is_refused(filled, url):
    with filled.batch(key="night"):
        filled.tag("v2")
    for table in (schema.commit, schema.blob):
        with sql(url) as connection:
            last = connection.execute(select(table).order_by(table.c.id.desc())).mappings().first()
        with pytest.raises(DBAPIError, match="append-only"):
            run(url, table.insert().prefix_with("OR REPLACE").values({**last, "id": 1000}))


def test_missing_triggers_are_reported(filled, url):
    drop_triggers(url)
    (problem,) = filled.audit.verify().problems
    assert all(table in problem for table in TABLES)


@pytest.mark.parametrize("name", TABLES)
def test_a_change_to_any_column_or_a_lost_row_is_found(filled, url, name):
    table = schema.metadata.tables[name]
    drop_triggers(url)
    with sql(url) as connection:
        row = dict(connection.execute(select(table).where(table.c.id == 1)).mappings().one())
    for column, value in row.items():
        if value is not None:
            changed = row | {column: another(value)}
            run(url, table.update().where(table.c.id == 1).values(changed))
            assert damage(filled), column
            run(url, table.update().where(table.c.id == changed["id"]).values(row))
    assert not damage(filled)
    run(url, table.delete().where(table.c.id == 1))
    assert damage(filled)


@pytest.mark.parametrize("commit", [8, 9])
def test_a_row_slipped_in_is_found_with_the_triggers_on(filled, url, commit):
    run(url, schema.name.insert().values(id=1000, commit=commit, kind="symbol", text="EXTRA"))
    assert not filled.audit.verify().ok


def test_only_a_saved_digest_shows_a_cut_tail(filled, url):
    earlier, saved = filled.audit.digest(7), filled.audit.digest()
    drop_triggers(url)
    run(url, 'DELETE FROM "commit" WHERE id = 8', 'DELETE FROM declaration WHERE "commit" = 8')
    assert damage(filled) == damage(filled, earlier) == ""
    assert "cut short" in damage(filled, saved)
    with pytest.raises(pit.StoreError, match="no longer has commit 8"):
        filled.as_of()


def test_only_a_saved_digest_shows_a_rewritten_chain(filled, url):
    saved, commit = filled.audit.digest(), schema.commit
    drop_triggers(url)
    with sql(url) as connection:
        forged = dict(connection.execute(select(commit).where(commit.c.id == 8)).mappings().one()) | {"note": "Nothing"}
    forged["hash"] = hash_commit(forged, {})
    run(url, 'DELETE FROM declaration WHERE "commit" = 8', commit.update().where(commit.c.id == 8).values(forged))
    assert damage(filled) == ""
    assert "rewritten" in damage(filled, saved)


def test_a_digest_holds_as_the_store_grows(filled):
    saved = filled.audit.digest()
    filled.void(1, reason="wrong")
    found = filled.audit.verify(digest=saved)
    assert (found.ok, found.problems, found.digest) == (True, [], filled.audit.digest())
    with pytest.raises(pit.InputError, match="not a digest"):
        filled.audit.verify(digest=saved[:-1])
