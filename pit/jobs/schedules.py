"""When a job is due, as cron means it."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pit import times
from pit.errors import InputError
from pit.extras import needing
from pit.times import DAY, SECOND

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = {
    "minute": (0, 59, ()),
    "hour": (0, 23, ()),
    "day": (1, 31, ()),
    "month": (1, 12, _MONTHS),
    "weekday": (0, 7, _WEEKDAYS),
}
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_PART = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/([1-9]\d?))?", re.ASCII)


@dataclass(frozen=True)
class Schedule:
    text: str
    zone: str

    def after(self, moment: int) -> list[int]:
        """The next two times."""
        found = [moment]
        for _ in range(2):
            found.append(times.from_datetime(self.trigger.get_next_fire_time(None, times.to_datetime(found[-1] + 1))))
        return found[1:]

    @cached_property
    def trigger(self) -> Any:
        with needing("jobs", "Running jobs"):
            from apscheduler.triggers.combining import OrTrigger
            from apscheduler.triggers.cron import CronTrigger
            from apscheduler.triggers.interval import IntervalTrigger

        zone, text = times.zone_named(self.zone), self.text.lower()
        if text.startswith("every "):
            length = times.duration(self.text[len("every ") :], "every")
            if not SECOND <= length <= 366 * DAY:
                raise self._refusal("the period must be from 1s to 366d")
            return IntervalTrigger(seconds=length // SECOND, start_date=times.to_datetime(0), timezone="UTC")
        fields = _NICKNAMES.get(text, text).split()
        if len(fields) != len(_FIELDS):
            raise self._refusal(f"it needs five fields ({', '.join(_FIELDS)})")
        minutes, hours, days, months, weekdays = map(self._values, _FIELDS, fields)
        # APScheduler counts weekdays from Monday, and cron from Sunday. Names mean the same to both.
        by_weekday = {"day_of_week": ",".join(_WEEKDAYS[each % 7] for each in weekdays)}
        by_day = {"day": _listed(days)}
        if min(days) > max(_LONGEST_MONTHS[each - 1] for each in months):
            raise self._refusal("those months have no such day")
        # Where both are given, cron takes a day that fits either.
        choices = [by_day | by_weekday] if "*" in (fields[2][0], fields[4][0]) else [by_day, by_weekday]
        shared = {"minute": _listed(minutes), "hour": _listed(hours), "month": _listed(months), "timezone": zone}
        return OrTrigger([CronTrigger(**shared, **each) for each in choices])

    def _values(self, field: str, written: str) -> list[int]:
        low, high, names = _FIELDS[field]
        numbers = {name: number for number, name in enumerate(names, low)}
        numbers |= {f"{number:0{width}}": number for number in range(low, high + 1) for width in (1, 2)}
        values: set[int] = set()
        for part in written.split(","):
            found = _PART.fullmatch(part)
            if found is None or any(each not in numbers for each in found.groups()[:2] if each):
                raise self._refusal(f"its {field} {part!r} is not *, a number from {low} to {high}, or a range")
            start, end, every = found.groups()
            first, last = numbers.get(start, low), numbers.get(end, high)
            if start and not end and not every:
                last = first
            if field == "weekday" and last == 0 < first:  # as in fri-sun
                last = 7
            if last < first:
                raise self._refusal(f"its {field} {part!r} runs backwards")
            if (step := int(every or 1)) > high - low + 1:
                raise self._refusal(f"its {field} {part!r} has a step longer than the field")
            values.update(range(first, last + 1, step))
        return sorted(values)

    def _refusal(self, why: str) -> InputError:
        return InputError(
            f"schedule={self.text!r:.80} is not understood: {why}. Write it as cron does, as in '30 2 * * mon-fri', "
            "or as 'every 90min'."
        )


def _listed(values: list[int]) -> str:
    return ",".join(map(str, values))
