"""Readings are put on the board as a capture and the scheduler would put them."""

from dataclasses import asdict

import pandas as pd
import pytest
from builders import D2, D3, D4, D5
from markets import hours, load, measures, sessions

from pit.board.jobs import PLANS, Expected
from pit.live.readings import TOPIC, StreamReading

OPEN, SATURDAY = f"{D5}T15:00Z", "2024-06-08T15:00Z"
SECOND = 1_000_000
SOUND = {"source": "b", "symbol": "B", "calendar": "XNYS", "connected": True, "quote_delay": 0.2}
SOUND |= {"window_seconds": 300, "covered_seconds": 240, "ticks": 1000, "quotes": 1000}
QUIET = {"covered_seconds": 0, "ticks": 0, "quotes": 0, "quote_delay": None}


@pytest.fixture
def backend():
    """These judge readings. The tests of captures and jobs read the board on both databases."""
    return "sqlite"


def moment(time):
    return pd.Timestamp(time).value // 1000


def post(store, time, silent=1, **values):
    last = None if silent is None else moment(time) - silent * SECOND
    reading = StreamReading(**SOUND | {"last_tick": last} | values)
    store._board.post(TOPIC, {reading.key: reading.model_dump()}, moment(time))


def stream(store, now, symbol="B"):
    return measures(store.health.report(now=now), symbol, "stream")


def test_a_sound_stream_is_green_before_it_has_any_bars(store):
    post(store, OPEN)
    assert store.health.report("B", OPEN).banner == "green"
    values = {"capture": 0, "tick_age": 1, "quote_delay": 0.2, "coverage": 0.8, "crossed": 0, "zero_spread": 0}
    assert stream(store, OPEN) == {name: (value, "green") for name, value in values.items()}
    post(store, f"{D5}T13:30:20Z", covered_seconds=20)
    assert stream(store, f"{D5}T13:30:20Z")["coverage"] == (1, "green")  # of the seconds since the open


def test_each_fault_shows_in_its_own_measure(store):
    load(store, "A", sessions(D4))
    for values, name, expected in [
        ({"silent": 61}, "tick_age", (61, "amber")),
        ({"silent": 300}, "tick_age", (300, "red")),
        ({"silent": None}, "tick_age", (None, "red")),
        ({"quote_delay": 3.0}, "quote_delay", (3, "amber")),
        ({"quote_delay": -60.0}, "quote_delay", (-60, "red")),
        ({"quote_delay": None}, "quote_delay", (None, "unknown")),
        ({"covered_seconds": 15}, "coverage", (0.05, "amber")),
        ({"covered_seconds": 0}, "coverage", (0, "red")),
        ({"window_seconds": 2}, "coverage", (None, "unknown")),
        ({"crossed": 1}, "crossed", (0.001, "amber")),
        ({"crossed": 100}, "crossed", (0.1, "red")),
        ({"zero_spread": 100}, "zero_spread", (0.1, "amber")),
        ({"connected": False}, "capture", (0, "red")),
        ({"unwritten_seconds": 61}, "capture", (0, "amber")),
    ]:
        post(store, OPEN, **values)
        assert {key: each for key, each in stream(store, OPEN).items() if each[1] != "green"} == {name: expected}
    post(store, OPEN, quotes=0)
    assert stream(store, OPEN)["crossed"] == stream(store, OPEN)["zero_spread"] == (None, "unknown")


def test_a_closed_market_may_be_silent_but_not_since_before_the_close(store):
    load(store, "A", sessions(D5))
    post(store, SATURDAY, silent=19 * 3600 + 1, **QUIET)
    report = store.health.report(now=SATURDAY)
    assert (report.banner, report.markets()["stream"].iloc[-1]) == ("green", "closed")
    post(store, SATURDAY, silent=21 * 3600, **QUIET)
    assert stream(store, SATURDAY)["tick_age"] == (7200, "amber")


def test_a_capture_that_died_is_not_green(store):
    load(store, "A", sessions(D5))
    post(store, OPEN)
    found = stream(store, f"{D5}T15:02Z")
    assert (found.pop("capture"), set(found.values())) == ((120, "red"), {(None, "unknown")})
    assert stream(store, SATURDAY)["capture"][1] == "amber"
    assert stream(store, D4)["capture"] == (None, "unknown")  # the reading is from the future
    store._board.post(TOPIC, {"b:B": {"connected": "perhaps"}}, moment(OPEN))
    assert (store.health.report(now=OPEN).banner, stream(store, OPEN)) == ("amber", {"capture": (None, "unknown")})
    store.health.forget("b:B")
    assert store.health.report(now=OPEN).banner == "green"
    with pytest.raises(LookupError, match="no stream 'b:B'"):
        store.health.forget("b:B")


def test_a_capture_that_was_stopped_on_purpose_is_amber_for_one_reason(store):
    post(store, OPEN, connected=False, stopped=True)
    for now in (OPEN, f"{D5}T16:00Z"):
        report = store.health.report(now=now)
        assert (report.banner, len(report.reasons)) == ("amber", 1)
        assert "was stopped at" in report.reasons[0]


@pytest.mark.parametrize(("eve", "day"), [("2024-12-24", "2024-12-25"), ("2024-12-31", "2025-01-01")])
def test_christmas_and_new_year_are_no_fault_in_fx(store, eve, day):
    post(store, now := f"{day}T15:00Z", calendar="FX", last_tick=moment(f"{eve}T21:59:59Z"), **QUIET)
    report = store.health.report(now=now)
    assert (report.banner, report.markets()["stream"].item()) == ("green", "closed")


@pytest.mark.parametrize(("last", "banner"), [("18:00", "green"), ("10:00", "amber")])
def test_a_broker_may_leave_early_on_christmas_eve_but_not_miss_the_day(store, last, banner):
    every = hours("2024-11-01", f"2024-12-24T{last}").union(hours("2024-12-25T22:00", "2024-12-27T11:00"))
    load(store, "A", every, interval="1h", calendar="FX", known_at="2024-12-28")
    gaps = [
        store.health.report(now=now, density_amber=0.5).banner for now in ("2024-12-25T20:00Z", "2024-12-27T12:00Z")
    ]
    assert gaps == [banner] * 2


def test_a_splice_has_all_three_tiers(store):
    load(store, "A", sessions(D2))
    load(store, "B", hours("2024-04-01", f"{D3}T14:00"), source="b", interval="1h", calendar="24/7")
    store.define.splice("S", history="A", tail="B")
    post(store, now := f"{D3}T15:00Z", crossed=1)
    for symbols in (None, "S"):
        markets = store.health.report(symbols, now).markets()
        assert markets.values.tolist() == [["S", "x+b", True, "green", "green", "amber"]]


@pytest.mark.parametrize(("due", "banner"), [(D5, "amber"), (D3, "red")])
def test_an_overdue_job_turns_the_banner(store, due, banner):
    load(store, "A", sessions(D4))
    times = [moment(due), moment(due) + 86_400 * SECOND]
    store._board.post(PLANS, {"prices": asdict(Expected("jobs.toml", "0 0 * * *", "UTC", 0, 0, times))}, 0)
    report = store.health.report(now=OPEN)
    assert (report.banner, report.reasons) == (banner, [f"Job prices: It is overdue since {due} 00:00 UTC."])
