"""`store.changes`: what some commits changed, of every kind, and why."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pit import results
from pit.arrays import Array
from pit.changes.bars import bar_changes
from pit.changes.facts import declaration_changes, fact_changes
from pit.changes.members import list_changes
from pit.changes.rows import SCHEMA, Scope
from pit.errors import InputError, not_found
from pit.ledger.commits import Ledger
from pit.reference import pins
from pit.reference.declarations import text
from pit.reference.kinds import KINDS
from pit.reference.pins import Pin
from pit.reference.records_query import listed


def changes(
    ledger: Ledger,
    since: Pin | None,
    until: Pin | None,
    kind: str | None,
    source: str | None,
    symbols: str | Iterable[str] | None,
) -> pd.DataFrame:
    viewpoint = pins.at_commit(ledger, pins.find_commit(ledger, until).number)
    knowledge, last = viewpoint.knowledge, viewpoint.commit.number
    first = pins.start_of_changes(ledger, since, last)
    if first > last:
        raise InputError(f"since={str(since)!r} is commit {first}, which is after until, commit {last}. Swap them.")
    if kind not in (None, "bars", *KINDS):
        raise not_found("kind", str(kind), ["bars", *KINDS], f"There are bars, {', '.join(KINDS)}.")
    sources = {name.source for name in knowledge.deliveries.feeds}
    if source is not None and text(source, "source") not in sources:
        raise not_found("source", str(source), sources)
    ids = None if symbols is None else _ids(knowledge.identity.names.texts, listed(symbols, "symbol"))
    tables = [SCHEMA.empty_table()]
    for name in sorted(knowledge.deliveries.feeds):
        own = knowledge.deliveries.of_feed(name).since(first).having("live")
        if own and kind in (None, name.kind) and source in (None, name.source):
            scope = Scope(knowledge, knowledge.feed(name), list(own), ids)
            tables += bar_changes(scope) if name.kind == "bars" else fact_changes(scope, KINDS[name.kind])
            tables += list_changes(scope) if name.kind == "members" else []
    if kind in (None, "declarations") and source is None and ids is None:
        tables.append(declaration_changes(knowledge, first))
    table = pa.concat_tables(tables)
    table = table.take(pc.sort_indices(table, [("commit", "ascending"), ("delivery", "ascending")]))
    return results.to_frame(table.replace_schema_metadata({"ref": viewpoint.ref}))


def _ids(names: Array, wanted: list[str]) -> Array:
    if unknown := set(wanted).difference(names):
        raise not_found("symbol or series", min(unknown), names)
    return np.flatnonzero(np.isin(names, np.array(wanted, object)))
