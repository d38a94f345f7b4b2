"""The full check against a load; a store on PostgreSQL with its blobs in a bucket; and that store on a Dask cluster.

The S3 server (moto), PostgreSQL and the two workers all share this machine, so no network is measured.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import boto3
import psycopg
from distributed import Client, LocalCluster

import pit
from benchmarks.heap import with_peak_heap
from benchmarks.market import CALENDAR, INSTRUMENTS, YEAR, Delivery, Market
from benchmarks.parts.finding import Finding, Setting
from benchmarks.systems.pit_store import LEDGER, SOURCE, Pit
from benchmarks.timing import timed
from tests import s3_server
from tests.postgres_server import fresh_database, postgres_server

BLOBS = f"s3://{s3_server.BUCKET}/bench"
MB = 1e6


def measure(setting: Setting) -> Iterator[Finding]:
    """The cluster reads only the smaller market, so that the whole part takes under two minutes."""
    for instruments in (INSTRUMENTS // 10, INSTRUMENTS):
        market = Market(setting.instruments(instruments), deliveries=2)
        bars = len(market.symbols) * (market.backfill_day + 1)
        yield Finding("What follows is for", bars, "bars")
        history = market.history(market.backfill_day)
        yield from _full_check(market, history, setting.folder(f"check-{instruments}"))
        folder = setting.folder(f"bucket-{instruments}")
        os.environ["PIT_INDEX"] = str(folder / "index")
        with _s3(), postgres_server() as server, fresh_database(server) as url:
            yield from _in_a_bucket(history, bars, url, folder)
            if instruments < INSTRUMENTS:
                yield from _on_a_cluster(market, url, folder)


def _full_check(market: Market, history: Delivery, folder: Path) -> Iterator[Finding]:
    with closing(Pit(folder, market)) as system:
        yield Finding("SQLite: backfill", load := timed(system.backfill, history)[0], "s")
        yield Finding("SQLite: the full check", _check(folder / LEDGER), "s", load)
        yield Finding("Its peak heap, in a new process", with_peak_heap(_check, folder / LEDGER)[1] / MB, "MB")
        load += timed(system.add_actions, actions := market.actions(0, market.backfill_day), history.known_at)[0]
        yield Finding(f"SQLite: backfill, and {len(actions):,} actions", load, "s")
        yield Finding("SQLite: the full check of both", _check(folder / LEDGER), "s", load)


def _in_a_bucket(history: Delivery, bars: int, url: str, folder: Path) -> Iterator[Finding]:
    pit.connect(url, create=True, blobs=BLOBS).close()
    empty = _sql_bytes(url)
    history.bars.to_parquet(file := folder / "bars.parquet")
    seconds, heap = with_peak_heap(_load, url, file, history.known_at)
    yield Finding("Bucket: backfill from a Parquet file", seconds, "s")
    yield Finding("Its peak heap, in a new process", heap / MB, "MB")
    yield Finding("SQL, with its indexes", (_sql_bytes(url) - empty) / bars, "bytes a bar")
    pages = boto3.Session().client("s3").get_paginator("list_objects_v2").paginate(Bucket=s3_server.BUCKET)
    sizes = [each["Size"] for page in pages for each in page["Contents"]]
    yield Finding("Objects", len(sizes), "objects")
    yield Finding("The bucket: blocks and the kept file", sum(sizes) / bars, "bytes a bar")
    with psycopg.connect(url) as connection:
        blocks = int(connection.execute("SELECT sum(size) FROM block").fetchone()[0])
    yield Finding("Of that, blocks", blocks / bars, "bytes a bar")
    yield Finding("Bucket: the full check", _check(url), "s", seconds)
    (seconds, size), heap = with_peak_heap(_index, url)
    yield Finding("Bucket: building the whole index", seconds, "s")
    yield Finding("Its peak heap, in a new process", heap / MB, "MB")
    yield Finding("The index", size / bars, "bytes a bar")


def _on_a_cluster(market: Market, url: str, folder: Path) -> Iterator[Finding]:
    with pit.connect(url) as store, _cluster(folder) as client:
        store.load.actions(market.actions(0, market.backfill_day), source=SOURCE, basis="raw", known_at="2024-12-31")
        query = store.as_of("2024-12-31").bars(market.symbols.tolist())
        for title, each in (("all bars", query), ("the last 252", query.last(YEAR))):
            seconds, lazy = timed(each.to_dask)
            yield Finding(f"to_dask: the graph for {title}", seconds, "s")
            for state in ("first", "again"):
                means = lazy.groupby("symbol")["close"].mean()
                seconds, found = timed(lambda means=means: means.compute(scheduler=client))
                yield Finding(f"to_dask: each symbol's mean of {title}, {state}", seconds, "s")
            seconds, expected = timed(lambda each=each: each.panel("close").mean())
            assert ((found - expected).abs() < 1e-6).sum() == len(market.symbols)
            yield Finding("The same from a panel, in one process", seconds, "s")
        replay = store.replay(market.days[-YEAR - 2], market.days[-3], calendar=CALENDAR)
        symbols, answers = market.symbols[:500].tolist(), []
        for where, cluster in (("in one process", None), ("on two workers", client)):
            seconds, picks = timed(
                lambda cluster=cluster: replay.map(
                    lambda day: day.bars(symbols).last(YEAR).panel().pct_change().std().idxmin(), cluster=cluster
                )
            )
            yield Finding(f"A replay of {len(picks)} decisions, {where}", seconds, "s")
            seconds, report = timed(lambda cluster=cluster: store.quality.validate(dry_run=True, cluster=cluster))
            yield Finding(f"The battery, {where}", seconds, "s")
            answers.append((picks, report.judged, report.findings["id"].tolist()))
        assert answers[0] == answers[1]


def _check(address: str | Path) -> float:
    with pit.connect(address, read_only=True) as store:
        seconds, found = timed(store.audit.verify)
    assert found.ok
    return seconds


def _load(url: str, file: Path, known_at: object) -> float:
    with pit.connect(url) as store:
        return timed(lambda: store.load.bars(file, source=SOURCE, calendar=CALENDAR, basis="raw", known_at=known_at))[0]


def _index(url: str) -> tuple[float, int]:
    with pit.connect(url, read_only=True) as store:
        return timed(store.index.build)[0], store.index.size()


def _sql_bytes(url: str) -> int:
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


@contextmanager
def _s3() -> Iterator[None]:
    """In a process of its own, so that it does not share the interpreter's lock with what is timed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, s3_server.__file__], **pipes) as server,
        s3_server.pointed_at(server.stdout.readline().strip()),
    ):
        yield


@contextmanager
def _cluster(folder: Path) -> Iterator[Client]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": None, "local_directory": folder}
    with LocalCluster(**local, **options) as cluster, Client(cluster, set_as_default=False) as client:
        client.run(lambda: os.environ.update(PIT_INDEX=str(folder / f"index-{os.getpid()}")))
        yield client
