"""Every vendor's address is a local server, and the clock is the test's.

A test runs on PostgreSQL too if it asks for `backend`.
"""

import shutil
from contextlib import closing

import pytest
from fetch import local_vendors
from local_streams import BinanceServer, Clock
from pit.loaders.vendors import NAMES, client

import pit
from pit import times


@pytest.fixture(scope="session")
def blank_store(tmp_path_factory):
    """With its calendars recorded, which is slow."""
    path = tmp_path_factory.mktemp("blank") / "store.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(times, "now", Clock("2025-01-01T00:00Z").now)
        with pit.connect(str(path), create=True) as store:
            for name in ("24/7", "FX", "XNYS"):
                store.define.calendar(name)
    return path


@pytest.fixture
def url(request, blank_store, tmp_path, monkeypatch):
    if "backend" in request.fixturenames:
        return request.getfixturevalue("new_url")()
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "index"))  # the copies have one id
    return str(shutil.copy(blank_store, tmp_path))


@pytest.fixture
def clock(monkeypatch):
    """It stands still until it is set. It is the store's clock too."""
    monkeypatch.setattr(times, "now", (found := Clock("2025-03-14T09:59:50Z")).now)
    return found


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.setattr(client.Client, "_sleep", lambda *_: None)
    keys = {"IG_API_KEY": local_vendors.IG_KEY, "IG_USERNAME": local_vendors.IG_USER}
    keys |= {"IG_PASSWORD": local_vendors.IG_PASSWORD, "no_proxy": "*"}
    with closing(local_vendors.Server()) as started:
        keys |= {f"PIT_{vendor.upper()}_URL": started.url for vendor in NAMES}
        for name, value in (keys | {"PIT_BINANCE_STREAM_URL": started.url.replace("http", "ws")}).items():
            monkeypatch.setenv(name, value)
        yield started


@pytest.fixture
def binance(server, monkeypatch):
    with closing(BinanceServer()) as started:
        monkeypatch.setenv("PIT_BINANCE_STREAM_URL", started.url)
        yield started
