"""`store.audit.diff`: where two views' answers differ, and why."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, showing
from pit.arrays import Array, firsts, lasts
from pit.audit.diff import values
from pit.audit.diff.causes import Blame
from pit.audit.diff.everything import every_pair
from pit.audit.diff.sides import Ask, Side
from pit.reference.deliveries import FeedName
from pit.view import View

_FEED = ("kind", "source", "name")
_CAUSE = {"cause": "text", "detail": "text", "delivery": "int"}
_CAUSES = {
    "symbol": "text",
    "cause": "text",
    "rows": "int",
    "first": "moment",
    "last": "moment",
    "largest": "float",
    "delivery": "int",
    "detail": "text",
}
_VALUES = values.SCHEMA.append(pa.field("cause", pa.string())).append(pa.field("delivery", pa.int32()))


@dataclass(frozen=True, repr=False)
class Diff(results.Result):
    """`to_pandas()` has a row for each symbol and cause. It is true if anything differs."""

    old: str  # the views' refs
    new: str
    _causes: pa.Table
    _values: pa.Table

    def to_arrow(self) -> pa.Table:
        return self._causes

    @property
    def values(self) -> pd.DataFrame:
        """Each value that differs, with its cause."""
        return results.to_frame(self._values)

    def __bool__(self) -> bool:
        return len(self._causes) > 0

    def __repr__(self) -> str:
        shown = showing.lines(self.to_pandas()) if self else "Nothing differs."
        return f"From {self.old} to {self.new}\n{shown}"


class _Compared(NamedTuple):
    causes: pa.Table
    values: pa.Table


_SAME = _Compared(results.table_of(_CAUSES, ()), _VALUES.empty_table())


def diff(old: View, new: View, ask: Ask | None) -> Diff:
    compared = _whole_store(old, new) if ask is None else _one_question(Side("old", old, ask), Side("new", new, ask))
    refs = {"old": old.ref, "ref": new.ref}
    return Diff(old.ref, new.ref, *(each.replace_schema_metadata(refs) for each in compared))


def _one_question(old: Side, new: Side) -> _Compared:
    if old.error is not None and new.error is not None:
        raise new.error
    return _compared(old, new)


def _whole_store(old: View, new: View) -> _Compared:
    parts = {FeedName("", "", ""): [_SAME]}
    for feed, *sides in every_pair(old, new):
        parts.setdefault(feed, []).append(_compared(*sides))

    def joined(name: str) -> pa.Table:
        by_feed = {feed: pa.concat_tables([getattr(each, name) for each in own]) for feed, own in parts.items()}
        return pa.concat_tables([_of_feed(table.sort_by("symbol"), feed) for feed, table in by_feed.items()])

    return _Compared(joined("causes"), joined("values"))


def _of_feed(table: pa.Table, feed: FeedName) -> pa.Table:
    for at, (name, value) in enumerate(zip(_FEED, feed, strict=True)):
        table = table.add_column(at, name, pa.repeat(pa.scalar(value or None, pa.string()), len(table)))
    return table


def _compared(old: Side, new: Side) -> _Compared:
    if old.refused != new.refused:
        return _refusal(old, new) if old.refused else _refusal(new, old)
    old.take_names_of(new)
    tables = [each.table for each in (old, new) if each.table is not None]
    if not tables or (len(tables) == 2 and tables[0].equals(tables[1])):
        return _SAME
    found = values.differences(*(tables[0][:0] if each.table is None else each.table for each in (old, new)))
    if not len(found.values):
        return _SAME
    blame = Blame(old, new, found)
    causes = results.table_of(_CAUSE, blame.causes)
    each_value = causes.select(["cause", "delivery"]).take(blame.of_row[found.row_of_value])
    explained = pa.table([*found.values.columns, *each_value.columns], schema=_VALUES)
    return _Compared(_summary(found, blame.of_row, causes), explained)


def _refusal(side: Side, other: Side) -> _Compared:
    symbol = other.chosen.labels[0] if other.chosen and len(other.chosen.labels) == 1 else None
    row = {"symbol": symbol, "cause": "refusal", "detail": f"the {side.name} view cannot answer: {side.error}"}
    return _SAME._replace(causes=results.table_of(_CAUSES, [[row.get(name) for name in _CAUSES]]))


def _summary(found: values.Differences, cause_of_row: Array, causes: pa.Table) -> pa.Table:
    """`largest` is the greatest change of a value, as a share of the old one."""
    old, new = (found.values[side].to_numpy() for side in ("old", "new"))
    change = np.full(len(cause_of_row), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        np.fmax.at(change, found.row_of_value, np.where(old == 0, np.nan, np.abs(new / old - 1)))
    order = np.lexsort((cause_of_row, found.rows["symbol"]))
    symbol, cause, time = found.rows["symbol"][order], cause_of_row[order], found.rows["time"][order]
    starts, ends = np.flatnonzero(firsts(symbol, cause)), np.flatnonzero(lasts(symbol, cause))
    columns = {
        "symbol": results.texts([each or None for each in found.symbols.tolist()]).take(symbol[starts]),
        "rows": results.numbers(ends - starts + 1),
        "first": results.moments(time[starts]),
        "last": results.moments(time[ends]),
        "largest": results.typed("float", np.fmax.reduceat(change[order], starts)),
        **{name: causes[name].take(cause[starts]) for name in _CAUSE},
    }
    return pa.table(columns).select(list(_CAUSES))
