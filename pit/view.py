"""What was known at one time, over the ledger pinned at one commit."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pit import times
from pit.bars.index import Index
from pit.bars.query import BarsQuery
from pit.reference.action_query import ActionsQuery
from pit.reference.instrument_query import Instrument, InstrumentsQuery, describe
from pit.reference.universe_query import UniverseQuery
from pit.reference.viewpoint import Symbols, Viewpoint


class View:
    """Its answers never change. Make one with `Store.as_of`."""

    def __init__(self, viewpoint: Viewpoint, index: Index, store: Any) -> None:
        self._viewpoint, self._index, self._store = viewpoint, index, store

    @property
    def time(self) -> datetime:
        return times.to_datetime(self._viewpoint.cutoff)

    @property
    def commit(self) -> int:
        return self._viewpoint.commit.number

    @property
    def backfill(self) -> bool:
        return self._viewpoint.knowledge.backfill

    @property
    def ref(self) -> str:
        """Give it to `Store.as_of` to get this very view again."""
        return self._viewpoint.ref

    def bars(self, symbols: Symbols, source: str | None = None, interval: str | None = None) -> BarsQuery:
        """Of a ticker, an id, a list of them, or a universe. Adjusted for all actions, unless told otherwise."""
        return BarsQuery(self._viewpoint, self._index, self._viewpoint.choose(symbols), source, interval)

    def universe(self, name: str, source: str | None = None) -> UniverseQuery:
        viewpoint = self._viewpoint
        universe = viewpoint.knowledge.universe(name, source, viewpoint.cutoff)
        return UniverseQuery(viewpoint, universe, viewpoint.day, viewpoint.day)

    def actions(self, symbols: Symbols, source: str | None = None) -> ActionsQuery:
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

    def __reduce__(self) -> tuple[Callable[..., "View"], tuple[Any, str]]:
        return _reopened, (self._store, self.ref)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and other.ref == self.ref

    def __hash__(self) -> int:
        return hash(self.ref)

    def __repr__(self) -> str:
        return f"<pit view {self.ref}>"


def _reopened(store: Any, ref: str) -> View:
    view: View = store.as_of(ref)
    return view
