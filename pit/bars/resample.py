"""Coarser bars from finer ones, on the calendar. Only those that are complete at the cut-off are made."""

import re
from collections.abc import Sequence

import numpy as np

from pit import times
from pit.arrays import Array, firsts
from pit.bars.fields import unit_of
from pit.bars.reading import Long
from pit.errors import InputError
from pit.reference.calendars import Calendar
from pit.times import DAY

_PERIODS = {"1w": "week_end", "1mo": "month_end"}
_COUNTED = re.compile(r"(^|_)(volume|vol|trades|count|turnover|notional|qty|quantity)(_|$)")


def coarser_length(interval: str, length: int | None = None) -> int:
    """DAY for a week or a month too, since those are also labelled by date."""
    coarse = DAY if interval in _PERIODS else times.interval_length(interval)
    if length is not None and (coarse < length or coarse % length):
        raise InputError(
            f"Bars of {interval} cannot be made of these, which are {length // times.SECOND}s long. Use a multiple."
        )
    return coarse


def longest(interval: str) -> int:
    return {"1w": 7 * DAY, "1mo": 31 * DAY}.get(interval) or times.interval_length(interval)


def resample(rows: Long, fields: Sequence[str], calendar: Calendar, length: int, interval: str, cutoff: int) -> Long:
    """Weeks and months are labelled by their last trading day. With a calendar, only the session's bars count."""
    coarse, days = coarser_length(interval, length), calendar.days(rows.time, length)
    opens = calendar.opens(days)
    if length < DAY:
        inside = (rows.time + length > opens) & (rows.time < calendar.closes(days, DAY))
        rows, days, opens = rows.take(inside), days[inside], opens[inside]
    if interval in _PERIODS:
        labels = calendar.period_ends(days, _PERIODS[interval])
    else:
        labels = days if coarse == DAY else opens + np.maximum(rows.time - opens, 0) // coarse * coarse
    complete = calendar.closes(labels, coarse) <= cutoff
    rows, labels = rows.take(complete), labels[complete]
    if not len(labels):
        return rows
    starts = np.flatnonzero(firsts(rows.owner, labels))
    columns = dict(zip(fields, rows.values, strict=True))
    values = np.array([_combined(field, columns, starts) for field in fields]).reshape(len(fields), -1)
    return Long(rows.owner[starts], labels[starts], np.maximum.reduceat(rows.known, starts), values)


def _combined(field: str, columns: dict[str, Array], starts: Array) -> Array:
    values, words = columns[field], field.split("_") if unit_of(field) == "price" else []
    absent = np.isnan(values)
    if "high" in words or "low" in words:
        return (np.fmax if "high" in words else np.fmin).reduceat(values, starts)
    if field == "vwap" and "volume" in columns:
        weights = np.where(absent, 0, np.nan_to_num(columns["volume"]))
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(np.nan_to_num(values) * weights, starts) / np.add.reduceat(weights, starts)
    if _COUNTED.search(field):
        return np.where(np.logical_and.reduceat(absent, starts), np.nan, np.add.reduceat(np.nan_to_num(values), starts))
    rows = np.arange(len(values))
    if "open" in words:
        return np.append(values, np.nan)[np.minimum.reduceat(np.where(absent, len(values), rows), starts)]
    return np.append(values, np.nan)[np.maximum.reduceat(np.where(absent, -1, rows), starts)]
