"""Recording a delivery of corporate actions, and whom it was asked about."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pit import times
from pit.errors import InputError, warn
from pit.load.facts import record_facts, records
from pit.load.intake import Arrival, Intake
from pit.reference import names
from pit.reference.actions import KIND
from pit.reference.deliveries import Spans
from pit.reference.resolve import day_key

_COLUMNS = ("ex_date", "type", "value", "child", "currency", "label", "withdrawn")
_NOT_CASH = ("split", "delisting")


def stated_actions(arrival: Arrival) -> list[dict[str, Any]]:
    return records(arrival, {name: name for name in _COLUMNS})


def load_actions(intake: Intake, arrival: Arrival, asked: list[str], whole: Spans | None = None) -> None:
    """`whole` has the days for which the rows are all that there are, if they are."""
    rows = replace(arrival.rows, symbols=list(dict.fromkeys([*arrival.rows.symbols, *asked])))
    arrival = replace(arrival, rows=rows)
    if not rows.symbols:
        raise InputError(
            f"{arrival.title} has no actions and names no symbol. Say whom the source was asked about, with symbol=."
        )
    ids, spans = intake.register(arrival, rows.columns["ex_date"])
    values = stated_actions(arrival)
    _refuse_negative_cash(arrival, values)
    _warn_of_replaced(arrival, values)
    if currency := arrival.terms.get("currency", intake.declared.get("currency")):
        for row in values:
            if row["type"] not in _NOT_CASH:
                row.setdefault("currency", currency)
    children = {row["child"]: (times.day_of(arrival.known_at), row["ex_date"]) for row in values if "child" in row}
    names.register(intake.writer, names.SYMBOL, list(children), list(zip(*children.values(), strict=True)))
    complete = whole is not None or bool(intake.arguments.get("complete"))
    record_facts(intake, KIND, arrival, values, (ids, whole or spans), complete=complete)


def _refuse_negative_cash(arrival: Arrival, values: list[dict[str, Any]]) -> None:
    for at, row in enumerate(values):
        if row.get("value", 0) < 0 and row["type"] not in _NOT_CASH:
            raise InputError(
                f"{arrival.place(at)}: the {row['type']} {row['value']} is negative. Give the cash paid per share."
            )


def _warn_of_replaced(arrival: Arrival, values: list[dict[str, Any]]) -> None:
    columns, known = arrival.rows.columns, arrival.known()
    places = pd.Index(day_key(columns["symbol"].astype(np.int64), columns["ex_date"]))
    seen: dict[tuple[object, ...], float | None] = {}
    for at in np.flatnonzero(places.duplicated(keep=False)).tolist():
        row = values[at]
        key = (known[at], places[at], row["type"], row.get("child"), row.get("label"))
        if seen.setdefault(key, row.get("value")) != row.get("value"):
            warn(
                f"{arrival.place(at)}: a second {row['type']} of {row['symbol']} on {times.show_day(row['ex_date'])} "
                "replaces the first. If both are real, add a label column that tells them apart."
            )
