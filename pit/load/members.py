"""Recording deliveries of a universe's members."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pit import times
from pit.errors import InputError
from pit.load.facts import record_facts, records
from pit.load.instruments import load_details_of_members
from pit.load.intake import Arrival, Intake, date_in_name
from pit.loaders import date_in_name as any_date_in_name
from pit.reference.members import KIND, symbol_days
from pit.times import FOREVER, NO_TIME

_ROLES = {"list": "list", "dated": "list", "ranges": "range", "changes": "change"}
_COLUMNS = {
    "list": {},
    "range": {"start": "valid_from", "end": "valid_to"},
    "change": {"effective": "valid_from", "change": "change"},
}


@dataclass
class Refusal(Exception):
    arrival: Arrival
    reason: str


def effective_day(arrival: Arrival, effective: int | None, one_of_many: bool) -> int | None:
    """A list's date: as given, else from its file's name. With none, it is of the day on which it was known."""
    if arrival.rows.layout != "list":
        agrees = arrival.rows.layout == "dated" and (arrival.rows.columns["effective"] == effective).all()
        if effective is not None and len(arrival.rows) and not agrees:
            raise InputError(f"{arrival.title} has its own dates, which effective= would contradict. Leave it out.")
        return effective
    if effective is not None and one_of_many:
        raise InputError(
            "effective= would give several lists one date. Leave it out, and put each list's date in its file's name."
        )
    if one_of_many:
        return date_in_name(arrival.name, "each file its own effective")
    return effective if effective is not None else any_date_in_name(arrival.name)


def stated_members(arrival: Arrival, universe: str) -> list[dict[str, Any]]:
    role = _ROLES[arrival.rows.layout]
    return [row | {"universe": universe, "role": role} for row in records(arrival, _COLUMNS[role])]


def load_members(intake: Intake, arrival: Arrival, effective: int | None, accept: bool) -> None:
    columns, role = arrival.rows.columns, _ROLES[arrival.rows.layout]
    if not len(arrival.rows) and role != "change":
        if not accept:
            raise Refusal(arrival, "it is empty")
        intake.record(arrival, layout="list", effective=effective)
        return
    if role == "range" and "known" in columns:
        raise InputError(
            f"{arrival.title} has a known_at for each range, but a file of ranges is one statement of the whole "
            "membership. Give known_at= for the file, or load additions and removals."
        )
    known_day = arrival.known() // times.DAY * times.DAY
    if role == "range":
        days, dates = None, np.where(columns["start"] == NO_TIME, known_day, columns["start"])
    else:
        days = columns.get("effective", np.full(len(known_day), NO_TIME if effective is None else effective))
        dates = np.where(days == NO_TIME, known_day, days)
    end = np.where(columns["end"] == NO_TIME, FOREVER, columns["end"]) if role == "range" else FOREVER
    held_on = symbol_days(dates, end, columns.get("change", 0))
    symbols = intake.register(arrival, held_on)
    values = stated_members(arrival, intake.feed.feed)
    record_facts(intake, KIND, arrival, values, symbols, days if role == "list" else None, effective=effective)
    load_details_of_members(intake, arrival, held_on)
