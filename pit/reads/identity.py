"""Reads of how instruments were identified."""

from typing import TYPE_CHECKING, Annotated

import pit
from pit.reads.options import Commit, argument

if TYPE_CHECKING:
    from pit.columns import Result

Batch = Annotated[int, argument("BATCH", "Its number, from `pit identity match`.")]


def matches(store: "pit.Store", batch: Batch, *, commit: Commit = None) -> "Result":
    """Show a batch's candidates, with their evidence.

    pit identity matches 12
    """
    return store.identity.matches(batch, commit=commit)


def log(store: "pit.Store", *, commit: Commit = None) -> "Result":
    """List renamings, mergers and separations.

    pit identity log
    """
    return store.identity.log(commit=commit)
