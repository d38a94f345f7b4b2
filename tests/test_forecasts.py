import pandas as pd
import pytest
from builders import D1, D2, D3, D4, LATER, csv, load_actions, load_closes, load_members, load_symbols

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
CLOSE = pd.Timestamp(f"{D2}T20:00Z")


@pytest.fixture
def prices(store):
    load_closes(store, {D1: 100, D2: 102}, calendar="XNYS", basis="split")
    load_actions(store, known_at=D1)
    return store


def forecast(store, value=0.01, as_of=D2, **options):
    inputs = store.as_of(as_of).bars("A").between(D1, D2)
    rows = csv("symbol,horizon,value", f"A,5d,{value}")
    return store.load.forecasts(
        rows, **{"model": "drift", "inputs": inputs, "lag": "15min", "compute": "5min"} | options
    )


def available(store, time, **options):
    return store.as_of(time, **options).forecasts("A").to_pandas()["value"].tolist()


def test_it_is_available_after_the_last_bar_the_lag_and_the_computing(prices):
    forecast(prices)
    assert available(prices, CLOSE + pd.Timedelta("19min")) == []
    assert available(prices, CLOSE + pd.Timedelta("20min")) == [0.01]
    assert available(prices, D3, backfill=False) == []
    (row,) = prices.as_of(D3).forecasts().to_pandas().itertuples()
    assert (row.model, row.horizon, row.interval, row.assumed, len(row.inputs_hash)) == ("drift", "5d", "1d", True, 64)


def test_the_same_forecast_is_stored_once_and_another_value_fails(prices):
    forecast(prices)
    assert forecast(prices, as_of=D3, compute="1min").unchanged == 1
    assert len(prices.as_of().forecasts().history()) == 1
    with pytest.raises(pit.RefusedError, match=r"same inputs, as 0\.01, not 0\.02"):
        forecast(prices, 0.02)
    forecast(prices, 0.02, model="other")
    assert prices.as_of().forecasts("A", "other").to_pandas()["value"].tolist() == [0.02]


def test_changed_inputs_fail_by_name_and_are_listed_as_stale(prices):
    first = forecast(prices)
    assert prices.as_of().forecasts().stale().empty
    load_closes(prices, {D1: 101}, known_at=D3, basis="split")
    (row,) = prices.as_of().forecasts().stale().itertuples()
    assert (row.changed, row.first_change) == (1, f"A {D1} close was 100 and is 101")
    assert prices.as_of(D2).forecasts().stale().empty
    with pytest.warns(pit.PitWarning), pytest.raises(pit.RefusedError, match=f"other inputs: A {D1} close was 100"):
        forecast(prices, as_of=D4)
    prices.void(first.delivery, reason="restated inputs")
    with pytest.warns(pit.PitWarning, match="only from the view's time"):
        forecast(prices, as_of=D4)
    # It was made from a correction, so it cannot have been available before that.
    assert (available(prices, D3), available(prices, LATER)) == ([], [0.01])


def test_a_later_split_is_no_change_but_a_dividend_among_the_inputs_is(prices):
    forecast(prices)
    load_actions(prices, f"{D4},split,4")
    load_closes(prices, {D1: 25, D2: 25.5, D4: 26}, basis="split", known_at=LATER)
    assert prices.as_of().forecasts().stale().empty
    load_actions(prices, f"{D2},dividend,1")
    assert prices.as_of().forecasts().stale()["first_change"].tolist() == [f"A {D2} dividend was absent and is 1"]


def test_the_latest_of_each_and_inputs_that_are_no_bars(prices):
    for day, value in ((D1, 1), (D2, 2)):
        prices.load.forecasts(
            csv("value", str(value)), symbol="A", model="m", inputs=prices.as_of(day).bars("A").last(5)
        )
    assert prices.as_of().forecasts().latest().to_pandas()["value"].tolist() == [2]
    for inputs, message in ((pd.DataFrame(), "query of bars"), (prices.as_of("2020-01-02").bars("A"), "has no bars")):
        with pytest.raises(pit.InputError, match=message):
            forecast(prices, inputs=inputs)


def test_inputs_may_be_a_continuous_series(store):
    rows = [f"ESM2024,{D1},99,9", f"ESM2024,{D2},100,1", *(f"ESU2024,{day},110,5" for day in (D1, D2, D3))]
    store.load.futures(csv("symbol,date,close,volume", *rows), source="v", known_at=LATER)
    view = store.as_of(D2)
    store.load.forecasts(csv("symbol,value", "ESM2024,1"), model="m", inputs=view.bars(view.continuous("ES")))
    assert store.as_of().forecasts().stale().empty  # the roll since then changed no input
    load_closes(store, {D1: 98}, "ESM2024", known_at="2024-10-01")
    assert len(store.as_of().forecasts().stale()) == 1


def test_a_ticker_means_what_it_meant_in_the_inputs_view(store):
    load_symbols(store, f"1,FB,2012-01-03,{D3}", f"1,META,{D3},", f"2,META,2020-01-02,{D3}")
    load_closes(store, {D1: 350}, "FB")
    store.load.forecasts(csv("symbol,value", "META,1"), model="m", inputs=store.as_of().bars("META").adjusted("none"))
    assert len(store.as_of().forecasts("META").to_pandas()) == len(store.as_of(D2).forecasts("FB").to_pandas()) == 1
    assert store.as_of(D2).forecasts("META").to_pandas().empty


def test_a_universe_that_was_known_only_later_is_not_backdated(prices):
    load_closes(prices, {D1: 1, D2: 2}, "B", calendar="XNYS")
    load_actions(prices, symbol="B")
    load_members(prices, ["A"], D1)
    load_members(prices, ["A", "B"], LATER)
    forecast(prices, model="then", inputs=prices.as_of(D2).bars(prices.as_of(D2).universe("u")))
    with pytest.warns(pit.PitWarning, match="only from the view's time"):
        forecast(prices, inputs=prices.as_of(LATER).bars(prices.as_of(LATER).universe("u")))
    assert prices.as_of(D3).forecasts().to_pandas()["model"].tolist() == ["then"]


def test_a_late_bar_or_a_void_source_makes_it_stale(store):
    first = load_closes(store, {D2: 2})
    forecast(store, inputs=store.as_of(D2).bars("A").adjusted("none").between(D1, D2))
    late = load_closes(store, {D1: 1}, known_at=D3)
    assert store.as_of().forecasts().stale()["first_change"].tolist() == [f"A {D1} close was absent and is 1"]
    for receipt in (first, late):
        store.void(receipt.delivery, reason="wrong vendor")
    assert store.as_of().forecasts().stale()["first_change"].tolist() == [f"A {D2} close was 2 and is absent"]


def test_raw_inputs_are_read_back_raw(prices):
    prices.clean.rescale("A", D1, factor=2, reason="a test")
    forecast(prices, inputs=prices.as_of(D2).bars("A").raw())
    forecast(prices, model="cleaned")
    prices.clean.drop("A", D2, reason="a test")
    assert prices.as_of().forecasts().stale()["model"].tolist() == ["cleaned"]
