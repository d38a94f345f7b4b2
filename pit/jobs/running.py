"""One run of one job: its lock, its record and its alerts."""

import socket
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Literal

from pit.board import Board
from pit.board.jobs import LAST_RUNS, PLANS, Expected, Result, RunRecord
from pit.errors import PitError
from pit.jobs.alerts import Alerts, log, shortened
from pit.jobs.catalogue import KINDS
from pit.jobs.plan import Job, Plan
from pit.jobs.work import Done, Stopped, Work
from pit.times import SECOND

WATCH_SECONDS = 30.0
_MAKING_WAY = 120 * SECOND  # a run past its timeout stops this long before the next is due
_RUNS_KEPT = 1000  # of each job
_PROBLEMS_KEPT = 2000  # of one run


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
    work: Work
    plan: Plan

    @property
    def board(self) -> Board:
        return self.work.board

    def now(self) -> int:
        return self.work.now()

    @property
    def alerts(self) -> Alerts:
        return Alerts(self.board, self.work.ledger.database.name, self.plan.urls)

    def publish(self) -> None:
        """Put on the board what the file expects. A job whose schedule is unchanged stays as overdue as it was."""
        now, file = self.now(), str(self.plan.file)
        before = {name: Expected(**each.values) for name, each in self.board.latest(PLANS).items()}
        changed = {}
        for name, job in self.plan.jobs.items():
            schedule, old = job.schedule, before.get(name)
            kept = old is not None and (old.schedule, old.zone) == (schedule.text, schedule.zone)
            due = old.due if old and kept else schedule.after(now)
            new = Expected(file, schedule.text, schedule.zone, job.timeout, job.grace, due)
            if new != old:
                changed[name] = asdict(new)
        self.board.post(PLANS, changed, now)
        self.board.remove(PLANS, {name for name, old in before.items() if old.file == file} - self.plan.jobs.keys())

    def run(self, job: Job, by: str) -> Ran:
        with self.board.holding(job.name) as taken:
            if not taken:
                return Ran(job.name, "skipped", "It is already running.")
            run = self._begin(job, by)
            deadline = max(run.started + job.timeout, job.schedule.after(run.started)[0] - _MAKING_WAY)
            try:
                done = KINDS[job.name].work(replace(self.work, deadline=deadline), **job.options)
            except Stopped as error:
                run = self._end(job, run, "failed", Done(str(error)), cut_short=True)
            except Exception as error:
                run = self._end(job, run, "failed", Done(_explained(job, error)))
            except BaseException:
                self._end(job, run, "failed", Done("It was interrupted."), cut_short=True)
                raise
            else:
                run = self._end(job, run, "warning" if done.problems else "ok", done)
        return Ran(job.name, run.result, run.detail)

    def watch(self) -> None:
        self.alerts.watch(self.now())

    @contextmanager
    def watched(self, job: Job) -> Iterator[None]:
        """For a run without a scheduler: if it hangs, its own process may be the only one there to say so."""
        ended, pause = threading.Event(), min(WATCH_SECONDS, job.timeout / SECOND)

        def keep_watch() -> None:
            while not ended.wait(pause):
                self.try_to_watch()

        watcher = threading.Thread(target=keep_watch, name="pit-watch", daemon=True)
        watcher.start()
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
            last = RunRecord(**reading.values)
            if last.result == "running":  # but the lock was free
                last = last.killed()
                self._record(job, last)
                self.try_to_watch()  # or this run could make the job green before anyone was told
            run = replace(run, number=last.number + 1, due=last.due, schedule=last.schedule, problems=last.problems)
            run = replace(run, earlier_result=last.result, earlier_detail=last.detail)
        self._record(job, run)
        return run

    def _end(self, job: Job, run: RunRecord, result: Result, done: Done, cut_short: bool = False) -> RunRecord:
        """A run that was cut short leaves its job due."""
        now = self.now()
        news = [*_new_problems(run, done), *done.news]
        run = replace(run, result=result, ended=now, detail=shortened([done.summary, *done.problems]))
        if not cut_short:
            run = replace(run, due=job.schedule.after(now), schedule=[job.schedule.text, job.schedule.zone])
        checksums = list(map(_checksum, dict.fromkeys([*done.problems, *(done.causes or ())])))
        self._record(job, replace(run, problems=checksums[:_PROBLEMS_KEPT]))
        self.alerts.add_news(job.name, news, now)
        return run

    def _record(self, job: Job, run: RunRecord) -> None:
        brief = replace(run, problems=[], earlier_detail="")
        topics = {LAST_RUNS: {job.name: asdict(run)}, history_of(job.name): {f"{run.number:012}": asdict(brief)}}
        self.board.post_topics(topics, run.started, _RUNS_KEPT)


def _new_problems(run: RunRecord, done: Done) -> list[str]:
    """Of a job that was amber already. Its first problems changed its colour, which is an alert of its own."""
    before = set(run.problems)
    has_no_new_cause = done.causes is not None and before.issuperset(map(_checksum, done.causes))
    if run.earlier_result != "warning" or has_no_new_cause:
        return []
    return [each for each in dict.fromkeys(done.problems) if _checksum(each) not in before]


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _explained(job: Job, error: Exception) -> str:
    if isinstance(error, PitError):
        return str(error)
    log.error("The job %s raised.", job.name, exc_info=error)
    return f"It raised {type(error).__name__}: {error}"
