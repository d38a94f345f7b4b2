import pytest
from builders import D1, D2, LATER, csv, load_actions, load_closes, load_members, load_symbols


@pytest.fixture
def filled(store):
    """Rows in every table. The last commit, 8, is a tag."""
    load_closes(store, {D1: 10, D2: 11}, calendar="XNYS")
    load_actions(store, f"{D2},dividend,1", known_at=D2)
    load_actions(store, f"{D2},dividend,2", known_at=LATER)
    load_members(store, ["A"], D1)
    with store.batch():
        load_symbols(store, f"1,A,{D1},")
        store.load.rates(csv("date,value", f"{D1},5"), series="R", source="v")
        store.load.terms(csv("symbol,min_size", "A.IP,1"), source="v")
        store.load.roots(csv("root,tick_size", "ES,0.25"), source="v")
        store.load.futures(csv("symbol,date,close,volume", f"ESU2024,{D1},5,1"), source="v")
        store.load.rolls(csv("root,date,contract", f"ES,{D1},ESU2024"), source="v")
        store.load.sessions(csv("date,status", f"{LATER},closed"), calendar="XNYS", source="v")
        store.load.forecasts(csv("symbol,value", "A,1"), model="m", inputs=store.as_of(D2).bars("A"))
        store.identity.match(csv("symbol,exchange", "A,NYSE"), source="v")
        store.identity.rename("A", "B", on=LATER)
    store.quality.validate()
    with store.batch():
        store.clean.drop("B", D1, reason="a test")
        store.quality.dismiss(store.quality.findings("B")["id"][0], reason="a test")
        store.quality.mark("ESU2024", "corrupt", reason="a test")
        store.quality.gate(store.as_of(D2), "A")
    store.tag("v1")
    return store
