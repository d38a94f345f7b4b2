"""Keeping to the file's schedules, until told to stop."""

import os
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from pit.board.jobs import SCHEDULER, SERVICES, Status, minute, standings
from pit.errors import InputError, PitError, StoreError
from pit.extras import needing
from pit.jobs import outages, plan, running
from pit.jobs.alerts import log, shortened
from pit.jobs.catalogue import KINDS
from pit.jobs.running import Ran, Runner

_LAST_SECONDS = 8  # for runs to end. Docker kills after ten


class Scheduler:
    def __init__(self, runner: Runner, report: Callable[[Ran], object] | None) -> None:
        with needing("jobs", "Running jobs"):
            from apscheduler.schedulers.background import BackgroundScheduler

        self._runner, self._board = runner, runner.board
        self._stop = runner.work.stopping
        self._report = report or log.info
        # A run that is late, as after a suspend, still happens, and once.
        self._timer = BackgroundScheduler(timezone="UTC", job_defaults={"coalesce": True, "misfire_grace_time": None})
        self._threads: list[threading.Thread] = []
        self._turns = {name: threading.Lock() for name in KINDS}  # they hold even while PostgreSQL restarts
        self._told_of_outage: set[int] = set()

    def run(self) -> None:
        self._runner.alerts.check()
        self._runner.try_to_watch()  # for what went wrong while no process was there to tell
        with self._board.holding(SCHEDULER) as taken:
            if not taken:
                raise InputError("A scheduler is already running for this store. See `pit jobs status`.")
            try:
                self._begin()
                while not self._stop.wait(running.WATCH_SECONDS):
                    self._beat()
            finally:
                self._end()

    def _begin(self) -> None:
        self._runner.publish()
        self._timer.start()
        self._set_timers()
        missed = {each.name for each in standings(self._board) if each.due[0] <= self._runner.now()}
        self._beat()
        self._start(*(name for name in self._runner.plan.jobs if name in missed))

    def _set_timers(self) -> None:
        self._timer.remove_all_jobs()
        for name, job in self._runner.plan.jobs.items():
            self._timer.add_job(self._start, job.schedule.trigger, [name], name=name)

    def _start(self, *names: str) -> None:
        """In a thread of our own, since a pool's would keep the process from ending while a job hangs."""
        thread = threading.Thread(target=self._run_in_turn, args=names, name="pit-job", daemon=True)
        self._threads = [*(each for each in self._threads if each.is_alive()), thread]
        thread.start()

    def _run_in_turn(self, *names: str) -> None:
        for name in names:
            runner = self._runner
            if self._stop.is_set() or name not in runner.plan.jobs or not self._turns[name].acquire(blocking=False):
                continue
            try:
                ran = runner.run(runner.plan.jobs[name], SCHEDULER)
            except PitError as error:
                ran = Ran(name, "failed", f"It could not be recorded. {error}")
            finally:
                self._turns[name].release()
            runner.try_to_watch()
            self._report(ran)

    def _beat(self) -> None:
        self._timer.wakeup()  # its own wait does not notice that the clock was set
        status, detail = self._reread()
        try:
            self._runner.publish()
            self._post(status, detail, running=True)
            self._runner.watch()
        except StoreError as error:
            log.warning("%s", error)
            outages.tell(self._runner.plan, self._runner.alerts.store_name, str(error), self._told_of_outage)
        else:
            outages.tell(self._runner.plan, self._runner.alerts.store_name, None, self._told_of_outage)

    def _reread(self) -> tuple[Status, str]:
        try:
            new = plan.read(self._runner.plan.file)
        except InputError as error:
            return "amber", shortened([f"It keeps to the file as it was before. {error}"])
        if new != self._runner.plan:
            self._runner = replace(self._runner, plan=new)
            self._set_timers()
        return "green", f"Running on {socket.gethostname()}, as process {os.getpid()}."

    def _end(self) -> None:
        """A run that does not end in time dies with the process, and is then shown as killed."""
        self._stop.set()
        if self._timer.running:
            self._timer.shutdown()
        deadline = time.monotonic() + _LAST_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        detail = f"It was stopped at {minute(self._runner.now())}. Start it, or run `pit jobs forget {SCHEDULER}`."
        self._post("amber", detail, running=False)
        self._runner.try_to_watch()

    def _post(self, status: Status, detail: str, running: bool) -> None:
        state = {"status": status, "detail": detail, "running": running}
        self._board.post(SERVICES, {SCHEDULER: state}, self._runner.now())
