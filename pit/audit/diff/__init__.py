"""`store.audit.diff`: where two views' answers differ, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, showing
from pit.arrays import firsts, lasts
from pit.audit.diff import values
from pit.audit.diff.causes import Blame
from pit.audit.diff.everything import every_pair
from pit.audit.diff.sides import Ask, Side
from pit.reference.deliveries import FeedName
from pit.view import View

_FEED = ("kind", "source", "name")
_CAUSES = {"symbol": "text", "cause": "text", "rows": "int", "first": "moment", "last": "moment"} | {
    **{"largest": "float", "delivery": "int", "detail": "text"}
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


def diff(old: View, new: View, ask: Ask | None) -> Diff:
    causes, cells = [results.table_of(_CAUSES, ())], [_VALUES.empty_table()]
    if ask is None:
        causes, cells = ([_of_feed(parts[0], FeedName("", "", ""))] for parts in (causes, cells))
        for feed, *sides in every_pair(old, new):
            for parts, table in zip((causes, cells), _compared(*sides), strict=False):
                parts.append(_of_feed(table, feed))
    else:
        one, other = Side("old", old, ask), Side("new", new, ask)
        if one.error is not None and other.error is not None:
            raise other.error
        for parts, table in zip((causes, cells), _compared(one, other), strict=False):
            parts.append(table)
    refs = {"old": old.ref, "ref": new.ref}
    return Diff(old.ref, new.ref, *(pa.concat_tables(each).replace_schema_metadata(refs) for each in (causes, cells)))


def _of_feed(table: pa.Table, feed: FeedName) -> pa.Table:
    for at, (name, value) in enumerate(zip(_FEED, feed, strict=True)):
        table = table.add_column(at, name, pa.repeat(pa.scalar(value or None, pa.string()), len(table)))
    return table


def _compared(old: Side, new: Side) -> Iterator[pa.Table]:
    """The causes, and then the values; or nothing."""
    if old.refused != new.refused:
        side, other = (old, new) if old.refused else (new, old)
        symbol = other.chosen.labels[0] if other.chosen and len(other.chosen.labels) == 1 else None
        detail = f"the {side.name} view cannot answer: {side.error}"
        yield results.table_of(_CAUSES, [(symbol, "refusal", None, None, None, None, None, detail)])
        return
    old.take_names_of(new)
    tables = [each.table for each in (old, new) if each.table is not None]
    if not tables or (len(tables) == 2 and tables[0].equals(tables[1])):
        return
    found = values.differences(*(tables[0][:0] if each.table is None else each.table for each in (old, new)))
    if len(found.values):
        blame = Blame(old, new, found)
        words, _, deliveries = zip(*blame.causes, strict=True)
        yield results.table_of(_CAUSES, _summary(found, blame))
        cause = blame.of_row[found.row_of_value]
        yield found.values.append_column("cause", results.texts(words).take(cause)).append_column(
            "delivery", results.numbers(deliveries).take(cause)
        )


def _summary(found: values.Differences, blame: Blame) -> Iterator[tuple[Any, ...]]:
    """`largest` is the greatest change of a value, as a share of the old one."""
    rows, causes = found.rows, list(blame.causes)
    old, new = (found.values[side].to_numpy() for side in ("old", "new"))
    change = np.full(len(blame.of_row), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        np.fmax.at(change, found.row_of_value, np.where(old == 0, np.nan, np.abs(new / old - 1)))
    order = np.lexsort((blame.of_row, rows["symbol"]))
    keys = rows["symbol"][order], blame.of_row[order]
    starts, ends = np.flatnonzero(firsts(*keys)), np.flatnonzero(lasts(*keys))
    for start, end, largest in zip(starts, ends, np.fmax.reduceat(change[order], starts), strict=True):
        cause, detail, delivery = causes[keys[1][start]]
        span = rows["time"][order[start]], rows["time"][order[end]]
        yield found.symbols[keys[0][start]] or None, cause, end - start + 1, *span, largest, delivery or None, detail
