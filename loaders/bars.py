"""Bars: a time, a symbol and any numeric fields."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import headers, moments
from pit.loaders.actions import TYPE_COLUMNS, actions_in
from pit.loaders.cells import Cells, Floats, to_numpy
from pit.loaders.formats import title_of
from pit.loaders.implied import with_implied_actions
from pit.loaders.numbers import is_numeric
from pit.loaders.pieces import can_be_read_in_pieces, read_in_pieces
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit.errors import InputError, warn
from pit.times import DAY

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
_ACTIONS = tuple(TYPE_COLUMNS)
_NOT_FIELDS = {
    "symbol": headers.SYMBOL,
    "time": ("datetime", "timestamp", "open_time", headers.DATE_INDEX),
    "date": ("trade_date", "day", "dates"),
    "known_at": headers.KNOWN_AT,
    **dict.fromkeys(("withdrawn", "adj_close", "adj_open", "ex_date", "currency", *_ACTIONS), ()),
}
VOCABULARY = headers.Vocabulary("bars", _FIELDS | _NOT_FIELDS, numeric=(*_FIELDS, "adj_close", *_ACTIONS), extras=True)
# Names that mean something else in the result; changes, which no adjustment would keep true; and a vendor's adjusted
# values, which would show an earlier view the actions that came after it.
_NEVER_A_FIELD = re.compile(
    r"line|known|timestamp|datetime|((percent|pct)_)?(change|chg)(_percent|_pct)?"
    r"|adj(usted)?_?(open|high|low|close|price|volume)?|(open|high|low|close|price|volume)_?adj(usted)?"
)
_LONGER_BARS = {"week": (6, 8), "month": (27, 34), "quarter": (88, 95)}  # the least and most days between two
_FEWEST_STEPS = 4
_QUOTE = re.compile(r"(^|_)(bid|ask|mid)(_|$)")


def read_bars(document: Document, options: ReadOptions) -> Rows:
    if document.path is not None and can_be_read_in_pieces(document.path):
        rows = read_in_pieces(_read, str(document.name), document.path, VOCABULARY, options)
    else:
        rows = _read(document, options)
    if options.daily is None and rows.interval is None:
        _refuse_longer_bars(rows, title_of(document))
    if "adj_close" not in rows.columns:
        return rows
    return with_implied_actions(rows, rows.columns.pop("adj_close"), title_of(document))


def _refuse_longer_bars(rows: Rows, title: str) -> None:
    """Most are dated by their first day, so as daily bars they would show a close before it printed."""
    if "high" not in rows.columns:  # closes alone may well be those of the days that they name
        return
    steps = np.diff(np.sort(pd.unique(rows.columns["time"]))) // DAY
    if len(steps) < _FEWEST_STEPS:
        return
    for period, (least, most) in _LONGER_BARS.items():
        if np.mean((steps >= least) & (steps <= most)) >= 0.75:  # the first and last may be partial
            raise InputError(
                f"{title} has rows a {period} apart, and a bar is at most a day. Fetch daily bars, and resample them. "
                "If each row really is one day's bar, give interval='1d'."
            )


def _read(document: Document, options: ReadOptions) -> Rows:
    """With the column `adj_close`, if actions are to be taken from it."""
    sheet = Sheet(document, VOCABULARY, options)
    time_role, daily = time_role_of(sheet), _is_daily(sheet)
    # The basis is that of the layout's own prices.
    renamed = options.format is None and bool({headers.squashed(name) for name in options.columns} & _OHLC)
    fields = sheet.numbers(_field_cells(sheet))
    whole = sheet.under(sheet.roles)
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
    cells, zoneless = time_cells(sheet, time_role), False
    if daily:
        time = moments.trading_dates(cells, sheet.options, codes)
    else:
        time, zoneless = moments.bar_starts(cells, sheet.options)
    sheet.refuse_several_symbols(time)
    has_actions = any(role in sheet for role in _ACTIONS)
    if daily and "adj_close" in sheet and sheet.grid.facts.adj_close and not (has_actions or renamed):
        fields |= _adjusted_close(sheet)
    rows = sheet.rows(symbols, {"symbol": codes, "time": time, **fields})
    if renamed:
        rows = replace(rows, layout="plain", basis=None)
    if has_actions:
        rows = _with_actions(rows, whole, time_role)
    return replace(rows, zoneless=True) if zoneless and options.zone is not None else rows


def _is_daily(sheet: Sheet) -> bool:
    said, asked = sheet.grid.facts.interval, sheet.options.daily
    if said is not None and asked is not None and asked != (said == "1d"):
        raise InputError(f"{sheet.title} has bars of {said}, not of the interval given. Give interval={said!r}.")
    return said in (None, "1d") if asked is None else asked


def _adjusted_close(sheet: Sheet) -> dict[str, Floats]:
    """It is not stored, so it counts as ignored, and a fault in it does not keep the bars out."""
    try:
        cells = {role: sheet.at(sheet.roles[role]) for role in ("adj_close", "close")}
        return {"adj_close": sheet.numbers(cells)["adj_close"]}
    except InputError as error:
        warn(f"{error} No dividends were taken from that column.")
        return {}


def _with_actions(bars: Rows, sheet: Sheet, time_role: str) -> Rows:
    """`sheet` has every row, since an action may fall on a day that has no prices."""
    bars_day = "date" if time_role == "date" or _has_clock(sheet) else "time"
    day_role = "ex_date" if "ex_date" in sheet else bars_day
    roles = {role: sheet.roles[role] for role in ("symbol", "known_at", "currency", *_ACTIONS) if role in sheet}
    try:
        actions = actions_in(sheet.under(roles | {"ex_date": sheet.roles[day_role]}))
    except InputError as error:
        warn(f"{error} The bars were read without their actions.")
        return bars
    loaded = {sheet.grid.headers[position] for position in (*roles.values(), sheet.roles[day_role])}
    ignored = tuple(header for header in bars.ignored if header not in loaded)
    return replace(bars, actions=replace(actions, ignored=()), ignored=ignored)


def _field_cells(sheet: Sheet) -> dict[str, Cells]:
    ignored = set(map(headers.squashed, sheet.layout.ignored))
    for position, header in enumerate(sheet.grid.headers):
        name = headers.snake_case(header)
        if position in sheet.roles.values() or headers.is_row_number(header) or _NEVER_A_FIELD.fullmatch(name):
            continue
        if headers.squashed(header) in ignored or not is_numeric(sheet.at(position)):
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


def time_role_of(sheet: Sheet) -> str:
    if "time" not in sheet and "date" not in sheet and sheet.grid.headers:
        raise sheet.lacks("time")
    if "date" in sheet and ("time" not in sheet or sheet.grid.headers[sheet.roles["time"]] == headers.DATE_INDEX):
        return "date"
    return "time"


def _has_clock(sheet: Sheet) -> bool:
    """Whether the date is in one column and the time of day in another, as 9:30 or 093000."""
    if "date" not in sheet or "time" not in sheet:
        return False
    first = next((text for text in sheet.at(sheet.roles["time"]).distinct()[0].to_pylist() if text), "")
    return bool(re.match(r"\d\d?:\d\d|\d{1,6}$", first))


def time_cells(sheet: Sheet, role: str) -> Cells:
    cells = sheet[role]
    if role == "date" or not _has_clock(sheet):
        return cells
    clocks = cells.trimmed()
    if not pc.any(pc.match_substring(clocks, ":")).as_py():
        width = 6 if (pc.max(pc.utf8_length(clocks)).as_py() or 0) > 4 else 4
        padded = pc.utf8_rpad(pc.utf8_lpad(clocks, width, "0"), 6, "0")
        clocks = pc.replace_substring_regex(padded, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
    dates = pc.replace_substring_regex(sheet["date"].trimmed(), r" 00:00:00[.0]*$", "")
    return cells.holding(pc.binary_join_element_wise(dates, clocks, pa.scalar(" ")))
