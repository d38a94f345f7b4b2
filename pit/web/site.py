"""What every request shares."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pit.reference import pins
from pit.reference.knowledge import Knowledge
from pit.reference.pins import Pin
from pit.store import Store
from pit.web.limits import Limits, live_deliveries, rows_about

_HEALTH_SECONDS = 10


@dataclass
class Site:
    store: Store
    limits: Limits
    _health: tuple[int, float, Any] | None = None
    _changes: tuple[object, pd.DataFrame] | None = None
    _health_lock: threading.Lock = field(default_factory=threading.Lock)

    def recent_health(self) -> Any:
        """Each page of the console shows the banner, so a report is kept for some seconds, or until a commit."""
        with self._health_lock:
            head = self.store.head
            if self._health is None or self._health[0] != head or time.monotonic() > self._health[1]:
                report = self.store.health.report()
                self._health = head, time.monotonic() + _HEALTH_SECONDS, report
            return self._health[2]

    def knowledge(self, commit: Pin | None) -> Knowledge:
        return pins.at_commit(self.store._ledger, commit).knowledge

    def delivered(
        self, commit: int, kind: str | None, source: str | None, names: list[str] | None, after: int = 0
    ) -> int:
        """About how many rows."""
        knowledge = self.knowledge(commit)
        return rows_about(knowledge, live_deliveries(knowledge, kind, source, after), names)

    def commits(self, since: str | None, until: str | None) -> tuple[int, int]:
        """The numbers that `Store.changes` takes these to mean."""
        last = self.store.as_of(commit=until).commit
        return pins.start_of_changes(self.store._ledger, since, last), last

    def changes(
        self, since: str | None, until: str | None, kind: str | None, source: str | None, symbols: list[str] | None
    ) -> pd.DataFrame:
        first, last = self.commits(since, until)
        compared = self.delivered(last, kind, source, symbols, after=first)
        self.limits.rows(compared, "Ask for fewer commits, or for one kind, source or symbol")
        asked, latest = (first, last, kind, source, symbols), self._changes
        if latest is None or latest[0] != asked:  # they never change, and the next page would work them all out again
            latest = self._changes = asked, self.store.changes(first, last, kind=kind, source=source, symbols=symbols)
        return latest[1]
