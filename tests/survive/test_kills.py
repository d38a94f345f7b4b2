"""A loader that is killed leaves whole commits, and the next one takes up where it stopped."""

import itertools
import os
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest
from nights import (
    PATIENCE,
    child,
    count,
    load_bulk,
    load_night,
    nights_in,
    received,
    sound_nights,
    stored_nights,
    up_to,
)

import pit


def load_for_ever(pipe, url, first, keyed):
    with pit.connect(url) as store:
        for night in itertools.count(first):
            began = time.monotonic()
            load_night(store, night, keyed)
            pipe.send((night, time.monotonic() - began))


def last_acknowledged(pipe, night):
    with suppress(EOFError):
        while True:
            night, _ = received(pipe)
    return night


def test_a_loader_killed_at_random_moments(store, url, chance, record_property):
    acknowledged = unacknowledged = 0
    for _ in range(count(5, 200)):
        # It starts with the night that was under way, which may have been committed.
        with child(load_for_ever, url, acknowledged + 1, chance.random() < 0.5) as (loader, pipe):
            received(pipe)
            acknowledged, seconds = received(pipe)
            time.sleep(chance.uniform(0, 1.2 * seconds))
            loader.kill()
            acknowledged = last_acknowledged(pipe, acknowledged)
        found = stored_nights(url)
        assert found in (up_to(acknowledged), up_to(acknowledged + 1))
        assert nights_in(store.as_of(commit=len(found))) == found  # and as a process that was there all along
        unacknowledged += len(found) > acknowledged
    load_night(store, acknowledged + 1, keyed=False)
    assert sound_nights(store) == up_to(acknowledged + 1)
    record_property("killed between commit and acknowledgement", unacknowledged)


def create(pipe, url):
    pipe.send(None)
    began = time.monotonic()
    pit.connect(url, create=True)
    pipe.send(time.monotonic() - began)


def test_a_store_whose_creation_was_killed_can_be_created(new_url, chance):
    with child(create, new_url()) as (_, pipe):
        _, seconds = received(pipe), received(pipe)
    for _ in range(count(1, 20)):
        with child(create, url := new_url()) as (_, pipe):
            received(pipe)
            time.sleep(chance.uniform(seconds / 2, seconds))
        with pit.connect(url, create=True) as store:
            load_night(store, 1)
            assert sound_nights(store) == [1]


def die_while_the_file_grows(pipe, url):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(url),) * 2)
    load_bulk(pit.connect(url), 100_000)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_read_only_reader_recovers_a_file_that_was_half_written(store, url):
    load_night(store, 1)
    before = Path(url).read_bytes()
    with child(die_while_the_file_grows, url) as (loader, _):
        loader.join(PATIENCE)
        assert loader.exitcode == -signal.SIGXFSZ
    assert Path(url).read_bytes() != before
    assert stored_nights(url) == [1]
    assert Path(url).read_bytes() == before
