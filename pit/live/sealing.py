"""When a live bar is finished, and whether all of it was seen."""

from collections import deque

import numpy as np

from pit.arrays import Columns, join, where
from pit.live.building import bars_of, is_priced, merged
from pit.live.report import Tally
from pit.live.settings import CaptureSettings
from pit.times import DAWN, FOREVER, NO_TIME


class OpenBars:
    """Our clock alone never finishes a bar: a feed that has stalled looks just like a quiet one. The feed must be heard
    to pass the bar's end, on the connection that heard it begin."""

    def __init__(self, lengths: dict[str, int], settings: CaptureSettings, tally: Tally) -> None:
        self._lengths, self._settings, self._tally = lengths, settings, tally
        self._shortest = min(lengths.values())
        self._open: dict[str, Columns] = {}
        self._sealed = DAWN  # every bar that ends by then is finished
        self.disconnected()

    def disconnected(self) -> None:
        self._since = FOREVER  # from when nothing has been missed
        self._passed: deque[tuple[int, int]] = deque()  # when the feed was heard to reach each time
        self.reached, self._lead = DAWN, 0

    def connected(self, moment: int) -> None:
        begun = (int(bars["time"].max(initial=DAWN)) + 1 for bars in self._open.values())
        self._since = max([moment, *begun])

    def add(self, ticks: Columns) -> None:
        """They are in order of arrival."""
        arrived = ticks["arrived"]
        ticks = ticks | {"time": np.where(ticks["stamp"] == NO_TIME, arrived, ticks["stamp"])}
        sound = is_priced(ticks) & (ticks["time"] <= arrived + self._settings.ahead)
        late = sound & (ticks["time"] < self._sealed // self._shortest * self._shortest)
        self._tally.count(ticks, sound, late)
        ticks = where(ticks, sound & ~late)
        if not len(ticks["time"]):
            return
        if self.reached == DAWN:  # if the vendor's clock is ahead, the connection began later by that clock
            self._lead = max(int((ticks["time"] - ticks["arrived"]).max()), 0)
        self.reach(int(np.minimum(ticks["time"], ticks["arrived"]).max()), int(arrived[-1]))
        for name, length in self._lengths.items():
            bars = bars_of(ticks, length)
            self._open[name] = merged(join([self._open[name], bars])) if name in self._open else bars

    def reach(self, moment: int, now: int) -> None:
        if moment > self.reached:
            self.reached = moment
            self._passed.append((now, moment))

    def finished(self, now: int) -> dict[str, Columns]:
        """The whole bars that have not been given before, by interval."""
        grace, before = self._settings.grace, self._sealed
        self._sealed = max(self._sealed, self.reached - grace)
        while self._passed and self._passed[0][0] + grace <= now:
            self._sealed = max(self._sealed, self._passed.popleft()[1])
        return self._take() if self._sealed // self._shortest > before // self._shortest else {}

    def abandon(self) -> None:
        for bars in self._open.values():
            self._tally.add("partial", bars["market"])
        self._open = {}

    def _take(self) -> dict[str, Columns]:
        found = {}
        for name, bars in self._open.items():
            ended = bars["time"] + self._lengths[name] <= self._sealed
            whole = ended & (bars["time"] >= self._since + self._lead)
            self._tally.add("partial", bars["market"][ended & ~whole])
            self._open[name] = where(bars, ~ended)
            if whole.any():
                found[name] = where(bars, whole)
        return found
