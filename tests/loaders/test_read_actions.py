import pandas as pd
import pytest

HEADER = "symbol,ex_date,type,value\n"
CLEAN = HEADER + "AAPL,2020-08-07,dividend,0.82\nAAPL,2020-08-31,split,4\n"
EXPECTED = [("2020-08-07", "dividend", 0.82), ("2020-08-31", "split", 4)]


@pytest.fixture
def actions(store, rows):
    def actions(data, **options):
        store.load.actions(data, source="vendor", basis="raw", **options)
        return rows(store.as_of().actions("AAPL"), "ex_date", "type", "value")

    return actions


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN + "MSFT\n-----\n",
        "Ticker;Ex Date;Action;Amount\nAAPL;07.08.2020;Cash Dividend;0,82\nAAPL;31.08.2020;Stock Split;4:1\n",
        "Date,Dividends,Stock Splits\n2020-08-06,0,0\n2020-08-07,0.82,0\n2020-08-31,0,4\n",
    ],
)
def test_each_layout_gives_the_same_actions(actions, write, content):
    assert actions(write(content, "AAPL_actions.csv")) == EXPECTED


def test_yfinance_actions_keep_their_dates(actions):
    days = pd.to_datetime(["2020-08-07", "2020-08-31"]).tz_localize("Asia/Tokyo")
    assert actions(pd.DataFrame({"Dividends": [0.82, 0], "Stock Splits": [0, 4]}, days), symbol="AAPL") == EXPECTED


def test_an_ex_date_in_utc_is_dated_at_the_exchange(actions, refusal, write):
    path = write(HEADER + "AAPL,2020-08-30T15:00Z,split,4\n")
    assert "trading date is not known" in refusal("actions", path)
    assert actions(path, zone="Asia/Tokyo") == EXPECTED[1:]


@pytest.mark.parametrize(("written", "value"), [("3/2", 1.5), ("1:10", 0.1), ("4-for-1", 4), ("1 for 8", 0.125)])
def test_a_split_may_be_a_ratio(actions, write, written, value):
    assert actions(write(f"{HEADER}AAPL,2020-08-31,split,{written}\n")) == [("2020-08-31", "split", value)]


def test_a_delisting_needs_no_value(actions, write):
    assert actions(write(HEADER + "AAPL,2020-08-31,delisted\n")) == [("2020-08-31", "delisting", None)]


def test_a_header_alone_says_that_there_are_none(actions, write):
    assert actions(write("Date,Dividends\n")) == []


@pytest.mark.parametrize(
    ("content", "basis"),
    [("Date,Dividends\n2020-08-07,1\n", ["split"]), ("symbol,date,dividends\nAAPL,2020-08-07,1\n", []), (CLEAN, [])],
)
def test_only_yahoos_own_columns_imply_a_basis(store, write, content, basis):
    store.load.actions(write(content), source="vendor")
    assert store.deliveries()["basis"].dropna().tolist() == basis


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "AAPL.csv is empty"),
        ("ex_date,value\n2020-08-31,4\n", "AAPL.csv has no type column"),
        (HEADER + "AAPL,2020-08-31,merger,4\n", "line 2: type 'merger' is not understood"),
        (HEADER + "AAPL,2020-08-31,split,0\n", "line 2: value '0' is not a split"),
        (HEADER + "AAPL,2020-08-31,split,4:0\n", "line 2: value '4:0' is not a split"),
        (HEADER + "AAPL,2020-08-31,dividend,1:2\n", "line 2: value '1:2' is not a number"),
        (HEADER + "AAPL,2020-08-31,dividend,\n", "line 2: value '' is empty"),
        (HEADER + "AAPL,2020-08-31 09:30,split,4\n", "has no time zone"),
        (CLEAN + "MS", "line 4: the row that starts 'MS' has fewer cells"),
    ],
)
def test_bad_input_is_refused_with_its_cause(refusal, write, content, message):
    assert message in refusal("actions", write(content))
