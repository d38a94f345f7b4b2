"""Whichever statement of a commit fails, the store is as it was before or after, and a retry makes one commit."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from builders import D1, closes, load_closes, sql
from faults import failing_postgres, failing_sqlite
from nights import count, load_night, nights_in, sound_nights, stored_nights, up_to

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
postgres_only = pytest.mark.parametrize("backend", ["postgresql"], indirect=True)


def io_error():
    return sqlite3.OperationalError("disk I/O error")


@pytest.fixture
def url(request, backend, tmp_path):
    return str(tmp_path / "store.db") if backend == "sqlite" else request.getfixturevalue("server_database")


@pytest.fixture
def faulty(request, backend, url, monkeypatch):
    """A store that has night 1, and the fault that can be armed beneath it."""
    monkeypatch.setenv("PIT_LOCK_TIMEOUT", "20")  # so that a lock which is never released fails the test
    error = getattr(request, "param", io_error)
    way = (
        failing_sqlite(url, error) if backend == "sqlite" else failing_postgres(url, request.getfixturevalue("server"))
    )
    with way as (address, fault), pit.connect(address, create=True) as store:
        load_night(store, 1)
        yield store, fault


def statements_of_a_night(store, fault):
    fault.arm("before", None)
    load_night(store, store.head + 1)
    return fault.seen[: fault.seen.index("COMMIT") + 1]


def positions(statements, chance):
    """All of them in a soak; else a few, and always the last two, which seal the commit and make it."""
    earlier = range(len(statements) - 2)
    return [*sorted(chance.sample(earlier, count(4, len(earlier)))), len(earlier), len(earlier) + 1]


def arm_at_commit(store, fault, when, night):
    """Load a night, and strike at its COMMIT, wherever that falls."""
    fault.arm(when, None)
    due = fault.is_due

    def is_due(statement):
        if statement == "COMMIT" and fault.struck is None:
            fault.at = len(fault.seen)
        return due(statement)

    fault.is_due = is_due
    try:
        return load_night(store, night, keyed=False)
    finally:
        del fault.is_due
        assert fault.struck == "COMMIT"


@pytest.mark.parametrize(
    ("backend", "when", "faulty"),
    [
        *(("sqlite", when, io_error) for when in ("before", "after", "undone")),
        ("sqlite", "after", KeyboardInterrupt),
        *(("postgresql", when, None) for when in ("before", "after")),
    ],
    indirect=["backend", "faulty"],
)
def test_a_failure_at_each_statement(faulty, when, chance, record_property):
    store, fault = faulty
    statements, failures = statements_of_a_night(store, fault), 0
    for at in positions(statements, chance):
        night, keyed = store.head + 1, chance.random() < 0.5
        fault.arm(when, at)
        try:
            load_night(store, night, keyed)
            possible = [night]
        except pit.StoreError:
            possible, failures = [night - 1], failures + 1
        except KeyboardInterrupt:
            possible, failures = [night - 1, night], failures + 1
        struck = fault.struck
        fault.arm(when, None)
        assert nights_in(store.as_of()) in map(up_to, possible), struck
        load_night(store, night, keyed)
        assert sound_nights(store) == up_to(night), struck
    assert failures >= count(1, len(statements) // 2)  # some only look for a dead connection, and are repeated
    record_property("statements", len(statements))


@pytest.mark.parametrize(("backend", "faulty"), [("sqlite", KeyboardInterrupt)], indirect=True)
def test_ctrl_c_in_the_middle_of_a_query_releases_the_file_though_its_traceback_is_kept(faulty):
    store, fault = faulty
    statements, kept = statements_of_a_night(store, fault), []
    for at in (at for at, statement in enumerate(statements) if statement.startswith("SELECT max")):
        fault.arm("after", at)
        with pytest.raises(KeyboardInterrupt) as caught:
            load_night(store, 3 + len(kept))
        fault.arm("after", None)
        load_night(store, 3 + len(kept))
        kept.append(caught)
    assert kept
    assert sound_nights(store) == up_to(2 + len(kept))


def test_a_commit_whose_answer_is_lost_is_reported_as_made(faulty, url):
    store, fault = faulty
    assert arm_at_commit(store, fault, "after", 2) == 2
    assert sound_nights(store) == stored_nights(url) == [1, 2]


def test_a_commit_that_never_arrived_is_not_taken_for_another_writers(faulty, url, backend):
    store, fault = faulty
    with pit.connect(url) as other, ThreadPoolExecutor(1) as pool:
        rivals = []
        fault.then = lambda: rivals.append(pool.submit(load_night, other, 9))
        with pytest.raises(pit.StoreError):
            arm_at_commit(store, fault, "before", 2)
        assert (rivals[0].result() if rivals else load_night(other, 9)) == 2
    assert sound_nights(store) == [1, 9]


@postgres_only
@pytest.mark.parametrize(("when", "made"), [("before", False), ("after", True)])
def test_a_commit_in_doubt_says_so_and_can_be_retried(faulty, server, when, made):
    store, fault = faulty
    fault.then = server.stop
    try:
        with pytest.raises(pit.StoreError, match="Commit 2 may or may not have been made"):
            arm_at_commit(store, fault, when, 2)
    finally:
        server.start()
    assert sound_nights(store) == up_to(1 + made)
    load_night(store, 2, keyed=False)
    assert sound_nights(store) == [1, 2]


@pytest.mark.parametrize(
    ("backend", "when"),
    [("sqlite", "after"), ("sqlite", "undone"), ("postgresql", "after")],
    indirect=["backend"],
)
def test_a_batch_that_swallows_a_failure_never_commits_half_a_load(faulty, when, chance):
    store, fault = faulty
    fault.arm(when, None)
    with store.batch():
        fault.seen.clear()
        load_closes(store, {D1: 1}, "FIRST")
        statements = list(fault.seen)
    for at in positions(statements, chance):
        head, loaded = store.head, []
        with suppress(pit.StoreError), store.batch():
            for symbol in (f"BEFORE{at}", f"STRUCK{at}", f"AFTER{at}"):
                fault.arm(when, at if symbol.startswith("STRUCK") else None)
                with suppress(pit.StoreError):
                    load_closes(store, {D1: at + 2}, symbol)
                    loaded.append(symbol)
        fault.arm(when, None)
        assert store.audit.verify().problems == []
        symbols = store.as_of().instruments().to_pandas()["symbol"]
        kept = {symbol for symbol in symbols if symbol.lstrip("ABCEFKORSTU") == str(at)}
        assert kept == (set(loaded) if store.head > head else set())
        assert all(closes(store.as_of(), symbol) == [at + 2] for symbol in kept)


@postgres_only
@pytest.mark.parametrize("rival", ["thread", "connection"])
def test_the_rows_of_a_batch_that_lost_its_lock_are_never_served(store, url, rival):
    """Another commit takes its number while its rows are still in this process's memory."""
    load_night(store, 1)

    def overtake():
        with sql(url) as connection:
            connection.exec_driver_sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'")
        with pit.connect(url) as other, ThreadPoolExecutor(1) as pool:
            assert pool.submit(load_night, store if rival == "thread" else other, 9).result() == 2
            assert pool.submit(sound_nights, store).result() == [1, 9]

    with pytest.raises(pit.StoreError):
        load_night(store, 2, midway=overtake)
    assert sound_nights(store) == [1, 9]
    load_night(store, 2)
    assert sound_nights(store) == stored_nights(url) == [1, 2, 9]
