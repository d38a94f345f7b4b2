"""`pit serve` in a process of its own: what HTTP adds to a read, large replies, and the console's pages."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, repeat
from pathlib import Path
from statistics import median

import pandas as pd
import pyarrow as pa

from benchmarks.market import YEAR, Market
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.systems.pit_store import LEDGER, SOURCE, Pit
from benchmarks.timing import checked_then_timed, timed
from benchmarks.truth import WrongAnswerError

INSTRUMENTS, COMMITS = 3000, 10_000
MINUTE = pd.Timedelta(minutes=1)
OVERHEAD_MS, PAGE_MS = 3, 500


def measure(setting: Setting) -> Iterator[Finding]:
    market, folder = Market(setting.instruments(INSTRUMENTS), 1, history=20 * YEAR), setting.folder("http")
    with closing(Pit(folder, market)) as system:
        store = system.store
        system.load_history(market.backfill_day)
        system.deliver(market.daily(market.last_day))
        symbols = store.as_of().instruments().to_pandas()["symbol"].tolist()
        for name, members in (("all", symbols), ("some", symbols[::6])):
            store.load.members(members, universe=name, source=SOURCE, effective="1990-01-01", known_at="1990-01-01")
        store.quality.validate()
        for minute in pd.date_range("2024-01-01", periods=setting.instruments(COMMITS), freq="min", tz="UTC"):
            bar, known_at = f"time,close\n{minute.isoformat()},{minute.minute + 1}\n".encode(), minute + 2 * MINUTE
            store.load.bars(bar, source="stream", symbol="LIVE", interval="1m", basis="raw", known_at=known_at)
        latest = store.as_of().bars(symbols).coverage().sort_values("bars")
        end, longest = latest["last"].max().date(), latest["symbol"].tail(50).tolist()
        with serving(folder / LEDGER) as (connection, process):
            yield from _reads(setting, store, connection, longest, end)
            yield from _pages(setting, connection, longest, end, system.head)
            yield from _stream(connection, process, int(latest["bars"].sum()))


def _reads(setting: Setting, store, connection: HTTPConnection, symbols: list[str], end) -> Iterator[Finding]:
    def query(symbol: str):
        return store.as_of().bars(symbol).between(None, end)

    def check(count: Callable[[str], int]) -> Callable[[bytes, str], None]:
        def checked(body: bytes, symbol: str) -> None:
            is_arrow = body[0] == 255
            found = len(pa.ipc.open_stream(body).read_all()) if is_arrow else len(re.findall(rb"\n\{?\S", body))
            if not 0 <= found - count(symbol) <= 2:  # JSON has two closing lines
                raise WrongAnswerError(f"A reply for {symbol} had {found} rows.")

        return checked

    def times(address: str, count: Callable[[str], int]) -> list[float]:
        def ask(symbol: str) -> bytes:
            return get(connection, f"/api/bars?end={end}&{address.format(symbol)}")

        return checked_then_timed(ask, check(count), cycle(symbols), setting.effort)

    direct = setting.effort.take(timed(lambda each: query(each).last(5).to_arrow(), each)[0] for each in cycle(symbols))
    yield median_time("Five bars, in Python", direct)
    limit = 1000 * median(direct) + OVERHEAD_MS
    yield median_time("Five bars, as JSON over HTTP", times("symbols={}&last=5", lambda _: 5), limit)
    for form in ("JSON", "CSV", "Arrow"):
        one = times(f"symbols={{}}&format={form.lower()}", lambda symbol: len(query(symbol).to_arrow()))
        yield median_time(f"One instrument, 20 years, as {form}", one)
    for form in ("JSON", "Arrow"):
        panel = times(f"universe=some&last=252&panel=close&format={form.lower()}", lambda _: 252)
        yield median_time(f"Closes of a sixth of the instruments x 252 days, as {form}", panel)
    refusals = (timed(get, connection, "/api/bars?universe=all", 413)[0] for _ in repeat(None))
    if setting.scale >= 0.2:  # a smaller market fits in one reply
        yield median_time("Refusing every bar as JSON", setting.effort.take(refusals))


def _pages(setting: Setting, connection: HTTPConnection, symbols: list[str], end, delivered: int) -> Iterator[Finding]:
    pages = {
        "a move of the slider": f"/instrument?symbol={{}}&as_of={end}",
        "20 years of bars": "/instrument?symbol={}&last=6000",
        "minute bars that came one at a time": "/instrument?symbol=LIVE",
        "a trace": f"/trace?symbol={{}}&time={end}",
        "a search of the catalog": "/catalog?q={}",
        "the review queue": "/review",
        "a day's changes, once worked out": f"/changes?since={delivered - 1}&until={delivered}",
        "the ledger": "/ledger",
        "health, with its report kept": "/",
    }
    for title in [each for each in pages if ", " in each]:  # the server keeps these
        seconds = timed(get, connection, pages[title])[0]
        yield median_time(f"The console: {title.partition(',')[0]}, the first time", [seconds])
    for title, address in pages.items():
        addresses = (address.format(symbol) for symbol in cycle(symbols))
        seconds = checked_then_timed(lambda each: get(connection, each), _check_page, addresses, setting.effort)
        yield median_time(f"The console: {title}", seconds, PAGE_MS)


def _check_page(body: bytes, address: str) -> None:
    if b"<table" not in body and b"data-chart" not in body and b'class="tiles"' not in body:
        raise WrongAnswerError(f"{address} showed no table, chart or counts.")


def _stream(connection: HTTPConnection, process: int, bars: int) -> Iterator[Finding]:
    before, most = _heap(process), 0

    def read() -> int:
        nonlocal most
        connection.request("GET", "/api/bars?universe=all&format=arrow")
        reply, count = connection.getresponse(), 0
        for batch in pa.ipc.open_stream(reply):
            count, most = count + len(batch), max(most, _heap(process))
        return count

    seconds, count = timed(read)
    if count != bars:
        raise WrongAnswerError(f"The stream had {count:,} bars, not {bars:,}.")
    yield Finding(f"Streaming {count:,} bars as Arrow", seconds, "s")
    yield Finding("The growth of the server's heap meanwhile", max(0, most - before) / 1e6, "MB", 200)


def _heap(process: int) -> int:
    return 1024 * int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1])


def get(connection: HTTPConnection, address: str, status: int = 200) -> bytes:
    connection.request("GET", address)
    reply = connection.getresponse()
    body = reply.read()
    if reply.status != status:
        raise WrongAnswerError(f"{address} gave {reply.status}: {body[:300]!r}")
    return body


@contextmanager
def serving(file: Path) -> Iterator[tuple[HTTPConnection, int]]:
    command = [sys.executable, "-m", "pit", "serve", "--store", file, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PIT_TOKEN": ""}) as process:
        try:
            port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                yield connection, process.pid
        finally:
            process.terminate()
