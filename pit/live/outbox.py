"""Finished bars on their way to the store, without holding up the ticks."""

import logging
import shlex
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import pyarrow.parquet as pq

from pit import times
from pit.arrays import Columns, join
from pit.errors import StoreError
from pit.ledger.commits import Ledger
from pit.live.keeping import Markets
from pit.live.report import Tally
from pit.live.settings import CaptureSettings
from pit.times import DAWN, SECOND

log = logging.getLogger("pit.live")


class Outbox(threading.Thread):
    """A bar leaves it only when its commit has been made."""

    def __init__(
        self,
        ledger: Ledger,
        markets: Markets,
        terms: dict[str, Any],
        settings: CaptureSettings,
        tally: Tally,
        now: Callable[[], int],
    ) -> None:
        super().__init__(name="pit writer", daemon=True)
        self._ledger, self._markets, self._terms = ledger, markets, terms
        self._settings, self._tally, self._now = settings, tally, now
        self.waiting: deque[dict[str, Columns]] = deque()  # each by interval
        self.error: Exception | None = None  # one that trying again will not cure
        self._ending, self._abandoned = threading.Event(), False
        self._trouble = "It is locked."
        self._trying_since: int | None = None

    def run(self) -> None:
        settings = self._settings
        period, pause = DAWN, settings.pause  # the period of `write_every` that was last written
        while not self._abandoned and (self.waiting or not self._ending.is_set()):
            time.sleep(settings.pulse / SECOND)
            if not self.waiting:
                continue
            # By the bars' own ends: by our clock, one late write would hold back each that followed it.
            every = max(settings.write_every, 1)
            newest = _last_end(self.waiting[-1]) // every
            if newest <= period and self._now() // every <= period + 1 and not self._ending.is_set():
                continue
            try:
                self._trying_since = self._trying_since or self._now()
                self._write()
                period, pause, self._trying_since = newest, settings.pause, None
            except StoreError as error:
                self._trouble = str(error)
                log.warning("Bars are waiting to be written. %s", error)
                if self._ending.wait(pause / SECOND):
                    time.sleep(settings.pause / SECOND)
                pause = min(2 * pause, settings.longest_pause)
            except Exception as error:
                self.error, self._trouble = error, str(error)
                return

    def overdue(self, now: int) -> int:
        """For how long the store has kept a finished bar waiting."""
        return 0 if (since := self._trying_since) is None else max(now - since, 0)

    def finish(self) -> None:
        """What the store will not take is saved in a file, which the error names."""
        self._ending.set()
        try:
            self.join(self._settings.patience / SECOND)
        finally:  # at a second Ctrl-C too
            self._abandoned = True
            if unwritten := _by_interval(list(self.waiting)):
                commands = "; ".join(self._saved(*each) for each in unwritten.items())
                raise StoreError(
                    f"The store did not take the last bars, so they were saved. {self._trouble} Load them: {commands}"
                ) from self.error

    def _write(self) -> None:
        batch = list(self.waiting)
        bars, markets = _by_interval(batch), self._markets
        with self._ledger.write(f"Capture {markets.source}"):
            known = min(self._now(), times.now())  # with the lock held: nobody could read them sooner
            if _last_end(bars) > known:
                raise StoreError("The clock is before the end of a finished bar, which would never be served.")
            terms = self._terms | {"known_at": times.to_datetime(known), "backfill": False}
            new = {name: markets.write(self._ledger, name, each, "capture", **terms) for name, each in bars.items()}
        for _ in batch:
            self.waiting.popleft()
        for name, each in bars.items():
            self._tally.add("held", each["market"][~new[name]])
            self._tally.add("bars", each["market"][new[name]])

    def _saved(self, interval: str, bars: Columns) -> str:
        with tempfile.NamedTemporaryFile(prefix="pit-unwritten-", suffix=".parquet", delete=False) as file:
            pq.write_table(self._markets.table(bars), file)
        terms = {"source": self._markets.source, "interval": interval} | self._terms
        options = [f"--{name}={value}" for name, value in terms.items() if value]
        return shlex.join(["pit", "load", "bars", file.name, *options, "--no-backfill"])


def _last_end(bars: dict[str, Columns]) -> int:
    return max(int(each["time"].max()) + times.interval_length(name) for name, each in bars.items())


def _by_interval(batch: list[dict[str, Columns]]) -> dict[str, Columns]:
    names = dict.fromkeys(name for each in batch for name in each)
    return {name: join([each[name] for each in batch if name in each]) for name in names}
