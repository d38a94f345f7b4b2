"""Every real file is read, or refused for the reason given here."""

import io
from fnmatch import fnmatch

import numpy as np
import pandas as pd
import pytest
from reading import column, read, refused, table

from pit import loaders

X = {"symbol": "X"}
# The first pattern that fits a file gives its kind, and its options or the reason for its refusal.
FILES = {
    "as_traded/lean/factor_files/*": ("actions", {}),
    "as_traded/lean/map_files/*": ("instruments", {}),
    "as_traded/*": ("bars", {}),
    "bars/vintages/*_actions_*": ("actions", {}),
    "bars/*-1h-*": ("bars", X | {"daily": False}),
    "bars/*-15m-*": ("bars", X | {"daily": False}),
    "bars/[efs][xao][pu]*": ("bars", X),
    "bars/*": ("bars", {}),
    "binance/*.json": ("instruments", {}),
    "binance/*": ("bars", {}),
    "futures/cl.csv": ("bars", X),
    "futures/symbol-*": ("roots", {}),
    "futures/*/*": ("observations", {}),
    "futures/*": ("contracts", {}),
    "fx/*/tick/*": ("bars", "holds ticks"),
    "fx/*": ("bars", {"zone": "UTC"}),
    "ig/*num_points*": ("bars", "a week or more apart"),
    "ig/historic_prices.json": ("bars", X | {"daily": False}),
    "ig/*historic*": ("bars", X),
    "ig/*search*": ("instruments", {}),
    "ig/*": ("terms", {}),
    "members/*": ("members", {}),
    "rates/GDP_series_info.json": ("rates", "not of observations"),
    "rates/GDP_vintagedates.json": ("rates", "not of observations"),
    "rates/*": ("rates", {}),
    "symbols/*": ("instruments", {}),
    "yahoo/VFINX*": ("bars", "has bars of 3mo"),
    "yahoo/*": ("bars", {}),
}


@pytest.mark.filterwarnings("ignore:.*looks like a name")
def test_every_file_is_read_and_its_last_row_can_be_shown(data):
    paths = [path for path in sorted(data.glob("*/**/*")) if path.is_file()]
    assert len(paths) > 800
    for path in paths:
        name = path.relative_to(data).as_posix()
        kind, how = next(value for pattern, value in FILES.items() if fnmatch(name, pattern))
        if isinstance(how, str):
            assert how in refused(kind, path), name
            continue
        rows, content = read(kind, path, **how), path.read_bytes()
        if name == "members/faulty/sp500_2018-09.csv":  # it has no symbols, and the store refuses an empty list
            assert len(rows) == 0
            continue
        (last,) = loaders.show_rows(io.BytesIO(content), path.name, column(rows, "line")[-1:], kind)
        assert last, name
        assert len(loaders.read_whole(loaders.Document(path.name, content))[0]), name


def test_vintages_of_gdp(data):
    wide = read("rates", next((data / "rates").glob("GDPC1_*")))
    assert np.bincount(wide.columns["withdrawn"]).tolist() == [3433, 239]
    first, second = (
        set(table(read("rates", path), "symbol", "date", "known", "value"))
        for path in sorted((data / "rates").glob("GDP_all_*"))
    )
    assert len(second - first) == 2
    assert {("GDP", "2013-10-01", "2014-01-30T23:59", 17102.5), ("GDP", "1946-01-01", "1996-01-19T23:59", None)} < first
    assert not read("rates", data / "rates/GDP_initial_release.json").columns["withdrawn"].any()
    assert table(read("rates", data / "rates/EFFR.xlsx"), "symbol", "date", "value")[0] == ("EFFR", "2022-12-30", 4.33)


def test_three_sources_agree_on_apples_actions(data):
    def actions(rows, year=""):
        found = table(rows, "symbol", "ex_date", "type", "value")
        return [each[1:] for each in found if each[0] == "AAPL" and each[1].startswith(year)]

    lean, quandl = read("actions", data / "as_traded/lean/factor_files/aapl.csv"), data / "as_traded/QUANDL_ARCHIVE.zip"
    assert actions(lean, "2014") == actions(read("bars", quandl).actions)
    record = [
        each for each in actions(read("actions", next(data.glob("bars/vintages/*_actions_*")))) if each[1] != "split"
    ]
    implied = actions(read("bars", data / "bars/vintages/AAPL_2024-03-09.csv").implied)
    assert [each[0] for each in implied] == [each[0] for each in record]
    assert [each[2] for each in implied] == pytest.approx([each[2] for each in record], abs=1e-5)


def test_implied_dividends_give_adj_close_back(data):
    for path in (data / "bars/sp500_2020_2021").iterdir():
        rows = read("bars", path)
        close, factor = rows.columns["close"], np.ones(len(rows))
        for at, cash in table(rows.implied, "line", "value"):
            factor[: at - 2] *= 1 - cash / close[at - 3]
        ratio = close * factor / pd.read_csv(path)["Adj Close"]
        assert ratio.max() / ratio.min() < 1 + 1e-5, path.name


def test_prices_as_traded(data):
    daily = dict(table(read("bars", data / "as_traded/lean/daily/aapl.zip"), "time", "close"))
    assert (daily["2014-06-06"], daily["2020-08-28"]) == (645.57, 499.23)
    minutes = dict(table(read("bars", data / "as_traded/lean/minute/aapl/20140606_trade.zip"), "time", "volume"))
    assert minutes["2014-06-06T13:30"] > 10 * minutes["2014-06-06T13:29"]  # the open in New York
    closes = [column(read("bars", path), "close")[-1] for path in sorted((data / "yahoo").glob("AAPL_*"))]
    assert closes == pytest.approx([230.62, 231.65, 231.59], abs=0.001)
    assert len(read("bars", data / "binance/BTCUSDT-1h-2021-Q1.csv")) == 90 * 24 - 2
    assert column(read("bars", next((data / "binance").glob("*2025*"))), "time")[0] == "2025-01-01"
    assert column(read("bars", data / "ig/mock_historic_price.json", **X), "time")[0] == "2018-09-03"


def test_futures(data):
    crude = read("bars", data / "futures/cl.csv", **X)
    assert dict(table(crude, "time", "settle"))["2020-04-20"] == -37.63
    assert read("observations", data / "futures/CL/CME-CLZ2016.csv").symbols == ["CLZ2016"]
    assert (
        dict(table(read("observations", data / "futures/VX/VXF2015.csv"), "date", "open_interest"))["2015-01-20"]
        == 31981
    )
    contracts = table(read("contracts", data / "futures/expiry_table.csv"), "root", "month", "last_trade")
    assert {("LCO", "2016-02", "2016-01-14"), ("LCO", "2016-03", "2016-01-29")} < set(contracts)
    assert len({each[:2] for each in contracts}) == len(contracts)
    roots = read("roots", data / "futures/symbol-properties-database.csv")
    assert ("ES", "cme", 50, 0.25) in table(roots, "symbol", "exchange", "contract_size", "tick_size")
