"""What every request shares."""

import threading
import time
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from pit.health.report import Report
from pit.reads.limits import Limits
from pit.store import Store

_HEALTH_SECONDS = 10


@dataclass(frozen=True)
class _KeptHealth:
    report: Report
    commit: int
    until: float


class Site:
    def __init__(self, store: Store, max_rows: int) -> None:
        self.store = store
        self.limits = Limits(store, max_rows)
        # Changes between two commits stay the same, and their next page would work them all out again.
        self.changes = lru_cache(1)(self._changes)
        self._health: _KeptHealth | None = None
        self._health_lock = threading.Lock()

    def recent_health(self) -> Report:
        """Each page of the console shows the banner, so a report is kept for some seconds, or until a commit."""
        with self._health_lock:
            head = self.store.head
            if self._health is None or self._health.commit != head or time.monotonic() > self._health.until:
                self._health = _KeptHealth(self.store.health.report(), head, time.monotonic() + _HEALTH_SECONDS)
            return self._health.report

    def _changes(self, first: int, last: int, kind: str | None, source: str | None, symbol: str | None) -> pd.DataFrame:
        symbols = None if symbol is None else [symbol]
        self.limits.changes(str(first), str(last), kind, source, symbols)
        return self.store.changes(first, last, kind=kind, source=source, symbols=symbols)
