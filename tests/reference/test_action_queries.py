"""Corporate actions as they were known, and whether anyone asked for them."""

import pytest
from builders import D1, D2, D3, D4, D5, csv, days, load_actions, load_closes, selected

import pit


def values(view, **options):
    return view.actions("A", **options).to_pandas()["value"].tolist()


def status(view):
    return view.actions("A").coverage()["actions"].item()


def test_an_assumed_action_appears_at_its_ex_dates_open(store):
    load_actions(store, f"{D3},dividend,1", calendar="XNYS")
    assert [values(store.as_of(time)) for time in (D2, f"{D3}T13:29Z", f"{D3}T13:30Z")] == [[], [], [1]]
    assert store.as_of(D3).actions("A").to_pandas()["assumed"].tolist() == [True]
    assert [status(store.as_of(day)) for day in (D2, D3)] == ["none", "loaded"]


def test_an_announced_action_is_shown_and_then_corrected_and_withdrawn(store):
    load_actions(store, f"{D5},dividend,1", known_at=D1)
    load_actions(store, f"{D5},dividend,2", known_at=D2)
    store.load.actions(csv("symbol,ex_date,type,withdrawn", f"A,{D5},dividend,true"), source="v", known_at=D3)
    assert [values(store.as_of(day)) for day in (D1, D2, D3)] == [[1], [2], []]


def test_without_backfill_coverage_is_as_it_stood(store):
    load_closes(store, {D1: 10})
    load_actions(store, refused="HTTP 429", known_at=D2)
    load_actions(store, known_at=D3)
    load_actions(store, f"{D1},dividend,1", known_at=D4)
    load_actions(store, refused="HTTP 500", known_at=D5)
    found = [status(store.as_of(day, backfill=False)) for day in (D1, D2, D3, D4, D5)]
    assert found == ["never asked", "refused", "none", "loaded", "loaded"]


def test_sources_are_not_mixed(store):
    for source, value in (("one", 1), ("two", 2)):
        load_actions(store, f"{D1},dividend,{value}", source=source)
    with pytest.raises(pit.AmbiguousError, match="one, two"):
        values(store.as_of())
    assert (values(store.as_of(), source="two"), status(store.as_of())) == ([2], "several sources")


def test_between_is_inclusive_and_select_has_the_values_as_delivered(store, url):
    load_actions(store, f"{D1},dividend,1", f"{D2},dividend,2", f"{D3},split,4", basis="split")
    query = store.as_of().actions("A")
    assert query.between(D2, D3).to_pandas()["value"].tolist() == [8, 4]
    rows = selected(url, query.between(D2, D3).select())
    assert (days(rows["ex_date"]), rows["value"].tolist()) == ([D2, D3], [2, 4])
    with pytest.raises(pit.InputError, match="Swap"):
        query.between(D3, D2)
