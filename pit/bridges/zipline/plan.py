"""Which instruments and sessions a bundle has."""

from dataclasses import dataclass
from typing import Any, TypedDict

import exchange_calendars
import numpy as np
import pandas as pd
from zipline.utils.calendar_utils import get_calendar

from pit import times
from pit.bars.query import BarsQuery
from pit.errors import InputError, some, warn
from pit.reference.declarations import flag
from pit.reference.viewpoint import Symbols
from pit.replay import Replay
from pit.times import When
from pit.view import View

_FIXED_BOUND = pd.Timestamp("1990-02-01")  # zipline starts a few calendars in 1990, and the rest 20 years before today


class Choices(TypedDict, total=False):
    symbols: Symbols | None
    universe: str | None  # everyone who was ever a member
    universe_source: str | None
    exclude: Symbols | None
    source: str | None
    start: When | None
    calendar: str | None
    minutes: bool


@dataclass(frozen=True)
class Plan:
    view: View
    source: str | None
    calendar: Any  # zipline's
    sessions: pd.DatetimeIndex
    instruments: pd.DataFrame  # by id: the coverage of each one's daily bars, and its record
    with_minutes: list[int]
    members: pd.DataFrame | None  # session by id
    start: When | None

    def bars(self, ids: Any, interval: str = "1d") -> BarsQuery:
        return self.view.bars(ids, self.source, interval).between(self.start)


def replayed(view: View, moments: Any) -> Replay:
    """On the view's own pin."""
    replay: Replay = view._store.replay(every=list(moments), commit=view.commit, backfill=view.backfill)
    return replay


def plan_of(view: View, choices: Choices) -> Plan:
    if not isinstance(view, View):
        raise InputError(f"A bundle is made from a view, not from a {type(view).__name__}. Give store.as_of().")
    universe, source, start = choices.get("universe"), choices.get("source"), choices.get("start")
    ids = _ids(view, choices.get("symbols"))
    if universe is not None:
        ids |= _ids(view, view.universe(universe, choices.get("universe_source")).between(start))
    elif choices.get("symbols") is None:
        datasets = view.datasets(source=source).to_pandas()
        ids = set(datasets["id"][datasets["interval"] == "1d"])
    excluded = _ids(view, choices.get("exclude"))
    instruments = _described(view, ids - excluded, source, start)
    calendar = _calendar(instruments[instruments["bars"] > 0], choices.get("calendar"))
    sessions, members = _sessions(calendar, instruments), None
    if universe is not None:
        members = _members(view, universe, choices.get("universe_source"), calendar.opens[sessions])
        # A list that was since corrected may have had others.
        instruments = _described(view, (ids | set(map(int, members.columns))) - excluded, source, start)
    empty = instruments["symbol"][instruments["bars"] == 0]
    if len(empty):
        warn(f"{len(empty):,} of {len(instruments):,} instruments have no daily bars, and are left out: {some(empty)}.")
    instruments = instruments[instruments["bars"] > 0]
    currencies = instruments["currency"].dropna().unique()
    if len(currencies) > 1:
        raise InputError(
            f"zipline takes all prices to be in one currency, and these are in {some(currencies)}. "
            "Choose those of one, with symbols= or exclude=."
        )
    datasets = view.datasets(instruments.index, source).to_pandas()
    with_minutes = datasets["id"][(datasets["interval"] == "1m") & flag(choices.get("minutes", True), "minutes")]
    return Plan(view, source, calendar, sessions, instruments, sorted(set(with_minutes)), members, start)


def _ids(view: View, symbols: Symbols | None) -> set[int]:
    return set() if symbols is None else set(view._viewpoint.choose(symbols).instruments.tolist())


def _described(view: View, ids: set[int], source: str | None, start: When | None) -> pd.DataFrame:
    coverage = view.bars(sorted(ids), source, "1d").between(start).coverage() if ids else None
    if coverage is None or not coverage["bars"].any():
        raise InputError(f"The view {view.ref} has no daily bars of these instruments. Check them, and its time.")
    records = view.instruments(sorted(ids)).to_pandas().set_index("id")
    return records.join(coverage.set_index("id")[["source", "first", "last", "bars", "actions"]])


def _calendar(instruments: pd.DataFrame, given: str | None) -> Any:
    names = {given} if given is not None else set(instruments["calendar"].dropna())
    if unknown := names - set(exchange_calendars.get_calendar_names()):
        raise InputError(f"zipline has no calendar {unknown.pop()!r}. Give one that it has, as in calendar='XNYS'.")
    names = set(map(exchange_calendars.resolve_alias, names))
    if len(names) != 1:
        found = f"are on {some(sorted(names))}" if names else "have none"
        raise InputError(f"A bundle has one calendar, and these bars {found}. Give calendar=, or choose the symbols.")
    return get_calendar(names.pop())


def _sessions(calendar: Any, instruments: pd.DataFrame) -> pd.DatetimeIndex:
    """A bundle cannot be opened once a moving calendar has passed its first day, so it keeps a year clear of that."""
    earliest = calendar.first_session
    earliest += pd.DateOffset(years=int(earliest > _FIXED_BOUND))
    first, last = max(instruments["first"].min(), earliest), instruments["last"].max()
    sessions: pd.DatetimeIndex = calendar.sessions[(calendar.sessions >= first) & (calendar.sessions <= last)]
    if not len(sessions):
        raise InputError(
            f"No bar is on zipline's calendar {calendar.name}, which serves from {earliest:%Y-%m-%d} to "
            f"{calendar.last_session:%Y-%m-%d}. Check calendar=."
        )
    return sessions


def _members(view: View, universe: str, source: str | None, opens: pd.Series) -> pd.DataFrame:
    """As known at each open. An open that is on the day before in UTC waits for the session's own date."""
    moments = np.maximum(opens.dt.tz_convert(None).to_numpy("M8[us]"), opens.index.to_numpy("M8[us]"))
    moments = moments[moments.view(np.int64) <= times.from_datetime(view.time)]
    chosen, cells = replayed(view, pd.DatetimeIndex(moments, tz="UTC")).universe(universe, source).cells
    ids = view._viewpoint.knowledge.identity.canonical[chosen.instruments]
    members = pd.DataFrame(cells > 0, opens.index[: len(cells)], ids).T.groupby(level=0).any().T
    if (empty := ~members.any(axis=1)).any():
        warn(f"{universe!r} had no known members on {empty.sum():,} sessions, up to {empty[empty].index[-1]:%Y-%m-%d}.")
    return members
