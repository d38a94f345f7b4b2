"""Every row ever delivered, as tables for auditors. These read the ledger, not the index, and resolve nothing."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import select

from pit import results
from pit.arrays import NO_INTS, Array, distinct, take
from pit.ledger.kinds import Kind
from pit.reference import history
from pit.reference.assertions import every_assertion, revision_rows
from pit.reference.kept import recorded_at
from pit.reference.kinds import KINDS, LOGS
from pit.reference.knowledge import Knowledge
from pit.reference.viewpoint import Viewpoint
from pit.sql.delivered import delivered_bars, origins_of, with_implied
from pit.sql.table import ROWS_AT_ONCE, Table, Tables, built_by
from pit.times import DAWN


def revision_tables(viewpoint: Viewpoint, listings: Mapping[str, Callable[[Viewpoint], pd.DataFrame]]) -> Tables:
    knowledge = viewpoint.knowledge
    delivered = {name: kind for name, kind in sorted(KINDS.items()) if name != "declarations"}
    return {
        "bars": partial(delivered_bars, knowledge),
        **{name: partial(_facts, knowledge, kind) for name, kind in delivered.items()},
        "declarations": partial(_logged, knowledge, KINDS["declarations"]),
        **{kind.name.replace(" ", "_"): partial(_logged, knowledge, kind) for kind in LOGS},
        **{name: partial(_listed, viewpoint, listing) for name, listing in listings.items()},
    }


def _listed(viewpoint: Viewpoint, listing: Callable[[Viewpoint], pd.DataFrame]) -> Table:
    rows = pa.Table.from_pandas(listing(viewpoint), preserve_index=False)
    return built_by(lambda at: [rows if len(at) else rows[:0]])


def _fields(kind: Kind, ledger: list[Any]) -> dict[str, Any]:
    return {name: results.typed(form, [getattr(row, name) for row in ledger]) for name, (form, _) in kind.forms.items()}


def _chain(ledger: list[Any]) -> dict[str, Any]:
    return {
        "revision": results.counts([row.revision for row in ledger]),
        "hash": results.texts([row.hash.hex() for row in ledger]),
    }


def _facts(knowledge: Knowledge, kind: Kind) -> Table:
    def build(at: Array) -> Iterator[pa.Table]:
        every = every_assertion(knowledge.snapshot, knowledge.deliveries, kind, None if len(at) else NO_INTS)
        every = history.as_delivered(every, knowledge.deliveries)
        if knowledge.deliveries.complete(kind.name) and kind.time in kind.key:
            every = with_implied(every, lambda rows: history.live(rows, knowledge, kind, tied=False))
        for start in range(0, max(1, len(every["line"])), ROWS_AT_ONCE):
            rows = take(every, slice(start, start + ROWS_AT_ONCE))
            revisions = distinct(rows["revision"])
            ledger, at = revision_rows(knowledge.snapshot, kind, revisions), revisions.searchsorted(rows["revision"])
            made = {name: each.take(at) for name, each in (_fields(kind, ledger) | _chain(ledger)).items()}
            implied = (rows["withdrawn"] != 0) & (rows["line"] == 0)
            if implied.any():
                made |= {name: results.blanked(made[name], implied) for name in (*kind.told, "revision", "hash")}
                made["withdrawn"] = results.flags(rows["withdrawn"] != 0)
            if kind.name == "members":  # a list's date is not in its rows
                made["effective"] = results.dates(np.where(rows["listed"], rows["day"], DAWN))
            yield pa.table(made | origins_of(knowledge, rows))

    return built_by(build)


def _logged(knowledge: Knowledge, kind: Kind) -> Table:
    """What curators and checks wrote, which came in no delivery."""

    def build(at: Array) -> Iterator[pa.Table]:
        snapshot, table = knowledge.snapshot, kind.table
        query = select(table).where(table.c.commit <= snapshot.commit).order_by(table.c.id)
        ledger = snapshot.mirror.database.fetch(query) if len(at) else []
        commits = [row.commit for row in ledger]
        recorded = recorded_at(knowledge, commits)
        when = {"recorded_at": results.moments(map(recorded.get, commits)), "commit": results.counts(commits)}
        yield pa.table(
            {"id": results.counts([row.id for row in ledger])} | _fields(kind, ledger) | _chain(ledger) | when
        )

    return built_by(build)
