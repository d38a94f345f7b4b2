"""Recording closures and changed hours."""

from dataclasses import replace

import numpy as np

from pit.errors import InputError
from pit.load.facts import load_records
from pit.load.intake import Arrival, Intake
from pit.reference import labels
from pit.reference.calendar_records import record_calendar
from pit.reference.calendars import HOURS
from pit.reference.knowledge import Knowledge
from pit.reference.sessions import KIND
from pit.times import DAY, NO_TIME, show_day


def load_sessions(intake: Intake, arrival: Arrival) -> None:
    """A revision of NYSE is one of XNYS."""
    rows = arrival.rows
    if len(rows) and not rows.columns.keys() & {"status", "withdrawn", *HOURS}:
        raise InputError(f"{arrival.title} does not say what changes. Add a status of closed, or an open or a close.")
    earliest = int(rows.columns["date"].min()) if len(rows) else None
    canonical = [str(record_calendar(intake.writer, name, earliest).canonical) for name in rows.symbols]
    names, codes = np.unique(np.array(canonical, object), return_inverse=True)
    columns = rows.columns | {"symbol": codes[rows.columns["symbol"]]}
    load_records(intake, KIND, replace(arrival, rows=replace(rows, symbols=names.tolist(), columns=columns)))
    knowledge = Knowledge(intake.writer.snapshot())
    for name in rows.symbols:
        calendar = knowledge.calendar(labels.code(name))
        opens, closes = calendar.per_day["open"], calendar.per_day["close"]
        if (backwards := (opens != NO_TIME) & (closes <= opens)).any():
            day = calendar.first_day + int(backwards.argmax()) * DAY
            raise InputError(
                f"{arrival.title}: {name} would close before it opens on {show_day(day)}. "
                "Write hours on the 24-hour clock, and give the open too if it moves."
            )
