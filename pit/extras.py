"""Libraries that only some features need."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires

from pit.errors import MissingExtraError


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Put an extra's imports inside it."""
    try:
        yield
    except ModuleNotFoundError as error:
        parts = (line.partition(";") for line in requires("pit-store") or ())
        libraries = shlex.join(name.strip() for name, _, marker in parts if f'extra == "{extra}"' in marker)
        raise MissingExtraError(
            f"{feature} needs pit's extra {extra!r}, and {error.name} is not installed. Run: pip install {libraries}"
        ) from None
