"""How long the `pit` command takes to answer, and a new process to read a store that has many deliveries."""

import mmap
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path

import pit
from benchmarks.parts import long_ledger
from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.parts.long_ledger import CAPTURE, NIGHTLY, START, Habit
from benchmarks.timing import checked_then_timed, progress, timed
from benchmarks.truth import WrongAnswerError
from pit import times

HELP_LIMIT_MS, FIRST_READ_LIMIT_MS, SLOWDOWN_LIMIT = 300, 1000, 1.5
DELIVERIES, FEW_DELIVERIES = 20_000, 500  # with --scale 25, as many as four years of nightly fetches
NEXT_PROCESS = "the same in the next process"
ONE_MORE = "one more delivery"
READ_AFTER = "the read after it"
HABITS = {"nightly fetches of 500 symbols": NIGHTLY, "a capture of 10 symbols": CAPTURE}


def measure(setting: Setting) -> Iterator[Finding]:
    folder, many = setting.folder("startup"), max(round(DELIVERIES * setting.scale), FEW_DELIVERIES)
    yield median_time("`pit --help`", _command_times(["--help"], "Usage", setting), HELP_LIMIT_MS)
    long_ledger.write(small := folder / "small.db", NIGHTLY, FEW_DELIVERIES)
    read = ["bars", "S1", "--adjusted", "delivered", "--store", str(small)]
    yield median_time("`pit bars` of one bar", _command_times(read, f" {long_ledger.price(1, 0):g} ", setting))
    for title, habit in HABITS.items():
        few = list(_in_a_store(folder / f"few-{habit.interval}.db", habit, FEW_DELIVERIES, setting))
        for each in few:
            yield replace(each, title=f"{FEW_DELIVERIES} deliveries of {title}: {each.title}")
        progress(f"  writing {many:,} deliveries")
        limits = {NEXT_PROCESS: FIRST_READ_LIMIT_MS}
        limits |= {each.title: SLOWDOWN_LIMIT * each.value for each in few if each.title in (ONE_MORE, READ_AFTER)}
        for each in _in_a_store(folder / f"many-{habit.interval}.db", habit, many, setting):
            yield replace(each, title=f"{many:,} deliveries of {title}: {each.title}", limit=limits.get(each.title))


def _in_a_store(path: Path, habit: Habit, deliveries: int, setting: Setting) -> Iterator[Finding]:
    long_ledger.write(path, habit, deliveries)
    step = (deliveries - 1) * habit.together // habit.symbols
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        unindexed, later = (pool.submit(_first_read, path, habit, step).result() for _ in range(2))
    yield median_time("connect and read a series, with no index", unindexed[:1])
    yield median_time(NEXT_PROCESS, later[:1])
    yield Finding("the memory that this took", later[1] / 1e6, "MB")
    loads, reads = [], []
    with pit.connect(path) as store:
        for later_step in range(step + 1, step + setting.effort.repeats + 2):
            loads.append(timed(habit.load, store, range(habit.together), later_step)[0])
            reads.append(timed(_read, store, habit, later_step)[0])
    yield median_time(ONE_MORE, loads[1:])
    yield median_time(READ_AFTER, reads[1:])


def _first_read(path: Path, habit: Habit, step: int) -> tuple[float, int]:
    """Seconds and bytes, apart from those of the imports."""
    import pit.store

    started, before = time.perf_counter(), _resident()
    with pit.connect(path) as store:
        _read(store, habit, step)
        return time.perf_counter() - started, _resident() - before


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def _read(store: pit.Store, habit: Habit, step: int) -> None:
    query = store.as_of().bars("S0").between(times.show(START + step * habit.length), None)
    if (close := query.to_pandas()["close"].iloc[-1]) != long_ledger.price(0, step):
        raise WrongAnswerError(f"The last close of S0 is {close}, not {long_ledger.price(0, step)}.")


def _command_times(arguments: list[str], expected: str, setting: Setting) -> list[float]:
    def run(_: object) -> str:
        command = Path(sysconfig.get_path("scripts")) / "pit"
        return subprocess.run([command, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout

    def check(output: str, _: object) -> None:
        if expected not in output:
            raise WrongAnswerError(f"pit {arguments[0]} did not print {expected!r}: {output!r}")

    return checked_then_timed(run, check, repeat(None), setting.effort)
