"""Round-the-clock markets, quotes beside trades, gaps around actions, and several exchanges at once."""

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, csv, load_actions, load_closes

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")


def test_a_day_that_ends_at_midnight_is_seen_by_its_own_date(store):
    assert load_closes(store, {D1: 1, D2: 2}, calendar="24/7").unfinished == 0
    assert closes(store.as_of(D2)) == [1, 2]
    assert store.replay(D1, D2, calendar="24/7").bars("A").panel()["A"].tolist() == [1, 2]
    hours = pd.DataFrame({"time": pd.date_range(D1, periods=24, freq="h", tz="UTC"), "close": range(24)})
    store.load.bars(hours, symbol="H", source="v", interval="1h", calendar="24/7", basis="raw", known_at=D1)
    assert store.as_of(D1).bars("H").resample("1d").panel()["H"].tolist() == [23]


def test_without_backfill_a_later_close_does_not_decode_an_earlier_delivery(store):
    load_actions(store, f"{D4},dividend,10", known_at=D1)
    load_closes(store, {D1: 90, D2: 90, D4: 90}, basis="total")
    load_closes(store, {D3: 50}, known_at=LATER)
    assert closes(store.as_of(D5, backfill=False), mode="none") == pytest.approx([100, 100, 90])


def test_quotes_are_adjusted_though_other_series_have_closes(store):
    store.load.bars(csv("time,bid,ask", f"{D1},9.9,10", f"{D2},8.9,9"), symbol="A", source="v", basis="raw")
    load_actions(store, f"{D2},dividend,1")
    load_closes(store, {D1: 1}, symbol="B")
    assert store.as_of().bars("A").panel("ask")["A"].tolist() == pytest.approx([9, 9])


def test_cash_before_the_first_price_has_nothing_to_adjust(store):
    store.load.bars(csv("time,close,volume", f"{D1},,5", f"{D2},10,5"), symbol="A", source="v", basis="raw")
    load_actions(store, f"{D2},dividend,1")
    assert closes(store.as_of()) == pytest.approx([np.nan, 10], nan_ok=True)


def test_a_close_from_before_a_split_is_put_in_the_dividends_shares(store):
    load_closes(store, {D1: 1, D5: 18})
    load_actions(store, f"{D2},split,0.05", f"{D3},dividend,2")
    assert closes(store.as_of()) == pytest.approx([18, 18])


def test_a_replay_keeps_the_move_after_one_exchanges_holiday(store):
    load_closes(store, {"2024-07-02": 100, "2024-07-03": 100, "2024-07-05": 120}, symbol="US", calendar="XNYS")
    load_closes(store, {f"2024-07-0{day}": 50 for day in range(2, 6)}, symbol="UK", calendar="XLON")
    both = store.replay("2024-07-03", "2024-07-05", calendar="XLON").bars(["US", "UK"])
    assert both.returns()["US"].tolist() == pytest.approx([0, 0, 0.2])
    at_londons_close = store.replay("2024-07-05", "2024-07-05", calendar="XLON", at="close")
    assert at_londons_close.bars(["US", "UK"]).panel().iloc[0].tolist() == [100, 50]


def test_hours_that_start_on_the_hour_are_resampled_on_the_hour(store):
    hours = pd.DataFrame({"time": pd.date_range(f"{D1} 13:00", periods=7, freq="h", tz="UTC"), "close": range(7)})
    store.load.bars(hours, symbol="A", source="v", interval="1h", calendar="XNYS", basis="raw")

    def by_hour(time):
        panel = store.as_of(f"{D1}T{time}Z").bars("A").resample("2h").last(9).panel()["A"]
        return dict(zip(panel.index.hour, panel, strict=True))

    assert by_hour("15:30") == by_hour("16:00") == {13: 1}
    assert by_hour("20:00") == {13: 1, 15: 3, 17: 5, 19: 6}


@pytest.mark.parametrize("wrong", [1, 110])
def test_resending_only_the_bad_bars_is_a_correction(store, wrong):
    days = [f"2024-06-{day:02}" for day in range(1, 11)]
    bad = [*days[:2], *days[-3:]]
    load_closes(store, {day: wrong if day in bad else 100 for day in days})
    load_closes(store, dict.fromkeys(bad, 100), known_at=LATER)
    assert closes(store.as_of()) == [100] * 10


def test_intraday_bars_take_the_calendar_of_the_same_sources_daily_ones(store):
    load_closes(store, {D1: 100}, calendar="XNZE")
    hours = csv("time,close", f"{D1}T04:00Z,100", f"{D1}T23:00Z,50")  # the second is on the next morning there
    store.load.bars(hours, symbol="A", source="v", interval="1h", basis="raw")
    load_actions(store, f"{D2},split,2")
    frame = store.as_of().bars("A", interval="1h").to_pandas()
    assert frame["close"].tolist() == [50, 50]
    frame.loc[0] = frame.loc[1]  # the caller may change any column


def test_older_bars_extend_the_recorded_calendar(store):
    load_closes(store, {D1: 1}, calendar="XNYS")
    load_closes(store, {"1985-12-24": 2, "1985-12-26": 3})
    assert store.as_of("1985-12-26").bars("A").last(2).panel()["A"].tolist() == [2, 3]


def test_a_complete_file_of_dated_rows_withdraws_as_of_its_last(store):
    load_closes(store, {D1: 1, D2: 2, D3: 3})
    rows = csv("time,close,known_at", f"{D1},1,{D4}", f"{D3},3,{D4}")
    store.load.bars(rows, symbol="A", source="v", basis="raw", complete=True)
    load_closes(store, {D2: 2.5}, known_at=D5)
    assert [closes(store.as_of(time)) for time in (D4, None)] == [[1, 3], [1, 2.5, 3]]


def test_loads_and_replays_that_come_to_nothing_say_so(store):
    with pytest.warns(pit.PitWarning, match="No bar had closed"):
        load_closes(store, {D2: 1}, known_at=f"{D2}T12:00Z")
    load_closes(store, {D3: 1}, known_at=D4, calendar="XNYS")
    with pytest.warns(pit.PitWarning, match="Every cell is blank"):
        store.replay(D3, D4).bars("A").panel()


def test_a_bar_does_not_inherit_a_field_from_a_void_delivery(store):
    wrong = store.load.bars(csv("time,close,trades", f"{D1},10,7"), symbol="A", source="v", basis="raw", known_at=D1)
    store.void(wrong.delivery, reason="wrong file")
    load_closes(store, {D1: 10}, known_at=D2)
    store.load.bars(csv("time,close,trades", f"{D3},11,8"), symbol="A", source="v", basis="raw", known_at=D3)
    assert store.as_of().bars("A").panel("trades")["A"].tolist() == pytest.approx([np.nan, 8], nan_ok=True)
