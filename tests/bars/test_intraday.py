"""Intraday bars, other fields, resampling and streaming."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pit

pytestmark = pytest.mark.filterwarnings("ignore:Corporate actions are not covered")
MINUTES = {"source": "v", "interval": "1m", "calendar": "XNYS", "basis": "raw"}


def minutes(symbol, *spans):
    times = pd.DatetimeIndex(np.concatenate([pd.date_range(a, b, freq="min") for a, b in spans]), tz="UTC")
    close = 100.0 + np.arange(len(times))
    prices = {"open": close - 0.5, "high": close + 1, "low": close - 1, "close": close}
    return pd.DataFrame({"symbol": symbol, "time": times, **prices, "volume": 10, "trades": 2})


def clock(times):
    return [f"{time:%d %H:%M}" for time in times]


@pytest.fixture
def two_days(store):
    """3 July 2024 closed early, and the 4th was a holiday."""
    spans = ("2024-07-03 13:30", "2024-07-03 16:59"), ("2024-07-05 13:25", "2024-07-05 19:59")
    store.load.bars(minutes("A", *spans), known_at="2024-07-06", **MINUTES)
    return store


def test_a_bar_is_visible_once_it_has_closed(two_days):
    def newest(time):
        return clock(two_days.as_of(time).bars("A").to_pandas()["time"])[-1:]

    assert newest("2024-07-03T13:30:59Z") == []
    assert newest("2024-07-03T13:31:00Z") == ["03 13:30"]


def test_the_last_hour_of_a_session_closes_with_it(store):
    bar = pd.DataFrame({"time": ["2024-07-05T19:30Z"], "close": [1.0]})
    store.load.bars(bar, symbol="A", **MINUTES | {"interval": "60m"}, known_at="2024-07-05T20:00Z")
    assert store.as_of("2024-07-05T20:00Z").bars("A", interval="1h").panel()["A"].tolist() == [1]


def test_a_bar_delivered_before_its_close_is_never_served(store):
    receipt = store.load.bars(
        minutes("A", ("2024-07-05 13:30", "2024-07-05 13:32")), known_at="2024-07-05T13:32:30Z", **MINUTES
    )
    assert (receipt.new, receipt.unfinished) == (2, 1)
    assert clock(store.as_of().bars("A").to_pandas()["time"]) == ["05 13:30", "05 13:31"]


def test_last_counts_across_a_holiday_and_shows_a_stale_series(two_days):
    assert clock(two_days.as_of("2024-07-05T13:26Z").bars("A").last(3).panel().index) == [
        "03 16:58",
        "03 16:59",
        "05 13:25",
    ]
    stale = two_days.as_of("2024-07-08T13:32Z").bars("A").last(3).panel()["A"]
    assert clock(stale.index) == ["05 19:59", "08 13:30", "08 13:31"]
    assert stale.isna().tolist() == [False, True, True]


def test_a_bare_date_is_the_whole_trading_day(two_days):
    view = two_days.as_of()
    assert len(view.bars("A").between("2024-07-03", "2024-07-03").to_pandas()) == 210
    assert clock(view.bars("A").between(None, "2024-07-03").last(2).panel().index) == ["03 16:58", "03 16:59"]
    with pytest.raises(pit.InputError, match="no time zone"):
        view.bars("A").between("2024-07-03 14:00", None).to_pandas()


def test_a_split_applies_from_the_first_bar_of_its_ex_date_even_before_the_open(two_days):
    split = pd.DataFrame({"symbol": ["A"], "ex_date": ["2024-07-05"], "type": ["split"], "value": [2]})
    two_days.load.actions(split, source="v", known_at="2024-07-01")

    def first_bar(time):
        return two_days.as_of(time).bars("A").to_pandas().loc[0, ["close", "volume", "trades"]].tolist()

    assert first_bar("2024-07-05T13:25Z") == [100, 10, 2]
    assert first_bar("2024-07-05T13:26Z") == [50, 20, 2]
    assert two_days.as_of().bars("A").panel().loc["2024-07-05 13:25", "A"] == 310


def test_quotes_are_prices_and_sizes_are_shares(store):
    quotes = pd.DataFrame({"time": ["2024-07-03", "2024-07-05"], "bid": [99.0, 49], "ask": [101.0, 51], "bid_size": 5})
    store.load.bars(quotes, symbol="A", source="v", basis="raw")
    store.load.actions(b"ex_date,type,value\n2024-07-05,split,2\n", symbol="A", source="v")
    assert store.as_of().bars("A").to_pandas().loc[0, ["bid", "ask", "bid_size"]].tolist() == [49.5, 50.5, 10]


def test_resampling_makes_only_completed_bars_of_the_session(two_days):
    hours = two_days.as_of("2024-07-05T15:00Z").bars("A").resample("1h").to_pandas()
    assert clock(hours["time"]) == ["03 13:30", "03 14:30", "03 15:30", "03 16:30", "05 13:30"]
    assert hours.loc[3, "open":"trades"].tolist() == [279.5, 310, 279, 309, 300, 60]
    assert hours.loc[4, "open"] == 314.5  # not the bars from before the open
    days = two_days.as_of("2024-07-05T19:59Z").bars("A").resample("1d").panel(["close", "volume"])
    assert days.to_dict("split")["data"] == [[309, 2100]]
    last = two_days.as_of("2024-07-05").bars("A").resample("30m").last(2).panel("volume")
    assert (clock(last.index), last["A"].tolist()) == (["05 19:00", "05 19:30"], [300, 300])


def test_weeks_and_months_end_on_their_last_trading_day(store):
    days = pd.bdate_range("2024-03-18", "2024-04-03").drop("2024-03-29")  # Good Friday
    store.load.bars(
        pd.DataFrame({"time": days, "close": days.day, "volume": 1}),
        symbol="A",
        source="v",
        calendar="XNYS",
        basis="raw",
    )
    bars = store.as_of("2024-04-03").bars("A")
    assert bars.resample("1w").to_pandas()[["close", "volume"]].to_numpy().tolist() == [[22, 5], [28, 4]]
    assert bars.resample("1mo").panel("volume")["A"].to_dict() == {pd.Timestamp("2024-03-28"): 9}
    assert bars.resample("1w").between("2024-03-27", "2024-04-30").panel("volume")["A"].tolist() == [4]
    with pytest.raises(pit.InputError, match="cannot be made"):
        bars.resample("1h").to_pandas()


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_batches_add_up_to_the_whole(store, size):
    for symbol, calendar, last in (("A", "XNYS", "13:40"), ("B", "XLON", "13:35"), ("C", "XNYS", "13:50")):
        frame = minutes(symbol, ("2024-07-03 13:30", f"2024-07-03 {last}"))
        store.load.bars(frame, known_at="2024-07-04", **MINUTES | {"calendar": calendar})
    store.load.actions(b"symbol,ex_date,type,value\nC,2024-07-05,split,2\n", source="v")
    bars = store.as_of().bars(["C", "B", "A"])
    batches = list(bars.batches(size))
    assert max(map(len, batches)) <= size
    assert pa.Table.from_batches(batches).equals(bars.to_arrow())
    assert bars.panel().count().to_dict() == {"C": 21, "B": 6, "A": 11}
    assert bars.panel().iloc[0].tolist() == [50, 100, 100]


def test_coverage_counts_missing_minutes(store):
    frame = minutes("A", ("2024-07-03 13:30", "2024-07-03 16:59")).drop([5, 6, 7])
    store.load.bars(frame, known_at="2024-07-03", **MINUTES)
    assert store.as_of("2024-07-04").bars("A").coverage().loc[0, ["bars", "gaps"]].tolist() == [207, 3]


def test_a_replay_of_intraday_bars_takes_the_last_one_closed(two_days):
    replay = two_days.replay("2024-07-03", "2024-07-08", calendar="XNYS", at="close-15min")
    assert clock(replay.times) == ["03 16:45", "05 19:45", "08 19:45"]
    assert replay.bars("A").panel()["A"].tolist() == pytest.approx([294, 689, np.nan], nan_ok=True)


def test_a_stale_series_looks_stale_when_resampled_too(two_days):
    bars = two_days.as_of("2024-07-16").bars("A")
    days = bars.resample("1d").last(8).panel()["A"]
    assert (clock(days.index[[0, -1]]), days.dropna().tolist()) == (["05 00:00", "16 00:00"], [704])
    assert bars.resample("1w").last(1).panel()["A"].isna().tolist() == [True]
    assert bars.resample("1w").last(5).panel("volume")["A"].fillna(0).tolist() == [6000, 0]
    assert bars.between("2024-01-01", "9999-12-31").resample("1d").last(1).to_pandas().empty
    assert bars.resample("1d").between("2024-07-03", "2024-07-03").coverage()["bars"].tolist() == [210]


def test_each_exchange_has_its_own_trading_day(two_days):
    tokyo = minutes("T", ("2024-07-04 00:00", "2024-07-04 00:09"), ("2024-07-05 00:00", "2024-07-05 00:04"))
    two_days.load.bars(tokyo, known_at="2024-07-06", **MINUTES | {"calendar": "XTKS"})
    day = two_days.as_of().bars(["A", "T"]).between("2024-07-05", "2024-07-05")
    assert day.panel().count().tolist() == day.last(5000).panel().count().tolist() == [395, 5]
    assert day.coverage()["gaps"].tolist() == [0, 295]
    assert len(day.between("2024-07-05T08:00+09:00", "2024-07-04T20:02-04:00").to_pandas()) == 3


def test_a_session_that_opens_two_utc_days_early_is_adjusted_alike_alone_and_with_others(store):
    store.define.calendar("EARLY", {"zone": "Pacific/Auckland", "open": "07:00", "close": "06:00"})
    terms = {"source": "v", "basis": "raw", "known_at": "2024-06-01"}
    times = pd.date_range("2024-03-05T20:00Z", periods=40)  # the second is in the session of 8 March
    dividends = {"ex_date": pd.bdate_range("2024-03-08", periods=20), "type": "dividend", "value": 1.0}
    with store.batch():
        for symbol in "AB":
            bars = pd.DataFrame({"time": times, "close": 100.0})
            store.load.bars(bars, symbol=symbol, interval="1h", calendar="EARLY", **terms)
            store.load.actions(pd.DataFrame(dividends), symbol=symbol, **terms)
    for symbols in (["A"], ["A", "B"]):
        closes = store.as_of().bars(symbols).between(None, times[1]).panel()["A"]
        assert closes.tolist() == pytest.approx([100 * 0.99**20, 100 * 0.99**19])
