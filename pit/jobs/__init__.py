"""`store.jobs`."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from pit import times
from pit.bars.index import Index
from pit.board import Board
from pit.board.jobs import PLANS, SERVICES
from pit.errors import InputError, not_found
from pit.jobs import listing, plan
from pit.jobs.running import Ran, Runner
from pit.jobs.scheduler import Scheduler
from pit.jobs.work import File, Work
from pit.ledger.commits import Ledger
from pit.reference.declarations import flag, positive
from pit.times import When


class Jobs:
    """`file` is the TOML file of jobs: by default PIT_JOBS, or else jobs.toml."""

    def __init__(self, ledger: Ledger, index: Index, board: Board, store: Any) -> None:
        self._ledger, self._index, self._board, self._store = ledger, index, board, store

    def init(self, file: File = None) -> Path:
        """Write a commented file that has every job, and beside it the first digest. Neither replaces one."""
        return plan.write_starter(file, self._store.audit.digest())

    def check(self, file: File = None, *, alert: bool = False) -> pd.DataFrame:
        """Check the file, and give each job's next two times. `alert` sends a test to each address."""
        runner = self._runner(file)
        runner.alerts.check()
        if flag(alert, "alert"):
            runner.alerts.send_test()
        return listing.coming(runner.plan, times.now())

    def run(self, job: str, file: File = None, *, clock: times.Clock | None = None) -> Ran:
        """Run one of the file's jobs now, unless it is running. Its failure is recorded and returned, not raised."""
        runner = self._runner(file, clock)
        chosen = runner.plan.job(job)
        runner.publish()
        with runner.watched(chosen):
            return runner.run(chosen, "name")

    def schedule(
        self,
        file: File = None,
        *,
        stop: threading.Event | None = None,
        report: Callable[[Ran], object] | None = None,
    ) -> None:
        """Run the file's jobs when they are due, until `stop` is set or Ctrl-C. `report` is told of each run."""
        Scheduler(self._runner(file, stop=stop), report).run()

    def status(self, *, now: When | None = None) -> pd.DataFrame:
        """A row for each job, the scheduler and the alerts: green, amber or red, and why."""
        return listing.status(self._board, times.now() if now is None else times.cutoff(now, "now"))

    def runs(self, job: str | None = None, limit: int = 50) -> pd.DataFrame:
        """The latest runs, newest first."""
        return listing.runs(self._board, job, positive(limit, "limit"))

    def forget(self, name: str) -> None:
        """Stop expecting the scheduler, or a job whose file is no longer used. Its runs stay."""
        found = self._board.topics(PLANS, SERVICES)
        topics = [topic for topic in found if name in found[topic]]
        if not topics:
            raise not_found("job", str(name), [*found[PLANS], *found[SERVICES]], "`pit jobs status` lists them.")
        self._board.remove(topics[0], [name])

    def _runner(self, file: File, clock: times.Clock | None = None, stop: threading.Event | None = None) -> Runner:
        if self._ledger.writer is not None:
            raise InputError("A job inside a batch would hold the write lock for all its run. Run it outside.")
        found = plan.read(file)
        stop = stop or threading.Event()
        return Runner(Work(self._ledger, self._index, self._board, self._store, found.file.parent, clock, stop), found)
