"""What was known at one time, over the ledger pinned at one commit."""

from collections.abc import Callable, Iterable
from datetime import date, datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

from pit import showing, times
from pit.bars.dataset_query import DatasetsQuery
from pit.bars.index import Index
from pit.bars.query import BarsQuery
from pit.files import as_path
from pit.forecasts.query import ForecastsQuery
from pit.futures.query import ContinuousQuery, continuous, named_rules
from pit.futures.rules import RuleArguments
from pit.reference import contracts, forecasts, observations, rates, terms
from pit.reference.action_query import ActionsQuery
from pit.reference.calendar_query import CalendarQuery
from pit.reference.contract_query import ContractsQuery
from pit.reference.declarations import text
from pit.reference.history import Record
from pit.reference.instrument_query import Instrument, InstrumentsQuery, describe
from pit.reference.observation_query import ObservationsQuery
from pit.reference.rate_query import RatesQuery
from pit.reference.records_query import RecordsQuery, subjects
from pit.reference.terms_query import TermsQuery, broker_symbols
from pit.reference.universe_query import UniverseQuery
from pit.reference.viewpoint import Chosen, Symbols, Viewpoint
from pit.splice import query as splices
from pit.splice.query import SpliceQuery, choose
from pit.splice.rules import SpliceArguments

if TYPE_CHECKING:  # these are imported when they are used, which keeps `connect` quick
    from pit.sql.export import Export
    from pit.sql.query import Parameters, SqlQuery
    from pit.sql.table import Tables

Names = str | Iterable[str] | None  # None is all that the store has


class View:
    """Its answers never change. Make one with `Store.as_of`."""

    def __init__(self, viewpoint: Viewpoint, index: Index, store: Any) -> None:
        self._viewpoint, self._index, self._store = viewpoint, index, store

    @property
    def time(self) -> datetime:
        """The cut-off: nothing that was known later is served, but for assumed history."""
        return times.to_datetime(self._viewpoint.cutoff)

    @property
    def date(self) -> date:
        """Of its time, in UTC."""
        return self.time.date()

    @property
    def commit(self) -> int:
        """Its pin."""
        return self._viewpoint.commit.number

    @property
    def backfill(self) -> bool:
        """Whether history that was loaded later is assumed."""
        return self._viewpoint.knowledge.backfill

    @property
    def ref(self) -> str:
        """Give it to `Store.as_of` to get this very view again."""
        return self._viewpoint.ref

    def bars(
        self, symbols: Symbols | ContinuousQuery | SpliceQuery, source: str | None = None, interval: str | None = None
    ) -> BarsQuery:
        """Of a ticker, an id, a continuous or spliced series, a list of them, or a universe. Adjusted by default."""
        return BarsQuery(self._viewpoint, self._index, choose(self._viewpoint, symbols), source, interval)

    def universe(self, name: str, source: str | None = None) -> UniverseQuery:
        """Its members on the view's date, unless narrowed."""
        viewpoint = self._viewpoint
        universe = viewpoint.knowledge.universe(name, source, viewpoint.cutoff)
        return UniverseQuery(viewpoint, universe, viewpoint.day, viewpoint.day)

    def actions(self, symbols: Symbols, source: str | None = None) -> ActionsQuery:
        """Splits, cash and delistings."""
        return ActionsQuery(self._viewpoint, self._viewpoint.choose(symbols), source)

    def instrument(self, symbol: str | int) -> Instrument:
        """By its ticker on the view's date, its ISIN or its id."""
        return describe(self._viewpoint, int(self._viewpoint.choose([symbol]).instruments[0]))

    def instruments(self, symbols: Symbols | None = None) -> InstrumentsQuery:
        """Some instruments, or all that the store had heard of by the view's time."""
        viewpoint = self._viewpoint
        if symbols is None:
            return InstrumentsQuery(
                viewpoint, viewpoint.by_label(viewpoint.knowledge.lookup.existing(viewpoint.cutoff))
            )
        return InstrumentsQuery(viewpoint, viewpoint.choose(symbols))

    def datasets(self, symbols: Symbols | None = None, source: str | None = None) -> DatasetsQuery:
        """Each instrument's bars from each source at each interval, with what is declared of them and what is not."""
        return DatasetsQuery(self._viewpoint, None if symbols is None else self._viewpoint.choose(symbols), source)

    def rates(self, series: Names = None, source: str | None = None) -> RatesQuery:
        """Interest rates and economic series."""
        return RatesQuery(*self._about(rates.KIND, series), source)

    def terms(self, symbols: Symbols | None = None, source: str | None = None) -> TermsQuery:
        """By the broker's symbols, or by the instruments that they are linked to."""
        return TermsQuery(self._viewpoint, terms.KIND, broker_symbols(self._viewpoint, symbols), source)

    def roots(self, roots: Names = None, source: str | None = None) -> RecordsQuery:
        """Futures roots, with their specifications."""
        return RecordsQuery(*self._about(contracts.ROOTS, roots), source)

    def contracts(self, roots: Names = None, source: str | None = None) -> ContractsQuery:
        """Futures contracts, with their dates."""
        return ContractsQuery(*self._about(contracts.CONTRACTS, roots), source)

    def observations(self, symbols: Symbols | None = None, source: str | None = None) -> ObservationsQuery:
        """Contracts' settlements, volumes and open interest."""
        return ObservationsQuery(*self._about(observations.KIND, symbols), source)

    def rolls(self, roots: Names = None, source: str | None = None) -> RecordsQuery:
        """Those that were given. For any schedule, see `continuous`."""
        return RecordsQuery(*self._about(contracts.ROLLS, roots), source)

    def continuous(self, root: str, *, label: str | None = None, **rules: Unpack[RuleArguments]) -> ContinuousQuery:
        """A futures root's continuous series, or one that was defined, to pass to `bars`."""
        series = continuous(self._viewpoint, named_rules(self._viewpoint, root, rules))
        return ContinuousQuery(self._viewpoint, self._index, text(label or root, "label"), series.rules)

    def splice(self, name: str, **rules: Unpack[SpliceArguments]) -> SpliceQuery:
        """One that was defined, or a new one of `history` and `tail`, to pass to `bars`."""
        name = text(name, "name")
        return SpliceQuery(self._viewpoint, self._index, name, splices.named_rules(self._viewpoint, name, rules))

    def forecasts(self, symbols: Symbols | None = None, model: str | None = None) -> ForecastsQuery:
        """Those that were available at the view's time."""
        return self._forecasts(*self._about(forecasts.KIND, symbols), model)

    def calendar(self, name: str) -> CalendarQuery:
        """An exchange's sessions, by a code such as XNYS."""
        return CalendarQuery(self._viewpoint, text(name, "calendar"))

    def sql(self, statement: str, parameters: "Parameters" = None, *, source: Names = None) -> "SqlQuery":
        """One DuckDB query over this view's tables, and nothing else. `parameters` are bound to ? or to $name."""
        from pit.sql.query import SqlQuery

        return SqlQuery(statement, parameters, self._tables(source), self.ref)

    def export(self, folder: str | PathLike[str], *, tables: Names = None, source: Names = None) -> "Export":
        """Write the tables of `sql` as partitioned Parquet, in a new or empty folder, whole or not at all."""
        from pit.sql.export import export

        return export(self._viewpoint, self._tables(source), tables, as_path(folder, "folder"))

    def _tables(self, source: Names) -> "Tables":
        from pit.sql.tables import ViewTables

        return ViewTables(self._viewpoint, self._index, source, self._forecasts).named()

    def _forecasts(self, *about: Any) -> ForecastsQuery:
        return ForecastsQuery(*about, _ledger=self._store._ledger, _index=self._index)

    def _about(self, kind: Record, names: Any) -> tuple[Viewpoint, Record, Chosen]:
        return self._viewpoint, kind, subjects(self._viewpoint, kind, names)

    def __reduce__(self) -> tuple[Callable[..., "View"], tuple[Any, str]]:
        return _reopened, (self._store, self.ref)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and other.ref == self.ref

    def __hash__(self) -> int:
        return hash(self.ref)

    def _repr_html_(self) -> str:
        facts = {"as of": times.show(self._viewpoint.cutoff), "commit": self.commit, "backfill": self.backfill}
        return showing.card("pit view", facts | {"ref": self.ref})

    def __repr__(self) -> str:
        return f"<pit view {self.ref}>"


def _reopened(store: Any, ref: str) -> View:
    view: View = store.as_of(ref)
    return view
