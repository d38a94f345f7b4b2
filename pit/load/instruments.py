"""Recording a delivery of instruments and their symbols."""

import numpy as np

from pit import times
from pit.load.facts import Facts, records
from pit.load.intake import Arrival, Intake
from pit.reference import listings, names
from pit.reference.calendars import record_calendar

_COLUMNS = {"id": "id", "start": "valid_from", "end": "valid_to", "withdrawn": "withdrawn"}


def load_instruments(intake: Intake, facts: Facts, arrival: Arrival) -> None:
    values = records(arrival, _COLUMNS | {name: name for name in listings.DETAILS})
    shared = {name: arrival.terms[name] for name in ("calendar", "currency") if name in arrival.terms}
    for row in values:
        own_id = row.pop("id", None)
        row["holder"] = f"id:{own_id}" if own_id else f"isin:{row['isin']}" if "isin" in row else ""
        row |= shared | row
    drafts = [listings.Listing.model_construct(source=intake.feed.source, **row) for row in values]
    anchors = np.array([listings.anchor_day(draft, times.day_of(arrival.known_at)) for draft in drafts], np.int64)
    symbols = intake.register(arrival, anchors)
    claims = [(draft, holder) for draft in drafts if (holder := listings.holder_of(draft))]
    names.register(intake.writer, names.HOLDER, [names.holder_text(draft.source, holder) for draft, holder in claims])
    names.register(intake.writer, names.UNCLAIMED, [draft.symbol for draft, _ in claims])
    for calendar in sorted({row["calendar"] for row in values if "calendar" in row}):
        record_calendar(intake.writer, calendar)
    facts.record(arrival, values, symbols)
