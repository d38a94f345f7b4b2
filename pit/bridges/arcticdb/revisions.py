"""Frames of bars and of their revisions, with no I/O. Times are numbers, as in `pit.times`.

Bars have a symbol, a time and fields. Revisions add `withdrawn`, `known_at` and the `arcticdb_version` that made them.
"""

import numpy as np
import pandas as pd

from pit.arrays import NO_INTS, Array, equal
from pit.reference.calendars import Calendar
from pit.times import FOREVER

KEY = ["symbol", "time"]
_NOT_FIELDS = {*KEY, "withdrawn", "known_at", "arcticdb_version"}
NO_BARS = pd.DataFrame({"symbol": np.empty(0, object), "time": NO_INTS})
NO_REVISIONS = NO_BARS.assign(withdrawn=False, known_at=0, arcticdb_version="")


def fields_of(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in _NOT_FIELDS]


def joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([part for part in parts if len(part)] or [NO_REVISIONS], ignore_index=True)


def differences(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The bars that are new or changed, and withdrawals of those that have gone."""
    if not len(old):
        return new.assign(withdrawn=False)
    at = pd.MultiIndex.from_frame(old[KEY]).get_indexer(pd.MultiIndex.from_frame(new[KEY]))
    fields = list({*fields_of(old), *fields_of(new)})
    was, now = (rows.reindex(columns=fields).to_numpy(float) for rows in (old, new))
    changed = (at < 0) | ~equal(was[at], now).all(axis=1)
    gone = ~np.isin(np.arange(len(old)), at)
    return joined([new[changed].assign(withdrawn=False), old.loc[gone, KEY].assign(withdrawn=True)])


def standing(revisions: pd.DataFrame, field: str | None) -> pd.DataFrame:
    """The bars that they leave; with a field, only that."""
    last = revisions.sort_values("known_at", kind="stable").drop_duplicates(KEY, keep="last")
    bars = last.loc[~last["withdrawn"], [*KEY, *fields_of(last)]]
    return bars if field is None else bars.reindex(columns=[*KEY, field]).dropna()


def whole_bars(by_field: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each field has revisions of its own. A bar is revised when any is, and withdrawn when all are."""
    parts = [rows.reindex(columns=[*NO_REVISIONS.columns, field]) for field, rows in by_field.items()]
    origin = np.arange(len(parts)).repeat([len(part) for part in parts])
    rows = joined(parts).reindex(columns=[*NO_REVISIONS.columns, *by_field])
    rows = rows.sort_values([*KEY, "known_at"], kind="stable")
    origin, places = origin[rows.index], np.arange(len(rows))
    first = np.maximum.accumulate(np.where(rows.duplicated(KEY), 0, places))
    for at, field in enumerate(by_field):
        latest = np.maximum.accumulate(np.where(origin == at, places, -1))
        rows[field] = np.where(latest >= first, rows[field].to_numpy(float)[latest], np.nan)
    return rows.assign(withdrawn=rows[list(by_field)].isna().all(axis=1))


def with_confirmations(revisions: pd.DataFrame, versions: pd.Series, calendar: Calendar, length: int) -> pd.DataFrame:
    """A bar written before its close is never served. If it stays, the first version after the close delivers it.

    `versions` has their names, by time.
    """
    rows = revisions.drop_duplicates([*KEY, "known_at"], keep="last").sort_values([*KEY, "known_at"], kind="stable")
    known: Array = rows["known_at"].to_numpy()
    closes = calendar.closes(rows["time"].to_numpy(), length)
    at = versions.index.searchsorted(closes)
    confirmed = np.append(versions.index, FOREVER)[at]
    replaced = np.where(rows.duplicated(KEY, keep="last"), np.roll(known, -1), FOREVER)
    stays = (known < closes) & (confirmed < replaced) & ~rows["withdrawn"].to_numpy(bool)
    return joined(
        [rows, rows[stays].assign(known_at=confirmed[stays], arcticdb_version=versions.to_numpy()[at[stays]])]
    )
