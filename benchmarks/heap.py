"""Peak heap of some work: anonymous resident memory, which leaves out mapped files. Linux only."""

import multiprocessing
import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

Answer = TypeVar("Answer")

SAMPLE_SECONDS = 0.002  # the kernel keeps no high-water mark for anonymous memory alone


def with_peak_heap(work: Callable[..., Answer], *arguments: object) -> tuple[Answer, int]:
    """The answer and the peak in bytes. The work runs in a new process, so that no earlier work's memory counts."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        status = Path(f"/proc/{pool.submit(os.getpid).result()}/status")
        peak = _heap(status)
        running = pool.submit(work, *arguments)
        while wait([running], SAMPLE_SECONDS).not_done:
            peak = max(peak, _heap(status))
        return running.result(), peak


def _heap(status: Path) -> int:
    found = re.search(r"RssAnon:\s+(\d+) kB", status.read_text())
    if found is None:
        raise RuntimeError(f"{status} has no RssAnon: the process has died, or this kernel does not report it")
    return 1024 * int(found[1])
