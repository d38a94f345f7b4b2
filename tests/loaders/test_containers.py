"""Every container gives the same rows, can show them again, and has limits."""

import bz2
import gzip
import io
import json
import lzma
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pit.loaders import archives, inputs, pieces
from reading import column, read, refused, table, workbook, zipped

import pit
from pit import loaders

CSV = "symbol,date,close,note\nNA,2020-08-27,1125.25,Société\n0700,2020-08-28,6,\nTRUE,2020-08-28,7,\n"
EXPECTED = [("NA", "2020-08-27", 1125.25), ("0700", "2020-08-28", 6), ("TRUE", "2020-08-28", 7)]
FRAME = pd.DataFrame(EXPECTED, columns=["symbol", "date", "close"])
RECORDS = FRAME.to_dict("records")
SHEET = [["Prices"], [], ["Symbol", "Date", "Close"], *([s, datetime.fromisoformat(d), c] for s, d, c in EXPECTED)]
SHEET[-1][0] = True  # as Excel takes that ticker

CONTAINERS = {
    "utf-8": CSV.encode(),
    "windows-1252": CSV.encode("cp1252"),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "utf-16, big end": ("\ufeff" + CSV).encode("utf-16-be"),
    "excel's hint": ("sep=;\n" + CSV.replace(",", ";").replace(".", ",")).encode(),
    "gzip": gzip.compress(CSV.encode("cp1252")),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode(), preset=0),
    "zstandard": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": zipped({"a.csv": CSV, "README.txt": "Hello", "__MACOSX/._a.csv": "?"}),
    "gzip in zip": zipped({"a.csv.gz": gzip.compress(CSV.encode())}),
    "parquet": FRAME.to_parquet(),
    "parquet in zip": zipped({"a.parquet": FRAME.to_parquet()}),
    "json": json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "json, gzip": gzip.compress(json.dumps(RECORDS).encode()),
    "json in an envelope": json.dumps({"status": "OK", "result": {"data": RECORDS}}).encode(),
    "json columns": json.dumps(FRAME.to_dict("list")).encode(),
    "json arrays": json.dumps([list(FRAME), *EXPECTED]).encode(),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)).encode(),
    **{f"json {o}": FRAME.to_json(orient=o).encode() for o in ("columns", "index", "split", "table")},
    "workbook": workbook(About=[["From a vendor"]], Prices=[*SHEET, [], ["Source: a vendor"]]),
    "workbook in zip": zipped({"a.xlsx": workbook(Prices=SHEET)}),
}


@pytest.mark.parametrize("form", CONTAINERS)
def test_every_container_gives_the_same_rows_and_shows_them(form):
    content = CONTAINERS[form]
    rows = read("bars", content)
    assert table(rows, "symbol", "time", "close") == EXPECTED
    first, second, beyond = loaders.show_rows(io.BytesIO(content), "a", [*column(rows, "line")[:2], 99], "bars")
    assert ("1125" in first, "0700" in first, "0700" in second, beyond) == (True, False, True, "")
    assert "Soci" not in first or "Société" in first
    _, lines = loaders.read_whole(loaders.Document("a", content))
    assert set(column(rows, "line")) <= set(lines.tolist())


def test_a_frame_saved_as_json_keeps_its_dates():
    frame = pd.DataFrame({"Close": [5.0]}, pd.to_datetime(["2020-08-28"]))
    for content in (frame.to_json(date_format="iso"), '{"Close": {"1598572800000": 5.0}}'):
        assert table(read("bars", content), "time", "close") == [("2020-08-28", 5)]


def test_a_zip_of_several_tables_is_a_folder(bars, store, write):
    content = zipped({"us/A.csv": "date,close\n2020-08-28,1\n", "us/B.json": '[{"date": "2020-08-28", "close": 2}]'})
    assert bars(write(content, "all.zip"), of=["A", "B"], read=["symbol", "close"]) == [("A", 1), ("B", 2)]
    assert [document.name for document in loaders.documents(content)] == ["us/A.csv", "us/B.json"]


def test_sheets_with_one_header_are_one_table():
    def sheet(close):
        return [["Date", "Close"], ["2020-08-28", close]]

    assert table(read("bars", workbook(A=sheet(1), B=sheet(2))), "symbol", "close") == [("A", 1), ("B", 2)]
    assert "columns={'symbol': 'Sheet'}" in refused("bars", workbook(Apple=sheet(1), Boeing=sheet(2)))


def test_an_error_in_a_workbook_earns_a_warning():
    with pytest.warns(pit.PitWarning, match="#DIV/0!"):
        read("bars", workbook(A=[["Date", "Open", "Close"], ["2020-08-28", "#DIV/0!", 5]]))


def _far_corner() -> bytes:
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1048576"] = "date", 1
    book.save(content)
    return content.getvalue()


BAD = {
    "gzip bomb": (lambda: gzip.compress(b"0" * 3_000_000), "expands to over 200 times"),
    "zstandard bomb": (lambda: pa.compress(b"0" * 3_000_000, "zstd", asbytes=True), "expands to over 200 times"),
    **{f"cut {form}": (lambda form=form: CONTAINERS[form][:-9], "cut short") for form in ("bzip2", "xz", "zstandard")},
    "zip bomb": (lambda: zipped({"a.csv": b"0" * 3_000_000}), "expands to over 200 times"),
    "workbook bomb": (lambda: zipped({"xl/workbook.xml": b"0" * 3_000_000}), "expands to over 200 times"),
    "far corner": (_far_corner, "over the limit of 50,000,000"),
    "layers": (lambda: zipped({"a": zipped({"b": zipped({"c": zipped({"d": CSV})})})}), "archives within archives"),
    "deep json": (lambda: "[" * 100_000 + "]" * 100_000, "nested over 32 deep"),
    "deep record": (lambda: "[" + '{"a":' * 50 + "1" + "}" * 50 + "]", "nested over 32 deep"),
    "cut json": (lambda: json.dumps(RECORDS)[:-9], "not valid JSON"),
    "cut workbook": (lambda: workbook(A=SHEET)[:-40], "damaged or cut short"),
    "another document": (lambda: zipped({"[Content_Types].xml": "", "word/a.xml": ""}), "not an Excel workbook"),
    "no table": (lambda: zipped({"a.png": "", "b.png": ""}), "holds no table"),
    "two tables": (lambda: {"a": RECORDS, "b": RECORDS}, "no one table"),
    "bad value": (lambda: [*RECORDS, RECORDS[0] | {"close": "halted"}], "record 4: close 'halted'"),
    "binance": (lambda: {"code": -1121, "msg": "Invalid symbol."}, "vendor's error, not data: 'Invalid symbol.'"),
    "ig": (lambda: {"errorCode": "error.security.client-token-invalid"}, "vendor's error"),
    "alpha vantage": (lambda: {"Information": "The daily limit is 25."}, "vendor's error"),
    "yahoo": (lambda: {"chart": {"result": None, "error": {"description": "No data found"}}}, "No data found"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_refused_with_its_cause(case, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 1_000_000)
    content, message = BAD[case]
    assert message in refused("bars", content())


@pytest.mark.parametrize("form", ["windows-1252", "utf-16", "gzip", "zip", "json", "workbook"])
def test_a_large_file_may_be_of_any_format(form, write, monkeypatch):
    monkeypatch.setattr(inputs, "LARGE_FILE", 10)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 30)
    assert table(read("bars", write(CONTAINERS[form])), "symbol", "time", "close") == EXPECTED


@pytest.mark.parametrize(
    "written",
    [
        *("28-Aug-20", "28AUG2020", "Friday, August 28, 2020", "August 28th, 2020", "28. August 2020"),
        *("2020-Aug-28", "Aug. 28, 2020", "28/Aug/2020", "2020.08.28", "44071", "1598572800", "1598572800000000"),
    ],
)
def test_the_usual_spellings_of_a_date(written):
    assert column(read("bars", f"date;close\n{written};5\n"), "time") == ["2020-08-28"]


def test_one_column_of_dates_settles_another():
    rows = read("members", "symbol,start,end\nA,25/12/2019,03/04/2020\n")
    assert table(rows, "start", "end") == [("2019-12-25", "2020-04-03")]
    assert "Give date_format=" in refused("members", "symbol,start,end\nA,02/01/2019,03/04/2020\n")


@pytest.mark.parametrize("footer", ["Total,11", "Source: a vendor, 2020", "\nAll rights reserved", "# end"])
def test_a_footer_is_left_out(footer):
    content = f"date,value\n2020-08-27,5\n2020-08-28,6\n{footer}\n"
    assert column(read("rates", content), "value") == [5, 6]


@pytest.mark.parametrize(
    ("content", "last"),
    [("Name,Symbol\nApple,AAPL\n\nZoetis Inc,ZTS\n", "ZTS"), ("symbol\nA\nSUM\n", "SUM"), ("symbol\na\nsum\n", "sum")],
)
def test_a_last_row_of_data_is_no_footer(content, last):
    assert read("members", content).symbols[-1] == last


def test_true_numbers_beside_decimal_commas_keep_their_value():
    sheet = [["Date", "Close"], ["27.08.2020", "1.234,5"], ["28.08.2020", 12.125]]
    assert column(read("bars", workbook(A=sheet)), "close") == [1234.5, 12.125]


@pytest.mark.parametrize(
    "content",
    [
        "Index,Test\nAs of,2020-09-01\n\nTicker\n0700\n\nSYM\n",
        'Symbol\n="0700"\nSYM\n',
        workbook(A=[[], [None, "Symbol", "Name"], [None, "0700", "T"], [None, "SYM", "S"], [], [None, "Source: us"]]),
    ],
    ids=["titles", "formula", "margin"],
)
def test_a_list_is_found_among_what_surrounds_it(content):
    assert read("members", content).symbols == ["0700", "SYM"]


def test_a_symbol_beside_the_records_is_theirs():
    reply = {"symbol": "MSFT", "historical": [{"date": "2020-08-28", "close": 5}]}
    assert read("bars", reply).symbols == ["MSFT"]
    assert "contradicts" in refused("bars", reply, symbol="AAPL")
