"""Real backtests, on bundles made from views."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pit

pytestmark = pytest.mark.usefixtures("needs_zipline")
FIELDS = ["open", "high", "low", "close", "volume"]
JUNE = pd.bdate_range("2024-06-03", "2024-06-14")
TERMS = {"source": "v", "basis": "raw", "known_at": "2024-07-01"}


@pytest.fixture
def bridge(needs_zipline):
    from pit.bridges import zipline

    return zipline


@pytest.fixture
def local(tmp_path):
    with pit.connect(tmp_path / "local.db", create=True) as store:
        yield store


def backtest(start, end, handle_data=None, initialize=lambda context: None, **options):
    from zipline import run_algorithm

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of its statistics, on so few days
        return run_algorithm(
            pd.Timestamp(start), pd.Timestamp(end), initialize, 1e6, handle_data, bundle="b", **options
        )


def load(store, actions="", calendar="XNYS", **closes):
    """Each list is a close for each day of JUNE, or None."""
    rows = [
        {"symbol": symbol, "time": day, **dict.fromkeys(FIELDS[:4], float(close)), "volume": 1e6}
        for symbol, values in closes.items()
        for day, close in zip(JUNE, values, strict=False)
        if close is not None
    ]
    store.load.bars(pd.DataFrame(rows), calendar=calendar, symbols_on="row", **TERMS)
    store.load.actions(f"symbol,ex_date,type,value\n{actions}".encode(), symbol=list(closes), **TERMS)


def check_prices(store, symbols, start, end, count, source=None):
    """On each simulated day, against the view of that day. Gives the number of days."""
    from zipline import api

    days = []

    def handle_data(context, data):
        view = store.as_of(api.get_datetime().date())
        assets = [api.sid(view.instrument(symbol).id) for symbol in symbols]
        query = view.bars(symbols, source)
        history, today = query.last(count).panel(FIELDS), query.adjusted("none").last(1).panel(FIELDS)
        for field in FIELDS:
            # zipline rounds to thousandths when it stores a price, and again when it has adjusted one.
            close_to = {"rtol": 0, "atol": 0.5 * 7 if field == "volume" else 0.00101}
            expected, now = (each[field].fillna(0) if field == "volume" else each[field] for each in (history, today))
            np.testing.assert_allclose(data.history(assets, field, count, "1d"), expected, **close_to)
            np.testing.assert_allclose(data.current(assets, field), now.iloc[0], **close_to)
        days.append(view)

    backtest(start, end, handle_data)
    return len(days)


def test_a_backtest_on_restated_real_files_sees_each_days_own_prices(store, bridge, data):
    terms = {"source": "yahoo", "basis": "split", "known_at": "2024-03-09"}
    files = data / "bars/vintages"
    store.load.bars([files / "AAPL_2024-03-09.csv", files / "AMZN_2024-03-09.csv"], calendar="XNYS", **terms)
    store.load.actions(files / "AAPL_actions_2024-03-09.csv", **terms)
    store.load.actions(b"symbol,ex_date,type,value\nAMZN,2022-06-06,split,20\n", **terms)
    bundle = bridge.ingest("b", store.as_of())
    assert (bundle.ref.partition("@")[2], bundle.notes) == (store.as_of().ref.partition("@")[2], ())
    assert check_prices(store, ["AAPL", "AMZN"], "2020-08-06", "2020-09-01", 500) == 19


def test_a_backtest_on_as_traded_real_files_with_a_new_listing(local, bridge, data):
    local.load.bars(data / "as_traded/QUANDL_ARCHIVE.zip", source="quandl", calendar="XNYS")
    assert bridge.ingest("b", local.as_of()).notes == ()
    assert check_prices(local, ["AAPL", "BRK_A", "MSFT", "ZEN"], "2014-06-05", "2014-06-10", 100) == 4


def test_minute_bars_across_a_real_split(local, bridge, data):
    from zipline import api

    lean = data / "as_traded/lean"
    terms = {"source": "lean", "symbol": "AAPL", "calendar": "XNYS"}
    local.load.bars(lean / "daily/aapl.zip", **terms)
    local.load.bars(lean / "minute/aapl", interval="1m", **terms)
    local.load.actions(lean / "factor_files/aapl.csv", **terms)
    with pytest.warns(pit.PitWarning, match=r"Minute bars left out.*AAPL"):  # before the open and after the close
        bridge.ingest("b", local.as_of("2014-06-10"), start="2014-05-01")
    seen = []

    def handle_data(context, data):
        if (now := api.get_datetime()).minute in (0, 31):
            bars = local.as_of(now).bars("AAPL", interval="1m").panel("close")["AAPL"]
            bars = bars.between_time("13:30", "19:59")[-100:]
            np.testing.assert_allclose(data.history(api.symbol("AAPL"), "close", 100, "1m"), bars, rtol=0, atol=0.00101)
            seen.append(data.current(api.symbol("AAPL"), "price"))

    backtest("2014-06-06", "2014-06-09", handle_data, data_frequency="minute")
    assert (len(seen), seen[0] > 600, seen[-1] < 100) == (28, True, True)


def test_awkward_actions_adjust_as_ours_do_and_leave_a_holder_whole(local, bridge):
    from zipline import api
    from zipline.finance import commission, slippage

    actions = [
        "A,2024-06-05,dividend,4\nA,2024-06-05,split,4",  # together
        "A,2024-06-07,dividend,1\nA,2024-06-07,spin_off,3",
        "A,2024-06-11,split,2\nA,2024-06-12,dividend,1",  # in a halt
        "B,2024-06-08,split,93\nB,2024-06-09,dividend,0.5",  # at a weekend
    ]
    load(local, "\n".join(actions), A=[100, 100, 24, 24, 20, 20, None, None, 9, 9], B=[930] * 5 + [9.5] * 5)
    bridge.ingest("b", local.as_of())
    assert check_prices(local, ["A", "B"], "2024-06-05", "2024-06-14", 3) == 8

    def initialize(context):
        api.set_commission(commission.NoCommission())
        api.set_slippage(slippage.NoSlippage())

    def buy(context, data):
        for symbol in "AB" if api.get_datetime().day == 3 else "":
            api.order(api.symbol(symbol), 1)

    result = backtest("2024-06-03", "2024-06-14", buy, initialize)
    assert [held["amount"] for held in result["positions"].iloc[-1]] == [8, 93]
    assert result["portfolio_value"].iloc[-1] == pytest.approx(1e6, abs=0.001)


@pytest.fixture
def changing(local):
    """OLD becomes NEW. GONE is delisted, and another company takes its ticker."""
    listings = "1,OLD,,2024-06-10\n1,NEW,2024-06-10,\n2,GONE,,2024-06-07\n3,GONE,2024-06-12,\n"
    local.load.instruments(f"id,symbol,start,end\n{listings}".encode(), source="v", known_at="2024-07-01")
    load(local, OLD=[10] * 5, NEW=[None] * 5 + [11] * 5, GONE=[5] * 4 + [None] * 3 + [70] * 3)
    index = {"universe": "u", "source": "v"}
    local.load.members(["OLD", "GONE"], known_at="2024-06-01", **index)
    local.load.members(["OLD"], effective="2024-06-05", known_at="2024-06-05T22:00Z", **index)  # announced late
    local.load.members(["NEW", "GONE"], effective="2024-06-13", known_at="2024-06-12", **index)
    return [local.as_of(day).instrument(name).id for name, day in [("NEW", None), ("GONE", JUNE[0]), ("GONE", None)]]


def test_assets_have_our_ids_and_dated_symbols_and_leavers_are_closed(local, bridge, changing):
    from zipline import api
    from zipline.data import bundles

    renamed, leaver, newcomer = changing
    with pytest.warns(pit.PitWarning, match="stop before 2024-06-14, though no delisting is known"):
        bridge.ingest("b", local.as_of())
    finder = bundles.load("b").asset_finder
    asked = [("OLD", JUNE[0]), ("NEW", JUNE[-1]), ("GONE", JUNE[0]), ("GONE", JUNE[-1])]
    assert [finder.lookup_symbol(*each).sid for each in asked] == [renamed, renamed, leaver, newcomer]
    asset = finder.retrieve_asset(leaver)
    assert (asset.symbol, asset.end_date, asset.auto_close_date) == ("GONE", JUNE[3], JUNE[4])
    assert finder.retrieve_asset(renamed).symbol == "NEW"

    def buy(context, data):
        if api.get_datetime().day == 3 and data.can_trade(asset):
            api.order(asset, 10)

    assert backtest("2024-06-03", "2024-06-10", buy)["positions"].map(len).tolist() == [0, 1, 1, 1, 0, 0]


def test_a_universe_is_as_known_at_each_open_in_an_algorithm_and_a_pipeline(local, bridge, changing):
    from zipline import api
    from zipline.pipeline import Pipeline
    from zipline.pipeline.data import EquityPricing

    renamed, leaver, newcomer = changing
    with pytest.warns(pit.PitWarning):
        bundle = bridge.ingest("b", local.as_of(), universe="u")
    seen = {"members": [], "pipeline": [], "morning": []}

    def initialize(context):
        api.attach_pipeline(Pipeline({"close": EquityPricing.close.latest}, screen=bundle.filter()), "p")

    def handle_data(context, data):
        seen["members"].append({asset.sid for asset in bundle.members()})
        seen["pipeline"].append({asset.sid for asset in api.pipeline_output("p").index})

    def morning(context, data):
        seen["morning"].append({asset.sid for asset in bundle.members()})

    backtest("2024-06-04", "2024-06-14", handle_data, initialize, before_trading_start=morning)
    assert seen == dict.fromkeys(seen, [{renamed, leaver}] * 2 + [{renamed}] * 5 + [{renamed, newcomer}] * 2)
    with pytest.raises(pit.InputError, match="runs from 2024-06-03 to 2024-06-14"):
        bundle.sids("2024-06-17")


def test_nothing_after_the_views_time_is_in_it(local, bridge, changing):
    from zipline.data import bundles

    local.load.actions(b"symbol,ex_date,type,value\nNEW,2024-06-11,split,2\n", **TERMS)
    bundle = bridge.ingest("b", local.as_of("2024-06-06"), universe="u")
    data = bundles.load("b")
    assets = data.asset_finder.retrieve_all(data.asset_finder.sids)
    assert sorted((asset.symbol, asset.end_date) for asset in assets) == [("GONE", JUNE[3]), ("OLD", JUNE[3])]
    assert data.adjustment_reader.get_adjustments_for_sid("splits", changing[0]) == []
    assert bundle.ref == local.as_of("2024-06-06").ref


def test_what_zipline_cannot_hold_is_said(local, bridge):
    from zipline.data import bundles

    load(local, **{"BRK.B": [5] * 10, "BRK-B": [6] * 10, "PENNY": [0.0124] * 10})
    more = "BRK.B,2024-06-03,5.5,6e9\nBRK.B,2024-06-08,5,1\nBRK.B,2024-06-04,5,\nBRK.B,2024-06-05,0,1\n"
    local.load.bars(f"symbol,time,close,volume\n{more}".encode(), **TERMS | {"known_at": "2024-07-02"})
    with pytest.warns(pit.PitWarning) as caught:
        bundle = bridge.ingest("b", local.as_of())
    assert [str(each.message) for each in caught if each.category is pit.PitWarning] == list(bundle.notes)
    for start, end in [
        ("These share a symbol", f"#{max(local.as_of().instrument(name).id for name in ('BRK.B', 'BRK-B'))}."),
        ("Bars with a price that rounding", "PENNY (10)."),
        ("Bars left out", "BRK.B (1)."),
        ("Bars with a price of zero", "BRK.B (1)."),
        ("Bars whose volume was cut", "BRK.B (1)."),
        ("Bars with no volume", "BRK.B (1)."),
        ("Closes that came or were corrected after", "BRK.B (1)."),
    ]:
        assert any(note.startswith(start) and note.endswith(end) for note in bundle.notes), start
    sid = local.as_of().instrument("BRK.B").id
    assert bundles.load("b").equity_daily_bar_reader.get_value(sid, JUNE[0], "volume") == 2**32 - 2


@pytest.mark.parametrize("price", [4_300_000, 0.0004, -37.63])
def test_a_price_that_does_not_fit_is_refused_and_the_last_bundle_stands(local, bridge, price):
    load(local, A=[1, 2], B=[1, price])
    good = bridge.ingest("b", local.as_of(), exclude="B")
    with pytest.raises(pit.InputError, match=r"of B at 2024-06-04.*zipline holds only"):
        bridge.ingest("b", local.as_of())
    assert bridge.find("b") == good
    assert [path.name for path in good.path.parent.iterdir() if path.name != ".cache"] == [good.path.name]


def test_other_calendars_and_what_is_refused(local, bridge):
    from zipline.data import bundles

    load(local, A=[1, 2])
    load(local, calendar="XLON", L=[3, 4])
    for name, choices, message in [
        ("b", {}, "one calendar, and these bars are on XLON, XNYS"),
        ("b", {"symbols": "A", "start": "2024-06-20"}, "no daily bars"),
        ("b", {"calendar": "FX"}, "zipline has no calendar 'FX'"),
        ("b", {"univers": "u"}, "Did you mean universe"),
        ("../b", {}, "cannot name a bundle"),
    ]:
        with pytest.raises(pit.InputError, match=message):
            bridge.ingest(name, local.as_of(), **choices)
    bundle = bridge.ingest("b", local.as_of(), symbols="L")
    data = bundles.load("b")
    assert data.equity_daily_bar_reader.sessions.tolist() == JUNE[:2].tolist()
    assert data.asset_finder.lookup_symbol("L", None).country_code == "GB"
    Path(bundle.path, "pit.json").unlink()
    with pytest.raises(pit.InputError, match="that pit did not make"):
        bridge.ingest("b", local.as_of(), symbols="L")
