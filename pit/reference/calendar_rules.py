"""Where a calendar's sessions come from: exchange-calendars, or rules that are written as data."""

import tomllib
from collections.abc import Mapping
from datetime import date, time
from functools import cache
from importlib import metadata, resources
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pit import times
from pit.arrays import Array
from pit.errors import InputError, misspelt
from pit.reference.calendars import HOURS, Calendar, local_moments, with_hours
from pit.times import DAWN, NO_TIME

Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
DayOfYear = Annotated[str, Field(pattern=r"^(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$")]


class Hours(BaseModel):
    """By the local clock. An open that is not before the close is on the evening before."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    start: date = date.min
    open: time
    close: time
    break_start: time | None = None
    break_end: time | None = None
    open_zone: str | None = None  # if the open follows another clock
    confirmed: bool = True

    @model_validator(mode="after")
    def _whole_break(self) -> Self:
        if (self.break_start is None) != (self.break_end is None):
            raise ValueError("a break needs both break_start and break_end")
        if any(clock is not None and clock.tzinfo for clock in (getattr(self, name) for name in HOURS)):
            raise ValueError("write hours by the clock of the calendar's zone, with no offset")
        return self


class Rules(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    zone: str
    hours: list[Hours]
    weekdays: list[Weekday] = ["Mon", "Tue", "Wed", "Thu", "Fri"]
    holidays: list[date] = []
    yearly_holidays: list[DayOfYear] = []  # not moved off a weekend. Their eves' hours are unconfirmed
    holidays_of: str | None = None  # an installed calendar. Its dated sudden closures are left out
    first_day: date | None = None
    last_day: date | None = None

    @classmethod
    def of(cls, name: str, written: Mapping[str, Any]) -> "Rules":
        """Hours that never changed may stand beside the other keys."""
        hours = {key: value for key, value in written.items() if key in Hours.model_fields and "hours" not in written}
        try:
            return cls.model_validate({"hours": [hours]} | {key: written[key] for key in written.keys() - hours.keys()})
        except ValidationError as error:
            problem = error.errors()[0]
            key = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), problem["input"])
            raise InputError(f"The calendar {name!r}: {key}: {problem['msg']}. See docs/calendars.md.") from None


@cache
def _shipped() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("calendars.toml").read_text("utf-8"))


@cache
def installed_version() -> str:
    """Of the library, and after it of what is shipped here."""
    return f"{metadata.version('exchange-calendars')}.{_shipped()['version']}"


def _library() -> Any:
    import exchange_calendars  # slow, and a store that has its calendars does not need it

    return exchange_calendars


def installed_names() -> list[str]:
    return [*_shipped()["calendars"], *_shipped()["aliases"], *_library().get_calendar_names()]


@cache
def installed_calendar(name: str, first_year: int, last_year: int) -> Calendar:
    if name in _shipped()["calendars"]:
        return ruled_calendar(name, Rules.of(name, _shipped()["calendars"][name]), first_year, last_year)
    source, days = _from_library(_shipped()["aliases"].get(name, name), first_year, last_year)
    schedule, labels = source.schedule.reindex(days), _labels(days)
    hours = {
        column: _labels(pd.DatetimeIndex(pd.to_datetime(schedule[column], utc=True)).tz_convert(None))
        for column in HOURS
    }
    announced = np.where(np.isin(labels, _labels(source.adhoc_holidays)), DAWN, NO_TIME)
    if source.name in _shipped()["sudden"]["calendars"]:
        for day, known in _shipped()["sudden"]["known_at"].items():
            announced[(labels == times.day(day, "day")) & (announced == DAWN)] = times.cutoff(known, "known_at")
    marks = {"announced": announced, "unconfirmed": np.zeros(len(labels), np.int64)}
    return with_hours(name, source.name, str(source.tz), int(labels[0]), hours | marks)


def _from_library(name: str, first_year: int, last_year: int) -> tuple[Any, pd.DatetimeIndex]:
    if name not in _library().get_calendar_names():
        hint = "XNYS is one; define your own with `pit define calendar`."
        raise misspelt("calendar", name, installed_names(), hint)
    # Its default bounds move with the date, so pass our own, within those that the calendar can have.
    kind = type(_library().get_calendar(name, start="2022-01-03", end="2022-01-31"))
    start = max(pd.Timestamp(max(first_year, 1800), 1, 1), kind.bound_min() or pd.Timestamp.min)
    end = min(pd.Timestamp(last_year, 12, 31), kind.bound_max() or pd.Timestamp.max)
    if start >= end:
        raise InputError(f"The calendar {name} has no days from {first_year} to {last_year}. Give years that it has.")
    return kind(start=start, end=end), pd.date_range(start, end)


def ruled_calendar(name: str, rules: Rules, first_year: int, last_year: int) -> Calendar:
    first, last = rules.first_day or date(max(first_year, 1800), 1, 1), rules.last_day or date(last_year, 12, 31)
    if not date(1800, 1, 1) <= first <= last <= date(2200, 1, 1):
        raise InputError(f"The calendar {name!r} would run from {first} to {last}. Give days in order, 1800 to 2200.")
    days = pd.date_range(first, last)
    labels, holidays = _labels(days), [_labels(rules.holidays)]
    holidays.append(labels[_are_on(days, rules.yearly_holidays)])
    if rules.holidays_of is not None:
        other = installed_calendar(rules.holidays_of, first.year, last.year)
        inside = (labels >= other.first_day) & (labels < other.end_day)  # beyond that, its holidays are unknown
        days, labels = days[inside], labels[inside]
        holidays.append(labels[other.are_holidays(labels) & (other.hours(labels)["announced"] <= DAWN)])
    weekdays = [get_args(Weekday).index(day) for day in rules.weekdays]
    trades = np.isin(days.day_of_week, weekdays) & ~np.isin(labels, np.concatenate(holidays))
    per_day = {column: np.full(len(labels), NO_TIME) for column in (*HOURS, "announced")}
    per_day["unconfirmed"] = np.zeros(len(labels), np.int64)
    for at, hours in enumerate(sorted(rules.hours, key=lambda each: each.start)):
        rows = trades & (labels >= (times.from_datetime(hours.start) if at else DAWN))
        clocks = {column: getattr(hours, column) for column in HOURS}
        for column, moments in local_moments(labels[rows], clocks, rules.zone, hours.open_zone).items():
            per_day[column][rows] = moments
        per_day["unconfirmed"][rows] = not hours.confirmed
    per_day["unconfirmed"][trades & _are_on(days + pd.Timedelta(days=1), rules.yearly_holidays)] = True
    if not trades.any() or not rules.hours:
        raise InputError(f"The calendar {name!r} has no sessions. Give it weekdays and hours.")
    return with_hours(name, name, rules.zone, int(labels[0]), per_day)


def _are_on(days: pd.DatetimeIndex, written: list[str]) -> Array:
    return np.isin(days.month * 100 + days.day, [int(each.replace("-", "")) for each in written])


def _labels(days: Any) -> Array:
    index = pd.DatetimeIndex([pd.Timestamp(day).tz_localize(None) for day in days] if isinstance(days, list) else days)
    return index.tz_localize(None).to_numpy().astype("M8[us]").view(np.int64)
