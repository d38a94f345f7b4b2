"""Universes from lists, ranges, and additions and removals."""

from itertools import permutations

import pytest
from builders import D1, D2, D3, D4, D5, LATER, csv, days, load_members, members, ranges, selected

import pit

LISTS = {D1: ["A", "B"], D2: ["A", "C"], D3: ["A", "C"], D4: ["A", "B", "C"]}
RANGES = csv("symbol,start,end", f"A,{D1},", f"B,{D1},{D2}", f"C,{D2},", f"B,{D4},")
CHANGES = csv("date,add,remove", f"{D2},C,B", f"{D4},B,")


def as_lists(store):
    for day, symbols in LISTS.items():
        load_members(store, symbols, day)


def as_one_file_of_lists(store):
    load_members(store, csv("date,symbol", *(f"{day},{each}" for day in LISTS for each in LISTS[day])), LATER)


def as_ranges(store):
    load_members(store, RANGES, LATER)


def as_changes(store):
    load_members(store, CHANGES, LATER)
    load_members(store, LISTS[D1], D1)


@pytest.mark.parametrize("load", [as_lists, as_one_file_of_lists, as_ranges, as_changes])
def test_every_form_keeps_leavers_and_gives_a_returning_name_a_new_range(store, load):
    load(store)
    now = store.as_of().universe("u")
    for day, symbols in LISTS.items():
        assert members(store.as_of(day)) == now.on(day).symbols() == symbols
    assert ranges(now.between(None)) == [("A", D1, None), ("B", D1, D2), ("B", D4, None), ("C", D2, None)]
    assert now.between(D2, D3).symbols() == ["A", "C"]
    assert now.between(D1, D2).symbols() == ["A", "B", "C"]
    first_day = store.as_of(D1).universe("u")
    assert ranges(first_day.between(D1, D5)) == [("A", D1, None), ("B", D1, None)]
    assert first_day.trace("B")["event"].tolist() == ["joined"]


def test_any_load_order(store):
    deliveries = [(["A", "B"], D1, D1), (["A", "C"], D3, D3), (["A", "D"], D5, D3)]
    for number, order in enumerate(permutations(deliveries)):
        for symbols, known_at, effective in order:
            load_members(store, symbols, known_at, effective=effective, universe=f"u{number}")
        found = [store.as_of(day).universe(f"u{number}").symbols() for day in (D2, D4, D5)]
        assert found == [["A", "B"], ["A", "C"], ["A", "D"]]


def test_a_list_that_is_a_few_days_late_is_not_assumed(store):
    load_members(store, ["A"], D1)
    load_members(store, ["B"], D5, effective=D2)
    assert members(store.as_of(D3)) == ["A"]
    assert store.as_of(D5).universe("u").on(D3).symbols() == ["B"]


def test_history_is_marked_assumed_and_waits_for_the_lag(store):
    load_members(store, RANGES, LATER, lag="1d")
    assert (members(store.as_of(D2)), members(store.as_of(D3))) == (["A", "B"], ["A", "C"])
    assert store.as_of(D3).universe("u").to_pandas()["assumed"].all()
    assert not store.as_of().universe("u").to_pandas()["assumed"].any()


def test_without_backfill_history_is_unknown_until_it_is_delivered(store):
    as_ranges(store)
    with pytest.warns(pit.PitWarning, match="unknown"):
        assert members(store.as_of(D3, backfill=False)) == []
    assert store.as_of(LATER, backfill=False).universe("u").on(D3).symbols() == ["A", "C"]


def test_a_period_that_begins_before_the_first_list_warns(store):
    as_lists(store)
    with pytest.warns(pit.PitWarning, match="2020-01-01.*unknown"):
        assert store.as_of().universe("u").between("2020-01-01", D1).symbols() == ["A", "B"]


def test_removals_without_a_base_list_are_no_answer(store):
    load_members(store, CHANGES, LATER)
    with pytest.raises(pit.PitError, match=r"B leaves on .*Load a whole list"):
        members(store.as_of())


@pytest.mark.parametrize("known_at", [None, D1, LATER])
def test_a_list_is_dated_by_its_files_name_whenever_it_was_known(store, tmp_path, known_at):
    (path := tmp_path / f"list_{D3}.csv").write_bytes(csv("symbol", "A"))
    load_members(store, path, known_at)
    assert ranges(store.as_of().universe("u")) == [("A", D3, None)]


def test_voiding_a_list_lets_the_one_before_carry_forward(store):
    as_lists(store)
    store.void(4, reason="another index")
    assert members(store.as_of()) == ["A", "C"]


def test_trace_names_the_lists_behind_a_range(store):
    as_lists(store)
    trace = store.as_of().universe("u").trace("B")
    assert trace[["event", "delivery"]].values.tolist() == [["joined", 1], ["left", 2], ["joined", 4]]
    assert days(trace["effective"]) == [D1, D2, D4]
    assert trace["line"].isna().tolist() == [False, True, False]
    assert store.audit.delivery(2).to_pandas()["symbol"].tolist() == ["A", "C"]


def test_select_gives_the_members_rows_and_no_end_before_it_is_known(store, url):
    as_ranges(store)
    for as_of, end in ((D1, None), (D2, D2), (None, D2)):
        query = store.as_of(as_of).universe("u").on(D1).select()
        rows = selected(url, query)
        assert (rows["symbol"].tolist(), days(rows["valid_to"])) == (["A", "B"], [None, end])


def test_sources_are_not_mixed_until_they_are_ranked(store):
    load_members(store, ["A"], D1, source="one")
    load_members(store, ["B"], D1, source="two")
    with pytest.raises(pit.AmbiguousError, match="one, two"):
        members(store.as_of())
    assert store.as_of().universe("u", "one").symbols() == ["A"]
    store.declare(source="two", priority=1)
    assert members(store.as_of()) == ["B"]


def test_an_unknown_universe_is_an_error_with_near_matches(store):
    load_members(store, ["A"], D1, universe="sp500")
    with pytest.raises(pit.NotFoundError, match="Did you mean sp500"):
        store.as_of().universe("sp50")


def test_an_announced_end_does_not_outrank_what_is_known_later(store):
    load_members(store, csv("symbol,start,end", f"A,{D1},", f"B,{D1},{D5}"), D2)
    assert members(store.as_of(D5)) == ["A"]
    load_members(store, csv("symbol,start,end", f"A,{D1},", f"B,{D1},", f"C,{D3},"), D3)  # B stays after all
    assert members(store.as_of(D4)) == members(store.as_of(D5)) == ["A", "B", "C"]
    assert store.as_of(D2).universe("u").on(D5).symbols() == ["A"]
    assert ranges(store.as_of(LATER).universe("u")) == [("A", D1, None), ("B", D1, None), ("C", D3, None)]
