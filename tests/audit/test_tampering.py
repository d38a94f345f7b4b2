"""The triggers stop accidents; `verify` finds what was done with them off."""

import pytest
from builders import D1, D2, csv, load_closes, sql
from forging import TABLES, drop_triggers, run
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

import pit
import pit.store
from pit.cli import main
from pit.ledger import schema
from pit.ledger.hashing import hash_commit

LETS_THROUGH = "RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$"


def damage(store, digest=None):
    """What `verify` finds besides the missing triggers."""
    return " ".join(problem for problem in store.audit.verify(digest).problems if "triggers" not in problem)


def verdict(store, digest=None, **options):
    found = store.audit.verify(digest, **options)
    return found.digest_status, found.commit_at_fault


def unguarded(store):
    (problem,) = store.audit.verify().problems
    return problem.partition("altered on ")[2].rstrip(".").split(", ")


def swap(table, one, other):
    return [f'UPDATE "{table}" SET id = {new} WHERE id = {old}' for old, new in ((one, -1), (other, one), (-1, other))]


def another(value):
    if isinstance(value, bytes):
        return value[:-1] + (b"\1" if value.endswith(b"\0") else b"\0")
    return not value if isinstance(value, bool) else value + type(value)(1000)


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


def test_a_change_to_any_column_or_a_lost_row_is_found(filled, url):
    drop_triggers(url)
    for table in map(schema.metadata.tables.get, TABLES):
        with sql(url) as connection:
            row = dict(connection.execute(select(table).where(table.c.id == 1)).mappings().one())
        for column, value in row.items():
            if value is not None:
                changed = row | {column: another(value)}
                run(url, table.update().where(table.c.id == 1).values(changed))
                assert damage(filled), (table.name, column)
                run(url, table.update().where(table.c.id == changed["id"]).values(row))
        run(url, table.delete().where(table.c.id == 1))
        assert damage(filled), table.name
        run(url, table.insert().values(row))
        assert not damage(filled)


@pytest.mark.parametrize("commit", [8, 9])
def test_a_row_slipped_in_is_found_with_the_triggers_on(filled, url, commit):
    run(url, schema.name.insert().values(id=1000, commit=commit, kind="symbol", text="EXTRA"))
    assert not filled.audit.verify().ok


def test_only_a_saved_digest_shows_a_cut_tail(filled, url):
    earlier, saved = filled.audit.digest(7), filled.audit.digest()
    drop_triggers(url)
    run(url, 'DELETE FROM "commit" WHERE id = 8', 'DELETE FROM declaration WHERE "commit" = 8')
    assert damage(filled) == damage(filled, earlier) == ""
    assert "behind the digest" in damage(filled, saved)
    assert verdict(filled, earlier) == ("matches", None)
    assert verdict(filled, saved) == verdict(filled, saved, incremental=True) == ("behind", 8)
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
    assert "differs from the digest" in damage(filled, saved)
    assert verdict(filled, saved) == verdict(filled, saved, incremental=True) == ("differs", 8)


def test_a_digest_holds_as_the_store_grows(filled):
    saved = filled.audit.digest()
    filled.void(1, reason="wrong")
    found = filled.audit.verify(digest=saved)
    assert (found.ok, found.problems, found.digest) == (True, [], filled.audit.digest())
    with pytest.raises(pit.InputError, match="not a digest"):
        filled.audit.verify(digest=saved[:-1])


@pytest.fixture
def revised(store):
    """Commits 1 to 4 each have one delivery, one blob, and one revision of the same rate."""
    for day in range(1, 5):
        store.load.rates(csv("date,value", f"2020-01-01,{day}"), series="R", source="v", known_at=f"2020-02-0{day}")
    return store


@pytest.mark.parametrize(
    "statements",
    [
        pytest.param(["UPDATE delivery SET source = 'other' WHERE id = 2"], id="edit"),
        pytest.param(["DELETE FROM rate WHERE id = 2"], id="delete"),
        pytest.param(['DELETE FROM "commit" WHERE id = 2'], id="delete a commit"),
        pytest.param([schema.name.insert().values(id=1000, commit=2, kind="symbol", text="EXTRA")], id="insert"),
        pytest.param([*swap("commit", 2, 3), 'UPDATE rate SET "commit" = 5 - id WHERE id IN (2, 3)'], id="reorder"),
    ],
)
def test_the_commit_at_fault_is_named(revised, url, statements):
    saved = revised.audit.digest()
    drop_triggers(url)
    run(url, *statements)
    assert (verdict(revised), verdict(revised, saved)) == ((None, 2), ("differs", 2))


def test_rows_reordered_within_a_commit_are_found(store, url):
    store.load.rates(csv("date,value", f"{D1},1", f"{D2},2"), series="R", source="v")
    drop_triggers(url)
    run(url, *swap("rate", 1, 2))
    assert verdict(store) == (None, 1)


def test_a_flipped_byte_in_a_file_or_a_block_is_found(store, url):
    saved, blob = store.audit.digest(), schema.blob
    load_closes(store, {D1: 10, D2: 11})
    drop_triggers(url)
    with sql(url) as connection:
        rows = connection.execute(select(blob).where(blob.c.commit == 1)).all()
    assert len(rows) >= 2
    for row in rows:
        flipped, update = bytearray(row.content), blob.update().where(blob.c.id == row.id)
        flipped[len(flipped) // 2] ^= 0xFF
        run(url, update.values(content=bytes(flipped)))
        assert f"blob {row.id}, of commit 1, is damaged" in damage(store)
        assert verdict(store, saved, incremental=True) == ("matches", 1)
        run(url, update.values(content=row.content))


def test_one_dropped_trigger_is_found_and_blames_no_commit(store, url, backend):
    run(url, "DROP TRIGGER " + ("rate_no_delete" if backend == "sqlite" else "append_only ON rate"))
    assert (unguarded(store), verdict(store)) == (["rate"], (None, None))


def test_the_command_says_what_it_checked_and_names_the_commit_at_fault(revised, url, capsys):
    arguments = ["verify", "--store", url, "--digest", revised.audit.digest(1), "--incremental"]
    assert main(arguments) == 0
    assert "Verified 3 commits after the digest" in capsys.readouterr().out
    run(url, schema.name.insert().values(id=1000, commit=3, kind="symbol", text="EXTRA"))
    assert main(arguments) == 1
    assert "first commit at fault is 3" in capsys.readouterr().err


def test_an_incremental_check_covers_the_later_commits_and_no_others(revised, url):
    digests = [revised.audit.digest(number) for number in range(5)]
    checks = [revised.audit.verify(digest, incremental=True) for digest in digests]
    assert [(each.problems, each.commits, each.digest) for each in checks] == [
        ([], 4 - n, digests[4]) for n in range(5)
    ]
    drop_triggers(url)
    run(url, 'UPDATE rate SET value = 9 WHERE "commit" = 2')
    assert verdict(revised, digests[1], incremental=True) == verdict(revised, digests[1]) == ("matches", 2)
    assert verdict(revised, digests[2], incremental=True) == ("matches", None)
    assert verdict(revised, digests[2]) == ("differs", 2)
    assert not revised.audit.verify(digests[4], incremental=True).ok  # the triggers


def test_an_incremental_check_needs_a_digest_that_the_later_commits_follow(revised, url):
    with pytest.raises(pit.InputError, match="starts from a digest"):
        revised.audit.verify(incremental=True)
    foreign = f"pit:2:{'ab' * 32}"
    found = revised.audit.verify(foreign, incremental=True)
    assert (found.digest_status, found.commits) == ("differs", 5)
    drop_triggers(url)
    run(url, schema.commit.update().where(schema.commit.c.id == 2).values(hash=b"\xab" * 32))
    assert verdict(revised, foreign, incremental=True) == ("matches", 3)


def test_a_trigger_with_the_right_name_and_another_definition_is_found(store, url, backend):
    if backend == "sqlite":
        altered = ["blob", "name", "rate"]
        refuse = "BEGIN SELECT RAISE(ABORT, 'pit: {} is append-only'); END".format
        triggers = {
            "blob_no_replace": f"BEFORE INSERT ON blob WHEN NEW.id IN (SELECT id FROM blob) {refuse('blob')}",
            "name_no_delete": f'BEFORE DELETE ON "name" WHEN 0 {refuse("name")}',
            "rate_no_update": 'BEFORE UPDATE ON "rate" BEGIN SELECT 1; END',
        }
        for name, definition in triggers.items():
            run(url, f"DROP TRIGGER {name}", f"CREATE TRIGGER {name} {definition}")
    else:
        altered = ["blob", "block", "name", "rate"]
        run(url, f"CREATE FUNCTION allow() {LETS_THROUGH}")
        triggers = [
            "UPDATE OR DELETE ON blob EXECUTE FUNCTION pit_refuse()",
            "UPDATE OF id OR DELETE OR TRUNCATE ON block EXECUTE FUNCTION pit_refuse()",
            "UPDATE OR DELETE OR TRUNCATE ON name WHEN (false) EXECUTE FUNCTION pit_refuse()",
            "UPDATE OR DELETE OR TRUNCATE ON rate EXECUTE FUNCTION allow()",
        ]
        for table, definition in zip(altered, triggers, strict=True):
            run(url, f"DROP TRIGGER append_only ON {table}", f"CREATE TRIGGER append_only BEFORE {definition}")
            run(url, f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER append_only")
    assert unguarded(store) == altered


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_a_disabled_trigger_or_a_replaced_function_is_found(store, url):
    run(url, "ALTER TABLE blob DISABLE TRIGGER append_only", "ALTER TABLE rate ENABLE TRIGGER append_only")
    assert unguarded(store) == ["blob", "rate"]
    run(url, f"CREATE OR REPLACE FUNCTION pit_refuse() {LETS_THROUGH}")
    assert unguarded(store) == TABLES
