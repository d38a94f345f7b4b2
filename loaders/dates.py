"""Dates and times of day that are written out, in whichever form a column has them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders.cells import Cells, Codes, Ints, any_matches, is_missing, matches, to_numpy

from pit import times
from pit.errors import InputError
from pit.times import NO_TIME

_ISO = "ISO8601"
# Each spelling that strptime lacks, English or German, and its own.
_WORDS = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +": "",
    r"(\d)(st|nd|rd|th)\b": r"\1",
    r"\bsept\b": "Sep",
    r"\bjanuar\b": "Jan",
    r"\bfebruar\b": "Feb",
    r"\b(märz|mär|mrz)": "Mar",
    r"\bmai\b": "May",
    r"\bjuni\b": "Jun",
    r"\bjuli\b": "Jul",
    r"\bokt(ober)?\b": "Oct",
    r"\bdez(ember)?\b": "Dec",
    r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r"\1",
    r"^(\d\d?)[-./ ]*([a-z]{3})[-./, ]*(\d)": r"\1 \2 \3",
    r"^([a-z]{3})[-./ ]+(\d\d?)[-./, ]+(\d)": r"\2 \1 \3",
    r"^(\d{4})[-./ ]([a-z]{3})[-./ ](\d\d?)": r"\3 \2 \1",
}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *(shape + year for shape in ("%m/%d/", "%d/%m/", "%m-%d-", "%d-%m-", "%d.%m.", "%d %b ") for year in ("%Y", "%y")),
)
_SHORT_YEAR_FIRST = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d")
_NUMERIC = {
    r"^(\d{8})\.0$": r"\1",
    r"^(\d+)[年년] ?(\d+)[月월] ?(\d+)[日일]": r"\1-\2-\3",
    r"^(\d+)\. ?(\d+)\. ?(\d+)\.?( |$)": r"\1.\2.\3\4",
}
_RUN_TOGETHER = r"^((?:19|20)\d{6})(\d\d)(\d\d)(\d\d)?$"
_DATE_AND_TIME = r"^(?P<date>.+?)(?:(?:T|,? +)(?P<time>\d\d?:\d\d.*|\d{6}))?$"
_TIME_FORMATS = (_ISO, "%Y-%m-%d %I:%M%p", "%Y-%m-%d %I:%M:%S%p")
_TIME_OF_DAY = re.compile("%[HIXc]|:")  # in a caller's format


class _Part(NamedTuple):
    """Distinct texts, and a position in them for each of some others. A year of minutes has few dates and times."""

    texts: pa.Array
    codes: Codes

    @classmethod
    def of(cls, texts: pa.Array) -> "_Part":
        encoded = texts.dictionary_encode(null_encoding="encode")
        return cls(encoded.dictionary, to_numpy(encoded.indices))


def as_iso(texts: pa.Array) -> Ints | None:
    """None unless all are ISO 8601 without a zone, as in most files."""
    try:
        texts[:1].cast(pa.timestamp("us"))  # Arrow is slow to fail on a whole column
        return microseconds(texts.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        return None


def microseconds(stamps: "pa.Array | pa.ChunkedArray | pd.Series[pd.Timestamp] | pd.DatetimeIndex") -> Ints:
    values = stamps.to_numpy() if isinstance(stamps, pd.Series | pd.Index) else to_numpy(stamps)
    return values.astype("M8[us]", copy=False).view(np.int64)


def read_written(cells: Cells, texts: pa.Array, codes: Codes, date_format: str | None, month_first: bool) -> Ints:
    """What the writer's clock showed, for each of a column's distinct texts. A null is NO_TIME."""
    if date_format is None and (iso := as_iso(texts)) is not None:
        return iso
    if texts.null_count == len(texts):
        return np.full(len(texts), NO_TIME)
    if date_format is not None and _TIME_OF_DAY.search(date_format):
        return _read_dates(cells, texts, codes, date_format, month_first)
    dates, clocks = _split(texts)
    days = _read_dates(cells, dates.texts, dates.codes[codes], date_format, month_first)[dates.codes]
    since_midnight = _read_times_of_day(clocks.texts)[clocks.codes]
    cells.refuse(
        (since_midnight == NO_TIME)[codes],
        "does not end in a time such as 20:00:30, 8:00 PM or 20:00-04:00. Correct it, or give zone= and date_format=, "
        "such as '%Y-%m-%d %H:%M EST'.",
    )
    return np.where(days == NO_TIME, NO_TIME, days + since_midnight)


def _split(texts: pa.Array) -> tuple[_Part, _Part]:
    if any_matches(texts.drop_null()[:1], _RUN_TOGETHER):
        texts = pc.replace_substring_regex(pc.utf8_rpad(texts, 14, "0"), _RUN_TOGETHER, r"\1 \2:\3:\4")
    dates, clocks = pc.extract_regex(texts, _DATE_AND_TIME).flatten()
    return _Part.of(pc.coalesce(dates, texts)), _Part.of(clocks.fill_null(""))


def _read_times_of_day(texts: pa.Array) -> Ints:
    """No time at all is midnight, since a spreadsheet leaves that one out."""
    found = np.where(matches(texts, "^$"), 0, NO_TIME)
    tidy = pc.replace_substring_regex(texts, r"[ \x{202f}]([AaPp][Mm])$", r"\1")
    dated = pc.binary_join_element_wise("1970-01-01", tidy, " ")
    for form in _TIME_FORMATS:
        if len(left := np.flatnonzero(found == NO_TIME)):
            found[left] = _parse(dated.take(left), form)
    return found


def _read_dates(cells: Cells, texts: pa.Array, codes: Codes, date_format: str | None, month_first: bool) -> Ints:
    if date_format is None:
        texts = _plainly(texts)
        readings = {form: _guess(texts, form) for form in (_ISO, *_formats_fitting(texts))}
    else:  # ISO too, because one file may have its dates in one form and its known_at in another
        readings = {form: _parse(texts, form) for form in (re.sub(" ?%z$", "", date_format), _ISO)}
    present = to_numpy(texts.is_valid())
    failures = {form: present & (days == NO_TIME) for form, days in readings.items()}
    # 15.03.21 is nearly always in 2021. A short year first only casts doubt, if it brings the dates closer.
    unlikely = _SHORT_YEAR_FIRST if date_format is None else ()
    best, *others = sorted(readings, key=lambda form: (form in unlikely, np.count_nonzero(failures[form])))
    expected = "a date such as 2020-08-28 or 2020-08-28T20:00Z" if best == _ISO else f"a date of the form {best}"
    cells.refuse(
        failures[best][codes],
        f"is not {expected}. Correct it, or give date_format=, such as '%d/%m/%Y' or 'epoch_ms'.",
    )
    if date_format is not None:
        return readings[best]
    for rival in (form for form in others if not failures[form].any()):
        if rival in unlikely and np.ptp(readings[rival][present]) >= np.ptp(readings[best][present]):
            continue
        if (shown := _shown_beside(cells, best, rival)) is not None:
            return readings[shown]
        if month_first:
            break
        cells.refuse(
            (readings[best] != readings[rival])[codes],
            f"is ambiguous: its numbers fit more than one order of day, month and year. "
            f"Give date_format={best!r} or {rival!r}.",
        )
    return readings[best]


def _plainly(texts: pa.Array) -> pa.Array:
    """Dates that have words in them, as 28 Aug 2020; and those with other marks between their numbers."""
    for pattern, replacement in _NUMERIC.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    if any_matches(texts, r"(?i)[a-zä]{2}"):
        for pattern, replacement in _WORDS.items():
            texts = pc.replace_substring_regex(texts, f"(?i){pattern}", replacement)
    return texts


def _shown_beside(cells: Cells, *forms: str) -> str | None:
    """The one of two forms that the input's other columns of dates have."""
    shown = set()
    for column in cells.beside:
        other = cells.holding(column.combine_chunks())
        if other.holds_text() and not other.holds_numbers():
            texts, _ = other.distinct()
            dates, _ = _split(texts.filter(pa.array(~is_missing(texts))))
            fitting = [form for form in forms if (_guess(dates.texts, form) != NO_TIME).all()]
            if len(fitting) == 1:
                shown.add(fitting[0])
    return shown.pop() if len(shown) == 1 else None


def _formats_fitting(texts: pa.Array) -> Iterator[str]:
    first = texts.drop_null()[0].as_py()
    for form in _DATE_FORMATS + _SHORT_YEAR_FIRST:
        with suppress(ValueError):
            datetime.strptime(first, form)
            yield form


def _guess(texts: pa.Array, form: str) -> Ints:
    """strptime takes 62 for 2062, which only a caller's own format may."""
    days = _parse(texts, form)
    return np.where(days > times.now() + 366 * times.DAY, NO_TIME, days) if "%y" in form else days


def _parse(texts: pa.Array, form: str) -> Ints:
    # pandas would also take a year or a month alone, "now", and offsets that were not recognised as such.
    shape = r"^(\d{4}-\d\d?-\d\d?|\d{8})([T ][\d:.]+)?$" if form == _ISO else r"\d"
    wanted = to_numpy(pc.if_else(matches(texts, shape), texts, None))
    try:
        return microseconds(pd.to_datetime(wanted, format=form, errors="coerce").tz_localize(None))
    except (ValueError, re.error) as error:
        raise InputError(f"date_format={form!r} cannot be used: {error}. Write one such as '%d/%m/%Y'.") from None
