"""Keeping a fork from catching this process in the middle of using a SQLite file.

SQLite notes in memory which locks its process holds. A child inherits the notes but not the locks, so it would read
unprotected, or wait for a lock that nobody will release.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pit.errors import StoreError

_PAUSE_SECONDS = 5  # for other threads to finish. A batch may be waiting for the very thread that forks


class _Gate:
    def __init__(self, spoiled: set[Path]) -> None:
        self.spoiled = spoiled  # the files that were in use when this process was forked
        self.changed = threading.Condition()
        self.in_use: dict[int, list[Path]] = {}  # by thread
        self.forks = 0  # under way


_gate = _Gate(set())


@contextmanager
def using(path: Path) -> Iterator[None]:
    gate, thread = _gate, threading.get_ident()
    if path in gate.spoiled:
        raise StoreError(
            f"This process was forked while its parent was using {path}, and SQLite's locks do not survive that. "
            "Start workers outside any batch or load, or with multiprocessing's 'spawn' or 'forkserver'."
        )
    with gate.changed:
        while gate.forks and thread not in gate.in_use:
            gate.changed.wait()
        gate.in_use.setdefault(thread, []).append(path)
    try:
        yield
    finally:
        with gate.changed:
            gate.in_use[thread].remove(path)
            if not gate.in_use[thread]:
                del gate.in_use[thread]
            if gate.forks:
                gate.changed.notify_all()


def _before() -> None:
    with _gate.changed:
        _gate.forks += 1
        _gate.changed.wait_for(lambda: _gate.in_use.keys() <= {threading.get_ident()}, _PAUSE_SECONDS)


def _in_parent() -> None:
    with _gate.changed:
        _gate.forks -= 1
        _gate.changed.notify_all()


def _in_child() -> None:
    global _gate
    _gate = _Gate(_gate.spoiled.union(*_gate.in_use.values()))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
