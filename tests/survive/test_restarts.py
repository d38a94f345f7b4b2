"""PostgreSQL stops and starts again under loaders and readers, which keep the store that they had open."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from builders import sql
from faults import failing_postgres
from nights import PATIENCE, count, load_night, nights_in, sound_nights, stored_nights, up_to
from sqlalchemy import make_url

import pit


@pytest.fixture
def url(server_database):
    return server_database


@contextmanager
def stopped(server, crash=True):
    server.stop(crash)
    try:
        yield
    finally:
        server.start()


def restart(server, crash=True):
    with stopped(server, crash):
        pass


@pytest.mark.parametrize("crash", [True, False])
def test_a_restart_in_the_middle_of_a_batch(store, url, server, crash):
    load_night(store, 1)
    with pytest.raises(pit.StoreError):
        load_night(store, 2, midway=lambda: restart(server, crash))
    assert sound_nights(store) == [1]
    load_night(store, 2)
    assert sound_nights(store) == stored_nights(url) == [1, 2]


def test_an_open_store_and_its_views_outlive_the_server(store, server):
    load_night(store, 1)
    view = store.as_of()
    with stopped(server):
        for use in (store.as_of, lambda: nights_in(view), lambda: load_night(store, 2)):
            with pytest.raises(pit.StoreError, match="cannot be used"):
                use()
    assert (load_night(store, 2), nights_in(view), sound_nights(store)) == (2, [1], [1, 2])


def test_a_read_cut_off_at_each_statement_leaves_nothing_wrong_behind(
    store, url, server, chance, tmp_path, monkeypatch
):
    for night in up_to(3):
        load_night(store, night)
    with failing_postgres(url, server) as (address, fault):

        def read(at):
            monkeypatch.setenv("PIT_INDEX", str(tmp_path / str(at)))
            fault.arm("after", None)
            with pit.connect(address, read_only=True) as reader:
                fault.arm("after", at)
                try:
                    assert nights_in(reader.as_of()) == [1, 2, 3]
                    return True
                except pit.StoreError:
                    assert nights_in(reader.as_of()) == [1, 2, 3]
                    return False

        assert read(None)
        statements = len(fault.seen)
        assert False in {read(at) for at in chance.sample(range(statements), count(10, statements))}


def test_what_was_acknowledged_outlives_a_crash_even_if_the_server_commits_lazily(url, server):
    with sql(url) as connection:
        connection.exec_driver_sql(f"ALTER DATABASE {make_url(url).database} SET synchronous_commit = off")
    with pit.connect(url, create=True) as store:
        for night in up_to(3):
            load_night(store, night)
        restart(server)
        assert sound_nights(store) == [1, 2, 3]


def test_restarts_at_random_moments_under_a_loader_and_a_reader(store, url, server, chance):
    done, progress = threading.Event(), threading.Semaphore(0)

    def persist(work):
        """Gives how many times it succeeded."""
        successes = 0
        while not done.is_set():
            try:
                work(successes + 1)
                successes += 1
            except pit.StoreError:
                time.sleep(0.02)
        return successes

    def load(night):
        load_night(store, night, keyed=night % 2 == 0)
        progress.release()

    def read(_):
        with pit.connect(url, read_only=True) as newcomer:
            for reader in (store, newcomer):
                view = reader.as_of()
                assert nights_in(view) == up_to(view.commit)

    with ThreadPoolExecutor(2) as pool:
        loader, reader = pool.submit(persist, load), pool.submit(persist, read)
        try:
            for _ in range(count(2, 40)):
                while progress.acquire(blocking=False):
                    pass
                assert progress.acquire(timeout=PATIENCE), loader.result(0)
                time.sleep(chance.uniform(0, 0.2))
                restart(server, crash=chance.random() < 0.7)
        finally:
            done.set()
    reader.result()
    load_night(store, last := loader.result() + 1, keyed=False)
    assert sound_nights(store) == stored_nights(url) == up_to(last)
