"""One run of one job: its lock, its record and its alerts."""

import socket
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from pit.bars.index import Index
from pit.board import Board
from pit.board.jobs import LAST_RUNS, PLANS, Expected, Result, RunRecord
from pit.errors import PitError
from pit.jobs.alerts import Alerts, log, shortened
from pit.jobs.catalogue import KINDS
from pit.jobs.plan import Job, Plan
from pit.jobs.work import Done, Stopped, Work
from pit.ledger.commits import Ledger

WATCH_SECONDS = 30.0
_RUNS_KEPT = 1000  # of each job
_PROBLEMS_KEPT = 2000


@dataclass(frozen=True)
class Ran:
    job: str
    result: Result | Literal["skipped"]  # "ok", "warning" or "failed"; "skipped" if it was already running
    detail: str

    @property
    def ok(self) -> bool:
        return self.result == "ok"

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return f"{self.job}: {self.result}. {self.detail}"


def history_of(job: str) -> str:
    """Its topic."""
    return f"runs of {job}"


@dataclass(frozen=True)
class Runner:
    ledger: Ledger
    index: Index
    board: Board
    store: Any
    plan: Plan
    now: Callable[[], int]

    @property
    def alerts(self) -> Alerts:
        return Alerts(self.board, self.ledger.database.name, self.plan.urls)

    def publish(self) -> None:
        """Put on the board what the file expects. A job whose schedule is unchanged stays as overdue as it was."""
        now, file = self.now(), str(self.plan.file)
        before = {name: Expected(**each.values) for name, each in self.board.latest(PLANS).items()}
        changed = {}
        for name, job in self.plan.jobs.items():
            schedule, old = job.schedule, before.get(name)
            kept = old is not None and (old.schedule, old.zone) == (schedule.text, schedule.zone)
            since, due = (old.since, old.due) if old and kept else (now, schedule.after(now))
            if (new := Expected(file, schedule.text, schedule.zone, job.timeout, job.grace, since, due)) != old:
                changed[name] = asdict(new)
        self.board.post(PLANS, changed, now)
        self.board.remove(PLANS, {name for name, old in before.items() if old.file == file} - self.plan.jobs.keys())

    def run(self, job: Job, by: str, stopping: threading.Event) -> Ran:
        with self.board.holding(job.name) as taken:
            if not taken:
                return Ran(job.name, "skipped", "It is already running.")
            run, done, result = self._begin(job, by), Done("It was interrupted."), "failed"
            finished = False
            try:
                work = Work(
                    self.ledger, self.index, self.board, self.store, self.plan.file.parent, self.now(), stopping
                )
                done = KINDS[job.name].work(work, **job.options)
                result, finished = "warning" if done.problems else "ok", True
            except Exception as error:
                done, finished = Done(_explained(job, error)), not isinstance(error, Stopped)
            finally:
                run = self._end(job, replace(run, result=result), done, finished)  # type: ignore[arg-type]
        return Ran(job.name, run.result, run.detail)

    def watch(self) -> None:
        self.alerts.watch(self.now())

    @contextmanager
    def watched(self, job: Job) -> Iterator[None]:
        """For a run without a scheduler: if it hangs, its own process may be the only one there to say so."""
        ended, pause = threading.Event(), min(WATCH_SECONDS, job.timeout / 1e6)

        def keep_watch() -> None:
            while not ended.wait(pause):
                self.try_to_watch()

        (watcher := threading.Thread(target=keep_watch, name="pit-watch", daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
            self.try_to_watch()

    def try_to_watch(self) -> None:
        try:
            self.watch()
        except PitError as error:
            log.warning("Alerts could not be looked for. %s", error)

    def _begin(self, job: Job, by: str) -> RunRecord:
        run = RunRecord(1, self.now(), by, socket.gethostname())
        if (reading := self.board.latest(LAST_RUNS).get(job.name)) is not None:
            if (last := RunRecord(**reading.values)).result == "running":  # but the lock was free
                self._record(job, last := last.killed())
                self.alerts.add_news(job.name, [f"Its last run failed. {last.detail}"], run.started)
            run = replace(run, number=last.number + 1, due=last.due, problems=last.problems)
            run = replace(run, earlier_result=last.result, earlier_detail=last.detail)
        self._record(job, run)
        return run

    def _end(self, job: Job, run: RunRecord, done: Done, finished: bool) -> RunRecord:
        """A run that was cut short leaves its job due."""
        now, sums = self.now(), {zlib.crc32(each.encode(errors="replace")): each for each in done.problems}
        # The first problems change the job's colour, which is an alert of its own.
        more = [each for key, each in sums.items() if key not in run.problems and run.earlier_result == "warning"]
        run = replace(
            run, ended=now, detail=shortened([done.summary, *done.problems]), problems=[*sums][:_PROBLEMS_KEPT]
        )
        self._record(job, replace(run, due=job.schedule.after(now)) if finished else run)
        self.alerts.add_news(job.name, [*more, *done.news], now)
        return run

    def _record(self, job: Job, run: RunRecord) -> None:
        brief = replace(run, problems=[], earlier_detail="")
        topics = {LAST_RUNS: {job.name: asdict(run)}, history_of(job.name): {f"{run.number:012}": asdict(brief)}}
        self.board.post_topics(topics, run.started, _RUNS_KEPT)


def _explained(job: Job, error: Exception) -> str:
    if isinstance(error, PitError):
        return str(error)
    log.error("The job %s raised.", job.name, exc_info=error)
    return f"It raised {type(error).__name__}: {error}"
