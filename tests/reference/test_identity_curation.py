from datetime import date

import pytest
from builders import (
    D1,
    D2,
    D3,
    D4,
    LATER,
    closes,
    csv,
    load_actions,
    load_closes,
    load_members,
    load_symbols,
    members,
    ranges,
)

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions")
HOLDINGS = csv(
    "Ticker,Name,Exchange,ISIN",
    "BRKB,BERKSHIRE HATHAWAY INC CLASS B,New York Stock Exchange Inc.,US0846707026",
    "MRK,MERCK & CO INC,New York Stock Exchange Inc.,US58933Y1055",
    "MRK,MERCK,Xetra,DE0006599905",
    "700,TENCENT HOLDINGS LTD,Hong Kong Exchanges And Clearing Ltd,KYG875721634",
    "SAN,SANOFI SA,Nyse Euronext - Euronext Paris,FR0000120578",
)


def test_a_member_that_is_filed_under_its_later_ticker(store):
    load_members(store, ["COG"], D1)
    load_members(store, ["CTRA"], D3)
    load_closes(store, {D1: 20, D2: 21, D3: 22}, "CTRA", known_at=LATER)
    before, old_id = store.as_of(D2), store.as_of(D2).instrument("COG").id
    receipt = store.identity.rename("COG", "CTRA", on=D3)

    then, now = store.as_of(D2), store.as_of()
    assert then.bars(then.universe("u")).panel().to_dict("list") == {"COG": [20, 21]}
    assert ranges(now.universe("u").between(None)) == [("CTRA", D1, None)]
    assert now.instrument("CTRA").id == old_id
    assert then.instrument("COG").symbols == (("COG", None, None),)
    assert now.instrument("COG").symbols == (("COG", None, date(2024, 6, 5)), ("CTRA", date(2024, 6, 5), None))
    assert now.instruments("CTRA").history()[["field", "old", "new"]].values.tolist() == [["symbol", "COG", "CTRA"]]

    store.identity.undo(receipt.delivery)
    for view in (before, store.as_of(D2)):
        with pytest.warns(pit.PitWarning, match="No bars"):
            assert closes(view, "COG") == []
    assert closes(store.as_of(then.ref), "COG") == [20, 21]
    assert store.identity.log()[["type", "symbol", "other", "undone"]].values.tolist() == [
        ["rename", "COG", "CTRA", True]
    ]


def test_renamings_chain_and_free_the_old_ticker(store):
    for symbol, day, close in (("A", D1, 1), ("B", D2, 2), ("C", D3, 3), ("A", D4, 99)):
        load_closes(store, {day: close}, symbol)
    store.identity.rename("A", "B", on=D2)
    store.identity.rename("B", "C", on=D3)
    assert (closes(store.as_of(), "C"), closes(store.as_of(), "A")) == ([1, 2, 3], [99])
    assert [store.as_of(day).instrument("C").symbol for day in (D1, D2, D3)] == ["A", "B", "C"]


def test_a_renaming_leaves_the_new_tickers_earlier_user_alone(store):
    load_closes(store, {D1: 12}, "META")
    load_closes(store, {D1: 190, D2: 196}, "FB")
    load_closes(store, {D3: 184}, "META")
    store.identity.rename("FB", "META", on=D3)
    assert (closes(store.as_of(D2), "META"), closes(store.as_of(), "META")) == ([12], [190, 196, 184])


def test_a_renaming_joins_what_two_directories_listed(store):
    load_symbols(store, "1,COG,,", known_at=D1)
    load_symbols(store, "2,CTRA,,", known_at=D4)
    load_closes(store, {D1: 20}, "COG")
    load_closes(store, {D4: 22}, "CTRA")
    store.identity.rename("COG", "CTRA", on=D3)
    assert closes(store.as_of(), "CTRA") == [20, 22]
    assert [store.as_of(day).instrument("CTRA").symbol for day in (D2, D3)] == ["COG", "CTRA"]


def test_two_spellings_are_merged(store):
    for symbol, day in (("BRK-B", D1), ("BRK.B", D2), ("BRK-B", D3)):
        load_members(store, [symbol], day)
        load_closes(store, {day: 400}, symbol)
    load_actions(store, f"{D3},split,2", symbol="BRK.B")
    ids = [store.as_of().instrument(symbol).id for symbol in ("BRK-B", "BRK.B")]
    closes(store.as_of(), "BRK-B")
    receipt = store.identity.merge("BRK-B", "BRK.B")
    view = store.as_of()
    assert [closes(view, name) for name in ("BRK-B", "BRK.B", *ids)] == [[200, 200, 400]] * 4
    assert ranges(view.universe("u").between(None)) == [("BRK.B", D1, None)]
    assert view.instruments().to_pandas()["symbol"].tolist() == ["BRK.B"]
    with pytest.raises(pit.InputError, match="one instrument already"):
        store.identity.merge("BRK.B", "BRK-B")
    store.identity.undo(receipt.delivery)
    assert closes(store.as_of(), "BRK-B") == [400, 400]


def test_a_merger_from_a_date_takes_only_the_later_rows(store):
    load_closes(store, {D1: 5, D3: 101}, "A")
    load_closes(store, {D1: 100}, "B")
    store.identity.merge("A", "B", on=D3)
    assert (closes(store.as_of(D2), "A"), closes(store.as_of(), "B")) == ([5], [100, 101])


@pytest.mark.parametrize("listed", [False, True])
def test_a_ticker_that_names_two_companies_is_separated(store, listed):
    load_closes(store, {"2016-06-01": 51, "2020-06-01": 39}, "DOW", known_at=LATER)
    load_members(store, csv("symbol,start,end", "DOW,2010-01-04,2017-09-01", "DOW,2019-04-02,"), LATER)
    if listed:
        store.load.instruments(csv("symbol,isin,name", "DOW,US2605571031,Dow Inc"), source="master", known_at=LATER)
    old_id = store.as_of().instrument("DOW").id
    assert closes(store.as_of(), "DOW") == [51, 39]
    receipt = store.identity.separate("DOW", on="2019-04-02")
    view = store.as_of()
    assert (closes(view, old_id), closes(view, "DOW"), members(view)) == ([51], [39], ["DOW"])
    assert view.universe("u").on("2016-06-01").ids() == [old_id]
    assert store.as_of("2018-01-02").instrument("DOW").id == old_id
    assert (view.instrument("DOW").name, view.instrument(old_id).name) == ("Dow Inc" if listed else None, None)
    assert view.instrument("DOW").symbols == (("DOW", date(2019, 4, 2), None),)
    store.identity.undo(receipt.delivery)
    assert closes(store.as_of(), "DOW") == [51, 39]


def test_mistakes_are_refused(store):
    loaded = store.load.instruments(csv("symbol,isin", "A,US58933Y1055", "B,DE0006599905"), source="master")
    with pytest.raises(pit.InputError, match="different ISINs"):
        store.identity.rename("A", "B", on=D3)
    with pytest.raises(pit.NotFoundError):
        store.identity.separate("C", on=D3)
    with pytest.raises(pit.InputError, match="is of instruments"):
        store.identity.undo(loaded.delivery)
    assert store.head == 1


def test_matches_apply_only_once_approved_and_ambiguous_ones_only_by_choice(store):
    load_members(store, ["BRK-B", "MRK", "MRK.DE", "0700.HK", "SAN", "SAN.MC"], D1)
    batch = store.identity.match(HOLDINGS, source="ishares")
    found = store.identity.matches(batch)
    assert found[["symbol", "status", "exchange", "line"]].values.tolist() == [
        ["0700.HK", "proposed", "XHKG", 5],
        ["BRK-B", "proposed", "XNYS", 2],
        ["MRK", "ambiguous", "XNYS", 3],
        ["MRK", "ambiguous", "XETR", 4],
        ["MRK.DE", "proposed", "XETR", 4],
        ["SAN", "ambiguous", "XPAR", 6],
    ]
    assert "no suffix" in found["evidence"].iloc[-1]

    def applied():
        return store.as_of().instruments().to_pandas().dropna(subset="isin").set_index("symbol")["calendar"].to_dict()

    assert applied() == {}
    with pytest.raises(pit.AmbiguousError, match="MRK"):
        store.identity.approve(batch, ["MRK"])
    first = store.identity.approve(batch)
    assert applied() == {"0700.HK": "XHKG", "BRK-B": "XNYS", "MRK.DE": "XETR"}
    store.identity.approve(batch, [], choose={"MRK": 1})
    assert store.as_of().instrument("US58933Y1055").symbol == "MRK"
    assert store.identity.matches(batch)["status"].tolist().count("approved") == 4
    store.identity.undo(first.delivery)
    assert applied() == {"MRK": "XNYS"}
    assert store.audit.delivery(batch).content == HOLDINGS


def test_a_rival_in_another_file_or_the_stores_own_record_makes_a_match_ambiguous(store, tmp_path):
    load_members(store, ["MRK"], D1)
    load_closes(store, {D1: 1}, "BRK-B", calendar="XLON")
    (tmp_path / "us.csv").write_bytes(csv("Ticker,Exchange", "MRK,NYSE", "BRK.B,NYSE"))
    (tmp_path / "de.csv").write_bytes(csv("Ticker,Exchange", "MRK,Xetra"))
    batch = store.identity.match([tmp_path / "us.csv", tmp_path / "de.csv"], source="funds")
    assert store.identity.matches(batch)["status"].tolist() == ["ambiguous"] * 3
    with pytest.raises(pit.InputError, match="proposes nothing"):
        store.identity.approve(batch)


def test_two_listings_that_share_an_isin_stay_two(store):
    load_members(store, ["SAP.DE", "SAP.F"], D1)
    rows = csv("symbol,exchange,isin", "SAP,Xetra,DE0007164600", "SAP,Frankfurt,DE0007164600")
    store.identity.approve(store.identity.match(rows, source="funds"))
    assert members(store.as_of()) == ["SAP.DE", "SAP.F"]
    with pytest.raises(pit.AmbiguousError, match="Several instruments"):
        store.as_of().instrument("DE0007164600")


def test_yahoos_metadata_gives_an_exchange_and_a_calendar(store, data):
    load_members(store, ["GS2C.DE", "MSFT"], D1)
    files = [data / f"yahoo/{symbol}_2025-10-30T0055.json" for symbol in ("GS2C.DE", "MSFT")]
    store.identity.approve(store.identity.match(files, source="yahoo"))
    assert store.as_of().instruments().to_pandas()[["exchange", "calendar"]].values.tolist() == [
        ["XETR", "XETR"],
        ["XNAS", "XNYS"],
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_declaration_is_of_its_tickers_holder_whichever_rows_came_first(store, order):
    for day, close in [(D1, 12), (D3, 18400)][::order]:
        load_closes(store, {day: close}, "META")
    load_closes(store, {D2: 19600}, "FB")
    store.declare(source="v", symbol="META", unit=0.01)
    store.identity.rename("FB", "META", on=D3)
    assert (closes(store.as_of(), "META"), closes(store.as_of(D1), "META")) == ([196, 184], [12])


def test_what_was_said_of_a_ticker_outlasts_a_separation_that_is_done_again(store):
    load_closes(store, {D1: 9, D3: 5400}, "DOW", known_at=LATER)
    load_closes(store, {D4: 5500}, "DOW.N")
    store.load.terms(csv("symbol,min_size", "DOW.IP,1"), source="ig", instrument="DOW")
    wrong = store.identity.separate("DOW", on=D3)
    store.identity.merge("DOW.N", "DOW")
    store.declare(source="v", symbol="DOW", unit=0.01)
    store.identity.undo(wrong.delivery)
    store.identity.separate("DOW", on=D2)
    view = store.as_of()
    assert (closes(view, "DOW"), closes(store.as_of(D1), "DOW")) == ([54, 55], [9])
    assert view.terms("DOW").to_pandas()["id"].tolist() == [view.instrument("DOW").id]


def test_an_approval_can_go_back_to_an_earlier_candidate(store):
    load_members(store, ["MRK"], D1)
    batch = store.identity.match(HOLDINGS, source="ishares")
    for candidate in (1, 2, 1):
        store.identity.approve(batch, choose={"MRK": candidate})
    assert store.as_of().instrument("MRK").exchange == "XNYS"
    assert store.identity.matches(batch)["status"].tolist() == ["approved", "ambiguous"]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_zero_is_a_day_and_no_instrument(store):
    load_closes(store, {"1969-12-31": 1, "1970-01-02": 2})
    store.identity.separate("A", on="1970-01-01")
    assert closes(store.as_of()) == [2]
    with pytest.raises(pit.NotFoundError):
        store.identity.merge("A", 0)
    with pytest.raises(pit.InputError, match="its candidate"):
        store.identity.approve(1, choose={"A": [1]})
