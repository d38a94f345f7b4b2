import random
from collections.abc import Iterator

import pytest
from nights import SEED
from postgres_server import Server, fresh_database, own_server


@pytest.fixture
def chance(request: pytest.FixtureRequest) -> random.Random:
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture
def server_database(server: Server) -> Iterator[str]:
    """A database on the server that tests may stop."""
    with fresh_database(server.url) as url:
        yield url


@pytest.fixture(scope="session")
def server(server_url: str) -> Iterator[Server]:
    with own_server() as started:
        yield started
