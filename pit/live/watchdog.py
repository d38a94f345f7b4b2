"""When to give a connection up, and when to try another."""

import random

from pit.live.hours import Hours
from pit.live.settings import CaptureSettings
from pit.times import DAWN, SECOND


class Watchdog:
    def __init__(self, hours: Hours, settings: CaptureSettings) -> None:
        self._hours, self._settings = hours, settings
        self._pause, self._not_before = settings.pause, DAWN
        self._began = self._quiet_since = self._last_tick = DAWN

    def is_time_to_connect(self, now: int) -> bool:
        """A closed market is left alone until it is about to open, but for the first try, which tests the keys."""
        if self._not_before == DAWN:
            return True
        is_wanted = self._hours.any_open(now) or self._hours.any_open(now + self._settings.silence)
        return is_wanted and now >= self._not_before

    def connecting(self, now: int) -> None:
        self._began = self._quiet_since = now

    def heard(self, moment: int) -> None:
        self._last_tick = self._quiet_since = moment

    def is_silent(self, now: int) -> bool:
        """Only the time since a market opened counts."""
        if not self._hours.any_open(now):
            self._quiet_since = now
        return now - self._quiet_since >= self._settings.silence

    def lost(self, now: int, asked_to_wait: float | None) -> None:
        """The pause starts afresh only after a connection that worked for a while, as one that ran for its day."""
        settings = self._settings
        if self._last_tick - self._began >= settings.longest_pause:
            self._pause = settings.pause
        # Jitter keeps captures that were dropped together from coming back together.
        self._not_before = now + int(max(self._pause * random.uniform(1, 1.25), (asked_to_wait or 0) * SECOND))
        self._pause = min(2 * self._pause, settings.longest_pause)
