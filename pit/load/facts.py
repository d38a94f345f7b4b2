"""Recording a delivery of reference data, of any kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pit.arrays import Array, grown
from pit.ledger import revisions, schema
from pit.load.intake import Arrival, Intake
from pit.reference.assertions import live_assertions, put_assertions
from pit.reference.deliveries import Spans, read_deliveries
from pit.times import NO_TIME


def records(arrival: Arrival, renamed: Mapping[str, str]) -> list[dict[str, Any]]:
    """The rows, with their symbol and those of the named columns that they have a value in."""
    rows = arrival.rows
    columns = {"symbol": np.array(rows.symbols, object)[rows.columns["symbol"]].tolist()}
    columns |= {new: rows.columns[old].tolist() for old, new in renamed.items() if old in rows.columns}
    return [
        {
            name: value
            for name, value in zip(columns, values, strict=True)
            if value == value and value not in (None, NO_TIME)
        }
        for values in zip(*columns.values(), strict=True)
    ]


class Facts:
    def __init__(self, intake: Intake, kind: revisions.Kind) -> None:
        self._intake, self._kind = intake, kind
        snapshot = intake.writer.snapshot()
        numbers = revisions.keys(snapshot, kind).number
        asserted = live_assertions(snapshot, read_deliveries(snapshot), kind)["revision"]
        # By key: the revision last asserted. A voided delivery's rows are new again.
        self._standing = np.zeros(len(numbers), np.int64)
        self._standing[numbers[asserted]] = asserted

    def record(
        self,
        arrival: Arrival,
        values: list[dict[str, Any]],
        symbols: tuple[Array, Spans],
        days: Array | None = None,
        **columns: Any,
    ) -> None:
        intake, kind, writer = self._intake, self._kind, self._intake.writer
        source = {"source": intake.feed.source}
        facts = [kind.fact(arrival.place(at), row | source) for at, row in enumerate(values)]
        known = arrival.known()
        ids = revisions.append(writer, kind, facts, known.tolist(), writer.next_id(schema.delivery))
        own = {name: arrival.rows.columns[name] for name in ("line", "known") if name in arrival.rows.columns}
        asserted = own | {"revision": ids, "symbol": symbols[0][arrival.rows.columns["symbol"]]}
        asserted |= {} if days is None else {"day": days}
        intake.record(arrival, symbols[1], assertions=put_assertions(writer, kind, facts, asserted), **columns)
        self._count(ids, known if days is None else known + days)

    def _count(self, ids: Array, occasions: Array) -> None:
        snapshot = self._intake.writer.snapshot()
        table, numbers = snapshot.shared_rows(self._kind.table), revisions.keys(snapshot, self._kind).number[ids]
        last = dict(zip(zip(numbers.tolist(), occasions.tolist(), strict=True), ids.tolist(), strict=True))
        counts, self._standing = self._intake.counts, grown(self._standing, len(table) + 1, 0)
        counts["duplicates"] += len(ids) - len(last)
        for (key, _), revision in last.items():
            before, self._standing[key] = self._standing[key], revision
            same = before and table[before - 1].content_hash == table[revision - 1].content_hash
            counts["new" if not before else "unchanged" if same else "revised"] += 1
