"""Waiting for a lock ends, with an error that says what to do."""

import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from nights import PATIENCE, child, load_night, received, sound_nights

import pit

sqlite_only = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
TOO_LONG = r"still locked by another connection after 0\.05 s.*PIT_LOCK_TIMEOUT"


def hold_the_lock(pipe, url):
    load_night(pit.connect(url), 9, midway=lambda: (pipe.send(None), pipe.recv()))


@contextmanager
def locked_by_another_process(url):
    with child(hold_the_lock, url) as (_, pipe):
        received(pipe)
        yield


@pytest.fixture
def impatient(store, url, monkeypatch):
    load_night(store, 1)
    monkeypatch.setenv("PIT_LOCK_TIMEOUT", "0.05")
    with pit.connect(url) as connected:
        yield connected


def test_a_writer_gives_up_while_readers_go_on_and_a_killed_holder_frees_the_lock(impatient, store, url):
    with locked_by_another_process(url):
        with pytest.raises(pit.StoreError, match=TOO_LONG):
            load_night(impatient, 2)
        assert sound_nights(impatient) == [1]
    load_night(store, 2)
    load_night(impatient, 3)
    assert sound_nights(impatient) == [1, 2, 3]


def test_a_timeout_of_zero_does_not_mean_for_ever(store, url, monkeypatch):
    monkeypatch.setenv("PIT_LOCK_TIMEOUT", "0")
    with pit.connect(url) as other, store.batch(), pytest.raises(pit.StoreError, match="after 0 s"):
        load_night(other, 1)


def test_connect_takes_the_timeout(store, url):
    with pit.connect(url, lock_timeout=0.05) as other, store.batch(), pytest.raises(pit.StoreError, match=TOO_LONG):
        load_night(other, 1)


@pytest.mark.parametrize("written", ["soon", "-1", "nan", "inf", "1e9"])
def test_a_timeout_that_is_no_number_of_seconds_is_refused(tmp_path, monkeypatch, written):
    monkeypatch.setenv("PIT_LOCK_TIMEOUT", written)
    with pytest.raises(pit.InputError, match=f"'{written}' is not a number of seconds"):
        pit.connect(tmp_path / "store.db", create=True)


@sqlite_only
def test_a_reader_gives_up_on_a_file_that_stays_locked(impatient, url):
    with closing(sqlite3.connect(url, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for read in (impatient.as_of, lambda: pit.connect(url)):
            with pytest.raises(pit.StoreError, match=TOO_LONG):
                read()
    assert sound_nights(impatient) == [1]


@sqlite_only
def test_a_commit_gives_up_on_a_reader_that_stays_and_lets_go_of_its_own_lock(impatient, store, url):
    with closing(sqlite3.connect(url, isolation_level=None)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM name").fetchall()
        with pytest.raises(pit.StoreError, match=TOO_LONG):
            load_night(impatient, 2)
    assert sound_nights(impatient) == [1]
    load_night(store, 3)
    assert sound_nights(impatient) == [1, 3]


def wait_until_interrupted(pipe, url):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pit.connect(url) as store:
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            load_night(store, 1)
            time.sleep(PATIENCE)
        except KeyboardInterrupt:
            pipe.send(store.head)


def test_waiting_can_be_interrupted(store, url):
    with store.batch(), child(wait_until_interrupted, url) as (_, pipe):
        assert received(pipe) == 0
