"""The index is derived, shared and safe to lose."""

import multiprocessing
import os
import shutil
import signal
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, closes, load_actions, load_closes
from sqlalchemy import Engine, event

import pit

DAYS = pd.date_range("2015-01-01", periods=1500)
SYMBOLS = [f"S{number:03}" for number in range(120)]
SPAWN = multiprocessing.get_context("spawn")


def deliver(store, days):
    symbol, day = np.repeat(np.arange(len(SYMBOLS)), len(days)), np.tile(days, len(SYMBOLS))
    frame = pd.DataFrame({"symbol": np.array(SYMBOLS)[symbol], "time": DAYS[day], "close": symbol * 10_000.0 + day})
    store.load.bars(frame, source="v", basis="raw", known_at=DAYS[max(days)])


def is_right(store, symbols=SYMBOLS):
    """The number of days that a read gives, if every close is right."""
    panel = store.as_of().bars(symbols).adjusted("none").panel()
    expected = np.arange(len(panel))[:, None] + 10_000.0 * np.array([SYMBOLS.index(symbol) for symbol in symbols])
    return len(panel) if np.array_equal(panel.to_numpy(), expected) else None


@pytest.fixture
def filled(store):
    deliver(store, range(1400))
    return store


@pytest.fixture
def blobs_read():
    """How many blobs each query has asked for."""
    counts = []

    def note(connection, cursor, statement, parameters, context, many):
        if "blob.content" in statement:
            counts.append(len(parameters))

    event.listen(Engine, "before_cursor_execute", note)
    yield counts
    event.remove(Engine, "before_cursor_execute", note)


def test_one_instrument_fetches_only_its_blocks_and_then_none(filled, blobs_read):
    assert is_right(filled, ["S001"]) == 1400
    assert sum(blobs_read) == 1
    assert is_right(filled, ["S001"]) == 1400
    assert sum(blobs_read) == 1
    assert is_right(filled) == 1400
    assert sum(blobs_read) > 3


def test_a_daily_delivery_extends_the_index_without_reading_history(filled, blobs_read):
    filled.index.build()
    size = filled.index.size()
    deliver(filled, [1400])
    blobs_read.clear()
    assert is_right(filled) == 1401
    assert sum(blobs_read) == 1
    assert filled.index.size() < size * 1.01


def test_another_connection_uses_what_is_there(filled, url, blobs_read):
    filled.index.build()
    blobs_read.clear()
    with pit.connect(url, read_only=True) as other:
        assert is_right(other) == 1400
    assert sum(blobs_read) == 0


@pytest.mark.parametrize(
    "damage", ["delete all", "delete cells", "delete directory", "cut cells", "cut directory", "garble"]
)
def test_a_damaged_index_is_rebuilt(filled, url, damage):
    filled.index.build()
    filled.close()
    what, _, name = damage.partition(" ")
    path = filled.index.path / (name or "directory")
    if name == "all":
        shutil.rmtree(filled.index.path)
    elif what == "delete":
        path.unlink()
    elif what == "cut":
        os.truncate(path, path.stat().st_size // 2 + 3)
    else:
        path.write_bytes(path.read_bytes()[:1000] + b"\x07" * 5000)
    with pit.connect(url) as again:
        assert is_right(again) == 1400


def flip_a_close(store, symbol=7, day=1000):
    path = store.index.path / "cells"
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(np.float64(symbol * 10_000 + day).tobytes()))
        file.write(np.float64(1.5).tobytes())


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("then", ["read", "extend", "another extends", "connect", "verify"])
def test_a_changed_cell_is_never_served(filled, url, then):
    assert is_right(filled) == 1400
    time.sleep(0.02)  # a file's time of change is only so fine
    flip_a_close(filled)
    if then == "verify":
        found = filled.audit.verify()
        assert (found.ok, found.ledger_ok, found.commit_at_fault) == (False, True, None)
        assert filled.audit.verify().ok
    if "extend" in then:
        deliver(filled, [1400])
    with pit.connect(url) as other:
        assert then != "another extends" or is_right(other, SYMBOLS[:1]) == 1401
        assert is_right(other if then == "connect" else filled) == 1400 + ("extend" in then)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("damage", ["two pages change places", "two signs are flipped"])
def test_damage_that_keeps_a_plain_sum_is_found(filled, url, damage):
    filled.index.build()
    filled.close()
    cells = np.memmap(filled.index.path / "cells", np.float64, "r+")
    at = int(np.flatnonzero(cells == 70_001)[0])
    cells[at : at + 1024] = (
        np.roll(cells[at : at + 1024], 512)
        if "pages" in damage
        else cells[at : at + 1024] * np.where(np.arange(1024) < 2, -1, 1)
    )
    cells.flush()
    with pit.connect(url) as other:
        assert is_right(other) == 1400


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_damage_anywhere_gives_the_same_answers(store, url):
    """With patches, a second edition and restated values, and with no time of change to go by."""
    load_closes(store, {D1: 10, D2: 11, D3: 12}, basis="split")
    load_actions(store, f"{D4},split,2", f"{D2},dividend,1", known_at=D1)
    for number, prices in enumerate(({D2: 11.5}, {D1: 5, D2: 5.75, D3: 6, D4: 7}, {D5: 8})):
        store.index.build()
        load_closes(store, prices, basis="split", known_at=(D3, D4, D5)[number])

    def answers():
        with pit.connect(url) as fresh:
            return [fresh.as_of(day).bars("A").to_pandas().to_csv() for day in (D2, D3, D5)]

    expected, chance = answers(), np.random.default_rng(1)
    store.close()
    for name in ("cells", "directory"):
        originals = {each: (store.index.path / each).read_bytes() for each in ("cells", "directory")}
        for cell in chance.permutation(np.frombuffer(originals[name], np.int64).nonzero()[0])[:25]:
            for each, content in originals.items():
                at = 8 * cell + chance.integers(8) if each == name else len(content)
                (store.index.path / each).write_bytes(
                    content[:at] + bytes(b ^ 4 for b in content[at : at + 1]) + content[at + 1 :]
                )
            assert answers() == expected, (name, cell)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_files_cut_short_under_an_open_store_are_not_read(filled):
    for name in ("cells", "directory"):
        assert is_right(filled) == 1400
        os.truncate(filled.index.path / name, 0)
    assert is_right(filled) == 1400


def test_an_index_that_is_left_from_a_restored_or_a_replaced_store_is_not_served(new_url):
    first, restored, replaced = new_url(), new_url(), new_url()
    for address, last in ((first, 11), (restored, 12), (replaced, 13)):
        with pit.connect(address, create=address != restored) as store:
            load_closes(store, {D1: 10})
            if address == first:
                pit.copy(first, restored)
            store.index.build()
            load_closes(store, {D2: last})
            assert closes(store.as_of(), mode="none") == [10, last]


def test_clearing_does_not_disturb_a_reader(filled, url):
    stream = filled.as_of().bars(SYMBOLS).adjusted("none").batches(1400)
    with pit.connect(url) as other:
        other.index.clear()
        assert other.index.size() == 0
        deliver(other, [1400])
        assert is_right(other) == 1401
    assert [batch["close"][0].as_py() for batch in stream] == [10_000.0 * at for at in range(len(SYMBOLS))]
    assert is_right(filled) == 1401


def test_the_index_keeps_to_its_limit(filled, url):
    with pit.connect(url, index_limit="300KB") as small:
        for symbol in SYMBOLS[:30]:
            assert is_right(small, [symbol]) == 1400
            assert small.index.size() < 400_000
    with pytest.raises(pit.InputError, match="not a size"):
        pit.connect(url, index_limit="lots")


def rebuild_for_ever(url, started):
    with pit.connect(url) as store:
        while True:
            store.index.clear()
            started.set()
            for first in range(0, len(SYMBOLS), 10):
                is_right(store, SYMBOLS[first : first + 10])


def test_a_process_killed_while_writing_leaves_nothing_torn(filled, url):
    for day, delay in enumerate((0.02, 0.07), 1400):
        started = SPAWN.Event()
        process = SPAWN.Process(target=rebuild_for_ever, args=(url, started))
        process.start()
        assert started.wait(60)
        time.sleep(delay)
        os.kill(process.pid, signal.SIGKILL)
        process.join()
        deliver(filled, [day])
        with pit.connect(url) as fresh:
            assert is_right(fresh) == is_right(filled) == day + 1


def follow(store):
    seen = [is_right(store)]
    while seen[-1] is not None and seen[-1] < 1420:
        seen.append(is_right(store))
    return seen


def test_processes_and_threads_read_while_a_loader_appends(filled):
    with ProcessPoolExecutor(2, SPAWN) as processes, ThreadPoolExecutor(2) as threads:
        assert list(processes.map(is_right, [filled] * 2)) == [1400] * 2
        readers = [pool.submit(follow, filled) for pool in (processes, processes, threads, threads)]
        for day in range(1400, 1420):
            deliver(filled, [day])
        for reader in readers:
            seen = reader.result(60)
            assert seen[-1] == 1420
            assert seen == sorted(seen)


def test_values_of_every_kind_come_back_exactly(store):
    values = [0.1, 1e-9, 123456.789012, 1 / 3, -37.63, 0.0, 1e300, 2.0**53 + 2, np.nan, float(np.float32(101.1))]
    columns = {f"x{at}": [value, 1.25, value] for at, value in enumerate(values) if value == value}
    frame = pd.DataFrame({"time": DAYS[:3], "close": [1.5, np.nan, 2.0], **columns})
    store.load.bars(frame, symbol="A", source="v", basis="raw")
    result = store.as_of().bars("A").adjusted("delivered").to_pandas()
    pd.testing.assert_frame_equal(result[frame.columns[1:]], frame.iloc[:, 1:], check_exact=True)
