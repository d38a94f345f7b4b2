"""What both benchmarks' reports share: the machine, tables, and the files they go to."""

import argparse
import json
import os
import platform
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path

FEWEST_INSTRUMENTS = 12


def command_line(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the instruments, for quick runs")
    parser.add_argument("--repeats", type=int, default=21, help="timed repeats of each read")
    parser.add_argument("--seconds", type=float, default=4, help="stop repeating a row once it has taken this long")
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"), help="folder for the results")
    return parser


def scaled(instruments: int, scale: float) -> int:
    return max(FEWEST_INSTRUMENTS, round(instruments * scale))


def environment(packages: Iterable[str] = ()) -> dict:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = {"Python": platform.python_version(), "SQLite": sqlite3.sqlite_version}
    return {
        "date": date.today().isoformat(),
        "hardware": f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}",
        "versions": versions | {name: version(name) for name in ("numpy", "pandas", "pyarrow", *packages)},
    }


def describe(environment: dict) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in environment["versions"].items())
    return f"Measured on {environment['date']}: {environment['hardware']}. {versions}."


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def figure(value: float) -> str:
    """Three significant digits, or all the whole ones."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def save(stem: Path, results: dict, markdown: str) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".json").write_text(json.dumps(results, indent=1) + "\n")
    stem.with_suffix(".md").write_text(markdown + "\n")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
