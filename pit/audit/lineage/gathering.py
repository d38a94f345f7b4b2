"""From each kind of query to its footing."""

from functools import singledispatch

import numpy as np

from pit.arrays import distinct, take, where
from pit.audit.lineage import facts
from pit.audit.lineage.bars import add_bars
from pit.audit.lineage.footing import Footing
from pit.bars.dataset_query import DatasetsQuery
from pit.bars.query import BarsQuery
from pit.bars.selection import named_feeds
from pit.bars.watching import watching
from pit.errors import LevelError
from pit.futures.figures import figures
from pit.futures.query import ContinuousQuery, continuous
from pit.futures.schedule import schedule
from pit.futures.splice import Continuous
from pit.reference.action_query import ActionsQuery
from pit.reference.calendar_query import CalendarQuery
from pit.reference.contract_query import ContractsQuery
from pit.reference.contracts import CONTRACTS, ROLLS
from pit.reference.instrument_query import InstrumentsQuery
from pit.reference.names import SYMBOL
from pit.reference.records_query import RecordsQuery
from pit.reference.universe_query import UniverseQuery
from pit.reference.viewpoint import Chosen
from pit.replay.bars import ReplayedBars
from pit.replay.rates import ReplayedRates
from pit.replay.universe import ReplayedUniverse
from pit.results import Query, as_labels
from pit.splice.query import SpliceQuery
from pit.splice.rules import chosen_of
from pit.splice.series import Spliced


@singledispatch
def footing_of(query: Query) -> Footing:
    raise NotImplementedError(type(query))


@footing_of.register
def _bars(query: BarsQuery) -> Footing:
    footing = Footing(query._viewpoint, query._index)
    with watching() as taken:
        reading = query._read(quiet=True)
        reading.long(reading.selection.fields[:1], query._mode)
    footing.call(query._chosen)
    add_bars(footing, taken)
    _add_chosen(footing, query._chosen)
    return footing


@footing_of.register
def _replayed_bars(query: ReplayedBars) -> Footing:
    """Of its returns, which rest on all that its panel does; or of the panel, if they cannot be worked out."""
    footing = Footing(query._decisions.last, query._index)
    with watching() as taken:
        try:
            query._read([], "all", with_previous=True, quiet=True)
        except LevelError:
            taken.clear()
            query._read([], "none", with_previous=False, quiet=True)
    footing.call(query._chosen)
    add_bars(footing, taken)
    _add_chosen(footing, query._chosen)
    if query._universe is not None:
        facts.add_members(footing, "members", query._universe.answers())
    return footing


@footing_of.register
def _replayed_universe(query: ReplayedUniverse) -> Footing:
    footing = Footing(query.decisions.last)
    facts.add_members(footing, "result", query.answers())
    facts.add_identities(footing, query.cells[0].instruments)
    return footing


@footing_of.register
def _replayed_rates(query: ReplayedRates) -> Footing:
    footing, cutoffs = Footing(query._decisions.last), query._decisions.schedule.cutoffs
    rows, newest = query._query.newest(cutoffs)
    # A repeat stands for the row that first gave its value.
    every, decision = query._query._timeline(), (newest >= 0).nonzero()[1]
    at, first = np.unique(rows["origin"][newest[newest >= 0]], return_index=True)
    facts.add_rows(footing, "result", take(every, at), cutoffs[decision[first]])
    return footing


@footing_of.register
def _universe(query: UniverseQuery) -> Footing:
    """Its ranges reach outside the days that it was narrowed to, so the lists that open and close them count."""
    footing, universe, cutoff = Footing(query._viewpoint), query._universe, query._viewpoint.cutoff
    ends = {day for each in query._shown_ranges() for day in (each.start, each.end)}
    memberships = [*query._memberships(), *(each for day, each in query._history() if day in ends)]
    facts.add_members(footing, "result", ((universe, each, cutoff) for each in memberships))
    facts.add_identities(footing, np.concatenate([each.instruments for each in query._memberships()]))
    return footing


@footing_of.register
def _actions(query: ActionsQuery) -> Footing:
    footing, rows = Footing(query._viewpoint), query._rows()
    footing.call(query._chosen)
    facts.add_actions(footing, "result", rows)
    facts.add_withdrawn_actions(footing, query._book(), query._chosen.instruments, query._first, query._last)
    splits = take(query._book().versions, facts.splits_undone(footing, query._book(), rows))
    facts.add_actions(footing, "decode", where(splits, ~np.isin(splits["revision"], rows["revision"])))
    _add_chosen(footing, query._chosen)
    return footing


@footing_of.register
def _records(query: RecordsQuery) -> Footing:
    footing = Footing(query._viewpoint)
    footing.call(query._chosen)
    facts.add_records(footing, "result", query)
    if query._kind.names == SYMBOL:
        _add_chosen(footing, query._chosen)
    return footing


@footing_of.register
def _instruments(query: InstrumentsQuery) -> Footing:
    footing = Footing(query._viewpoint)
    footing.call(query._chosen)
    _add_chosen(footing, query._chosen, "result")
    return footing


@footing_of.register
def _datasets(query: DatasetsQuery) -> Footing:
    footing, table = Footing(query._viewpoint), query.to_arrow()
    names = {feed.name[1:]: feed.name for feed in named_feeds(footing.knowledge.feeds("bars"), query._source, None)}
    for instrument, *feed in zip(*(table[name].to_pylist() for name in ("id", "source", "interval")), strict=True):
        footing.datasets.setdefault(names[tuple(feed)], set()).add(instrument)
    facts.add_identities(footing, table["id"].to_numpy())
    return footing


@footing_of.register
def _calendar(query: CalendarQuery) -> Footing:
    footing = Footing(query._viewpoint)
    facts.add_calendar(footing, query._name, query._first, query._last, "result")
    return footing


@footing_of.register
def _schedule(query: ContinuousQuery) -> Footing:
    footing = Footing(query._viewpoint)
    _add_made(continuous(query._viewpoint, query.rules), footing, query.name)
    return footing


@footing_of.register
def _join(query: SpliceQuery) -> Footing:
    footing = Footing(query._viewpoint, query._index)
    with watching() as taken:
        query.to_arrow()
    add_bars(footing, taken)
    _add_made(Spliced(query.name, query.rules), footing, query.name)
    return footing


def _add_chosen(footing: Footing, chosen: Chosen, use: str = "identity") -> None:
    """Why it is about these instruments."""
    stored = np.delete(chosen.instruments, list(chosen.made))
    read = np.array([each for own in footing.datasets.values() for each in own], np.int64)
    facts.add_identities(footing, np.concatenate([stored, read]), use)
    if isinstance(query := chosen.universe, UniverseQuery):
        answers = ((query._universe, each, query._viewpoint.cutoff) for each in query._memberships())
        facts.add_members(footing, "members", answers)
    for at, series in chosen.made.items():
        _add_made(series, footing, chosen.labels[at])


def _add_made(series: Continuous | Spliced, footing: Footing, name: str) -> None:
    """Its definition, and what decided its rolls."""
    viewpoint = footing.viewpoint
    footing.defined.add(("splice" if isinstance(series, Spliced) else "continuous", name))
    if isinstance(series, Spliced):
        for leg in (series.rules.history, series.rules.tail):
            for each in chosen_of(viewpoint, [leg]).made.values():
                _add_made(each, footing, "")
        return
    rules = series.rules
    root = Chosen(np.array([series.root]), as_labels([rules.root]))
    if rules.roll == "given":
        facts.add_records(footing, "roll", RecordsQuery(viewpoint, ROLLS, root, rules.roll_source))
        return
    facts.add_records(footing, "roll", ContractsQuery(viewpoint, CONTRACTS, root))
    if rules.roll != "calendar":
        held = [each.instrument for tenure in schedule(viewpoint, series.root, rules) for each in tenure[2:]]
        rows = figures(viewpoint, rules, distinct(np.array(held, np.int64)))
        facts.add_rows(footing, "roll", where(rows, rows["at"] <= viewpoint.cutoff))
