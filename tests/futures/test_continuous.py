import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, LATER, csv, days, load_actions, load_closes

import pit

pytestmark = pytest.mark.filterwarnings("error::pit.PitWarning")
FRONT, NEXT = "ESM2024", "ESU2024"


def daily(store, *lines, known_at=LATER, **options):
    """Each line is symbol,date,close,volume."""
    return store.load.futures(csv("symbol,date,close,volume", *lines), source="v", known_at=known_at, **options)


def give(store, *lines, known_at=D1):
    store.load.rolls(csv("date,contract", *lines), root="ES", source="desk", known_at=known_at)


def read(view, **rules):
    found = view.bars(view.continuous("ES", **rules)).to_pandas()
    return list(zip(found["contract"], found["close"].round(6), strict=True))


def rolls(view, root="ES", **rules):
    found = view.continuous(root, **rules).to_pandas()
    return list(zip(found["front"], days(found["start"]), strict=True))


@pytest.fixture
def crossing(store):
    """Volume moves on D2, so the next contract is held from D3."""
    front = [f"{FRONT},{day},{close},{volume}" for day, close, volume in ((D1, 99, 9), (D2, 100, 4), (D3, 101, 8))]
    later = [f"{NEXT},{day},{close},5" for day, close in ((D1, 108), (D2, 110), (D3, 112), (D4, 113))]
    daily(store, *front, *later)
    return store


def test_the_evening_before_a_roll_is_the_fronts(store):
    rows = [
        f"{FRONT},{D1}T19:00Z,4000",
        f"{NEXT},{D1}T19:00Z,4040",
        f"{FRONT},{D1}T23:00Z,3990",
        f"{NEXT},{D2}T14:00Z,4050",
    ]
    store.load.bars(csv("symbol,time,close", *rows), source="v", interval="1h", known_at=LATER)
    give(store, f"{D1},{FRONT}", f"{D2},{NEXT}")
    assert read(store.as_of(D1), roll="given") == [(FRONT, 4000), (FRONT, 3990)]
    for splice, evening in (("difference", 4030), ("ratio", 4029.9), ("raw", 3990)):
        assert read(store.as_of(D2), roll="given", splice=splice)[1:] == [(FRONT, evening), (NEXT, 4050)]


def test_with_no_earlier_bar_of_both_the_gap_is_that_of_the_first_day(store):
    daily(store, f"{FRONT},{D1},3990,1", f"{FRONT},{D2},4000,1", f"{NEXT},{D2},4040,1")
    give(store, f"{D1},{FRONT}", f"{D2},{NEXT}")
    assert read(store.as_of(), roll="given") == [(FRONT, 4029.9), (NEXT, 4040)]


def test_a_series_is_anchored_at_the_views_time_and_never_rolls_back(crossing):
    assert read(crossing.as_of(D2)) == [(FRONT, 99), (FRONT, 100)]
    assert read(crossing.as_of(D3)) == [(FRONT, 108.9), (FRONT, 110), (NEXT, 112)]
    assert rolls(crossing.as_of(D1)) == [(FRONT, None)]
    assert rolls(crossing.as_of(D2)) == rolls(crossing.as_of()) == [(FRONT, None), (NEXT, D3)]


def test_a_later_revision_of_volume_moves_no_roll_and_a_lag_delays_it(crossing):
    crossing.load.observations(
        csv("date,volume", f"{D2},900", f"{D1},1"), symbol=FRONT, source="v", known_at="2024-10-01"
    )
    assert rolls(crossing.as_of())[1] == (NEXT, D3)
    crossing.declare(source="v", lag="1d")
    assert rolls(crossing.as_of())[1] == (NEXT, D4)


def test_figures_that_came_late_roll_late(store):
    daily(store, f"{FRONT},{D1},99,9", f"{NEXT},{D1},108,5", known_at=D1)
    daily(
        store,
        *(f"{name},{day},100,{volume}" for day in (D2, D3, D4) for name, volume in ((FRONT, 1), (NEXT, 5))),
        known_at=D4,
    )
    assert rolls(store.as_of())[1] == rolls(store.as_of(backfill=False))[1] == (NEXT, D5)


def test_it_reads_like_any_series(crossing):
    load_closes(crossing, {D1: 10, D4: 11})
    load_actions(crossing)
    crossing.define.continuous("ES.1", root="ES", splice="difference")
    view = crossing.as_of(D5)
    assert view.bars(["ES.1", "A"]).panel().fillna(0).to_dict("list") == {
        "ES.1": [109, 110, 112, 113],
        "A": [10, 0, 0, 11],
    }
    bars = view.bars("ES.1")
    assert bars.last(3).to_pandas()["close"].tolist() == [110, 112, 113]
    assert bars.between(D1, D2).to_pandas()[["close", "volume"]].values.tolist() == [[109, 9], [110, 4]]
    assert bars.adjusted("none").panel()["ES.1"].tolist() == [99, 100, 112, 113]
    assert crossing.as_of().bars("ES.1").resample("1w").to_pandas()[["close", "contract"]].values.tolist() == [
        [113, NEXT]
    ]
    assert view.bars(["A", "ES.1"]).batches(2).read_all().equals(view.bars(["A", "ES.1"]).to_arrow())
    assert bars.coverage()[["bars", "actions"]].values.tolist() == [[4, "not applicable"]]
    assert crossing.audit.trace("ES.1", D2).symbol == FRONT
    with pytest.raises(pit.InputError, match="instrument's ticker"):
        crossing.define.continuous("A", root="ES")


def test_a_replay_has_no_return_from_the_gap(crossing):
    crossing.define.continuous("ES.1", root="ES")
    replayed = crossing.replay(D1, D4).bars("ES.1")
    assert replayed.panel()["ES.1"].tolist() == [99, 100, 112, 113]
    np.testing.assert_allclose(replayed.returns()["ES.1"], [np.nan, 100 / 99 - 1, 112 / 110 - 1, 113 / 112 - 1])


def test_front_and_next_pairs(crossing):
    pairs = crossing.as_of().continuous("ES").pairs()
    assert pairs[["front", "next", "spread"]].head(2).values.tolist() == [[FRONT, NEXT, 9], [FRONT, NEXT, 10]]
    assert pairs["next"].isna().tolist() == [False, False, True, True]


def test_a_ratio_across_a_price_that_is_not_positive_is_an_error(store):
    daily(store, f"{FRONT},{D1},-37.63,1", f"{NEXT},{D1},20.43,5", f"{NEXT},{D2},11.57,5")
    view = store.as_of()
    with pytest.raises(pit.LevelError, match=r"-37\.63 and 20\.43"):
        read(view)
    assert read(view, splice="difference") == [(FRONT, 20.43), (NEXT, 11.57)]
    assert view.bars(view.continuous("ES")).between(D2).to_pandas()["close"].tolist() == [11.57]


def test_the_zero_of_an_untraded_day_is_no_price(store):
    daily(store, f"{FRONT},{D1},100,1", f"{FRONT},{D2},0,0", *(f"{NEXT},{day},110,1" for day in (D1, D2, D3)))
    give(store, f"{D1},{FRONT}", f"{D3},{NEXT}")
    np.testing.assert_equal(
        [close for _, close in read(store.as_of(), roll="given", splice="difference")], [110, np.nan, 110]
    )


def test_a_gap_is_never_guessed(store):
    daily(store, f"{FRONT},{D1},100,1", f"{NEXT},{D2},110,1")
    give(store, f"{D1},{FRONT}", f"{D2},{NEXT}")
    with pytest.raises(pit.LevelError, match="no bar of both"):
        read(store.as_of(), roll="given")


def test_a_roll_by_calendar_uses_an_approximate_date_only_if_asked(crossing):
    crossing.load.contracts(csv("symbol,last_trade", f"{FRONT},2024-06-21"), source="cme", approximate=True)
    crossing.load.roots(csv("root,calendar", "ES,XNYS"), source="cme")
    with pytest.raises(pit.NotFoundError, match="approximate=True"):
        rolls(crossing.as_of(), roll="calendar")
    # The 19th is a holiday.
    assert rolls(crossing.as_of(D1), roll="calendar", days=3, approximate=True) == [(FRONT, None), (NEXT, "2024-06-17")]


@pytest.mark.parametrize(("known_at", "start"), [(D1, "2024-06-13"), (D4, D3)])
def test_a_corrected_date_moves_only_a_roll_that_is_still_to_come(crossing, known_at, start):
    for date, known in ((D4, "2024-05-01"), ("2024-06-14", known_at)):
        crossing.load.contracts(csv("symbol,last_trade", f"{FRONT},{date}"), source="cme", known_at=known)
    assert rolls(crossing.as_of(), roll="calendar", days=1)[1] == (NEXT, start)


def test_a_contract_that_is_listed_late_is_not_rolled_into_in_the_past(crossing):
    daily(crossing, "ESN2024,2024-08-30,1,1", known_at="2024-09-03")
    assert rolls(crossing.as_of()) == [(FRONT, None), (NEXT, D3)]


@pytest.mark.parametrize(
    ("rules", "message"), [({"roll": "oi"}, "open_interest"), ({"days": 2}, "roll='calendar'"), ({"rol": 1}, "rol")]
)
def test_bad_rules_are_refused(crossing, rules, message):
    with pytest.raises(pit.InputError, match=message):
        crossing.as_of().continuous("ES", **rules)


def separately(folder, figure, as_of, wait):
    """The spliced settlements, by plain pandas. `wait` is how many days it takes to publish the figure."""
    files = sorted(folder.iterdir(), key=lambda file: (file.stem[3:], "HMUZ".index(file.stem[2])))
    tables = [pd.read_csv(file, index_col="Date", parse_dates=True).sort_index().loc[:as_of] for file in files]
    tables[0]["Open Interest"] = tables[0]["Prev. Day Open Interest"].shift(-1)
    parts, start = [], pd.Timestamp.min
    for file, front, later in zip(files, tables, [*tables[1:], tables[-1][:0]], strict=True):
        ahead = (later[figure] - front[figure]).loc[front.index[-1] - pd.Timedelta(days=60) :] > 0
        end = ahead.idxmax() + pd.offsets.BDay(1 + wait) if ahead.any() else pd.Timestamp.max
        own = front[(front.index >= start) & (front.index < end)]
        parts.append(pd.DataFrame({"contract": file.stem, "ratio": own["Settle"], "difference": own["Settle"]}))
        if end > pd.Timestamp(as_of):
            return pd.concat(parts)
        old, new = own["Settle"].iloc[-1], later["Settle"][own.index[-1]]
        parts = [
            part.assign(ratio=part["ratio"] * new / old, difference=part["difference"] + new - old) for part in parts
        ]
        start = end


def test_real_es_against_a_separate_calculation(store, data):
    store.load.futures(data / "futures/ES", source="quandl", calendar="CMES")
    december = store.as_of("2015-12-31")
    # Volume moves on the 11th. Open interest moves on the 15th, which is published on the 16th.
    assert rolls(december)[-1] == ("ESH2016", "2015-12-14")
    assert rolls(december, roll="open_interest")[-1] == ("ESH2016", "2015-12-17")
    for as_of in ("2014-07-01", "2015-12-11", "2015-12-14", "2016-11-30"):
        for roll, figure, wait in (("volume", "Volume", 0), ("open_interest", "Open Interest", 1)):
            expected, view = separately(data / "futures/ES", figure, as_of, wait), store.as_of(as_of)
            for splice in ("ratio", "difference"):
                found = view.bars(view.continuous("ES", roll=roll, splice=splice, price="settle")).to_pandas()
                assert (days(found["time"]), found["contract"].tolist()) == (
                    days(expected.index),
                    expected["contract"].tolist(),
                )
                np.testing.assert_allclose(found["settle"], expected[splice], 1e-12)


def test_real_crude_and_vix(store, data):
    for root in ("CL", "VX"):
        store.load.futures(data / "futures" / root, source="quandl")
    store.load.contracts(data / "futures/expiry_table.csv", source="rtl")
    store.load.bars(data / "futures/cl.csv", symbol="CL1", source="bbg", basis="raw", date_format="%m/%d/%Y")
    view = store.as_of("2016-12-01")
    # Crude's first notice follows its last trade, so the last trade decides.
    assert rolls(view, "CL", roll="calendar")[-3:-1] == [("CLZ2016", "2016-10-13"), ("CLF2017", "2016-11-14")]
    assert [start[:7] for _, start in rolls(view, "CL")[1:]] == ["2016-10", "2016-11"]
    assert [front for front, _ in rolls(view, "VX")] == [
        "VXX2014",
        "VXZ2014",
        "VXF2015",
        "VXG2015",
        "VXH2015",
        "VXJ2015",
    ]
    vix = view.bars(view.continuous("VX", splice="difference", price="settle")).to_pandas()
    assert vix["settle"].diff().abs().max() < 4
    assert store.as_of("2020-04-20").bars("CL1").adjusted("none").last(1).to_pandas()["settle"].tolist() == [-37.63]


def test_the_next_contract_does_not_depend_on_figures_that_come_later(store):
    store.load.contracts(csv("symbol", FRONT, "ESN2024", NEXT), source="cme", known_at=D1)
    daily(store, f"{FRONT},{D1},99,9", f"{NEXT},{D1},108,5", known_at=D1)
    before = store.as_of(D1).continuous("ES").to_pandas()
    daily(store, f"ESN2024,{D4},100,1", known_at=D4)
    assert store.as_of(D1).continuous("ES").to_pandas()["next"].tolist() == before["next"].tolist() == ["ESN2024"]


def test_a_schedule_does_not_depend_on_which_view_was_read_before(crossing, url):
    crossing.load.contracts(csv("symbol,last_trade", f"{FRONT},2024-06-21"), source="cme", known_at=D1)
    for rows, day in (("ES,", D1), ("ES,XNYS", LATER)):
        crossing.load.roots(csv("root,calendar", rows), source="cme", known_at=day)
    with pit.connect(url) as fresh:
        rolls(crossing.as_of("2024-08-01"), roll="calendar"), rolls(crossing.as_of(), roll="calendar")
        assert rolls(crossing.as_of("2024-08-01"), roll="calendar") == rolls(fresh.as_of("2024-08-01"), roll="calendar")


def test_an_earlier_contract_is_not_the_front_before_it_has_figures(store):
    store.load.contracts(csv("symbol", FRONT, NEXT), source="cme", known_at=D1)
    daily(store, f"{NEXT},{D1},108,5", known_at=D1)
    daily(store, f"{FRONT},{D4},100,9", known_at=D4)
    assert (read(store.as_of(D2)), rolls(store.as_of("2024-05-01"))) == ([(NEXT, 108)], [])
    with pytest.warns(pit.PitWarning, match="No bars"):
        assert read(store.as_of("2024-05-01", backfill=False)) == []
