"""Bars: a time, a symbol and any numeric fields."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import headers
from pit.loaders.cells import Cells, Ints, to_numpy
from pit.loaders.moments import bar_times
from pit.loaders.numbers import is_numeric
from pit.loaders.pieces import read_in_pieces
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit.errors import InputError

_FIELDS = {
    "open": ("px_open",),
    "high": ("px_high",),
    "low": ("px_low",),
    "close": ("close/last", "close_price", "last", "px_last", "price"),
    "volume": ("vol", "total_volume", "px_volume"),
    "settle": headers.SETTLEMENT,
    "bid": (),
    "ask": (),
}
_OHLC = {"open", "high", "low", "close"}
_ACTIONS = ("dividends", "stock_splits", "capital_gains")
_NOT_FIELDS = {
    "symbol": headers.SYMBOL,
    "time": ("datetime", "timestamp", "open_time", headers.DATE_INDEX),
    "date": ("trade_date", "day", "dates"),
    "known_at": headers.KNOWN_AT,
    **dict.fromkeys(("withdrawn", "adj_close", "adj_open", *_ACTIONS), ()),
}
VOCABULARY = headers.Vocabulary("bars", _FIELDS | _NOT_FIELDS, numeric=(*_FIELDS, "adj_close", *_ACTIONS), extras=True)
# Row numbers, and names that mean something else in the result.
_NEVER_A_FIELD = re.compile(
    r"|line|known|index|timestamp|datetime|(percent_)?(change|chg)(_percent)?|(unnamed|level)_\d+"
)
_QUOTE = re.compile(r"(^|_)(bid|ask|mid)(_|$)")


def read_bars(document: Document, options: ReadOptions) -> Rows:
    if document.path is not None:
        return read_in_pieces(read_bars, str(document.name), document.path, VOCABULARY, options)
    sheet = Sheet(document, VOCABULARY, options)
    time_role = _time_role(sheet)
    fields = sheet.numbers(_field_cells(sheet))
    empty = ~sheet.withdrawn()
    for values in fields.values():
        if empty.any():
            empty &= np.isnan(values)
    if empty.any():
        # A short row with no numbers is a footnote, unless it has the beginnings of a date.
        if sheet.grid.widths is not None:
            dated = to_numpy(pc.match_substring_regex(sheet[time_role].trimmed(), r"^\d"))
            sheet.refuse_ragged(allow_short=empty & ~dated)
        sheet.refuse_cut_off()
        sheet.drop(empty)
        fields = {name: values[~empty] for name, values in fields.items()}
    sheet.refuse_ragged()
    symbols, codes = sheet.subjects()
    time = bar_times(_time_cells(sheet, time_role), codes, options)
    if "symbol" not in sheet and "known_at" not in sheet:
        _refuse_several_symbols(sheet, time)
    layout, basis = _layout_and_basis(sheet, fields)
    rows = sheet.rows(symbols, {"symbol": codes, "time": time, **fields})
    return replace(rows, layout=layout, basis=basis) if basis else rows


def _refuse_several_symbols(sheet: Sheet, time: Ints) -> None:
    """Under a header that is not recognised, they would pass for corrections of one symbol's bars."""
    order = np.argsort(time, kind="stable")
    repeats = np.flatnonzero(np.diff(time[order]) == 0)
    for position in sheet.unloaded() if len(repeats) else ():
        cells = sheet.at(position)
        if position in sheet.roles.values() or is_numeric(cells) or not cells.holds_text():
            continue
        texts, differs = cells.texts()[order], np.zeros(len(time), bool)
        differs[order[repeats + 1]] = texts[repeats] != texts[repeats + 1]
        cells.refuse(
            differs,
            f"has the time of an earlier row with another {cells.header}. If that column holds the symbols, "
            f"give columns={{'symbol': {cells.header!r}}}; if not, remove it or one of the rows.",
        )


def _layout_and_basis(sheet: Sheet, fields: Collection[str]) -> tuple[str, str | None]:
    """Only Yahoo's own columns imply a basis: Quandl, Tiingo and others put an adjusted close beside raw prices."""
    renamed = {headers.squashed(name) for name in sheet.options.columns} & _OHLC
    if set(fields) - {"volume"} != _OHLC or "adj_open" in sheet or renamed:
        return "plain", None
    if "adj_close" in sheet:
        return "yahoo", "split"
    if sheet.grid.yfinance_download or ("stock_splits" in sheet and "dividends" in sheet):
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
    if not {"close", "settle"} & set(names) and not any(map(_QUOTE.search, names)) and "withdrawn" not in sheet:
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
