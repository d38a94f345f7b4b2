"""Listening for requests."""

import errno
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from pit.errors import InputError
from pit.store import Store
from pit.web.app import create_app
from pit.web.guard import is_loopback

_GRACE_SECONDS = 3  # for replies that are under way at Ctrl-C
_LONGEST_HEAD = 1 << 20  # well past the guard's limit, whose refusal is clearer


def serve(store: Store, host: str, port: int, token: str | None, max_rows: int, ready: Callable[[str], None]) -> None:
    """Until a signal comes. `ready` is given the address, once requests can be made."""
    if token is None and not is_loopback(host):
        raise InputError(
            f"On {host!r}, other machines could read the whole store. Set PIT_TOKEN or give --token-file; "
            "`openssl rand -hex 24` makes a token."
        )
    app = create_app(store, token=token, max_rows=max_rows)
    with listening(host, port) as listener:
        ready(address_of(listener))
        server_of(app).run([listener])


def server_of(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http="h11",
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            h11_max_incomplete_event_size=_LONGEST_HEAD,
        )
    )


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Give another with --port, or --port 0 for any free one."
            ) from None
        raise InputError(
            f"Cannot listen on {host!r}, port {port}: {error.strerror}. Check --host and --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a body waits 40 ms behind its headers
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
