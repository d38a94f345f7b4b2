"""Threads for work that NumPy, Arrow and BLAKE3 do outside the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_WORKERS = min(os.cpu_count() or 1, 4)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def threaded(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, in order, running only a little ahead of its reader.

    The items are drawn in the caller's thread, and the work has its context, in which warnings may be gathered.
    """
    remaining = iter(items)
    first = list(islice(remaining, 3))
    if len(first) < 3:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(_WORKERS) as pool:
        running: deque[Future[R]] = deque()
        for item in chain(first, remaining):
            running.append(pool.submit(copy_context().run, work, item))
            if len(running) > 2 * _WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
