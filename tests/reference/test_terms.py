import json

import pytest
from builders import csv, days, load_closes, selected

import pit


def observe(store, size, known_at, valid_from="", **options):
    rows = csv("epic,min_size,min_size_unit,valid_from", f"A.IP,{size},points,{valid_from}")
    return store.load.terms(rows, source="ig", known_at=known_at, **options)


def size_on(view, day=None):
    return view.terms("A.IP").on(day or view.time).to_pandas()["min_size"].tolist()


def test_changed_terms_as_known_then_and_as_known_now(store):
    observe(store, 0.5, "2024-02-01")
    observe(store, 1, "2024-03-03", valid_from="2024-03-01")
    assert size_on(store.as_of("2024-03-02")) == [0.5]
    assert (size_on(store.as_of(), "2024-03-02"), size_on(store.as_of(), "2024-02-29")) == ([1], [0.5])
    assert size_on(store.as_of(), "2024-01-31") == size_on(store.as_of("2024-01-31")) == []
    assert store.as_of().terms("A.IP").between("2024-02-15", None).to_pandas()["min_size"].tolist() == [0.5, 1]


def test_an_unchanged_observation_makes_no_revision_but_is_the_last_confirmed(store, url):
    observe(store, 1, "2024-03-03", valid_from="2024-03-01")
    receipt = observe(store, 1, "2024-03-10")
    assert (receipt.new, receipt.revised, receipt.unchanged) == (0, 0, 1)
    for day, confirmed in (("2024-03-09", "2024-03-03"), ("2024-03-11", "2024-03-10")):
        (row,) = store.as_of(day).terms("A.IP").to_pandas().itertuples()
        assert (days([row.known_at, row.last_confirmed]), row.revision) == (["2024-03-03", confirmed], 1)
    assert selected(url, store.as_of().terms("A.IP").select())[["revision", "min_size_unit"]].values.tolist() == [
        [1, "POINTS"]
    ]
    assert store.as_of().terms("A.IP").trace()["status"].tolist() == ["served", "repeat"]


def test_terms_that_come_back_are_a_new_revision(store):
    for size, day in ((1, "2024-01-01"), (2, "2024-02-01"), (1, "2024-03-01")):
        observe(store, size, day)
    assert store.as_of().terms("A.IP").history()[["min_size", "revision"]].values.tolist() == [[1, 1], [2, 2], [1, 3]]


def test_an_announced_change_takes_over_on_its_date_whatever_is_observed_before(store):
    observe(store, 0.5, "2024-02-01")
    observe(store, 1, "2024-02-20", valid_from="2024-03-01")
    assert observe(store, 0.5, "2024-02-25").unchanged == observe(store, 1, "2024-03-05").unchanged == 1
    assert store.as_of().terms("A.IP").trace()["hash"].nunique() == 2
    assert store.as_of().terms("A.IP").between(None, None).to_pandas()["min_size"].tolist() == [0.5, 1]
    assert [size_on(store.as_of(day)) for day in ("2024-02-29", "2024-03-01")] == [[0.5], [1]]
    assert size_on(store.as_of("2024-02-19"), "2024-03-01") == [0.5]


def test_a_withdrawn_contract_has_no_terms(store):
    observe(store, 1, "2024-02-01")
    store.load.terms(csv("epic,withdrawn", "A.IP,true"), source="ig", known_at="2024-03-01")
    assert (size_on(store.as_of()), size_on(store.as_of(), "2024-02-15")) == ([], [1])


def test_the_link_to_an_instrument_outlasts_observations_and_renamings(store):
    load_closes(store, {"2024-01-02": 10}, "OLD")
    linked = observe(store, 1, "2024-02-01", instrument="OLD")
    assert observe(store, 1, "2024-03-01").unchanged == 1
    store.identity.rename("OLD", "NEW", on="2024-04-01")
    (row,) = store.as_of().terms("NEW").to_pandas().itertuples()
    assert (row.symbol, row.instrument, row.id) == ("A.IP", "NEW", store.as_of().instrument("NEW").id)
    store.void(linked.delivery, reason="wrong link")
    with pytest.raises(pit.NotFoundError):
        store.as_of().terms("NEW")


def test_bad_terms_are_refused_by_line(store):
    for column, value in (("min_size", "-1"), ("margin_bands", "20%")):
        with pytest.raises(pit.InputError, match=f"line 2: {column}"):
            store.load.terms(csv(f"epic,{column}", f"A.IP,{value}"), source="ig")
    assert store.head == 0


def test_igs_reply_with_another_snapshot_is_the_same_terms(store, data):
    reply = json.loads((data / "ig/markets_epic.json").read_text())
    store.load.terms(data / "ig/markets_epic.json", source="ig", known_at="2024-06-03")
    reply["snapshot"]["bid"] += 1
    reply["instrument"]["currencies"][0]["exchangeRate"] += 0.01
    assert store.load.terms(json.dumps(reply).encode(), source="ig", known_at="2024-06-04").unchanged == 1
    (row,) = store.as_of().terms().to_pandas().itertuples()
    assert (row.symbol, row.min_size, row.min_stop, row.max_stop_unit) == ("CO.D.CFI.Month2.IP", 0.25, 10, "PERCENTAGE")
    assert [band["margin"] for band in json.loads(row.margin_bands)] == [10, 15, 20, 30]
