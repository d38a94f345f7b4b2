"""Dates and times as they were written, before any rule says what they mean."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders.cells import Cells, Ints, Mask, in_use, is_missing, to_numpy
from pit.loaders.rows import ReadOptions

from pit import times
from pit.errors import InputError
from pit.times import NO_TIME

_CLOCK = r"(?P<clock>.*\d:\d\d(?:[:.,]\d+)*(?: ?[AP]M)?)"
_OFFSET = rf"^{_CLOCK} ?(?:Z|UTC|GMT|(?:UTC|GMT)?(?P<hours>[+-]\d\d):?(?P<minutes>[0-5]\d)?)$"
_EPOCH_UNITS = {f"epoch_{unit}": unit for unit in ("s", "ms", "us", "ns")}
_SERIAL = "excel"
_COUNTS = (*_EPOCH_UNITS, _SERIAL)
_SERIAL_1970 = 25_569
_YEAR_1980 = 315_532_800  # in seconds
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
    r"(\d) ?([ap]m)$": r"\1 \2",
}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *(shape + year for shape in ("%m/%d/", "%d/%m/", "%m-%d-", "%d-%m-", "%d.%m.", "%d %b ") for year in ("%Y", "%y")),
)
_SHORT_YEAR_FIRST = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d")
_NUMERIC = {r"^(\d+)[年년] ?(\d+)[月월] ?(\d+)[日일]": r"\1-\2-\3", r"^(\d+)\. ?(\d+)\. ?(\d+)\.?( |$)": r"\1.\2.\3\4"}
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


@dataclass(frozen=True)
class Stamps:
    clock: Ints  # what the writer's own clock showed; NO_TIME for none
    utc: Ints | None  # NO_TIME where no zone was written; None if that is everywhere


def read_stamps(cells: Cells, options: ReadOptions) -> Stamps:
    kind = cells.values.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        zone = getattr(kind, "tz", None)
        stamps = cells.values.cast(pa.timestamp("us", zone), safe=False)
        if zone is None:
            return Stamps(_microseconds(stamps), None)
        return Stamps(_microseconds(stamps.to_pandas().dt.tz_localize(None)), _microseconds(stamps))
    texts, codes = cells.distinct()
    if options.date_format is None:
        with suppress(pa.ArrowInvalid):  # most files have nothing but ISO dates
            return Stamps(_microseconds(texts.cast(pa.timestamp("us")))[codes], None)
    texts = pc.if_else(in_use(texts, codes) & ~is_missing(texts), texts, None)
    date_format = options.date_format or _kind_of_count(texts)
    if date_format in _EPOCH_UNITS and not _is_iso(texts):
        return _since_epoch(cells, texts, codes, _EPOCH_UNITS[date_format])
    if date_format == _SERIAL and not _is_iso(texts):
        return _from_serials(cells, texts, codes)
    texts, offsets = _without_offsets(texts)
    clock = _read_clocks(cells, texts, codes, None if date_format in _COUNTS else date_format, options.month_first)
    if offsets is None:
        return Stamps(clock[codes], None)
    return Stamps(clock[codes], np.where(offsets == NO_TIME, NO_TIME, clock - offsets)[codes])


def _microseconds(stamps: Any) -> Ints:
    values = stamps.to_numpy() if isinstance(stamps, pd.Series | pd.Index) else to_numpy(stamps)
    return values.astype("M8[us]", copy=False).view(np.int64)


def _kind_of_count(texts: pa.Array) -> str | None:
    """The one unit in which the greatest of some counts is a recent date, if that is what they are."""
    first = next((text for text in (each.as_py() for each in texts) if text), "")
    if not re.fullmatch(r"-?\d{9,19}|\d{5}(\.\d+)?", first):
        return None
    counts = pc.if_else(pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$"), texts, None).cast(pa.float64())
    greatest, soon = pc.max(counts).as_py(), times.now() / times.SECOND + 366 * 86_400
    seconds = {name: greatest / 1000**power for power, name in enumerate(_EPOCH_UNITS)}
    seconds[_SERIAL] = (greatest - _SERIAL_1970) * 86_400
    return next((name for name, count in seconds.items() if _YEAR_1980 < count < soon), None)


def _is_iso(texts: pa.Array) -> bool:
    """One file may have its dates as counts and its known_at written out."""
    return bool(pc.all(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d")).as_py())


def _from_serials(cells: Cells, texts: pa.Array, codes: Any) -> Stamps:
    serials = pc.match_substring_regex(texts, r"^\d{3,5}(\.\d+)?$").fill_null(True)
    cells.refuse(~to_numpy(serials)[codes], "is not a spreadsheet's count of days, as the others are. Correct it.")
    seconds = np.rint((to_numpy(texts.cast(pa.float64())) - _SERIAL_1970) * 86_400)
    return Stamps(
        np.where(np.isnan(seconds), NO_TIME, np.nan_to_num(seconds).astype(np.int64) * times.SECOND)[codes], None
    )


def _plainly(texts: pa.Array) -> pa.Array:
    """Dates that have words in them, as 28 Aug 2020; and those with other marks between their numbers."""
    for pattern, replacement in _NUMERIC.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    if pc.any(pc.match_substring_regex(texts, r"(?i)[a-zä]{2}")).as_py():
        for pattern, replacement in _WORDS.items():
            texts = pc.replace_substring_regex(texts, f"(?i){pattern}", replacement)
    return texts


def _since_epoch(cells: Cells, texts: pa.Array, codes: Any, unit: str) -> Stamps:
    counts = pc.match_substring_regex(texts, r"^-?\d{1,18}$|^[1-8]\d{18}$").fill_null(True)
    cells.refuse(~to_numpy(counts)[codes], f"is not a whole count of {unit} since 1970. Check date_format=.")
    stamps = to_numpy(texts.cast(pa.int64()).cast(pa.timestamp(unit)))
    too_late = stamps.astype("M8[D]") > np.datetime64("2262-01-01")
    cells.refuse(too_late[codes], f"is centuries away as a count of {unit}. Give a finer unit in date_format=.")
    utc = stamps.astype("M8[us]").view(np.int64)[codes]
    return Stamps(utc, utc)


def _without_offsets(texts: pa.Array) -> tuple[pa.Array, Ints | None]:
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= len("2020-08-28"):
        return texts, None
    parts = pc.extract_regex(texts, _OFFSET)
    if parts.null_count == len(parts):
        return texts, None
    clocks, hours, minutes = parts.flatten()
    size = sum(
        to_numpy(pc.utf8_lpad(pc.utf8_ltrim(part.fill_null(""), "+-"), 1, "0").cast(pa.int64())) * seconds
        for part, seconds in ((hours, 3600), (minutes, 60))
    )
    offsets = np.where(to_numpy(pc.starts_with(hours, "-").fill_null(False)), -size, size) * times.SECOND
    return pc.coalesce(clocks, texts), np.where(to_numpy(parts.is_valid()), offsets, NO_TIME)


def _read_clocks(cells: Cells, texts: pa.Array, codes: Any, date_format: str | None, month_first: bool) -> Ints:
    if date_format is None:
        with suppress(pa.ArrowInvalid):
            return _microseconds(texts.cast(pa.timestamp("us")))

    def is_rival(form: str) -> bool:
        """15.03.21 is nearly always in 2021. A short year first only casts doubt, if it brings the dates closer."""
        return date_format is None and form.startswith("%y")

    present = to_numpy(texts.is_valid())
    if not present.any():
        return np.full(len(texts), NO_TIME)
    texts = texts if date_format else _plainly(texts)
    # ISO comes second because one file may have its dates in one form and its known_at in another.
    formats = [re.sub(" ?%z$", "", date_format), _ISO] if date_format else [_ISO, *_formats_fitting(texts)]
    readings = {form: _parse(texts, form, guessed=date_format is None) for form in formats}
    failures: dict[str, Mask] = {form: present & (clock == NO_TIME) for form, clock in readings.items()}
    best, *others = sorted(formats, key=lambda form: (is_rival(form), np.count_nonzero(failures[form])))
    expected = "a date such as 2020-08-28 or 2020-08-28T20:00Z" if best == _ISO else f"a date of the form {best}"
    cells.refuse(
        failures[best][codes],
        f"is not {expected}. Correct it, or give date_format=, such as '%d/%m/%Y' or 'epoch_ms'.",
    )
    for other in others:
        if date_format is None and not failures[other].any():
            if is_rival(other) and np.ptp(readings[other][present]) >= np.ptp(readings[best][present]):
                continue
            shown = _shown_beside(cells, best, other) or (best if month_first else None)
            if shown is not None:
                return readings[shown]
            cells.refuse(
                (readings[best] != readings[other])[codes],
                f"is ambiguous: its numbers fit more than one order of day, month and year. "
                f"Give date_format={best!r} or {other!r}.",
            )
    return readings[best]


def _shown_beside(cells: Cells, *forms: str) -> str | None:
    """The one of two forms that the input's other columns of dates have."""
    shown = set()
    for column in cells.beside:
        if (
            pa.types.is_string(column.type)
            or pa.types.is_large_string(column.type)
            or pa.types.is_dictionary(column.type)
        ):
            texts, _ = cells.holding(column.combine_chunks()).distinct()
            texts = texts.filter(pa.array(~is_missing(texts)))
            fitting = [form for form in forms if (_parse(texts, form, guessed=True) != NO_TIME).all()]
            shown |= set(fitting) if len(fitting) == 1 else set()
    return shown.pop() if len(shown) == 1 else None


def _formats_fitting(texts: pa.Array) -> Iterator[str]:
    first = texts.drop_null()[0].as_py()
    for form in map("".join, product(_DATE_FORMATS + _SHORT_YEAR_FIRST, _CLOCK_FORMATS if ":" in first else [""])):
        with suppress(ValueError):
            datetime.strptime(first, form)
            yield form


def _parse(texts: pa.Array, form: str, guessed: bool) -> Ints:
    if form == _ISO:
        # pandas would also take a year or a month alone, "now", and offsets that were not recognised as such.
        whole = pc.match_substring_regex(texts, r"^(\d{4}-\d\d?-\d\d?|\d{8})([T ][\d:.]+)?$")
        texts = pc.if_else(whole, texts, None)
    else:
        texts = pc.if_else(pc.match_substring_regex(texts, r"\d"), texts, None)
    try:
        clock = _microseconds(pd.to_datetime(to_numpy(texts), format=form, errors="coerce").tz_localize(None))
    except (ValueError, re.error) as error:
        raise InputError(f"date_format={form!r} cannot be used: {error}. Write one such as '%d/%m/%Y'.") from None
    if guessed and "%y" in form:
        # strptime takes 62 for 2062.
        return np.where(clock > times.now() + 366 * times.DAY, NO_TIME, clock)
    return clock
