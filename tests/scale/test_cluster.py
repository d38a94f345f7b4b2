"""A `distributed` cluster of two processes on loopback. Each has its own index, and PostgreSQL's reader role."""

import os
import re
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, load_actions, load_closes, load_members, sql, tickers
from postgres_server import fresh_database, own_server
from s3_server import environment
from sqlalchemy import make_url

import pit
from pit import operate, quality
from pit.bars import blocks
from pit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")
PASSWORD = "never-sent"
DAYS = pd.bdate_range("2024-01-01", "2024-05-31")
SYMBOLS = tickers(12)


@pytest.fixture(scope="module")
def server(server_url):
    """Roles belong to a whole server, so they are made on one of these tests' own."""
    with own_server() as started:
        yield started


@pytest.fixture(scope="module")
def client(server, tmp_path_factory):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options = {"n_workers": 2, "threads_per_worker": 1, "local_directory": tmp_path_factory.mktemp("dask")}
    with LocalCluster(**local, **options) as cluster, Client(cluster, set_as_default=False) as client:
        for worker in client.nthreads():
            set_environment(client, {"PIT_INDEX": str(tmp_path_factory.mktemp("worker"))}, workers=[worker])
        yield client


def set_environment(client, settings, **which):
    client.run(lambda: os.environ.update(settings), **which)


@pytest.fixture
def url(server):
    with fresh_database(server.url) as address:
        yield address


@pytest.fixture
def store(url, client, s3):
    """Its blobs are in a bucket, where a test can see what is fetched."""
    with_password = make_url(url).set(password=PASSWORD).render_as_string(hide_password=False)
    with pit.connect(with_password, create=True, blobs=s3.address) as created:
        operate.set_up_roles(url, owner="owner", writer="writer", reader="reader")
        reader = make_url(url).set(username="reader").render_as_string()
        set_environment(client, environment(s3.endpoint) | {"PIT_URL": reader})
        yield created


@pytest.fixture
def market(store, monkeypatch):
    """Each symbol has a block of its own."""
    monkeypatch.setattr(blocks, "_CELLS_PER_BLOCK", 5 * len(DAYS))
    close = 100 * np.exp(np.random.default_rng(1).normal(0, 0.01, len(SYMBOLS) * len(DAYS)).cumsum())
    bars = pd.MultiIndex.from_product([SYMBOLS, DAYS], names=["symbol", "time"]).to_frame(index=False)
    store.load.bars(bars.assign(close=close.round(2)), source="v", basis="raw", known_at=D1)
    load_members(store, SYMBOLS, "2024-01-01")
    return store


def blocks_fetched(url, s3):
    """How many times each."""
    with sql(url) as connection:
        names = [name.hex() for name in connection.exec_driver_sql("SELECT hash FROM block ORDER BY id").scalars()]
    return list(map(Counter(s3.asked("GET")).__getitem__, names))


def has_read_bars(store):
    return any(Path(store.index.path).glob("*"))


@pytest.mark.parametrize("last", [None, 10])
def test_each_block_is_fetched_once_on_the_pin_whatever_is_loaded_meanwhile(market, client, url, s3, last):
    view = market.as_of()
    query = view.bars(view.universe("u"))
    lazy = (query := query if last is None else query.last(last)).to_dask(4)
    assert blocks_fetched(url, s3) == [0] * 12
    assert PASSWORD.encode() not in cloudpickle.dumps(dict(lazy.dask))
    load_closes(market, {"2024-05-31": 1, D1: 2}, "S003", known_at=D2)
    s3.requests.clear()
    found = lazy.compute(scheduler=client)
    assert blocks_fetched(url, s3) == [1] * 12 + [0]
    pd.testing.assert_frame_equal(found.reset_index(drop=True), query.to_pandas(), check_exact=True)
    with sql(url) as connection:
        readers = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'reader' AND datname = current_database()"
        assert connection.exec_driver_sql(readers).scalar() >= 2


def test_a_replay_is_mapped_in_order_by_both_workers_on_one_pin(market, client):
    def decide(view):
        return view.ref, view.bars(view.universe("u")).last(5).panel().iloc[-1].idxmax(), os.getpid()

    replay = market.replay(every=[f"{day:%F}" for day in DAYS[-40:]])
    load_closes(market, {f"{DAYS[-9]:%F}": 1000}, "S003")
    spread, local = replay.map(decide, cluster=client), replay.map(decide)
    assert [each[:2] for each in spread] == [each[:2] for each in local]
    assert len({each[0] for each in spread}) == 40
    assert len({each[2] for each in spread} - {os.getpid()}) == 2


def test_warnings_and_errors_reach_the_caller(store, client):
    load_closes(store, {D1: 10, D2: 10})
    load_closes(store, {D1: 10}, "STALE")
    load_members(store, ["A", "STALE"], D1)
    replay, view = store.replay(every=[D1, D2]), store.as_of()
    with pytest.warns(pit.PitWarning, match="actions are not covered for A") as warned:
        replay.map(lambda view: view.bars("A").panel(), cluster=client)
    assert len(warned) == 1
    with pytest.raises(pit.NotFoundError, match="NOBODY"):
        replay.map(lambda view: view.bars("NOBODY"), cluster=client)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        view.bars(view.universe("u")).adjusted("none").last(1).to_dask(2).compute(scheduler=client)
        deadline = time.monotonic() + 20
        while not any("No bars in the window for STALE" in str(each.message) for each in warned):  # sent separately
            assert time.monotonic() < deadline
            time.sleep(0.01)
    load_actions(store, f"{D2},dividend,50")
    with pytest.raises(pit.LevelError, match="A"):
        store.as_of().bars("A").to_dask().compute(scheduler=client)
    lock = threading.Lock()
    with pytest.raises(pit.InputError, match="cannot be sent"):
        replay.map(lambda view: lock.locked(), cluster=client)
    with pytest.raises(pit.InputError, match="cannot be sent back"):
        replay.map(lambda view: view.bars("A"), cluster=client)
    with pytest.raises(pit.InputError, match="not one of Dask's"):
        replay.map(str, cluster=2)


def test_work_goes_on_when_every_worker_has_been_replaced(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        pit.connect(tmp_path / "store.db", create=True) as store,
        LocalCluster(n_workers=0, processes=False, protocol="tcp://", local_directory=tmp_path, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        monkeypatch.setattr(client, "nthreads", lambda: {"tcp://127.0.0.1:1": 1})  # it died just after
        mapping = ThreadPoolExecutor(1).submit(store.replay(every=[D1]).map, lambda view: view.commit, cluster=client)
        while not cluster.scheduler.tasks and not mapping.done():
            time.sleep(0.01)
        cluster.scale(1)
        assert mapping.result(30) == [0]
    with pytest.raises(pit.InputError, match="has been closed"):
        store.replay(every=[D1]).map(str, cluster=client)


def test_a_worker_takes_no_other_store_for_the_one_that_was_named(store, client, tmp_path):
    pit.connect(tmp_path / "other.db", create=True).close()
    set_environment(client, {"PIT_URL": str(tmp_path / "other.db")})
    load_closes(store, {D1: 10})
    assert store.replay(every=[D2]).map(lambda view: view.commit, cluster=client) == [1]
    with pit.connect(gone := tmp_path / "gone.db", create=True) as unshared:
        replay = unshared.replay(every=[D2])
        gone.unlink()
        with pytest.raises(pit.StoreError, match=r"A worker cannot open .* from another store.* no store at"):
            replay.map(str, cluster=client)


def test_the_battery_finds_what_a_local_run_does_and_one_commit_records_it(store, client, url, data, tmp_path, capsys):
    @quality.check("advisory")
    def callers_own(series):
        yield quality.Finding("of the caller's own", [0])

    with store.batch():
        for name in ("AET-L-1d-100x-error", "CNE-L-1d-bad-stock-split", "REL-L-1d-bad-div"):
            store.load.bars(data / f"bars/faulty/{name}.csv", symbol=name[:3], source="yahoo")
        store.load.bars(data / "bars/faulty/AET-L-1d-100x-error-fixed.csv", symbol="AET", source="other", basis="split")
        store.load.futures(data / "futures/ES", source="quandl")
    head = pit.copy(url, twin := tmp_path / "twin.db").head
    try:
        spread = store.quality.validate(cluster=client)
        assert (store.head, has_read_bars(store)) == (head + 1, False)
        assert store.quality.validate(cluster=client).judged == 0
        with pit.connect(twin) as other:
            local = other.quality.validate()
        for table in (lambda report: report.to_pandas(), lambda report: report.findings):
            pd.testing.assert_frame_equal(table(spread), table(local))
    finally:
        quality.unregister("callers_own")
    results = spread.to_pandas()
    assert {"unit_jump", "false_basis", "callers_own", "source_disagreement"} <= set(spread.findings["check"])
    assert "pass" in set(results.query("check == 'contracts_distinct'")["status"])
    assert main(["validate", "--store", url, "--cluster", client.scheduler.address]) == 4
    assert "AET unit_jump" in capsys.readouterr().out


def test_the_manuals_examples_for_a_cluster_run(market, client):
    page = (Path(__file__).parents[2] / "docs/scaling.md").read_text()
    (example,) = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    exec(example, names := {"store": market, "client": client})
    assert (len(names["means"]), len(names["picks"]), names["report"].judged) == (12, 5, 12)
