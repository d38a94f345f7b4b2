"""Alerts and vendors' requests go to a local server. A test runs on PostgreSQL too if it asks for `backend`."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from fetch import local_vendors as local
from pit.loaders.vendors import NAMES
from running_jobs import SECRET, Clock

import pit
from pit.jobs.catalogue import KINDS


@pytest.fixture(scope="session")
def unused_store(tmp_path_factory: pytest.TempPathFactory) -> Path:
    pit.connect(path := tmp_path_factory.mktemp("unused") / "store.db", create=True).close()
    return path


@pytest.fixture
def url(request: pytest.FixtureRequest, unused_store: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PIT_JOBS", raising=False)
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "index"))  # the copies have one id
    if "backend" in request.fixturenames and request.getfixturevalue("backend") == "postgresql":
        return request.getfixturevalue("new_url")()
    return str(shutil.copy(unused_store, tmp_path))  # much quicker than migrating


@pytest.fixture(autouse=True)
def server(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[local.Server]:
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)  # a client would load the whole bundle
    with closing(local.Server()) as started:
        started.play("/alerts", {})
        variables = {f"PIT_{vendor.upper()}_URL": started.url for vendor in NAMES}
        variables |= {"no_proxy": "*", "SSL_CERT_DIR": str(tmp_path)}
        variables["PIT_SECRET_ALERTS"] = f"{started.url.replace('http://', f'json://me:{SECRET}@')}/alerts/{SECRET}"
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield started


@pytest.fixture
def heard(server: local.Server) -> Callable[[], list[str]]:
    """The lines of the alerts that came since it was last called, without their times."""

    def lines() -> list[str]:
        alerts = [json.loads(each.body) for each in server.asked if each.path.startswith("/alerts")]
        server.asked.clear()
        return [line.partition("UTC: ")[2] or line for each in alerts for line in each["message"].splitlines()]

    return lines


@pytest.fixture
def clock() -> Clock:
    return Clock()


@pytest.fixture
def stand_in(monkeypatch: pytest.MonkeyPatch) -> Callable[[Callable[..., object]], None]:
    """Makes the job `prices` do something else."""
    return lambda work: monkeypatch.setitem(KINDS, "prices", replace(KINDS["prices"], work=work))
