"""Which revision each row of a reference delivery asserted. A repeat adds no revision, but it still counts.

The numbers that resolution needs are packed beside them, so that no read has to fetch a row for each revision.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import BigInteger, DateTime, Select, Table, TypeDecorator, bindparam, select, type_coerce

from pit import times
from pit.arrays import NO_INTS, Array, Columns, distinct, find, join, matches, take, where
from pit.ledger import blobs
from pit.ledger.commits import Writer
from pit.ledger.kinds import Kind
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import pack, unpack_many
from pit.ledger.rows import fetch_rows
from pit.reference.deliveries import Deliveries
from pit.times import NO_TIME

_STORED = ("revision", "content", "symbol", "line", "known", "day")
_IDS_PER_QUERY = 20_000


def put_assertions(writer: Writer, columns: Columns) -> bytes:
    """With the kind's packed numbers. `known` may be left out, and `day`: the date on which a row's symbol is meant."""
    if not len(columns["line"]):
        return b""
    return blobs.put_parts(writer, pack(dict.fromkeys(_STORED, np.full(len(columns["line"]), NO_TIME)) | columns))


@dataclass(frozen=True)
class _Asserted:
    """In the order of delivery, voided and refused ones too."""

    through: int
    rows: Columns

    @cached_property
    def by_symbol(self) -> tuple[Array, Array]:
        order = np.argsort(self.rows["symbol"], kind="stable")
        return order, self.rows["symbol"][order]


def _asserted(snapshot: Snapshot, deliveries: Deliveries, kind: Kind) -> _Asserted:
    last = deliveries.last_ids.get(kind.name, 0)

    def build(earlier: _Asserted | None) -> _Asserted:
        if earlier is None or earlier.through > last:
            earlier = _Asserted(0, dict.fromkeys((*_STORED, "delivery"), NO_INTS) | kind.packed_numbers(kind.no_facts))
        feeds = deliveries.of_kind(kind.name).values()
        ids = [each.after(earlier.through).having("has_assertions").ids for each in feeds]
        if not (new := deliveries.all.numbered(np.sort(np.concatenate([NO_INTS, *ids])))):
            return earlier
        columns, counts = unpack_many(list(blobs.get_parts(snapshot.mirror.database, new.stored("assertions"))))
        return _Asserted(last, join([earlier.rows, columns | {"delivery": new.ids.repeat(counts["line"])}]))

    return snapshot.mirror.derived(("assertions", kind.name), last, build)


def every_assertion(snapshot: Snapshot, deliveries: Deliveries, kind: Kind, symbols: Array | None = None) -> Columns:
    """Voided ones too, perhaps only of some symbols. `own_known` is the row's own time, if it had one."""
    asserted = _asserted(snapshot, deliveries, kind)
    rows = asserted.rows
    if symbols is not None:
        order, ordered = asserted.by_symbol
        at = order[matches(ordered, distinct(symbols))[0]]
        rows = rows if len(at) == len(order) else take(rows, np.sort(at) if len(symbols) > 1 else at)
    return rows | {"own_known": rows["known"], "known": deliveries.known(rows["delivery"], rows["known"])}


def live_assertions(
    snapshot: Snapshot,
    deliveries: Deliveries,
    kind: Kind,
    among: Array | list[int] | None = None,
    symbols: Array | None = None,
) -> Columns:
    """Perhaps only of some deliveries, given in order, or of some symbols."""
    rows = every_assertion(snapshot, deliveries, kind, symbols)
    counts = deliveries.terms["live"][rows["delivery"]]
    if among is not None:
        counts &= find(np.asarray(among, np.int64), rows["delivery"]) >= 0
    return where(rows, counts)


def revision_rows(snapshot: Snapshot, kind: Kind, revisions: Array) -> list[Any]:
    """The ledger's row for each."""
    if kind.small:
        held = snapshot.shared_rows(kind.table)
        return [held[number - 1] for number in revisions.tolist()]
    table, wanted = kind.table, distinct(revisions)
    found: dict[int, Any] = {}
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        query = select(table).where(_among(table, wanted[start : start + _IDS_PER_QUERY]))
        found |= {row.id: row for row in fetch_rows(snapshot.mirror.database, table, query)}
    return list(map(found.__getitem__, revisions.tolist()))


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
    columns = [
        type_coerce(each, _Moment).label(each.name) if each.info.get("form") in ("day", "moment") else each
        for each in table.columns
    ]
    return select(*columns).where(_among(table, distinct(revisions))).order_by(table.c.id)


def _among(table: Table, ids: Array) -> Any:
    return table.c.id.in_(bindparam("ids", ids.tolist(), expanding=True, literal_execute=True, unique=True))
