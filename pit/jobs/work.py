"""What a job is given, and what it gives back."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

from pit import times
from pit.bars.index import Index
from pit.board import Board
from pit.errors import PitError
from pit.ledger.commits import Ledger

File: TypeAlias = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Work:
    ledger: Ledger
    index: Index
    board: Board
    store: Any
    folder: Path  # of the file of jobs
    clock: times.Clock | None
    stopping: threading.Event
    deadline: int = times.FOREVER

    def now(self) -> int:
        return times.counting(self.clock)()

    def moment(self) -> datetime | None:
        """None leaves it to the store, whose server's clock may be ahead of ours."""
        return None if self.clock is None else self.clock()

    def conduct(self) -> dict[str, Any]:
        """For a fetch that reports its failures, and can be stopped."""
        return {"errors": "ignore", "sleep": self.pause, "progress": lambda *_: self.pause()}

    def pause(self, seconds: float = 0) -> None:
        """A job ends here if its scheduler is stopping, or if it would go past its deadline."""
        if self.now() + seconds * times.SECOND > self.deadline:
            raise Stopped("It was stopped, since it would have gone past its timeout and kept its next run waiting.")
        if self.stopping.wait(seconds):
            raise Stopped("The scheduler was stopped before it had finished.")


class Stopped(PitError):
    """A run was cut short, between two of its steps."""


@dataclass(frozen=True)
class Done:
    """A job that could not do its work raises instead."""

    summary: str
    problems: Sequence[str] = ()  # it is amber until a run has none
    news: Sequence[str] = ()  # worth one alert, though the job did all its work
    causes: Sequence[str] | None = None  # of the problems, if their wording can change with nothing new in it
