"""Rates and other economic series: a date and a value, perhaps with the time at which each was published."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders import headers, moments, vintages
from pit.loaders.cells import Cells, Floats, Ints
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
        "date": (
            "observation_date",
            "period_start_date",
            "time_period",
            "period",
            *DAY_HEADERS,
            "effective_date",
            "month",
            "quarter",
        ),
        "value": ("rate", "obs_value"),
        "known_at": (*headers.KNOWN_AT, "realtime_start", "realtime_start_date", "vintage_date", "vintage"),
        "known_until": ("realtime_end", "realtime_end_date"),
        "withdrawn": (),
    },
    numeric=("value",),
)
_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PERIOD_FORMS = (
    r"(?P<year>\d{4})",
    r"(?P<year>\d{4})[-: ]?Q(?P<quarter>[1-4])",
    r"Q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})",
    r"(?P<year>\d{4})(?:[-:/]|[: ]?M)(?P<month>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)",
    r"(?P<month>\d\d?)/(?P<year>\d{4})",
    rf"(?P<year>\d{{4}})[- ](?P<name>{'|'.join(_MONTH_NAMES)})[a-z]*",
    rf"(?P<name>{'|'.join(_MONTH_NAMES)})[a-z]*[- ](?P<year>\d{{4}})",
)
_PERIODS = [re.compile(form, re.IGNORECASE) for form in _PERIOD_FORMS]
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
        columns: Columns = {"symbol": codes, "value": _values(sheet, ["value"])[0]}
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
        written = texts.to_pylist()
        days = [_first_day(text) for text in written]
        if days != written:
            cells = cells.holding(pa.array(days).take(codes))
    return moments.days(cells, options)


def _first_day(text: str) -> str:
    """Any other text is left as it is."""
    found = next(filter(None, (period.fullmatch(text) for period in _PERIODS)), None)
    if found is None:
        return text
    parts = found.groupdict()
    if "quarter" in parts:
        month = int(parts["quarter"]) * 3 - 2
    elif "name" in parts:
        month = _MONTH_NAMES.index(parts["name"].lower()) + 1
    else:
        month = int(parts.get("month", 1))
    return f"{parts['year']}-{month:02}-01" if month <= 12 else text


def _values(sheet: Sheet, roles: Iterable[str]) -> list[Floats]:
    return list(sheet.numbers({role: _without_percent(sheet[role]) for role in roles}).values())


def _without_percent(cells: Cells) -> Cells:
    """5.25% is 5.25, as statistics offices write it."""
    if cells.holds_numbers() or not cells.holds_text() or not cells.matching("%$").any():
        return cells
    return cells.holding(pc.utf8_rtrim(cells.trimmed(), "% \N{NO-BREAK SPACE}"))


def _series_by_column(sheet: Sheet) -> tuple[Ints, list[str], Columns]:
    """Each column of numbers is a series that is named by its header."""
    free = [at for at in sheet.unloaded() if at not in sheet.roles.values()]
    free = [at for at in free if not headers.is_row_number(sheet.grid.headers[at])]
    named = {sheet.at(at).header: at for at in free if _is_series(sheet.at(at))}
    if headers.squashed(sheet["date"].header) == "observationdate":  # FRED's, whose codes are in capitals
        named = {name.upper() if name.isalnum() else name: at for name, at in named.items()}
    asked = (sheet.options.symbol or "").strip()
    named = {asked: named[asked]} if asked in named else named
    if not named or (len(named) > 1 and ("symbol" in sheet or set(map(headers.squashed, named)) >= _PRICES)):
        raise sheet.lacks("value")
    roles = {f"series {name}": position for name, position in named.items()}
    sheet.roles |= roles
    values = np.concatenate(_values(sheet, roles))
    rows = np.tile(np.arange(len(sheet)), len(named))
    if len(named) == 1 and ("symbol" in sheet or (asked and not _is_code(*named))):
        symbols, codes = sheet.subjects()
        return rows, symbols, {"symbol": codes, "value": values}
    _refuse_other_series(sheet, list(named))
    codes = np.arange(len(named), dtype=np.int32).repeat(len(sheet))
    # Beside a series of another frequency, an empty cell is no observation at all.
    empty = np.concatenate([sheet[role].empty() for role in roles]) & (len(named) > 1)
    return rows[~empty], list(named), {"symbol": codes[~empty], "value": values[~empty]}


def _is_series(cells: Cells) -> bool:
    """One under a code is, even if its column is empty or faulty, which must not pass unseen."""
    is_a_change = re.search("change|chg", cells.header, re.IGNORECASE)  # as quote pages put beside a yield
    return _is_code(cells.header) or is_numeric(cells if is_a_change else _without_percent(cells))


def _is_code(header: str) -> bool:
    return bool(_SERIES_CODE.fullmatch(header))


def _refuse_other_series(sheet: Sheet, symbols: list[str]) -> None:
    asked = (sheet.options.symbol or "").strip()
    if asked and symbols != [asked]:
        raise InputError(
            f"{sheet.title} holds the series {some(symbols)}, which contradicts {asked!r}. Leave the name out, "
            f"or load one column under it with columns={{'value': {sheet.grid.headers[-1]!r}}}."
        )
