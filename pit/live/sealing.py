"""When a live bar is finished, and whether all of it was seen."""

from collections import deque

import numpy as np

from pit.arrays import Array, Columns, join, where
from pit.live.building import bars_of, is_priced, merged
from pit.live.report import Tally
from pit.live.settings import CaptureSettings
from pit.loaders.vendors.stream import BEAT
from pit.times import DAWN, FOREVER, NO_TIME


class OpenBars:
    """Our clock alone never finishes a bar: a feed that has stalled looks just like a quiet one. The feed must be heard
    to pass the bar's end, on the connection that heard it begin."""

    def __init__(self, lengths: dict[str, int], settings: CaptureSettings, tally: Tally) -> None:
        self._lengths, self._settings, self._tally = lengths, settings, tally
        self._shortest = min(lengths.values())
        self._open: dict[str, Columns] = {}
        self._sealed = DAWN  # every bar that ends by then is finished
        self._is_holding = False  # whether one of those waits for its market to show that it lives
        self.disconnected()

    def disconnected(self) -> None:
        self._since = FOREVER  # from when nothing has been missed
        self._passed: deque[tuple[int, int]] = deque()  # when the feed was heard to reach each time
        self.reached, self._lead = DAWN, 0

    def connected(self, moment: int) -> None:
        begun = (int(bars["time"].max(initial=DAWN)) + 1 for bars in self._open.values())
        self._since = max([moment, *begun])

    def add(self, heard: Columns) -> Columns:
        """Ticks and heartbeats, in order of arrival. Returns the ticks that have a price."""
        arrived = heard["arrived"]
        time = np.where(heard["stamp"] == NO_TIME, arrived, heard["stamp"])
        heard = heard | {"time": time}
        is_tick, priced = heard["market"] != BEAT, is_priced(heard)
        sound = (priced | ~is_tick) & (time <= arrived + self._settings.ahead)
        late = sound & (time < self._sealed // self._shortest * self._shortest)
        self._tally.count(where(heard, is_tick), sound[is_tick], late[is_tick])
        if (timely := sound & ~late).any():
            if self.reached == DAWN:  # if the vendor's clock is ahead, the connection began later by that clock
                self._lead = max(int((time - arrived)[timely].max()), 0)
            self.reach(int(np.minimum(time, arrived)[timely].max()), int(arrived[-1]))
        ticks = where(heard, timely & is_tick)
        if len(ticks["time"]):
            for name, length in self._lengths.items():
                bars = bars_of(ticks, length)
                self._open[name] = merged(join([self._open[name], bars])) if name in self._open else bars
        return where(heard, priced)

    def reach(self, moment: int, now: int) -> None:
        if moment > self.reached:
            self.reached = moment
            self._passed.append((now, moment))

    def finished(self, now: int, doubted: Array) -> dict[str, Columns]:
        """The whole bars that have not been given before, by interval. A `doubted` market may have died in its last."""
        grace, before = self._settings.grace, self._sealed
        self._sealed = max(self._sealed, self.reached - grace)
        while self._passed and self._passed[0][0] + grace <= now:
            self._sealed = max(self._sealed, self._passed.popleft()[1])
        is_due = self._is_holding or self._sealed // self._shortest > before // self._shortest
        return self._take(doubted) if is_due else {}

    def abandon(self) -> None:
        for bars in self._open.values():
            self._tally.add("partial", bars["market"])
        self._open = {}

    def _take(self, doubted: Array) -> dict[str, Columns]:
        found, self._is_holding = {}, False
        for name, bars in self._open.items():
            ended = bars["time"] + self._lengths[name] <= self._sealed
            self._is_holding |= bool((ended & doubted[bars["market"]]).any())
            ended &= ~doubted[bars["market"]]
            whole = ended & (bars["time"] >= self._since + self._lead)
            self._tally.add("partial", bars["market"][ended & ~whole])
            self._open[name] = where(bars, ~ended)
            if whole.any():
                found[name] = where(bars, whole)
        return found
