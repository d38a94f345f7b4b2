"""`pit zipline`, `pit load csvdir` and `pit load arcticdb`."""

import os
from typing import Annotated

from pit.cli import load
from pit.cli.load import Handling
from pit.cli.options import Terms
from pit.cli.session import Session
from pit.errors import counted
from pit.reads.options import Source, Start, UniverseSource, Viewing, argument, flag, option, pairs


def zipline(
    session: Session,
    name: Annotated[str, argument("BUNDLE", "The bundle's name in zipline.")],
    symbols: Annotated[list[str] | None, argument("SYMBOL", "Tickers or ISINs. Default: all with daily bars.")] = None,
    *,
    universe: Annotated[
        str | None, option("--universe", "NAME", "All who were ever its members, and who was on each day.")
    ] = None,
    universe_source: UniverseSource = None,
    exclude: Annotated[list[str] | None, option("--exclude", "SYMBOL", "One to leave out. May be repeated.")] = None,
    source: Source = None,
    start: Start = None,
    calendar: Annotated[str | None, option("--calendar", "CODE", "zipline's calendar. Default: the bars' own.")] = None,
    minutes: Annotated[bool, flag("--minutes/--no-minutes", "Whether to include minute bars.")] = True,
    viewing: Viewing,
) -> None:
    """Make a zipline bundle from a view.

    It goes in ZIPLINE_ROOT, and its name is added to extension.py there, so `zipline run -b BUNDLE` then works.

    pit zipline sp500 --universe sp500 --as-of 2020-08-31
    """
    from pit.bridges.zipline.ingesting import add_to_extension, ingest

    with session.reading() as store:
        made = ingest(
            name,
            viewing.view(store),
            symbols=symbols or None,
            universe=universe,
            universe_source=universe_source,
            exclude=exclude or None,
            source=source,
            start=start,
            calendar=calendar,
            minutes=minutes,
        )
    session.report(
        f"{counted(made.assets, 'asset')} on {made.calendar}, {made.first} to {made.last}, as of {made.ref}."
    )
    session.report(f"Written to {made.path}.")
    if (extension := add_to_extension(name)) is not None:
        session.report(f"Registered in {extension}.")


def csvdir(
    session: Session,
    folder: Annotated[str, argument("FOLDER", "The one that holds daily/ or minute/.")],
    source: load.Source,
    terms: Terms,
    handling: Handling,
) -> None:
    """Import the bars and actions of a zipline csvdir.

    It needs --calendar. Prices are taken to be as traded, as zipline takes them, unless --basis says otherwise.

    pit load csvdir csvdir --source zipline --calendar XNYS --known-at 2024-03-09
    """
    load.load(session, "csvdir", folder, terms, handling, source=source)


def arcticdb(
    session: Session,
    library: Annotated[str, argument("LIBRARY", "Its name.")],
    uri: Annotated[
        str | None, argument("URI", "Default: PIT_ARCTICDB_URI, which is the place for one with keys.")
    ] = None,
    *,
    source: load.Source,
    interval: Annotated[str, option("--interval", "LENGTH", "Of a bar: 1d, 1h, 5m...")],
    symbols: Annotated[
        list[str] | None, option("--symbol", "SYMBOL", "One of the library's. May be repeated. Default: all.")
    ] = None,
    wide: Annotated[
        list[str] | None,
        option("--wide", "FIELD=SYMBOL", "A symbol that holds one field, with a column per ticker. May be repeated."),
    ] = None,
    terms: Terms,
    handling: Handling,
) -> None:
    """Import an ArcticDB library's versions as vintages.

    It needs --basis. Run it again to add the versions written since.

    pit load arcticdb prices lmdb://arctic --source desk --interval 1d --basis raw --calendar XNYS
    """
    where = {"uri": uri or os.environ.get("PIT_ARCTICDB_URI"), "symbols": symbols or None}
    fields = pairs(wide, "wide", "close=closes")
    load.load(session, "arcticdb", library, terms, handling, source=source, interval=interval, wide=fields, **where)


LOADS = (csvdir, arcticdb)
