"""`audit.diff`: each cause, and that no difference is missed."""

import random
from itertools import product
from operator import methodcaller

import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, csv, days, load_actions, load_closes, load_members
from histories import DAYS, SYMBOLS, random_history

import pit

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def of_members(view):
    return view.bars(view.universe("u")).last(3)


def causes(diff):
    return [
        tuple(row) for row in diff.to_pandas().fillna({"delivery": 0})[["symbol", "cause", "rows", "delivery"]].values
    ]


@pytest.fixture
def paper(store):
    """The ref of a study, after four deliveries."""
    load_closes(store, {D1: 10, D2: 11, D3: 12}, calendar="XNYS")
    load_closes(store, {D1: 20, D2: 21, D3: 22}, "B", calendar="XNYS")
    store.load.actions(None, symbol=["A", "B"], source="v", known_at=D1)
    load_members(store, ["A", "B"], D1)
    return store.as_of(D3).ref


CHANGES = {
    "a correction": (lambda store: load_closes(store, {D2: 9}, known_at=D3), [("A", "delivery", 1, 5)]),
    "a repeat": (lambda store: load_closes(store, {D2: 11}, known_at=D3), []),
    "what is known later": (lambda store: load_closes(store, {D2: 9}, known_at=D4), []),
    "a dividend": (lambda store: load_actions(store, f"{D3},dividend,1", known_at=D2), [("A", "action", 2, 5)]),
    "a void": (lambda store: store.void(2, reason="wrong"), [("B", "void", 3, 2)]),
    "an omission": (lambda store: load_closes(store, {D1: 10, D3: 12}, complete=True), [("A", "withdrawal", 1, 5)]),
    "a list": (lambda store: load_members(store, ["A"], D2), [("B", "membership", 3, 5)]),
    "a drop": (lambda store: store.clean.drop("A", D2, reason="bad"), [("A", "cleaning", 1, 0)]),
    "a rescaling": (lambda store: store.clean.rescale("B", D1, D2, factor=2, reason="bad"), [("B", "cleaning", 2, 0)]),
    "a unit": (lambda store: store.declare(source="v", symbol="B", unit=0.01), [("B", "declaration", 3, 0)]),
    "a later known_at": (
        lambda store: store.declare(delivery=1, known_at=D5, backfill=False),
        [("A", "declaration", 3, 1)],
    ),
    "a renaming": (lambda store: store.identity.rename("A", "C", on=D2), [("C", "identity", 2, 5)]),
}


@pytest.mark.filterwarnings("error::pit.PitWarning")
@pytest.mark.parametrize("name", CHANGES)
def test_each_change_is_named_as_the_cause(store, paper, name):
    change, expected = CHANGES[name]
    change(store)
    diff = store.audit.diff(paper, query=of_members)
    assert causes(diff) == expected
    assert bool(diff) == bool(expected)
    assert (diff.old, diff.new) == (paper, store.as_of(D3).ref)


def test_a_restatement_is_put_down_to_its_split_and_a_correction_in_it_to_the_delivery(store, paper):
    load_actions(store, f"{D4},split,2", known_at=D4)
    load_closes(store, {D1: 5, D2: 4, D3: 6, D4: 6.5}, basis="split")
    diff = store.audit.diff(D3, D4, lambda view: view.bars("A"))
    assert sorted(causes(diff)) == [("A", "action", 2, 5), ("A", "revision", 1, 6), ("A", "time", 1, 0)]
    assert diff.values.fillna({"old": 0})[["old", "new", "cause"]].values.tolist() == [
        [10, 5, "action"],
        [11, 4, "revision"],
        [12, 6, "action"],
        [0, 6.5, "time"],
    ]


def test_a_corrected_close_before_a_dividend_explains_the_earlier_prices(store, paper):
    load_actions(store, f"{D3},dividend,1", known_at=D2)
    before = store.as_of(D3)
    load_closes(store, {D2: 10}, known_at=D3)
    assert causes(store.audit.diff(before, query=lambda view: view.bars("A").between(D1, D1))) == [
        ("A", "delivery", 1, 6)
    ]


def test_a_member_that_took_another_ticker_is_still_the_same(store, paper):
    store.identity.rename("A", "C", on=D4)
    assert not store.audit.diff(paper, D4, lambda view: view.bars(view.universe("u")))


def test_views_that_assume_differently(store):
    load_closes(store, {D1: 1}, known_at=D5)
    diff = store.audit.diff(
        store.as_of(D2), store.as_of(D2, backfill=False), lambda view: view.bars("A").adjusted("none")
    )
    assert causes(diff) == [("A", "backfill", 1, 1)]


def test_with_no_query_the_whole_store_is_compared_and_a_refusal_hides_nothing(store, paper):
    store.load.rates(csv("date,value", f"{D1},1"), series="R", source="v", known_at=D1)
    store.tag("before")
    store.load.rates(csv("date,value", f"{D1},2"), series="R", source="v", known_at=D2)
    load_actions(store, f"{D2},dividend,50")
    load_closes(store, {D3: 23}, "B")
    found = store.audit.diff("before").to_pandas()
    assert found[["kind", "symbol", "cause"]].values.tolist() == [
        ["actions", "A", "delivery"],
        ["bars", "A", "refusal"],
        ["bars", "B", "delivery"],
        ["rates", "R", "delivery"],
    ]


def test_a_night_in_the_whole_store_has_its_new_bars_and_all_that_they_move(store, paper):
    """The dividend was known before, and counts once a bar of its ex-date is there."""
    load_actions(store, f"{D4},dividend,1", known_at=D2)
    load_closes(store, {D1: 30, D2: 31, D3: 32}, "C", calendar="XNYS")
    before = store.as_of(D5)
    store.load.bars(csv("symbol,time,close", f"A,{D4},13", f"B,{D4},23"), source="v", basis="raw", known_at=D4)
    assert causes(store.audit.diff(before)) == [("A", "delivery", 4, 7), ("B", "delivery", 1, 7)]


def test_the_whole_store_differs_just_where_its_bars_and_actions_do(store):
    random_history(store, 4)
    for commit in range(3, store.head, 3):
        views = [store.as_of(DAYS[-1], commit=each) for each in (commit, commit + 1)]
        whole = store.audit.diff(*views).values
        for kind, symbol in product(("bars", "actions"), SYMBOLS):  # one symbol's refusal would hide the other
            asked = store.audit.diff(*views, methodcaller(kind, symbol)).values
            own = whole[(whole["kind"] == kind) & (whole["symbol"] == symbol)].reset_index()
            pd.testing.assert_frame_equal(own[asked.columns], asked)


def test_a_bad_question_is_refused(store, paper):
    with pytest.raises(pit.InputError, match="names no view"):
        store.audit.diff(None)
    with pytest.raises(pit.InputError, match="no panel"):
        store.audit.diff(paper, query=lambda view: view.bars("A").panel())
    with pytest.raises(pit.InputError, match="is a function"):
        store.audit.diff(paper, query="A")
    with pytest.raises(pit.NotFoundError, match="Z"):
        store.audit.diff(paper, query=lambda view: view.bars("Z"))


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_every_difference_is_found_and_has_a_cause(store, seed):
    random_history(store, seed)
    chance, differing = random.Random(seed), 0
    for _ in range(6):
        views = [store.as_of(chance.choice(DAYS[-3:]), commit=chance.randint(2, store.head)) for _ in "ab"]
        old, new = (view.bars(SYMBOLS).last(9).to_pandas().set_index(["symbol", "time"])["close"] for view in views)
        both = pd.concat({"old": old, "new": new}, axis=1).sort_index().query("old != new").reset_index()
        found = store.audit.diff(*views, lambda view: view.bars(SYMBOLS).last(9)).values
        assert days(found["time"]) == days(both["time"])
        pd.testing.assert_frame_equal(found[["symbol", "old", "new"]], both[["symbol", "old", "new"]])
        assert "other" not in set(found["cause"])
        differing += len(found)
    assert differing > 20


def test_a_delivery_that_only_adds_a_day_is_not_blamed_for_earlier_ones(store):
    load_closes(store, {D1: 10, D2: 11})
    store.declare(source="v", symbol="A", unit=0.01)
    load_closes(store, {D3: 12})
    diff = store.audit.diff(1, 3, lambda view: view.bars("A").adjusted("none"))
    assert sorted(causes(diff)) == [("A", "declaration", 2, 0), ("A", "delivery", 1, 2)]


def test_cleaning_the_close_before_a_dividend_or_an_evenings_minute(store, paper):
    load_actions(store, f"{D3},dividend,1", known_at=D2)
    store.load.bars(
        csv("time,close", f"{D1}T22:00Z,1"), source="v", symbol="E", interval="1m", calendar="FX", known_at=D2
    )
    before = store.as_of(D3)
    store.clean.drop("A", D2, reason="bad")
    store.clean.rescale("E", f"{D1}T22:00Z", factor=2, reason="bad")
    assert causes(store.audit.diff(before, query=lambda view: view.bars("A").between(D1, D1))) == [
        ("A", "cleaning", 1, 0)
    ]
    assert causes(store.audit.diff(before, query=lambda view: view.bars("E").resample("1d"))) == [
        ("E", "cleaning", 1, 0)
    ]


def test_each_joiner_is_put_down_to_its_own_list(store, paper):
    load_members(store, ["A", "B", "C"], D4)
    load_members(store, ["B", "C"], D5)
    diff = store.audit.diff(D3, D5, lambda view: view.universe("u"))
    assert causes(diff) == [("A", "membership", 1, 6), ("C", "membership", 1, 5)]


def test_a_change_of_priority_shows_in_the_whole_store(store):
    load_closes(store, {D1: 1})
    load_closes(store, {D1: 2}, source="w")
    store.declare(source="v", priority=2)
    store.declare(source="w", priority=1)
    assert causes(store.audit.diff(3)) == [("A", "declaration", 1, 0)]


def test_a_roll_moves_all_earlier_prices(store):
    rows = [f"{symbol},{day},{close}" for symbol, close in (("ESM2024", 100), ("ESU2024", 110)) for day in (D1, D2, D3)]
    store.load.futures(csv("symbol,date,close", *rows), source="v", known_at=D5)
    store.load.rolls(csv("date,contract", f"{D1},ESM2024", f"{D3},ESU2024"), root="ES", source="v", known_at=D5)
    diff = store.audit.diff(D2, D3, lambda view: view.bars(view.continuous("ES", roll="given")).between(D1, D2))
    assert causes(diff) == [("ES", "roll", 2, 0)]


def of_universe(view):
    return view.universe("u")


def test_a_universe_whose_member_took_another_ticker_is_the_same(store, paper):
    store.identity.rename("A", "C", on=D4)
    assert not store.audit.diff(D3, D4, of_universe)


@pytest.mark.parametrize("query", [of_universe, of_members])
def test_a_list_that_takes_back_a_leaving_is_named(store, paper, query):
    load_members(store, ["A"], D2)
    before = store.as_of(D4)
    load_members(store, ["A", "B"], D3, effective=D2)
    assert [(*each[:2], each[3]) for each in causes(store.audit.diff(before, None, query))] == [("B", "membership", 6)]


def test_a_renaming_is_not_taken_for_a_joining(store, paper):
    load_members(store, ["C", "B"], D2)
    before = store.as_of(D3)
    store.identity.rename("A", "C", on=D2)
    for query in (of_universe, of_members):
        assert {each[:2] for each in causes(store.audit.diff(before, None, query))} == {("C", "identity")}


def test_another_source_of_lists_is_named(store, paper):
    load_members(store, ["A"], D1, source="w")
    store.declare(source="v", priority=1)
    before = store.as_of(D3)
    store.declare(source="w", priority=0)
    assert store.audit.diff(before, None, of_members).to_pandas()["detail"].tolist() == [
        "a member in the old view alone: the old view has the lists of v, and the new one those of w"
    ]


def test_a_corrected_handoff_is_not_put_down_to_the_tails_bar_of_that_day(store, paper):
    load_closes(store, {D3: 1199}, "A.CFD", source="broker", calendar="XNYS")
    load_closes(store, {D3: 1200, D4: 1210}, "A.CFD", source="broker", calendar="XNYS")
    load_closes(store, {D3: 12.01}, known_at=D4, calendar="XNYS")
    store.define.splice("A.live", history="A", tail="A.CFD")
    found = causes(store.audit.diff(D3, D4, lambda view: view.bars("A.live")))
    assert found == [("A.live", "revision", 1, 7), ("A.live", "time", 1, 0)]


def test_a_merger_that_gives_actions_to_a_ticker_with_none_is_a_difference(store):
    load_actions(store, f"{D2},split,2", symbol="A")
    load_actions(store, symbol="B")
    before = store.as_of(D5)
    store.identity.merge("A", "B")
    assert before.actions("B").to_pandas().empty
    assert store.as_of(D5).actions("B").to_pandas()["value"].tolist() == [2]
    assert store.audit.diff(before).values["symbol"].tolist() == ["A", "B"]


def test_a_change_to_a_tickers_former_holder_is_not_put_down_to_its_present_one(store):
    load_closes(store, {D1: 10, D4: 50})
    store.identity.separate("A", on=D3)
    before = store.as_of(D5)
    load_closes(store, {D1: 11}, known_at=D5, symbols_on="row")
    former = store.as_of(D1).instrument("A").id
    assert store.audit.diff(before).values["symbol"].tolist() == [f"A#{former}"]
