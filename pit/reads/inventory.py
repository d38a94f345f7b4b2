"""Reads of what a store holds."""

from typing import TYPE_CHECKING, Annotated

import pit
from pit.reads import stamped
from pit.reads.options import Commit, argument, flag, option

if TYPE_CHECKING:
    from pit.columns import Result
    from pit.reads.limits import Limits


def catalog(store: "pit.Store", *, commit: Commit = None) -> "Result":
    """List each kind of data, by source, with its days.

    pit catalog
    """
    return store.catalog(commit=commit)


def deliveries(store: "pit.Store", *, commit: Commit = None) -> "Result":
    """List deliveries, refused and void ones too.

    pit deliveries --format csv
    """
    return store.deliveries(commit=commit)


def log(store: "pit.Store", *, commit: Commit = None) -> "Result":
    """List commits, with their notes, keys and tags.

    pit log
    """
    return store.log(commit=commit)


def changes(
    store: "pit.Store",
    limits: "Limits | None",
    symbols: Annotated[list[str] | None, argument("SYMBOL", "As delivered; or series or roots. Default: all.")] = None,
    *,
    since: Annotated[
        str | None, option("--since", "PIN", "After this commit, tag or time. Default: the last alone.")
    ] = None,
    until: Annotated[str | None, option("--until", "PIN", "Up to this one. Default: the latest.")] = None,
    kind: Annotated[str | None, option("--kind", "KIND", "Such as bars, actions or rates.")] = None,
    source: Annotated[str | None, option("--source", "NAME", "Only this source's.")] = None,
    summary: Annotated[bool, flag("--summary", "Count them by kind, source and change.")] = False,
) -> "Result":
    """List what some commits changed, and why.

    Each change is new, late, a correction, a restatement that an action explains, noise or a withdrawal.

    pit changes --since 1 --kind bars
    """
    if limits:
        limits.changes(since, until, kind, source, symbols)
    found = store.changes(since, until, kind=kind, source=source, symbols=symbols)
    if not summary:
        return found
    counts = found.groupby(["kind", "source", "change"], dropna=False).size().reset_index(name="values")
    return stamped(counts, found.attrs["ref"])
