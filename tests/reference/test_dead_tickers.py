"""A ticker that has ended still means its last holder."""

from builders import D1, D2, D3, LATER, closes, csv, load_actions, load_closes, load_members, load_symbols


def test_asking_for_a_dead_tickers_actions_does_not_hide_its_bars(store):
    load_symbols(store, f"1,A,2000-01-03,{D2}")
    load_closes(store, {D1: 10})
    load_actions(store)
    assert closes(store.as_of()) == [10]
    assert store.as_of().bars("A").coverage()["actions"].tolist() == ["none"]


def test_a_delisting_on_the_day_that_a_ticker_ends_is_its_last_holders(store):
    load_symbols(store, f"1,A,2000-01-03,{D2}")
    load_closes(store, {D1: 10})
    load_actions(store, f"{D2},delisting,")
    assert closes(store.as_of()) == [10]
    assert store.as_of().bars("A").coverage()["delisted"].notna().all()


def test_a_tickers_later_reuse_does_not_change_what_it_meant_before(store):
    load_symbols(store, f"1,A,2000-01-03,{D2}", known_at=D1)
    load_closes(store, {D1: 10})
    load_closes(store, {D3: 77})
    assert closes(store.as_of(D2, backfill=False), mode="none") == [10]


def test_ranges_on_both_sides_of_a_gap_between_holders_make_no_third_instrument(store):
    load_symbols(store, "old,A,1999-09-29,2003-03-29", "new,A,2012-05-18,2022-06-09", "new,B,2022-06-09,")
    load_members(store, csv("symbol,start,end", "A,2000-01-03,2003-03-29", "A,2013-12-23,2022-06-09"), LATER)
    assert store.as_of().instrument("A").symbol == "B"


def test_an_earlier_isin_still_finds_its_instrument(store):
    for isin, day in (("US0000000010", D1), ("US0000000002", D3)):
        store.load.instruments(csv("id,symbol,isin", f"1,A,{isin}"), source="master", known_at=day)
    assert store.as_of(D2).instrument("US0000000010").symbol == "A"
