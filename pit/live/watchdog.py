"""When to give a connection up, and when to try another."""

import random

import numpy as np

from pit.arrays import Array, Columns
from pit.live.settings import CaptureSettings
from pit.reference.hours import Openings
from pit.times import DAWN, SECOND

_LEARNED_AFTER = 30  # seconds in which a market has ticked
_TIMES_ITS_LONGEST = 10  # a market that is quiet for so many of its longest pauses may be dead
_SILENCES_BETWEEN = 15  # two reconnections for single markets, since each costs the others their open bars


class Watchdog:
    def __init__(self, hours: Openings, settings: CaptureSettings) -> None:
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


class Pulses:
    """A market can die on a connection that lives. Each is judged by its own longest pause while it was open."""

    def __init__(self, markets: int, hours: Openings, settings: CaptureSettings) -> None:
        self._hours, self._silence, self._not_before = hours, settings.silence, DAWN
        self._quiet_since, self._longest, self._seconds = np.zeros((3, markets), np.int64)
        self._given_up = np.zeros(markets, bool)  # a new connection has been tried, and it has not ticked since

    def connected(self, moment: int) -> None:
        self._quiet_since[:] = moment

    def heard(self, ticks: Columns) -> None:
        before, last = self._quiet_since, self._quiet_since.copy()
        np.maximum.at(last, ticks["market"], ticks["arrived"])
        self._longest = np.maximum(self._longest, np.where(before > 0, last - before, 0))
        self._seconds += last // SECOND > before // SECOND
        self._quiet_since, self._given_up[ticks["market"]] = last, False

    def doubted(self, now: int) -> Array:
        """Whether each has been quiet for far longer than it ever was."""
        self._quiet_since[~self._hours.at(now)] = now
        is_learned = (self._seconds >= _LEARNED_AFTER) & ~self._given_up
        doubted: Array = is_learned & (now - self._quiet_since > _TIMES_ITS_LONGEST * self._longest)
        return doubted

    def give_up(self, now: int) -> list[int]:
        """The markets for whose sake to reconnect now."""
        dead = self.doubted(now) & (now - self._quiet_since >= self._silence) & (now >= self._not_before)
        if dead.any():
            self._given_up |= dead
            self._not_before = now + _SILENCES_BETWEEN * self._silence
        return np.flatnonzero(dead).tolist()
