from collections.abc import Callable, Iterator

import pytest
import typer
from postgres_server import Server, own_server

from pit.cli import operate
from pit.cli.session import Session
from pit.cli.wiring import add_commands


@pytest.fixture(scope="session")
def server(server_url: str) -> Iterator[Server]:
    """Roles belong to a whole server, so they are made on one of these tests' own."""
    with own_server() as started:
        yield started


@pytest.fixture
def run(capsys: pytest.CaptureFixture) -> Callable[..., str]:
    """Runs a command line, and gives what it printed."""
    app = typer.Typer()
    add_commands(app, operate.copy, operate.roles)

    def run(*arguments: object) -> str:
        Session(typer.main.get_command(app)).run([str(each) for each in arguments])
        return capsys.readouterr().out

    return run
