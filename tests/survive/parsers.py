"""Each of the project's own parsers as a function of bytes, with good inputs written for these tests."""

import gzip
import io
import os
import tempfile
import zipfile
from functools import cache, partial

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from builders import csv

import pit
from pit import loaders, times
from pit.ledger import packing
from pit.ledger.database import parse_address

BARS = csv(
    "symbol,time,open,high,low,close,volume,known_at",
    "A,2024-06-03,1,2.5,0.5,2,100,2024-06-03T22:00Z",
    "B,2024-06-04,1,2,1,1.25,0,2024-06-05",
)
_YAHOO = (
    b'{"chart":{"result":[{"meta":{"symbol":"A","currency":"USD","exchangeTimezoneName":"America/New_York",'
    b'"dataGranularity":"1d","gmtoffset":-14400},"timestamp":[1717421400,1717507800],"events":{"splits":'
    b'{"1717507800":{"date":1717507800,"numerator":2,"denominator":1}},"dividends":{"1717507800":{"amount":0.1,'
    b'"date":1717507800}}},"indicators":{"quote":[{"open":[1,2],"high":[2,3],"low":[1,1],"close":[2,2],'
    b'"volume":[5,6]}],"adjclose":[{"adjclose":[1.9,2]}]}}],"error":null}}'
)
_TABLES = {
    "bars": [
        BARS,
        _YAHOO,
        b'[{"symbol":"A","time":"2024-06-03","close":1.5},{"symbol":"A","time":"2024-06-04","close":null}]',
        b'[[1717372800000,"1","2","1","2","5",1717459199999,"10",3,"1","2","0"]]',
        csv("Date,Open,High,Low,Close,Adj Close,Volume", "2024-06-03,9,9,9,9,8.5,1", "2024-06-04,8,9,8,9,9,2"),
        csv("Date,Close/Last,Volume,Open,High,Low", '06/13/2024,"$1,200.50",7,$1,$2,$1'),
        csv("Date;Close", "13.06.2024;1.234,5", "14.06.2024;7,25"),
        csv("<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>", "A,5,20240603,093000,1.5"),
    ],
    "actions": [csv("symbol,ex_date,type,value", "A,2024-06-03,split,2:1", "A,2024-06-04,dividend,0.5"), _YAHOO],
    "members": [
        csv("symbol,start,end", "A,2020-01-02,2021-03-04", "B,2020-01-02,"),
        csv("date,tickers", '2020-01-02,"A,B"', '2020-02-03,"A,C"'),
        csv("date,add,remove", '2020-01-02,"A,B",', "2020-02-03,C,B"),
    ],
    "instruments": [csv("id,symbol,start,end,isin,currency,tick_size", "1,A,2020-01-02,,US0378331005,USD,0.01")],
    "rates": [
        csv("date,value,known_at", "2024-01-01,5.3,2024-02-01", "2024-02-01,.,2024-03-01"),
        csv("observation_date,GDP_20240125,GDP_20240228", "2023-10-01,1.5,1.6"),
        b'{"observations":[{"realtime_start":"2024-02-01","realtime_end":"9999-12-31","date":"2024-01-01","value":"5"}]}',
    ],
    "contracts": [csv("root,month,expiry,contract_size", "ES,2024-06,2024-06-21,50")],
    "observations": [csv("symbol,date,settlement,open_interest", "ESM24,2024-06-03,5300.25,100")],
    "rolls": [csv("root,date,contract", "ES,2024-06-13,ESU24")],
    "roots": [csv("root,exchange,currency,contract_size,months", "ES,CME,USD,50,HMUZ")],
    "terms": [csv("symbol,valid_from,lot_size,margin", "A,2024-06-03,1,5")],
    "forecasts": [csv("symbol,time,horizon,value", "A,2024-06-03,1d,0.5")],
    "sessions": [csv("calendar,date,status,open,close", "XNYS,2024-07-03,open,09:30,13:00")],
}


def _containers() -> list[bytes]:
    """The same in every run, so that a seed means the same mutations."""
    zipped, parquet, book, written = io.BytesIO(), io.BytesIO(), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name in ("A.csv", "B.csv"):
            archive.writestr(zipfile.ZipInfo(name), BARS, zipfile.ZIP_DEFLATED)
    pq.write_table(pa.table({"time": np.array(["2024-06-03"], "M8[us]"), "close": [1.5]}), parquet)
    sheets = openpyxl.Workbook()
    for row in (["time", "close"], ["2024-06-03", 1.5]):
        sheets.active.append(row)
    sheets.save(written)
    with zipfile.ZipFile(written) as source, zipfile.ZipFile(book, "w") as archive:
        for name in (name for name in source.namelist() if not name.startswith(("docProps", "xl/theme"))):
            archive.writestr(zipfile.ZipInfo(name), source.read(name))
    return [
        gzip.compress(BARS, mtime=0),
        BARS.decode().encode("utf-16"),
        *map(io.BytesIO.getvalue, (zipped, parquet, book)),
    ]


def read(kind: str, content: bytes) -> None:
    reader = getattr(loaders, f"read_{kind}")
    for document in loaders.documents(content):
        try:
            reader(document, loaders.ReadOptions(zone="UTC"))
        except pit.InputError:  # perhaps only for want of a symbol
            reader(document, loaders.ReadOptions(symbol="A", zone="UTC"))


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")  # as Python reads a command line


@cache
def _store() -> pit.Store:
    folder = tempfile.mkdtemp(dir=os.environ["PIT_INDEX"])  # which is removed for it, since its process is killed
    return pit.connect(f"{folder}/store.db", create=True)


def ref(content: bytes) -> object:
    store = _store()
    return store.as_of(_text(content).replace("0123456789ab", store.audit.digest()[6:18])).ref


def pin(content: bytes) -> object:
    return _store().as_of(commit=_text(content)).ref


def digest(content: bytes) -> object:
    return _store().audit.verify(_text(content))


def time(content: bytes) -> object:
    return times.show(times.cutoff(_text(content), "known_at", "America/New_York"))


def duration(content: bytes) -> object:
    return times.duration(_text(content), "lag")


def interval(content: bytes) -> object:
    return times.interval_name(_text(content))


def zone(content: bytes) -> object:
    return times.zone_named(_text(content))


def address(content: bytes) -> object:
    return parse_address(_text(content))  # which connects to nothing


_PACKED = packing.pack({"time": np.arange(5) * times.DAY, "close": np.array([1.5, np.nan, 2, 3, 1 / 3])})
PARSERS = {
    **{kind: (partial(read, kind), samples) for kind, samples in _TABLES.items()},
    "containers": (partial(read, "bars"), _containers()),
    "packing": (packing.unpack, [_PACKED, packing.pack({"price": np.array([1.25, 1.25])})]),
    "ref": (ref, [b"2020-08-28@0-0123456789ab", b"2020-08-28T20:00:00.5Z@0-0123456789ab-strict"]),
    "pin": (pin, [b"0", b"2999-01-01T10:00Z"]),
    "digest": (digest, [b"pit:0:" + b"ab" * 32]),
    "time": (time, [b"2020-08-28", b"2020-08-28T20:00:00.123+05:30", b"2020-11-01 01:30", b"2020-W35-5"]),
    "duration": (duration, [b"15min", b"1d 2h", b"P1DT2H"]),
    "interval": (interval, [b"1d", b"90min"]),
    "zone": (zone, [b"America/New_York"]),
    "address": (
        address,
        [b"market.db", b"~/market.db", b"postgresql://user:secret@localhost:5432/market?sslmode=require"],
    ),
}
