"""A view as tables. Each is made by the query of its name, so it holds nothing that the view could not answer."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from pit import results, times
from pit.arrays import Array, distinct
from pit.bars.dataset_query import DatasetsQuery
from pit.bars.events import Mode
from pit.bars.index import Index
from pit.errors import collected_warnings, not_found
from pit.reference import contracts, forecasts, labels, observations, rates, terms
from pit.reference.action_query import ActionsQuery
from pit.reference.calendar_query import CalendarQuery
from pit.reference.calendars import HOURS
from pit.reference.contract_query import ContractsQuery
from pit.reference.feeds import Feed
from pit.reference.history import Record
from pit.reference.instrument_query import InstrumentsQuery
from pit.reference.names import SYMBOL
from pit.reference.observation_query import ObservationsQuery
from pit.reference.rate_query import RatesQuery
from pit.reference.records_query import RecordsQuery, listed, subjects
from pit.reference.terms_query import TermsQuery
from pit.reference.universe_query import UniverseQuery
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.sql.bars import bars_table, held_by
from pit.sql.table import Table, Tables, built_by

MODES: dict[str, Mode] = {"": "all", "_as_traded": "none", "_split_adjusted": "splits", "_as_delivered": "delivered"}
_MEMBERS = pa.schema(
    {"universe": pa.string(), "symbol": pa.string(), "start": pa.timestamp("us"), "end": pa.timestamp("us")}
    | {"current": pa.bool_(), "id": pa.int64(), "source": pa.string(), "assumed": pa.bool_()}
    | {"delivery": pa.int64(), "end_delivery": pa.int32()}
)
_CALENDARS = {"calendar": "text", "date": "day", **dict.fromkeys(HOURS, "moment"), "confirmed": "bool"}


class ViewTables:
    """`source` is one or several. Each table is from the first of them that delivers it, if any delivers its kind."""

    def __init__(
        self,
        viewpoint: Viewpoint,
        index: Index,
        source: str | Iterable[str] | None,
        forecasts: Callable[..., RecordsQuery],
    ) -> None:
        self._viewpoint, self._index, self._forecasts = viewpoint, index, forecasts
        self._knowledge = viewpoint.knowledge
        self._sources = [] if source is None else listed(source, "source")
        known = {name.source for name in self._knowledge.deliveries.feeds}
        for name in self._sources:
            if name not in known:
                raise not_found("source called", name, known)

    def named(self) -> Tables:
        intervals = sorted({feed.name.feed for feed in self._bar_feeds} or {"1d"}, key=times.interval_length)
        records = (
            (rates.KIND, RatesQuery),
            (terms.KIND, TermsQuery),
            (contracts.ROOTS, RecordsQuery),
            (contracts.CONTRACTS, ContractsQuery),
            (observations.KIND, ObservationsQuery),
            (contracts.ROLLS, RecordsQuery),
            (forecasts.KIND, self._forecasts),
        )
        return {
            **{
                f"bars{'' if interval == '1d' else '_' + interval}{suffix}": partial(self._bars, interval, mode)
                for interval in reversed(intervals)
                for suffix, mode in MODES.items()
            },
            "actions": self._actions,
            "members": self._members,
            "instruments": partial(self._of_instruments, partial(InstrumentsQuery, self._viewpoint)),
            "datasets": partial(self._of_instruments, lambda chosen: DatasetsQuery(self._viewpoint, chosen, None)),
            "calendars": self._calendars,
            **{kind.name: partial(self._records, kind, query) for kind, query in records},
        }

    @cached_property
    def _everyone(self) -> Chosen:
        """Labelled together, so that a symbol means the same instrument in every table."""
        return self._viewpoint.by_label(self._knowledge.lookup.existing(self._viewpoint.cutoff))

    def _source(self, kind: str, interval: str | None = None) -> str | None:
        feeds = self._knowledge.feeds(kind) if self._sources else ()
        delivering = {feed.name.source for feed in feeds if feed.live and interval in (None, feed.name.feed)}
        return next((name for name in self._sources if name in delivering), None)

    @cached_property
    def _bar_feeds(self) -> list[Feed]:
        feeds = self._knowledge.feeds("bars")
        if self._source("bars") is not None:
            feeds = [feed for feed in feeds if feed.name.source == self._source("bars", feed.name.feed)]
        return [feed for feed in feeds if len(held_by(feed, self._viewpoint, self._everyone))]

    def _bars(self, interval: str, mode: Mode) -> Table:
        feeds = [feed for feed in self._bar_feeds if feed.name.feed == interval]
        return bars_table(self._viewpoint, self._index, self._everyone, feeds, self._source("bars", interval), mode)

    def _of_instruments(self, ask: Callable[[Chosen], results.Query]) -> Table:
        everyone = self._everyone
        symbols, ids = results.texts(everyone.labels), results.counts(everyone.instruments)

        def build(at: Array) -> Iterator[pa.Table]:
            rows = ask(_among(everyone, at)).to_arrow()
            yield rows if "id" in rows.schema.names else rows.append_column("id", _mapped(rows["symbol"], symbols, ids))

        return built_by(build, symbol=symbols, id=ids)

    def _actions(self) -> Table:
        return self._of_instruments(lambda chosen: ActionsQuery(self._viewpoint, chosen, self._source("actions")))

    def _records(self, kind: Record, query: Callable[..., RecordsQuery]) -> Table:
        viewpoint, source = self._viewpoint, self._source(kind.name)
        if kind.names == SYMBOL:
            return self._of_instruments(lambda chosen: query(viewpoint, kind, chosen, source))
        every = subjects(viewpoint, kind, None)
        return built_by(
            lambda at: [query(viewpoint, kind, _among(every, at), source).to_arrow()],
            **{kind.subject: results.texts(every.labels)},
        )

    def _members(self) -> Table:
        viewpoint, source = self._viewpoint, self._source("members")
        feeds = [feed for feed in self._knowledge.feeds("members") if feed.live and source in (None, feed.name.source)]
        names = sorted({feed.name.feed for feed in feeds})
        symbols, ids = results.texts(self._everyone.labels), results.counts(self._everyone.instruments)
        today = results.dates([viewpoint.day])[0]

        def build(at: Array) -> Iterator[pa.Table]:
            yield _MEMBERS.empty_table()
            for universe in (self._knowledge.universe(names[each], source, viewpoint.cutoff) for each in at):
                with collected_warnings():  # a universe that had not begun has no rows, which needs no warning
                    rows = UniverseQuery(viewpoint, universe, times.DAWN, viewpoint.day).to_arrow()
                rows = rows.set_column(0, "symbol", pc.coalesce(_mapped(rows["id"], ids, symbols), rows["symbol"]))
                rows = rows.append_column("current", pc.greater(rows["end"], today).fill_null(True))
                for name, value in (("universe", universe.name), ("source", universe.source)):
                    rows = rows.append_column(name, pa.repeat(value, len(rows)))
                yield rows.select(_MEMBERS.names)

        return built_by(build, universe=results.texts(names))

    def _calendars(self) -> Table:
        codes = self._knowledge.detail("calendar", self._bar_feeds)[self._everyone.instruments]
        names = sorted(str(labels.text(code)) for code in distinct(codes[codes != 0]).tolist())

        def build(at: Array) -> Iterator[pa.Table]:
            yield results.table_of(_CALENDARS, ())
            for name in (names[each] for each in at):
                rows = CalendarQuery(self._viewpoint, name).to_arrow()
                yield rows.add_column(0, "calendar", pa.repeat(name, len(rows)))

        return built_by(build, calendar=results.texts(names))


def _among(chosen: Chosen, at: Array) -> Chosen:
    return Chosen(chosen.instruments[at], chosen.labels[at])


def _mapped(values: pa.ChunkedArray, old: pa.Array, new: pa.Array) -> pa.ChunkedArray:
    return new.take(pc.index_in(values, old))
