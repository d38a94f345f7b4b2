"""Commands that create a store, say something of what it holds, or give a delivery back."""

import shutil
from dataclasses import dataclass
from typing import Annotated

import pit
from pit.cli import destination
from pit.cli.operate import Blobs
from pit.cli.options import DeliveryNumber, OutputFile, Terms
from pit.cli.session import Session
from pit.reads.options import Commit, argument, given, option


def init(
    session: Session,
    address: Annotated[str | None, argument("STORE", "A new file, or an empty PostgreSQL database.")] = None,
    blobs: Blobs = None,
) -> None:
    """Create a store. One that exists is left as it is.

    pit init market.db
    """
    session.choose(address)
    with pit.connect(session.address, create=True, blobs=blobs) as store:
        session.report(f"The pit store {store._database.name} is ready, at commit {store.head}.")
        if (bucket := store._database.bucket()) is not None:
            session.report(f"Its blobs are in {bucket.address}.")


@dataclass(frozen=True)
class Dataset:
    """Which of a source's bars, and what only they can have declared."""

    symbol: Annotated[str | None, option("--symbol", "SYMBOL", "Only the source's bars of this instrument.")] = None
    interval: Annotated[str | None, option("--interval", "LENGTH", "Only its bars of this length.")] = None
    stamp: Annotated[str | None, option("--stamp", "WHICH", "What an intraday bar's time is: start or end.")] = None
    quote: Annotated[str | None, option("--quote", "WAY", "direct, or inverted: reads then give one over it.")] = None
    unit: Annotated[float | None, option("--unit", "FACTOR", "What reads multiply prices by, such as 0.01.")] = None
    roll: Annotated[str | None, option("--roll", "METHOD", "How a vendor's continuous series was rolled.")] = None


def declare(
    session: Session,
    *,
    delivery: Annotated[int | None, option("--delivery", "NUMBER", "The delivery that this is about.")] = None,
    source: Annotated[str | None, option("--source", "NAME", "Or the source, for all its deliveries.")] = None,
    priority: Annotated[int | None, option("--priority", "RANK", "A source's rank: the lowest is chosen.")] = None,
    terms: Terms,
    dataset: Dataset,
) -> None:
    """Say what a delivery, a source or a dataset means.

    pit declare --delivery 1 --basis raw
    pit declare --source yahoo --priority 1
    pit declare --source yahoo --symbol AAPL --interval 1m --stamp end
    """
    with session.writing() as store:
        commit = store.declare(delivery=delivery, source=source, priority=priority, **given(terms), **given(dataset))
    if delivery is not None:
        subject = f"delivery {delivery}"
    else:
        subject = f"{dataset.symbol} from {source}" if dataset.symbol else f"source {source}"
    session.report(f"Declared for {subject}, as of commit {commit}.")


def void(
    session: Session,
    delivery: DeliveryNumber,
    reason: Annotated[str, option("--reason", "TEXT", "Why, for the record.")],
) -> None:
    """Answer as if a delivery had never come.

    Its bytes are kept, and earlier commits answer as they did.

    pit void 1 --reason 'wrong symbol'
    """
    with session.writing() as store:
        session.report(f"Delivery {delivery} is void, as of commit {store.void(delivery, reason=reason)}.")


def restore(session: Session, delivery: DeliveryNumber) -> None:
    """Undo a void.

    pit restore 1
    """
    with session.writing() as store:
        session.report(f"Delivery {delivery} is restored, as of commit {store.restore(delivery)}.")


def tag(
    session: Session, name: Annotated[str, argument("NAME", "It can then be given to --commit.")], commit: Commit = None
) -> None:
    """Name a commit for good.

    pit tag paper-v1
    """
    with session.writing() as store:
        session.report(f"The tag {name} names commit {store.tag(name, commit=commit)}.")


def delivery(session: Session, number: DeliveryNumber, file: OutputFile = None) -> None:
    """Give back a delivery's bytes as they came.

    A frame is kept as Parquet.

    pit delivery 1 --output original.csv
    """
    with session.reading() as store:
        kept = store.audit.delivery(number)
        with destination.opened(file) as sink:
            shutil.copyfileobj(kept.open(), sink, 1 << 20)
