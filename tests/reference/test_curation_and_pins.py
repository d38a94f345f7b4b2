"""Declarations, voids and tags, and the pins and refs that they never disturb."""

import pandas as pd
import pytest
from builders import D1, D2, D3, D4, closes, load_closes

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")


def test_a_declaration_follows_the_pin(store):
    load_closes(store, {D1: 10}, known_at=None)
    load_closes(store, {D1: 11}, known_at=D3)
    before = store.as_of(D4)
    store.declare(delivery=1, known_at=D1)
    assert (closes(store.as_of(commit=2)), closes(store.as_of()), closes(store.as_of(D2))) == ([10], [11], [10])
    assert closes(store.as_of(before.ref)) == [11]


def test_a_sources_declaration_covers_later_loads_but_never_backdates_them(store):
    store.declare(source="v", basis="raw", known_at=D1)
    load_closes(store, {D1: 10}, basis=None, known_at=None)
    (delivery,) = store.deliveries().itertuples()
    assert delivery.basis == "raw"
    assert delivery.known_at > store.log()["recorded_at"][1]


def test_sources_are_not_mixed_until_they_are_ranked(store):
    for source, close in (("one", 1), ("two", 2)):
        load_closes(store, {D1: close}, source=source)
    with pytest.raises(pit.AmbiguousError, match="one, two"):
        closes(store.as_of())
    store.declare(source="two", priority=1)
    assert closes(store.as_of()) == [2]


def test_bad_curation_is_explained_and_commits_nothing(store):
    load_closes(store, {D1: 10})
    for terms in (
        {"delivery": 1},
        {"basis": "raw"},
        {"delivery": 1, "source": "v", "basis": "raw"},
        {"delivery": 2, "basis": "raw"},
        {"delivery": 1, "basis": "adjusted"},
        {"delivery": 1, "bases": "raw"},
        {"delivery": 1, "known_at": "2999-01-01"},
        {"delivery": 1, "priority": 1},
        {"source": "v", "calendar": "Wall Street"},
    ):
        with pytest.raises(pit.PitError):
            store.declare(**terms)
    with pytest.raises(pit.InputError, match="not void"):
        store.restore(1)
    assert store.head == 1


def test_void_and_restore(store):
    load_closes(store, {D1: 10})
    load_closes(store, {D1: 11}, known_at=D2)
    load_closes(store, {D1: 11}, known_at=D4)
    voided, restored = store.void(2, reason="doubtful"), store.restore(2)
    assert [closes(store.as_of(D3, commit=commit)) for commit in (3, voided, restored)] == [[11], [10], [11]]
    assert closes(store.as_of(commit=voided)) == [11]
    assert store.deliveries(commit=voided).iloc[1][["outcome", "reason"]].tolist() == ["void", "doubtful"]


def test_a_commit_is_named_by_number_tag_or_time(store):
    load_closes(store, {D1: 10})
    assert store.tag("paper") == 1
    load_closes(store, {D1: 11}, known_at=D2)
    recorded = store.log()["recorded_at"]
    for pin in (1, "1", "paper", recorded[1], recorded[2] - pd.Timedelta(1, "us"), recorded[1].isoformat()):
        view = store.as_of(commit=pin)
        assert (view.commit, view.time, closes(view)) == (1, recorded[1], [10])
    for pin in (-1, 4, "papers", D1):
        with pytest.raises(pit.NotFoundError):
            store.as_of(commit=pin)
    for name in ("paper", "7", D1):
        with pytest.raises(pit.InputError):
            store.tag(name)


def test_a_ref_names_one_view_of_one_store(store, new_url):
    load_closes(store, {D1: 10})
    views = [store.as_of(), store.as_of(D2), store.as_of(f"{D2}T00:00Z"), store.as_of(D2, backfill=False)]
    load_closes(store, {D1: 11})
    for view in views:
        again = store.as_of(view.ref)
        assert (again.time, again.commit, again.backfill, closes(again)) == (view.time, 1, view.backfill, [10])
    with pit.connect(new_url(), create=True) as other:
        load_closes(other, {D1: 10})
        with pytest.raises(pit.NotFoundError, match="another store"):
            other.as_of(views[0].ref)
