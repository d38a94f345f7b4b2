"""Recording a delivery of instruments and their symbols."""

from dataclasses import replace
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, take
from pit.errors import warn
from pit.load.facts import record_facts, records
from pit.load.intake import Arrival, Intake
from pit.loaders import Rows
from pit.reference import listings, names
from pit.reference.calendar_records import record_calendar

_COLUMNS = {"id": "id", "start": "valid_from", "end": "valid_to", "withdrawn": "withdrawn"}
_DETAILS = {name: name for name in listings.DETAILS}


def stated_instruments(arrival: Arrival, claims_isins: bool) -> list[dict[str, Any]]:
    """Unless `claims_isins`, an ISIN only describes: two listings that share one stay two instruments."""
    values = [arrival.shared("calendar", "currency") | row for row in records(arrival, _COLUMNS | _DETAILS)]
    for row in values:
        own_id, isin = row.pop("id", None), "".join(row.get("isin", "").upper().split())
        if own_id:
            row["holder"] = f"id:{own_id}"
        else:
            row["holder"] = f"isin:{isin}" if isin and claims_isins else ""
    return values


def load_instruments(intake: Intake, arrival: Arrival, claims_isins: bool = True) -> None:
    values = stated_instruments(arrival, claims_isins)
    drafts = [listings.KIND.row_type(source=intake.feed.source, **row) for row in values]
    anchors = np.array([listings.anchor_day(draft, times.day_of(arrival.known_at)) for draft in drafts], np.int64)
    symbols = intake.register(arrival, anchors)
    claims = [(draft, holder) for draft in drafts if (holder := listings.holder_of(draft))]
    names.register(intake.writer, names.HOLDER, [names.holder_text(draft.source, holder) for draft, holder in claims])
    names.register(intake.writer, names.UNCLAIMED, [draft.symbol for draft, _ in claims])
    for calendar in sorted({row["calendar"] for row in values if "calendar" in row}):
        record_calendar(intake.writer, calendar)
    record_facts(intake, listings.KIND, arrival, values, symbols)


def with_details(members: Rows) -> tuple[Rows, Array]:
    """The rows of a list that say more of a member than its symbol, and which they are."""
    described = np.zeros(len(members), bool)
    for name in members.columns.keys() & _DETAILS.keys():
        described |= members.columns[name].astype(bool)
    return replace(members, columns=take(members.columns, described)), described


def stated_details(arrival: Arrival) -> tuple[list[dict[str, Any]], list[str]]:
    """And the place of each ISIN that is left out as invalid."""
    values, wrong = [row | {"holder": ""} for row in records(arrival, _DETAILS)], []
    for at, row in enumerate(values):
        if (isin := row.pop("isin", None)) is not None:
            try:
                row["isin"] = listings.checked_isin(isin)
            except ValueError:
                wrong.append(f"{arrival.place(at)}: {isin!r}")
    return values, wrong


def load_details_of_members(intake: Intake, arrival: Arrival, days: Array) -> None:
    """What a list says of its members besides. Each row describes whoever had its symbol on its day."""
    rows, described = with_details(arrival.rows)
    if not len(rows):
        return
    intake, arrival = intake.companion(listings.KIND.name, arrival, rows)
    values, wrong = stated_details(arrival)
    if wrong:
        warn(f"{wrong[0]} is not a valid ISIN. It was left out of the member's record, as were {len(wrong) - 1} more.")
    record_facts(intake, listings.KIND, arrival, values, intake.register(arrival, days[described]), days[described])
