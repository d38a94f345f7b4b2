"""How long the `pit` command takes to answer."""

import subprocess
import sysconfig
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

from benchmarks.parts.finding import Finding, Setting, median_time
from benchmarks.timing import checked_then_timed
from benchmarks.truth import WrongAnswerError

LIMIT_MS = 300


def measure(setting: Setting) -> Iterator[Finding]:
    yield median_time("`pit --help`", checked_then_timed(_run, _check, repeat("--help"), setting.effort), LIMIT_MS)


def _run(option: str) -> str:
    command = Path(sysconfig.get_path("scripts")) / "pit"
    return subprocess.run([command, option], stdout=subprocess.PIPE, text=True, check=True).stdout


def _check(output: str, option: str) -> None:
    if "usage" not in output.lower():
        raise WrongAnswerError(f"pit {option} printed no usage: {output!r}")
