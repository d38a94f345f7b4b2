"""`pit serve`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pit.cli.session import Session
from pit.cli.text import say
from pit.extras import needing
from pit.reads.options import option


def serve(
    session: Session,
    port: Annotated[int, typer.Option("--port", metavar="PORT", min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, option("--host", "ADDRESS", "Where to listen. Any but loopback needs a token.")] = "127.0.0.1",
    token_file: Annotated[
        Path | None, option("--token-file", "FILE", "Holds the token that requests must carry. Default: PIT_TOKEN.")
    ] = None,
    max_rows: Annotated[
        int, typer.Option("--max-rows", metavar="COUNT", min=1, help="The most rows in a reply of JSON or CSV.")
    ] = 1_000_000,
) -> None:
    """Serve the console and a read-only HTTP API.

    It runs until Ctrl-C, and sees new commits as they are made.

    pit serve --port 8000
    """
    with needing("serve", "Serving"):
        from pit.web import server

    token = token_file.read_text(errors="replace").strip() if token_file else os.environ.get("PIT_TOKEN") or None

    def ready(address: str) -> None:
        say(f"The console is at {address}/ and the API at {address}/api. Ctrl-C stops it.")
        if token is not None:
            say("Requests need the token. In a browser, give any name, and the token as the password.")
        sys.stdout.flush()

    with session.reading() as store, suppress(KeyboardInterrupt):
        server.serve(store, host, port, token, max_rows, ready)
