"""Dates and times as they were written, before any rule says what they mean."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pit.loaders.cells import Cells, Codes, Ints, any_matches, in_use, is_missing, to_numpy
from pit.loaders.dates import as_iso, microseconds, read_written
from pit.loaders.rows import ReadOptions

from pit import times
from pit.times import NO_TIME

_CLOCK = r"(?P<clock>.*\d:\d\d(?:[:.,]\d+)*(?: ?[AP]M)?)"
_OFFSET = rf"^{_CLOCK} ?(?:Z|UTC|GMT|(?:UTC|GMT)?(?P<hours>[+-]\d\d):?(?P<minutes>[0-5]\d)?)$"
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 0.0}  # in each unit, rounded down
_EPOCH_UNITS = {f"epoch_{unit}": unit for unit in _MICROSECONDS}
_SERIAL = "excel"
_COUNTS = (*_EPOCH_UNITS, _SERIAL)
_SERIAL_1970 = 25_569
_YEAR_1980 = 315_532_800  # in seconds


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
            return Stamps(microseconds(stamps), None)
        return Stamps(microseconds(stamps.to_pandas().dt.tz_localize(None)), microseconds(stamps))
    texts, codes = cells.distinct()
    if options.date_format is None and (iso := as_iso(texts)) is not None:
        return Stamps(iso[codes], None)
    texts = pc.if_else(in_use(texts, codes) & ~is_missing(texts), texts, None)
    date_format = options.date_format or _kind_of_count(texts)
    if date_format in _EPOCH_UNITS and not _is_iso(texts):
        return _since_epoch(cells, texts, codes, _EPOCH_UNITS[date_format])
    if date_format == _SERIAL and not _is_iso(texts):
        return _from_serials(cells, texts, codes)
    texts, offsets = _without_offsets(texts)
    clock = read_written(cells, texts, codes, None if date_format in _COUNTS else date_format, options.month_first)
    if offsets is None:
        return Stamps(clock[codes], None)
    return Stamps(clock[codes], np.where(offsets == NO_TIME, NO_TIME, clock - offsets)[codes])


def _kind_of_count(texts: pa.Array) -> str | None:
    """The one unit in which the greatest of some counts is a recent date, if that is what they are."""
    first = next((text for text in (each.as_py() for each in texts) if text), "")
    if not re.fullmatch(r"(-?\d{9,19}|\d{5})(\.\d+)?", first):
        return None
    counts = pc.if_else(pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$"), texts, None).cast(pa.float64())
    greatest, soon = pc.max(counts).as_py(), times.now() / times.SECOND + 366 * 86_400
    seconds = {name: greatest / 1000**power for power, name in enumerate(_EPOCH_UNITS)}
    seconds[_SERIAL] = (greatest - _SERIAL_1970) * 86_400
    return next((name for name, count in seconds.items() if _YEAR_1980 < count < soon), None)


def _is_iso(texts: pa.Array) -> bool:
    """One file may have its dates as counts and its known_at written out."""
    return bool(pc.all(pc.match_substring_regex(texts, r"^\d{4}-\d\d-\d\d")).as_py())


def _from_serials(cells: Cells, texts: pa.Array, codes: Codes) -> Stamps:
    serials = pc.match_substring_regex(texts, r"^\d{3,5}(\.\d+)?$").fill_null(True)
    cells.refuse(~to_numpy(serials)[codes], "is not a spreadsheet's count of days, as the others are. Correct it.")
    seconds = np.rint((to_numpy(texts.cast(pa.float64())) - _SERIAL_1970) * 86_400)
    return Stamps(
        np.where(np.isnan(seconds), NO_TIME, np.nan_to_num(seconds).astype(np.int64) * times.SECOND)[codes], None
    )


def _since_epoch(cells: Cells, texts: pa.Array, codes: Codes, unit: str) -> Stamps:
    counts = pc.match_substring_regex(texts, r"^-?\d{1,18}$|^[1-8]\d{18}$|^\d{1,18}\.\d+$").fill_null(True)
    cells.refuse(~to_numpy(counts)[codes], f"is not a count of {unit} since 1970. Check date_format=.")
    fractions: Ints | int = 0
    if any_matches(texts, r"\."):
        shares = pc.replace_substring_regex(texts, r"^-?\d+", "0", max_replacements=1).cast(pa.float64()).fill_null(0)
        fractions = np.rint(to_numpy(shares) * _MICROSECONDS[unit]).astype(np.int64)
        texts = pc.replace_substring_regex(texts, r"\.\d+", "")
    stamps = to_numpy(texts.cast(pa.int64()).cast(pa.timestamp(unit)))
    too_late = stamps.astype("M8[D]") > np.datetime64("2262-01-01")
    cells.refuse(too_late[codes], f"is centuries away as a count of {unit}. Give a finer unit in date_format=.")
    utc = (stamps.astype("M8[us]").view(np.int64) + fractions)[codes]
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
