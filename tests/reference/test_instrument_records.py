from datetime import date

import pytest
from builders import D1, D2, D3, D4, LATER, csv, days, load_actions, load_closes, load_members

import pit


def describe(store, header, line, known_at, source="one"):
    return store.load.instruments(csv(f"symbol,{header}", f"A,{line}"), source=source, known_at=known_at)


def log(view, symbol="A"):
    found = view.instruments(symbol).history()
    return list(zip(found["field"], found["old"], found["new"], days(found["date"]), strict=True))


def test_a_whole_record_hides_a_delisting_that_was_not_yet_known(store):
    header = "isin,tick_size,contract_size,price_multiplier,listed,delisted"
    describe(store, header, f"us0378331005,0.01,100,0.5,1980-12-12,{D3}", LATER)
    early, late = store.as_of(D2).instrument("A"), store.as_of().instrument("US0378331005")
    assert (late.tick_size, late.contract_size, late.price_multiplier) == (0.01, 100, 0.5)
    assert (early.listed, early.delisted, early.assumed) == (date(1980, 12, 12), None, True)
    assert (late.delisted, late.assumed) == (date(2024, 6, 5), False)
    assert store.as_of(D2, backfill=False).instruments().to_pandas().empty


def test_a_delisting_action_shows_in_the_record(store):
    load_closes(store, {D1: 1})
    load_actions(store, f"{D3},delisting,")
    assert [store.as_of(day).instrument("A").delisted for day in (D2, D3)] == [None, date(2024, 6, 5)]


@pytest.mark.parametrize(
    ("header", "value", "message"), [("isin", "US0378331006", "check digit"), ("tick_size", "0", "greater than 0")]
)
def test_an_impossible_detail_is_refused(store, header, value, message):
    with pytest.raises(pit.InputError, match=f"line 2: {header}.*{message}"):
        describe(store, header, value, D1)
    assert store.head == 0


def test_spelling_and_a_second_source_do_not_flood_the_log(store):
    for at, day in enumerate((D1, D2, D3, D4)):
        describe(store, "name,sector", ["Facebook Inc.,Tech", "FACEBOOK  INC,tech"][at % 2], f"{day}T10:00Z")
        describe(store, "name,sector", "Facebook Class A,Information Technology", f"{day}T11:00Z", "two")
    assert log(store.as_of()) == []
    describe(store, "name", "Meta Platforms Class A", "2024-08-01", "two")
    describe(store, "name", "Meta Platforms", "2024-08-05")
    assert log(store.as_of()) == [("name", "Facebook Inc.", "Meta Platforms Class A", "2024-08-01")]
    assert log(store.as_of("2024-07-31")) == []
    assert store.as_of().instruments("A").trace()["text"].tolist()[-1] == "A,Meta Platforms Class A"


def test_a_ranked_source_has_the_last_word_but_not_before_it_spoke(store):
    describe(store, "name,currency", "Old,GBP", D1)
    describe(store, "name,currency,sector", "New,GBp,Tech", LATER, "master")
    store.declare(source="master", priority=1)
    early = store.as_of(D2).instrument("A")
    assert (early.name, early.sector, early.assumed) == ("Old", "Tech", True)
    assert log(store.as_of()) == [("name", "Old", "New", LATER), ("currency", "GBP", "GBp", LATER)]


def test_a_list_of_members_creates_their_records_and_takes_them_with_it(store):
    first = load_members(store, csv("Symbol,Name,Sector", "A,Alpha,Energy"), LATER, effective=D3)
    load_members(store, csv("Symbol,Name,Sector", "A,Alpha,Materials"), LATER, effective=D1)
    assert [store.as_of(day).instrument("A").sector for day in (D2, D3)] == ["Materials", "Energy"]
    assert log(store.as_of()) == [("sector", "Materials", "Energy", D3)]
    store.void(first.delivery, reason="wrong list")
    assert store.as_of().instrument("A").sector == "Materials"


def test_a_wrong_isin_in_a_list_does_not_stop_it(store):
    with pytest.warns(pit.PitWarning, match="US0378331006"):
        load_members(store, csv("symbol,name,isin", "A,Alpha,US0378331006"), D1)
    found = store.as_of().instrument("A")
    assert (found.name, found.isin) == ("Alpha", None)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_fourteen_years_of_real_lists_log_real_changes(store, data):
    with pytest.warns(pit.PitWarning, match="looks like a name"):
        store.load.members(data / "members/sp500_lists", universe="sp500", source="wiki")
    view = store.as_of()
    changes = view.instruments().history()
    assert ("sector", "Information Technology", "Communication Services") in [row[:3] for row in log(view, "GOOGL")]
    assert store.as_of("2016-01-04").instrument("GOOGL").sector == "Information Technology"
    squashed = [changes[side].str.lower().str.replace(r"\W", "", regex=True) for side in ("old", "new")]
    assert not (squashed[0] == squashed[1]).any()
    assert {row[0] for row in log(view, "MMM")} == {"sector"}  # it is 3M Co, 3M Company and 3M


def test_a_calendar_that_changed_closes_no_bar_too_soon(store):
    describe(store, "calendar", "XNYS", D1)
    load_closes(store, {D1: 1, D2: 2}, known_at=D3)
    describe(store, "calendar", "XLON", LATER)
    assert store.as_of(f"{D2}T16:00Z").bars("A").adjusted("none").to_pandas()["close"].tolist() == [1]


def test_a_withdrawn_row_stood_until_it_was_withdrawn(store):
    describe(store, "name", "One", D1)
    describe(store, "withdrawn", "true", D3)
    assert [store.as_of(day).instruments().to_pandas()["name"].tolist() for day in (D2, D3)] == [["One"], []]
