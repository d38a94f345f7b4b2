"""Everything that pit raises or warns of. A message gives the value, the rule and the fix."""

import sys
import traceback
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

_SEE_CATALOG = "`pit catalog` lists what the store holds."
_COLLECTED: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class PitError(Exception):
    """The base of every error that pit raises."""


class InputError(PitError, ValueError):
    """A file, a frame or an argument cannot be understood. Nothing was stored."""


class NotFoundError(PitError, LookupError):
    """A symbol, universe, source, delivery, tag or commit is not in the store."""


class AmbiguousError(PitError):
    """Several sources or intervals could answer, and nothing says which."""


class RefusedError(PitError):
    """The guard refused a membership list. The refusal is recorded; the universe is unchanged."""


class LevelError(PitError):
    """A read would have to guess a price level."""


class GateError(PitError):
    """No series of a research run passed the gate. The refusal is recorded."""


class StoreError(PitError):
    """The database cannot be opened, read or written."""


class FormatTooOldError(StoreError):
    """The store has an earlier format than this version uses. `pit upgrade` migrates it."""


class FormatTooNewError(StoreError):
    """The store has a later format than this version knows."""


class MissingExtraError(PitError, ImportError):
    """A feature needs a library that is not installed."""


class PitWarning(UserWarning):
    """The call worked, but its result needs a second look."""


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather this context's warnings, once each. `warnings.catch_warnings` would take every thread's."""
    messages: list[str] = []
    token = _COLLECTED.set(messages)
    try:
        yield messages
    finally:
        _COLLECTED.reset(token)


def warn(message: str) -> None:
    """Attributed to the caller's own line, however deep in pit it arose."""
    if (collected := _COLLECTED.get()) is not None:
        if message not in collected:
            collected.append(message)
        return
    packages = [frame.f_globals.get("__name__", "").split(".")[0] for frame, _ in traceback.walk_stack(sys._getframe())]
    level = next((level for level, package in enumerate(packages, 1) if package != "pit"), 1)
    warnings.warn(message, PitWarning, stacklevel=level)


def not_found(what: str, name: str, names: Iterable[str], otherwise: str = _SEE_CATALOG) -> NotFoundError:
    by_folded = {known.casefold(): known for known in names}
    near = [by_folded[match] for match in get_close_matches(name.casefold(), by_folded, n=5)]
    hint = f"Did you mean {', '.join(near)}?" if near else otherwise
    return NotFoundError(f"There is no {what} {name!r}. {hint}")


def misspelt(what: str, name: str, names: Iterable[str], otherwise: str) -> InputError:
    """`not_found`, for a name that pit itself lacks, whatever the store holds."""
    return InputError(str(not_found(what, name, names, otherwise)))


def refuse_unknown(what: str, given: Iterable[str], names: Collection[str], page: str) -> None:
    for name in given:
        if name not in names:
            raise misspelt(what, name, names, f"See {page}.")


def only_one(**options: bool) -> str | None:
    """Which option was given, where each asks for another table."""
    given = [name for name, is_given in options.items() if is_given]
    if len(given) > 1:
        raise InputError(f"{given[0]}= and {given[1]}= ask different questions. Give one of them.")
    return given[0] if given else None


def some(names: Iterable[object], limit: int = 8) -> str:
    """A list short enough for a message."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def counted(count: float, one: str, many: str | None = None) -> str:
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"
