from collections.abc import Iterator
from contextlib import closing

import pytest
from builders import D1, D2, D3, D4, D5, csv, load_actions, load_members

import pit


@pytest.fixture(scope="session")
def market(tmp_path_factory) -> Iterator[pit.Store]:
    """For tests in which the database plays no part."""
    yield from _filled(tmp_path_factory.mktemp("market") / "store.db")


@pytest.fixture(scope="session")
def each_market(new_url) -> Iterator[pit.Store]:
    """The same on each database."""
    yield from _filled(new_url())


def _filled(address) -> Iterator[pit.Store]:
    """Only to be read. A splits on D4, B's close of D2 is corrected on D4, OLD leaves on D3, and NEW comes on D5."""
    with closing(pit.connect(address, create=True)) as store:
        terms = {"source": "v", "basis": "raw", "calendar": "XNYS"}
        first = (f"A,{D1},100,10", f"A,{D2},102,10", f"B,{D1},50,5", f"B,{D2},510,5", f"OLD,{D1},7,")
        store.load.bars(csv("symbol,time,close,volume", "A,2023-12-29,90,10", *first), known_at=D2, **terms)
        later = (f"A,{D2},102,10", f"A,{D4},52,20", f"B,{D2},51,5")
        store.load.bars(csv("symbol,time,close,volume", *later), known_at=D4, **terms)
        store.load.bars(csv("symbol,time,close,volume", f"NEW,{D5},9,1"), known_at=D5, **terms)
        minutes = csv("time,close", f"{D1}T13:30Z,99", f"{D2}T19:55Z,102")
        store.load.bars(minutes, symbol="A", interval="5m", known_at=D2, **terms)
        load_actions(store, f"{D4},split,2", known_at=D4)
        store.load.actions(symbol=["B", "OLD", "NEW"], source="v", known_at=D5)
        load_members(store, ["A", "B", "OLD"], D1, effective=D1)
        load_members(store, ["A", "B"], D3, effective=D3, accept=True)
        gdp = csv("date,value,known_at", f"2024-01-01,1.5,{D1}", f"2024-01-01,1.7,{D4}")
        store.load.rates(gdp, series="GDP", source="fred")
        store.load.terms(csv("symbol,min_size", "A.CFD,0.5"), source="broker", known_at=D1)
        store.load.terms(csv("symbol,min_size", "A.CFD,2"), source="broker", known_at=D4)
        yield store
