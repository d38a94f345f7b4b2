"""Public vendor files, with answers taken from independent sources or computed here from the files."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from builders import days, ranges

import pit

AAPL_2018, AAPL_2024, ACTIONS = "AAPL_2018-04-28.csv", "AAPL_2024-03-09.csv", "AAPL_actions_2024-03-09.csv"
RANGES_2024, RANGES_2025 = "sp500_ticker_start_end_2024-07-15.csv", "sp500_ticker_start_end_2025-07-12.csv"
SP500 = {"universe": "sp500", "source": "wiki"}


def load_apple(store, data, names):
    for name in names:
        path, terms = data / "bars/vintages" / name, {"source": "yahoo", "basis": "split", "known_at": "filename"}
        if name == ACTIONS:
            store.load.actions(path, **terms)
        else:
            store.load.bars(path, symbol="AAPL", calendar="XNYS", **terms)


def load_ranges(store, data, *names):
    for name in names:
        store.load.members(data / "members" / name, known_at="filename", **SP500)


def members_in_file(data, name, day):
    rows = pd.read_csv(data / "members" / name, keep_default_na=False).replace("", "9999")
    return sorted(rows["ticker"][(rows["start_date"] <= day) & (day < rows["end_date"])])


def apple_closes(view, mode="all"):
    return view.bars("AAPL").adjusted(mode).panel("close")["AAPL"]


@pytest.fixture(scope="module")
def yahoo(data):
    return pd.read_csv(data / "bars/vintages" / AAPL_2024, index_col="Date")


@pytest.fixture(scope="module")
def apple(new_url, data):
    with pit.connect(new_url(), create=True) as store:
        load_apple(store, data, [AAPL_2024, ACTIONS, AAPL_2018])
        yield store


@pytest.mark.parametrize("order", list(permutations([AAPL_2018, AAPL_2024, ACTIONS])), ids="+".join)
def test_apple_in_any_load_order(store, data, yahoo, order):
    load_apple(store, data, order)
    last = store.as_of("2020-08-28").bars("AAPL").last(1).to_pandas()
    assert (days(last["time"]), last["close"].tolist()) == (["2020-08-28"], [pytest.approx(499.23, abs=1e-4)])
    assert apple_closes(store.as_of(), "none")["2014-06-06"] == pytest.approx(645.57, abs=1e-3)
    np.testing.assert_allclose(apple_closes(store.as_of()), yahoo["Adj Close"], rtol=1e-5)


def test_apple_has_no_false_jump_from_any_viewpoint(apple, yahoo):
    turning = ["2000-06-21", "2005-02-28", "2012-09-04", "2014-06-09", "2017-09-01", "2018-04-28", "2020-08-31"]
    around = [pd.Timestamp(day) + pd.Timedelta(days=shift) for day in [*turning, "2024-03-09"] for shift in (-3, 0, 1)]
    for day in days([*around, *pd.date_range("2001", "2024", freq="YE")]):
        found, expected = apple_closes(apple.as_of(day)), yahoo["Adj Close"][:day]
        if day < "2024-03-09":  # the last week before a download is not history, so it is not assumed
            expected = expected[:"2024-03-01"]
        assert days(found.index) == expected.index.tolist(), day
        np.testing.assert_allclose(found / found.iloc[-1], expected / expected.iloc[-1], rtol=2e-5, err_msg=day)


def test_without_backfill_only_the_older_download_was_known(apple):
    known = apple.as_of("2020-08-28", backfill=False).bars("AAPL").adjusted("delivered").to_pandas()
    assert days(known["time"].iloc[[0, -1]]) == ["2012-09-04", "2017-09-01"]
    assert not known["assumed"].any()


def test_as_traded_closes_match_an_independent_source(apple, data):
    lean = pd.read_csv(data / "as_traded/lean/daily/aapl.zip", header=None, index_col=0)[4] / 10_000
    expected = lean.set_axis(pd.to_datetime(lean.index))["2016":"2019"]
    found = apple_closes(apple.as_of(), "none")["2016":"2019"]
    assert days(found.index) == days(expected.index)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_the_trace_names_the_file_and_line(apple, data):
    trace = apple.audit.trace("AAPL", "2020-08-28")
    (row,) = trace.revisions.itertuples()
    assert (row.status, row.file, row.line, row.as_traded) == ("served", AAPL_2024, 5199, pytest.approx(499.23))
    assert row.text == (data / "bars/vintages" / AAPL_2024).read_text().splitlines()[5198]
    assert trace.actions[["type", "value"]].values.tolist()[0] == ["split", 4]
    assert apple.audit.verify().ok


def test_yahoos_adjusted_close_decodes_to_what_traded(store, data, yahoo, apple):
    rows = yahoo["Adj Close"].rename("close").reset_index()
    store.load.bars(rows, source="yahoo", symbol="AAPL", calendar="XNYS", basis="total", known_at="2024-03-09")
    load_apple(store, data, [ACTIONS])
    np.testing.assert_allclose(apple_closes(store.as_of(), "none"), apple_closes(apple.as_of(), "none"), rtol=1e-5)
    assert apple_closes(store.as_of("2020-08-28")).iloc[-1] == pytest.approx(499.23, rel=1e-5)


def test_two_downloads_without_the_split_between_them_are_not_joined(store, data):
    load_apple(store, data, [AAPL_2018, AAPL_2024])
    with pytest.raises(pit.LevelError, match="constant ratio"):
        apple_closes(store.as_of("2020-08-28"))


@pytest.mark.parametrize("order", list(permutations([RANGES_2024, RANGES_2025])), ids="+".join)
def test_two_vintages_of_ranges_never_blend(store, data, order):
    load_ranges(store, data, *order)
    assert len(store.as_of().universe("sp500").on("2008-09-12").symbols()) == 496
    for as_of, name in (("2024-07-10", RANGES_2024), ("2025-01-01", RANGES_2024), ("2025-08-01", RANGES_2025)):
        found = store.as_of(as_of).universe("sp500").on("2024-07-10").symbols()
        assert (len(found), found) == (503, members_in_file(data, name, "2024-07-10"))
    before_the_fall = ranges(store.as_of("2008-09-12").universe("sp500"))
    assert {end for _, _, end in before_the_fall} == {None}
    assert "LEHMQ" in {symbol for symbol, _, _ in before_the_fall}


def test_ranges_keep_leavers_and_returning_names(store, data):
    load_ranges(store, data, RANGES_2025)
    assert len(store.as_of("2008-09-12").universe("sp500").symbols()) == 496
    eve, day = (set(store.as_of(day).universe("sp500").symbols()) for day in ("2020-12-20", "2020-12-21"))
    assert (len(day), day - eve, eve - day) == (505, {"TSLA"}, {"AIV"})
    amd = [each[1:] for each in ranges(store.as_of().universe("sp500").between(None)) if each[0] == "AMD"]
    assert amd == [("1996-01-02", "2013-09-23"), ("2017-03-20", None)]


def test_a_survivorship_free_panel_reports_members_without_bars(store, data):
    folder = data / "bars/sp500_2020_2021"
    load_ranges(store, data, RANGES_2025)
    assert store.load.bars(folder, source="yahoo", calendar="XNYS", known_at="2022-05-11").new == 251_731
    view = store.as_of("2020-12-18")
    query, expected = view.bars(view.universe("sp500")).last(200), members_in_file(data, RANGES_2025, "2020-12-18")
    with pytest.warns(pit.PitWarning) as caught:
        panel = query.panel("close")
    absent = [symbol for symbol in expected if not (folder / f"{symbol}.csv").exists()]
    assert (panel.columns.tolist(), len(panel), days(panel.index[-1:])) == (expected, 200, ["2020-12-18"])
    assert panel.columns[panel.isna().all()].tolist() == absent
    assert query.coverage().query("bars == 0")["symbol"].tolist() == absent
    assert [f"No bars for {len(absent)} of" in str(each.message) for each in caught].count(True) == 1
    assert panel["MSFT"].iloc[-1] == pd.read_csv(folder / "MSFT.csv", index_col="Date")["Close"]["2020-12-18"]


@pytest.mark.filterwarnings("ignore:.*looks like a name")
def test_all_the_dated_lists_pass_the_guard_and_agree_with_the_ranges(store, data):
    receipt = store.load.members(data / "members/sp500_lists", known_at="filename", **SP500)
    assert (len(receipt.deliveries), store.head) == (189, 1)
    for day in ("2020-05-11", "2024-12-10"):
        assert store.as_of(day).universe("sp500").symbols() == members_in_file(data, RANGES_2025, day)
    joined = store.as_of().universe("sp500").trace("TSLA").iloc[0]
    assert joined["event"] == "joined"
    kept = store.audit.delivery(int(joined["delivery"]))
    assert kept.content == (data / "members/sp500_lists" / joined["file"]).read_bytes()
    assert kept.to_pandas().loc[joined["line"]].iloc[0] == "TSLA"


@pytest.mark.parametrize(
    ("sound", "faulty", "reason"),
    [("sp500_2018-10", "sp500_2018-09", "empty"), ("csi500_2025-03", "csi500_2025-04", "375 of the 500")],
)
def test_faulty_lists_are_refused(store, data, sound, faulty, reason):
    store.load.members(data / f"members/faulty/{sound}.csv", known_at="2025-03-01", **SP500)
    before = store.as_of().universe("sp500").symbols()
    with pytest.raises(pit.RefusedError, match=reason):
        store.load.members(data / f"members/faulty/{faulty}.csv", known_at="2025-04-01", **SP500)
    assert store.as_of().universe("sp500").symbols() == before
    assert store.deliveries().query("kind == 'members'")["outcome"].tolist() == ["accepted", "refused"]


def test_additions_and_removals_on_a_base_list_give_the_ranges(store, data):
    store.load.members(members_in_file(data, RANGES_2025, "2019-01-17"), known_at="2019-01-17", **SP500)
    store.load.members(data / "members/sp500_changes_since_2019.csv", known_at="2025-11-12", **SP500)
    for day in ("2019-01-17", "2019-01-18", "2020-12-21", "2022-06-09", "2025-07-01"):
        assert store.as_of(day).universe("sp500").symbols() == members_in_file(data, RANGES_2025, day), day


def test_symbol_directories(store, data):
    july, august = (
        set(pd.read_csv(path, keep_default_na=False)["Symbol"][:-2]) for path in sorted((data / "symbols").iterdir())
    )
    store.load.instruments(data / "symbols", source="nasdaq", known_at="filename")
    assert set(store.as_of("2026-07-15").instruments().to_pandas()["symbol"]) == july
    assert set(store.as_of("2026-08-01").instruments().to_pandas()["symbol"]) == july | august
    assert store.as_of().instrument("NA").name.startswith("Nano Labs")
