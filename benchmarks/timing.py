"""Clocks, and the rule that a system is checked before it is timed."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

Case = TypeVar("Case")
Answer = TypeVar("Answer")

CHECKED_READS = 3


@dataclass(frozen=True)
class Effort:
    """When to stop repeating: after `repeats` samples, or sooner once they add up to `seconds`."""

    repeats: int
    seconds: float

    def take(self, samples: Iterator[float]) -> list[float]:
        taken = []
        for sample in islice(samples, self.repeats):
            taken.append(sample)
            if sum(taken) >= self.seconds:
                break
        return taken


def timed(work: Callable[..., Answer], *arguments: object) -> tuple[float, Answer]:
    """Seconds taken, and the answer."""
    started = time.perf_counter()
    answer = work(*arguments)
    return time.perf_counter() - started, answer


def checked_then_timed(
    ask: Callable[[Case], Answer], check: Callable[[Answer, Case], None], cases: Iterator[Case], effort: Effort
) -> list[float]:
    """Check a few cases, which also warms the system, then time others that it has not seen."""
    for case in islice(cases, CHECKED_READS):
        check(ask(case), case)
    unseen = list(islice(cases, effort.repeats))
    gc.collect()  # the checks' garbage is not the system's
    return effort.take(timed(ask, case)[0] for case in unseen)


def progress(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)
