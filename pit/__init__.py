"""pit: reference data and market data as they were known at any time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pit.errors import (
    AmbiguousError,
    FormatTooNewError,
    FormatTooOldError,
    GateError,
    InputError,
    LevelError,
    MissingExtraError,
    NotFoundError,
    PitError,
    PitWarning,
    RefusedError,
    StoreError,
)

if TYPE_CHECKING:
    from pit.audit.evidence import verify_evidence
    from pit.load.receipt import Receipt
    from pit.operate import copy
    from pit.replay import Replay
    from pit.store import Store, connect
    from pit.view import View

    __version__: str

__all__ = [
    "AmbiguousError",
    "FormatTooNewError",
    "FormatTooOldError",
    "GateError",
    "InputError",
    "LevelError",
    "MissingExtraError",
    "NotFoundError",
    "PitError",
    "PitWarning",
    "Receipt",
    "RefusedError",
    "Replay",
    "Store",
    "StoreError",
    "View",
    "connect",
    "copy",
    "verify_evidence",
]
_MODULES = {
    "Receipt": "load.receipt",
    "Replay": "replay",
    "Store": "store",
    "View": "view",
    "connect": "store",
    "copy": "operate",
    "verify_evidence": "audit.evidence",
}


def _imported(name: str) -> Any:
    """These are imported on first use, so that `pit --help` need not wait for pandas."""
    if name == "__version__":
        return import_module("importlib.metadata").version("pit-store")
    if name not in _MODULES:
        raise AttributeError(f"module 'pit' has no attribute {name!r}")
    return getattr(import_module(f"pit.{_MODULES[name]}"), name)


if not TYPE_CHECKING:  # or a type checker would take any misspelt name for Any
    __getattr__ = _imported


def __dir__() -> list[str]:
    return __all__
