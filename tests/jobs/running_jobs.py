"""What the tests of jobs share."""

import time
from datetime import datetime
from pathlib import Path

from pit import times
from pit.board.jobs import job_states

SECRET = "swordfish42"
ALERTS = '[alerts]\nurls = ["${PIT_SECRET_ALERTS}"]\n'


class Clock:
    def __init__(self):
        self.set("2025-03-14T02:30Z")

    def set(self, moment):
        self._moment = datetime.fromisoformat(moment)

    def __call__(self):
        return self._moment


def plan(text):
    Path("jobs.toml").write_text(f"{text}\n{ALERTS}")


def state(store, name, now=None):
    """As the banner sees it: its colour, then why."""
    moment = times.now() if now is None else times.instant(now, "now")[0]
    return next((f"{each.status}: {each.detail}" for each in job_states(store._board, moment) if each.name == name), "")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found
