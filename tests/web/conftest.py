import warnings

import pandas as pd
import pytest
from serving import AWKWARD, MARKUP, serving

import pit
from pit import demo as vendor


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    with pit.connect(home / "demo.db", create=True) as store:
        vendor.deliver(store, home / "files")
        vendor.carry_on(store, home / "files")
    return home / "demo.db"


@pytest.fixture(scope="session")
def demo_store(demo_file):
    with pit.connect(demo_file, read_only=True) as store:
        yield store


@pytest.fixture(scope="module")
def demo(demo_store):
    """A client of the demo store's server."""
    with serving(demo_store) as client:
        yield client


@pytest.fixture(scope="session")
def awkward_store(tmp_path_factory):
    """Tickers that mean something in an address, and a vendor whose every text is markup or a formula."""
    with pit.connect(tmp_path_factory.mktemp("awkward") / "store.db", create=True) as store:
        symbols = [*AWKWARD, MARKUP, "=1+1"]
        bars = pd.DataFrame({"symbol": symbols, "time": "2024-06-03", "close": range(1, len(symbols) + 1)})
        said = {"source": MARKUP, "known_at": "2024-06-03"}
        with warnings.catch_warnings(action="ignore", category=pit.PitWarning), store.batch(note=MARKUP, author=MARKUP):
            store.load.bars(bars.to_csv(index=False).encode(), basis="raw", **said)
            store.load.instruments(pd.DataFrame({"symbol": [MARKUP, "=1+1"], "name": [MARKUP, "@SUM(A1)"]}), **said)
            store.load.members(pd.DataFrame({"symbol": [MARKUP]}), universe=MARKUP, effective="2024-06-03", **said)
            store.load.rates(b"date,value\n2024-06-01,5\n", series=MARKUP, **said)
        store.quality.mark(MARKUP, "corrupt", reason=f"`{MARKUP}`")
        yield store


@pytest.fixture(scope="module")
def awkward(awkward_store):
    with serving(awkward_store) as client:
        yield client
