"""Commands that list what a store holds."""

import shutil
from typing import Annotated

from pit.cli import destination
from pit.cli.options import Commit, DeliveryNumber, Output, OutputFile, argument, option
from pit.cli.session import Session


def catalog(session: Session, *, commit: Commit = None, output: Output) -> None:
    """List each kind of data, by source, with its days.

    pit catalog
    """
    with session.reading() as store:
        output.write(store.catalog(commit=commit))


def deliveries(session: Session, *, commit: Commit = None, output: Output) -> None:
    """List deliveries, refused and void ones too.

    pit deliveries --format csv
    """
    with session.reading() as store:
        output.write(store.deliveries(commit=commit))


def delivery(session: Session, number: DeliveryNumber, file: OutputFile = None) -> None:
    """Give back a delivery's bytes as they came.

    A frame is kept as Parquet.

    pit delivery 1 --output original.csv
    """
    with session.reading() as store:
        kept = store.audit.delivery(number)
        with destination.opened(file) as sink:
            shutil.copyfileobj(kept.open(), sink, 1 << 20)


def log(session: Session, *, commit: Commit = None, output: Output) -> None:
    """List commits, with their notes, keys and tags.

    pit log
    """
    with session.reading() as store:
        output.write(store.log(commit=commit))


def changes(
    session: Session,
    symbols: Annotated[list[str] | None, argument("SYMBOL", "As delivered; or series or roots. Default: all.")] = None,
    *,
    since: Annotated[
        str | None, option("--since", "PIN", "After this commit, tag or time. Default: the last alone.")
    ] = None,
    until: Annotated[str | None, option("--until", "PIN", "Up to this one. Default: the latest.")] = None,
    kind: Annotated[str | None, option("--kind", "KIND", "Such as bars, actions or rates.")] = None,
    source: Annotated[str | None, option("--source", "NAME", "Only this source's.")] = None,
    summary: Annotated[bool, option("--summary", None, "Count them by kind, source and change.")] = False,
    output: Output,
) -> None:
    """List what some commits changed, and why.

    Each change is new, late, a correction, a restatement that an action explains, noise or a withdrawal.

    pit changes --since 1 --kind bars
    """
    with session.reading() as store:
        found = store.changes(since, until, kind=kind, source=source, symbols=symbols or None)
    if summary:
        counts = found.groupby(["kind", "source", "change"], dropna=False).size().reset_index(name="values")
        found, counts.attrs = counts, found.attrs
    output.write(found)
