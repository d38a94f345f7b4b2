"""`pit clean`."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import pit
from pit.cli.options import Author
from pit.cli.quality import DryRun, Reason, show_change
from pit.cli.session import Session
from pit.cli.wiring import shown
from pit.reads import quality
from pit.reads.options import Interval, Source, Symbol, argument, option

Fields = Annotated[list[str] | None, option("--field", "FIELD", "May be repeated.")]


@dataclass(frozen=True)
class Which:
    """The bars of an operation, and who makes it."""

    symbol: Symbol
    start: Annotated[str, argument("START", "A bar's date or time, or the first of several; or all.")]
    reason: Reason
    end: Annotated[str | None, option("--end", "DATE", "The last bar, inclusive.")] = None
    source: Source = None
    interval: Interval = None
    author: Author = None
    dry_run: DryRun = False

    def run(self, session: Session, operation: str, **terms: Any) -> None:
        given = asdict(self) | {"start": None if self.start == "all" else self.start}
        with session.writing(self.dry_run) as store:
            show_change(session, getattr(store.clean, operation)(**given, **terms))


def drop(session: Session, which: Which) -> None:
    """Take bars out of the clean layer.

    pit clean drop AAPL 2020-08-31 --reason "A test print" --dry-run
    """
    which.run(session, "drop")


def blank(session: Session, which: Which, fields: Fields = None) -> None:
    """Empty some fields.

    pit clean blank AAPL 2020-08-31 --field volume --reason "Counted twice"
    """
    if not fields:
        raise pit.InputError("Say what to empty, as in --field open.")
    which.run(session, "blank", fields=fields)


def rescale(
    session: Session,
    which: Which,
    factor: Annotated[float, option("--factor", "NUMBER", "Multiply every price by this, or each --field.")],
    fields: Fields = None,
    volume_factor: Annotated[float | None, option("--volume-factor", "NUMBER", "And volume by this.")] = None,
) -> None:
    """Multiply prices by a factor.

    pit clean rescale AAPL 2020-08-28 --end 2020-08-31 --factor 100 --reason "In the wrong unit" --dry-run
    """
    which.run(session, "rescale", factor=factor, fields=fields or None, volume_factor=volume_factor)


def shift(session: Session, which: Which, by: Annotated[str, option("--by", "LENGTH", "1h, -1h, 1d...")]) -> None:
    """Move bars in time.

    pit clean shift AAPL 2020-08-31 --by 1d --reason "Dated a day early" --dry-run
    """
    which.run(session, "shift", by=by)


def invert(session: Session, which: Which) -> None:
    """Turn a quote the right way up.

    pit clean invert AAPL all --reason "Upside down" --dry-run
    """
    which.run(session, "invert")


def take(
    session: Session,
    which: Which,
    from_source: Annotated[str | None, option("--from-source", "NAME", "Another source.")] = None,
    from_symbol: Annotated[str | None, option("--from-symbol", "SYMBOL", "Another contract.")] = None,
) -> None:
    """Use another source's or contract's bars.

    They replace the bars at their labels, and fill gaps. None is shown before it was known.

    pit clean take ESZ2015 2015-12-11 --from-symbol ESH2016 --reason "The files were swapped" --dry-run
    """
    which.run(session, "take", from_source=from_source, from_symbol=from_symbol)


def undo(
    session: Session,
    operation: Annotated[int, argument("OPERATION", "Its number, from `pit clean log`.")],
    reason: Reason,
    author: Author = None,
) -> None:
    """Undo an operation. Later ones stay in force.

    pit clean undo 1 --reason "It was right after all"
    """
    with session.writing() as store:
        commit = store.clean.undo(operation, reason=reason, author=author)
    session.report(f"Operation {operation} is undone in commit {commit}.")


COMMANDS = (drop, blank, rescale, shift, invert, take, undo, shown(quality.log), shown(quality.quarantine))
