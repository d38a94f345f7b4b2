"""Connecting, committing, and sharing a store."""

import multiprocessing
import pickle
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from enum import StrEnum

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, LATER, closes, csv, days, load_actions, load_closes, load_members, members
from sqlalchemy import make_url

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
SECRET = "hunter2"


@pytest.fixture(scope="module")
def workers():
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_a_store_is_created_only_when_asked_and_only_once(url, monkeypatch):
    with pytest.raises(pit.StoreError, match="pit init"):
        pit.connect(url)
    with pit.connect(url, create=True) as store:
        load_closes(store, {D1: 10})
    monkeypatch.setenv("PIT_URL", url)
    with pit.connect(create=True) as again:
        assert (again.head, closes(again.as_of())) == (1, [10])


def test_what_is_not_a_store_is_explained(tmp_path):
    (path := tmp_path / "prices.csv").write_bytes(content := csv("time,close", f"{D1},10") * 100)
    for address in (path, tmp_path):
        with pytest.raises(pit.StoreError, match=tmp_path.name):
            pit.connect(address, create=True)
    assert path.read_bytes() == content
    for address in (None, "", ":memory:", "mysql:///prices"):
        with pytest.raises(pit.InputError):
            pit.connect(address)


def test_read_only_reads_new_commits_and_makes_none(store, url):
    with pit.connect(url, read_only=True) as reader:
        load_closes(store, {D1: 10})
        assert closes(reader.as_of()) == [10]
        for write in (
            lambda: load_closes(reader, {D2: 1}),
            lambda: reader.tag("v1"),
            lambda: reader.void(1, reason="x"),
        ):
            with pytest.raises(pit.StoreError, match="read_only"):
                write()
    assert store.head == 1


def test_a_batch_is_one_commit_and_its_key_is_used_once(store):
    for close in (10, 99):
        with store.batch(key="night", note="Nightly", author="cron") as batch:
            receipt = load_closes(store, {D1: close})
            load_members(store, ["A"], D1)
            store.tag("first")
        assert (batch.commit, receipt.commit, batch.done_before) == (1, 1, close == 99)
    assert (store.head, closes(store.as_of(commit="first"))) == (1, [10])
    assert store.log().iloc[-1][["author", "note", "key"]].tolist() == ["cron", "Nightly", "night"]


def test_a_batch_that_raises_leaves_nothing(store):
    with suppress(ZeroDivisionError), store.batch(key="night"):
        load_closes(store, {D1: 99}, "LOST")
        load_members(store, ["LOST"], D1)
        raise ZeroDivisionError
    with store.batch(key="night"):
        receipt = load_closes(store, {D1: 10})
    assert (receipt.commit, receipt.delivery, closes(store.as_of())) == (1, 1, [10])
    assert store.as_of().instruments().to_pandas()["symbol"].tolist() == ["A"]
    assert store.audit.verify().ok


def test_an_error_caught_inside_a_batch_undoes_only_its_own_load(store, tmp_path):
    (folder := tmp_path / "bars").mkdir()
    (folder / "B.csv").write_bytes(csv("time,close", f"{D1},20"))
    (folder / "C.csv").write_bytes(csv("time,close", f"{D1},thirty"))
    with store.batch():
        load_closes(store, {D1: 10})
        with pytest.raises(pit.InputError, match=r"C.csv, line 2"):
            store.load.bars(folder, source="v")
        load_closes(store, {D1: 40}, "D")
    view = store.as_of()
    assert view.bars(view.instruments().to_pandas()["symbol"]).panel().iloc[0].to_dict() == {"A": 10, "D": 40}
    assert store.audit.verify().ok


def test_a_batch_is_unseen_until_it_ends(store):
    load_closes(store, {D1: 10})
    with store.batch():
        load_closes(store, {D1: 11}, known_at=D2)
        inside = store.as_of()
        assert closes(inside) == [10]
        with pytest.raises(pit.InputError, match="inside a batch"):
            store.audit.verify()
    assert (closes(inside), closes(store.as_of())) == ([10], [11])


def test_a_dry_run_only_counts(store):
    load_closes(store, {D1: 10, D2: 11})
    dry, real = (load_closes(store, {D1: 10, D2: 12, D3: 13}, dry_run=flag) for flag in (True, False))
    assert (dry.commit, dry.delivery, real.commit, real.delivery) == (None, None, 2, 2)
    assert (dry.new, dry.revised, dry.unchanged) == (real.new, real.revised, real.unchanged) == (1, 1, 1)


def test_the_same_file_twice_does_nothing_unless_it_was_voided(store):
    loads = [
        lambda: load_closes(store, {D1: 10}, known_at=None),
        lambda: load_actions(store, f"{D1},dividend,1"),
        lambda: load_members(store, ["A"], D1),
        lambda: store.load.instruments(pd.DataFrame({"symbol": ["A"], "name": ["Alpha"]}), source="v"),
    ]
    for load in loads:
        first, second = load(), load()
        assert (first.new, second.new, second.unchanged) == (1, 0, 1)
        assert (second.commit, second.delivery) == (store.head, first.delivery)
        store.void(first.delivery, reason="try again")
        assert load().new == 1


def test_results_carry_their_ref_and_belong_to_the_caller(store):
    load_closes(store, {D1: 10, D2: 11})
    load_actions(store, f"{D1},dividend,1")
    load_members(store, ["A"], D1)
    view = store.as_of()
    bars = view.bars("A")
    queries = (bars, view.universe("u"), view.actions("A"), view.instruments())
    for read in (bars.panel, bars.adjusted("delivered").panel, bars.coverage, *(each.to_pandas for each in queries)):
        frame, expected = read(), read().copy(deep=True)
        assert frame.attrs["ref"] == view.ref
        for column in frame.select_dtypes("number"):
            frame.loc[:, column] = 0
        frame.index.name = frame.columns.name = "changed"
        pd.testing.assert_frame_equal(read(), expected)
    view.universe("u").symbols().clear()
    assert members(view) == ["A"]


def test_catalog(store):
    assert store.catalog().empty
    load_closes(store, {D1: 10, D2: 11})
    load_closes(store, {D3: 20}, "B")
    load_actions(store)
    load_members(store, csv("symbol,start,end", f"A,{D1},", f"B,{D2},{D4}"), LATER)
    store.void(load_closes(store, {D4: 1}, source="wrong").delivery, reason="wrong")
    found = store.catalog().set_index("kind")
    assert found.index.tolist() == ["actions", "bars", "members"]
    assert found[["instruments", "deliveries", "rows"]].values.tolist() == [[1, 1, 0], [2, 2, 3], [2, 1, 2]]
    assert (days(found["first"]), days(found["last"])) == ([None, D1, D1], [None, D3, LATER])


def test_a_view_keeps_its_pin_in_another_process(store, workers):
    load_closes(store, {D1: 10})
    view = store.as_of()
    load_closes(store, {D1: 11})
    assert workers.submit(closes, view, mode="none").result() == [10]


def write_five(url, symbol):
    with pit.connect(url, create=True) as store:
        return [load_closes(store, {D1: close}, symbol, known_at=None).commit for close in range(1, 6)]


def test_writers_in_several_processes_make_gapless_commits(url, workers):
    commits = workers.map(write_five, [url] * 3, "ABC")
    assert sorted(number for each in commits for number in each) == list(range(1, 16))
    with pit.connect(url) as store:
        assert (store.log()["recorded_at"].diff()[1:] > pd.Timedelta(0)).all()
        assert store.as_of().bars(list("ABC")).panel().values.tolist() == [[5, 5, 5]]
        assert store.audit.verify().ok


def test_threads_share_a_store(store):
    def write_and_read(number):
        load_closes(store, {D1: number}, f"S{number}")
        return closes(store.as_of(), f"S{number}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(1, 13))) == [[number] for number in range(1, 13)]
    assert (store.head, store.audit.verify().ok) == (12, True)


@pytest.mark.parametrize("backend", ["postgresql"], indirect=True)
def test_a_password_is_in_no_repr_error_or_pickle(url):
    address = make_url(url)
    password = address.password or SECRET
    for secret in (address.set(password=password), address.update_query_dict({"password": password})):
        with pit.connect(secret.render_as_string(hide_password=False), create=True) as store:
            view = store.as_of()
            assert password not in f"{store!r} {view!r} {pickle.dumps(view)!r}"
            assert pickle.loads(pickle.dumps(view)) == view
            with pit.connect(secret.render_as_string(hide_password=False), read_only=True):
                assert pickle.loads(pickle.dumps(view)) == view
        for wrong in (secret.set(database="absent"), secret.set(drivername="unknown")):
            with pytest.raises(pit.PitError) as caught:
                pit.connect(wrong.render_as_string(hide_password=False))
            assert password not in "".join(traceback.format_exception(caught.value, limit=0))


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_choice_may_be_any_kind_of_string(store):
    load_closes(store, {D1: 10}, basis=StrEnum("Basis", ["raw"]).raw)
    assert store.as_of().bars("A").adjusted(np.str_("none")).panel()["A"].tolist() == [10]


def test_a_delivery_of_one_symbol_is_listed_with_it(store):
    load_closes(store, {D1: 10}, symbol="B")
    load_members(store, ["A", "B"], D1)
    assert store.deliveries()["only_symbol"].fillna("").tolist() == ["B", ""]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_symbols_may_be_an_arrow_column(store):
    load_closes(store, {D1: 10})
    view = store.as_of()
    assert list(view.bars(view.instruments().to_arrow()["symbol"]).panel()) == ["A"]
