"""Writers and readers at once: a gapless chain, nothing lost, and no reader sees half a commit."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pandas as pd
import pytest
from nights import PATIENCE, child, count, load_night, nights_in, received, sound_nights, stored_nights, up_to

import pit

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork\\(\\) may lead to deadlocks")
FORK = multiprocessing.get_context("fork")
_worker = {}


def join(store, start):
    """A thread shares the store, a forked process inherits it open, and a spawned one is sent it."""
    _worker.update(store=store, start=start)


def write(nights):
    store = _worker["store"]
    _worker["start"].wait(PATIENCE)
    commits = {}
    for night in nights:
        with suppress(ZeroDivisionError):  # rows that nobody may see, under the ids that the next commit takes
            load_night(store, night + 3000, midway=lambda: 1 / 0)
        commits[load_night(store, night)] = night
    return commits


def read(last):
    store, seen = _worker["store"], {}
    _worker["start"].wait(PATIENCE)
    deadline = time.monotonic() + PATIENCE
    while last not in seen and time.monotonic() < deadline:
        view = store.as_of()
        assert view.commit >= max(seen, default=0)
        if view.commit in seen:
            time.sleep(0.01)
        else:
            seen[view.commit] = nights_in(view)
    return seen


@pytest.mark.parametrize("way", ["threads", "fork", "spawn"])
def test_writers_and_readers_at_once(store, url, way, record_property):
    pairs = count(1, 8) if way == "spawn" else 8  # each spawned process imports pandas afresh
    last = 1 + pairs * count(1 if way == "fork" else 2, 25)
    load_night(store, 1)
    assert nights_in(store.as_of()) == [1]
    if way == "threads":
        pool = ThreadPoolExecutor(2 * pairs, initializer=join, initargs=(store, threading.Barrier(2 * pairs)))
    else:
        context = multiprocessing.get_context(way)
        pool = ProcessPoolExecutor(2 * pairs, context, join, (store, context.Barrier(2 * pairs)))
    with pool:
        writers = [pool.submit(write, range(2 + first, last + 1, pairs)) for first in range(pairs)]
        readers = [pool.submit(read, last) for _ in range(pairs)]
        made = [(1, 1), *sorted(pair for writer in writers for pair in writer.result().items())]
    assert [commit for commit, _ in made] == up_to(last)
    for reader in readers:
        assert last in reader.result()
        for commit, nights in reader.result().items():
            assert nights == sorted(night for _, night in made[:commit])
    assert sound_nights(store) == stored_nights(url) == up_to(last)
    assert (store.log()["recorded_at"].diff()[1:] > pd.Timedelta(0)).all()
    record_property("views checked", sum(len(reader.result()) for reader in readers))


def test_one_key_from_many_writers_makes_one_commit(store, url):
    def load(_):
        with pit.connect(url) as own:
            return load_night(own, 1)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(load, range(8))) == [1] * 8
    assert sound_nights(store) == [1]


def load_and_read(pipe, store, night):
    try:
        load_night(store, night)
        pipe.send(nights_in(store.as_of()))
    except pit.StoreError as error:
        pipe.send(str(error))


def test_forking_while_other_threads_query_the_database(store):
    load_night(store, 1)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            assert store.head  # not every lock is guarded: see the limits in docs/operating.md

    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_busy) for _ in range(2)]
        try:
            for night in range(2, count(5, 60)):
                with child(load_and_read, store, night, context=FORK) as (_, pipe):
                    assert received(pipe) == up_to(night)
        finally:
            done.set()
    assert [each.result() for each in busy] == [None, None]


def test_a_child_reads_though_a_thread_of_its_parent_was_halfway_through_a_read(store, monkeypatch):
    load_night(store, 1)
    halfway, forked, show = threading.Event(), threading.Event(), pit.times.show

    def slowly(moment):
        monkeypatch.setattr(pit.times, "show", show)
        halfway.set()
        forked.wait(PATIENCE)
        return show(moment)

    view = store.as_of()
    monkeypatch.setattr(pit.times, "show", slowly)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: view.ref)
        assert halfway.wait(PATIENCE)
        with child(load_and_read, store, 2, context=FORK) as (_, pipe):
            forked.set()
            assert received(pipe) == [1, 2]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_fork_lets_another_threads_load_finish(store):
    halfway = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(load_night, store, 1, midway=lambda: (halfway.set(), time.sleep(0.05)))
        assert halfway.wait(PATIENCE)
        with child(load_and_read, store, 2, context=FORK) as (_, pipe):
            assert received(pipe) == [1, 2]


def test_a_child_forked_inside_a_batch_is_no_part_of_it(store, backend):
    with ExitStack() as running:
        with suppress(ZeroDivisionError), store.batch():
            load_night(store, 1, keyed=False)
            _, pipe = running.enter_context(child(load_and_read, store, 2, context=FORK))
            raise ZeroDivisionError
        answer = received(pipe)
    if backend == "sqlite":
        assert "forked while its parent was using" in answer
        load_night(store, 2)
    else:
        assert answer == [2]
    assert sound_nights(store) == [2]
