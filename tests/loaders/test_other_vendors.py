"""Files from vendors and spreadsheets that have no layout of their own, or only a slight one."""

import pandas as pd
import pytest
from reading import column, read, refused, table

import pit

BAR = [("2020-08-28", 1, 2, 0.5, 1.5, 100)]
LETTERS = {"t": 1598572800000, "o": 1, "h": 2, "l": 0.5, "c": 1.5, "v": 100}


@pytest.mark.parametrize(
    "header",
    [
        "Trading Date,Open Price,High Price,Low Price,Close Price,Volume",
        "Exchange Date,Price Open,Price High,Price Low,Price Close,Shares Traded",
        "Date (UTC),Open (USD),High (USD),Low (USD),Close (USD),Volume (shares)",
        "Date,Opening Price,Highest Price,Lowest Price,Closing Price,Trading Volume",
        "t,o,h,l,c,v",
    ],
)
def test_rarer_headers(header):
    bars = read("bars", f"{header}\n2020-08-28,1,2,0.5,1.5,100\n")
    assert table(bars, "time", "open", "high", "low", "close", "volume") == BAR


def test_a_rarer_header_displaces_nothing_and_is_not_chosen_among_several():
    bars = read("bars", "as_of_date,timestamp,close,close_usd,h\n2024-03-09,2020-08-28,5,6,7\n")
    assert table(bars, "time", "close", "close_usd", "h") == [("2020-08-28", 5, 6, 7)]
    assert "no close column" in refused("bars", "date,Close (USD),Close (EUR)\n2020-08-28,5,6\n")


@pytest.mark.parametrize(
    "reply",
    [
        {"ticker": "MSFT", "results": [LETTERS], "status": "OK"},
        {"bars": {"MSFT": [LETTERS]}, "next_page_token": None},
        {"meta": {"symbol": "MSFT"}, "values": [LETTERS]},
        {"symbol": "MSFT", "s": "ok"} | {name: [value] for name, value in LETTERS.items()},
        {"symbol": "MSFT", "fields": list(LETTERS), "data": [list(LETTERS.values())]},
    ],
)
def test_a_reply_names_its_own_symbol(reply):
    bars = read("bars", reply)
    assert (bars.symbols, table(bars, "time", "open", "high", "low", "close", "volume")) == (["MSFT"], BAR)


def test_a_column_of_codes_gives_the_symbols_if_nothing_else_does():
    content = "Code,Date,Close\n0700,2020-08-28,1\n0005,2020-08-28,2\n"
    assert read("bars", content, "prices.csv").symbols == ["0700", "0005"]
    assert "columns={'symbol': 'Code'}" in refused("bars", content, "HKEX.csv")
    assert read("bars", "Code,Date,Close\n0700,2020-08-28,1\n", "0700.HK.csv").symbols == ["0700.HK"]


@pytest.mark.parametrize(
    "written",
    ["20200828  13:30:00", "8/28/2020, 1:30:00 PM", "20200828133000", "202008281330", "28-Aug-2020 1:30pm"],
)
def test_spellings_of_a_time(written):
    assert column(read("bars", f"Time (UTC);close\n{written};5\n", daily=False), "time") == ["2020-08-28T13:30"]


def test_only_a_header_in_plain_utc_gives_the_zone():
    options = {"daily": False, "zone": "Asia/Tokyo"}
    assert column(read("bars", "Gmt time,close\n2020-08-28 13:30,5\n", **options), "time") == ["2020-08-28T13:30"]
    shifted = read("bars", "Time (UTC+9),close\n2020-08-28 13:30,5\n", columns={"time": "Time (UTC+9)"}, **options)
    assert column(shifted, "time") == ["2020-08-28T04:30"]


def test_a_spreadsheet_leaves_out_midnight_and_a_dates_format_may_leave_out_the_time():
    content, options = "date,close\n03/04/2020,5\n03/04/2020 0:01,6\n", {"daily": False, "zone": "UTC"}
    assert "Give date_format='%m/%d/%Y' or '%d/%m/%Y'" in refused("bars", content, **options)
    assert column(read("bars", content, date_format="%d/%m/%Y", **options), "time") == [
        "2020-04-03",
        "2020-04-03T00:01",
    ]
    assert "line 2: date '2020-08-28 25:00' does not end in a time" in refused("bars", "date,close\n2020-08-28 25:00,5")


def test_counts_that_have_become_floats():
    assert read("ticks", "time,price\n1598572800.1234,5\n").columns["time"].tolist() == [1598572800123400]
    frame = pd.DataFrame({"symbol": ["A"], "time": [1598572800000.0], "close": [5.0]})
    assert column(read("bars", frame), "time") == ["2020-08-28"]
    assert column(read("members", "symbol,start,end\nA,20190102,20200828.0\n"), "end") == ["2020-08-28"]


@pytest.mark.parametrize("mark", ["--", "\N{EM DASH}", "n.a.", "#N/A N/A", "ND", r"\N"])
def test_marks_for_no_value(mark):
    assert table(read("bars", f"date,open,close\n----,----,-----\n2020-08-28,{mark},5-\n"), "open", "close") == [
        (None, -5)
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ex-Date,Dividend\n2020-08-31,0.82\n", [("dividend", 0.82)]),
        ("ex_dividend_date,payment_date,cash_amount\n2020-08-31,2020-09-13,0.82\n", [("dividend", 0.82)]),
        ("execution_date,split_from,split_to\n2020-08-31,1,4\n", [("split", 4)]),
        ("date,numerator,denominator\n2020-08-31,1,10\n", [("split", 0.1)]),
        ("Date,Split\n2020-08-31,4:1\n", [("split", 4)]),
        (
            "date,type,amount,ratio\n2020-08-31,Special Dividend,2,\n2020-08-31,split,0,4\n",
            [("dividend", 2), ("split", 4)],
        ),
    ],
)
def test_actions_as_others_write_them(content, expected):
    assert table(read("actions", content), "ex_date", "type", "value") == [("2020-08-31", *each) for each in expected]


def test_a_reverse_split_that_gives_more_shares_is_the_wrong_way_round():
    assert "line 2: value '10:1' gives more shares" in refused(
        "actions", "date,type,value\n20200831,Reverse Split,10:1"
    )


@pytest.mark.parametrize(
    ("header", "end"), [("since,gone", ""), ("start,ending", "2024-12-31"), ("first_date,last_date", "2024-12-31")]
)
def test_ranges_under_unknown_headers_do_not_pass_for_a_list_that_nobody_left(header, end):
    content, names = f"ticker,{header}\nA,2000-01-03,2010-01-04\nB,2000-01-03,{end}\n", header.split(",")
    columns = dict(zip(("start", "end"), names, strict=True))
    assert f"columns={columns}" in refused("members", content)
    assert column(read("members", content, columns=columns), "end") == ["2010-01-04", end or None]


def test_a_flag_of_membership_counts_in_a_list_but_not_beside_a_range():
    assert read("members", "date,ticker,in_index\n2020-08-28,A,1\n2020-08-28,B,0\n").symbols == ["A"]
    ranges = read("members", "ticker,start,end,in_index\nA,2000-01-03,present,1\nB,2000-01-03,2010-01-04,0\n")
    assert table(ranges, "symbol", "end") == [("A", None), ("B", "2010-01-04")]


@pytest.mark.parametrize("tickers", [["AAPL", "NA", "BRK.B"], ["AAPL", "SYM", "T"], ["0700.HK", "0005.HK"]])
def test_a_list_with_no_header(tickers):
    with pytest.warns(pit.PitWarning, match="has no header"):
        members = read("members", "\n".join(tickers))
    assert table(members, "line", "symbol") == list(enumerate(tickers, 1))


def test_text_from_a_mac_or_a_web_page_is_as_typed():
    content = "symbol,name\nBRK\N{NO-BREAK SPACE}B,Nestle\N{COMBINING ACUTE ACCENT}\n"
    assert table(read("instruments", content), "symbol", "name") == [("BRK B", "Nestlé")]


@pytest.mark.parametrize("period", ["Q4 2020", "Oct 2020", "October 2020", "2020 OCT", "202010", "10/2020", "2020M10"])
def test_periods_and_percentages(period):
    assert table(read("rates", f"Date,Yield,Change %\n{period},5.25%,1%\n"), "date", "value") == [("2020-10-01", 5.25)]


def test_revisions_under_an_unknown_header_are_told_how_to_load():
    content = "date,value,released\n2020-01-01,1,2020-04-29\n2020-01-01,2,2020-05-28\n"
    assert "columns={'known_at': 'released'}" in refused("rates", content)
