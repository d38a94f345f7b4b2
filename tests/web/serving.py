"""A real server on a free port of loopback, and stores to serve."""

import threading
from contextlib import contextmanager

import httpx

from pit.web import server
from pit.web.app import create_app

TOKEN = "a-token-for-these-tests"
MARKUP = '<img src=x onerror="document.title=1">'
AWKWARD = ["BRK/B", "^GSPC", "EUR/USD", "BRK B", "A&B=1#?", "Ørsted", "トヨタ", "A,B"]


@contextmanager
def serving(store, **options):
    with server.listening("127.0.0.1", 0) as listener:
        running = server.server_of(create_app(store, **options))
        thread = threading.Thread(target=running.run, args=([listener],))
        address = server.address_of(listener)
        thread.start()
        try:
            with httpx.Client(
                base_url=address, trust_env=False, verify=False, timeout=60
            ) as client:  # no TLS to set up
                yield client
        finally:
            running.should_exit = True
            thread.join()


def rows(client, name, /, **parameters):
    reply = client.get(f"/api/{name}", params=parameters)
    assert reply.status_code == 200, reply.text
    return reply.json()["rows"]


def column(client, name, wanted, /, **parameters):
    return [row[wanted] for row in rows(client, name, **parameters)]
