"""Rates and other economic series: a date and a value, perhaps with the time at which each was published."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pit.loaders import headers, moments, vintages
from pit.loaders.cells import Cells, Ints
from pit.loaders.names import series_in_name
from pit.loaders.numbers import is_numeric
from pit.loaders.records import DAY_HEADERS
from pit.loaders.rows import Document, ReadOptions, Rows
from pit.loaders.sheet import Sheet

from pit.arrays import Columns
from pit.errors import InputError, some

VOCABULARY = headers.Vocabulary(
    "rates",
    {
        "symbol": ("series", "series_id", *headers.SYMBOL),
        "date": ("observation_date", "period_start_date", "time_period", "period", *DAY_HEADERS, "effective_date"),
        "value": ("rate", "obs_value"),
        "known_at": (*headers.KNOWN_AT, "realtime_start", "realtime_start_date", "vintage_date", "vintage"),
        "known_until": ("realtime_end", "realtime_end_date"),
        "withdrawn": (),
    },
    numeric=("value",),
)
_PERIOD = re.compile(r"(\d{4})(?:[-: ]?Q([1-4])|(?:[-:]|:?M)(\d\d?))?")
_SERIES_CODE = re.compile(r"[A-Z][A-Z\d_.]+")
_PRICES = {"open", "high", "low", "close"}


def read_rates(document: Document, options: ReadOptions) -> Rows:
    """A row with no value withdraws the one before it."""
    sheet = Sheet(document, VOCABULARY, options)
    sheet.tidy()
    dates = _first_days(sheet["date"], sheet.options)
    sheet.refuse_several_symbols(dates)
    if "value" in sheet or not sheet.grid.headers:
        symbols, codes = sheet.subjects(series_in_name)
        columns: Columns = {"symbol": codes, **sheet.numbers({"value": sheet["value"]})}
    elif wide := vintages.vintage_columns(sheet):
        rows, symbols, columns = vintages.changes(sheet, wide)
        _refuse_other_series(sheet, symbols)
        sheet.take(rows)
        dates = dates[rows]
    else:
        rows, symbols, columns = _series_by_column(sheet)
        sheet.take(rows)
        dates = dates[rows]
    until = moments.days(sheet["known_until"], sheet.options, required=False) if "known_until" in sheet else None
    result = sheet.rows(symbols, {"date": dates, **columns})
    withdrawn = result.columns.get("withdrawn", False) | np.isnan(result.columns["value"])
    result = replace(result, columns=result.columns | {"withdrawn": withdrawn})
    if until is None or "known" not in result.columns:
        return result
    return vintages.with_ends(result, until, sheet.grid.reply)


def _first_days(cells: Cells, options: ReadOptions) -> Ints:
    """A year, a quarter or a month is dated by its first day, as FRED does."""
    if cells.holds_text() and options.date_format is None:
        texts, codes = cells.distinct()
        periods = {text: found for text in texts.to_pylist() if (found := _PERIOD.fullmatch(text))}
        days = {t: f"{p[1]}-{int(p[2]) * 3 - 2 if p[2] else int(p[3] or 1):02}-01" for t, p in periods.items()}
        if days:
            cells = cells.holding(pa.array([days.get(text, text) for text in texts.to_pylist()]).take(codes))
    return moments.days(cells, options)


def _series_by_column(sheet: Sheet) -> tuple[Ints, list[str], Columns]:
    """Each column of numbers is a series that is named by its header."""
    free = [at for at in sheet.unloaded() if at not in sheet.roles.values()]
    free = [at for at in free if not headers.is_row_number(sheet.grid.headers[at])]
    # A code is a series even if its column is empty or faulty, which must not pass unseen.
    named = {sheet.at(at).header: at for at in free if is_numeric(sheet.at(at)) or _is_code(sheet.at(at).header)}
    if headers.squashed(sheet["date"].header) == "observationdate":  # FRED's, whose codes are in capitals
        named = {name.upper() if name.isalnum() else name: at for name, at in named.items()}
    asked = (sheet.options.symbol or "").strip()
    named = {asked: named[asked]} if asked in named else named
    if not named or (len(named) > 1 and ("symbol" in sheet or set(map(headers.squashed, named)) >= _PRICES)):
        raise sheet.lacks("value")
    roles = {f"series {name}": position for name, position in named.items()}
    sheet.roles |= roles
    values = np.concatenate(list(sheet.numbers({role: sheet[role] for role in roles}).values()))
    rows = np.tile(np.arange(len(sheet)), len(named))
    if len(named) == 1 and ("symbol" in sheet or (asked and not _is_code(*named))):
        symbols, codes = sheet.subjects()
        return rows, symbols, {"symbol": codes, "value": values}
    _refuse_other_series(sheet, list(named))
    codes = np.arange(len(named), dtype=np.int32).repeat(len(sheet))
    # Beside a series of another frequency, an empty cell is no observation at all.
    empty = np.concatenate([sheet[role].empty() for role in roles]) & (len(named) > 1)
    return rows[~empty], list(named), {"symbol": codes[~empty], "value": values[~empty]}


def _is_code(header: str) -> bool:
    return bool(_SERIES_CODE.fullmatch(header))


def _refuse_other_series(sheet: Sheet, symbols: list[str]) -> None:
    asked = (sheet.options.symbol or "").strip()
    if asked and symbols != [asked]:
        raise InputError(
            f"{sheet.title} holds the series {some(symbols)}, which contradicts {asked!r}. Leave the name out, "
            f"or load one column under it with columns={{'value': {sheet.grid.headers[-1]!r}}}."
        )
