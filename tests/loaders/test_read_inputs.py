import gzip
import io
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

CSV = b"symbol,date,close\nAAPL,2020-08-27,5\nAAPL,2020-08-28,6\n"
DAYS = pd.to_datetime(["2020-08-27", "2020-08-28"])
COLUMNS = {"symbol": ["AAPL", "AAPL"], "date": [date(2020, 8, 27), date(2020, 8, 28)], "close": [5.0, 6.0]}
EXPECTED = [("2020-08-27", 5), ("2020-08-28", 6)]
BY_DATE = pd.DataFrame({"Close": [5, 6]}, DAYS)

INPUTS = {
    "bytes": lambda: CSV,
    "gzip": lambda: gzip.compress(CSV),
    "open file": lambda: io.StringIO(CSV.decode()),
    "parquet": lambda: BY_DATE.to_parquet(),
    "csv of an unnamed index": lambda: BY_DATE.to_csv().encode(),
    "date index": lambda: BY_DATE,
    "index in Tokyo": lambda: BY_DATE.tz_localize("Asia/Tokyo"),
    "evening in New York": lambda: BY_DATE.shift(20, "h").tz_localize("America/New_York"),
    "period index": lambda: BY_DATE.to_period("D"),
    "reset index": lambda: BY_DATE.reset_index(),
    "series": lambda: BY_DATE["Close"],
    "two index levels": lambda: pd.DataFrame(COLUMNS).set_index(["symbol", "date"]),
    "nullable types": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "unused category": lambda: pd.DataFrame(COLUMNS).astype({"symbol": pd.CategoricalDtype(["MSFT", "AAPL"])}),
    "arrow": lambda: pa.table(COLUMNS),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categories": lambda: pl.DataFrame(COLUMNS).cast({"symbol": pl.Categorical, "close": pl.Decimal(9, 2)}),
    "polars in Tokyo": lambda: pl.from_pandas(BY_DATE.tz_localize("Asia/Tokyo").reset_index(names="date")),
}


@pytest.mark.parametrize("form", INPUTS)
def test_every_form_of_input_gives_the_same_bars(bars, form):
    assert bars(INPUTS[form](), symbol="AAPL") == EXPECTED


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda frame: frame, id="frame"),
        pytest.param(lambda frame: frame.swaplevel(axis=1), id="by ticker"),
        pytest.param(lambda frame: frame.reset_index(), id="reset index"),
        pytest.param(lambda frame: frame.to_csv().encode(), id="csv"),
        pytest.param(lambda frame: frame.swaplevel(axis=1).to_csv().encode(), id="csv by ticker"),
        pytest.param(lambda frame: frame.to_parquet(), id="parquet"),
    ],
)
def test_a_yfinance_download_is_stacked(store, bars, saved):
    columns = pd.MultiIndex.from_product([["Close", "High", "Low", "Open"], ["AAPL", "LOW"]], names=["Price", "Ticker"])
    frame = pd.DataFrame([[5, np.nan] * 4, [6, 70] * 4], DAYS.rename("Date"), columns)
    assert sorted(bars(saved(frame), of=["AAPL", "LOW"], read=["symbol", "time", "close"])) == [
        ("AAPL", "2020-08-27", 5),
        ("AAPL", "2020-08-28", 6),
        ("LOW", "2020-08-28", 70),
    ]
    assert store.deliveries()["basis"].tolist() == ["total"]


def test_a_folder_is_searched_for_data_files(bars, write):
    folder = write("date,close\n2020-08-28,1\n", "A.csv").parent
    write(gzip.compress(b"date,close\n2020-08-28,2\n"), "more/B.csv.gz")
    write(BY_DATE[1:].to_parquet(), "symbol=%5EC/part-0.parquet")
    for other in ("README.txt", "._A.csv", "notes.md"):
        write("Not data", other)
    assert sorted(bars(folder, of=["A", "B", "^C"], read=["symbol", "close"])) == [("A", 1), ("B", 2), ("^C", 6)]


def test_one_bad_file_keeps_a_whole_folder_out(refusal, write):
    write("date,close\n2020-08-28,1\n", "A.csv")
    assert "B.csv, line 2" in refusal("bars", write("date,close\n2020-08-28,x\n", "B.csv").parent)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (BY_DATE, "The frame does not say which symbol"),
        (pd.DataFrame(COLUMNS | {"close": [5, "halted"]}), "The frame, row 2: close 'halted' is not a number"),
        (pd.DataFrame(COLUMNS | {"symbol": ["AAPL", None]}), "row 2: symbol '' is empty"),
        (gzip.compress(CSV)[:-9], "damaged or cut short"),
        (BY_DATE.to_parquet()[:-9], "damaged or cut short"),
        ("absent.csv", "Cannot read 'absent.csv'"),
        (COLUMNS, "Cannot load this dict"),
    ],
    ids=["no symbol", "text", "empty symbol", "gzip", "parquet", "no file", "dict"],
)
def test_bad_input_is_refused(refusal, given, message):
    assert message in refusal("bars", given)
