"""When markets are open."""

from collections.abc import Iterable

import numpy as np

from pit import times
from pit.arrays import Array
from pit.live.settings import MINUTE
from pit.reference.calendars import Calendar
from pit.times import DAY


def are_open(calendar: Calendar, moments: Array) -> Array:
    """With no calendar, always."""
    first, last = times.day_of(int(moments.min())) - DAY, times.day_of(int(moments.max())) + DAY
    return np.isin(moments // MINUTE * MINUTE, calendar.slots(first, last, MINUTE))


class Hours:
    """Of all the markets of one connection."""

    def __init__(self, calendars: Iterable[Calendar]) -> None:
        self._calendars = list(calendars)
        self._minutes: dict[int, bool] = {}

    def any_open(self, moment: int) -> bool:
        if (minute := moment // MINUTE) not in self._minutes:
            answer = any(are_open(each, np.array([moment]))[0] for each in self._calendars)
            self._minutes = dict(list(self._minutes.items())[-8:]) | {minute: answer}
        return self._minutes[minute]
