"""The board: what is posted is shared, bounded, private, and no part of the ledger."""

import math
import os
import signal
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import psycopg
import pytest
from running_jobs import eventually

import pit
from pit import operate
from pit.board import Reading, locks


def test_a_reading_replaces_the_last_and_leaves_the_ledger_alone(backend, store, url, tmp_path):
    odd = "'; DROP TABLE name; --:x %s é"
    store._board.post("stream", {"A": {"ticks": 1}, odd: {"text": odd + "\0"}}, 10)
    store._board.post("stream", {"A": {"ticks": np.int64(2), "delay": math.inf}}, 20)
    store._board.post("other", {"A": {}}, 30)
    with pit.connect(url, read_only=True) as reader:
        assert reader._board.latest("stream") == {
            "A": Reading(20, {"ticks": 2, "delay": math.inf}),
            odd: Reading(10, {"text": odd + "\0"}),
        }
    assert (store.head, operate.upgrade(url).verification.problems) == (0, [])
    pit.copy(url, tmp_path / "copy.db")
    with pit.connect(tmp_path / "copy.db") as copy:
        assert copy._board.latest("stream") == {}


def test_its_size_is_bounded_and_a_bad_reading_posts_nothing(backend, store):
    for at in range(4):
        store._board.post("runs", {f"{9 - at}": {}}, at, keep=2)
    for bad, reason in (({"text": "x" * 70_000}, "the most is"), ({"thing": object()}, "JSON")):
        with pytest.raises(pit.InputError, match=reason):
            store._board.post("runs", {"good": {}, "bad": bad}, 9)
    assert list(store._board.latest("runs")) == ["6", "7"]


def test_a_read_only_store_neither_writes_nor_creates_it(backend, store, url, tmp_path):
    before = set(tmp_path.rglob("*"))
    with pit.connect(url, read_only=True) as reader:
        assert (reader._board.latest("stream"), reader._board.is_held("prices")) == ({}, False)
        with pytest.raises(pit.StoreError, match="read_only"):
            reader._board.post("stream", {"A": {}}, 1)
        with pytest.raises(pit.StoreError, match="read_only"):
            reader._board.holding("prices")
    assert set(tmp_path.rglob("*")) == before


def test_posts_wait_for_no_batch_join_none_and_lose_nothing(backend, store):
    def post(number):
        keys = ["shared", f"own {number}", "common"]
        store._board.post("stream", {key: {"by": number} for key in keys[:: (-1) ** number]}, number)

    with suppress(ZeroDivisionError), store.batch(), ThreadPoolExecutor(4) as pool:
        store.tag("undone")
        list(pool.map(post, range(8)))
        post(8)
        raise ZeroDivisionError
    found = store._board.latest("stream")
    assert (len(found), found["shared"], store.head) == (11, Reading(8, {"by": 8}), 0)


def test_the_file_is_private_safe_to_delete_and_one_stores_own(tmp_path):
    path, file = tmp_path / "store.db", tmp_path / "store.db.board"
    with pit.connect(path, create=True) as store, store._board.holding("prices"):
        store._board.post("stream", {"A": {}}, 1)
        modes = {stat.S_IMODE(each.stat().st_mode) for each in (file, *tmp_path.glob("*.locks/*"))}
        assert modes == {0o600}
        file.write_bytes(b"damage" * 100)
        with pytest.raises(pit.StoreError, match="safe to delete"):
            store._board.latest("stream")
        file.unlink()
        with closing(sqlite3.connect(path, isolation_level=None)) as long_load:
            long_load.execute("BEGIN EXCLUSIVE")
            store._board.post("stream", {"B": {}}, 2)
            assert list(store._board.latest("stream")) == ["B"]
    path.unlink()
    with pit.connect(path, create=True) as another:
        assert another._board.latest("stream") == {}
        another._board.post("stream", {"C": {}}, 3)
        assert list(another._board.latest("stream")) == ["C"]


def test_a_lock_has_one_holder(backend, store, url):
    with pit.connect(url) as other:
        with store._board.holding("prices") as first, other._board.holding("prices") as second:
            assert (first, second, other._board.is_held("prices")) == (True, False, True)
            assert not other._board.is_held("terms")
        assert not other._board.is_held("prices")


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_a_lock_is_taken_again_when_the_server_has_ended_its_session(backend, store, url, monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.02)
    holders = "FROM pg_locks JOIN pg_database ON database = oid WHERE objsubid = 2 AND datname = current_database()"
    with psycopg.connect(url, autocommit=True) as other:
        with store._board.holding("prices"):
            (first,) = other.execute(f"SELECT pid {holders}").fetchall()
            other.execute("SELECT pg_terminate_backend(%s)", first)
            assert store._board.is_held("prices")
            eventually(lambda: set(other.execute(f"SELECT pid {holders}")) - {first})
            with store._board.holding("prices") as second:
                assert not second
        assert other.execute(f"SELECT pid {holders}").fetchall() == []


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_lock_ends_with_its_process_though_a_child_lives_on(backend, store):
    (heard, say), (wait, release) = os.pipe(), os.pipe()
    if (holder := os.fork()) == 0:
        try:
            os.close(release)
            store._board.post("stream", {"forked": {}}, 1)
            with store._board.holding("prices"):
                if os.fork() == 0:
                    os.write(say, b".")
                os.read(wait, 1)
        finally:
            os._exit(0)
    os.close(say)
    try:
        assert os.read(heard, 1) == b"."
        assert store._board.is_held("prices")
        os.kill(holder, signal.SIGKILL)
        os.waitpid(holder, 0)
        eventually(lambda: not store._board.is_held("prices"))
    finally:
        for each in (heard, wait, release):
            os.close(each)
    assert list(store._board.latest("stream")) == ["forked"]
