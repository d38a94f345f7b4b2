"""Reads of what validation found, and of what cleaning did."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import pit
from pit.reads.options import (
    AnySubjects,
    AnySymbols,
    Commit,
    Interval,
    Source,
    argument,
)

if TYPE_CHECKING:
    from pit.columns import Result


@dataclass(frozen=True)
class Datasets:
    subjects: AnySubjects
    source: Source = None
    interval: Interval = None

    def of(self, store: "pit.Store", commit: str | None = None) -> dict[str, Any]:
        return {
            "symbols": self.subjects.within(store.as_of(commit=commit)),
            "source": self.source,
            "interval": self.interval,
        }


def checks(store: "pit.Store") -> "Result":
    """List the checks.

    pit quality checks
    """
    return store.quality.checks()


def results(store: "pit.Store", datasets: Datasets, *, commit: Commit = None) -> "Result":
    """Show each check's last result, and run nothing.

    pit quality results AAPL
    """
    return store.quality.results(**datasets.of(store, commit), commit=commit).to_arrow()


def findings(store: "pit.Store", datasets: Datasets, *, commit: Commit = None) -> "Result":
    """List what was found, with each one's id and fix.

    pit quality findings AAPL
    """
    return store.quality.findings(**datasets.of(store, commit), commit=commit)


def states(store: "pit.Store", datasets: Datasets, *, commit: Commit = None) -> "Result":
    """Show each dataset's state, and why.

    pit quality states
    """
    return store.quality.states(**datasets.of(store, commit), commit=commit)


def history(store: "pit.Store", datasets: Datasets) -> "Result":
    """Show each step of promotion.

    pit quality history AAPL
    """
    return store.quality.history(**datasets.of(store))


def runs(
    store: "pit.Store", *, run: Annotated[int | None, argument("RUN", "Show this one's series.")] = None
) -> "Result":
    """List the research runs that the gate recorded.

    pit quality runs
    """
    return store.quality.runs(run)


def log(store: "pit.Store", symbols: AnySymbols = None, *, source: Source = None, commit: Commit = None) -> "Result":
    """List the operations, with their statistics.

    pit clean log AAPL
    """
    return store.clean.log(symbols, source=source, commit=commit)


def quarantine(
    store: "pit.Store", symbols: AnySymbols = None, *, source: Source = None, commit: Commit = None
) -> "Result":
    """List the dropped bars, each with its operation.

    pit clean quarantine
    """
    return store.clean.quarantine(symbols, source=source, commit=commit)
