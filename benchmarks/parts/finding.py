"""What a part is given, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import report
from benchmarks.timing import Effort


@dataclass(frozen=True)
class Setting:
    scratch: Path
    scale: float
    effort: Effort

    def instruments(self, at_full_scale: int) -> int:
        return report.scaled(at_full_scale, self.scale)

    def folder(self, name: str) -> Path:
        folder = self.scratch / name
        folder.mkdir()
        return folder


@dataclass(frozen=True)
class Finding:
    title: str
    value: float
    unit: str
    limit: float | None = None  # the most it is meant to be


def median_time(title: str, seconds: Iterable[float], limit_ms: float | None = None) -> Finding:
    return Finding(title, 1000 * median(seconds), "ms", limit_ms)
