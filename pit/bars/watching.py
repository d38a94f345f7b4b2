"""Which rows a read takes. Lineage runs the read itself and watches, so that the two cannot disagree."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pit.bars.window import Window

Taken = list[tuple[Window, str]]  # each with how it was adjusted
_TAKEN: ContextVar[Taken | None] = ContextVar("taken", default=None)


@contextmanager
def watching() -> Iterator[Taken]:
    taken: Taken = []
    token = _TAKEN.set(taken)
    try:
        yield taken
    finally:
        _TAKEN.reset(token)


def note(window: Window, mode: str) -> None:
    if (taken := _TAKEN.get()) is not None:
        taken.append((window, mode))
