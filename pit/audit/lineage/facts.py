"""What answers from reference data rest on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pit.arrays import Array, Columns, Each, distinct, find, lasts, ranges, take, where
from pit.audit.lineage.footing import USES, Footing, Listed
from pit.reference import links, listings
from pit.reference.action_query import seen
from pit.reference.actions import SPLIT, is_cash, is_latest, restated_through
from pit.reference.assertions import live_assertions
from pit.reference.book import Book
from pit.reference.calendar_query import CalendarQuery
from pit.reference.contract_query import ContractsQuery
from pit.reference.contracts import ROOTS
from pit.reference.instrument_query import InstrumentsQuery
from pit.reference.members import Membership, Statement, Universe
from pit.reference.records_query import RecordsQuery
from pit.reference.resolve import day_key
from pit.reference.viewpoint import Chosen
from pit.results import as_labels
from pit.times import DAWN, DAY

_PLACE = ("time", "delivery", "line", "known")


def add_rows(footing: Footing, use: str, rows: Columns, cutoff: Each | None = None) -> None:
    """As `history.versions` gives them."""
    footing.add(use, rows["owner"], {name: rows[name] for name in _PLACE}, cutoff)


def add_records(footing: Footing, use: str, query: RecordsQuery) -> None:
    if isinstance(query, ContractsQuery):
        _add_contracts(footing, use, query)
        return
    add_rows(footing, use, query._rows())
    past = query._history()
    add_rows(footing, "withdrawal", where(past, (past["withdrawn"] != 0) & lasts(past["slot"])))


def _add_contracts(footing: Footing, use: str, query: ContractsQuery) -> None:
    """A contract's record is put together from many rows, and its root's."""
    said = [
        each
        for listing in query.listings()
        for *_, each in (listing.record(footing.knowledge, footing.viewpoint.cutoff) or {}).values()
    ]
    rows = query.versions()
    used = {(each.row.id, each.known) for each in said}
    pairs = zip(rows["revision"].tolist(), rows["known"].tolist(), strict=True)
    add_rows(footing, use, where(rows, rows["changed"] & np.array([pair in used for pair in pairs], bool)))
    add_records(footing, use, RecordsQuery(footing.viewpoint, ROOTS, query._chosen))


def add_calendar(footing: Footing, name: str, first: int, last: int, use: str = "calendar") -> None:
    footing.defined.add(("calendar", name))
    if "sessions" in footing.knowledge.deliveries.last_ids:
        add_records(footing, use, CalendarQuery(footing.viewpoint, name, first, last)._revisions())


def add_actions(footing: Footing, use: str, rows: Columns, cutoff: Each | None = None) -> None:
    cutoff = footing.viewpoint.cutoff if cutoff is None else cutoff
    kept = {name: rows[name] for name in ("ex_date", "type", "value", "doubt", "delivery", "line", "known")}
    kept |= {"label": footing.labelled(rows["instrument"]), "assumed": rows["known"] > cutoff}
    footing.actions.append(kept | {"use": np.full(len(rows["known"]), USES.index(use))})
    add_rows(footing, use, rows | {"owner": rows["instrument"], "time": rows["ex_date"]}, cutoff)


def add_withdrawn_actions(footing: Footing, book: Book, instruments: Array, first: int, last: int) -> None:
    cutoff = footing.viewpoint.cutoff
    rows = seen(footing.viewpoint, where(book.versions, ~book.versions["present"]), instruments)
    rows = where(rows, (rows["ex_date"] >= first) & (rows["ex_date"] <= last) & (cutoff < rows["until"]))
    add_rows(footing, "withdrawal", rows | {"owner": rows["instrument"], "time": rows["ex_date"]})


def actions_within(book: Book, periods: Columns) -> Array:
    """Which of the book's versions are undone after each `day`, `through` another: splits, and perhaps cash."""
    places = book.versions["place"]
    low, high = (
        places.searchsorted(day_key(periods["instrument"], periods[end]), "right") for end in ("day", "through")
    )
    counts = np.maximum(high - low, 0)
    at = ranges(low, counts)
    rows, with_cash = take(book.versions, at), periods["with_cash"].repeat(counts) != 0
    return distinct(at[is_latest(rows) & ((rows["type"] == SPLIT) | (is_cash(rows) & with_cash))])


def splits_undone(footing: Footing, book: Book, actions: Columns) -> Array:
    """Those that decode restated cash."""
    through = restated_through(actions, footing.knowledge.deliveries, footing.knowledge.on_ex_date_calendars)
    periods = {"day": actions["ex_date"] - DAY, "through": through, "with_cash": np.zeros(len(through), bool)}
    return actions_within(book, actions | periods)


def add_identities(footing: Footing, instruments: Array, use: str = "identity") -> None:
    """The listings that say what each instrument is, and what curators have said of its symbols."""
    knowledge, identity = footing.knowledge, footing.knowledge.identity
    instruments = distinct(instruments[instruments > 0])
    if listings.KIND.name in knowledge.deliveries.last_ids:
        chosen = Chosen(instruments, as_labels([]))
        revisions = InstrumentsQuery(footing.viewpoint, chosen).revisions()
        rows = live_assertions(knowledge.snapshot, knowledge.deliveries, listings.KIND)
        ids, known = np.array(sorted(revisions.items()), np.int64).reshape(-1, 2).T
        rows = where(rows, np.append(known, DAWN)[find(ids, rows["revision"])] == rows["known"])
        _add_by_symbol(footing, use, take(rows, np.unique(rows["revision"], return_index=True)[1]), instruments)
    if links.KIND.name in knowledge.deliveries.last_ids:
        symbols = identity.symbols_of(instruments)
        rows = live_assertions(knowledge.snapshot, knowledge.deliveries, links.KIND, symbols=symbols)
        _add_by_symbol(footing, "identity", rows | {"assumed": rows["line"] * 0}, instruments)  # they follow the pin


def _add_by_symbol(footing: Footing, use: str, rows: Columns, instruments: Array) -> None:
    """A row goes by the name of an instrument that was asked for and has had its symbol."""
    identity = footing.knowledge.identity
    owners = {
        symbol: each for each in instruments.tolist() for symbol in identity.symbols_of(np.array([each])).tolist()
    }
    owner = np.array([owners.get(symbol, symbol) for symbol in rows["symbol"].tolist()], np.int64)
    footing.add(use, owner, {name: rows[name] for name in (*_PLACE, "assumed") if name in rows})


@dataclass
class _Use:
    """Of one list, or one file of ranges."""

    universe: str
    statement: Statement
    cutoff: int  # the first at which it answered
    rows: Array  # a mask
    days: list[int]


def add_members(footing: Footing, use: str, answers: Iterable[tuple[Universe, Membership, int]]) -> None:
    """Each answer comes with its cut-off, and those rise."""
    lists: dict[tuple[int, int, int], _Use] = {}
    changes: dict[tuple[int, ...], tuple[Universe, int, int]] = {}
    for universe, membership, cutoff in answers:
        if (statement := membership.statement) is not None:
            key = statement.delivery, statement.known, statement.first_day
            if key not in lists:
                lists[key] = _Use(universe.name, statement, cutoff, np.zeros(len(statement.rows["line"]), bool), [])
            lists[key].rows[statement.on(membership.listed_day)] = True
            lists[key].days.append(membership.listed_day)
        places = (universe.changes[name][membership.changes].tolist() for name in ("delivery", "line", "symbol"))
        for at, *place in zip(membership.changes.tolist(), *places, strict=True):
            changes.setdefault(tuple(place), (universe, at, cutoff))
    for used in lists.values():
        _add_list(footing, use, used)
    for universe, at, cutoff in changes.values():
        row = take(universe.changes, slice(at, at + 1))
        add_rows(footing, use, row | {"owner": row["instrument"], "time": row["start"]}, cutoff)
        day, known, delivery = (int(row[name][0]) for name in ("start", "known", "delivery"))
        form = "addition" if row["change"][0] > 0 else "removal"
        footing.lists.append(Listed(universe.name, form, day, day, 1, known, known > cutoff, delivery))


def _add_list(footing: Footing, use: str, used: _Use) -> None:
    statement = used.statement
    rows, is_list = where(statement.rows, used.rows), statement.first_day == statement.last_day
    dates = np.full(len(rows["line"]), statement.first_day) if is_list else rows["start"]
    add_rows(footing, use, rows | {"owner": rows["instrument"], "time": dates}, used.cutoff)
    origin = statement.known, statement.known > used.cutoff, statement.delivery
    form = "list" if is_list else "ranges"
    footing.lists.append(Listed(used.universe, form, min(used.days), max(used.days), len(dates), *origin))
