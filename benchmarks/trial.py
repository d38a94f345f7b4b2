"""One system's life in the comparison: backfill, daily deliveries, then reads."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks import workload
from benchmarks.market import MONTH, Delivery, Market
from benchmarks.rows import READS, ROWS
from benchmarks.systems.base import System
from benchmarks.timing import CHECKED_READS, Effort, checked_then_timed, progress, timed
from benchmarks.workload import Read, Walk

CHECKED_DECISIONS = 10  # of each timed walk, spread evenly

Check = Callable[[pd.DataFrame, Read], None]


@dataclass(frozen=True)
class Plan:
    market: Market
    scratch: Path
    rows: Collection[str]
    effort: Effort
    long_effort: Effort  # for backfills and walks

    @cached_property
    def backfill(self) -> Delivery:
        return self.market.history(self.market.backfill_day)

    @cached_property
    def csv(self) -> Path:
        """The backfill's bars."""
        path = self.scratch / "backfill.csv"
        table = pa.Table.from_pandas(self.backfill.bars, preserve_index=False)
        table = table.set_column(table.column_names.index("time"), "time", table["time"].cast(pa.date32()))
        with path.open("wb") as file:
            file.write(f"{','.join(table.column_names)}\n".encode())  # Arrow would quote the names
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
        return path


class Trial:
    def __init__(self, kind: type[System], plan: Plan, folder: Path) -> None:
        """`folder` is for the store that is read. One that an earlier trial finished there is used again."""
        self.kind = kind
        self.plan = plan
        self.folder = folder
        self.finished = folder.with_name(f"{folder.name}.finished")
        self.market = plan.market
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def run(self) -> dict[str, list[float]]:
        """Every sample, in seconds, by row."""
        kind, rows = self.kind, self.plan.rows
        for row in ("frames", "csv"):
            if row in rows:
                progress(f"  {row}")
                self.seconds[row] = self.plan.long_effort.take(self._backfills(row))
        if "daily" in rows and kind.has_vintages:
            self._build()  # the deliveries that are timed are those that build it
        elif "daily" in rows and kind.appends:
            self._time_first_deliveries()
        if reads := [row for row in READS if row in rows]:
            if not (self.finished.exists() and self.folder.exists()):
                self._build()
            self.seconds["first"] = self.plan.long_effort.take(self._first_reads())
            with closing(kind(self.folder, self.market)) as system:
                for day in (self.market.live_days.start, self.market.last_day):  # on each side of the restatement
                    system.read(next(workload.reads(self.market, workload.WHOLE_MARKET, on=day)))
                self._time_reads(system, reads)
        return dict(self.seconds)

    def _first_reads(self) -> Iterator[float]:
        """With the opening of the store, whose files are in the page cache."""
        for read in workload.reads(self.market, workload.CLOSE_PANEL):
            opening, system = timed(self.kind, self.folder, self.market)
            with closing(system):
                reading, _ = timed(system.read, read)
            yield opening + reading

    @contextmanager
    def _ready_for_backfill(self, folder: Path) -> Iterator[System]:
        backfill_day, known_at = self.plan.backfill.day, self.plan.backfill.known_at
        with closing(self.kind(folder, self.market)) as system:
            self._time_own("actions", system.add_actions, self.market.actions(0, backfill_day), known_at)
            yield system

    @contextmanager
    def _throwaway(self) -> Iterator[System]:
        with (
            tempfile.TemporaryDirectory(dir=self.plan.scratch) as folder,
            self._ready_for_backfill(Path(folder)) as system,
        ):
            yield system

    def _time_own(self, row: str, step: Callable[..., None], *arguments: object) -> None:
        """Run an optional step, and report its time if this system has one."""
        seconds, _ = timed(step, *arguments)
        if step.__func__ is not getattr(System, step.__name__):
            self.seconds[row].append(seconds)

    def _backfills(self, row: str) -> Iterator[float]:
        plan = self.plan
        for read in workload.reads(self.market, workload.CLOSE_PANEL, on=self.market.backfill_day):
            with self._throwaway() as system:
                load = system.backfill if row == "frames" else partial(system.backfill_csv, plan.csv)
                seconds = _until_readable(system, partial(load, plan.backfill), read)
            yield seconds

    def _build(self) -> None:
        progress("  building the store")
        self.finished.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        with self._ready_for_backfill(self.folder) as system:
            if system.has_vintages:
                system.backfill(self.plan.backfill)
                self._deliver_all(system)
            else:
                system.backfill(self.market.history(self.market.last_day, Market.as_delivered))
            self._time_own("tidy", system.tidy)
        self.finished.touch()

    def _deliver_all(self, system: System) -> None:
        """Time the last month's deliveries, when the store has the most behind it."""
        market = self.market
        first_read = max(market.last_day - MONTH, market.restatement_day)
        for day in range(market.live_days.start, first_read + 1):
            system.deliver_day(day)
        system.tidy()  # as a user would every month
        self._check_recent_bars(system, first_read)
        self.seconds["daily"] = list(self._deliveries(system, range(first_read + 1, market.last_day + 1)))

    def _time_first_deliveries(self) -> None:
        """For a system read from one write: only the first deliveries, before they have fragmented it."""
        progress("  daily")
        days = range(self.market.live_days.start, self.market.restatement_day)
        with self._throwaway() as system:
            system.backfill(self.plan.backfill)
            deliveries = self._deliveries(system, days)
            next(deliveries)  # the first has the backfill's last segment to split
            self.seconds["daily"] = taken = self.plan.effort.take(deliveries)
            self._check_recent_bars(system, days[len(taken)])

    def _deliveries(self, system: System, days: range) -> Iterator[float]:
        for day in days:
            read = next(workload.reads(self.market, workload.NEWEST_CLOSES, on=day))
            yield _until_readable(system, partial(system.deliver, system.after_actions(day)), read)

    def _check_recent_bars(self, system: System, day: int) -> None:
        read = next(workload.reads(self.market, workload.CORRECTABLE_BARS, on=day))
        system.check(system.read(read), read)

    def _time_reads(self, system: System, rows: list[str]) -> None:
        check = partial(system.check, known=None if system.has_vintages else self.market.last_day)
        for row in rows:
            progress(f"  {row}")
            if row == "walk":
                self.seconds[row] = self._time_walks(system, check)
            else:
                reads = workload.reads(self.market, ROWS[row].shape)
                self.seconds[row] = checked_then_timed(system.read, check, reads, self.plan.effort)

    def _time_walks(self, system: System, check: Check) -> list[float]:
        effort = self.plan.long_effort
        first, *unseen = walks = [workload.walk(self.market, number) for number in range(effort.repeats + 1)]
        for walk in walks:
            system.add_universe(walk)
        for answer, read in islice(zip(system.walk(first), first.reads, strict=True), CHECKED_READS):
            check(answer, read)
        return effort.take(_walk_seconds(system, walk, check) for walk in unseen)


def _until_readable(system: System, load: Callable[[], None], read: Read) -> float:
    """Seconds for a load and a first read, which must be right for them to count."""
    loading, _ = timed(load)
    reading, answer = timed(system.read, read)
    system.check(answer, read)
    return loading + reading


def _walk_seconds(system: System, walk: Walk, check: Check) -> float:
    """Some answers are kept, and checked once the clock has stopped."""
    step = max(1, len(walk.reads) // CHECKED_DECISIONS)
    seconds, kept = timed(lambda: list(islice(zip(system.walk(walk), walk.reads, strict=True), 0, None, step)))
    for answer, read in kept:
        check(answer, read)
    return seconds
