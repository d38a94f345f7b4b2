"""One transaction's blobs on their way to a bucket. They go while it works on, and it waits for them to commit."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from pit.ledger.bucket import TRANSFERS


class Uploads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(TRANSFERS)  # its threads start with its first tasks
        self._running: dict[bytes, tuple[bytes, Future[None]]] = {}

    def start(self, name: bytes, content: bytes, send: Callable[[], None]) -> None:
        if name not in self._running:
            self._running[name] = content, self._pool.submit(send)
            self.wait(2 * TRANSFERS)

    def under_way(self, names: Iterable[bytes]) -> dict[bytes, bytes]:
        """The contents of those that may not have arrived yet."""
        return {name: self._running[name][0] for name in names if name in self._running}

    def wait(self, left: int = 0) -> None:
        """One that failed stays and raises again, so that catching its error cannot lead to a commit without it."""
        while len(self._running) > left:
            name, (_, upload) = next(iter(self._running.items()))
            upload.result()
            del self._running[name]

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
