import pytest

HEADER = "Date,Open,High,Low,Close,Volume\n"
BODY = "2020-08-27,1127.5,1130,1120,1125.25,2000000\n2020-08-28,126,127,124,124.75,1500\n"
CLEAN = HEADER + BODY
ALL = ("time", "open", "high", "low", "close", "volume")
ONE_BAR = "date,close\n2020-08-28,5\n"

SAVED_AS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last line break": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.upper().replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1125,25", "1.125,25"),
    "title and footnote": f"Apple Inc.\n\n{CLEAN}\nSource: a vendor\n",
    "empty rows": CLEAN + ",,,,,\n\n",
    "holiday": CLEAN + "2020-09-07,null,null,null,null,null\n",
    "trailing delimiters": HEADER + BODY.replace("\n", ",\n"),
    "row numbers": f",{HEADER}" + "".join(f"{at},{row}\n" for at, row in enumerate(BODY.split())),
    "month first": CLEAN.replace("2020-08-27", "8/27/2020").replace("2020-08-28", "8/28/2020"),
    "day first": CLEAN.replace("2020-08-27", "27.08.2020").replace("2020-08-28", "28.08.2020"),
    "compact dates": CLEAN.replace("-", ""),
    "web export": '"Date","Price","Open","High","Low","Vol.","Change %"\n'
    '"Aug 28, 2020","$124.75","126","127","124","1.5K","-1%"\n'
    '"Aug 27, 2020","$1,125.25","1,127.5","1,130","1,120","2M","2%"',
}


@pytest.mark.parametrize("saved", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(bars, write, saved):
    assert bars(write(SAVED_AS[saved]), read=ALL) == [
        ("2020-08-27", 1127.5, 1130, 1120, 1125.25, 2_000_000),
        ("2020-08-28", 126, 127, 124, 124.75, 1500),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,open\n2020-08-28,5\n", "AAPL.csv has no close column"),
        ("open,close\n4,5\n", "AAPL.csv has no time column"),
        ("date,close,Close\n2020-08-28,5,6\n", "two columns called"),
        (ONE_BAR + "\n2020-08-31,halted\n", "AAPL.csv, line 4: close 'halted' is not a number"),
        (ONE_BAR + "2020-08-31,inf\n", "line 3: close 'inf' is not a finite number"),
        (ONE_BAR + "2020-02-30,5\n", "line 3: date '2020-02-30' is not a date"),
        (ONE_BAR + ",5\n", "line 3: date '' is empty"),
        ("date,close\n01/02/2020,5\n", "line 2: date '01/02/2020' is ambiguous"),
        ("date;close\n2020-08-28;1.234\n", "line 2: close '1.234' is ambiguous"),
        ("time,close\n2020-08-28 16:00,5\n", "line 2: time '2020-08-28 16:00' has no time zone"),
        ("time,close\n2020-08-28T14:00Z,5\n2020-08-28T15:00Z,6\n", "not daily bars. Give interval="),
        ("date,close,known_at\n2020-08-28,5,2200-01-01\n", "line 2: known_at '2200-01-01' is in the future"),
        (ONE_BAR + "2020-08-31,1,234.5\n", "line 3: the row that starts '2020-08-31' has more cells"),
        ('date,close,note\n2020-08-27,5,"a\n2020-08-28,6,b\n', "line 2: a quote opens"),
        (ONE_BAR.encode("utf-16-le"), "Save it as CSV UTF-8"),
        ("<html>Too many requests</html>", "a web page"),
        (b"PK\x03\x04", "damaged or cut short"),
    ],
)
def test_bad_input_is_refused_with_its_cause(refusal, write, content, message):
    assert message in refusal("bars", write(content))


@pytest.mark.parametrize(
    "last_row", ["AAP", "AAPL,2020-08-2", "AAPL,2020-08-28\n", "AAPL,2020-08-28,5", 'AAPL,2020-08-28,5,"1,500']
)
def test_a_file_that_was_cut_off_is_refused(refusal, write, last_row):
    message = refusal("bars", write("symbol,date,close,volume\nAAPL,2020-08-27,5,100\n" + last_row))
    assert "AAPL.csv, line 3" in message
    assert "cut short" in message


def test_implausible_prices_are_kept(bars, write):
    assert bars(write(HEADER + "2020-04-20,0,1,9,-37.63,0\n"), read=ALL) == [("2020-04-20", 0, 1, 9, -37.63, 0)]


def test_options_settle_what_is_ambiguous(bars, write):
    options = {"columns": {"time": "Tag", "close": "Schluss"}, "decimal": ",", "date_format": "%d/%m/%Y"}
    assert bars(write("Tag;Schluss\n03/02/2020;1.234\n"), **options) == [("2020-02-03", 1234)]


def test_other_numeric_columns_are_fields(store, rows, write):
    receipt = store.load.bars(write("date,close,Open Interest,note\n2020-08-28,5,70,quiet\n"), source="vendor")
    assert receipt.ignored == ("note",)
    assert rows(store.as_of().bars("AAPL").adjusted("delivered"), "open_interest") == [(70,)]


def test_each_row_may_have_its_own_known_at(store, rows, write):
    content = "date,close,known_at\n2020-08-28,5,2020-08-28\n2020-08-28,6,2020-08-31T12:00Z\n"
    store.load.bars(write(content), source="vendor")
    for time, close in (("2020-08-31T11:59Z", 5), ("2020-08-31T12:00Z", 6)):
        assert rows(store.as_of(time).bars("AAPL").adjusted("delivered"), "close") == [(close,)]


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("BRK-B.csv", "BRK-B"),
        ("7203.T.csv", "7203.T"),
        ("^GSPC.txt", "^GSPC"),
        ("EURUSD=X.csv", "EURUSD=X"),
        ("NA (1).csv", "NA"),
        ("AAPL_2024-03-09.csv", "AAPL"),
    ],
)
def test_a_file_named_after_a_ticker_needs_no_symbol(bars, write, name, symbol):
    assert bars(write(ONE_BAR, name), of=symbol, read=["symbol"]) == [(symbol,)]


@pytest.mark.parametrize(
    "name", ["prices.csv", "data.csv", "PRICES.CSV", "Book1.csv", "AAPL_1D.csv", "2020.csv", "2020-08-28.csv"]
)
def test_any_other_name_is_not_taken_for_a_symbol(refusal, write, name):
    assert f"{name} does not say which symbol" in refusal("bars", write(ONE_BAR, name))


def test_a_symbol_column_must_agree_with_the_argument(refusal, write):
    message = refusal("bars", write("ticker,date,close\nMSFT,2020-08-28,5\n"), symbol="AAPL")
    assert "line 2: ticker 'MSFT' contradicts" in message


def test_symbols_under_an_unknown_header_are_not_merged(refusal, bars, write):
    path = write("date,close,Name\n2020-08-28,5,AAPL\n2020-08-28,6,MSFT\n", "SP500.csv")
    assert "line 3: Name 'MSFT'" in refusal("bars", path)
    assert bars(path, columns={"symbol": "Name"}) == [("2020-08-28", 5)]


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("2020-08-28 00:00:00+09:00", {}),
        ("2020-08-28 00:00:00", {"calendar": "XNYS"}),
        ("2020-08-28T00:00Z", {"calendar": "XNYS"}),
        ("2020-08-28T04:00Z", {}),
        ("2020-08-28 20:00-04:00", {}),
        ("2020-08-28 07:00+10:00", {}),
        ("2020-08-28 20:00", {"zone": "America/New_York"}),
        ("2020-08-27T15:00Z", {"zone": "Asia/Tokyo"}),
        ("2020-08-29T00:30Z", {"calendar": "XNYS"}),
        ("1598587200000", {"date_format": "epoch_ms"}),
    ],
)
def test_a_daily_bar_gets_its_trading_date(bars, write, written, options):
    assert bars(write(f"time,close\n{written},5\n"), **options) == [("2020-08-28", 5)]


def test_a_time_in_utc_that_may_be_tomorrow_needs_the_exchange(refusal, write):
    assert "trading date is not known. Give calendar=" in refusal("bars", write("time,close\n2020-08-27T15:00Z,5\n"))


@pytest.mark.parametrize(
    "content",
    [
        "time,close\n2020-08-28T13:30Z,5\n",
        "time,close\n2020-08-28 09:30,5\n",
        "date,time,close\n8/28/2020,9:30 AM,5\n",
    ],
)
def test_an_intraday_bar_is_labelled_in_utc(bars, write, content):
    assert bars(write(content), interval="1m", zone="America/New_York") == [("2020-08-28T13:30:00+00:00", 5)]


def test_an_hour_that_came_twice_is_refused(refusal, write):
    message = refusal("bars", write("time,close\n2020-11-01 01:30,5\n"), interval="1m", zone="America/New_York")
    assert "when the clocks change" in message


@pytest.mark.parametrize(
    ("fields", "options", "basis"),
    [
        ("Open,High,Low,Close,Volume", {}, None),
        ("Open,High,Low,Close,Adj Close,Volume", {}, "split"),
        ("Open,High,Low,Close,Adj Close,Volume,Dividends,Stock Splits", {}, "split"),
        ("Open,High,Low,Close,Volume,Dividends,Stock Splits", {}, "total"),
        ("Open,High,Low,Close,Adj Close,Volume", {"basis": "raw"}, "raw"),
        ("Open,High,Low,Close,Adj Close,Volume", {"columns": {"close": "Adj Close"}}, None),
        ("open,high,low,close,adj_open,adj_close", {}, None),
        ("open,high,low,close,adj_close,split_ratio", {}, None),
        ("open,high,low,close,dividends", {}, None),
        ("close,adj_close", {}, None),
    ],
)
def test_only_yahoos_own_columns_imply_a_basis(store, write, fields, options, basis):
    store.load.bars(write(f"Date,{fields}\n2020-08-28{',1' * len(fields.split(','))}\n"), source="vendor", **options)
    assert store.deliveries()["basis"].head(1).dropna().tolist() == ([basis] if basis else [])


@pytest.mark.parametrize(("name", "close"), [("investing_AAPL.csv", 52.94), ("nasdaqcom_AAPL_2024-03.csv", 52.9375)])
def test_real_exports(bars, data, name, close):
    assert ("2019-05-03", close) in bars(data / "bars" / "exports" / name, symbol="AAPL")
