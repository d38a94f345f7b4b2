"""`pit load`, for rates, terms, futures, sessions and forecasts."""

from typing import Annotated

from pit.cli.load import Complete, Files, Handling, Source, load
from pit.cli.options import Terms
from pit.cli.session import Session
from pit.reads.options import AsOf, Subjects, flag, option
from pit.reads.prices import Span

Symbol = Annotated[str | None, option("--symbol", "SYMBOL", "Whose rows, if no column or file name says.")]
Root = Annotated[str | None, option("--root", "ROOT", "Whose rows, if no column says.")]


def rates(
    session: Session,
    files: Files,
    source: Source,
    *,
    series: Annotated[str | None, option("--series", "NAME", "Whose values, if the file does not say.")] = None,
    complete: Complete = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load rows of date, value and known_at, or FRED's files.

    pit load rates GDP.csv --series GDP --source alfred
    """
    load(session, "rates", files, terms, handling, source=source, series=series, complete=complete)


def terms(
    session: Session,
    files: Files,
    source: Source,
    *,
    symbol: Symbol = None,
    instrument: Annotated[str | None, option("--instrument", "SYMBOL", "The ticker to link them to.")] = None,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load a broker's dealing terms.

    pit load terms terms.csv --source ig
    """
    load(session, "terms", files, terms, handling, source=source, symbol=symbol, instrument=instrument)


def futures(
    session: Session, files: Files, source: Source, *, symbol: Symbol = None, terms: Terms, handling: Handling
) -> None:
    """Load contracts' daily files, with all that they hold.

    That is their bars, their settlements, volumes and open interest, and the contracts that their symbols name.

    pit load futures ESZ2015.csv ESH2016.csv --source quandl --calendar CMES
    """
    load(session, "futures", files, terms, handling, source=source, symbol=symbol)


def roots(
    session: Session, files: Files, source: Source, *, root: Root = None, terms: Terms, handling: Handling
) -> None:
    """Load futures roots and their specifications.

    pit load roots roots.csv --source cme
    """
    load(session, "roots", files, terms, handling, source=source, root=root)


def contracts(
    session: Session,
    files: Files,
    source: Source,
    *,
    root: Root = None,
    approximate: Annotated[bool, flag("--approximate", "Its dates are not the exchange's own.")] = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load futures contracts and their dates.

    pit load contracts contracts.csv --source cme
    """
    load(session, "contracts", files, terms, handling, source=source, root=root, approximate=approximate)


def observations(
    session: Session,
    files: Files,
    source: Source,
    *,
    symbol: Symbol = None,
    complete: Complete = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load settlements, volumes and open interest.

    pit load observations ESZ2015.csv --source quandl
    """
    load(session, "observations", files, terms, handling, source=source, symbol=symbol, complete=complete)


def rolls(
    session: Session, files: Files, source: Source, *, root: Root = None, terms: Terms, handling: Handling
) -> None:
    """Load rows of date and the contract held from then.

    pit load rolls rolls.csv --root ES --source desk
    """
    load(session, "rolls", files, terms, handling, source=source, root=root)


def sessions(session: Session, files: Files, source: Source, terms: Terms, handling: Handling) -> None:
    """Load sudden closures and changed hours.

    pit load sessions closures.csv --calendar XNYS --source nyse --known-at 2024-12-30
    """
    load(session, "sessions", files, terms, handling, source=source)


def forecasts(
    session: Session,
    files: Files,
    model: Annotated[str, option("--model", "NAME", "What made them.")],
    inputs: Annotated[list[str], option("--input", "SYMBOL", "Whose bars they were made from. May be repeated.")],
    *,
    as_of: AsOf = None,
    span: Span,
    symbol: Symbol = None,
    lag: Annotated[str | None, option("--lag", "LENGTH", "From a bar's end until it is published.")] = None,
    compute: Annotated[str, option("--compute", "LENGTH", "How long the model takes.")] = "0s",
    handling: Handling,
) -> None:
    """Store rows of [symbol,] value, horizon and target.

    --input, --as-of and the options of `pit bars` name the bars that they were made from.

    pit load forecasts forecasts.csv --model drift --input AAPL --as-of 2020-08-28 --last 20 --compute 5min
    """
    with session.writing() as store:
        bars = span.query(store.as_of(as_of), Subjects(inputs))
        load(
            session,
            "forecasts",
            files,
            Terms(lag=lag),
            handling,
            model=model,
            inputs=bars,
            symbol=symbol,
            compute=compute,
        )


COMMANDS = (rates, terms, futures, roots, contracts, observations, rolls, sessions, forecasts)
