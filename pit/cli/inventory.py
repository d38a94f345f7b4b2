"""Commands that list what a store holds."""

from pit.cli import destination
from pit.cli.options import Commit, DeliveryNumber, Output, OutputFile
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
        sink.write(kept.content)


def log(session: Session, *, commit: Commit = None, output: Output) -> None:
    """List commits, with their notes, keys and tags.

    pit log
    """
    with session.reading() as store:
        output.write(store.log(commit=commit))
