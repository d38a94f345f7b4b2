from collections.abc import Callable, Iterator

import pytest
import typer
from postgres_server import Server, own_server

from pit.cli.app import app
from pit.cli.session import Session


@pytest.fixture(scope="session")
def server(server_url: str) -> Iterator[Server]:
    """Roles belong to a whole server, so they are made on one of these tests' own."""
    with own_server() as started:
        yield started


@pytest.fixture
def run(capsys: pytest.CaptureFixture) -> Callable[..., str]:
    """Runs a command line, and gives what it printed."""

    def run(*arguments: object) -> str:
        Session(typer.main.get_command(app)).run([str(each) for each in arguments])
        return capsys.readouterr().out

    return run
