"""The two ways in which statistics offices write revisions: a column for each vintage, or a range for each value."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from pit.loaders.cells import Floats, Ints, Mask
from pit.loaders.layout import dig
from pit.loaders.numbers import is_numeric
from pit.loaders.rows import Rows
from pit.loaders.sheet import Sheet

from pit import times
from pit.arrays import Columns
from pit.errors import InputError
from pit.times import DAY, FOREVER, NO_TIME

_ALFRED = re.compile(r"(\w+)[_ ](\d{4})-?(\d\d)-?(\d\d)")
_PHILADELPHIA = re.compile(r"([A-Za-z]\w*?) ?(\d\d)(?:Q([1-4])|M(1[0-2]|0?[1-9]))", re.IGNORECASE)
_FIRST_VINTAGE = 50  # two-digit years from here on are of the 1900s
_NEW_AND_REVISED, _INITIAL_RELEASE = 3, 4  # FRED's output types
_MANY = 10


def vintage_columns(sheet: Sheet) -> dict[str, list[tuple[int, int]]]:
    """For each series, the day and the position of each column that is a vintage of it."""
    series: dict[str, list[tuple[int, int]]] = {}
    for position, header in enumerate(sheet.grid.headers):
        if vintage := _vintage(header.strip()):
            name, first_day, last_day = vintage
            if first_day > times.now():
                raise InputError(f"{sheet.title}: the vintage {header!r} is in the future. Correct its header.")
            series.setdefault(name, []).append((last_day, position))
    others = {*sheet.unloaded()} - {*sheet.roles.values(), *(at for each in series.values() for _, at in each)}
    strays = [sheet.grid.headers[at] for at in sorted(others) if series and is_numeric(sheet.at(at))]
    if strays:
        raise InputError(f"{sheet.title}: {strays[0]!r} is not a vintage as the others are. Fix it.")
    return {name: sorted(columns) for name, columns in series.items()}


def _vintage(header: str) -> tuple[str, int, int] | None:
    """The series, and the first and last days on which the vintage can have been taken."""
    if found := _ALFRED.fullmatch(header):
        with suppress(ValueError):
            day = _counted(np.datetime64("-".join(found.groups()[1:])))
            return found[1].upper(), day, day
    if found := _PHILADELPHIA.fullmatch(header):
        year = int(found[2]) + (1900 if int(found[2]) >= _FIRST_VINTAGE else 2000)
        first, length = (int(found[3]) * 3 - 3, 3) if found[3] else (int(found[4]) - 1, 1)
        month = np.datetime64(f"{year}-01") + first
        return found[1].upper(), _counted(month), _counted(month + length) - DAY
    return None


def changes(sheet: Sheet, series: dict[str, list[tuple[int, int]]]) -> tuple[Ints, list[str], Columns]:
    """The sheet's row, and the revision, for each value that is new, changed or gone."""
    parts = []
    for code, columns in enumerate(series.values()):
        roles = {f"vintage {position}": position for _, position in columns}
        sheet.roles |= roles
        values = np.column_stack(list(sheet.numbers({role: sheet[role] for role in roles}).values()))
        stated = ~np.column_stack([sheet[role].empty() for role in roles])
        if _has_only_revisions(sheet, values, stated):
            latest = np.maximum.accumulate(np.where(stated, np.arange(len(columns)), 0), axis=1)
            values = np.take_along_axis(values, latest, axis=1)
        before = np.column_stack([np.full(len(values), np.nan), values[:, :-1]])
        rows, at = np.nonzero((values != before) & ~(np.isnan(values) & np.isnan(before)))
        known = _day_ends(np.array([day for day, _ in columns], np.int64))
        parts.append((rows, np.full(len(rows), code, np.int32), values[rows, at], known[at]))
    rows, codes, values, known = map(np.concatenate, zip(*parts, strict=True))
    return rows, list(series), {"symbol": codes, "value": values, "known": known}


def _has_only_revisions(sheet: Sheet, values: Floats, stated: Mask) -> bool:
    """ALFRED can also leave a cell empty where nothing changed. Then no value is ever repeated."""
    if (output_type := dig(sheet.grid.reply, "output_type")) is not None:
        return bool(output_type == _NEW_AND_REVISED)
    named = re.search(r"_3_Vintages|new.and.revised", sheet.grid.name or "", re.IGNORECASE)
    emptied = np.count_nonzero(stated[:, :-1] & ~stated[:, 1:])
    return bool(named or (emptied >= _MANY and not (values[:, 1:] == values[:, :-1]).any()))


def with_ends(rows: Rows, until: Ints, reply: Any) -> Rows:
    """`until` is each value's last day. One that ends with no successor was withdrawn on the next."""
    columns = rows.columns
    start, until = columns["known"] // DAY * DAY, np.where(until == NO_TIME, FOREVER, until)
    first, last = _window(reply) or (int(start.min()), int(until.max()))
    if first == last:  # a snapshot: the day is that of the request, not of any publication
        undated = {name: values for name, values in columns.items() if name != "known"}
        return replace(rows, columns=undated, known_at=int(_day_ends(np.array([last]))[0]))
    keys = list(zip(columns["symbol"].tolist(), columns["date"].tolist(), strict=True))
    ended = (until < min(last, times.day_of(times.now()))) & ~columns["withdrawn"]
    if reply is None:  # a table does not say that it has only initial releases, but nothing else looks like them
        is_initial = len(set(keys)) == len(keys) and np.count_nonzero(ended) > max(len(keys) / 2, 1)
    else:
        is_initial = dig(reply, "output_type") == _INITIAL_RELEASE
    if is_initial:
        return rows
    starts = set(zip(keys, start.tolist(), strict=True))
    ended &= np.array([(key, end + DAY) not in starts for key, end in zip(keys, until.tolist(), strict=True)], bool)
    for edge in _cut_edges(reply, len(rows)):
        same = columns["date"] == columns["date"][edge]
        ended &= ~(same & (start == start[same].max()))
    at = np.flatnonzero(ended)
    gone = {name: values[at] for name, values in columns.items()}
    gone |= {"value": np.full(len(at), np.nan), "withdrawn": ended[at], "known": _day_ends(until[at] + DAY)}
    return replace(rows, columns={name: np.insert(columns[name], at + 1, gone[name]) for name in columns})


def _window(reply: Any) -> tuple[int, int] | None:
    with suppress(ValueError):
        first, last = (np.datetime64(str(dig(reply, f"realtime_{end}"))) for end in ("start", "end"))
        return _counted(first), _counted(last)
    return None


def _cut_edges(reply: Any, count: int) -> list[int]:
    """The rows whose date may have later values on another page."""
    offset, total = _count(reply, "offset"), _count(reply, "count")
    edges = [0] if offset > 0 and dig(reply, "sort_order") == "desc" else []
    return [*edges, -1] if offset + count < total else edges


def _count(reply: Any, key: str) -> int:
    found = dig(reply, key)
    return found if isinstance(found, int) else 0


def _day_ends(days: Ints) -> Ints:
    return np.minimum(days + (DAY - 1), times.now())


def _counted(moment: np.datetime64) -> int:
    return int(moment.astype("M8[us]").astype(np.int64))
