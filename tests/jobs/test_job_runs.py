"""Runs are recorded and never overlap, and no stall goes unnoticed."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from fetch.local_vendors import Answer
from running_jobs import SECRET, eventually, plan, state

import pit
from pit.cli import main
from pit.jobs.work import Done

NIGHTLY = "[jobs.prices]\nschedule = '30 2 * * *'"


def fail(_):
    raise pit.StoreError("The disk is full.")


def test_prices_come_often_enough_by_default_for_a_market_that_never_closes_to_stay_green(store, clock):
    plan("[jobs.prices]")
    bars = pd.DataFrame({"time": pd.date_range("2025-03-13", "2025-03-14T01:00", freq="h", tz="UTC"), "close": 1.0})
    store.load.bars(bars, source="binance", symbol="BTCUSDT", interval="1h", calendar="24/7", known_at=clock())
    store.jobs.run("prices", clock=clock)
    assert store.health.report(now=store.jobs.status()["due"][0]).banner == "green"


def test_a_cron_line_that_stops_turns_amber_and_then_red(backend, store, url, clock, heard):
    plan(f"{NIGHTLY}\n[jobs.coverage]")
    assert store.jobs.run("prices", clock=clock).ok
    with pit.connect(url, read_only=True) as reader:
        assert state(reader, "prices", "2025-03-15T02:39Z") == "green: There was nothing to fetch."
        assert state(reader, "prices", "2025-03-15T02:41Z") == "amber: It is overdue since 2025-03-15 02:30 UTC."
        assert state(reader, "prices", "2025-03-16T02:41Z").startswith("red")
        report = reader.health.report(now="2025-03-16T02:41Z")
        assert (report.banner, "Job prices: It is overdue" in " ".join(report.reasons)) == ("red", True)
        found = reader.jobs.status(now="2025-03-14T06:00Z").set_index("job")["status"]
        assert found.to_dict() == {"prices": "green", "coverage": "amber", "alerts": "green"}  # it has never run
        assert reader.jobs.runs()[["job", "result", "by"]].values.tolist() == [["prices", "ok", "name"]]
    clock.set("2025-03-15T05:30Z")
    store.jobs.run("coverage", clock=clock)
    assert (heard(), store.head) == (["prices is amber. It is overdue since 2025-03-15 02:30 UTC."], 0)


def test_a_job_stops_counting_when_its_own_file_drops_it(store, clock):
    plan("[jobs.prices]\n[jobs.terms]\n[jobs.coverage]")
    store.jobs.run("coverage", clock=clock)
    Path("other.toml").write_text("[jobs.battery]")
    store.jobs.run("battery", "other.toml", clock=clock)
    plan("[jobs.terms]\ntimeout = '1h'\n[jobs.coverage]")
    clock.set("2025-03-15T05:00Z")
    store.jobs.run("coverage", clock=clock)
    assert (state(store, "prices"), state(store, "terms", clock())[:5]) == ("", "amber")
    store.jobs.forget("battery")
    assert store.jobs.status()["job"].tolist() == ["terms", "coverage", "alerts"]
    with pytest.raises(pit.InputError, match=r"Add a line \[jobs.prices\]"):
        store.jobs.run("prices")


def test_each_change_is_told_once(store, url, stand_in, heard):
    plan("[jobs.prices]")
    steps = [
        (lambda _: Done("Fine."), 0, []),
        (fail, 1, ["prices is red. Its last run failed. The disk is full."]),
        (lambda _: 1 / 0, 1, []),
        (lambda _: Done("Half.", ["A was refused."]), 3, ["prices is amber. Half. A was refused."]),
        (lambda _: Done("Half.", ["A was refused."]), 3, []),
        (lambda _: Done("Less.", ["A was refused.", "B was refused."]), 3, ["prices: B was refused."]),
        (lambda _: Done("Fine."), 0, ["prices is green. Fine."]),
    ]
    for work, code, alerts in steps:
        stand_in(work)
        assert (main(["jobs", "run", "prices", "--store", url]), heard()) == (code, alerts)
        assert main(["jobs", "status", "--store", url]) == {1: 4}.get(code, code)
    assert store.jobs.runs("prices", limit=5)["detail"].iloc[-1] == "It raised ZeroDivisionError: division by zero"


def test_runs_never_overlap_and_a_hung_one_tells_of_itself(backend, store, url, stand_in, heard, clock):
    plan("[jobs.prices]\ntimeout = '50ms'")
    release = threading.Event()
    stand_in(lambda _: Done(f"Released: {release.wait(30)}."))
    with ThreadPoolExecutor(1) as pool, pit.connect(url) as other:
        first = pool.submit(store.jobs.run, "prices", clock=clock)
        try:
            eventually(lambda: state(store, "prices", clock()).startswith("green: Running"))
            assert other.jobs.run("prices", clock=clock).result == "skipped"
            clock.set("2025-03-14T02:31Z")
            assert eventually(heard)[0].startswith("prices is red. It is hung")
            assert main(["jobs", "run", "prices", "--store", url]) == 4
        finally:
            release.set()
        assert first.result().ok
    assert (heard(), len(store.jobs.runs())) == (["prices is green. Released: True."], 1)


def test_a_run_past_its_timeout_goes_on_until_it_would_keep_the_next_one_waiting(store, stand_in, clock):
    reached = []

    def slow(work):
        for moment in ("2025-03-14T09:00Z", "2025-03-15T02:29Z"):
            clock.set(moment)
            work.pause()
            reached.append(moment)

    plan(f"{NIGHTLY}\ntimeout = '1h'")
    stand_in(slow)
    ran = store.jobs.run("prices", clock=clock)
    assert (ran.result, "past its timeout" in ran.detail, reached) == ("failed", True, ["2025-03-14T09:00Z"])
    stand_in(lambda _: Done("Fine."))
    assert store.jobs.run("prices", clock=clock).ok


def test_an_interrupted_run_has_failed_and_is_still_due(store, stand_in, clock):
    def interrupted(_):
        raise KeyboardInterrupt

    plan(NIGHTLY)
    store.jobs.run("prices", clock=clock)
    stand_in(interrupted)
    clock.set("2025-03-15T02:30Z")
    with pytest.raises(KeyboardInterrupt):
        store.jobs.run("prices", clock=clock)
    expected = "red: Its last run failed. It was interrupted. It is overdue since 2025-03-15 02:30 UTC."
    assert state(store, "prices", "2025-03-15T03:00Z") == expected


def test_an_undelivered_alert_shows_and_is_retried_and_no_address_leaks(store, server, stand_in, heard, caplog, capsys):
    second = f"{server.url.replace('http', 'json')}/second/{SECRET}"
    Path("jobs.toml").write_text(f'[jobs.prices]\n[alerts]\nurls = ["${{PIT_SECRET_ALERTS}}", "{second}"]')
    caplog.set_level(logging.DEBUG)
    server.play("/second", {})
    server.script("/alerts", Answer(SECRET.encode(), 500))
    stand_in(fail)
    store.jobs.run("prices")
    assert [each.path.split("/")[1] for each in server.asked] == ["alerts", "second"]
    assert "amber: They are not getting through" in state(store, "alerts")
    kept = Path("store.db.board").read_bytes().decode(errors="replace")
    assert "Alert address 1" in caplog.text
    assert SECRET not in "".join([kept, caplog.text, *capsys.readouterr(), store.jobs.status().to_csv()])
    server.asked.clear()
    store.jobs.run("prices")
    assert [each.path.split("/")[1] for each in server.asked] == ["alerts"]
    assert heard() == ["prices is red. Its last run failed. The disk is full."]
    assert state(store, "alerts") == "green: None is waiting."
    store.jobs.check(alert=True)
    assert heard() == ["This is a test."]


def test_a_missing_variable_stops_no_job_but_shows(store, monkeypatch):
    plan("[jobs.coverage]")
    monkeypatch.delenv("PIT_SECRET_ALERTS")
    assert store.jobs.run("coverage").ok
    assert "needs PIT_SECRET_ALERTS" in state(store, "alerts")


def test_a_run_that_cannot_open_the_store_tells_once_and_again_when_it_can(url, heard):
    plan("[jobs.coverage]")
    command = ["jobs", "run", "coverage", "--store", url]
    Path(url).rename("away.db")
    assert (main(command), main(command)) == (1, 1)
    assert [line[:20] for line in heard()] == ["The jobs cannot run."]
    Path("away.db").rename(url)
    assert (main(command), main(command), main([*command[:2], "nothing", *command[3:]])) == (0, 0, 1)
    assert heard() == ["The jobs can reach the store again."]
