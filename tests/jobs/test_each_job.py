"""What each job does."""

import re
import shutil
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
from fetch import local_vendors as local
from pit.loaders.vendors import client
from running_jobs import plan, state

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
EPIC = "CS.D.EURUSD.MINI.IP"


@pytest.fixture(autouse=True)
def _unpaced(monkeypatch):
    monkeypatch.setattr("pit.jobs.work.Work.pause", lambda *_: None)
    monkeypatch.setattr(client, "_next_turn", {})


def load(store, symbol, closes, **terms):
    rows = "".join(f"2024-06-{day:02},{close}\n" for day, close in closes.items())
    store.load.bars(f"date,close\n{rows}".encode(), source="v", symbol=symbol, calendar="XLON", basis="raw", **terms)


def test_lists_prices_and_late_actions_are_fetched_and_a_refusal_is_amber(store, server):
    listed = date.today() - timedelta(70)
    shares = {name: local.Share(str(listed)) for name in "AB"}
    server.routes["/v8/"] = local.Yahoo(shares)
    plan("[jobs.universes]\n[jobs.prices]\n[jobs.actions]")
    Path("list.csv").write_text("symbol\nA\nB\n")
    store.fetch.universe("index", "list.csv", subscribe=True)
    store.fetch.subscribe("yahoo", universe="index")
    Path("list.csv").write_text("symbol\nA\nB\nGONE\n")
    assert "1 joined" in store.jobs.run("universes").detail
    assert not server.queries("/v8/")
    assert store.jobs.run("prices").result == "warning"
    assert state(store, "prices").startswith("amber")
    assert "GONE refused" in state(store, "prices")

    wednesday = listed + timedelta(9 - listed.weekday())
    shares["A"].dividends[str(wednesday)] = 2
    store.jobs.run("prices")
    assert store.as_of().actions("A").to_pandas().empty
    assert store.jobs.run("actions").result == "warning"
    assert store.as_of().actions(["A", "B"]).to_pandas()[["symbol", "value"]].values.tolist() == [["A", 2]]
    assert store.as_of().bars(["A", "B"]).coverage()["actions"].tolist() == ["loaded", "none"]
    shares.clear()
    assert store.jobs.run("prices").result == "failed"


def test_the_brokers_terms_and_prices_are_separate_jobs(store, server, monkeypatch):
    server.routes |= dict.fromkeys(("/session", "/markets/", "/prices/"), local.Ig())
    plan("[jobs.terms]\n[jobs.prices]")
    store.fetch.subscribe("ig", EPIC)
    monkeypatch.delenv("IG_API_KEY", raising=False)
    assert "IG_API_KEY is not set" in store.jobs.run("terms").detail
    for name, value in {"API_KEY": local.IG_KEY, "USERNAME": local.IG_USER, "PASSWORD": local.IG_PASSWORD}.items():
        monkeypatch.setenv(f"IG_{name}", value)
    assert store.jobs.run("terms").ok
    assert (len(store.as_of().terms(EPIC).to_pandas()), server.queries("/prices/")) == (1, [])
    assert store.jobs.run("prices").ok
    assert (len(server.queries("/markets/")), len(store.as_of().bars(EPIC).to_pandas()) > 100) == (1, True)


def test_the_battery_tells_of_a_fault_once_and_coverage_sums_up(store, heard):
    plan("[jobs.battery]\n[jobs.coverage]\nlast = 100000")
    load(store, "X", {3: 500, 4: 5.02, 5: 504})
    load(store, "Y", {3: 10, 5: 10})
    assert store.jobs.run("battery").ok
    assert heard() == ["battery: unit_jump newly fails for X."]
    head = store.head
    assert store.jobs.run("battery").detail.startswith("Judged 0 of 2 datasets")
    summary = "v 1d: 2 series, 2 with gaps (Y, X), 2 without actions (X, Y), 1 held (X)."
    assert (store.jobs.run("coverage").detail, heard(), store.head) == (summary, [], head)


def test_the_futures_checks_judge_real_contracts_anew_and_nothing_else(store, data):
    plan("[jobs.futures]")
    load(store, "X", {3: 500, 4: 5.02, 5: 504})
    assert store.jobs.run("futures").detail == "There are no futures."
    for name in ("ESZ2015", "ESH2016"):
        store.load.futures(data / "futures" / "ES" / f"{name}.csv", source="quandl")
    assert [store.jobs.run("futures").detail for _ in range(2)] == ["Judged 2 of 2 datasets: 2 clean."] * 2
    assert store.quality.states("X")["state"].tolist() == ["unclean"]


def test_the_digest_moves_only_after_a_check_against_it_has_passed(store, url):
    store.jobs.init()
    saved = Path("digest.txt")
    shutil.copy(url, "earlier.db")
    store.tag("v1")
    assert store.jobs.run("verify").ok
    assert saved.read_text() == f"{store.audit.digest()}\n"
    with pit.connect("earlier.db") as cut_short:
        assert "behind the digest" in cut_short.jobs.run("verify").detail
        assert state(cut_short, "verify").startswith("red")
    assert saved.read_text() == f"{store.audit.digest()}\n"
    saved.write_text("")
    assert (store.jobs.run("verify").result, saved.read_text()) == ("failed", "")
    saved.unlink()
    assert ("pit digest >" in store.jobs.run("verify").detail, saved.exists()) == (True, False)


def test_market_status_tells_when_the_banner_changes_and_adds_no_commit(store, clock, heard):
    plan("[jobs.status]")
    load(store, "X", {3: 10, 4: 10, 5: 10}, known_at="2024-06-05T17:00Z")
    load(store, "Y", {3: 10, 4: 10, 5: 10, 6: 10, 7: 10, 10: 10}, known_at="2024-06-10T17:00Z")
    head = store.head
    clock.set("2024-06-11T09:00Z")
    assert store.jobs.run("status", clock=clock).detail == "The banner is red. Markets: 2, of which 1 red."
    assert [line[:14] for line in heard()] == ["banner is red."]
    clock.set("2024-06-11T09:05Z")
    assert (store.jobs.run("status", clock=clock).ok, heard()) == (True, [])
    clock.set("2024-06-19T09:05Z")
    store.jobs.run("status", clock=clock)
    assert (heard(), store.head) == (["status: Now also red: Y (v)."], head)


def load_minutes(store, stamps, interval="1m"):
    bars = pd.DataFrame({"time": stamps, "close": 100.0})
    store.load.bars(bars, source="binance", symbol="BTCUSDT", interval=interval, calendar="24/7", basis="raw")


def test_the_sweep_tells_of_each_newly_missing_hour_once(store, server, clock, heard):
    plan("[jobs.sweep]\nback = '6h'\nfetch = false")
    load_minutes(store, pd.date_range("2025-03-14T00:00Z", "2025-03-14T11:59Z", freq="min"))
    load_minutes(store, pd.date_range("2025-03-14T00:00Z", periods=12, freq="h").delete([1, 3, 7]), "1h")
    told = {}
    for hour in ("05:30", "06:30", "07:30", "08:30", "15:30"):
        clock.set(f"2025-03-14T{hour}Z")
        told[hour] = (store.jobs.run("sweep", clock=clock).result, re.findall(r"T(\d\d):|green", " ".join(heard())))
    assert told == {
        "05:30": ("warning", ["01", "03"]),
        "06:30": ("warning", []),
        "07:30": ("warning", []),  # the first has only grown too old
        "08:30": ("warning", ["03", "07"]),
        "15:30": ("ok", [""]),
    }
    plan("[jobs.sweep]")
    server.routes["/api/v3/"] = local.Binance({"BTCUSDT": "2024-10-01"})
    assert store.jobs.run("sweep", clock=clock).detail == "Hours without their bar: 0. Fetched: 3."


def test_a_gap_is_fetched_again_and_one_that_the_vendor_refuses_is_amber(store, server, clock):
    plan("[jobs.refetch]\nattempts = 1")
    minutes = pd.date_range("2025-02-14T00:00Z", "2025-03-14T02:29Z", freq="min")
    load_minutes(store, minutes.delete(range(len(minutes) - 120, len(minutes) - 80)))
    assert store.jobs.run("refetch", clock=clock).result == "warning"
    server.routes["/api/v3/"] = local.Binance({"BTCUSDT": "2024-10-01"})
    assert store.jobs.run("refetch", clock=clock).detail == "Gaps: 1 filled."
    assert len(store.as_of().bars("BTCUSDT").adjusted("delivered").to_pandas()) == len(minutes)
