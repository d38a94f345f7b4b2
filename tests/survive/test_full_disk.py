"""A load that runs out of space says so and leaves nothing, and works once there is space."""

import os
import resource
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from nights import child, count, load_bulk, load_night, nights_in, received, sound_nights, stored_nights, up_to
from postgres_server import execute, fresh_database, unprivileged_owner

import pit

LARGE = 400_000


def load_large_night(store, night):
    with store.batch():
        load_night(store, night, keyed=False)
        load_bulk(store, LARGE)


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory(prefix="pit-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=96m,mode=700", "tmpfs", folder]
        if not shutil.which("mount") or subprocess.run(mount, capture_output=True, check=False).returncode:
            pytest.skip("This user cannot mount a small disk")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def url(request, backend, small_disk):
    """Of a store on the small disk."""
    if backend == "sqlite":
        yield str(small_disk / "store.db")
        return
    server = request.getfixturevalue("server")
    (folder := small_disk / "tables").mkdir()
    for each in (small_disk, folder):
        unprivileged_owner(each)
    execute(server.url, f"CREATE TABLESPACE small LOCATION '{folder}'")
    with fresh_database(server.url, "TABLESPACE small") as address:
        yield address
    execute(server.url, "DROP TABLESPACE small")


@contextmanager
def leaving(free, disk):
    with (ballast := disk / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - free)
    try:
        yield
    finally:
        ballast.unlink()


def test_a_full_disk(store, small_disk, chance):
    for night in up_to(count(2, 25)):
        with leaving(chance.randrange(LARGE // 2) * (night > 1), small_disk):
            with pytest.raises(pit.StoreError, match="Free space"):
                load_large_night(store, night)
            assert nights_in(store.as_of()) == up_to(night - 1)
        load_night(store, night)
        assert sound_nights(store) == up_to(night)


def test_a_batch_that_goes_on_after_the_disk_was_full_keeps_only_whole_loads(store, small_disk):
    with suppress(pit.StoreError), store.batch():
        load_night(store, 1, keyed=False)
        with leaving(0, small_disk), pytest.raises(pit.StoreError, match="Free space"):
            load_bulk(store, LARGE)
        store.tag("after")
    load_night(store, 1, keyed=False)
    assert sound_nights(store) == [1]


def read_with_index_in(pipe, url, folder):
    os.environ["PIT_INDEX"] = str(folder)
    try:
        pipe.send(stored_nights(url))
    except pit.StoreError as error:
        pipe.send(str(error))


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_an_index_on_a_full_disk_gives_the_answer_or_an_error(store, url, small_disk):
    load_night(store, 1)
    for pages in range(count(3, 8)):
        folder = small_disk / f"index{pages}"
        with leaving(4096 * pages, small_disk), child(read_with_index_in, url, folder) as (_, pipe):
            answer = received(pipe)
        assert answer == [1] or "Free space" in answer
        with child(read_with_index_in, url, folder) as (_, pipe):
            assert received(pipe) == [1]


def load_under_a_size_limit(pipe, url, room):
    _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pit.connect(url) as store:
        night = store.head + 1
        resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(url) + room, most))
        with pytest.raises(pit.StoreError, match="Free space"):
            load_large_night(store, night)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        before = sound_nights(store)
        load_night(store, night)
        pipe.send((before, sound_nights(store)))


def test_a_limit_on_the_files_size(tmp_path, chance):
    """It needs no right to mount a disk."""
    pit.connect(url := str(tmp_path / "store.db"), create=True).close()
    for night in up_to(count(1, 25)):
        with child(load_under_a_size_limit, url, chance.randrange(LARGE // 2)) as (_, pipe):
            assert received(pipe) == (up_to(night - 1), up_to(night))
