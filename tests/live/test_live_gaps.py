import pandas as pd
import pytest
from fetch import local_vendors
from local_streams import moment

import pit
from pit.cli import main


def minutes(start="2025-02-01", end="2025-03-14T09:59", without=()):
    every = pd.date_range(start, end, freq="1min", tz="UTC", inclusive="left")
    for first, count in without:
        every = every.difference(pd.date_range(moment(first), periods=count, freq="1min"))
    return every


def in_new_york(every, first="09:30", last="15:59"):
    local = every.tz_convert("America/New_York")
    local = local[local.indexer_between_time(first, last)]
    return local[local.day_of_week < 5]


def load(store, times, source="binance", symbol="BTCUSDT", interval="1m", calendar="24/7"):
    frame = pd.DataFrame({"time": times, "close": 1.0})
    terms = {"calendar": calendar, "basis": "raw", "known_at": pit.times.to_datetime(pit.times.now())}
    store.load.bars(frame, source=source, symbol=symbol, interval=interval, **terms)


def rows(result):
    return [(f"{row.start:%d %H:%M}", row.minutes, row.filled, row.status) for row in result.to_pandas().itertuples()]


@pytest.fixture
def klines(server):
    server.routes["/api/v3/"] = local_vendors.Binance({"BTCUSDT": "2024-10-01"})
    return server


def test_gaps_of_thirty_minutes_are_fetched_again_and_nothing_else(backend, clock, store, klines):
    load(store, minutes(without=[("03:00:00", 29), ("05:00:00", 30), ("06:00:00", 45)]))
    assert rows(store.live.refetch(dry_run=True)) == [("14 05:00", 30, 0, "due"), ("14 06:00", 45, 0, "due")]
    assert klines.asked == []
    clock.set("10:00:00")
    result = store.live.refetch()
    assert (rows(result), result.alerts) == ([("14 05:00", 30, 30, "filled"), ("14 06:00", 45, 45, "filled")], [])
    assert (store.as_of().bars("BTCUSDT").to_pandas()["close"] == 2).sum() == 75
    assert (store.as_of(moment("09:59:59")).bars("BTCUSDT").to_pandas()["close"] == 1).all()
    assert rows(store.live.refetch()) == []
    assert len(store.live.refetch(shortest="29min").gaps) == 1


def test_a_vendors_nothing_is_final_once_it_has_had_time(clock, store, klines):
    load(store, minutes(without=[("09:00:00", 40)]))
    klines.play("/api/v3/klines", [])
    first = store.live.refetch()
    assert first.alerts == [
        "BTCUSDT from binance lacks 40 minute bars from 2025-03-14T09:00:00Z to 2025-03-14T09:40:00Z. "
        "The vendor has none for them."
    ]
    clock.set("11:00:00")
    assert rows(store.live.refetch(now=moment("10:00:00"))) == [("14 09:00", 40, 0, "empty")]
    last = store.live.refetch(now=moment("10:00:00"))
    assert (rows(last), last.alerts, len(klines.asked)) == ([("14 09:00", 40, 0, "answered")], [], 2)


def test_a_refusal_is_an_alert_and_is_asked_again(clock, store, klines, monkeypatch):
    load(store, minutes(end="2025-03-14T08:00"))  # the capture has stopped
    load(store, minutes(without=[("05:00:00", 30)]), "ig", "EPIC")
    monkeypatch.delenv("IG_API_KEY")
    klines.script("klines", local_vendors.Answer({"code": -1003, "msg": "Busy"}, 503))
    binance, ig = store.live.refetch(attempts=1).alerts
    assert "Fetching them failed. HTTP 503" in binance
    assert "IG_API_KEY is not set" in ig
    assert rows(store.live.refetch("BTCUSDT")) == [("14 08:00", 114, 114, "filled")]


def test_a_ban_is_kept_though_bars_have_been_captured_since(clock, store, klines):
    load(store, minutes(end="2025-03-14T09:50", without=[("05:00:00", 30)]))
    klines.script("klines", local_vendors.Answer({"code": -1003, "msg": "Banned"}, 418, {"Retry-After": "3600"}))
    store.live.refetch()
    load(store, minutes("2025-03-14T09:50"))
    assert "told to wait" in store.live.refetch().alerts[0]
    assert len(klines.asked) == 1


def test_a_symbol_that_the_vendor_spells_otherwise_is_not_fetched_into_another_series(clock, store, klines):
    load(store, minutes(without=[("05:00:00", 30)]), symbol="BTC/USDT")
    assert "binance calls it BTCUSDT" in store.live.refetch().alerts[0]
    assert klines.asked == []


def test_igs_gaps_are_filled_too(clock, store, server):
    server.routes |= dict.fromkeys(("/session", "/prices/"), local_vendors.Ig())
    load(store, minutes(without=[("05:00:00", 30)]), "ig", "EPIC")
    assert rows(store.live.refetch()) == [("14 05:00", 30, 30, "filled")]


def test_a_refetch_leaves_no_field_with_holes_and_the_sweep_spares_igs_allowance(clock, store, server):
    server.routes |= dict.fromkeys(("/session", "/prices/"), ig := local_vendors.Ig())
    ticks = pd.DataFrame({"time": minutes("2025-03-14T04:30", "2025-03-14T08:00"), "bid": 9.01, "ask": 11.0})
    store.live.replay(ticks, source="ig", symbol="EPIC", interval=["1m", "1h"], calendar="FX")
    assert store.live.sweep(fetch=True).filled == 2  # the file's first hour and its last
    assert 10_000 - ig.allowance < 10
    hours = store.as_of().bars("EPIC", interval="1h").quietly()
    assert hours.filter(like="_close").notna().all(axis=None)
    assert {9, 9.01} == set(hours["bid_close"])


def test_yahoos_gaps_come_with_the_actions_that_they_depend_on(clock, store, server):
    server.routes["/v8/"] = local_vendors.Yahoo({"BRK-B": local_vendors.Share()})
    load(store, minutes(without=[("2025-03-13T14:40Z", 60)]), "yahoo", "BRK-B")
    assert rows(store.live.refetch()) == [("13 14:40", 60, 1, "empty")]  # it has a bar at 15:00 alone
    assert [each["interval"] for each in server.queries("BRK-B")] == ["1d", "1m"]
    assert rows(store.live.refetch()) == [("13 15:01", 39, 0, "answered")]


@pytest.mark.parametrize("calendar", ["XNYS", None])
def test_usual_hours_follow_the_markets_clock_into_summer_time(clock, store, calendar):
    every = minutes(without=[("2025-03-11T13:30Z", 35)])  # New York's clocks changed on the 9th
    load(store, in_new_york(every, "08:00"), "desk", "AAPL", calendar=calendar)
    assert rows(store.live.refetch()) == [("11 13:30", 35, 0, "no vendor")]


def test_a_holiday_and_a_half_day_are_no_gaps(clock, store):
    clock.set("2025-12-03T00:00Z")
    closed = [("2025-11-27T00:00Z", 1440), ("2025-11-28T18:00Z", 360)]
    every = minutes("2025-10-20", "2025-12-03", [*closed, ("2025-12-01T20:45Z", 60)])
    load(store, in_new_york(every, "08:00", "17:59"), "desk", "AAPL", calendar="XNYS")
    assert rows(store.live.refetch()) == [("01 20:45", 60, 0, "no vendor")]


def test_too_little_history_is_unknown(clock, store, klines):
    load(store, minutes("2025-03-05", without=[("05:00:00", 90)]))
    result = store.live.refetch()
    assert (result.to_pandas()["status"].tolist(), klines.asked) == (["unknown"], [])
    assert rows(store.live.refetch(fewest_weeks=1))[-1] == ("14 05:00", 90, 90, "filled")


def test_an_hour_with_minutes_and_no_hourly_bar_is_an_alert(clock, url, store, capsys):
    load(store, minutes("2025-03-14T04:30", without=[("06:00:00", 120)]))
    load(store, pd.DatetimeIndex([moment("04:00:00"), moment("08:00:00")]), interval="1h")
    result = store.live.sweep()  # 09:00 is not over
    assert result.to_pandas()[["hour", "minutes"]].to_numpy().tolist() == [[moment("05:00:00"), 60]]
    assert result.alerts == ["BTCUSDT from binance has minute bars but no hourly bar for 2025-03-14T05:00:00Z."]
    assert main(["live", "sweep", "--store", url]) == 1
    assert capsys.readouterr().err == f"Alert: {result.alerts[0]}\n"
    clock.set("10:15:00")
    assert len(store.live.sweep().to_pandas()) == 2
    assert len(store.live.sweep(back="2h").to_pandas()) == 1


def test_hours_may_start_at_half_past_and_a_market_may_have_none(clock, store):
    session = in_new_york(minutes("2025-03-13"))
    for symbol in ("AAPL", "MSFT"):
        load(store, session, "yahoo", symbol, calendar="XNYS")
    load(store, session[::60].delete(2), "yahoo", "AAPL", "1h", "XNYS")
    aapl, msft = store.live.sweep().alerts
    assert aapl.endswith("no hourly bar for 2025-03-13T15:30:00Z.")
    assert "no hourly bars at all of MSFT" in msft
    assert store.live.sweep(minute_only=True).alerts == store.live.sweep("AAPL").alerts == [aapl]


@pytest.mark.parametrize("method", ["refetch", "sweep"])
def test_a_store_with_no_minute_bars_has_nothing_to_say(store, method):
    store.load.bars(b"date,close\n2020-08-27,1\n", source="yahoo", symbol="AAPL")
    result = getattr(store.live, method)()
    assert (result.alerts, len(result.to_pandas())) == ([], 0)
    with pytest.raises(pit.NotFoundError, match="no 1m bars of AAPL"):
        getattr(store.live, method)("AAPL")
