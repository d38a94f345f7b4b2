"""IG's stream of ticks, through Lightstreamer's client."""

import threading
from math import nan
from typing import Any

from pit.loaders.vendors.ig import Ig
from pit.loaders.vendors.replies import Refusal
from pit.loaders.vendors.settings import Settings
from pit.loaders.vendors.stream import Connection, Stream, Tick

from pit.errors import InputError
from pit.extras import needing

with needing("live", "Capturing IG's stream"):
    from lightstreamer.client import ClientListener, LightstreamerClient, Subscription, SubscriptionListener

_FIELDS = ("UTM", "BID", "OFR")
_BROKEN = ("STALLED", "DISCONNECTED")  # the client would then try again by itself, and hide the gap


class IgStream(Stream):
    name = "ig"

    def __init__(self, symbols: list[str], url: str | None, quotes: bool) -> None:
        for epic in symbols:
            if " " in epic or ":" in epic:
                raise InputError(f"{epic!r} is not an epic. Give one such as CS.D.EURUSD.MINI.IP.")
        self.symbols = symbols
        self._rest = Ig(Settings(url, attempts=1))
        self._logging_in = threading.Lock()

    def listen(self, connection: Connection) -> None:
        with self._logging_in:
            login = self._rest.stream_login()
        client = LightstreamerClient(login.address, None)
        client.connectionDetails.setUser(login.account)
        client.connectionDetails.setPassword(login.password)
        session = _Session(connection, self._rest, len(self.symbols))
        client.addListener(session)
        for at, epic in enumerate(self.symbols):
            # PRICE items merge updates, and so can miss a high or a low. These do not.
            subscription = Subscription("DISTINCT", [f"CHART:{epic}:TICK"], list(_FIELDS))
            subscription.setRequestedSnapshot("no")
            subscription.addListener(_Market(session, at, epic))
            client.subscribe(subscription)
        if not connection.closing.is_set():
            client.connect()
            connection.closing.wait()
            client.disconnect()
        if session.failure is not None:
            raise session.failure

    def tick(self, arrived: int, message: Any) -> Tick | None:
        market, *values = message
        stamp, bid, ask = (float(value) if value else nan for value in values)
        return (market, stamp, arrived, bid, ask, nan, nan) if values[1] or values[2] else None

    def close(self) -> None:
        self._rest.wire.close()


class _Session(ClientListener):  # type: ignore[misc]
    def __init__(self, connection: Connection, rest: Ig, markets: int) -> None:
        self.connection, self._secrets, self.awaited = connection, rest.secrets, markets
        self.failure: Refusal | None = None

    def fail(self, reason: str, passing: bool = True) -> None:
        if not self.connection.closing.is_set():
            self.failure = Refusal(self._secrets.scrubbed_text(reason)[:400], passing=passing)
            self.connection.closing.set()

    def onStatusChange(self, status: str) -> None:
        if status.startswith(_BROKEN) and status != "DISCONNECTED":  # that one is followed by the server's reason
            self.fail(f"The connection to IG ended ({status}).")

    def onServerError(self, code: int, message: str) -> None:
        self.fail(f"IG ended the session (code {code}): {message}")


class _Market(SubscriptionListener):  # type: ignore[misc]
    def __init__(self, session: _Session, position: int, epic: str) -> None:
        self._session, self._connection, self._position, self._epic = session, session.connection, position, epic

    def onSubscription(self) -> None:
        self._session.awaited -= 1
        if not self._session.awaited:
            self._connection.subscribed = self._connection.now()

    def onItemUpdate(self, update: Any) -> None:
        if not self._connection.closing.is_set():
            self._connection.messages.append((self._connection.now(), (self._position, *map(update.getValue, _FIELDS))))

    def onSubscriptionError(self, code: int, message: str) -> None:
        reason = f"IG refused {self._epic} (code {code}): {message}. Check the epic, and that the account may see it."
        self._session.fail(reason, passing=False)

    def onItemLostUpdates(self, name: str, position: int, count: int) -> None:
        self._session.fail(f"IG left out {count} ticks of {self._epic}.")

    def onUnsubscription(self) -> None:
        self._session.fail(f"IG ended the subscription to {self._epic}.")
