"""Which minutes a market should have had, judged by its own earlier weeks; and the runs of them that it lacks."""

from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import Array, firsts
from pit.live.series import Series
from pit.live.settings import GapSettings
from pit.reference.calendars import Calendar
from pit.reference.hours import are_open
from pit.times import HOUR, MINUTE, NO_TIME, WEEK

# A market with no calendar is taken to keep whichever of these clocks fits its bars best.
_CLOCKS = ("UTC", "America/New_York", "Europe/London", "Australia/Sydney")


class Peers(NamedTuple):
    """For each earlier week and each minute: the minute at the same time on the market's clock."""

    times: Array
    are_alike: Array  # a holiday or a half day says nothing of an ordinary one, nor the other way round


class Weeks:
    """For the minutes from one time up to another."""

    def __init__(self, first: int, last: int, settings: GapSettings) -> None:
        self._settings = settings
        self.minutes = np.arange(first, last, MINUTE)
        self.since = first - settings.weeks * WEEK - 2 * HOUR  # the earliest bar that matters
        self._peers: dict[str | None, list[Peers]] = {}

    def known_from(self, series: Series) -> int:
        """Before this, it has too little history to say what is usual."""
        return series.began + self._settings.fewest_weeks * WEEK

    def gaps(self, series: Series) -> list[Array]:
        """The expected minutes of each long stretch that has no bar."""
        if not len(self.minutes):
            return []
        has = np.zeros((self.minutes[-1] - self.since) // MINUTE + 1, bool)
        has[(series.times[series.times <= self.minutes[-1]] - self.since) // MINUTE] = True
        present = has[-len(self.minutes) :]
        guesses = (self._expected(peers, has, series.began) for peers in self._peers_on(series.calendar))
        expected = min(guesses, key=lambda guess: int((guess & ~present).sum()))
        missing = np.flatnonzero(expected & ~present)
        runs = np.split(self.minutes[missing], np.flatnonzero(firsts(present.cumsum()[missing]))[1:])
        return [run for run in runs if len(run) * MINUTE >= self._settings.shortest]

    def _expected(self, peers: Peers, has: Array, began: int) -> Array:
        usable = peers.are_alike & (peers.times >= began)
        weeks, had = usable.sum(axis=0), (has[(peers.times - self.since) // MINUTE] & usable).sum(axis=0)
        expected: Array = (weeks >= self._settings.fewest_weeks) & (had >= self._settings.share * weeks)
        return expected

    def _peers_on(self, calendar: Calendar) -> list[Peers]:
        if calendar.name not in self._peers:
            back = WEEK * np.arange(1, self._settings.weeks + 1)[:, None]
            own, found = _kinds(calendar, self.minutes), list[Peers]()
            for zone in _CLOCKS if calendar.zone is None else [calendar.zone]:
                earlier = times.from_clock((times.to_clock(self.minutes, zone) - back).ravel(), zone)
                alike = _kinds(calendar, earlier).reshape(len(back), -1) == own
                if not any((peers.times.ravel() == earlier).all() for peers in found):
                    found.append(Peers(earlier.reshape(len(back), -1), alike))
            self._peers[calendar.name] = found
        return self._peers[calendar.name]


def _kinds(calendar: Calendar, minutes: Array) -> Array:
    """-1 within a session. Outside one, the length of that day's, since it decides the hours around it."""
    hours = calendar.hours(calendar.days(minutes, MINUTE)) if calendar.name else None
    lengths = 0 if hours is None else np.where(hours["open"] == NO_TIME, 0, hours["close"] - hours["open"])
    return np.where(are_open(calendar, minutes), -1, lengths)
