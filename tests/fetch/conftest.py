"""Every vendor's address is a local server, the clock is the test's, and nothing sleeps.

A test runs on PostgreSQL too if it asks for `backend`: do so where transactions or the storing of text play a part.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import local_vendors as local
import pandas as pd
import pytest
from pit.loaders.vendors import NAMES, client

import pit
from pit import times


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("empty") / "store.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(times, "now", Clock().now)
        pit.connect(str(path), create=True).close()
    return path


@pytest.fixture
def url(request: pytest.FixtureRequest, empty_store: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    if "backend" in request.fixturenames:
        return request.getfixturevalue("new_url")()
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "index"))  # the copies have one id
    return str(shutil.copy(empty_store, tmp_path))  # much quicker than migrating


class Clock:
    """It runs, from wherever it is set."""

    def __init__(self) -> None:
        self.set("2025-03-14T22:00Z")  # a Friday, after New York's close

    def set(self, moment: str) -> None:
        self._ahead = pd.Timestamp(moment).value // 1000 - time.time_ns() // 1000

    def now(self) -> int:
        return time.time_ns() // 1000 + self._ahead


@pytest.fixture(autouse=True)
def clock(monkeypatch: pytest.MonkeyPatch) -> Clock:
    monkeypatch.setattr(times, "now", (found := Clock()).now)
    return found


@pytest.fixture(autouse=True)
def slept(monkeypatch: pytest.MonkeyPatch) -> list[float]:
    """The pauses that clients took. This stands in for `sleep=`, which the command cannot be given."""
    pauses: list[float] = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=pauses.append, monotonic=time.monotonic))
    monkeypatch.setattr(client, "_next_turn", {})
    return pauses


@pytest.fixture(autouse=True)
def server(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[local.Server]:
    # It speaks plain HTTP, and every client would otherwise load a whole bundle of certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    keys = {"FRED_API_KEY": local.FRED_KEY, "IG_API_KEY": local.IG_KEY}
    keys |= {"IG_USERNAME": local.IG_USER, "IG_PASSWORD": local.IG_PASSWORD, "no_proxy": "*"}
    with closing(local.Server()) as started:
        for name, value in (keys | {f"PIT_{vendor.upper()}_URL": started.url for vendor in NAMES}).items():
            monkeypatch.setenv(name, value)
        yield started


@pytest.fixture
def elsewhere() -> Iterator[local.Server]:
    """Another origin."""
    with closing(local.Server()) as started:
        yield started


@pytest.fixture
def shares(server: local.Server) -> dict[str, local.Share]:
    server.routes["/v8/finance/chart/"] = yahoo = local.Yahoo({name: local.Share() for name in "ABC"})
    return yahoo.shares


@pytest.fixture
def binance(server: local.Server) -> local.Binance:
    server.routes["/api/v3/"] = played = local.Binance({"BTCUSDT": "2024-10-01", "ETHBTC": "2025-03-01"})
    return played


@pytest.fixture
def fred(server: local.Server) -> local.Fred:
    row = {"realtime_start": "2025-01-30", "realtime_end": "9999-12-31", "date": "2024-10-01", "value": "1.5"}
    server.routes["/fred/"] = played = local.Fred({"GDP": [row], "DFF": [row]})
    return played


@pytest.fixture
def ig(server: local.Server) -> local.Ig:
    server.routes |= dict.fromkeys(("/session", "/markets/", "/prices/"), played := local.Ig())
    return played
