import shutil
from collections.abc import Iterator

import pytest

import pit


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "store.db"
    with pit.connect(path, create=True) as store:
        store.define.calendar("XNYS")
    return path


@pytest.fixture
def local(_template, tmp_path, monkeypatch) -> Iterator[pit.Store]:
    """A store for tests in which the database plays no part."""
    monkeypatch.setenv("PIT_INDEX", str(tmp_path / "index"))
    with pit.connect(shutil.copy(_template, tmp_path)) as store:
        yield store
