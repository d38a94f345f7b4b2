"""Sudden closures and changed hours: dated revisions of a calendar."""

from datetime import time
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, model_validator

from pit.arrays import NO_INTS, Array, Columns, take
from pit.ledger.kinds import Day, Fact
from pit.reference import history
from pit.reference.assertions import revision_rows
from pit.reference.calendars import HOURS, Calendar, local_moments, on_clock, with_hours
from pit.reference.names import CALENDAR, read_names
from pit.reference.resolve import HISTORY_AFTER
from pit.times import DAY, FOREVER, NO_TIME

if TYPE_CHECKING:
    from pit.reference.knowledge import Knowledge


def _clock(text: str) -> str:
    try:
        clock = time.fromisoformat(text if text[1:2] != ":" else f"0{text}")
    except ValueError:
        clock = None
    if clock is None or clock.tzinfo is not None:
        raise ValueError("write the time by the exchange's own clock, as in 13:00")
    return clock.isoformat("seconds" if clock.second else "minutes")


Clock = Annotated[str, AfterValidator(_clock)]


class Session(Fact):
    source: str
    calendar: str
    date: Day
    end: Day | None = None  # exclusive; with none, it is of one day
    status: Annotated[Literal["open", "closed"], BeforeValidator(str.lower)] = "open"
    open: Clock | None = None
    close: Clock | None = None
    break_start: Clock | None = None
    break_end: Clock | None = None
    reason: str | None = None
    withdrawn: bool = False

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.end is not None and self.end <= self.date:
            raise ValueError("end is not after date. An end is exclusive; leave it empty for one day")
        if (self.break_start is None) != (self.break_end is None):
            raise ValueError("a break needs both break_start and break_end")
        if self.status == "closed" and any(getattr(self, name) for name in HOURS):
            raise ValueError("a closed day has no hours. Leave them empty")
        return self


KIND = history.Record(
    "sessions",
    "session",
    Session,
    key=("source", "calendar", "date"),
    subject="calendar",
    time="date",
    small=True,
    names=CALENDAR,
    since=lambda rows: history.assumed_from(rows, rows["time"]),
)


def revised(knowledge: "Knowledge", calendar: Calendar, cutoff: int, foreseen: bool = False) -> Calendar:
    """A calendar as known at a cut-off. A sudden closure still to be announced is a trading day, unless `foreseen`.

    Bars look only at days that have begun, so they can do with that, and then one calendar serves every cut-off.
    """
    subject = read_names(knowledge.snapshot).ids[CALENDAR].get(calendar.canonical or "")
    announced = calendar.per_day["announced"]
    if subject is None and (announced <= cutoff).all():
        return calendar
    rows = history.versions(
        knowledge, KIND, history.delivered(knowledge, KIND, NO_INTS if subject is None else np.array([subject]))
    )
    per_day = {name: values.copy() for name, values in calendar.per_day.items()}
    unannounced = announced > cutoff
    for known, row in _in_order(knowledge, history.standing(rows, FOREVER - 1)):
        # The library has the closure too, but not when it was announced.
        if row.status == "closed" and cutoff < known <= row.date + HISTORY_AFTER:
            unannounced[_days(calendar, row)] |= announced[_days(calendar, row)] != NO_TIME
    if not foreseen:
        _open_as_usual(calendar, per_day, (unannounced & (per_day["open"] == NO_TIME)).nonzero()[0])
    for _, row in _in_order(knowledge, history.standing(rows, cutoff)):
        _apply(calendar, per_day, row)
    return with_hours(calendar.name, calendar.canonical, str(calendar.zone), calendar.first_day, per_day)


def _in_order(knowledge: "Knowledge", rows: Columns) -> list[tuple[int, Any]]:
    rows = take(rows, np.lexsort((rows["line"], rows["delivery"], rows["known"])))
    return list(zip(rows["known"].tolist(), revision_rows(knowledge.snapshot, KIND, rows["revision"]), strict=True))


def _days(calendar: Calendar, row: Any) -> Array:
    """The positions of the days that a revision is about."""
    first, end = (
        np.clip([row.date, row.end or row.date + DAY], calendar.first_day, calendar.end_day) - calendar.first_day
    )
    return np.arange(first // DAY, end // DAY)


def _usual_clocks(calendar: Calendar, per_day: Columns, day: int) -> dict[str, time | None]:
    """The hours of the longest of the sessions around a day."""
    sessions = (per_day["open"] != NO_TIME).nonzero()[0]
    near = sessions[max(0, sessions.searchsorted(day) - 5) :][:5]
    usual = near[::-1][(per_day["close"] - per_day["open"])[near[::-1]].argmax()]
    return {name: on_clock(int(per_day[name][usual]), str(calendar.zone)) for name in HOURS}


def _open_as_usual(calendar: Calendar, per_day: Columns, days: Array) -> None:
    for day in days.tolist():
        _set(calendar, per_day, np.array([day]), _usual_clocks(calendar, per_day, day))


def _set(calendar: Calendar, per_day: Columns, days: Array, clocks: dict[str, time | None]) -> None:
    for name, moments in local_moments(calendar.first_day + days * DAY, clocks, str(calendar.zone)).items():
        per_day[name][days] = moments


def _apply(calendar: Calendar, per_day: Columns, row: Any) -> None:
    days = _days(calendar, row)
    if row.end is None:
        _open_as_usual(calendar, per_day, days[per_day["open"][days] == NO_TIME])
    days = days[per_day["open"][days] != NO_TIME]  # new hours for a period open no weekend or holiday
    if row.status == "closed":
        for name in HOURS:
            per_day[name][days] = NO_TIME
    elif len(days):
        before, usual = take(per_day, days), _usual_clocks(calendar, per_day, int(days[0]) + (row.end is not None) * 5)
        given = {name: time.fromisoformat(text) for name in HOURS if (text := getattr(row, name))}
        old, new = (
            local_moments(calendar.first_day + days * DAY, clocks, str(calendar.zone))
            for clocks in (usual, usual | given)
        )
        for name in given:
            per_day[name][days] = new[name]
        if row.end is not None:  # nor do they lengthen a half day
            half = before["close"] < old["close"]
            per_day["close"][days[half]] = np.minimum(before["close"], per_day["close"][days])[half]
        per_day["unconfirmed"][days] *= not {"open", "close"} <= given.keys()
