"""Bars: a time, a symbol and any numeric fields."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import headers
from pit.loaders.cells import Cells
from pit.loaders.moments import bar_times
from pit.loaders.numbers import is_numeric
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit.errors import InputError

_FIELDS = {
    "open": (),
    "high": (),
    "low": (),
    "close": ("close/last", "close_price", "last", "price"),
    "volume": ("vol",),
    "bid": (),
    "ask": (),
}
_ACTIONS = ("dividends", "stock_splits", "capital_gains")
_NOT_FIELDS = {
    "symbol": headers.SYMBOL,
    "time": ("datetime", "timestamp", "open_time", headers.DATE_INDEX),
    "date": ("trade_date", "day"),
    "known_at": headers.KNOWN_AT,
    **dict.fromkeys(("withdrawn", "adj_close", "adj_open", *_ACTIONS), ()),
}
_VOCABULARY = headers.Vocabulary(_FIELDS | _NOT_FIELDS, numeric=(*_FIELDS, "adj_close", *_ACTIONS), extras=True)
# Row numbers, and names that mean something else in the result.
_NEVER_A_FIELD = re.compile(r"|line|known|index|timestamp|datetime|(unnamed|level)_\d+")
_QUOTE = re.compile(r"(^|_)(bid|ask|mid)(_|$)")


def read_bars(document: Document, options: ReadOptions) -> Rows:
    sheet = Sheet(document, _VOCABULARY, options)
    time_role = _time_role(sheet)
    fields = sheet.numbers(_field_cells(sheet))
    empty = ~sheet.withdrawn()
    for values in fields.values():
        if empty.any():
            empty &= np.isnan(values)
    if empty.any():
        sheet.drop(empty)
        fields = {name: values[~empty] for name, values in fields.items()}
    sheet.refuse_ragged()
    symbols, codes = sheet.subjects()
    time = bar_times(_time_cells(sheet, time_role), codes, options)
    return sheet.rows(symbols, {"symbol": codes, "time": time, **fields}, *_layout_and_basis(sheet))


def _layout_and_basis(sheet: Sheet) -> tuple[str, str | None]:
    if "adj_open" in sheet:  # Quandl and Tiingo have an adjusted close too, but beside prices as traded
        return "plain", None
    if "adj_close" in sheet:
        return "yahoo", "split"
    whole_download = sheet.grid.yfinance_download and all(name in sheet for name in ("open", "high", "low", "close"))
    if whole_download or "stock_splits" in sheet or "dividends" in sheet:
        return "yfinance", "total"
    return "plain", None


def _field_cells(sheet: Sheet) -> dict[str, Cells]:
    for position, header in enumerate(sheet.grid.headers):
        name = headers.snake_case(header)
        if position in sheet.roles.values() or _NEVER_A_FIELD.fullmatch(name) or not is_numeric(sheet.at(position)):
            continue
        if name not in sheet:
            sheet.roles[name] = position
        elif name not in _NOT_FIELDS and not sheet.options.columns:
            raise InputError(f"{sheet.title} has two columns that would be the field {name!r}. Rename or remove one.")
    names = [name for name in _FIELDS if name in sheet]
    names += [name for name in sheet.roles if name not in _FIELDS and name not in _NOT_FIELDS]
    if "line" in names:
        raise InputError("columns= names 'line', which holds each row's place in its file. Choose another name.")
    if "close" not in names and not any(map(_QUOTE.search, names)) and "withdrawn" not in sheet:
        names.append("close")
    return {name: sheet[name] for name in names}


def _time_role(sheet: Sheet) -> str:
    if "time" not in sheet and "date" not in sheet and sheet.grid.headers:
        raise sheet.lacks("time")
    if "date" in sheet and ("time" not in sheet or sheet.grid.headers[sheet.roles["time"]] == headers.DATE_INDEX):
        return "date"
    return "time"


def _time_cells(sheet: Sheet, role: str) -> Cells:
    cells = sheet[role]
    if role == "time" and "date" in sheet and len(sheet) and re.match(r"\d\d?:\d\d", str(cells.values[0]).strip()):
        dates = pc.replace_substring_regex(sheet["date"].trimmed(), r" 00:00:00[.0]*$", "")
        return cells.holding(pc.binary_join_element_wise(dates, cells.trimmed(), pa.scalar(" ")))
    return cells
