"""How a task finds its store. It carries no password, and connects only when it runs: a scheduler unpickles it too."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from pit.errors import PitError, StoreError
from pit.reference.viewpoint import Viewpoint
from pit.store import Store, connect
from pit.view import View

_OPENED: dict[str, Store] = {}  # kept, since a worker is sent one task after another


@cache
def _version() -> str:
    return version("pit-store")


@dataclass(frozen=True)
class Origin:
    address: str
    version: str

    @classmethod
    def of(cls, viewpoint: Viewpoint) -> "Origin":
        return cls(viewpoint.knowledge.snapshot.mirror.database.name, _version())

    def view(self, ref: str) -> View:
        """The worker's own PIT_URL comes first, for its password, role or replica. The ref's hash proves the store."""
        if self.version != _version():
            raise PitError(f"A worker has pit {_version()}, and its caller {self.version}. Install one on them all.")
        with suppress(KeyError, PitError):  # it may have been replaced since
            return _OPENED[self.address].as_of(ref)
        reasons = []
        for address in dict.fromkeys([os.environ.get("PIT_URL") or self.address, self.address]):
            try:
                store = connect(address, read_only=True)
                view = store.as_of(ref)
                _OPENED[self.address] = store
                return view
            except PitError as error:
                reasons.append(f"{str(error).rstrip('.')}.")
        raise StoreError(
            f"A worker cannot open the view {ref}. {' '.join(reasons)} No password is sent to workers: give each a "
            "PIT_URL or a ~/.pgpass that reaches the store."
        )
