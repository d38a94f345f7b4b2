"""Reading does not depend on the database, so these tests use SQLite alone."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pytest

import pit


@pytest.fixture(scope="session")
def backend() -> str:
    return "sqlite"


@pytest.fixture
def write(tmp_path: Path) -> Callable[..., Path]:
    def write(content: str | bytes, name: str = "AAPL.csv") -> Path:
        path = tmp_path / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def rows() -> Callable[..., list[tuple]]:
    """Some columns of a query as plain values: times as ISO text, and None for none."""

    def plain(value: object) -> object:
        if pd.isna(value):
            return None
        return value.isoformat().removesuffix("T00:00:00") if isinstance(value, pd.Timestamp) else value

    def rows(query, *columns: str) -> list[tuple]:
        return [tuple(map(plain, row)) for row in query.to_pandas()[list(columns)].itertuples(index=False)]

    return rows


@pytest.fixture
def bars(store: pit.Store, rows) -> Callable[..., list[tuple]]:
    """Loads bars, and reads them back as delivered."""

    def bars(data, *, read=("time", "close"), of="AAPL", **options) -> list[tuple]:
        store.load.bars(data, source="vendor", **options)
        return rows(store.as_of().bars(of).adjusted("delivered"), *read)

    return bars


@pytest.fixture
def refusal(store: pit.Store) -> Callable[..., str]:
    """The message of a load that must fail and store nothing."""

    def refusal(kind: str, data, **options) -> str:
        with pytest.raises(pit.InputError) as raised:
            getattr(store.load, kind)(data, source="vendor", **options)
        assert store.head == 0
        return str(raised.value)

    return refusal
