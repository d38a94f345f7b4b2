"""The scheduler, in a thread and as a process."""

import signal
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from fetch.local_vendors import Answer
from postgres_server import execute
from running_jobs import eventually, plan, state

import pit
from pit import times
from pit.jobs import running


@contextmanager
def scheduling(store, monkeypatch):
    monkeypatch.setattr(running, "WATCH_SECONDS", 0.05)
    stop, runs = threading.Event(), []
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(store.jobs.schedule, stop=stop, report=runs.append)
        try:
            eventually(lambda: ended.done() or state(store, "scheduler").startswith("green"))
            yield runs
        finally:
            stop.set()
        ended.result()


@contextmanager
def process(url, *arguments):
    command = [sys.executable, "-m", "pit", "jobs", "run", *arguments, "--store", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as started:
        try:
            yield started
        finally:
            started.kill()


def test_it_makes_up_missed_runs_follows_its_file_and_is_missed_when_it_stops(store, monkeypatch, clock, heard):
    plan("[jobs.battery]\n[jobs.prices]\n[jobs.coverage]")
    store.jobs.run("coverage", clock=clock)  # long ago
    with scheduling(store, monkeypatch) as runs:
        eventually(lambda: len(runs) >= 3)
        assert [each.job for each in runs[:3]] == ["prices", "battery", "coverage"]
        with pytest.raises(pit.InputError, match="already running"):
            store.jobs.schedule()
        assert "red: It has stalled" in state(store, "scheduler", times.to_datetime(times.now() + 600 * times.SECOND))
        Path("jobs.toml").write_text("[jobs.term]")
        eventually(lambda: "Did you mean terms" in state(store, "scheduler"))
        plan("[jobs.terms]\nschedule = 'every 1s'")
        eventually(lambda: runs[-1].job == "terms")
    assert store.jobs.status()["job"].tolist() == ["terms", "alerts", "scheduler"]
    assert heard()[-1].startswith("scheduler is amber. It was stopped")
    store.jobs.forget("scheduler")
    assert (state(store, "scheduler"), store.head) == ("", 0)


def test_it_tells_when_the_board_is_out_of_reach_and_then_takes_its_place_again(
    backend, store, url, monkeypatch, heard
):
    plan("[jobs.coverage]")
    with scheduling(store, monkeypatch):
        if backend == "sqlite":
            Path("damaged").write_bytes(b"damage" * 100)
            Path("damaged").replace("store.db.board")
        else:
            holders = "pg_locks WHERE objsubid = 2 AND objid = {} AND database = "
            holders += "(SELECT oid FROM pg_database WHERE datname = current_database())"
            table = store._board._place.table
            execute(url, f"ALTER TABLE {table} RENAME said TO lost")
            execute(url, "SELECT pg_terminate_backend(pid) FROM " + holders.format(zlib.crc32(b"scheduler") >> 1))
        assert "not available" in eventually(heard)[0]
        Path("store.db.board").unlink() if backend == "sqlite" else execute(url, f"DROP TABLE {table}")
        assert eventually(heard) == ["The jobs can reach the store again."]
        assert (state(store, "scheduler")[:5], state(store, "coverage")[:5]) == ("green", "green")


def test_a_killed_scheduler_and_its_run_are_failures_that_block_nothing(backend, store, url, server, clock, heard):
    release = threading.Event()
    plan("[jobs.prices]\nattempts = 1\n[jobs.coverage]")
    store.jobs.run("prices", clock=clock)  # long ago
    store.fetch.subscribe("yahoo", "A")
    server.routes["/v8/"] = lambda _: Answer(status=404 if release.wait(30) else 500)
    with process(url) as scheduler:
        eventually(lambda: server.queries("/v8/"))
        assert store.jobs.run("prices").result == "skipped"
        scheduler.kill()
        eventually(lambda: "killed" in state(store, "prices") and "red: It has died" in state(store, "scheduler"))
    release.set()
    assert store.jobs.runs("prices")["result"].tolist() == ["failed", "ok"]
    store.fetch.unsubscribe("yahoo", "A")
    assert store.jobs.run("prices").ok
    told = [line.partition(".")[0] for line in heard()]
    assert ("scheduler is red" in told, told[-1]) == (True, "prices is green")
    assert store.jobs.runs("prices")["result"].tolist() == ["ok", "failed", "ok"]


def test_sigterm_ends_it_cleanly_in_the_middle_of_a_fetch(store, url, server, clock):
    plan("[jobs.prices]")
    store.jobs.run("prices", clock=clock)
    store.fetch.subscribe("yahoo", "A")
    server.routes["/v8/"] = lambda _: Answer(status=503, headers={"Retry-After": "200"})
    with process(url) as scheduler:
        eventually(lambda: server.queries("/v8/"))
        scheduler.send_signal(signal.SIGTERM)
        printed = scheduler.communicate(timeout=30)[0]
    assert (scheduler.returncode, "Traceback" in printed) == (0, False)
    assert "prices: failed. The scheduler was stopped" in printed
    assert state(store, "scheduler").startswith("amber: It was stopped")
