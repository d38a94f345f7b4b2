"""`replay.map(function, cluster=)`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pit.cluster.origin import Origin
from pit.cluster.running import workers_of
from pit.parallel import batched
from pit.reference.viewpoint import Viewpoint
from pit.view import View

T = TypeVar("T")
_TASKS_PER_THREAD = 4  # so that one slow stretch does not leave the other threads idle


def mapped(function: Callable[[View], T], pin: Viewpoint, cutoffs: Sequence[int], cluster: Any) -> list[T]:
    refs = [replace(pin, cutoff=cutoff).ref for cutoff in cutoffs]
    with workers_of(cluster) as workers:
        stretches = batched(refs, len(refs) // (_TASKS_PER_THREAD * workers.threads) + 1)
        done = workers.run([partial(_stretch, function, Origin.of(pin), each) for each in stretches])
    return [result for results in done for result in results]


def _stretch(function: Callable[[View], T], origin: Origin, refs: list[str]) -> list[T]:
    return [function(origin.view(ref)) for ref in refs]
