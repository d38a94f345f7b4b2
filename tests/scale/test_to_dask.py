"""`to_dask` gives `to_pandas`' rows, however the instruments are divided. These run on Dask's local scheduler."""

import sys

import numpy as np
import pandas as pd
import pytest
from builders import D1, D2, D3, D4, D5, load_actions, load_closes, load_members

import pit

pytestmark = pytest.mark.filterwarnings("ignore::pit.PitWarning")
TERMS = {"source": "v", "basis": "raw", "known_at": "2024-07-01"}
CALENDARS = {"N": "XNYS", "L": "XLON", "U": None}
SYMBOLS = [f"{letter}{number}" for number in range(3) for letter in CALENDARS]


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    """Series that end at different times, on two calendars and none, with gaps and with bars outside the sessions."""
    random = np.random.default_rng(7)
    spans = {"1d": pd.date_range("2024-01-01", "2024-06-28"), "30m": pd.date_range(D1, D5, freq="30min", tz="UTC")}
    with pit.connect(tmp_path_factory.mktemp("market") / "store.db", create=True) as store:
        with store.batch():
            for symbol in SYMBOLS:
                for interval, times in spans.items():
                    times = times[: len(times) - 25 * int(symbol[1])]
                    times = times[random.random(len(times)) < 0.7]
                    times += pd.Timedelta("10min" if (symbol, interval) == ("N1", "30m") else 0)
                    bars = pd.DataFrame({"time": times, "close": random.uniform(90, 110, len(times)).round(2)})
                    bars = bars.assign(volume=100) if symbol == "L0" else bars
                    store.load.bars(bars, symbol=symbol, interval=interval, calendar=CALENDARS[symbol[0]], **TERMS)
            store.load.bars(bars, symbol="ONLY_INTRADAY", interval="30m", **TERMS)
            load_actions(store, "2024-03-05,split,2", f"{D3},dividend,1", symbol="N0", known_at="2024-01-01")
            load_members(store, [*SYMBOLS, "NO_BARS", "ONLY_INTRADAY"], "2024-01-01")
        yield store


def assert_same(query, partitions):
    expected, lazy = query.to_pandas(), query.to_dask(partitions)
    found = lazy.compute(scheduler="sync")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_exact=True)
    assert (lazy.dtypes.to_dict(), found.attrs) == (expected.dtypes.to_dict(), expected.attrs)
    return expected


@pytest.mark.parametrize("seed", range(40))
def test_any_query_in_any_parts_gives_the_same_rows(market, seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    intraday = seed % 2
    view = market.as_of(pick(f"{D4}T15:10Z", D5) if intraday else pick("2024-05-27", "2024-07-02"))
    symbols = pick(view.universe("u"), *(random.choice(SYMBOLS, size, replace=False).tolist() for size in (2, 4)))
    query = view.bars(symbols, interval="30m" if intraday else None).adjusted(pick("all", "none"))
    query = pick(query, query.between(D2 if intraday else "2024-04-01"), query.between(None, D3))
    query = pick(query, query.resample(pick("1h", "2h", "1d") if intraday else pick("1w", "1mo")))
    assert_same(pick(query, *(query.last(count) for count in (1, 3, 12, 60))), pick(2, 3, 20))


def test_a_stale_part_gets_the_window_of_the_whole(market):
    query = market.as_of().bars(["U0", "U2"]).last(5)
    assert query.to_dask(2).npartitions == 2
    assert len(market.as_of().bars("U2").last(5).to_pandas()) == 5
    assert assert_same(query, 2)["symbol"].tolist() == ["U0"] * 5


def test_bars_after_the_close_do_not_crowd_out_the_last_resampled_ones(market):
    query = market.as_of(D4).bars(["N0", "N1"], interval="30m").resample("30m").last(1)
    assert assert_same(query, 2)["time"].max() >= pd.Timestamp(f"{D4}T19:30Z")


def test_empty_queries_have_the_usual_columns(market):
    for symbols in ([], ["NO_BARS"]):
        assert list(assert_same(market.as_of().bars(symbols).last(3), None))[:2] == ["symbol", "time"]


def test_building_the_graph_reads_no_bar_and_warns_once(market):
    market.index.clear()
    view, size = market.as_of(), market.index.size()
    with pytest.warns(pit.PitWarning) as warned:
        lazy = view.bars(view.universe("u")).resample("1w").last(5).to_dask(4)
    assert [str(each.message)[:30] for each in warned] == [
        "No bars for 2 of 11 instrument",
        "Corporate actions are not cove",
    ]
    assert (lazy.npartitions, list(lazy.columns)) == (4, ["symbol", "time", "close", "volume", "assumed"])
    assert market.index.size() == size
    lazy.compute()
    assert market.index.size() > size


def test_a_fault_is_raised_only_if_the_whole_would_meet_it(tmp_path):
    with pit.connect(tmp_path / "store.db", create=True) as store:
        load_closes(store, {D1: 10, D2: 10, D3: 10})
        load_closes(store, {D3: 20, D4: 20, D5: 20}, "B")
        load_actions(store, f"{D2},dividend,50")
        query = store.as_of().bars(["A", "B"])
        assert assert_same(query.last(3), 2)["symbol"].tolist() == ["A", "B", "B", "B"]
        with pytest.raises(pit.LevelError, match="A"):
            query.last(5).to_dask(2).compute()


def test_a_continuous_series_keeps_its_contracts(tmp_path, data):
    with pit.connect(tmp_path / "store.db", create=True) as store:
        store.load.futures(data / "futures/ES", source="quandl")
        view = store.as_of("2015-12-31")
        found = assert_same(view.bars([view.continuous("ES", roll="volume"), "ESH2016"]).last(30), 2)
        assert set(found["contract"].dropna()) == {"ESZ2015", "ESH2016"}


def test_bad_arguments_and_a_missing_extra_are_refused_at_once(market, monkeypatch):
    query = market.as_of().bars("N0")
    with pytest.raises(pit.InputError, match="partitions"):
        query.to_dask(0)
    with pytest.raises(pit.InputError, match="is after end"):
        query.between(D2, D1).to_dask()
    monkeypatch.setitem(sys.modules, "dask.dataframe", None)
    with pytest.raises(pit.MissingExtraError, match=r"pip install .*dask"):
        query.to_dask()
