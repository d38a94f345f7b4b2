from pathlib import Path

import pytest
from cli_running import fill_store, ok


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty(url: str, monkeypatch: pytest.MonkeyPatch) -> None:
    """PIT_URL names a new store, on each database."""
    monkeypatch.setenv("PIT_URL", url)
    ok("init")


@pytest.fixture
def filled(empty: None) -> None:
    fill_store()


@pytest.fixture
def local(monkeypatch: pytest.MonkeyPatch) -> None:
    """As `filled`, for tests in which the database plays no part."""
    monkeypatch.setenv("PIT_URL", "market.db")
    ok("init")
    fill_store()
