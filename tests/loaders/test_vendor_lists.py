"""Holdings, directories and brokers' markets. Each sample is written for the project."""

import json

import pytest
from reading import column, read, refused, table, workbook

import pit

ISHARES = """\ufeffiShares Test ETF
Fund Holdings as of,"Sep 30, 2020"
Inception Date,"May 15, 2000"
Stock,"-"
\u00a0
Ticker,Name,Sector,Asset Class,Market Value,Weight (%),Exchange,Currency,Market Currency
"0700","TENCENT","IT","Equity","1,000.00","50.00","Hong Kong","USD","HKD"
"USD","USD CASH","Cash and/or Derivatives","Cash","9.00","0.10","-","USD","USD"
"XTSLA","BLK CSH FND","Cash and/or Derivatives","Money Market","9.00","0.10","-","USD","USD"
"ESZ0","S&P500 EMINI DEC 20","Cash and/or Derivatives","Futures","0.00","0.00","CME","USD","USD"
"NA","NATIONAL BANK","Financials","Equity","900.00","49.00","Toronto","USD","CAD"
\u00a0
"The content herein is owned by its publisher, and
goes on for lines."
"""
GERMAN = """Fondsposition per,"30.Sept.2020"
\u00a0
Emittententicker,Name,Sektor,Anlageklasse,Marktwert,Gewichtung (%),Börse,Marktwährung
"0700","TENCENT","IT","Aktien","1.000,00","50,00","Hong Kong","HKD"
"EUR","EUR CASH","Cash und/oder Derivate","Geldmarkt","9,00","0,10","-","EUR"
"NA","NATIONAL BANK","Financials","Aktien","900,00","49,00","Toronto","CAD"
"""
SPDR = [
    ["Fund Name:", "SPDR Test ETF"],
    ["Ticker Symbol:", "TST"],
    ["Holdings:", "As of 30-Sep-2020"],
    [],
    ["Name", "Ticker", "Identifier", "SEDOL", "Weight", "Sector", "Shares Held", "Local Currency"],
    ["TENCENT", "0700", "1", "1", 50.5, "-", 10, "HKD"],
    ["US DOLLAR", "-", "999USDZ92", "-", 0.1, "-", 10, "USD"],
    ["S+P500 EMINI FUT DEC20", "ESZ0", "2", "-", 0.0, "-", 10, "USD"],
    ["NATIONAL BANK", "NA", "3", "3", 49.4, "-", 10, "CAD"],
    [],
    ["Past performance is no guide."],
]


@pytest.mark.parametrize("content", [ISHARES, GERMAN, workbook(holdings=SPDR)], ids=["iShares", "German", "SPDR"])
def test_holdings_give_their_securities(content):
    expected = [("0700", "TENCENT", "HKD"), ("NA", "NATIONAL BANK", "CAD")]
    members = read("members", content)
    assert (members.layout, column(members, "effective")) == ("dated", ["2020-09-30"] * 2)
    for rows in (members, read("instruments", content)):
        assert table(rows, "symbol", "name", "currency") == expected


def test_the_funds_currency_is_not_a_listings():
    content = "Ticker,Name,Asset Class,Weight (%),Exchange,Currency\nMRK,MERCK,Equity,1,Xetra,USD\n"
    rows = read("instruments", content)
    assert (column(rows, "exchange"), "currency" in rows.columns) == (["Xetra"], False)


def test_a_security_without_a_ticker_earns_a_warning():
    with pytest.warns(pit.PitWarning, match="without a ticker.*line 7"):
        assert read("members", ISHARES.replace('"0700"', '"-"')).symbols == ["NA"]


def test_holdings_that_were_cut_off_are_refused():
    assert "cut short" in refused("members", ISHARES[: ISHARES.index(',"Financials"')])


def test_a_list_passes_on_its_details_unless_they_may_be_displaced():
    rows = read("members", "Symbol,Security,GICS Sector\nA,Agilent,Health\nB,Barnes, Inc.,Industry\n")
    assert table(rows, "symbol", "name", "sector") == [("A", "Agilent", "Health"), ("B", None, None)]


def test_a_map_file_is_one_security_under_its_tickers():
    rows = read("instruments", "19980102,aol,N\n20031015,aol,N\n20180615,twx,N\n", "twx.csv")
    assert table(rows, "id", "symbol", "start", "end", "delisted") == [
        ("AOL 1998-01-02", "AOL", "1998-01-02", "2003-10-16", "2018-06-16"),
        ("AOL 1998-01-02", "TWX", "2003-10-16", "2018-06-16", "2018-06-16"),
    ]


def test_only_pairs_that_trade_are_members():
    def pair(base, status, tick):
        rule = {"filterType": "PRICE_FILTER", "tickSize": tick}
        return {"symbol": f"{base}BTC", "status": status, "baseAsset": base, "quoteAsset": "BTC", "filters": [rule]}

    reply = {"serverTime": 1_600_000_000_000, "symbols": [pair("A", "TRADING", "0.01"), pair("B", "BREAK", "0")]}
    members = read("members", reply)
    assert (members.symbols, members.known_at) == (["ABTC"], 1_600_000_000_000_000)
    assert table(read("instruments", reply), "symbol", "tick_size") == [("ABTC", 0.01), ("BBTC", None)]


def test_terms_have_a_row_for_each_epic_and_nothing_that_moves():
    def market(epic):
        band = {"min": 0.0, "max": None, "margin": "5", "currency": "GBP"}
        currencies = [{"code": "EUR", "exchangeRate": 0.8}, {"code": "GBP", "isDefault": True}]
        instrument = {"epic": epic, "contractSize": "100000", "currencies": currencies, "marginDepositBands": [band]}
        rules = {"minDealSize": {"unit": "POINTS", "value": 0.5}}
        return {"instrument": instrument, "dealingRules": rules, "snapshot": {"bid": 7}}

    rows = read("terms", {"marketDetails": [market("A.B"), market("C.D")]})
    assert table(rows, "symbol", "min_size", "min_size_unit", "contract_size", "currency") == [
        (epic, 0.5, "POINTS", 100_000, "GBP") for epic in ("A.B", "C.D")
    ]
    assert column(rows, "margin_bands")[0] == json.dumps([{"min": 0, "max": None, "margin": 5, "currency": "GBP"}])
