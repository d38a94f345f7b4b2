"""The rows of a report of changes, whatever their kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import Array, Columns, distinct, matches
from pit.reference.covering import in_parts
from pit.reference.deliveries import Delivery, spans_of
from pit.reference.feeds import Feed
from pit.reference.knowledge import Knowledge
from pit.times import DAWN, DAY, FOREVER, NO_TIME

SCHEMA = pa.schema(
    {
        "commit": pa.int64(),
        **dict.fromkeys(("kind", "source", "name", "symbol"), pa.string()),
        "time": results.MOMENT,
        **dict.fromkeys(("field", "change"), pa.string()),
        **dict.fromkeys(("old", "new"), pa.float64()),
        **dict.fromkeys(("old_text", "new_text"), pa.string()),
        "known_at": results.MOMENT,
        **dict.fromkeys(("delivery", "line", "old_delivery"), pa.int32()),
    }
)


def table(size: int, **columns: Any) -> pa.Table:
    """A column may be one value for all rows, or be left out. Among whole numbers, 0 is none."""
    arrays = []
    for field in SCHEMA:
        values = columns.get(field.name)
        if values is None or isinstance(values, str):
            arrays.append(pa.repeat(pa.scalar(values or None, field.type), size))
        elif field.type == results.MOMENT:
            arrays.append(results.moments(values))
        elif isinstance(values, pa.Array):
            arrays.append(values)
        else:
            none = np.equal(values, 0) if field.type == pa.int32() else None
            arrays.append(pa.array(values, field.type, mask=none, from_pandas=True))
    return pa.Table.from_arrays(arrays, schema=SCHEMA)


@dataclass(frozen=True)
class Scope:
    """The deliveries of one feed that are reported on, and perhaps only some symbols of them."""

    knowledge: Knowledge
    feed: Feed
    deliveries: list[Delivery]
    symbols: Array | None

    def wanted(self, symbols: Array) -> Array:
        return np.ones(len(symbols), bool) if self.symbols is None else np.isin(symbols, self.symbols)

    def table(self, rows: Columns, **columns: Any) -> pa.Table:
        """Of rows that have their symbol, time, known, delivery and line."""
        names, codes = np.unique(rows["symbol"], return_inverse=True)
        commits = np.zeros(self.deliveries[-1].id + 1, np.int64)
        commits[[each.id for each in self.deliveries]] = [each.row.commit for each in self.deliveries]
        origin = {"commit": commits[rows["delivery"]], "known_at": rows["known"], "time": rows["time"]}
        origin |= {name: rows[name] for name in ("delivery", "line")}
        symbols = results.texts(self.knowledge.identity.names.texts[names]).take(codes)
        kind, source, name = self.feed.name
        return table(len(codes), kind=kind, source=source, name=name, symbol=symbols, **origin | columns)

    def late(self, rows: Columns, weekdays: int | None, in_order: bool) -> Array:
        """Which first values came late to a series that an earlier commit began: over so many weekdays after their
        date, or, if the series comes `in_order`, after a later one."""
        reached, held = np.full(self.knowledge.identity.size, NO_TIME), np.full(len(rows["time"]), NO_TIME)
        order = np.argsort(rows["delivery"], kind="stable")
        ordered, live = rows["delivery"][order], self.feed.live
        commits, done = live.column("commit"), 0
        for commit in distinct(commits[np.isin(live.ids, ordered)]).tolist():
            start, end = commits.searchsorted([commit, commit + 1]).tolist()
            before, done = live[done:start], start
            before = before.where(before.column("rows") > 0) if self.feed.name.kind == "bars" else before
            for part in in_parts(before, self.knowledge.identity):
                symbols, _, last = spans_of(part)[0]
                np.maximum.at(reached, symbols, np.where(last == FOREVER, DAWN, last))
            own = order[matches(ordered, live.ids[start:end])[0]]
            held[own] = reached[rows["symbol"][own]]
        due = rows["time"] // DAY * DAY
        for _ in range(weekdays or 0):
            due = times.next_weekdays(due)
        overdue = (held != NO_TIME) & (rows["known"] >= due + DAY) & (weekdays is not None)
        late: Array = overdue | ((rows["time"] < held) & in_order)
        return late
