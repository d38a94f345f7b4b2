"""Commands that read futures."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pit.cli.options import End, Interval, Output, Source, Start, Viewing, argument, option
from pit.cli.records import AnySymbols, Depth
from pit.cli.session import Session
from pit.errors import only_one

Roots = Annotated[list[str] | None, argument("ROOT", "Such as ES. Default: all.")]
Approximate = Annotated[bool, option("--approximate", None, "Use approximate dates too.")]


@dataclass(frozen=True)
class Rules:
    """How a continuous series is made."""

    roll: Annotated[
        str | None, option("--roll", "METHOD", "volume (the default), open_interest, calendar or given.")
    ] = None
    splice: Annotated[str | None, option("--splice", "METHOD", "ratio (the default), difference or raw.")] = None
    days: Annotated[int | None, option("--days", "COUNT", "By calendar: trading days ahead. Default: 5.")] = None
    before: Annotated[
        str | None,
        option("--before", "DATE", "By calendar: first_notice, last_trade or expiry. Default: the earliest."),
    ] = None
    approximate: Approximate = False
    months: Annotated[str | None, option("--months", "CODES", "Hold only these, as in HMUZ.")] = None
    position: Annotated[int | None, option("--position", "NUMBER", "1 for the front contract, or 2 for the next.")] = (
        None
    )
    price: Annotated[str | None, option("--price", "FIELD", "In which gaps are measured. Default: close.")] = None
    roll_source: Annotated[str | None, option("--roll-source", "NAME", "Whose observations or given rolls.")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None and value is not False}


def roots(
    session: Session, roots: Roots = None, *, viewing: Viewing, source: Source = None, depth: Depth, output: Output
) -> None:
    """Show futures roots and their specifications.

    pit roots ES
    """
    with session.reading() as store:
        output.write(depth.of(viewing.view(store).roots(roots or None, source)))


def contracts(
    session: Session,
    roots: Roots = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    approximate: Approximate = False,
    depth: Depth,
    output: Output,
) -> None:
    """Show futures contracts, by delivery month.

    pit contracts ES --start 2015-01-01
    """
    with session.reading() as store:
        query = viewing.view(store).contracts(roots or None, source).between(start, end)
        output.write(depth.of(query.approximate() if approximate else query))


def observations(
    session: Session,
    symbols: AnySymbols = None,
    *,
    viewing: Viewing,
    start: Start = None,
    end: End = None,
    source: Source = None,
    depth: Depth,
    output: Output,
) -> None:
    """Show settlements, volumes and open interest.

    pit observations ESZ2015 --as-of 2015-12-11
    """
    with session.reading() as store:
        output.write(depth.of(viewing.view(store).observations(symbols or None, source).between(start, end)))


def rolls(
    session: Session, roots: Roots = None, *, viewing: Viewing, source: Source = None, depth: Depth, output: Output
) -> None:
    """Show the rolls that were given.

    pit rolls ES --trace
    """
    with session.reading() as store:
        output.write(depth.of(viewing.view(store).rolls(roots or None, source)))


def continuous(
    session: Session,
    root: Annotated[str, argument("ROOT", "Or the name of a series from `pit define continuous`.")],
    viewing: Viewing,
    rules: Rules,
    *,
    pairs: Annotated[bool, option("--pairs", None, "The front and the next contract at each bar.")] = False,
    bars: Annotated[bool, option("--bars", None, "Its bars. `pit bars` has more options, for a defined one.")] = False,
    source: Source = None,
    interval: Interval = None,
    output: Output,
) -> None:
    """Show a continuous series' rolls, pairs or bars.

    pit continuous ES --roll volume --as-of 2015-12-31
    pit continuous ES --splice difference --bars
    """
    only_one({"pairs": pairs, "bars": bars})
    with session.reading() as store:
        view = viewing.view(store)
        series = view.continuous(root, **rules.given())
        if pairs:
            output.write(series.pairs(source=source, interval=interval))
        else:
            output.write((view.bars(series, source, interval) if bars else series).to_arrow())
