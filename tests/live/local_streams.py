"""Streams on the loopback address, and a capture that a test steps through."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl

import pandas as pd
from pit.loaders.vendors.stream import Connection
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from pit import times

DAY = "2025-03-14"  # a Friday


def moment(written):
    """A time of day is on DAY."""
    return pd.Timestamp(written if "T" in written else f"{DAY}T{written}Z")


def until(condition):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return found


class Clock:
    def __init__(self, written):
        self.set(written)

    def set(self, written):
        self._now = moment(written).value // 1000

    def now(self):
        return self._now

    def __call__(self):
        return times.to_datetime(self._now)


class _Server:
    def __init__(self, **options):
        self.connections, self.attempts, self.refusal = [], 0, None
        self._server = serve(self._handle, "127.0.0.1", 0, process_request=self._greet, close_timeout=0.1, **options)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _greet(self, connection, request):
        self.attempts += 1
        return None if self.refusal is None else connection.respond(self.refusal, "No")

    def _handle(self, connection):
        with suppress(ConnectionClosed):
            for message in connection:
                self._answer(connection, message)

    def send(self, message):
        self.connections[-1].send(message)

    def drop(self):
        self.connections[-1].socket.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._server.shutdown()


class BinanceServer(_Server):
    def __init__(self):
        super().__init__()
        self.streams = []

    def _answer(self, connection, message):
        asked = json.loads(message)
        assert (connection.request.path, asked["method"]) == ("/ws", "SUBSCRIBE")
        self.streams += asked["params"]
        self.connections.append(connection)
        connection.send(json.dumps({"result": None, "id": asked["id"]}))

    def tick(self, *values, **more):
        self.send(trade(*values, **more))


def trade(stamp, price, symbol="BTCUSDT", size=1):
    return json.dumps({"e": "trade", "E": stamp, "s": symbol, "t": 1, "p": str(price), "q": str(size), "T": stamp})


class LightstreamerServer(_Server):
    """As much of the protocol, TLCP, as a client needs to subscribe."""

    def __init__(self):
        super().__init__(select_subprotocol=lambda _, offered: offered[0])
        self.logins, self.items = [], {}

    def _answer(self, connection, message):
        kind, *lines = message.split("\r\n")
        if kind == "wsok":
            connection.send("WSOK\r\n")
        for asked in (dict(parse_qsl(line)) for line in lines if line):
            if kind == "create_session":
                self.logins.append((asked["LS_user"], asked["LS_password"]))
                self.connections.append(connection)
                connection.send(f"CONOK,S{len(self.logins)},50000,60000,*\r\n")
            elif asked.get("LS_op") == "add" and "UNKNOWN" in asked["LS_group"]:
                connection.send(f"REQERR,{asked['LS_reqId']},21,Incorrect instrument for {self.logins[-1][1]}\r\n")
            elif asked.get("LS_op") == "add":
                assert (asked["LS_mode"], asked["LS_schema"]) == ("DISTINCT", "UTM BID OFR")
                self.items[asked["LS_group"]] = asked["LS_subId"]
                connection.send(f"REQOK,{asked['LS_reqId']}\r\nSUBOK,{asked['LS_subId']},1,3\r\n")

    def tick(self, stamp, bid, ask, symbol="CS.D.EURUSD.MINI.IP"):
        self.send(f"U,{self.items[f'CHART:{symbol}:TICK']},1,{stamp}|{bid}|{ask}\r\n")


def _subscribed():
    return [
        each.subscribed for each in threading.enumerate() if isinstance(each, Connection) and not each.closing.is_set()
    ]


class Running:
    def __init__(self, store, server, clock):
        self.store, self.server, self.clock = store, server, clock
        self.report, self.steps, self.future = None, 0, None

    def note(self, report):
        self.report, self.steps = report, self.steps + 1

    def until(self, condition):
        def has_happened():
            if self.future.done():
                self.future.result()
            return condition()

        return until(has_happened)

    def at(self, written):
        """Set the clock, and let the capture see it."""
        self.clock.set(written)
        steps = self.steps
        self.until(lambda: self.steps >= steps + 3)

    def connected(self, count):
        """Wait until the server has had so many connections, and the capture has heard that it is subscribed."""
        self.until(lambda: len(self.server.connections) == count)
        self.until(lambda: any(heard := _subscribed()) and all(heard))

    def tick(self, written, *values, stamp=None, **more):
        before = self.report.ticks
        self.clock.set(written)
        self.server.tick(moment(stamp or written).value // 10**6, *values, **more)
        self.until(lambda: self.report.ticks > before)

    def beat(self, written):
        """Binance's heartbeat is not counted, so a message that is follows it."""
        before = self.report.unreadable
        self.clock.set(written)
        self.server.send(json.dumps({"e": "24hrMiniTicker", "E": moment(written).value // 10**6, "s": "BTCUSDT"}))
        self.server.send("<unreadable>")
        self.until(lambda: self.report.unreadable > before)

    def written(self, count):
        self.until(lambda: self.report.bars + self.report.held >= count)


@contextmanager
def capturing(store, server, clock, vendor="binance", symbols="BTCUSDT", connects=True, **options):
    running, stop, before = Running(store, server, clock), threading.Event(), len(server.connections)
    options = {"pulse": "2ms", "write_every": "0s", "clock": clock, "stop": stop, "progress": running.note} | options
    if options.setdefault("interval", "1m") is None:  # the default
        del options["interval"]
    with ThreadPoolExecutor(1) as pool:
        running.future = pool.submit(store.live.capture, vendor, symbols, **options)
        try:
            running.until(lambda: running.report)
            if connects:
                running.connected(before + 1)
            yield running
        finally:
            stop.set()
        running.report = running.future.result()


def stored(store, fields="close", symbol="BTCUSDT", **choice):
    """By time of day."""
    bars = store.as_of().bars(symbol, **choice).quietly()
    return dict(zip(bars["time"].dt.strftime("%H:%M"), bars[fields].to_numpy().tolist(), strict=True))
