"""`pit identity`."""

from typing import Annotated

import pit
from pit.cli.load import Files, Reading, Source, data_of
from pit.cli.options import DeliveryNumber, KnownAt
from pit.cli.session import Session
from pit.cli.wiring import shown
from pit.errors import counted
from pit.reads import identity
from pit.reads.identity import Batch
from pit.reads.options import argument, option, pairs

Ticker = Annotated[str, argument("SYMBOL", "A ticker.")]
Reason = Annotated[str | None, option("--reason", "TEXT", "Why, for the record.")]
Some = Annotated[list[str] | None, option("--symbol", "SYMBOL", "Only this one. May be repeated.")]


def rename(
    session: Session,
    symbol: Ticker,
    to: Annotated[str, argument("NEW", "Its new ticker.")],
    on: Annotated[str, option("--on", "DATE", "The first day under the new ticker.")],
    reason: Reason = None,
) -> None:
    """Say that an instrument changed its ticker.

    pit identity rename COG CTRA --on 2021-10-04
    """
    with session.writing() as store:
        _report(session, store.identity.rename(symbol, to, on=on, reason=reason))


def merge(
    session: Session,
    symbol: Ticker,
    into: Annotated[str, argument("INTO", "The ticker that both then go by.")],
    on: Annotated[str | None, option("--on", "DATE", "Only the first one's rows from this day.")] = None,
    reason: Reason = None,
) -> None:
    """Say that two instruments are one.

    pit identity merge BRK-B BRK.B
    """
    with session.writing() as store:
        _report(session, store.identity.merge(symbol, into, on=on, reason=reason))


def separate(
    session: Session,
    symbol: Ticker,
    on: Annotated[str, option("--on", "DATE", "The new instrument's first day.")],
    reason: Reason = None,
) -> None:
    """Say that a ticker passed to another instrument.

    pit identity separate DOW --on 2019-04-02
    """
    with session.writing() as store:
        _report(session, store.identity.separate(symbol, on=on, reason=reason))


def match(
    session: Session, files: Files, source: Source, *, symbols: Some = None, known_at: KnownAt = None, reading: Reading
) -> None:
    """Look for the store's symbols in holdings or metadata.

    The matches form a batch, and nothing applies until it is approved.

    pit identity match holdings.csv --source ishares
    """
    with session.writing() as store:
        batch = store.identity.match(
            data_of(files), source=source, symbols=symbols or None, known_at=known_at, **reading.given()
        )
        found = store.identity.matches(batch).drop_duplicates("symbol")["status"].tolist()
    proposed = found.count("proposed")
    session.report(
        f"Batch {batch}: {proposed:,} proposed, {len(found) - proposed:,} ambiguous. "
        f"See `pit identity matches {batch}`."
    )


def approve(
    session: Session,
    batch: Batch,
    symbols: Some = None,
    choose: Annotated[
        list[str] | None, option("--choose", "SYMBOL=NUMBER", "An ambiguous symbol's candidate. May be repeated.")
    ] = None,
) -> None:
    """Apply a batch's proposed matches, and those chosen.

    pit identity approve 12 --choose MRK=1
    """
    chosen = pairs(choose, "choose", "MRK=1")
    if not all(number.isdecimal() for number in chosen.values()):
        raise pit.InputError("--choose takes a symbol and its candidate's number, as in MRK=1.")
    with session.writing() as store:
        receipt = store.identity.approve(batch, symbols or None, choose={name: int(n) for name, n in chosen.items()})
    session.report(f"Approved {counted(receipt.rows, 'match', 'matches')}.")
    _report(session, receipt)


def undo(session: Session, delivery: DeliveryNumber, reason: Reason = None) -> None:
    """Undo a renaming, merger, separation or approval.

    pit identity undo 13
    """
    with session.writing() as store:
        session.report(f"Undone, as of commit {store.identity.undo(delivery, reason=reason or 'undone')}.")


COMMANDS = (rename, merge, separate, match, shown(identity.matches), approve, shown(identity.log), undo)


def _report(session: Session, receipt: "pit.Receipt") -> None:
    session.report(f"Commit {receipt.commit}. To take it back: `pit identity undo {receipt.delivery}`.")
