import pandas as pd
import pytest
from builders import D1, D2, D3, LATER, closes, csv, load_actions, load_closes, load_members

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")


def hourly(store, *stamps, symbol="A", **options):
    rows = csv("time,close", *(f"{D1}T{stamp},{at}" for at, stamp in enumerate(stamps, 1)))
    return store.load.bars(
        rows, symbol=symbol, **{"source": "v", "interval": "1h", "basis": "raw", "known_at": D2} | options
    )


def starts(view, symbol="A"):
    return view.bars(symbol).adjusted("none").to_pandas()["time"].dt.strftime("%H:%M").tolist()


def test_bars_stamped_at_their_end_are_read_by_their_start(store):
    hourly(store, "15:00Z", "16:00Z")
    hourly(store, "15:00Z", symbol="B")
    before = store.as_of(f"{D1}T16:00Z")
    store.declare(source="v", symbol="A", interval="1h", stamp="end")
    after = store.as_of(f"{D1}T16:00Z")
    assert (starts(before), starts(after), starts(after, "B")) == (["15:00"], ["14:00", "15:00"], ["15:00"])
    assert store.audit.trace("A", f"{D1}T14:00Z").revisions["line"].tolist() == [2]
    assert hourly(store, "15:00Z", "17:00Z", known_at=D3, complete=True).withdrawn == 1
    assert starts(store.as_of()) == ["14:00", "16:00"]


def test_a_zone_puts_right_only_times_that_were_written_without_one(store):
    hourly(store, "10:00", zone="UTC")
    hourly(store, "18:00Z", zone="UTC")
    store.declare(source="v", symbol="A", zone="America/New_York")
    hourly(store, "11:00")
    assert starts(store.as_of()) == ["14:00", "15:00", "18:00"]
    with pytest.raises(pit.InputError, match="none was declared for B"):
        hourly(store, "11:00", symbol="B")


def test_an_inverted_quote_swaps_its_sides(store):
    store.load.bars(csv("time,high,low,close,bid,ask,volume", f"{D1},5,2,4,4,5,7"), symbol="A", source="v")
    store.declare(source="v", symbol="A", quote="inverted", basis="n/a")
    bars = store.as_of().bars("A")
    assert bars.to_pandas().iloc[0][["high", "low", "close", "bid", "ask", "volume"]].tolist() == [
        0.5,
        0.2,
        0.25,
        0.2,
        0.25,
        7,
    ]
    assert (bars.panel("high").iloc[0, 0], closes(store.as_of(), mode="delivered")) == (0.5, [4])
    assert bars.coverage()["actions"].tolist() == ["not applicable"]


def test_a_unit_scales_prices_and_leaves_a_dividends_factor(store):
    load_closes(store, {D1: 500, D2: 490})
    load_actions(store, f"{D2},dividend,10")
    store.declare(source="v", symbol="A", unit=0.01)
    assert closes(store.as_of()) == pytest.approx([4.9, 4.9])
    assert store.replay(D1, D2).bars("A").panel()["A"].tolist() == pytest.approx([5, 4.9])


def test_a_basis_and_a_calendar_are_one_instruments_alone(store):
    store.load.bars(csv("symbol,time,close", f"A,{D1},25", f"B,{D1},25"), source="v", known_at=LATER)
    for symbol in "AB":
        load_actions(store, f"{D2},split,4", symbol=symbol)
    store.declare(source="v", basis="raw")
    store.declare(source="v", symbol="A", basis="split", calendar="XTKS")
    assert [closes(store.as_of(), symbol, "none") for symbol in "AB"] == [[100], [25]]
    assert [closes(store.as_of(f"{D1}T07:00Z"), symbol, "none") for symbol in "AB"] == [[100], []]
    store.declare(source="v", symbol="B", basis="n/a")
    assert closes(store.as_of(), "B") == [25]


def test_the_catalog_shows_what_is_undeclared(store):
    hourly(store, "15:00Z", basis=None)
    hourly(store, "15:00Z", symbol="B", calendar="XNYS", currency="USD")
    assert store.catalog()["undeclared"].tolist() == ["stamp, quote, unit, currency, calendar, basis"]
    store.declare(source="v", stamp="start", quote="direct", unit=1)
    store.declare(source="v", symbol="B", roll="n/a")
    found = store.as_of().datasets().to_pandas().set_index("symbol")
    assert found.loc["A", "undeclared"] == "currency, calendar, basis"
    assert found.loc["B", ["basis", "calendar", "unit", "roll"]].tolist() == ["raw", "XNYS", 1, "n/a"]
    assert pd.isna(found.loc["B", "undeclared"])


@pytest.mark.parametrize("terms", [{"stamp": "middle"}, {"unit": "GBX"}, {"unit": 0}, {"lag": "1d"}, {}])
def test_a_bad_declaration_is_refused(store, terms):
    hourly(store, "15:00Z")
    with pytest.raises(pit.InputError):
        store.declare(source="v", symbol="A", **terms)
    assert store.head == 1


def test_a_source_that_came_later_is_not_listed_without_backfill(store):
    load_closes(store, {D1: 1})
    load_closes(store, {D1: 1}, source="later", known_at=LATER)
    assert store.as_of(D2, backfill=False).datasets().to_pandas()["source"].tolist() == ["v"]


def test_nothing_shows_that_a_series_will_begin(store):
    load_members(store, ["A", "B"], "2008-01-02")
    load_closes(store, {D1: 10}, calendar="XNYS")
    view = store.as_of("2010-01-04")
    assert view.datasets().to_pandas().empty
    assert view.bars(["A", "B"]).coverage()[["source", "gaps"]].isna().all(axis=None)
    assert store.as_of(D1).datasets().to_pandas()["symbol"].tolist() == ["A"]
