from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, csv, load_actions
from markets import hours, load, measures, minutes, sessions

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
FRIDAY, SATURDAY, MONDAY = f"{D5}T15:00Z", "2024-06-08T15:00Z", "2024-06-10T15:00Z"


def at(store, now, symbol="A", tier="history", **settings):
    return measures(store.health.report(now=now, **settings), symbol, tier)


def test_a_sound_market_is_green(store):
    load(store, "A", sessions(D4))
    report = store.health.report(now=FRIDAY)
    assert (report.banner, report.reasons, report.ref) == ("green", [], store.as_of(FRIDAY).ref)
    assert measures(report) == {
        **dict.fromkeys(("age", "overdue", "gaps", "bad_bars"), (0, "green")),
        **dict.fromkeys(("density_5d", "density_20d"), (1, "green")),
    }
    (market,) = report.markets().to_dict("records")
    assert [market[name] for name in ("symbol", "source", "open", "history")] == ["A", "x", True, "green"]
    assert pd.isna([market["blend"], market["stream"]]).all()


def test_an_empty_store_is_not_green(store):
    report = store.health.report()
    assert (report.banner, len(report.to_pandas()), len(report.markets())) == ("amber", 0, 0)
    assert "no market" in report.reasons[0]


def test_exchange_data_is_fresh_to_16_hours_and_stale_at_48(store):
    load(store, "A", hours("2024-05-01", f"{D1}T23:00"), interval="1h", calendar="24/7")
    ages = [at(store, now)["age"] for now in (f"{D2}T16:00Z", f"{D2}T17:00Z", f"{D3}T23:00Z", f"{D4}T00:00Z")]
    assert ages == [(16, "green"), (17, "amber"), (47, "amber"), (48, "red")]
    assert [at(store, f"{D2}T{hour}:00Z")["overdue"] for hour in (16, 19)] == [(0, "green"), (3, "amber")]
    assert store.health.report(now=f"{D4}T00:00Z").banner == "red"
    assert store.health.report(now=f"{D4}T00:00Z", fresh_hours=48, stale_hours=72).banner == "green"


def test_weekends_holidays_and_nights_add_no_age(store):
    load(store, "A", sessions(D5))
    load(store, "B", sessions("2024-06-18"))
    load(store, "C", minutes(sessions(D5)), interval="30m")
    assert at(store, SATURDAY)["age"] == at(store, SATURDAY, "C")["age"] == (0, "closed")
    assert store.health.report(now=SATURDAY).banner == store.health.report(now=MONDAY).banner == "green"
    assert at(store, MONDAY)["age"] == at(store, "2024-06-20T15:00Z", "B")["age"] == (0, "green")
    assert at(store, "2024-06-19T15:00Z", "B")["age"] == (0, "closed")


def test_a_closed_market_is_never_red_for_age_or_gaps_nor_green_if_it_died_first(store):
    load(store, "A", sessions("2024-05-31"))
    load(store, "B", minutes(sessions(D5))[:-6], interval="30m")  # it stops three hours before Friday's close
    times = minutes(sessions(D5))
    load(store, "C", times.delete([-10, -20, -30]), interval="30m")
    assert store.health.report(now=SATURDAY).markets()["history"].tolist() == ["amber"] * 3
    assert at(store, SATURDAY, "B")["overdue"] == (6, "amber")
    assert (at(store, SATURDAY)["age"][1], at(store, MONDAY)["age"][1]) == ("amber", "red")
    assert (at(store, SATURDAY, "C")["gaps"], at(store, MONDAY, "C")["gaps"]) == ((3, "amber"), (3, "red"))
    assert at(store, MONDAY)["overdue"] == (5, "red")


def test_one_fresh_bar_a_day_where_ten_are_usual_is_not_healthy(store):
    thin = minutes(sessions(D4, "2024-05-31"), count=1)
    load(
        store,
        "A",
        minutes(sessions("2024-05-30"), count=10).append(thin).append(minutes(sessions(D5, D5), count=1)),
        interval="30m",
    )
    load(store, "B", minutes(sessions(D5), count=1), interval="30m")  # for this one, one is usual
    report = store.health.report(now=f"{D5}T14:05Z")
    found = measures(report)
    assert (found["age"][1], found["density_5d"], found["density_20d"]) == ("green", (0.1182, "red"), (0.777, "amber"))
    assert report.markets()["history"].tolist() == ["red", "green"]


def test_gaps_are_missing_sessions_or_half_hours_that_the_market_usually_has(store):
    load(store, "A", sessions(D4).drop([D2, "2024-05-15"]))
    times = minutes(sessions(D4), 5)
    lunch = times[(times.hour != 16)]  # every day
    load(store, "B", lunch.delete(range(-10, -5)), interval="5m")
    load(store, "C", lunch.delete(range(-10, -4)), interval="5m")
    assert [at(store, FRIDAY, each)["gaps"] for each in "ABC"] == [(1, "amber"), (0, "green"), (1, "amber")]
    assert at(store, FRIDAY, "B", gap_minutes=25)["gaps"] == (1, "amber")
    store.clean.drop("A", "2024-05-31", reason="bad")
    assert [at(store, FRIDAY)[name] for name in ("gaps", "density_5d")] == [(2, "amber"), (0.6143, "amber")]


def test_what_cannot_be_computed_is_unknown(store):
    load(store, "A", sessions(D5, D4))
    load(store, "B", sessions(D5), calendar=None)
    report = store.health.report(now="2024-06-10T09:00Z")
    assert measures(report)["density_5d"] == measures(report)["density_20d"] == (None, "unknown")
    assert {measures(report, "B")[name] for name in ("age", "overdue", "gaps")} == {(None, "unknown")}
    assert (report.banner, report.markets()["history"].tolist()) == ("amber", ["unknown"] * 2)
    assert at(store, "2024-06-20T09:00Z", "B")["age"][1] == "red"  # no weekend is that long


def test_bad_bars_show_before_and_after_validation_until_dismissed(store):
    days = sessions(D4)
    close = 100 + np.sin(np.arange(len(days)))
    for symbol, bad in (("A", -2), ("B", 3)):
        high = close + 1
        high[bad] -= 1.5
        load(store, symbol, days, {"open": close, "high": high, "low": close - 1, "close": close})
    for _ in range(2):
        assert [at(store, FRIDAY, each)["bad_bars"] for each in "AB"] == [(1, "red"), (1, "amber")]
        assert at(store, D1)["bad_bars"] == (0, "green")
        found = store.quality.validate().findings.query("symbol == 'A' and status == 'fail'")
    store.quality.dismiss(found["id"].item(), reason="it printed")
    load(store, "A", sessions(D5, D5), dict.fromkeys(("open", "high", "low", "close"), 100.0), known_at=D5)
    assert at(store, SATURDAY)["bad_bars"] == (0, "green")
    store.quality.mark("A", "corrupt", reason="wrong share")
    assert at(store, SATURDAY)["bad_bars"] == (None, "red")


def test_roll_agreement_is_what_the_checks_found_and_expired_contracts_are_left_alone(store):
    days = [f"{day:%Y-%m-%d}" for day in sessions(D4, "2024-05-01")]
    rows = [f"ESK2024,{day},{100 + at % 3},9" for at, day in enumerate(days[:10])]
    rows += [f"ESU2024,{day},{102 + at % 3},20" for at, day in enumerate(days[10:])]
    store.load.futures(csv("symbol,date,close,volume", *rows), source="x", calendar="XNYS", known_at=LATER)
    store.load.contracts(csv("symbol,last_trade", "ESK2024,2024-05-14", "ESU2024,2024-09-20"), source="x")
    store.load.rolls(csv("date,contract", "2024-05-01,ESK2024", "2024-05-15,ESU2024"), root="ES", source="x")
    assert at(store, FRIDAY, "ESK2024") == {"age": (None, "closed")}
    assert at(store, FRIDAY, "ESU2024")["roll_agreement"] == (None, "unknown")
    store.quality.validate()
    assert at(store, FRIDAY, "ESU2024")["roll_agreement"] == (1, "red")  # no bar of both covers the roll
    store.load.futures(csv("symbol,date,close,volume", "ESU2024,2024-05-14,102,10"), source="x", known_at=LATER)
    store.quality.validate()
    assert at(store, FRIDAY, "ESU2024")["roll_agreement"] == (0, "green")


def test_a_contract_with_no_last_day_is_doubted_until_its_month_is_over(store):
    rows = [f"ESM2024,{day:%Y-%m-%d},100,9" for day in sessions("2024-05-28")]
    store.load.futures(csv("symbol,date,close,volume", *rows), source="x", calendar="XNYS", known_at=LATER)
    ages = [at(store, now, "ESM2024")["age"][1] for now in ("2024-05-29T15:00Z", FRIDAY, "2024-07-01T15:00Z")]
    assert ages == ["green", "amber", "closed"]


def test_instruments_that_have_left_do_not_keep_the_banner_red(store):
    load(store, "A", sessions("2024-05-01"))
    load(store, "B", sessions(D4))
    assert store.health.report(now=FRIDAY).banner == "red"
    assert store.health.report(now=FRIDAY, abandoned_days=30).banner == "amber"
    assert store.health.report(now="2024-12-02T15:00Z", abandoned_days=30).banner == "red"  # the whole feed is dead
    load_actions(store, "2024-05-02,delisting,", source="x")
    assert (store.health.report(now=FRIDAY).banner, at(store, FRIDAY)) == ("green", {"age": (None, "closed")})


def test_a_market_whose_read_raises_spoils_only_itself(store):
    for symbol in "ABC":
        load(store, symbol, sessions(D4))
    load_actions(store, f"{D2},dividend,500", symbol="B", source="x")
    load(store, "T", sessions(D4), source="b")
    store.define.splice("S", history="A", tail="T")
    store.void(store.deliveries()["delivery"].iloc[-1], reason="wrong")
    report = store.health.report(now=FRIDAY)
    assert measures(report, "B")["read"] == measures(report, "S", "blend")["read"] == (None, "unknown")
    assert (report.banner, report.markets()["history"].tolist()[:3]) == ("amber", ["green", "unknown", "green"])
    assert any("not less than the close" in reason for reason in report.reasons)


def test_it_only_displays(store, url):
    load(store, "A", sessions("2024-05-01"))
    head = store.head
    with closing(pit.connect(url, read_only=True)) as reader:
        assert reader.health.report(now=FRIDAY).banner == "red"
    assert store.head == head
    assert len(store.as_of(FRIDAY).bars("A").adjusted("none").to_pandas()) == 23
    assert load(store, "A", sessions(D4, "2024-05-02")).new == 25


def test_names_and_settings_are_checked(store):
    load(store, "A", sessions(D4))
    load(store, "B", sessions(D1))
    store.load.members(["A"], universe="u", source="x", effective=D1, known_at=D1)
    for symbols in ("A", ["A"], store.as_of(D4).universe("u")):
        assert store.health.report(symbols, FRIDAY).markets()["symbol"].tolist() == ["A"]
    for given, message in [
        ({"symbols": "AA"}, "Did you mean A"),
        ({"stale_hour": 1}, "Did you mean stale_hours"),
        ({"stale_hours": 1}, "fresh_hours=16 is above stale_hours=1"),
        ({"gap_days": 0}, "gap_days=0"),
        ({"now": "2024-06-07T15:00"}, "time zone"),
    ]:
        with pytest.raises(pit.PitError, match=message):
            store.health.report(**given)


def blend(store, tail=100.0, times=None):
    load(store, "A", sessions(D2))
    times = hours("2024-04-01", f"{D3}T11:00") if times is None else times
    load(store, "B", times, tail(times) if callable(tail) else tail, source="b", interval="1h", calendar="24/7")
    store.define.splice("S", history="A", tail="B")


def test_the_blend_is_fresh_to_4_hours_and_stale_at_18(store):
    blend(store)
    ages = [at(store, now, "S", "blend")["age"] for now in (f"{D3}T16:00Z", f"{D3}T17:00Z", f"{D4}T06:00Z")]
    assert ages == [(4, "green"), (5, "amber"), (18, "red")]
    report = store.health.report(now=f"{D3}T14:00Z")
    assert report.markets().values.tolist()[0][:5] == ["S", "x+b", True, "green", "green"]
    assert len(report.markets()) == 1  # its sides are shown under its name
    assert set(measures(report, "S", "blend")) == {*measures(report, "S"), "handoff", "stray", "tracking"}
    assert store.health.report("A", f"{D3}T14:00Z").markets()["symbol"].tolist() == ["A"]


def test_the_blends_age_counts_open_hours_and_its_gaps_start_at_the_handoff(store):
    load(store, "A", sessions(D4))
    load(store, "B", minutes(sessions(D5)).delete([-30, -5]), source="b", interval="30m")
    store.define.splice("S", history="A", tail="B")
    assert at(store, SATURDAY, "S", "blend")["age"] == (0, "closed")
    assert [at(store, MONDAY, "S", "blend")[name] for name in ("age", "gaps")] == [(1.5, "green"), (1, "amber")]


def test_refusals_show_and_refresh_nothing(store):
    blend(store, lambda times: np.where(times >= f"{D2}T20:00Z", 107.0, 100.0))
    found = at(store, f"{D2}T22:00Z", "S", "blend")
    assert [found[name] for name in ("handoff", "stray", "age")] == [(2, "amber"), (0.07, "amber"), (2, "green")]
    found = at(store, f"{D3}T12:00Z", "S", "blend")
    assert [found[name] for name in ("handoff", "age")] == [(6, "red"), (16, "amber")]


def test_how_far_the_broker_strays_after_the_handoff_and_before(store):
    blend(store, lambda times: 100 * np.where(times >= f"{D3}T05:00Z", 1.12, 1) * np.where(times >= D2, 1.02, 1))
    assert at(store, f"{D3}T04:00Z", "S", "blend")["stray"] == (0, "green")
    found = at(store, f"{D3}T12:00Z", "S", "blend")
    assert [found[name] for name in ("stray", "tracking")] == [(0.12, "red"), (0.02, "amber")]


def test_the_real_fault_among_the_sp500_is_found(store, data):
    for symbol in ("UA", "AAPL", "OXY"):
        (file,) = (data / "bars/sp500_2020_2021").glob(f"{symbol}.*")
        store.load.bars(file, symbol=symbol, source="yahoo", calendar="XNYS", basis="split", known_at="2022-05-11")
    markets = store.health.report(now="2021-05-06T15:00Z").markets()
    assert markets[["symbol", "history"]].values.tolist() == [["AAPL", "green"], ["OXY", "green"], ["UA", "red"]]
    assert store.health.report(now="2020-03-10T15:00Z").banner == "green"  # OXY really fell by half
