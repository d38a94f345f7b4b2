"""What a file's name says: whether it holds data, of which symbol, and from which date."""

import re
from contextlib import suppress
from datetime import date
from urllib.parse import unquote

from pit import times

_COMPRESSED = r"\.(gz|bz2|xz|zst)$"
_DATA_SUFFIX = re.compile(rf"\.(csv|tsv|txt|parquet|pq|jsonl?|ndjson|xls[xm]?|zip)($|{_COMPRESSED})", re.IGNORECASE)
_NOT_DATA = re.compile(r"(^|/)(\.|~\$|__MACOSX/|(readme|license)\.txt$)", re.IGNORECASE)
_DATE = r"\d{4}-\d\d-\d\d"
_CONTENTS = r"_(actions|dividends|splits)| Historical Data"
_AFTER_SYMBOL = re.compile(rf"({_CONTENTS})?(_{_DATE}.*)?( \(\d+\))?$", re.IGNORECASE)
_VENDOR = re.compile(r"(?:yahoo|yfinance|investing|nasdaq|stooq|tiingo)(?:\.?com)?[-_](.+?)(?:_\d{4}-\d\d)?")
# Capitals tell AAPL.csv from prices.csv, and a letter tells 7203.T.csv from 2020.csv.
_TICKER = re.compile(r"(?=.*[A-Z])\^?[A-Z\d&]{1,12}([-.=][A-Z]{1,4}){0,2}")
# Quandl puts an exchange or a database first.
_QUANDL = re.compile(r"[A-Z]+[-_]([A-Z\d]{1,4}[FGHJKMNQUVXZ]\d{4})|WIKI[-_](?!PRICES)([A-Z_]+)")
_COMMON_NAME = re.compile(
    r"ACTIONS|BARS|DAILY|DATA|DIVIDENDS|EOD|EXPORT|HISTORY|OHLCV?|PRICES?|QUOTES|RATES|SPLITS|STOCKS"
)


def is_data_file(name: str) -> bool:
    return bool(_DATA_SUFFIX.search(name)) and not _NOT_DATA.search(name)


def date_in_name(name: str | None) -> int | None:
    """The last YYYY-MM-DD date in a file's name."""
    for text in reversed(re.findall(rf"(?<!\d){_DATE}(?!\d)", name or "")):
        with suppress(ValueError):
            return times.from_datetime(date.fromisoformat(text))
    return None


def stem_of(name: str | None) -> str:
    return re.sub(_COMPRESSED, "", _DATA_SUFFIX.sub("", (name or "").rpartition("/")[2]))


def series_in_name(name: str | None) -> str | None:
    """A series' code may be followed by anything: GDP_all_releases.json."""
    code = re.match(r"[A-Z][A-Z\d]+(_[A-Z][A-Z\d]*)*(?=$|[-_ .])", stem_of(name))
    return code[0] if code and not _COMMON_NAME.fullmatch(code[0]) else symbol_in_name(name)


def symbol_in_name(name: str | None) -> str | None:
    if name is None:
        return None
    if partition := re.search(r"(?:^|/)(?:symbol|ticker)=([^/]+)/", name, re.IGNORECASE):
        return unquote(partition[1])
    symbol = _AFTER_SYMBOL.sub("", stem_of(name)).strip()
    if named := _VENDOR.fullmatch(symbol):
        symbol = named[1]
    if code := _QUANDL.fullmatch(symbol):
        return code[1] or code[2]
    return symbol if _TICKER.fullmatch(symbol) and not _COMMON_NAME.fullmatch(symbol) else None
