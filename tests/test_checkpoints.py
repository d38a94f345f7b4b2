"""Stores with many deliveries: checkpoints spare a new process the work, and never change an answer."""

import shutil
import sqlite3
import stat
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, csv, days, load_actions, load_closes, load_symbols, tickers
from sqlalchemy import Engine, event

import pit
from pit.ledger import checkpoints
from pit.ledger.packing import pack, unpack_many

DAYS = (D1, D2, D3, D4, D5)


@pytest.fixture(autouse=True)
def _often(monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY", 2)


@pytest.fixture
def queries():
    seen = []

    def note(connection, cursor, statement, parameters, *_):
        seen.append((statement, parameters))

    event.listen(Engine, "before_cursor_execute", note)
    yield seen
    event.remove(Engine, "before_cursor_execute", note)


def load_days(store, first_close=1.0):
    for at, day in enumerate(DAYS):
        store.load.bars(
            csv("symbol,time,close", f"A,{day},{first_close + at}", f"B,{day},50"),
            source="v",
            basis="raw",
            known_at=day,
        )
    load_actions(store)


def kept(store):
    return sorted(store.index.path.glob("*.checkpoint*"))


def answers(url, commit=None):
    """As a new process would give them."""
    with pit.connect(url) as store:
        view = store.as_of(LATER, commit=commit)
        frames = store.catalog(commit=commit), store.deliveries(commit=commit), view.datasets().to_pandas()
        return [frame.to_csv() for frame in (*frames, view.bars(["A", "B"]).adjusted("none").to_pandas())]


def test_a_new_process_fetches_only_the_latest_deliveries(store, url, queries):
    load_days(store)
    assert closes(store.as_of()) == [1, 2, 3, 4, 5]
    answers(url)
    queries.clear()
    with pit.connect(url) as other:
        assert closes(other.as_of()) == [1, 2, 3, 4, 5]
    ((_, bounds),) = [each for each in queries if "delivery.request_hash" in each[0]]
    assert next(iter(bounds.values() if isinstance(bounds, dict) else bounds)) > 5
    assert {stat.S_IMODE(file.stat().st_mode) for file in kept(store)} == {0o600}


def test_each_change_gives_what_the_ledger_alone_gives(store, url):
    load_days(store)
    changes = [
        lambda: store.void(5, reason="wrong"),
        lambda: store.declare(delivery=1, known_at=D4),
        lambda: store.declare(delivery=4, currency="EUR"),
        lambda: store.declare(source="v", calendar="XNYS"),
        lambda: store.declare(source="v", symbol="B", currency="JPY"),
        lambda: store.declare(source="v", symbol="A", basis="split"),
        lambda: load_symbols(store, f"1,A,2020-01-01,{D3}", f"2,A,{D3},"),
        lambda: load_closes(store, {D5: 9}, "C"),
        lambda: store.identity.merge("C", into="B", reason="the same"),
    ]
    found = {store.head: answers(url)}
    for change in changes:
        assert kept(store)
        change()
        found[store.head] = answers(url)
    assert len({str(each) for each in found.values()}) == len(found)
    at_old_pins = {commit: answers(url, commit) for commit in found}
    for commit in found:
        store.index.clear()
        assert not kept(store)
        assert answers(url, commit) == found[commit] == at_old_pins[commit]


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-8], lambda old: old[:-300] + b"\1" * 300])
def test_a_damaged_checkpoint_is_ignored(tmp_path, damage):
    with pit.connect(url := tmp_path / "a.db", create=True) as store:
        load_days(store)
        expected = answers(url)
        assert len(kept(store)) == 2
        for file in kept(store):
            file.write_bytes(damage(file.read_bytes()))
        assert answers(url) == expected


def test_verify_reports_and_removes_a_damaged_checkpoint(store, url):
    load_days(store)
    expected = answers(url)
    assert store.audit.verify().ok
    one, other = kept(store)
    for content in (one.read_bytes()[:-1], other.read_bytes()):  # cut short, and under another's name
        one.write_bytes(content)
        found = store.audit.verify()
        assert (found.ledger_ok, len(found.problems), kept(store)) == (True, 1, [other])
        assert "A checkpoint in" in found.problems[0]
    assert store.audit.verify().ok
    assert answers(url) == expected


@pytest.mark.parametrize(
    ("name", "column"), [(("deliveries",), "known_at"), (("deliveries",), "shape"), (("bars", "v", "1d"), "last_time")]
)
def test_the_deep_check_finds_a_checkpoint_that_is_wrong_under_a_good_checksum(tmp_path, name, column):
    with pit.connect(url := tmp_path / "a.db", create=True) as store:
        load_days(store)
        expected = answers(url)
        assert store.audit.verify(deep=True).ok
        answers(url)
        files = checkpoints.Checkpoints(store.index.path)
        note, columns = files.read(name)
        files.write(name, note, columns | {column: columns[column] + (np.arange(len(columns[column])) == 1)})
        assert store.audit.verify().ok
        (problem,) = store.audit.verify(deep=True).problems
        assert "checkpoint" in problem
        assert "did not agree" in problem
        assert (kept(store), answers(url)) == ([], expected)


@pytest.mark.parametrize(("symbol", "written", "day"), [("B", "%Y-%m-%d", D2), ("A", "%Y-%d-%m", "2024-04-06")])
def test_the_same_bytes_read_otherwise_are_told_apart_while_the_clock_is_behind(
    tmp_path, monkeypatch, symbol, written, day
):
    with pit.connect(tmp_path / "a.db", create=True) as store:
        load_closes(store, {D1: 1}, "A")
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    behind = time.time_ns() - 10**12
    monkeypatch.setattr(time, "time_ns", lambda: behind)
    for file, name, form, expected in (("a.db", "A", "%Y-%m-%d", D2), ("b.db", symbol, written, day)):
        with pit.connect(tmp_path / file) as store:
            load_closes(store, {D2: 2}, name, date_format=form)
        with pit.connect(tmp_path / file) as store:
            bars = store.as_of().bars(name).adjusted("none").to_pandas()
            assert days(bars["time"][bars["close"] == 2]) == [expected]


def test_a_copy_with_another_history_does_not_use_them(tmp_path):
    pit.connect(tmp_path / "a.db", create=True).close()
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    with pit.connect(tmp_path / "b.db") as other:
        for day in DAYS:
            load_closes(other, {day: 7}, known_at=LATER)
        load_actions(other)
    with pit.connect(tmp_path / "a.db") as store:
        load_days(store)
        answers(tmp_path / "a.db")
        assert store.index.path == other.index.path
    with pit.connect(tmp_path / "b.db") as other:
        assert other.catalog().set_index("kind")["rows"]["bars"] == 5
        assert closes(other.as_of()) == [7] * 5


def test_a_process_under_which_the_store_was_restored_writes_none(tmp_path, monkeypatch):
    with pit.connect(url := tmp_path / "a.db", create=True) as store:
        load_closes(store, {D1: 1})
        backup = shutil.copy(url, tmp_path / "b.db")
        load_closes(store, {D2: 2})
        with closing(sqlite3.connect(backup)) as source, closing(sqlite3.connect(url)) as target:
            source.backup(target)
        with monkeypatch.context() as patch, pit.connect(url) as other:
            patch.setattr(checkpoints, "EVERY", 100)
            load_closes(other, {D2: 3}, known_at=LATER)
        with pytest.raises(pit.StoreError, match="replaced or restored"):
            store.catalog()
    with pit.connect(url) as store:
        assert closes(store.as_of(D4, backfill=False), mode="none") == [1]


def test_a_batch_that_is_given_up_leaves_nothing_in_them(store, url):
    load_closes(store, {D1: 1}, "B")
    with pytest.raises(ZeroDivisionError), store.batch():  # noqa: PT012
        load_days(store, 100.0)
        raise ZeroDivisionError
    with pit.connect(url) as other:
        for day in DAYS:
            load_closes(other, {day: 7})
        load_actions(other)
        assert other.catalog().set_index("kind")["rows"]["bars"] == 6
    assert closes(store.as_of()) == [7] * 5


def test_a_new_process_knows_a_file_that_was_loaded_before(store, url):
    first = load_closes(store, {D1: 1})
    load_days(store)
    with pit.connect(url) as other:
        assert load_closes(other, {D1: 1}).deliveries == first.deliveries
        assert other.head == store.head == 7


def test_a_folder_that_cannot_be_made_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "file" / "index"))
    with closing(pit.connect(tmp_path / "a.db", create=True)) as store:
        load_days(store)
        assert closes(store.as_of()) == [1, 2, 3, 4, 5]


def test_hundreds_of_minutes_extend_a_series_without_its_history(tmp_path, queries, monkeypatch):
    monkeypatch.setattr(checkpoints, "EVERY", 100)
    minutes, symbols = pd.date_range("2024-01-01", periods=5270, freq="min", tz="UTC"), tickers(9)
    options = {"source": "v", "interval": "1m", "basis": "raw", "calendar": "24/7"}

    def load(known, *places, plus=0):
        rows = [f"{symbol},{minutes[at].isoformat()},{at + 1 + plus}" for at in places for symbol in symbols]
        store.load.bars(csv("symbol,time,close", *rows), known_at=minutes[known] + pd.Timedelta("1min"), **options)

    with pit.connect(tmp_path / "a.db", create=True) as store:
        load(4999, *range(5000))
        closes(store.as_of(), "S003")
        with store.batch():
            for at in range(5000, 5270):
                load(at, at)
                if at == 5100:
                    load(5101, 5050, plus=0.5)
        queries.clear()
        cutoffs = minutes[[5000, 5101, 5102, 5269]]
        extended = [closes(store.as_of(each), "S003") for each in (*cutoffs, None)]
        assert all("delivery > " in text for text, _ in queries if "FROM block" in text)
        assert extended[-1] == [at + 1 + (at == 5050) / 2 for at in range(5270)]
        assert (extended[1][5050], extended[2][5050]) == (5051, 5051.5)
        store.index.clear()
        assert [closes(store.as_of(each), "S003") for each in (*cutoffs, None)] == extended


def test_many_short_packs_are_unpacked_as_each_would_be():
    rng, parts = np.random.default_rng(1), []
    for _ in range(200):
        rows = rng.integers(0, 6)
        prices = [rng.random(rows), rng.integers(0, 10**6, rows) / 100, np.where(rng.random(rows) < 0.5, np.nan, 2.0)]
        columns = {
            "time": rng.integers(-(10**4), 10**4, rows) * rng.choice([1, 10**6, 86_400 * 10**6]),
            "line": rng.integers(-(2**63), 2**63 - 1, rows),
            ".close": prices[rng.integers(3)],
            ".bid": prices[rng.integers(3)],
        }
        parts.append({name: columns[name] for name in rng.permutation(list(columns))[: rng.integers(1, 5)].tolist()})
    found, counts = unpack_many(list(map(pack, parts)))
    for name in ("time", "line", ".close", ".bid"):
        np.testing.assert_array_equal(
            found[name], np.concatenate([each[name] for each in parts if name in each]), strict=True
        )
        assert counts[name].tolist() == [len(each.get(name, ())) for each in parts]
    with pytest.raises(pit.PitError, match="cannot be unpacked"):
        unpack_many([pack({"line": np.array([1, 999, 3])})[:-1]] * 20)
