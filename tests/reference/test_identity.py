"""Tickers are dated facts about an instrument, whose id is permanent."""

from datetime import date

import pytest
from builders import (
    D1,
    D2,
    D3,
    LATER,
    closes,
    csv,
    load_closes,
    load_members,
    load_symbols,
    members,
    ranges,
    selected,
)

import pit

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")

EVE, RENAMED = "2022-06-08", "2022-06-09"
META = (f"meta,FB,2012-05-18,{RENAMED}", f"meta,META,{RENAMED},")
OLD_FB = "old,FB,1999-09-29,2003-03-29"


def load_meta_bars(store):
    load_closes(store, {EVE: 196}, "FB")
    load_closes(store, {RENAMED: 184}, "META")


@pytest.mark.parametrize("history_first", [True, False])
def test_a_renamed_instrument_is_one_series_until_the_history_is_voided(store, history_first):
    history = load_symbols(store, *META) if history_first else None
    load_meta_bars(store)
    history = history or load_symbols(store, *META)
    joined = store.as_of()
    assert closes(joined, "META") == closes(joined, "FB") == [196, 184]
    store.void(history.delivery, reason="wrong master")
    assert (closes(store.as_of(), "FB"), closes(store.as_of(), "META")) == ([196], [184])
    assert closes(joined, "META") == [196, 184]


def test_ids_stay_good_after_a_merge(store):
    load_meta_bars(store)
    ids = [store.as_of().instrument(symbol).id for symbol in ("FB", "META")]
    load_symbols(store, *META)
    assert [closes(store.as_of(), each) for each in ids] == [[196, 184]] * 2
    assert store.as_of().instrument("META").id == store.as_of(EVE).instrument("FB").id == ids[0]


def test_without_backfill_later_symbol_history_has_no_effect(store):
    load_meta_bars(store)
    load_symbols(store, *META)
    assert closes(store.as_of("2023-01-01", backfill=False), "META") == [184]
    assert closes(store.as_of(LATER, backfill=False), "META") == [196, 184]


def dated_history(store):
    load_symbols(store, *META)


def daily_directories(store):
    load_symbols(store, "meta,FB,,", known_at="2020-01-01")
    load_symbols(store, "meta,META,,", known_at=RENAMED)


@pytest.mark.parametrize("load_history", [dated_history, daily_directories])
def test_no_future_ticker_is_shown(store, url, load_history):
    load_history(store)
    load_closes(store, {EVE: 196, RENAMED: 184}, "META", known_at=LATER)
    load_members(store, csv("symbol,start,end", "META,2013-12-23,"), LATER)
    view = store.as_of(EVE)
    assert members(view) == view.bars(view.universe("u")).panel().columns.tolist() == ["FB"]
    assert view.instruments().to_pandas()["symbol"].tolist() == ["FB"]
    assert [(each.symbol, each.end) for each in view.instrument("FB").symbols] == [("FB", None)]
    assert selected(url, view.instruments().select())["symbol"].tolist() == ["FB"]
    assert selected(url, view.instruments().select())["valid_to"].isna().all()
    after = store.as_of(RENAMED)
    assert members(after) == ["META"]
    assert [each.symbol for each in after.instrument("FB").symbols] == ["FB", "META"]


def test_an_announced_change_of_ticker_is_shown_but_not_used(store):
    load_symbols(store, *META, known_at="2022-05-31")
    found = store.as_of(EVE).instrument("FB")
    assert (found.symbol, found.symbols[-1]) == ("FB", ("META", date(2022, 6, 9), None))


def test_a_ticker_that_passes_to_another_share_class(store):
    day = "2014-04-03"
    load_symbols(store, f"a,GOOG,2004-08-19,{day}", f"a,GOOGL,{day},", f"c,GOOCV,2014-03-27,{day}", f"c,GOOG,{day},")
    load_closes(store, {"2014-04-01": 1134}, "GOOG")
    load_closes(store, {"2014-04-02": 567, day: 569}, "GOOG", known_at=LATER)
    load_closes(store, {"2014-04-02": 1135, day: 571}, "GOOGL", known_at=LATER)
    assert closes(store.as_of("2014-04-02"), "GOOG") == [1134, 1135]
    assert closes(store.as_of(day), "GOOG") == [567, 569]
    assert closes(store.as_of(day), "GOOGL") == [1134, 1135, 571]


def test_a_reused_ticker_means_its_holder_else_its_last_else_its_first(store):
    load_symbols(store, OLD_FB, *META)
    first, between, second, after = (
        store.as_of(f"{year}-01-01").instrument("FB").id for year in (1990, 2005, 2015, 2024)
    )
    assert first == between != second == after


@pytest.mark.parametrize(("symbols_on", "then", "now"), [("row", [5], [100]), (None, [], [5, 100])])
def test_a_feed_can_say_that_its_tickers_are_of_each_rows_date(store, symbols_on, then, now):
    load_symbols(store, OLD_FB, *META)
    load_closes(store, {"2001-06-01": 5, "2016-06-01": 100}, "FB", symbols_on=symbols_on)
    assert closes(store.as_of(), store.as_of("2002-01-01").instrument("FB").id) == then
    assert closes(store.as_of(), "META") == now


def test_a_universe_passes_ids_so_a_leaver_is_not_its_tickers_next_holder(store):
    load_closes(store, {"2001-06-01": 5}, "FB")
    load_closes(store, {"2016-06-01": 100}, "FB")
    load_members(store, csv("symbol,start,end", "FB,2000-01-03,2003-03-29", "FB,2013-12-23,"), "2017-01-01")
    load_symbols(store, OLD_FB, *META)
    view = store.as_of("2017-01-01")
    leaver = view.universe("u").on("2001-06-01")
    assert view.bars(leaver).to_pandas()["close"].tolist() == [5]
    both = view.bars(view.universe("u").between(None)).panel().max()
    assert both.to_dict() == {"FB": 100, f"FB#{leaver.ids()[0]}": 5}


@pytest.mark.parametrize("header", ["date,add,remove", "date,remove,add"])
def test_a_change_of_ticker_written_as_a_removal_and_an_addition_is_no_leaving(store, header):
    load_symbols(store, *META)
    load_members(store, ["FB"], "2020-01-02")
    load_members(store, csv(header, f"{RENAMED},{'META,FB' if header.endswith('remove') else 'FB,META'}"), LATER)
    assert ranges(store.as_of().universe("u").between(None)) == [("META", "2020-01-02", None)]
    assert store.as_of().instrument("FB").symbol == "META"


def test_a_change_of_ticker_between_undated_claims_is_no_leaving(store):
    daily_directories(store)
    load_members(store, ["FB"], "2020-01-02")
    load_members(store, csv("date,add,remove", f"{RENAMED},META,FB"), LATER)
    assert members(store.as_of()) == ["META"]


@pytest.mark.parametrize(
    "rows",
    [csv("date,add,remove", f"{D2},,GONE"), csv("symbol,start,end", f"GONE,,{D2}", f"STAYS,{D1},")],
    ids=["changes", "ranges"],
)
def test_a_member_leaves_on_the_day_that_its_ticker_ends(store, rows):
    load_symbols(store, f"1,GONE,2000-01-03,{D2}")
    load_closes(store, {D1: 10}, "GONE")
    load_members(store, ["GONE", "STAYS"], D1)
    load_members(store, rows, LATER)
    assert members(store.as_of()) == ["STAYS"]
    assert closes(store.as_of(), "GONE") == [10]


def test_a_range_that_begins_before_the_symbol_history_is_not_given_to_a_later_holder(store):
    load_symbols(store, "dead,A,2010-01-04,2020-01-02", "new,A,2022-01-03,")
    load_closes(store, {"2015-06-01": 5})
    load_members(store, csv("symbol,start,end", "A,2005-01-03,2018-01-02"), LATER)
    view = store.as_of("2016-01-01")
    assert view.bars(view.universe("u")).to_pandas()["close"].tolist() == [5]


def test_rows_outside_every_claim_belong_to_another_instrument(store):
    load_symbols(store, f"1,A,2000-01-03,{D2}")
    load_closes(store, {D1: 10})
    load_closes(store, {D3: 77})
    assert (closes(store.as_of(D1)), closes(store.as_of(D3))) == ([10], [77])


def test_an_isin_finds_an_instrument_and_joins_two_sources_symbols(store):
    for source, symbol, day in (("one", "BRK.B", D1), ("two", "BRK-B", D2)):
        store.load.instruments(csv("symbol,isin", f"{symbol},US0846707026"), source=source, known_at=D1)
        load_closes(store, {day: 410}, symbol)
    view = store.as_of()
    assert closes(view, "US0846707026") == closes(view, "BRK.B") == closes(view, "BRK-B") == [410, 410]


def test_a_ticker_that_moves_to_another_isin_is_another_instrument(store):
    for isin, day, close in (("US0000000010", D1, 10), ("US0000000002", D3, 77)):
        store.load.instruments(csv("symbol,isin", f"A,{isin}"), source="master", known_at=day)
        load_closes(store, {day: close})
    assert (closes(store.as_of(D2)), closes(store.as_of(D3))) == ([10], [77])


def test_a_ticker_that_an_instrument_takes_back_is_its_own_again(store):
    for symbol, day in (("FISV", "2020-01-02"), ("FI", "2023-06-07"), ("FISV", "2025-11-11")):
        load_symbols(store, f"1,{symbol},,", known_at=day)
    assert [store.as_of(f"{year}-01-01").instrument("FI").symbol for year in (2021, 2024, 2026)] == [
        "FISV",
        "FI",
        "FISV",
    ]


def test_a_ticker_that_goes_back_to_an_earlier_holder(store):
    for holder, day, close in ((1, D1, 10), (2, D2, 77), (1, D3, 11)):
        load_symbols(store, f"{holder},A,,", known_at=day)
        load_closes(store, {day: close})
    assert [closes(store.as_of(day)) for day in (D1, D2, D3)] == [[10], [77], [10, 11]]


def test_details_are_as_known_at_the_time(store):
    for name, day in (("Facebook", D1), ("Meta", D3)):
        store.load.instruments(csv("symbol,name", f"A,{name}"), source="master", known_at=day)
    assert [store.as_of(day).instrument("A").name for day in (D2, D3)] == ["Facebook", "Meta"]


def test_an_unknown_symbol_is_an_error_with_near_matches(store):
    load_closes(store, {D1: 10}, "AAPL")
    with pytest.raises(pit.NotFoundError, match="Did you mean AAPL"):
        store.as_of().bars("APPL")
