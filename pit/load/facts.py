"""Recording a delivery of reference data, of any kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pit.arrays import Array, firsts, group_numbers, join, run_starts, take
from pit.ledger import revisions, schema
from pit.ledger.kinds import Kind
from pit.load.intake import Arrival, Intake
from pit.reference.assertions import put_assertions
from pit.reference.comparing import compared
from pit.reference.deliveries import Spans
from pit.reference.history import NOTHING, Record
from pit.reference.knowledge import Knowledge
from pit.times import NO_TIME

_ROWS_AT_ONCE = 1000  # with many more, their objects live long enough to set off full garbage collections


def records(arrival: Arrival, renamed: Mapping[str, str], subject: str = "symbol") -> list[dict[str, Any]]:
    """The rows, with their subject and those of the named columns that they have a value in."""
    rows = arrival.rows
    found: list[dict[str, Any]] = [{subject: rows.symbols[code]} for code in rows.columns["symbol"].tolist()]
    for old, new in renamed.items():
        if (values := rows.columns.get(old)) is not None:
            given = values != (NO_TIME if values.dtype.kind == "i" else None)
            given &= values == values
            for at, value in zip(given.nonzero()[0].tolist(), values[given].tolist(), strict=True):
                found[at][new] = value
    return found


def fields_of(arrival: Arrival, kind: Kind) -> list[dict[str, Any]]:
    """`records`, where the columns are named as the kind's fields."""
    return records(arrival, {name: name for name in kind.forms if name != "symbol"}, kind.subject)


def load_records(intake: Intake, kind: Record, arrival: Arrival, values: list[dict[str, Any]] | None = None) -> None:
    """All that a plain kind needs."""
    values = fields_of(arrival, kind) if values is None else values
    days = arrival.rows.columns.get(kind.time or "", np.full(len(values), NO_TIME))
    symbols = intake.register(arrival, np.where(days == NO_TIME, arrival.known_at, days), kind.names)
    record_facts(intake, kind, arrival, values, symbols)


def record_facts(
    intake: Intake,
    kind: Kind,
    arrival: Arrival,
    values: list[dict[str, Any]],
    symbols: tuple[Array, Spans],
    days: Array | None = None,
    **columns: Any,
) -> None:
    writer, known, parts = intake.writer, arrival.known(), []
    delivery, batches = writer.next_id(schema.delivery), _batches(arrival, kind)
    for rows in batches:
        some = [values[at] for at in rows.tolist()]
        facts = kind.facts(some, lambda at: arrival.place(rows[at]), source=intake.feed.source)  # noqa: B023
        parts.append(revisions.append(writer, kind, facts, known[rows].tolist(), delivery) | kind.packed_numbers(facts))
    asserted = take(join(parts), np.argsort(np.concatenate(batches)))
    asserted |= {name: arrival.rows.columns[name] for name in ("line", "known") if name in arrival.rows.columns}
    asserted |= {"symbol": symbols[0][arrival.rows.columns["symbol"]]} | ({} if days is None else {"day": days})
    intake.record(arrival, symbols[1], assertions=put_assertions(writer, asserted), **columns)


def _batches(arrival: Arrival, kind: Kind) -> list[Array]:
    """The rows, a few at once. A key's are together and in order, so that no batch fetches what another wrote."""
    columns = arrival.rows.columns
    if len(arrival.rows) <= _ROWS_AT_ONCE:
        return [np.arange(len(arrival.rows))]
    groups = group_numbers(*(columns[name] for name in ("symbol", *kind.found_by[1:]) if name in columns))
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(firsts(run_starts(firsts(groups[order])) // _ROWS_AT_ONCE))[1:])


def count_facts(intake: Intake, kind: Kind) -> None:
    """For the receipt, once all of a call's deliveries are recorded."""
    knowledge = Knowledge(intake.writer.snapshot())
    new, old, duplicates = compared(knowledge, kind, [knowledge.deliveries[number] for number in intake.recorded])
    stated, changed, first = new["line"] > 0, new["content"] != old["content"], ~old["found"]
    counts = {
        "new": changed & first,
        "revised": changed & ~first & stated,
        "unchanged": ~changed & stated,
        "withdrawn": changed & (new["content"] == NOTHING),
        "omitted": changed & ~stated,
    }
    intake.counts.update({name: int(rows.sum()) for name, rows in counts.items()}, duplicates=duplicates)
