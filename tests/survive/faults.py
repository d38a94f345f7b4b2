"""Making one chosen statement of a commit fail, on each database, below anything that pit could notice."""

import select
import socket
import sqlite3
import struct
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import pytest
from postgres_server import Server
from sqlalchemy import make_url

_SOCKET = ".s.PGSQL.5432"


@dataclass
class Fault:
    """It strikes once: before its statement has run, or after that but before the answer."""

    when: str = "before"
    at: int | None = None  # the statement's position, or None for never
    then: Callable[[], object] = lambda: None
    seen: list[str] = field(default_factory=list)
    struck: str | None = None

    def arm(self, when: str, at: int | None) -> None:
        self.when, self.at, self.seen, self.struck = when, at, [], None

    def is_due(self, statement: str) -> bool:
        self.seen.append(statement)
        if due := len(self.seen) - 1 == self.at:
            self.struck = statement
        return due


@contextmanager
def failing_sqlite(url: str, error: Callable[[], BaseException]) -> Iterator[tuple[str, Fault]]:
    """The driver raises. With `when="undone"` it first rolls back, as SQLite itself may after an I/O error."""
    fault = Fault()

    def run(connection: sqlite3.Connection, statement: str, call: Callable[[], object]) -> object:
        if not fault.is_due(statement):
            return call()
        if fault.when == "after":
            call()
        elif fault.when == "undone":
            connection.rollback()
        raise error()

    class Cursor(sqlite3.Cursor):
        def execute(self, statement, *values):
            return run(self.connection, statement, partial(super().execute, statement, *values))

        def executemany(self, statement, values):
            return run(self.connection, statement, partial(super().executemany, statement, values))

    class Connection(sqlite3.Connection):
        def cursor(self):
            return super().cursor(Cursor)

        def execute(self, statement):
            return self.cursor().execute(statement)

        def commit(self):
            run(self, "COMMIT", super().commit)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Connection))
        yield url, fault


@contextmanager
def failing_postgres(url: str, server: Server) -> Iterator[tuple[str, Fault]]:
    """A relay in front of the test's own server cuts the connection. Gives the address that goes through it."""
    fault = Fault()
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/{_SOCKET}")
        listener.listen()

        def accept() -> None:
            with suppress(OSError):
                while True:
                    arguments = listener.accept()[0], str(server.home / _SOCKET), fault
                    threading.Thread(target=_relay, args=arguments, daemon=True).start()

        (acceptor := threading.Thread(target=accept, daemon=True)).start()
        try:
            yield make_url(url).update_query_dict({"host": folder}).render_as_string(), fault
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            acceptor.join(1)


def _relay(client: socket.socket, address: str, fault: Fault) -> None:
    with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError, struct.error):
        server.connect(address)
        server.sendall(_sized(client))  # the first message has no type
        statement = b""
        while True:
            if server in select.select([client, server], [], [])[0]:
                if not (answer := server.recv(1 << 16)):
                    return
                client.sendall(answer)
                continue
            kind = client.recv(1)
            message = kind + _sized(client)
            statement = message[5:] if kind in b"QP" else statement
            # A simple query, the end of a prepared one, or the end of a COPY's rows.
            if kind in b"QSc" and fault.is_due(statement.strip(b"\0").decode(errors="replace")):
                if fault.when == "after":
                    server.sendall(message)
                    server.recv(1)
                fault.then()
                return
            server.sendall(message)


def _sized(client: socket.socket) -> bytes:
    head = client.recv(4, socket.MSG_WAITALL)
    rest = struct.unpack("!i", head)[0] - 4
    return head + (client.recv(rest, socket.MSG_WAITALL) if rest else b"")
