"""What a bundle is about: a query's answer, or one bar's trace."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit.arrays import Columns, where
from pit.audit.lineage import PARTS
from pit.audit.lineage.declared import bearing_on, declarations_frame
from pit.audit.lineage.footing import Footing
from pit.audit.trace import Trace
from pit.errors import InputError
from pit.reference.viewpoint import Viewpoint
from pit.results import Query


@dataclass(frozen=True)
class Subject:
    title: str
    viewpoint: Viewpoint
    result: pa.Table
    tables: dict[str, pd.DataFrame]  # for the report
    claims: Columns  # the `delivery` and `line` of each row behind it, and a bar's `symbol` and `time` as stored
    deliveries: set[int]
    declarations: list[int]  # ids
    operations: list[int]  # numbers


def subject_of(what: Any) -> Subject:
    if isinstance(what, Trace):
        return _of_trace(what)
    if not isinstance(what, Query):
        raise InputError(
            f"A {type(what).__name__} has no evidence. Give a query, as in view.bars('AAPL').last(5), or a bar's trace."
        )
    lineage = what.lineage()
    rows = lineage.footing.rows
    claims = {name: rows[name] for name in ("delivery", "line", "symbol")} | {"time": rows["stamp"]}
    return Subject(
        what.described(),
        lineage.footing.viewpoint,
        what.quiet_table(),
        {name: getattr(lineage, name) for name in PARTS if name != "assumed"},
        where(claims, claims["line"] > 0),
        {each.id for each in lineage.used},
        [row.id for row, _ in lineage.declared],
        list(lineage.footing.operations),
    )


def _of_trace(trace: Trace) -> Subject:
    delivered, actions = trace.deliveries, trace.actions
    bars = where(trace.places, trace.places["line"] > 0)
    beside = {name: actions[name].to_numpy(np.int64) for name in ("delivery", "line")}
    claims = {name: np.append(values, beside.get(name, beside["line"] * 0)) for name, values in bars.items()}
    knowledge = trace.viewpoint.knowledge
    used = [knowledge.deliveries[number] for number in sorted({*delivered["delivery"], *actions["delivery"]})]
    footing = Footing(trace.viewpoint)
    footing.datasets |= {feed: {trace.instrument} for feed in trace.feeds}
    declared = list(bearing_on(footing, used))
    tables = {"actions": actions, "checks": trace.checks, "operations": trace.operations}
    return Subject(
        f"The bar of {trace.symbol} at {trace.time}",
        trace.viewpoint,
        pa.Table.from_pandas(delivered, preserve_index=False),
        tables | {"declarations": declarations_frame(declared, trace.ref)},
        claims,
        {each.id for each in used},
        [row.id for row, _ in declared],
        trace.operations["operation"].tolist(),
    )
