"""Each sample is written for the project, in the shape that its vendor gives."""
# ruff: noqa: E501

import io
from importlib.metadata import EntryPoint

import numpy as np
import pandas as pd
import pytest
from pit.loaders import expected, inputs, layouts, pieces
from reading import column, read, refused, table, zipped

import pit
from pit import loaders

KLINE = "1598572800000,10,12,9,11,100,1598576399999,1100,7,60,660,0"
KLINE_HEADER = (
    "open_time,open,high,low,close,volume,close_time,quote_volume,count,taker_buy_volume,taker_buy_quote_volume,ignore"
)
BRACKETS = "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>\n"
METATRADER = "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>\n"
TIINGO = "date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,adjVolume,divCash,splitFactor\n"
ALPHA = "timestamp,open,high,low,close,adjusted_close,volume,dividend_amount,split_coefficient\n"
WIKI = "Date,Open,High,Low,Close,Volume,Ex-Dividend,Split Ratio,Adj. Open,Adj. High,Adj. Low,Adj. Close,Adj. Volume\n"
YFINANCE = "Date,Open,High,Low,Close,Volume,Dividends,Stock Splits\n"
ALPHA_BAR = {"1. open": "10", "2. high": "12", "3. low": "9", "4. close": "11", "5. volume": "100"}
DAY = "2020-08-28"

# The file's name and content; then its layout, basis, interval, symbol and time.
SAMPLES = [
    ("A.csv", f"Date,Open,High,Low,Close,Volume,Adj Close\n{DAY},10,12,9,11,100,5", "yahoo split None A", DAY),
    ("a.us.txt", f"Date,Open,High,Low,Close,Volume,OpenInt\n{DAY},10,12,9,11,100,0", "stooq total None A.US", DAY),
    ("A.csv", f"Date,Close,High,Low,Open,Volume\n,B,B,B,B,B\n{DAY},11,12,9,10,100", "yfinance total None B", DAY),
    ("A.csv", 'date,close,volume,open,high,low\n\n"16:00",5,"1,000",5,5,5\n2020/08/28,11,100,10,12,9', "nasdaq split None A", DAY),
    ("A.csv", "Date,Close,Volume,Open,High,Low,\n03/04/2020,$11,100,$10,$12,$9,", "nasdaq split None A", "2020-03-04"),
    ("GOLD1440.csv", "2020.08.28,00:00,10,12,9,11,100", "metatrader-4 None 1d GOLD", DAY),
    ("US301440.csv", "2020.08.28,00:00,10,12,9,11,100", "metatrader-4 None 1d US30", DAY),
    ("GER30.csv", "2020.08.28,00:00,10,12,9,11,100", "metatrader-4 None None GER30", DAY),
    ("A.csv", f"Price,Close,High,Low,Open,Volume\nTicker,B,B,B,B,B\nDate,,,,,\n{DAY},11,12,9,10,100", "yfinance total None B", DAY),
    ("a_us_d.csv", f"Date,Open,High,Low,Close,Volume\n{DAY},10,12,9,11,100", "stooq total 1d A.US", DAY),
    ("pko_d.csv", f"Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen\n{DAY},10,12,9,11,100", "stooq total 1d PKO", DAY),
    ("a.us.txt", BRACKETS + "A.US,D,20200828,000000,10,12,9,11,100,0", "stooq total 1d A.US", DAY),
    ("a.txt", BRACKETS.replace(",<OPENINT>", "") + "A,D,20200828,0,10,12,9,11,100", "metastock None 1d A", DAY),
    ("A.csv", "Date,Close/Last,Volume,Open,High,Low\n03/04/2020,$11,100,$10,$12,$9", "nasdaq split None A", "2020-03-04"),
    ("A Historical Data.csv", "Date,Price,Open,High,Low,Vol.,Change %\n08/28/2020,11,10,12,9,0.1K,1%", "investing split None A", DAY),
    ("A.csv", 'Datum,Zuletzt,Eröffn.,Hoch,Tief,Vol.,+/- %\n28.08.2020,"11,00",10,12,9,"0,10K","1,0%"', "investing split None A", DAY),
    ("A.csv", TIINGO + f"{DAY}T00:00:00.000Z,11,12,9,10,100,5,6,4,5,200,0,1", "tiingo raw None A", DAY),
    ("daily_adjusted_A.csv", ALPHA + f"{DAY},10,12,9,11,5,100,0,1", "alpha-vantage raw 1d A", DAY),
    ("intraday_5min_A.csv", f"timestamp,open,high,low,close,volume\n{DAY} 09:30:00,10,12,9,11,100", "alpha-vantage None 5m A", f"{DAY}T13:30"),
    ("q.json", {"Meta Data": {"2. Symbol": "A"}, "Time Series (Daily)": {DAY: ALPHA_BAR}}, "alpha-vantage-json raw 1d A", DAY),
    ("q.json", {"Meta Data": {"2. Symbol": "A", "6. Time Zone": "US/Eastern"}, "Time Series (60min)": {f"{DAY} 10:00:00": ALPHA_BAR}}, "alpha-vantage-json None 1h A", f"{DAY}T14:00"),
    ("WIKI-A.csv", WIKI + f"{DAY},10,12,9,11,100,0,1,5,6,4,5,200", "quandl-wiki raw 1d A", DAY),
    ("AB-1h-2020-08.csv", KLINE, "binance raw 1h AB", DAY),
    ("AB-1h-2020-08.csv", f"{KLINE_HEADER}\n{KLINE}", "binance raw 1h AB", DAY),
    ("AB.csv", KLINE.replace("800000,", "800000000,").replace("399999,", "399999999,"), "binance raw 1h AB", DAY),
    ("AB.json", [[int(c) if len(c) > 9 else c for c in KLINE.split(",")]], "binance raw 1h AB", DAY),
    ("a.zip", zipped({"a.csv": "20200828 00:00,100000,120000,90000,110000,100"}), "lean raw 1d A", DAY),
    ("20200828_a_minute_trade.csv", "34200000,100000,120000,90000,110000,100", "lean raw 1m A", f"{DAY}T13:30"),
    ("btcusd_trade.csv", "20200828 00:00,10,12,9,11,100.5", "lean raw 1d BTCUSD", DAY),
    ("EURUSD1440.csv", "2020.08.28,00:00,10,12,9,11,100", "metatrader-4 None 1d EURUSD", DAY),
    ("EURUSD1440.csv", f"{DAY} 00:00\t10\t12\t9\t11\t100", "ohlcv None 1d EURUSD", DAY),
    ("EURUSDDaily.csv", "2020.08.28,10,12,9,11,100,0".encode("utf-16"), "metatrader-5 None 1d EURUSD", DAY),
]  # fmt: skip


@pytest.mark.parametrize(("name", "content", "facts", "time"), SAMPLES, ids=[each[2] for each in SAMPLES])
def test_a_layout_is_recognised(name, content, facts, time):
    rows = read("bars", content, name)
    assert f"{rows.layout} {rows.basis} {rows.interval} {rows.symbols[0]}" == facts
    assert table(rows, "time", "open", "high", "low", "close") == [(time, 10, 12, 9, 11)]
    assert not [field for field in rows.columns if field.startswith(("adj", "div", "split", "change", "per"))]
    assert not rows.zoneless


@pytest.mark.parametrize(
    ("name", "content", "interval"),
    [
        ("a.us.txt", BRACKETS + "A.US,5,20200828,153000,10,12,9,11,100,0", "5m"),
        (
            "EURUSD_M30_202008281530_202008281530.csv",
            METATRADER + "2020.08.28\t15:30:00\t10\t12\t9\t11\t7\t0\t2",
            "30m",
        ),
        ("20200828_eurusd_minute_quote.csv", "55800000,1.1,1.2,0.9,1.1,0,1.2,1.3,1.0,1.2,0", "1m"),
    ],
)
def test_a_zone_that_the_format_does_not_settle_must_be_given(name, content, interval):
    assert "give zone=" in refused("bars", content, name)
    rows = read("bars", content, name, zone="Europe/Warsaw")
    assert (column(rows, "time"), rows.interval, rows.zoneless) == ([f"{DAY}T13:30"], interval, True)


def test_times_with_offsets_are_not_zoneless():
    assert not read("bars", f"time,close\n{DAY}T13:30Z,5", daily=False, zone="Asia/Tokyo").zoneless


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("AB.csv", KLINE, {"daily": True}, "Give interval='1h'"),
        ("AB.csv", KLINE.replace(",12,", ",high,") + f"\n{KLINE}", {}, "line 1: high 'high' is not a number"),
        ("a.csv", "20200827 00:00,1,?,1,1,1\n20200828 00:00,1,1,1,1,1", {}, "no time column"),
        ("a_us_w.csv", f"Date,Open,High,Low,Close\n{DAY},10,12,9,11", {}, "a bar is at most a day"),
        ("a.csv", "34200000,100000,120000,90000,110000,100", {}, "keep LEAN's name"),
        ("A.csv", f"{DAY},10,12,9,11,100", {}, "give layout='ohlcv'"),
        ("a.csv", "20120518,fb,Q", {}, "holds instruments, not bars"),
        ("A.csv", f"date,close\n{DAY},5", {"format": "tingo"}, "Did you mean tiingo"),
        ("A.csv", f"date,close\n{DAY},5", {"format": "binance"}, "is not in the format 'binance'"),
    ],
)
def test_a_misfit_is_refused(name, content, options, message):
    assert message in refused("bars", content, name, **options)


def test_a_layout_can_be_forced_or_turned_off():
    assert read("bars", f"Date,Open,High,Low,Close\n{DAY},10,12,9,11", format="stooq").basis == "total"
    assert column(read("bars", f"{DAY},10,12,9,11,100", format="ohlcv"), "close") == [11]
    assert read("bars", SAMPLES[0][1], format="plain").basis is None


HOUSE = loaders.Layout(
    "house",
    ("bars",),
    ("Tag", "Schluss"),
    columns={"date": "Tag", "close": "Schluss"},
    facts=loaders.Facts(basis="raw"),
)


def test_another_package_can_add_a_format(monkeypatch, request):
    entries = [EntryPoint("house", f"{__name__}:HOUSE", "pit.formats"), EntryPoint("bad", "absent:X", "pit.formats")]
    monkeypatch.setattr(layouts, "entry_points", lambda group: entries)
    for cached in (layouts.all_layouts, expected._candidates):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    with pytest.warns(pit.PitWarning, match="'bad'.*left out"):
        rows = read("bars", "Kurse\nTag;Schluss\n28.08.2020;1,5\n")
    assert (rows.layout, rows.basis, table(rows, "time", "close")) == ("house", "raw", [(DAY, 1.5)])


@pytest.mark.parametrize(
    ("content", "basis"),
    [
        (YFINANCE + "2020-08-27,1,1,1,1,1,0.5,0\n2020-08-28,,,,,,0,4", "split"),
        (TIINGO + "2020-08-27,1,1,1,1,1,1,1,1,1,1,0.5,1\n2020-08-28,1,1,1,1,1,1,1,1,1,1,0,4", "raw"),
        (ALPHA + "2020-08-27,1,1,1,1,1,1,0.5,1\n2020-08-28,1,1,1,1,1,1,0,4", "raw"),
        (WIKI + "2020-08-27,1,1,1,1,1,0.5,1,1,1,1,1,1\n2020-08-28,1,1,1,1,1,0,4,1,1,1,1,1", "raw"),
    ],
)
def test_actions_come_with_their_bars(content, basis):
    bars = read("bars", content)
    assert bars.implied is None
    for actions in (bars.actions, read("actions", content)):
        assert table(actions, "ex_date", "type", "value", "line") == [
            ("2020-08-27", "dividend", 0.5, 2),
            (DAY, "split", 4, 3),
        ]
        assert actions.basis == basis


def test_action_columns_with_no_action_say_that_there_are_none():
    actions = read("bars", YFINANCE + f"{DAY},1,1,1,1,1,0,0").actions
    assert (actions.symbols, len(actions)) == (["AAPL"], 0)


def chart(stamps, interval="1d", zone="Australia/Sydney", **more):
    meta = {"symbol": "A.AX", "currency": "GBp", "exchangeTimezoneName": zone, "dataGranularity": interval}
    meta |= {"regularMarketTime": stamps[-1] if stamps else 0, "exchangeName": "ASX", "instrumentType": "EQUITY"}
    quote = {"close": list(range(1, len(stamps) + 1))}
    return {"chart": {"result": [{"meta": meta, "timestamp": stamps, "indicators": {"quote": [quote]}, **more}]}}


OPEN = 1579042800  # 10:00 on 2020-01-15 in Sydney, and the day before in UTC


def test_a_chart_is_dated_at_its_exchange_and_its_actions_can_be_shown():
    reply = chart([OPEN], events={"splits": {"0": {"date": OPEN, "numerator": 1, "denominator": 10}}})
    rows = read("bars", reply)
    assert (column(rows, "time"), rows.currency, rows.calendar, rows.ignored) == (["2020-01-15"], "GBX", "XASX", ())
    assert table(rows.actions, "symbol", "ex_date", "type", "value") == [("A.AX", "2020-01-15", "split", 0.1)]
    content = io.BytesIO(pd.Series(reply).to_json().encode())
    assert "Stock Splits=0.1" in loaders.show_rows(content, None, column(rows.actions, "line"), "actions")[0]
    assert "contradicts" in refused("bars", reply, symbol="B")


def test_a_chart_without_events_says_nothing_of_actions():
    assert read("bars", chart([OPEN])).actions is None
    assert "does not say whether" in refused("actions", chart([OPEN]))


def test_an_empty_reply_has_no_bars():
    rows = read("bars", chart([]))
    assert (rows.symbols, len(rows), rows.interval) == (["A.AX"], 0, "1d")
    assert len(read("bars", [])) == len(read("bars", {"prices": [], "instrumentType": "SHARES", "metadata": {}})) == 0


@pytest.mark.parametrize(("late", "times"), [(130, ["23:00"]), (430, ["23:00", "23:05"])])
def test_the_last_trade_is_no_bar_off_the_grid(late, times):
    assert [time[-5:] for time in column(read("bars", chart([OPEN, OPEN + late], "5m")), "time")] == times


def adjusted_file(decimals: int) -> str:
    """Cash of 0.5 on row 20 and of 0.25 on row 45, and more after the file's end."""
    close = np.round(50 + 5 * np.sin(np.arange(60)), 2)
    factor = np.full(60, 0.97)
    factor[:20] *= 1 - 0.5 / close[19]
    factor[:45] *= 1 - 0.25 / close[44]
    prices = dict.fromkeys(("Open", "High", "Low", "Close"), close) | {"Adj Close": (close * factor).round(decimals)}
    return pd.DataFrame(prices, pd.bdate_range("2020-01-06", periods=60, name="Date"))[::-1].to_csv()


@pytest.mark.parametrize(("decimals", "error"), [(6, 0), (2, 0.005)])
def test_adj_close_implies_dividends_and_its_rounding_does_not(decimals, error):
    implied = read("bars", adjusted_file(decimals)).implied
    assert (column(implied, "ex_date"), implied.basis) == (["2020-02-03", "2020-03-09"], "split")
    assert column(implied, "value") == pytest.approx([0.5, 0.25], abs=error)


def test_a_ratio_that_no_cash_explains_implies_nothing():
    content = "Date,Open,High,Low,Close,Adj Close\n2020-08-27,1,1,1,10,10\n2020-08-28,1,1,1,10,9\n"
    assert read("bars", content).implied is None


def test_a_close_that_is_not_adjusted_for_a_split_has_no_basis():
    content = "Date,Open,High,Low,Close,Adj Close\n2020-08-28,1,1,1,499.23,124.8075\n2020-08-31,1,1,1,129.04,129.04\n"
    with pytest.warns(pit.PitWarning, match="line 3: Adj Close allows for a split"):
        rows = read("bars", content)
    assert (rows.basis, rows.implied) == (None, None)


def test_a_large_file_has_the_same_actions(write, monkeypatch):
    monkeypatch.setattr(inputs, "LARGE_FILE", 10)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 60)
    assert column(read("bars", write(adjusted_file(6))).implied, "value") == [0.5, 0.25]
    content = YFINANCE + "".join(f"2020-08-{day},1,1,1,1,1,{day % 7 == 0:d},0\n" for day in range(10, 29))
    assert column(read("bars", write(content)).actions, "line") == [6, 13, 20]


def test_a_factor_file_gives_the_actions_of_the_next_session():
    content = "20200102,0.99,0.25,90\n20200702,0.99,0.25,100\n20200828,1,0.25,400\n20501231,1,1,0\n"
    rows = read("actions", content, "aapl.csv")
    assert table(rows, "symbol", "ex_date", "type", "value") == [
        ("AAPL", "2020-07-06", "dividend", 1),
        ("AAPL", "2020-08-31", "split", 4),
    ]
    assert "no reference price" in refused("actions", "20200702,0.99,1\n20501231,1,1\n")


def test_open_interest_of_the_day_before_moves_within_each_contract():
    content = (
        "Symbol,Trade Date,Settle,Change,Prev. Day Open Interest\n"
        "A,2015-01-21,3,1,20\nB,2015-01-21,3,1,70\nA,2015-01-20,2,1,10\nB,2015-01-20,2,1,60\n"
    )
    bars, observations = read("bars", content), read("observations", content)
    assert column(bars, "open_interest") == column(observations, "open_interest") == [None, None, 20, 70]
    assert set(bars.columns) == {"symbol", "time", "settle", "open_interest", "line"}
