"""Whether capture keeps up with 50,000 ticks a second: from a websocket in another process, and from a file."""

import json
import multiprocessing
import socket
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import pandas as pd
from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol

import pit
from benchmarks.parts.finding import Finding, Setting
from benchmarks.truth import WrongAnswerError
from pit.live.report import Captured

RATE, MARKETS, SECONDS = 50_000, 100, 20
BUDGET = 1e6 / RATE  # microseconds for each tick
BURSTS = 100  # a second
_STAMP = b"9" * 13
SYMBOLS = [f"C{number:03}USDT" for number in range(MARKETS)]


def measure(setting: Setting) -> Iterator[Finding]:
    seconds = max(round(SECONDS * min(setting.scale, 1)), 5)
    wall, cpu, behind = _stream(setting.folder("paced"), seconds, paced=True)
    yield Finding(f"Stream of {RATE:,} ticks a second: how far behind at its end", 1000 * behind, "ms", 500)
    yield Finding("The same: CPU time for each tick", cpu, "µs", BUDGET)
    wall, cpu, behind = _stream(setting.folder("flood"), seconds, paced=False)
    yield Finding("Stream as fast as it is read: time for each tick", wall, "µs", BUDGET)
    for count in (RATE * seconds // 10, RATE * seconds):
        yield Finding(f"File of {count:,} ticks: time for each", _file(setting.folder(str(count)), count), "µs", BUDGET)


def _stream(folder: Path, seconds: int, paced: bool) -> tuple[float, float, float]:
    """Each second's bars are committed, which is sixty times as often as by default."""
    context, count, stop = multiprocessing.get_context("spawn"), RATE * seconds, threading.Event()
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(theirs, seconds, paced), daemon=True)
    server.start()
    marks = {}

    def watch(report: Captured) -> None:
        if not report.ticks:
            marks["first"] = time.time(), time.process_time()
        if report.ticks >= count:
            marks.setdefault("last", (time.time(), time.process_time()))
        if report.ticks > count:
            stop.set()

    with pit.connect(folder / "store.db", create=True) as store:
        url, options = f"ws://127.0.0.1:{ours.recv()}", {"interval": "1s", "write_every": "1s", "duration": "3min"}
        report = store.live.capture("binance", SYMBOLS, url=url, stop=stop, progress=watch, **options)
        volume = store.as_of().bars(SYMBOLS).to_pandas()["volume"].sum()
    began = ours.recv()
    server.terminate()
    if volume != count or report.late:
        raise WrongAnswerError(f"{count:,} trades were sent, and the bars hold {volume:,}. {report.summary}")
    wall, cpu = (1e6 * (last - first) / count for first, last in zip(marks["first"], marks["last"], strict=True))
    return wall, cpu, marks["last"][0] - began - seconds


def _serve(pipe: Connection, seconds: int, paced: bool) -> None:
    """The frames are made beforehand, so that the server takes little of the machine."""
    frames = [_trade(SYMBOLS[at % MARKETS], at) for at in range(RATE // BURSTS)]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        pipe.send(listener.getsockname()[1])
        client, protocol = listener.accept()[0], ServerProtocol()
    protocol.receive_data(client.recv(1 << 16))
    protocol.send_response(protocol.accept(protocol.events_received()[0]))
    client.sendall(b"".join(protocol.data_to_send()))
    client.recv(1 << 16)
    client.sendall(Frame(Opcode.TEXT, b'{"result":null,"id":1}').serialize(mask=False))
    time.sleep(1.5)  # the bar in which a capture starts is not written
    began, burst = time.time(), b"".join(frames)
    for number in range(seconds * BURSTS):
        time.sleep(max(began + number / BURSTS - time.time(), 0) * paced)
        client.sendall(burst.replace(_STAMP, b"%d" % (time.time() * 1000)))
    pipe.send(began)
    time.sleep(4)  # one more tick finishes the last bar
    client.sendall(frames[0].replace(_STAMP, b"%d" % (time.time() * 1000)))
    time.sleep(60)


def _trade(symbol: str, number: int) -> bytes:
    trade = {
        "e": "trade",
        "E": int(_STAMP),
        "s": symbol,
        "t": 4_000_000_000 + number,
        "p": f"{84_000 + number / 7:.8f}",
    }
    trade |= {"q": "1.00000000", "T": int(_STAMP), "m": True, "M": True}
    return Frame(Opcode.TEXT, json.dumps(trade, separators=(",", ":")).encode()).serialize(mask=False)


def _file(folder: Path, count: int) -> float:
    random = np.random.default_rng(8)
    times = pd.Timestamp("2024-03-14") + pd.to_timedelta(np.sort(random.integers(0, 3_600_000, count)), "ms")
    bids = np.round(1.1 + random.normal(0, 1e-5, count).cumsum(), 5)
    ticks = pd.DataFrame({"time": times, "symbol": random.choice(SYMBOLS, count), "bid": bids})
    ticks.assign(ask=np.round(bids + 1e-4, 5)).to_csv(folder / "ticks.csv", index=False)
    with pit.connect(folder / "store.db", create=True) as store:
        began = time.perf_counter()
        report = store.live.replay(folder / "ticks.csv", source="desk", zone="UTC", whole=True)
        elapsed = time.perf_counter() - began
    if report.bars != ticks.groupby(["symbol", times.floor("min")]).ngroups:
        raise WrongAnswerError(f"The file gave the wrong number of bars. {report.summary}")
    return 1e6 * elapsed / count
