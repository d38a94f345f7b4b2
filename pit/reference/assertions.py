"""Which revision each row of a reference delivery asserted. A repeat adds no revision, but it still counts.

The numbers that resolution needs are packed beside them, so that no read has to fetch a row for each revision.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import BigInteger, DateTime, Select, Table, TypeDecorator, bindparam, select, type_coerce

from pit import times
from pit.arrays import NO_INTS, Array, Columns, join, where
from pit.ledger import blobs
from pit.ledger.commits import Writer
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import pack, unpack
from pit.ledger.revisions import Fact, Kind
from pit.reference.deliveries import Deliveries
from pit.times import NO_TIME

_STORED = ("revision", "symbol", "line", "known", "day")
_TIME_COLUMNS = ("valid_from", "valid_to", "ex_date", "known_at")


def put_assertions(writer: Writer, kind: Kind, facts: Sequence[Fact], columns: Columns) -> bytes:
    """`known` and `day` may be left out."""
    absent = np.full(len(facts), NO_TIME)
    return blobs.put_parts(writer, pack({name: columns.get(name, absent) for name in _STORED} | _numbers(kind, facts)))


def _numbers(kind: Kind, facts: Sequence[Fact]) -> Columns:
    return {name: np.array(list(map(read, facts)), dtype) for name, (read, dtype) in kind.numbers.items()}


def _every_assertion(snapshot: Snapshot, deliveries: Deliveries, kind: Kind) -> Columns:
    """In the order of delivery, voided and refused ones too."""
    last = deliveries.last_ids.get(kind.name, 0)

    def build(earlier: tuple[int, Columns] | None) -> tuple[int, Columns]:
        if earlier is None or earlier[0] > last:
            earlier = 0, dict.fromkeys((*_STORED, "delivery"), NO_INTS) | _numbers(kind, [])
        rows = [d.row for d in deliveries.all[earlier[0] : last] if d.row.kind == kind.name and d.row.assertions]
        contents = blobs.get_parts(snapshot.mirror.database, [row.assertions for row in rows])
        parts = [
            columns | {"delivery": np.full(len(columns["line"]), row.id)}
            for row, columns in zip(rows, map(unpack, contents), strict=True)
        ]
        return last, join([earlier[1], *parts])

    return snapshot.mirror.derived(("assertions", kind.name), last, build)[1]


def live_assertions(
    snapshot: Snapshot, deliveries: Deliveries, kind: Kind, among: list[int] | None = None, symbols: Array | None = None
) -> Columns:
    """Perhaps only of some deliveries, or some symbols. `own_known` is the row's own time, if it had one."""
    columns, counts = _every_assertion(snapshot, deliveries, kind), deliveries.terms["live"]
    if symbols is not None:
        columns = where(columns, np.isin(columns["symbol"], symbols))
    if among is not None:
        counts = counts & np.isin(np.arange(len(counts)), among)
    columns = where(columns, counts[columns["delivery"]])
    return columns | {"own_known": columns["known"], "known": deliveries.known(columns["delivery"], columns["known"])}


class _Moment(TypeDecorator[Any]):
    """Microseconds in the table; dates and times to whoever runs or narrows the query."""

    impl = BigInteger
    cache_ok = True
    python_type = DateTime().python_type

    def process_bind_param(self, value: Any, dialect: Any) -> int | None:
        return value if value is None or isinstance(value, int) else times.instant(value, "time")[0]

    def process_result_value(self, value: Any, dialect: Any) -> Any:
        return None if value is None else times.to_datetime(value)


def select_revisions(table: Table, revisions: Array) -> Select[Any]:
    """Resolution happens once, in NumPy; the query names the rows that it chose."""
    columns = [type_coerce(c, _Moment).label(c.name) if c.name in _TIME_COLUMNS else c for c in table.columns]
    ids: Any = bindparam("ids", sorted(set(revisions.tolist())), expanding=True, literal_execute=True, unique=True)
    return select(*columns).where(table.c.id.in_(ids)).order_by(table.c.id)
