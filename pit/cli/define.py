"""`pit define`."""

import tomllib
from pathlib import Path
from typing import Annotated

import pit
from pit.cli.session import Session
from pit.reads.futures import Rules, Sides
from pit.reads.options import argument, flag, given, option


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
        commit = store.define.calendar(name, rules, start=start)
    session.report(f"The calendar {name} is recorded, as of commit {commit}.")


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
        commit = store.define.continuous(name, root=root, **given(rules))
    session.report(f"{name} is defined, as of commit {commit}.")


def splice(
    session: Session,
    name: Annotated[str, argument("NAME", "It can then be given in place of a ticker.")],
    sides: Sides,
    drop: Annotated[bool, flag("--drop", "Take the definition back.")] = False,
) -> None:
    """Name an exchange's history, carried on by a broker's returns.

    pit define splice AAPL.live --history AAPL --tail AAPL.CFD
    """
    with session.writing() as store:
        commit = store.define.splice(name, drop=drop, **given(sides))
        session.report(f"{name} is {'dropped' if drop else 'defined'}, as of commit {commit}.")
