"""The rows of the comparison, and their targets."""

from dataclasses import dataclass

from benchmarks import workload
from benchmarks.market import Market


@dataclass(frozen=True)
class Row:
    title: str
    target: float | None = None  # how many times faster pit is meant to be
    against: str = ""  # the package whose fastest layout sets the target; by default, any peer
    shape: workload.Shape | None = None

    def describe(self, market: Market) -> str:
        width = self.shape.width(market) if self.shape else len(market.symbols)
        return self.title.format(width=f"{width:,}", decisions=len(market.live_days))


ROWS = {
    "close": Row("Close panel, {width} x 10 years", 10, shape=workload.CLOSE_PANEL),
    "ohlcv": Row("OHLCV panel, {width} x 10 years", 5, shape=workload.OHLCV_PANEL),
    "walk": Row("Walk forward: {decisions} decisions, {width} x 252 closes", 20, shape=workload.DECISION),
    "cross-section": Row("Cross-section, {width} x 20 days", 2, shape=workload.CROSS_SECTION),
    "one": Row("One instrument, 20 years of OHLCV", 2, shape=workload.ONE_INSTRUMENT),
    "frames": Row("Backfill from frames, until readable", 2, "arcticdb"),
    "csv": Row("Backfill from CSV, until readable", 2, "arcticdb"),
    "daily": Row("Daily delivery of {width} bars, until readable", 20, "arcticdb"),
}

READS = [key for key, row in ROWS.items() if row.shape]

# Work that the rows above leave out, shown so that none is hidden.
UNTARGETED = {
    "first": Row("The close panel as a new connection's first read"),
    "actions": Row("Loading the backfill's actions (only pit adjusts)"),
    "tidy": Row("Sorting or indexing after the last delivery"),
}
