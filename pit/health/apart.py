"""Working on many markets at once, without letting one that raises take the others with it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pit.errors import PitError

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_RETRIES = 400  # then the fault is not a few markets'


def apart(work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]) -> list[Result | str]:
    """A result for each item, or why there is none."""
    failures = 0

    def attempt(part: Sequence[Item]) -> list[Result | str]:
        nonlocal failures
        try:
            return list(work(part))
        except Exception as error:  # a report is most needed when something is broken
            failures += 1
            said = str(error) if isinstance(error, PitError) else f"Reading it raised {type(error).__name__}: {error}"
        if len(part) == 1:
            return [said]
        if failures > _MOST_RETRIES:
            return [f"Too many markets cannot be read to tell which. Of those read with this one: {said}"] * len(part)
        return attempt(part[: len(part) // 2]) + attempt(part[len(part) // 2 :])

    return attempt(items) if items else []
