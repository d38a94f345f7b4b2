"""How the jobs stand. It is judged from the board and the time alone, so a stall shows with no process running."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pit import times
from pit.board.readings import Board
from pit.times import SECOND

PLANS, LAST_RUNS, SERVICES = "job", "run", "service"  # topics
SCHEDULER, ALERTS = "scheduler", "alerts"  # the services
SILENCE = 180 * SECOND  # after which a scheduler counts as stalled
COLOURS = ("green", "amber", "red")

Status = Literal["green", "amber", "red"]
Result = Literal["running", "ok", "warning", "failed"]


class JobState(NamedTuple):
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Expected:
    """What a file of jobs says of one."""

    file: str
    schedule: str
    zone: str
    timeout: int
    grace: int
    due: list[int]  # the first two times after it was given this schedule


@dataclass(frozen=True)
class RunRecord:
    number: int  # among its job's runs
    started: int
    by: str  # the scheduler, or a call by name
    host: str
    result: Result = "running"
    detail: str = ""
    ended: int | None = None
    due: list[int] = field(default_factory=list)  # the next two times, once it has run to its end
    schedule: list[str] = field(default_factory=list)  # which gave those, and its zone
    problems: list[int] = field(default_factory=list)  # their checksums, to tell the next run's new ones
    # Until it ends, the run before still counts.
    earlier_result: Result = "ok"
    earlier_detail: str = ""

    def killed(self) -> "RunRecord":
        return replace(self, result="failed", detail=f"It was killed, or its process died, on {self.host}.")


class Standing(NamedTuple):
    name: str
    expected: Expected
    run: RunRecord | None

    @property
    def due(self) -> list[int]:
        run, expected = self.run, self.expected
        same = run is not None and run.schedule == [expected.schedule, expected.zone]
        return max(run.due, expected.due) if run and same else expected.due

    def state(self, now: int) -> JobState:
        if faults := list(self._faults(now)):
            worst = max((status for status, _ in faults), key=COLOURS.index)
            return JobState(self.name, worst, " ".join(text for _, text in faults))
        if self.run is None:
            return JobState(self.name, "green", f"It has not run yet, and is due at {minute(self.due[0])}.")
        if self.run.result == "running":
            return JobState(self.name, "green", f"Running since {minute(self.run.started)}.")
        return JobState(self.name, "green", self.run.detail)

    def _faults(self, now: int) -> Iterator[tuple[Status, str]]:
        run, expected = self.run, self.expected
        if run is not None and run.result == "running":
            if now - run.started > expected.timeout:
                limit = f"{expected.timeout / 60 / SECOND:g} min"
                yield "red", f"It is hung: running on {run.host} since {minute(run.started)}, over {limit}."
            yield from _faults_of(run.earlier_result, run.earlier_detail)
            return
        if run is not None:
            yield from _faults_of(run.result, run.detail)
        if missed := sum(now > each + expected.grace for each in self.due):
            yield "red" if missed > 1 else "amber", f"It is overdue since {minute(self.due[0])}."


def _faults_of(result: Result, detail: str) -> Iterator[tuple[Status, str]]:
    if result == "failed":
        yield "red", f"Its last run failed. {detail}"
    elif result == "warning":
        yield "amber", detail


def job_states(board: Board, now: int) -> list[JobState]:
    """Of each job in a file that has been run; and of the scheduler and the alerts, if they have been used."""
    return [each.state(now) for each in standings(board)] + service_states(board, now)


def standings(board: Board) -> list[Standing]:
    found = board.topics(PLANS, LAST_RUNS)
    last = {name: RunRecord(**each.values) for name, each in found[LAST_RUNS].items() if name in found[PLANS]}
    runs = {name: settled(board, name, run) for name, run in last.items()}
    return [Standing(name, Expected(**each.values), runs.get(name)) for name, each in found[PLANS].items()]


def settled(board: Board, name: str, run: RunRecord) -> RunRecord:
    """A run that never ended, and whose lock is free, was killed."""
    if run.result != "running" or board.is_held(name):
        return run
    reading = board.latest(LAST_RUNS).get(name)  # it may have ended just now
    again = run if reading is None else RunRecord(**reading.values)
    return again if again.number == run.number and again.result != "running" else run.killed()


def service_states(board: Board, now: int) -> list[JobState]:
    states = []
    for name, reading in board.latest(SERVICES).items():
        state = JobState(name, reading.values["status"], reading.values["detail"])
        if name == SCHEDULER and reading.values["running"]:
            if not board.is_held(name) and board.latest(SERVICES).get(name) == reading:
                state = JobState(name, "red", f"It has died, and was last heard from at {minute(reading.at)}.")
            elif now - reading.at > SILENCE:
                state = JobState(name, "red", f"It has stalled, and was last heard from at {minute(reading.at)}.")
        states.append(state)
    return states


def minute(moment: int) -> str:
    return f"{times.to_datetime(moment):%Y-%m-%d %H:%M} UTC"
