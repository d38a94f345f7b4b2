"""Commands that create a store, or say something of what it holds."""

from typing import Annotated

import pit
from pit.cli.options import Commit, DeliveryNumber, Terms, argument, option
from pit.cli.session import Session


def init(
    session: Session,
    address: Annotated[str | None, argument("STORE", "A new file, or an empty PostgreSQL database.")] = None,
) -> None:
    """Create a store. One that exists is left as it is.

    pit init market.db
    """
    session.choose(address)
    with pit.connect(session.address, create=True) as store:
        session.report(f"The {repr(store).strip('<>')} is ready, at commit {store.head}.")


def declare(
    session: Session,
    *,
    delivery: Annotated[int | None, option("--delivery", "NUMBER", "The delivery that this is about.")] = None,
    source: Annotated[str | None, option("--source", "NAME", "Or the source, for all its deliveries.")] = None,
    priority: Annotated[int | None, option("--priority", "RANK", "A source's rank: the lowest is chosen.")] = None,
    terms: Terms,
) -> None:
    """Say what a delivery's or a source's values mean.

    pit declare --delivery 1 --basis raw
    pit declare --source yahoo --priority 1
    """
    with session.writing() as store:
        commit = store.declare(delivery=delivery, source=source, priority=priority, **terms.given())
    subject = f"source {source}" if delivery is None else f"delivery {delivery}"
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
