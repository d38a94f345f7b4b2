import pickle

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, closes, csv, load_actions, load_closes
from markets import hours, load, minutes, sessions

import pit
from pit.times import DAY

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
MONDAY = "2024-06-10"


def exchange(store, by_day, *actions):
    load_closes(store, by_day, source="x", calendar="XNYS")
    load_actions(store, *actions, source="x", known_at=D1)


def broker(store, by_day, **options):
    load_closes(store, by_day, "B", source="b", calendar="XNYS", known_at=LATER, **options)


def define(store, **rules):
    store.define.splice("S", **{"history": "A", "tail": "B"} | rules)


def read(store, time, mode="all"):
    return pytest.approx(closes(store.as_of(time), "S", mode))


def state(store, time, *names, **rules):
    return store.as_of(time).splice("S", **rules).to_pandas().iloc[0][["state", *names]].tolist()


@pytest.fixture
def spliced(store):
    """The broker quotes in cents, and a little above the exchange."""
    exchange(store, {D1: 99, D2: 100})
    broker(store, {D1: 9999, D2: 10100, D3: 10302, D4: 10201})
    define(store)
    return store


def test_the_tail_is_the_brokers_returns_at_the_exchanges_level(spliced):
    bars = spliced.as_of(D4).bars("S").to_pandas()
    assert bars["close"].tolist() == pytest.approx([99, 100, 102, 101])
    assert bars["part"].tolist() == ["history", "history", "tail", "tail"]
    assert bars["source"].tolist() == ["x", "x", "b", "b"]
    assert bars["assumed"].tolist() == [False, False, True, True]
    assert state(spliced, D4, "tail_bars", "price", "first_return") == ["joined", 2, *map(pytest.approx, (101, 0.02))]


def test_it_reads_like_any_other_series(spliced):
    view = pickle.loads(pickle.dumps(spliced.as_of(D4)))
    panel = view.bars(["A", "S"]).last(3).panel()
    assert panel["S"].tolist() == pytest.approx([100, 102, 101])
    assert list(view.bars(["A", "S", "A", "S"]).panel()) == ["A", "S"]
    assert panel["A"].isna().tolist() == [False, True, True]
    assert view.bars("S").between(D3, D3).batches().read_all()["close"].to_pylist() == pytest.approx([102])
    assert spliced.as_of(D5).bars("S").resample("1w").to_pandas()[["close", "part"]].values.tolist() == [[101, "tail"]]
    assert view.bars("S").coverage()[["bars", "gaps"]].values.tolist() == [[4, 0]]
    assert closes(view, view.splice("T", history="A", tail="B")) == closes(view, "S")


def test_the_history_takes_over_and_old_answers_stay(spliced):
    before = spliced.as_of(D4)
    load_closes(spliced, {D3: 104}, source="x", known_at=f"{D4}T01:00Z")
    assert read(spliced, D2) == [99, 100]
    assert read(spliced, D3) == [99, 100, 102]  # the exchange's bar had not come
    assert read(spliced, D4) == [99, 100, 104, 104 * 101 / 102]
    spliced.define.splice("S", drop=True)
    assert read(spliced, before.ref) == [99, 100, 102, 101]
    with pytest.raises(pit.NotFoundError):
        spliced.as_of(D4).bars("S")


def test_replay_gives_what_each_day_saw(spliced):
    load_closes(spliced, {D3: 104}, source="x", known_at=f"{D4}T01:00Z")
    bars = spliced.replay(D2, D4, calendar="XNYS").bars(["S"])
    assert bars.panel()["S"].tolist() == pytest.approx([100, 102, 104 * 101 / 102])
    assert bars.returns()["S"].tolist() == pytest.approx([1 / 99, 0.02, 101 / 102 - 1])


def test_a_first_return_above_five_percent_is_refused(store):
    exchange(store, {D1: 100})
    broker(store, {D1: 200, D2: 210.2, D3: 210, D4: 240})
    define(store)
    with pytest.warns(pit.PitWarning, match=r"S is refused.*\+5.10%"):
        assert read(store, D2) == [100]
    assert state(store, D2, "refusals") == ["refused", 1]
    assert read(store, D4) == [100, 105, 120]  # exactly 5% is believed, and so is any later move
    assert state(store, D2, "price", max_first_return=0.06) == ["joined", pytest.approx(105.1)]


def test_six_refusals_in_a_row_make_it_stale_until_the_history_moves_on(store):
    exchange(store, {D1: 100})
    times = minutes(sessions(D3, D1))
    load(store, "B", times, [50] * 13 + [45] * 6 + [50] * 7 + [51] * 13, source="b", interval="30m")
    define(store)
    assert state(store, f"{D2}T16:00Z", "refusals") == ["refused", 5]
    assert state(store, f"{D2}T16:30Z", "refusals") == ["stale", 6]
    with pytest.warns(pit.PitWarning, match="S is stale"):
        assert read(store, D2) == [100]  # though the price came back
    assert state(store, D2, "refusals", "price", max_refusals=7) == ["joined", 6, 100]
    load_closes(store, {D2: 100}, source="x")
    assert read(store, D3) == [100, 100, 102]


def test_the_tails_age_counts_open_hours_only(store):
    exchange(store, {D4: 100})
    load(store, "B", minutes(sessions(D5, D4))[:-2], source="b", interval="30m")  # to 19:00 on Friday
    define(store)
    assert state(store, "2024-06-09T12:00Z", "age_hours") == ["joined", 1]
    assert state(store, f"{MONDAY}T15:30Z", "age_hours") == ["joined", 3]
    assert state(store, "2024-06-12T17:29Z") == ["joined"]
    assert state(store, "2024-06-12T17:30Z", "age_hours") == ["stale", 18]
    assert state(store, f"{MONDAY}T15:30Z", stale_hours=3) == ["stale"]


def test_finer_quotes_make_completed_bars_of_the_exchanges_session(store):
    fields = dict.fromkeys(("open", "high", "low", "close", "volume"), 100.0)
    load(store, "A", sessions(D1, D1), fields)
    load_actions(store, source="x")
    times = hours(D1, f"{D3}T15:00")  # the broker trades all night, and dies on D3
    mid = 1000.0 + np.arange(len(times)) - 19
    sides = {"bid": -1, "ask": 1}
    quotes = {f"{side}_{part}": mid + sides[side] for side in sides for part in ("open", "high", "low", "close")}
    load(store, "B", times, quotes, source="b", interval="1h", calendar="24/7")
    define(store)
    assert read(store, f"{D2}T19:59Z") == [100]
    bars = store.as_of(D3).bars("S").to_pandas()
    assert bars[["open", "high", "low", "close"]].iloc[-1].tolist() == pytest.approx([101.8, 102.4, 101.8, 102.4])
    assert (len(bars), bars["volume"].isna().tolist()) == (2, [False, True])  # a morning's price is not D3's close
    live = store.as_of(f"{D1}T22:30Z").bars("S", interval="1h").to_pandas()
    assert (live["close"].tolist(), set(live["part"])) == (pytest.approx([100.1, 100.2]), {"tail"})
    assert state(store, f"{D1}T21:00Z", "price", side="bid") == ["joined", pytest.approx(100 * 1000 / 999)]


def test_an_intraday_history_keeps_its_own_grid(store):
    load(store, "A", minutes(sessions(D1, D1), 60, 2), interval="1h")
    load_actions(store, source="x")
    load(store, "B", minutes(sessions(D1, D1)), 47.0 + np.arange(13), source="b", interval="30m")
    define(store)
    bars = store.as_of(D1).bars("S").to_pandas()
    assert bars["time"].tolist() == minutes(sessions(D1, D1), 60).tolist()
    assert bars["close"].tolist() == pytest.approx([100, 100, 104, 108, 112, 116, 118])


def test_with_no_shared_close_nothing_is_guessed(store):
    exchange(store, {D1: 100, D2: 102})
    broker(store, {D3: 51.5})
    define(store)
    with pytest.warns(pit.PitWarning, match="unanchored"):
        assert read(store, D3) == [100, 102]
    broker(store, {D1: 50}, backfill=True)
    assert read(store, D3) == [100, 102, 103]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)  # the database plays no part
@pytest.mark.parametrize("shown", ["unannounced", "announced", "restated"])
@pytest.mark.parametrize("ex_date", [D2, D3, D4])
def test_a_split_near_the_handoff_is_no_return(store, ex_date, shown):
    real = {D1: 99, D2: 100, D3: 102, D4: 101}
    traded = {day: price * (4 if day < ex_date else 1) for day, price in real.items()}
    exchange(store, {day: traded[day] for day in (D1, D2)}, f"{ex_date},split,4")
    broker(store, {day: 10 * price for day, price in (real if shown == "restated" else traded).items()})
    if shown == "announced":
        load_actions(store, f"{ex_date},split,4", symbol="B", source="b")
    define(store)
    assert read(store, D4) == list(real.values())
    assert read(store, D4, "none") == list(traded.values())
    assert read(store, D3, "none") == list(traded.values())[:3]


def test_a_roll_near_the_handoff_is_no_return(store):
    def contracts(*lines, known_at):
        store.load.futures(csv("symbol,date,close,volume", *lines), source="x", known_at=known_at)

    contracts(f"ESM2024,{D1},99,9", f"ESU2024,{D1},102,1", known_at=D1)
    contracts(f"ESM2024,{D2},100,4", f"ESU2024,{D2},103,5", known_at=D2)  # so the next is held from D3
    contracts(f"ESU2024,{D3},103,9", known_at=f"{D4}T01:00Z")
    broker(store, {D1: 990, D2: 1000, D3: 1030, D4: 1040.3})  # it rolls too, by 3%
    store.define.continuous("ES.1", root="ES")
    define(store, history="ES.1")
    with pytest.warns(pit.PitWarning, match="S is rolling"):
        assert read(store, D3) == [99, 100]
    bars = store.as_of(D4).bars("S").to_pandas()
    assert bars["close"].pct_change().tolist()[1:] == pytest.approx([1 / 99, 0, 0.01])
    assert bars["contract"].fillna("").tolist() == ["ESM2024", "ESM2024", "ESU2024", ""]


DAYS = sessions("2024-06-28", "2024-04-01")
HISTORY_ROLLS = [20, 41, 62]  # positions among those days
CASH = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, len(DAYS)).cumsum())


def futures_a_day_late(store, broker_rolls, noise=0.0):
    """Each contract is 2% above the one before, so every true return is the cash price's."""
    contracts, late = ["CLJ2024", "CLK2024", "CLM2024", "CLN2024"], DAYS.tz_localize("UTC") + pd.Timedelta(hours=30)
    bars = [
        pd.DataFrame({"symbol": name, "time": DAYS, "close": CASH * 1.02**at, "known_at": late})
        for at, name in enumerate(contracts)
    ]
    level = 1.02 ** np.searchsorted(broker_rolls, np.arange(len(DAYS)), "right")
    quotes = 10 * CASH * level * (1 + np.random.default_rng(1).normal(0, noise, len(DAYS)))
    with store.batch():
        store.load.bars(pd.concat(bars), source="x", basis="raw", calendar="XNYS", backfill=False)
        rolls = pd.DataFrame({"date": DAYS[[0, *HISTORY_ROLLS]], "contract": contracts})
        store.load.rolls(rolls, root="CL", source="desk", known_at="2024-01-01")
        broker(store, dict(zip(DAYS.strftime("%F"), quotes, strict=True)))
    define(store, history=store.as_of().continuous("CL", roll="given"))


def days_with_a_tail(store, positions, tolerance=1e-9):
    """Any tail must have the true return."""
    served = []
    for at in positions:
        bars = store.as_of(f"{DAYS[at]:%F}T21:00Z").bars("S").last(2).quietly()
        if "tail" in set(bars["part"]):
            assert bars["close"][1] / bars["close"][0] == pytest.approx(CASH[at] / CASH[at - 1], abs=tolerance)
            served.append(at)
    return served


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("broker_rolls", "served"),
    [
        (HISTORY_ROLLS, [30, 37, 38, 39, 40, 42, 43, 44, 45]),
        ([23, 44, 65], [30, 45]),  # late: until its own roll is seen
        ([17, 38, 59], [30, 42, 43, 44, 45]),  # early: from when it may roll again
        ([], [37, 38, 39, 40, 42, 43, 44, 45]),  # a cash price: only after the first roll that it is seen to miss
    ],
)
def test_a_broker_that_rolls_on_another_day_gives_no_false_return(store, broker_rolls, served):
    futures_a_day_late(store, broker_rolls, noise=0.0005)
    assert days_with_a_tail(store, [30, *range(37, 46)], tolerance=0.004) == served


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_broker_that_has_yet_to_roll_is_said_to(store):
    futures_a_day_late(store, [23])
    assert days_with_a_tail(store, range(19, 26)) == [19, 24, 25]
    with pytest.warns(pit.PitWarning, match=r"S is rolling\. The history rolled on 2024-04-29 and the broker has not"):
        store.as_of(f"{DAYS[23]:%F}T21:00Z").bars("S").to_pandas()


def test_a_history_of_quotes_is_carried_on_on_both_sides(store):
    load(store, "A", sessions(D2, D1), {"bid_close": 100.0, "ask_close": 101.0, "bid_high": 100.5})
    broker(store, {D2: 50, D3: 51})
    define(store)
    for start in (None, D3):
        bars = store.as_of(D3).bars("S").between(start).quietly()
        assert bars[["bid_close", "ask_close"]].iloc[-1].tolist() == pytest.approx([102, 103.02])


def test_it_follows_a_renamed_instrument_and_ignores_a_later_source(spliced):
    spliced.load.instruments(csv("id,symbol,start,end", f"1,A,,{D3}", f"1,Z,{D3},"), source="m", known_at=D3)
    load_closes(spliced, {D1: 5, D2: 5}, source="other")
    assert read(spliced, D4) == [99, 100, 102, 101]


def test_the_gate_and_forecasts_take_it(spliced):
    view = spliced.as_of(D4)
    assert spliced.quality.validate("S").states["symbol"].tolist() == ["A", "B"]
    assert spliced.quality.gate(view, ["S"], require_clean=False).symbols == ["S"]
    spliced.load.forecasts(csv("symbol,value", "A,1"), model="m", inputs=view.bars("S"), known_at=D5)
    assert len(spliced.as_of().forecasts().stale()) == 0
    load_closes(spliced, {D3: 104}, source="x")
    assert len(spliced.as_of().forecasts().stale()) > 0
    spliced.quality.mark("B", "corrupt", reason="bad feed")
    with pytest.raises(pit.GateError, match="B: corrupt"):
        spliced.quality.gate(spliced.as_of(D4), ["S"], require_clean=False)


def test_it_says_which_stored_bars_it_rests_on(store):
    exchange(store, {D1: 99, D2: 100})
    load(store, "B", minutes(sessions(D4, D1)), 50.0 + np.arange(52) / 100, source="b", interval="30m")
    define(store)
    view = store.as_of(D4)
    (series,), viewpoint = view.bars("S")._chosen.made.values(), view._viewpoint
    day = pd.Timestamp(D3).value // 1000
    traces = [
        store.audit.trace(*origin[:2], source=origin.source, interval=origin.interval).revisions["close"].item()
        for origin in (series.origin(viewpoint, view._index, (label, True), None) for label in (day - DAY, day))
    ]
    assert traces == [100, 50.38]
    behind = view.bars("S").between(D3, D3).lineage().rows
    assert behind.groupby("source")["time"].max().dt.strftime("%d %H:%M").to_dict() == {
        "b": "06 19:30",
        "x": "04 00:00",
    }


def test_a_tail_of_contracts_carries_a_continuous_history_through_its_roll(store):
    rows = [f"ESM2024,{day},{close},9" for day, close in ((D1, 99), (D2, 100), (D3, 101))]
    rows += [f"ESU2024,{day},{close * 1.03},1" for day, close in ((D1, 99), (D2, 100), (D3, 101), (D4, 102))]
    for source, lines in (("x", rows[:2]), ("b", rows)):
        store.load.bars(csv("symbol,time,close,volume", *lines), source=source, basis="raw", known_at=LATER)
    store.load.rolls(csv("date,contract", f"{D1},ESM2024", f"{D3},ESU2024"), root="ES", source="desk", known_at=D1)
    series = store.as_of().continuous("ES", roll="given")
    define(store, history=series, history_source="x", tail=series, tail_source="b")
    assert read(store, D4) == [99, 100, 101, 102]
    assert store.health.report(now=D4).to_pandas().query("measure == 'handoff'")["status"].tolist() == ["green"]


def test_without_backfill_only_what_had_arrived_is_joined(store):
    exchange(store, {D1: 100})
    for day, close, known_at in ((D1, 50, D1), (D2, 51, D4)):
        load_closes(store, {day: close}, "B", source="b", calendar="XNYS", known_at=known_at)
    define(store, stale_hours=99)
    assert [closes(store.as_of(day, backfill=False), "S") for day in (D3, D4)] == [[100], [100, 102]]


def test_bad_definitions_are_refused(spliced):
    load(spliced, "H", minutes(sessions(D1, D1)), interval="30m")
    load_closes(spliced, {D1: 5}, source="other")
    head, named = spliced.head, {"history": "A", "history_source": "x", "tail": "B"}
    for name, rules, message in [
        ("A", named, "ticker"),
        ("T", {"history": "B"}, "needs tail="),
        ("T", {"history": "A", "tail": "B"}, "history_source="),
        ("T", {"history": "H", "tail": "B"}, "cannot be made"),
        ("T", {"history": "B", "tail": "B"}, "both"),
        ("T", {"history": "S", "tail": "B"}, "do not nest"),
        ("T", named | {"tail_source": "x"}, "no such bars"),
        ("T", named | {"max_first_return": float("nan")}, "max_first_return=nan"),
        ("T", named | {"max_refusal": 3}, "max_refusals"),
        ("T", named | {"side": "bid"}, "has no bid"),
        ("T", {"drop": True}, "no splice"),
    ]:
        with pytest.raises(pit.PitError, match=message):
            spliced.define.splice(name, **rules)
    assert spliced.head == head
    with pytest.raises(pit.InputError, match="nobody delivered"):
        closes(spliced.as_of(D4), "S", "delivered")


def test_real_minutes_carry_real_daily_bars_on(store, data):
    """Apple's minutes stand in for a broker's, and its own later daily closes say how near they come."""
    lean = data / "as_traded/lean"
    store.load.bars(lean / "daily/aapl.zip", symbol="REAL", source="x", calendar="XNYS", known_at=LATER)
    real = store.as_of("2014-06-09").bars("REAL").last(3).adjusted("delivered").to_pandas()
    load(store, "A", real["time"][:2], real["close"][:2].to_numpy())
    load_actions(store, "2014-06-09,split,7", source="x")
    for file in sorted((lean / "minute/aapl").glob("2014060[69]_trade.zip")):
        store.load.bars(file, symbol="B", source="b", calendar="XNYS", known_at=LATER)
    define(store)
    bars = store.as_of("2014-06-09").bars("S").last(2).to_pandas()
    assert bars["time"].tolist() == [pd.Timestamp("2014-06-06"), pd.Timestamp("2014-06-09")]
    assert bars["close"].tolist() == pytest.approx([645.57 / 7, real["close"][2]], 1e-3)
