"""Asking when a market trades."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Select

from pit import results, times
from pit.errors import InputError
from pit.reference import sessions
from pit.reference.calendar_records import USUAL_START, pinned_calendar
from pit.reference.calendars import HOURS, Calendar
from pit.reference.declarations import text
from pit.reference.names import CALENDAR
from pit.reference.records_query import RecordsQuery
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import as_labels
from pit.times import DAWN, DAY, FOREVER, NO_TIME, When

Status: TypeAlias = Literal["open", "break", "closed", "holiday", "unknown"]


def calendar_at(viewpoint: Viewpoint, name: str, earliest: int, cutoff: int) -> Calendar:
    """As known at a cut-off, from a day on if it goes back that far."""
    knowledge = viewpoint.knowledge
    planned = pinned_calendar(knowledge.snapshot, viewpoint.commit, text(name, "calendar"), earliest)
    return sessions.revised(knowledge, planned, cutoff)


@dataclass(frozen=True)
class CalendarQuery(results.Query):
    """A calendar as it was known at the view's time."""

    _viewpoint: Viewpoint
    _name: str
    _first: int = DAWN
    _last: int = FOREVER

    def between(self, start: When | None, end: When | None = None) -> "CalendarQuery":
        """By trading date, inclusive."""
        first, last = times.days_between(start, end)
        return replace(self, _first=first, _last=last)

    def status(self, time: When | None = None) -> Status:
        """At a time; by default, the view's. A bare date is "open" if it is a trading day."""
        moment, bare = (self._viewpoint.cutoff, False) if time is None else times.instant(time, "time")
        calendar = self._calendar(moment)
        if bare:
            return _status_of_day(calendar, moment)
        hours = calendar.hours(times.day_of(moment) + DAY * np.arange(-1, 2))
        if ((hours["open"] <= moment) & (moment < hours["close"])).any():
            return "break" if ((hours["break_start"] <= moment) & (moment < hours["break_end"])).any() else "open"
        status = _status_of_day(calendar, int(calendar.days(np.array([moment]), 1)[0]))
        return "closed" if status == "open" else status

    def to_arrow(self) -> pa.Table:
        """A row for each trading day, with its hours in UTC and whether those are `confirmed`."""
        calendar = self._covering()
        days = calendar.sessions(max(self._first, calendar.first_day), min(self._last, calendar.end_day - DAY))
        hours = calendar.hours(days)
        columns = {"date": results.dates(days), **{name: results.moments(hours[name]) for name in HOURS}}
        return results.to_table(columns | {"confirmed": results.flags(hours["unconfirmed"] == 0)}, self._viewpoint.ref)

    def holidays(self) -> pd.DatetimeIndex:
        """The days without a session on a weekday that usually has one."""
        calendar = self._covering()
        days = np.arange(max(self._first, calendar.first_day), min(self._last + DAY, calendar.end_day), DAY)
        return pd.DatetimeIndex(days[calendar.are_holidays(days)].view("M8[us]"), name="date")

    def history(self) -> pd.DataFrame:
        """The closures and changed hours that were loaded, and when each became known."""
        return self._revisions().history()

    def trace(self) -> pd.DataFrame:
        """Those, each with its file and line."""
        return self._revisions().trace()

    def select(self) -> Select[Any]:
        """Their rows in the ledger, as a SQLAlchemy query."""
        return self._revisions().select()

    def _revisions(self) -> RecordsQuery:
        name = str(self._calendar(DAWN).canonical)
        subject = self._viewpoint.knowledge.identity.names.ids[CALENDAR].get(name, 0)
        chosen = Chosen(np.array([subject]), as_labels([name]))
        return RecordsQuery(self._viewpoint, sessions.KIND, chosen, None, self._first, self._last)

    def _covering(self) -> Calendar:
        """All the days asked for: beyond a calendar's ends, no rows would read as no sessions, or no holidays."""
        calendar = self._calendar(self._first)
        for day in (self._first, self._last):
            if DAWN < day < FOREVER and _status_of_day(calendar, day) == "unknown":
                raise calendar.unknown(day, "Ask for days within those.")
        return calendar

    def _calendar(self, earliest: int) -> Calendar:
        if earliest > DAWN and times.to_datetime(earliest).year < 1800:
            raise InputError(f"{times.show_day(earliest)} is before any calendar. Give a date from 1800 on.")
        viewpoint = self._viewpoint
        return calendar_at(viewpoint, self._name, USUAL_START if earliest == DAWN else earliest, viewpoint.cutoff)

    def __repr__(self) -> str:
        return f"<pit calendar {self._name} as of {self._viewpoint.ref}>"


def _status_of_day(calendar: Calendar, day: int) -> Status:
    days = np.array([day])
    if not calendar.first_day <= day < calendar.end_day:
        return "unknown"
    if calendar.hours(days)["open"][0] != NO_TIME:
        return "open"
    return "holiday" if calendar.are_holidays(days)[0] else "closed"
