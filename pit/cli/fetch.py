"""`pit fetch`."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

import pit
from pit.cli.options import Format, Output
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import complain
from pit.errors import counted
from pit.reads.options import End, argument, flag, option

Symbols = Annotated[list[str] | None, argument("SYMBOL", "Tickers, pairs, epics or series.")]
Universe = Annotated[str | None, option("--universe", "NAME", "Its members and recent leavers, in place of symbols.")]
Full = Annotated[bool, flag("--full", "Ask again for what the store has.")]


@dataclass(frozen=True)
class Choice:
    """Which bars."""

    interval: Annotated[str | None, option("--interval", "LENGTH", "Of a bar: 1d (the default), 1h, 5m...")] = None
    start: Annotated[str | None, option("--start", "DATE", "The first day. Default: where the series began.")] = None
    overlap: Annotated[str | None, option("--overlap", "LENGTH", "How much is asked for again: 30d, 2h...")] = None
    suffix: Annotated[str | None, option("--suffix", "TEXT", "What the vendor adds to each symbol, as .L")] = None
    universe: Universe = None
    universe_source: Annotated[
        str | None, option("--universe-source", "NAME", "Whose lists, if that universe has several sources.")
    ] = None
    match: Annotated[str | None, option("--match", "PATTERN", "Only the members that fit, as in '*USDT'.")] = None
    linger: Annotated[str | None, option("--linger", "LENGTH", "How long a leaver is fetched. Default: 90d.")] = None


@dataclass(frozen=True)
class Conduct:
    url: Annotated[str | None, option("--url", "ADDRESS", "The vendor's base address, or PIT_<VENDOR>_URL.")] = None
    timeout: Annotated[float | None, option("--timeout", "SECONDS", "For one whole reply. Default: 60.")] = None
    attempts: Annotated[int | None, option("--attempts", "COUNT", "Of one request. Default: 5.")] = None
    max_bytes: Annotated[int | None, option("--max-bytes", "COUNT", "Of one reply. Default: 128 MiB.")] = None
    rate: Annotated[float | None, option("--rate", "NUMBER", "Requests a second. Default: the vendor's limit.")] = None
    force: Annotated[bool, flag("--force", "Ask even though the vendor told an earlier run to wait.")] = False
    format: Annotated[Format | None, option("--format", "FORMAT", "A row for each series: table, csv or json.")] = None


def yahoo(
    session: Session, symbols: Symbols = None, *, choice: Choice, end: End = None, full: Full = False, conduct: Conduct
) -> None:
    """Fetch bars, dividends and splits from Yahoo.

    pit fetch yahoo AAPL MSFT BRK.B
    pit fetch yahoo --universe sp500 --start 2015-01-01
    """
    _fetch(session, "yahoo", conduct, symbols, end=end, full=full, **asdict(choice))


def fred(
    session: Session,
    series: Annotated[list[str], argument("SERIES", "FRED's codes.")],
    *,
    full: Full = False,
    conduct: Conduct,
) -> None:
    """Fetch every vintage of FRED's series.

    The key comes from FRED_API_KEY.

    pit fetch fred GDP DFF
    """
    _fetch(session, "fred", conduct, series, full=full)


def binance(
    session: Session, symbols: Symbols = None, *, choice: Choice, end: End = None, full: Full = False, conduct: Conduct
) -> None:
    """Fetch spot klines from Binance.

    pit fetch binance BTCUSDT ETHUSDT --interval 1h --start 2024-01-01
    """
    _fetch(session, "binance", conduct, symbols, end=end, full=full, **asdict(choice))


def ig(
    session: Session,
    epics: Symbols = None,
    *,
    choice: Choice,
    end: End = None,
    full: Full = False,
    prices: Annotated[bool, flag("--prices/--no-prices", "Whether to fetch prices. Terms cost no allowance.")] = True,
    terms: Annotated[bool, flag("--terms/--no-terms", "Whether to fetch terms.")] = True,
    conduct: Conduct,
) -> None:
    """Fetch dealing terms and prices from IG.

    The login comes from IG_API_KEY, IG_USERNAME and IG_PASSWORD.

    pit fetch ig CS.D.EURUSD.MINI.IP --interval 1h
    """
    _fetch(session, "ig", conduct, epics, end=end, full=full, prices=prices, terms=terms, **asdict(choice))


def universe(
    session: Session,
    name: Annotated[str, argument("NAME", "The universe.")],
    origin: Annotated[
        str | None, argument("ORIGIN", "A web address, a file, or binance. Default: where it is subscribed.")
    ] = None,
    *,
    source: Annotated[str | None, option("--source", "NAME", "Default: the host, file or binance.")] = None,
    accept: Annotated[bool, flag("--accept", "Take a list that the guard refuses.")] = False,
    subscribe: Annotated[bool, flag("--subscribe", "Have `pit fetch all` refresh it from now on.")] = False,
    conduct: Conduct,
) -> None:
    """Refresh a universe's list of members.

    pit fetch universe sp500 https://example.com/constituents.csv --source index --subscribe
    pit fetch universe spot binance
    """
    _fetch(session, "universe", conduct, name, origin, source=source, accept=accept, subscribe=subscribe)


def subscribe(
    session: Session,
    vendor: Annotated[str, argument("VENDOR", "yahoo, fred, binance or ig.")],
    symbols: Symbols = None,
    *,
    choice: Choice,
) -> None:
    """Have `pit fetch all` fetch symbols or a universe.

    pit fetch subscribe yahoo --universe sp500
    pit fetch subscribe fred GDP DFF
    """
    with session.writing() as store:
        count = store.fetch.subscribe(vendor, symbols, **asdict(choice))
    session.report(f"{counted(count, 'subscription')} added or changed. `pit fetch all` runs them all.")


def unsubscribe(
    session: Session,
    source: Annotated[str, argument("SOURCE", "The vendor, or the source of a list.")],
    symbols: Symbols = None,
    *,
    universe: Universe = None,
    interval: Annotated[str | None, option("--interval", "LENGTH", "Only these bars. Default: all.")] = None,
) -> None:
    """End subscriptions. What was fetched stays.

    pit fetch unsubscribe fred DFF
    """
    with session.writing() as store:
        count = store.fetch.unsubscribe(source, symbols, universe=universe, interval=interval)
    session.report(f"{counted(count, 'subscription')} ended.")


def subscriptions(session: Session, *, output: Output) -> None:
    """List the subscriptions.

    pit fetch subscriptions
    """
    with session.reading() as store:
        output.write(store.fetch.subscriptions())


def all(
    session: Session,
    *,
    vendor: Annotated[str | None, option("--vendor", "NAME", "Only this vendor's, and the lists they need.")] = None,
    conduct: Conduct,
) -> None:
    """Fetch whatever is subscribed.

    The exit status is 1 if anything was refused or not asked.

    pit fetch all
    """
    _fetch(session, "all", conduct, vendor)


COMMANDS = (yahoo, fred, binance, ig, universe, subscribe, unsubscribe, subscriptions, all)


def _fetch(session: Session, method: str, conduct: Conduct, *arguments: Any, **options: Any) -> None:
    if conduct.format is Format.PARQUET:
        raise pit.InputError("A fetch's --format is table, csv or json.")
    options |= {name: value for name, value in asdict(conduct).items() if name != "format"}
    with session.writing() as store, progress_bar("Fetching") as progress:
        report = getattr(store.fetch, method)(*arguments, errors="ignore", progress=progress, **options)
    if conduct.format is None:
        session.report(report.summary)
    else:
        Output(conduct.format).write(report.to_arrow())
    for failure in report.failures():
        complain(f"Error: {failure}")
    if not report.ok:
        raise typer.Exit(1)
