"""Running tasks on a Dask cluster, with their results in order and their warnings and errors in the caller."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pit import extras
from pit.errors import InputError, PitError, collected_warnings, warn

T = TypeVar("T")
_GIVE_ADDRESS = "Give a running one, or its scheduler's address, as in tcp://host:8786."


class Workers:
    def __init__(self, client: Any) -> None:
        self._client = client
        self.threads = max(1, sum(client.nthreads().values()))

    def run(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """No task names a worker, not even as a preference: if all were restarted, Dask would wait for it for ever."""
        from distributed import KilledWorker

        fix = "Have it make its own queries and connections."
        packed = [_packed(task, "A function cannot be sent to the cluster", fix) for task in tasks]
        futures = self._client.map(pit_task, packed, pure=False)
        try:
            done = self._client.gather(futures)
        except KilledWorker:
            raise PitError(
                "Every worker that ran one of the tasks died, and nothing was recorded. See the workers' logs: they "
                "may need more memory."
            ) from None
        finally:
            self._client.cancel(futures)
        for message in dict.fromkeys(message for _, messages in done for message in messages):
            warn(message)
        return [pickle.loads(result) for result, _ in done]


@contextmanager
def workers_of(cluster: Any) -> Iterator[Workers]:
    with extras.needing("dask", "cluster="):
        from distributed import Client

    if isinstance(cluster, Client):
        if cluster.status == "closed":
            raise InputError(f"The cluster's client has been closed. {_GIVE_ADDRESS}")
        yield Workers(cluster)
        return
    if not isinstance(cluster, str) and not hasattr(cluster, "scheduler_address"):
        raise InputError(f"cluster={cluster!r:.80} is not one of Dask's. Give a Client, a cluster or its address.")
    try:
        client = Client(cluster, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise PitError(f"The cluster cannot be reached: {str(error).rstrip('.')}. {_GIVE_ADDRESS}") from None
    with client:
        yield Workers(client)


def _packed(value: object, problem: str, fix: str) -> bytes:
    """As bytes, or the scheduler would unpickle it, and connect to any store that it holds."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{problem}: {error}. {fix}") from None


def pit_task(packed: bytes) -> tuple[bytes, list[str]]:
    """Dask's dashboard shows its name."""
    with collected_warnings() as messages:
        result = pickle.loads(packed)()
    return _packed(result, "A result cannot be sent back from the cluster", "Return frames, not queries."), messages
