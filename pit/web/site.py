"""What every request shares."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pit.reads.limits import Limits
from pit.store import Store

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

    def changes(
        self, first: int, last: int, kind: str | None, source: str | None, symbols: list[str] | None
    ) -> pd.DataFrame:
        self.limits.changes(str(first), str(last), kind, source, symbols)
        asked, latest = (first, last, kind, source, symbols), self._changes
        if latest is None or latest[0] != asked:  # they never change, and the next page would work them all out again
            latest = self._changes = asked, self.store.changes(first, last, kind=kind, source=source, symbols=symbols)
        return latest[1]
