"""Binance's spot stream: trades, and the best bid and ask."""

import asyncio
import json
import logging
import os
from math import nan
from typing import Any
from urllib.parse import urlsplit

from pit.loaders.vendors.binance import Binance
from pit.loaders.vendors.replies import Refusal
from pit.loaders.vendors.stream import BEAT, Connection, Stream, Tick

from pit.errors import InputError
from pit.extras import needing

with needing("live", "Capturing Binance's stream"):
    from websockets.asyncio.client import ClientConnection, connect
    from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
    from websockets.uri import parse_uri

_USUAL_URL, _VARIABLE = "wss://stream.binance.com:9443", "PIT_BINANCE_STREAM_URL"
_HEARTBEAT = "btcusdt@miniTicker"  # each second, so that a quiet pair is not taken for a stalled feed
_MOST_STREAMS = 1023  # of one connection, besides that
_STREAMS_AT_ONCE, _BETWEEN_REQUESTS = 200, 0.3  # it drops a client that sends over five messages a second
_SHUT_OUT = (401, 403, 404, 451)
_SILENT = logging.Logger("websockets", logging.CRITICAL + 1)  # the library's own would show an address's password
_decode = json.JSONDecoder().raw_decode


class BinanceStream(Stream):
    name, calendar, basis = "binance", "24/7", "raw"

    def __init__(self, symbols: list[str], url: str | None, quotes: bool) -> None:
        self.symbols = list(dict.fromkeys(map(Binance.spelled, symbols)))
        self.quoted = quotes
        self._markets = {symbol: at for at, symbol in enumerate(self.symbols)}
        kinds = ("trade", "bookTicker") if quotes else ("trade",)
        self._streams = [f"{symbol.lower()}@{kind}" for symbol in self.symbols for kind in kinds]
        if len(self._streams) > _MOST_STREAMS:
            raise InputError(
                f"{len(self.symbols):,} pairs need {len(self._streams):,} streams, and a connection has room for "
                f"{_MOST_STREAMS:,}. Divide them among several captures."
            )
        self._streams.append(_HEARTBEAT)
        try:
            base = urlsplit(url or os.environ.get(_VARIABLE) or _USUAL_URL)
            self._url = base._replace(path=base.path.rstrip("/").removesuffix("/ws") + "/ws").geturl()
            self._host = parse_uri(self._url).host
        except (InvalidURI, ValueError):
            what = "url=" if url else _VARIABLE
            raise InputError(f"{what} is not a stream's address. Give one that starts with wss:// or ws://.") from None

    def listen(self, connection: Connection) -> None:
        try:
            asyncio.run(self._listen(connection))
        except InvalidStatus as error:
            status, wait = error.response.status_code, "".join(error.response.headers.get_all("Retry-After")[:1])
            raise Refusal(
                f"{self._host} refused the connection: HTTP {status}.",
                passing=status not in _SHUT_OUT,
                wait=int(wait) if wait.isdecimal() else None,
            ) from None
        except (OSError, WebSocketException) as error:
            raise Refusal(f"The connection to {self._host} ended ({type(error).__name__}).", passing=True) from None

    def tick(self, arrived: int, message: Any) -> Tick | None:
        said = _decode(message)[0]
        if "p" in said:
            return self._markets[said["s"]], float(said["T"]), arrived, nan, nan, float(said["p"]), float(said["q"])
        if "b" in said:  # a quote has no stamp, and an empty side of the book is zero
            return self._markets[said["s"]], nan, arrived, float(said["b"]) or nan, float(said["a"]) or nan, nan, nan
        return (BEAT, float(said["E"]), arrived, nan, nan, nan, nan) if "E" in said else None

    def close(self) -> None:
        pass

    async def _listen(self, connection: Connection) -> None:
        # The library answers Binance's pings, and ends a connection that does not answer its own.
        async with connect(self._url, compression=None, max_queue=4096, close_timeout=1, logger=_SILENT) as socket:
            reading = asyncio.create_task(self._read(socket, connection))
            while not reading.done() and not connection.closing.is_set():
                await asyncio.wait([reading], timeout=0.02)
            if reading.done():
                reading.result()
            reading.cancel()

    async def _read(self, socket: ClientConnection, connection: Connection) -> None:
        queue, now, receive = connection.messages.append, connection.now, socket.recv
        for at in range(0, len(self._streams), _STREAMS_AT_ONCE):
            await asyncio.sleep(_BETWEEN_REQUESTS if at else 0)
            streams = self._streams[at : at + _STREAMS_AT_ONCE]
            await socket.send(json.dumps({"method": "SUBSCRIBE", "params": streams, "id": at + 1}))
            while '"result"' not in (message := await receive(True)):
                if '"msg"' in message:
                    raise Refusal(f"Binance refused the subscription: {message:.300}")
                queue((now(), message))
        connection.subscribed = now()
        while True:
            message = await receive(True)
            queue((now(), message))
