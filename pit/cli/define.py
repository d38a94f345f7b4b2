"""`pit define`."""

import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import pit
from pit.cli.futures import Rules
from pit.cli.options import argument, option
from pit.cli.session import Session


def calendar(
    session: Session,
    name: Annotated[str, argument("NAME", "A new one; or, with no file, an installed one to record.")],
    file: Annotated[Path | None, argument("FILE", "Its zone, hours and holidays, as TOML.")] = None,
    start: Annotated[str | None, option("--start", "DATE", "Record it from this day, if before 1990.")] = None,
) -> None:
    """Define a calendar, or record an installed one.

    pit define calendar DESK desk.toml
    pit define calendar XLON
    """
    try:
        rules = None if file is None else tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise pit.InputError(f"{file} is not TOML: {error}. See docs/calendars.md.") from None
    with session.writing() as store:
        session.report(
            f"The calendar {name} is recorded, as of commit {store.define.calendar(name, rules, start=start)}."
        )


def continuous(
    session: Session,
    name: Annotated[str, argument("NAME", "It can then be given in place of a ticker.")],
    root: Annotated[str, option("--root", "ROOT", "Such as ES.")],
    rules: Rules,
) -> None:
    """Name a continuous futures series.

    pit define continuous ES.1 --root ES --roll calendar --days 5
    """
    with session.writing() as store:
        session.report(f"{name} is defined, as of commit {store.define.continuous(name, root=root, **rules.given())}.")


@dataclass(frozen=True)
class Sides:
    history: Annotated[
        str | None, option("--history", "SYMBOL", "The exchange's: a ticker or a continuous series.")
    ] = None
    history_source: Annotated[str | None, option("--history-source", "NAME", "If it has several.")] = None
    history_interval: Annotated[str | None, option("--history-interval", "LENGTH", "If it has several.")] = None
    tail: Annotated[str | None, option("--tail", "SYMBOL", "The broker's.")] = None
    tail_source: Annotated[str | None, option("--tail-source", "NAME", "If it has several.")] = None
    tail_interval: Annotated[str | None, option("--tail-interval", "LENGTH", "If it has several.")] = None
    side: Annotated[str | None, option("--side", "SIDE", "Of the broker's quotes: mid (the default), bid or ask.")] = (
        None
    )
    max_first_return: Annotated[
        float | None, option("--max-first-return", "SHARE", "Refuse a larger one. Default: 0.05.")
    ] = None
    max_refusals: Annotated[
        int | None, option("--max-refusals", "COUNT", "So many in a row make it stale. Default: 6.")
    ] = None
    stale_hours: Annotated[
        float | None, option("--stale-hours", "HOURS", "So does a tail this old, in open hours. Default: 18.")
    ] = None
    close_within_minutes: Annotated[
        float | None,
        option("--close-within-minutes", "MINUTES", "How near a close the broker's price must be. Default: 60."),
    ] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def splice(
    session: Session,
    name: Annotated[str, argument("NAME", "It can then be given in place of a ticker.")],
    sides: Sides,
    drop: Annotated[bool, option("--drop", None, "Take the definition back.")] = False,
) -> None:
    """Name an exchange's history, carried on by a broker's returns.

    pit define splice AAPL.live --history AAPL --tail AAPL.CFD
    """
    with session.writing() as store:
        commit = store.define.splice(name, drop=drop, **sides.given())
        session.report(f"{name} is {'dropped' if drop else 'defined'}, as of commit {commit}.")
