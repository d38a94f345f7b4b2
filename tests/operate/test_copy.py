"""Copying a store: between the databases, as a backup, and to top up a replica."""

import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pandas as pd
import pytest
from builders import D1, D2, D3, closes, csv, load_actions, load_closes, load_members, load_symbols, members, sql
from postgres_server import fresh_database
from sqlalchemy import select

import pit
from pit import operate
from pit.ledger import schema
from pit.operate import copying

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
from_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


@pytest.fixture(params=["to sqlite", "to postgresql"])
def target(request, tmp_path):
    on_server = request.param == "to postgresql"
    with (
        fresh_database(request.getfixturevalue("server_url")) if on_server else nullcontext(tmp_path / "copy.db") as at
    ):
        yield str(at)


@pytest.fixture
def backup(tmp_path):
    return str(tmp_path / "backups" / "copy.db")


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr(copying, "_COMMITS_AT_ONCE", 2)


def load_many(store, count):
    for _ in range(count):
        load_closes(store, {D1: store.head + 1}, known_at=None)


def every_row(url):
    with sql(url) as connection:
        tables = (schema.commit, *schema.content())
        return {table.name: connection.execute(select(table).order_by(table.c.id)).all() for table in tables}


def verified_head(url, digest=None):
    with pit.connect(url, read_only=True) as store:
        assert store.audit.verify(digest).problems == []
        return store.head


def test_every_row_hash_and_answer_is_unchanged(store, url, target, monkeypatch, tmp_path):
    monkeypatch.setattr(copying, "_ROWS_PER_PAGE", 2)
    with store.batch(key="first", note="\\N and ünïcode 📈", author="Zoë"):
        load_closes(store, {D1: 10.1, D2: 5.2}, calendar="XNYS")
        load_actions(store, f"{D2},split,2", f"{D3},dividend,0.1")
        load_symbols(store, "1,A,2020-01-01,")
    load_members(store, ["A", "B"], D1)
    awkward = csv("date,value", f"{D1},-0.0", f"{D2},5e-324", f"{D3},0.30000000000000004")
    store.load.rates(awkward, series="R", source="v")
    store.void(store.load.bars(reply := os.urandom(5 << 20), source="w", symbol="A", refused="no").delivery, reason="x")
    store.tag("v1")
    view, saved = store.as_of(), store.audit.digest()

    assert operate.copy(url, target) == operate.Copied(store.head + 1, store.head, saved)

    assert every_row(target) == every_row(url)
    assert verified_head(target, saved) == store.head
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "another index"))
    with pit.connect(target) as copied:
        same = copied.as_of(view.ref)
        assert (closes(same), members(same)) == (closes(view), ["A", "B"])
        pd.testing.assert_frame_equal(same.rates("R").to_pandas(), view.rates("R").to_pandas())
        assert copied.audit.delivery(len(store.deliveries())).content == reply
        assert load_closes(copied, {D3: 6}).commit == store.head + 1
        assert copied.audit.verify(saved).ok


@from_sqlite
def test_a_replica_is_topped_up_under_its_readers(store, url, target):
    assert operate.copy(url, target).commits == 1
    with pit.connect(target, read_only=True) as replica:
        for added in (2, 0, 1):
            load_many(store, added)
            assert operate.copy(url, target).commits == added
            assert closes(replica.as_of()) == [store.head]
    assert every_row(target) == every_row(url)


def test_a_backup_is_restored_to_a_tag(store, url, backup, new_url, run):
    load_many(store, 2)
    store.tag("good")
    load_many(store, 2)
    printed = run("copy", backup, "--store", url)
    assert printed == f"Copied 6 commits. The copy is at commit 5.\nDigest: {store.audit.digest()}\n"
    run("copy", restored := new_url(), "--store", backup, "--commit", "good")
    assert verified_head(restored, store.audit.digest("good")) == 2
    with pit.connect(restored) as again:
        assert closes(again.as_of()) == [2]


def copy_until_killed(url, target):
    """It dies holding the lock, with the second stretch written but not committed."""
    copying._COMMITS_AT_ONCE, check = 2, copying._first_fault

    def die(database, starts, head, end):
        if end > 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return check(database, starts, head, end)

    copying._first_fault = die
    operate.copy(url, target)


@pytest.mark.filterwarnings("ignore:.*use of fork\\(\\) may lead to deadlocks")
def test_a_copy_that_was_killed_is_a_sound_store_and_is_resumed(store, url, new_url):
    load_many(store, 5)
    copier = multiprocessing.get_context("fork").Process(target=copy_until_killed, args=(url, target := new_url()))
    copier.start()
    copier.join()
    assert (copier.exitcode, verified_head(target)) == (-signal.SIGKILL, 2)
    assert operate.copy(url, target).commits == 3
    assert every_row(target) == every_row(url)


@from_sqlite
def test_large_commits_are_kept_one_by_one(store, url, backup, monkeypatch):
    monkeypatch.setattr(copying, "_BYTES_AT_ONCE", 50_000)
    for size in (10, 60_000, 60_000, 10, 10):
        store.load.bars(os.urandom(size), source="w", symbol="A", refused="no")
    told = []
    operate.copy(url, backup, progress=lambda *counts: told.append(counts))
    assert told == [(3, 6), (4, 6), (6, 6)]


def test_a_source_that_is_being_written_is_copied_up_to_where_it_was(store, url, backup, short_stretches):
    load_many(store, 4)
    assert operate.copy(url, backup, progress=lambda *_: load_many(store, 1)).head == verified_head(backup) == 4
    assert store.head == 6


def test_copies_to_one_target_at_once_share_the_work(store, url, new_url, short_stretches):
    load_many(store, 6)
    with ThreadPoolExecutor(3) as pool:
        copies = list(pool.map(operate.copy, [url] * 3, [target := new_url()] * 3))
    assert sum(each.commits for each in copies) == 7
    assert every_row(target) == every_row(url)


def test_a_target_with_a_history_of_its_own_is_refused_and_untouched(store, url, backup, tmp_path):
    def refused(target, reason):
        before = every_row(target)
        with pytest.raises(pit.StoreError, match=reason):
            operate.copy(url, target)
        assert every_row(target) == before

    load_many(store, 2)
    operate.copy(url, backup)
    with pit.connect(backup) as replica:
        load_many(replica, 3)
    refused(backup, "is at commit 5, past commit 2")
    for added in (2, 1, 1):
        load_many(store, added)
        refused(backup, "has diverged .* its own commit 3")
    pit.connect(other := str(tmp_path / "other.db"), create=True).close()
    refused(other, "holds another store")


@pytest.mark.parametrize(
    ("table", "damage"),
    [
        ("delivery", "UPDATE delivery SET source = 'other' WHERE \"commit\" = 3"),
        ("blob", 'UPDATE blob SET content = hash WHERE "commit" = 3'),
        ("blob", "UPDATE blob SET size = 'text', content = 'text' WHERE \"commit\" = 3"),
        ("name", 'UPDATE name SET "commit" = \'text\' WHERE "commit" = 3'),
        ("block", 'DELETE FROM block WHERE "commit" = 3'),
        ("commit", 'DELETE FROM "commit" WHERE id = 3'),
    ],
)
@from_sqlite
def test_damage_in_the_source_is_not_copied(store, url, backup, short_stretches, table, damage):
    for symbol in "ABCD":
        load_closes(store, {D1: ord(symbol)}, symbol)
    with sql(url) as connection:
        for change in ("update", "delete"):
            connection.exec_driver_sql(f"DROP TRIGGER {table}_no_{change}")
        connection.exec_driver_sql(damage)
    with pytest.raises(pit.StoreError, match="commit 3 does not match its hash"):
        operate.copy(url, backup)
    assert verified_head(backup) == 2


@from_sqlite
def test_a_target_that_does_not_keep_what_it_is_given_is_found_out(store, url, target):
    operate.copy(url, target)
    load_many(store, 1)
    with sql(target) as connection:
        on_sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql(
            "CREATE TRIGGER lossy BEFORE INSERT ON name BEGIN SELECT RAISE(IGNORE); END"
            if on_sqlite
            else "ALTER TABLE delivery ALTER loaded_at TYPE real"
        )
    with pytest.raises(pit.StoreError, match="commit 1 does not match its hash"):
        operate.copy(url, target)
    assert verified_head(target) == 0


@from_sqlite
def test_a_mistake_creates_nothing(store, url, backup, tmp_path, run):
    with pytest.raises(pit.StoreError, match="no store at"):
        operate.copy(tmp_path / "absent.db", backup)
    with pytest.raises(pit.NotFoundError, match="no commit 7"):
        operate.copy(url, backup, commit=7)
    with pytest.raises(pit.InputError, match="A Store is not an address"):
        operate.copy(store, backup)
    with pytest.raises(pit.InputError, match="No store was named"):
        run("copy", backup)
    assert not os.path.exists(backup)
    assert operate.copy(url, url).commits == 0
