"""Keeping a forked child from inheriting locks that its parent's other threads hold.

SQLite notes in memory which locks its process holds. A child inherits the notes but not the locks, so it would read
unprotected, or wait for a lock that nobody will release.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

from pit.errors import StoreError

_PAUSE_SECONDS = 5  # for other threads to finish. A batch may be waiting for the very thread that forks


class _Gate:
    def __init__(self, spoiled: set[Path]) -> None:
        self.spoiled = spoiled  # the files that were in use when this process was forked
        self.changed = threading.Condition()
        self.in_use: dict[int, list[Path]] = {}  # by thread
        self.forking: set[int] = set()  # threads


_gate = _Gate(set())


@contextmanager
def using(path: Path) -> Iterator[None]:
    _watch_forks()
    gate, thread = _gate, threading.get_ident()
    if path in gate.spoiled:
        raise StoreError(
            f"This process was forked while its parent was using {path}, and SQLite's locks do not survive that. "
            "Start workers outside any batch or load, or with multiprocessing's 'spawn' or 'forkserver'."
        )
    with gate.changed:
        while gate.forking and thread not in gate.in_use:
            gate.changed.wait()
        gate.in_use.setdefault(thread, []).append(path)
    try:
        yield
    finally:
        with gate.changed:
            gate.in_use[thread].remove(path)
            if not gate.in_use[thread]:
                del gate.in_use[thread]
            if gate.forking:
                gate.changed.notify_all()


@cache
def _watch_forks() -> None:
    """Not on import: the last hook to be registered runs first, and the others take locks that a load needs to end."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before)


def _before() -> None:
    with _gate.changed:
        _gate.forking.add(threading.get_ident())
        _gate.changed.wait_for(lambda: _gate.in_use.keys() <= {threading.get_ident()}, _PAUSE_SECONDS)


def _in_parent() -> None:
    with _gate.changed:
        _gate.forking.discard(threading.get_ident())
        _gate.changed.notify_all()


def _in_child() -> None:
    global _gate
    _gate = _Gate(_gate.spoiled.union(*_gate.in_use.values()))
    if sys.version_info < (3, 12):
        _unlock_properties()


def _unlock_properties() -> None:
    """Until 3.12, a cached property has one lock for all instances. A thread that waits at the gate often holds one."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("pit.") and module]
    classes = {each for module in modules for each in vars(module).values() if isinstance(each, type)}
    for kind in classes:
        for member in vars(kind).values():
            if isinstance(member, cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=_in_parent, after_in_child=_in_child)
