"""The stream tier, from what a running capture last posted."""

import math
from contextlib import suppress

from pydantic import ValidationError

from pit import times
from pit.board import Reading
from pit.errors import PitError, counted
from pit.health.measures import (
    AMBER,
    CLOSED,
    GREEN,
    RED,
    STREAM,
    Measure,
    Tier,
    falling,
    rising,
    unknown,
    unless_closed,
)
from pit.health.thresholds import Thresholds
from pit.live.readings import StreamReading
from pit.reference import labels
from pit.reference.calendar_query import calendar_at
from pit.reference.calendars import Calendar
from pit.reference.hours import Hours
from pit.reference.viewpoint import Viewpoint
from pit.times import DAY, SECOND

_UNITS = {"tick_age": "seconds", "quote_delay": "seconds"} | dict.fromkeys(
    ("coverage", "crossed", "zero_spread"), "share"
)
_LEAST_WINDOW = 10  # seconds


def read(key: str, posted: Reading) -> StreamReading | Tier:
    """The tier itself, if the reading cannot be understood."""
    try:
        return StreamReading.model_validate(posted.values)
    except ValidationError:
        source, _, symbol = key.partition(":")
        why = "Its reading cannot be understood. Restart the capture with this version of pit."
        return Tier(symbol, source, None, STREAM, None, [unknown("capture", "seconds", why)])


def calendar_named(viewpoint: Viewpoint, name: str | None) -> Calendar:
    """A capture may name one before any of its bars has been written, and so before it is on record."""
    recorded = viewpoint.knowledge.calendar(labels.code(name))
    if name is not None and recorded.name is None:
        with suppress(PitError):
            return calendar_at(viewpoint, name, viewpoint.day, viewpoint.cutoff)
    return recorded


class Streams:
    """Those that share a calendar."""

    def __init__(self, calendar: Calendar, earliest: int, now: int, limits: Thresholds) -> None:
        self._now, self._limits = now, limits
        self._clock = Hours(calendar, min(earliest, now) - DAY, now).open
        self._open = bool(self._clock.runs_at(now)) if calendar.name is not None and now < calendar.end_day else None

    def tier(self, reading: StreamReading, at: int) -> Tier:
        return Tier(reading.symbol, reading.source, None, STREAM, self._open, self._measures(reading, at))

    def _measures(self, reading: StreamReading, at: int) -> list[Measure]:
        limits, age = self._limits, (self._now - at) / SECOND
        if age < -limits.capture_seconds:
            why = f"Its only reading is of {times.show(at)}, which is later than this report."
            return [unknown("capture", "seconds", why), *_all_unknown(why)]
        if reading.stopped or age > limits.capture_seconds:
            is_meant = reading.stopped or age * SECOND > limits.abandoned_days * DAY
            why = f"Its capture {'was stopped at' if reading.stopped else 'has said nothing since'} "
            why += f"{times.show(at - at % SECOND)}. Start it again, or run `pit health --forget {reading.key}`."
            capture = Measure(
                "capture", max(age, 0), "seconds", AMBER if is_meant else unless_closed(RED, self._open), why
            )
            return [capture, *_all_unknown("Its capture has stopped.")]
        so_far = f"{counted(reading.reconnects, 'reconnection')} and {counted(reading.late, 'late tick')}"
        capture = Measure("capture", max(age, 0), "seconds", GREEN, f"It is connected, and has had {so_far}.")
        if not reading.connected:
            capture = capture._replace(status=CLOSED if self._open is False else RED, detail="It is not connected.")
        elif reading.unwritten_seconds > limits.capture_seconds:
            waited = f"The store has not taken its bars for {reading.unwritten_seconds:,} seconds."
            capture = capture._replace(status=AMBER, detail=waited)
        quotes = [self._delay(reading), self._coverage(reading, at)]
        if reading.quoted:
            quotes += [
                _share("crossed", reading.crossed, reading, limits.crossed_amber, limits.crossed_red),
                _share("zero_spread", reading.zero_spread, reading, limits.zero_spread_amber, limits.zero_spread_red),
            ]
        if self._open is False and not reading.ticks:
            quotes = [Measure(each.name, None, each.unit, CLOSED, "The market is closed.") for each in quotes]
        return [capture, self._tick_age(reading, at), *quotes]

    def _tick_age(self, reading: StreamReading, at: int) -> Measure:
        limits = self._limits
        if reading.last_tick is None:
            waited = int(self._clock.between(at - reading.window_seconds * SECOND, self._now)) / SECOND
            silent = unknown("tick_age", "seconds", "No tick has come since its capture began.")
            status = unless_closed(rising(waited, limits.tick_age_amber, limits.tick_age_red), self._open)
            return silent if status == GREEN else silent._replace(status=status)
        age = int(self._clock.between(reading.last_tick, self._now)) / SECOND
        status = unless_closed(rising(age, limits.tick_age_amber, limits.tick_age_red), self._open)
        return Measure("tick_age", age, "seconds", status, f"Its last tick came {age:,.0f} open-market seconds ago.")

    def _delay(self, reading: StreamReading) -> Measure:
        if (delay := reading.quote_delay) is None or math.isnan(delay):
            return unknown("quote_delay", "seconds", "No recent tick has the vendor's own stamp.")
        # A stamp from the future means a wrong clock, here or there.
        status = rising(abs(delay), self._limits.quote_delay_amber, self._limits.quote_delay_red)
        return Measure("quote_delay", delay, "seconds", status, f"Ticks arrive {delay:,.2f} s after their stamps.")

    def _coverage(self, reading: StreamReading, at: int) -> Measure:
        seconds = int(self._clock.between(at - reading.window_seconds * SECOND, at)) // SECOND
        if seconds < _LEAST_WINDOW:
            young = unknown("coverage", "share", f"It has been open and captured for under {_LEAST_WINDOW} seconds.")
            return young._replace(status=CLOSED) if self._open is False else young
        share = min(reading.covered_seconds / seconds, 1)
        status = unless_closed(falling(share, self._limits.coverage_amber, self._limits.coverage_red), self._open)
        return Measure("coverage", share, "share", status, f"{share:.0%} of {seconds:,} open seconds had a tick.")


def _all_unknown(why: str) -> list[Measure]:
    return [unknown(name, unit, why) for name, unit in _UNITS.items()]


def _share(name: str, count: int, reading: StreamReading, amber: float, red: float) -> Measure:
    if not reading.quotes:
        return unknown(name, "share", "No recent tick has both a bid and an ask.")
    share = count / reading.quotes
    fault = "the bid above the ask" if name == "crossed" else "no spread"
    detail = f"{count:,} of {counted(reading.quotes, 'quote')} had {fault}."
    return Measure(name, share, "share", rising(share, amber, red), detail)
