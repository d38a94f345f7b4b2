"""Running tasks on a Dask cluster, with their results in order and their warnings and errors in the caller."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any, TypeVar

from pit import extras
from pit.errors import InputError, PitError, collected_warnings, warn

T = TypeVar("T")


class Workers:
    def __init__(self, client: Any) -> None:
        self._client = client
        threads = client.nthreads()
        self._addresses = sorted(threads)
        self.threads = max(1, sum(threads.values()))

    def run(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """The same tasks go to the same workers next time, if those are free, since their indexes have the bars."""
        packed = list(map(_packed, tasks))
        places = cycle([{"workers": [each], "allow_other_workers": True} for each in self._addresses] or [{}])
        futures = [self._client.submit(pit_task, task, pure=False, **next(places)) for task in packed]
        try:
            done = [future.result() for future in futures]
        finally:
            self._client.cancel(futures)
        for message in dict.fromkeys(message for _, messages in done for message in messages):
            warn(message)
        return [result for result, _ in done]


@contextmanager
def workers_of(cluster: Any) -> Iterator[Workers]:
    with extras.needing("dask", "cluster="):
        from distributed import Client

    if isinstance(cluster, Client):
        yield Workers(cluster)
        return
    if not isinstance(cluster, str) and not hasattr(cluster, "scheduler_address"):
        raise InputError(f"cluster={cluster!r:.80} is not one of Dask's. Give a Client, a cluster or its address.")
    try:
        client = Client(cluster, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PitError(
            f"The cluster cannot be reached: {error}. Give its scheduler's address, as in tcp://host:8786."
        ) from None
    with client:
        yield Workers(client)


def _packed(task: Callable[[], object]) -> bytes:
    """As bytes, or the scheduler would unpickle it, and connect to any store that it holds."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(task))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"A function cannot be sent to the cluster: {error}. Have it make its own queries and connections."
        ) from None


def pit_task(packed: bytes) -> tuple[Any, list[str]]:
    """Dask's dashboard shows its name."""
    with collected_warnings() as messages:
        return pickle.loads(packed)(), messages
