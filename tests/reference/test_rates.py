import json
import random

import numpy as np
import pandas as pd
import pytest
from builders import csv, days, selected

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
Q1, Q2 = "2024-01-01", "2024-04-01"


def load(store, *lines, series="GDP", **options):
    """Each line is date,value,known_at."""
    return store.load.rates(csv("date,value,known_at", *lines), series=series, **{"source": "alfred"} | options)


def values(query):
    found = query.to_pandas()
    return dict(zip(days(found["date"]), found["value"], strict=True))


def test_unpublished_data_is_not_seen(store):
    load(store, "2013-10-01,17102.5,2014-01-30", "2013-10-01,17080.7,2014-02-28")
    assert values(store.as_of("2014-01-29").rates("GDP")) == values(store.as_of("2014-01-30T00:00Z").rates("GDP")) == {}
    assert values(store.as_of("2014-01-30").rates("GDP")) == {"2013-10-01": 17102.5}
    assert values(store.as_of("2014-03-01").rates("GDP")) == {"2013-10-01": 17080.7}


def test_one_call_serves_many_decision_times(store):
    load(store, f"{Q1},1.0,2024-04-20", f"{Q2},2.0,2024-07-20", f"{Q1},1.5,2024-08-10")
    replayed = store.replay(every=["2024-04-19", "2024-04-20", "2024-08-09", "2024-08-11"]).rates("GDP")
    np.testing.assert_equal(replayed.latest()["GDP"].tolist(), [np.nan, 1.0, 2.0, 2.0])
    np.testing.assert_equal(replayed.on(Q1)["GDP"].tolist(), [np.nan, 1.0, 1.0, 1.5])
    assert days(replayed.to_pandas()["date"]) == [Q1, Q2, Q2]


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_clipped_to_a_second_window_is_one_revision_with_its_first_date(store, url, order):
    for line in [f"{Q1},3.0,2024-04-20", f"{Q1},3.0,2024-06-01"][::order]:
        receipt = load(store, line)
    assert (receipt.new, receipt.revised, receipt.unchanged) == (0, 0, 1)
    (row,) = store.as_of().rates("GDP").history().itertuples()
    assert days([row.known_at, row.last_confirmed]) == ["2024-04-20", "2024-06-01"]
    assert selected(url, store.as_of().rates("GDP").select())["revision"].tolist() == [1]


def test_a_repeat_still_counts_against_what_is_loaded_later(store):
    for line in (f"{Q1},10,2024-05-01", f"{Q1},10,2024-08-01", f"{Q1},11,2024-06-01"):
        load(store, line)
    assert [values(store.as_of(day).rates("GDP"))[Q1] for day in ("2024-05-02", "2024-06-02", "2024-08-02")] == [
        10,
        11,
        10,
    ]


def test_releases_and_withdrawals(store):
    load(
        store,
        f"{Q1},.,2024-04-01",
        f"{Q1},1,2024-05-01",
        f"{Q1},.,2024-06-01",
        f"{Q1},2,2024-07-01",
        f"{Q2},5,2024-07-01",
    )
    rates = store.as_of().rates("GDP")
    assert values(store.as_of("2024-06-15").rates("GDP")) == {}
    assert values(rates.first_release()) == {Q1: 1, Q2: 5}
    assert (values(rates.revision(2)), values(rates.revision(3))) == ({}, {Q1: 2})
    assert values(store.as_of("2024-06-15").rates("GDP").revision(3)) == {}
    assert values(rates.latest()) == {Q2: 5}
    np.testing.assert_equal(rates.vintages().to_numpy(), [[1, np.nan, 2], [np.nan, np.nan, 5]])
    assert store.as_of("2024-05-15").rates("GDP").vintages().shape == (1, 1)
    assert rates.history()["withdrawn"].tolist() == [False, True, False, False]
    with pytest.raises(pit.InputError, match="above zero"):
        rates.revision(0)


def test_a_series_without_vintages_says_so_in_the_past_until_it_has_a_lag(store):
    receipt = store.load.rates(csv("date,value", "2024-06-03,5.33", "2024-06-04,5.32"), series="DFF", source="fred")
    with pytest.warns(pit.PitWarning, match="DFF came with no vintages and no declared lag"):
        assert values(store.as_of("2024-06-04").rates("DFF")) == {}
    with pytest.warns(pit.PitWarning, match="no vintages"):
        store.replay("2024-06-05", "2024-06-06").rates("DFF").latest()
    assert len(values(store.as_of().rates("DFF"))) == 2

    store.declare(delivery=receipt.delivery, lag="1d")
    (row,) = store.as_of("2024-06-04").rates("DFF").to_pandas().itertuples()
    assert (row.value, row.assumed) == (5.33, True)
    assert values(store.as_of("2024-06-04", backfill=False).rates("DFF")) == {}


def test_a_sources_lag_does_not_bring_a_real_release_forward(store):
    load(store, f"{Q1},1,2024-04-25", f"{Q2},2,2024-07-25")
    store.declare(source="alfred", lag="1d")
    assert values(store.as_of("2024-07-24").rates("GDP")) == {Q1: 1}


def test_only_a_complete_delivery_withdraws_what_it_lacks(store):
    load(store, "2024-01-01,1,2024-05-01", "2024-02-01,2,2024-05-01", "2024-03-01,3,2024-05-01")
    rows = csv("date,value", "2024-01-01,1", "2024-03-01,3")
    store.load.rates(rows, series="GDP", source="alfred", known_at="2024-06-01")
    receipt = store.load.rates(rows, series="GDP", source="alfred", known_at="2024-07-01", complete=True)
    assert (receipt.withdrawn, receipt.unchanged) == (1, 2)
    assert [len(values(store.as_of(day).rates("GDP"))) for day in ("2024-06-30", "2024-07-01")] == [3, 2]


def test_sources_are_not_mixed_and_names_are_checked(store):
    load(store, f"{Q1},1,2024-05-01")
    load(store, f"{Q1},2,2024-05-01", source="other")
    with pytest.raises(pit.AmbiguousError, match="alfred, other"):
        store.as_of().rates("GDP").to_pandas()
    assert values(store.as_of().rates("GDP", "other")) == {Q1: 2}
    store.declare(source="alfred", priority=1)
    assert values(store.as_of().rates("GDP")) == {Q1: 1}
    with pytest.raises(pit.NotFoundError, match="Did you mean GDP"):
        store.as_of().rates("GPD")
    with pytest.raises(pit.NotFoundError):
        store.as_of().bars("GDP")


def test_a_trace_leads_to_each_line_and_along_the_chain(store):
    load(store, f"{Q1},1,2024-05-01", f"{Q1},2,2024-06-01")
    load(store, f"{Q1},2,2024-07-01")
    kept = store.as_of()
    store.void(load(store, f"{Q1},9,2024-08-01").delivery, reason="wrong series")
    trace = store.as_of().rates("GDP").on(Q1).trace()
    assert trace["status"].tolist() == ["superseded", "served", "repeat", "void"]
    assert trace["text"].tolist()[:2] == [f"{Q1},1,2024-05-01", f"{Q1},2,2024-06-01"]
    assert trace["hash"].nunique() == 3
    assert trace["recorded_at"].is_monotonic_increasing
    assert len(kept.rates("GDP").trace()) == 3
    assert len(store.as_of("2024-05-15").rates("GDP").trace()) == 1
    assert store.audit.verify().ok


@pytest.mark.parametrize("seed", range(3))
def test_any_load_order_agrees_with_a_naive_model_in_views_and_replay(store, seed):
    chance, start = random.Random(seed), pd.Timestamp("2024-01-01")
    rows = [
        (
            chance.choice("AB"),
            start + pd.Timedelta(days=date),
            chance.choice([1, 2, None]),
            start + pd.Timedelta(days=known),
        )
        for date, known in ((chance.randrange(0, 30, 3), chance.randrange(40)) for _ in range(80))
    ]
    with store.batch():
        for at in range(0, len(rows), 8):
            frame = pd.DataFrame(rows[at : at + 8], columns=["series", "date", "value", "known_at"])
            store.load.rates(frame.astype({"value": float}), source="v")
    replay = store.replay("2024-01-01", "2024-02-12")
    latest = replay.rates(["B", "A"]).latest()
    for view, (day, newest) in zip(replay, latest.iterrows(), strict=True):
        known = {(name, date): value for name, date, value, when in sorted(rows, key=lambda row: row[3]) if when <= day}
        expected = sorted((*key, value) for key, value in known.items() if value is not None)
        assert list(view.rates(["A", "B"]).to_pandas()[["series", "date", "value"]].itertuples(False, None)) == expected
        assert newest.dropna().to_dict() == {name: value for name, date, value in expected if date <= day}


def test_freds_replies(store, data):
    first, second = (data / f"rates/GDP_all_releases_pulled_{day}.json" for day in ("2024-11-03", "2025-01-20"))
    store.load.rates(first, series="GDP", source="fred")
    receipt = store.load.rates(second, series="GDP", source="fred")
    assert receipt.new + receipt.revised == len(store.changes()) == 2

    def on(date, as_of):
        return store.as_of(as_of).rates("GDP").on(date).to_pandas()["value"].tolist()

    assert [on("2013-10-01", day) for day in ("2014-01-29", "2014-02-27", "2014-02-28")] == [[], [17102.5], [17080.7]]
    assert (on("1946-01-01", "1995-06-01"), on("1946-01-01", "1996-06-01")) == ([199.7], [])
    came_back = store.as_of().rates("GDP").on("1948-01-01").history()["withdrawn"].tolist()
    assert came_back[came_back.index(True) + 1] is False
    initial = json.loads((data / "rates/GDP_initial_release.json").read_text())["observations"]
    released = values(store.as_of().rates("GDP").first_release())
    assert [released[row["date"]] for row in initial] == [float(row["value"]) for row in initial]


def test_freds_latest_values_are_no_vintages(store, data):
    store.load.rates(data / "rates/GDP_latest_pulled_2024-11-03.json", series="GDP", source="fred")
    with pytest.warns(pit.PitWarning, match="no vintages"):
        assert values(store.as_of("2014-03-01").rates("GDP")) == {}
    assert len(values(store.as_of("2024-11-03").rates("GDP"))) == 311


def test_every_vintage_of_gdpc1_reads_back_as_its_column(store, data):
    (file,) = data.glob("rates/GDPC1_*")
    receipt = store.load.rates(file, source="alfred")
    assert (receipt.new + receipt.revised - receipt.withdrawn, receipt.withdrawn) == (3433, 239)
    wide = pd.read_csv(file, sep="\t", index_col=0, na_values=".", float_precision="round_trip")
    assert wide.shape[1] == 352
    matrix = store.as_of().rates("GDPC1").vintages()
    for name, column in wide.items():
        view = store.as_of(pd.Timestamp(name[-8:]))
        assert values(view.rates("GDPC1")) == column.dropna().to_dict()
        assert matrix.loc[:, : view.time].iloc[:, -1].dropna().tolist() == column.dropna().tolist()
