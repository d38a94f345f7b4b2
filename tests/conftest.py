"""Fixtures shared by all tests: the real files, and fresh stores on both databases.

PIT_TEST_DATA    the folder of real vendor files (default: ../shared/data beside the checkout)
PIT_TEST_URL     a PostgreSQL server to make databases on (default: start a throwaway one)
PIT_TEST_STRICT  set to 1 to fail, not skip, the tests that lack either, or Chromium
PIT_TEST_BRIDGES set to 1 to fail, not skip, the tests that lack zipline or ArcticDB
"""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

import pytest
from postgres_server import NoPostgresError, fresh_database, postgres_server

import pit

CHECKOUT = Path(__file__).resolve().parent.parent
NO_POSTGRES = "PostgreSQL was skipped"
NO_REAL_FILES = "The real files were skipped"
NO_BROWSER = "The browser was skipped"
NO_BRIDGE = "A bridge was skipped"


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_store(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIT_INDEX", str(tmp_path_factory.mktemp("index")))
        patch.delenv("PIT_URL", raising=False)
        yield


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real vendor files."""
    folder = Path(os.environ.get("PIT_TEST_DATA") or CHECKOUT.parent / "shared" / "data").resolve()
    if not folder.is_dir():
        _skip_unless_strict(f"{NO_REAL_FILES}: {folder} does not exist; set PIT_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def chromium() -> str:
    """The browser's path."""
    return shutil.which("chromium") or _skip_unless_strict(f"{NO_BROWSER}: there is no chromium on PATH")


@pytest.fixture
def needs_zipline(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Its bundles go in a folder of the test's own."""
    _require_library("zipline")
    monkeypatch.setenv("ZIPLINE_ROOT", str(tmp_path / "zipline_root"))


@pytest.fixture(scope="session")
def needs_arcticdb() -> None:
    _require_library("arcticdb")


@pytest.fixture(scope="session")
def server_url() -> Iterator[str]:
    """A PostgreSQL server, started on first use; each pytest-xdist worker has its own."""
    try:
        with postgres_server() as address:
            yield address
    except NoPostgresError as error:
        _skip_unless_strict(f"{NO_POSTGRES}: {error}")


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def backend(request: pytest.FixtureRequest) -> str:
    """The database under test. `url`, `new_url` and `store` all follow it, so a test may mix them."""
    if request.param == "postgresql":
        request.getfixturevalue("server_url")  # skip now, not in the middle of a property test
    return request.param


@pytest.fixture
def url(request: pytest.FixtureRequest, backend: str, tmp_path: Path) -> Iterator[str]:
    """The address of a store that has not been created yet."""
    with _unused_address(request, backend, tmp_path) as address:
        yield address


@pytest.fixture(scope="session")
def new_url(
    request: pytest.FixtureRequest, backend: str, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[[], str]]:
    """Makes another such address at each call. Safe in Hypothesis tests and in fixtures of any scope."""
    with ExitStack() as made:
        yield lambda: made.enter_context(_unused_address(request, backend, tmp_path_factory.mktemp("store")))


@pytest.fixture
def store(url: str) -> Iterator["pit.Store"]:
    """A new empty store."""
    with closing(pit.connect(url, create=True)) as created:
        yield created


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Say what went untested: a count of skips alone is easily read as a pass."""
    reasons = Counter(
        report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", [])
    )
    for reason, count in reasons.items():
        if reason.startswith((NO_POSTGRES, NO_REAL_FILES, NO_BROWSER, NO_BRIDGE)):
            terminalreporter.write_line(f"{reason} ({count} not run)", yellow=True, bold=True)


def _unused_address(request: pytest.FixtureRequest, backend: str, folder: Path) -> AbstractContextManager[str]:
    if backend == "sqlite":
        return nullcontext(str(folder / "store.db"))
    return fresh_database(request.getfixturevalue("server_url"))


def _require_library(name: str) -> None:
    """These hold pandas back, so they have an environment and a switch of their own."""
    if find_spec(name) is None:
        _skip_unless_strict(f"{NO_BRIDGE}: the extra {name!r} is not installed", "PIT_TEST_BRIDGES")


def _skip_unless_strict(reason: str, switch: str = "PIT_TEST_STRICT") -> NoReturn:
    if os.environ.get(switch) == "1":
        pytest.fail(f"{reason} ({switch}=1 makes this a failure)", pytrace=False)
    pytest.skip(reason)
