"""What the names in a query mean: tickers, ISINs and ids."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, distinct
from pit.errors import AmbiguousError, InputError, NotFoundError, not_found, some
from pit.reference.details import Details
from pit.reference.feeds import Feed
from pit.reference.identity import Identity
from pit.reference.members import Universe
from pit.times import DAWN, FOREVER


class Lookup:
    """Arrays are by instrument. One that only voided deliveries speak of is not found."""

    def __init__(
        self,
        identity: Identity,
        details: Details,
        feeds: Callable[[str], list[Feed]],
        members: Callable[[Feed], Universe],
        spun_off: Callable[[], set[str]],
        backfill: bool,
    ) -> None:
        self._identity, self._details, self._spun_off = identity, details, spun_off
        # Actions are kept apart: asking for those of a dead ticker does not give it a new holder.
        self._began = _began([*feeds("bars"), *feeds("observations")], identity.size, backfill)
        for feed in feeds("members"):
            # A symbol's span of dates can cross a gap between its holders, so look at the rows.
            listed = members(feed).instruments if identity.has_claims else slice(None)
            self._began[listed] = np.minimum(self._began, _began([feed], identity.size, backfill))[listed]
        self._asked = _began([*feeds("actions"), *feeds("forecasts")], identity.size, backfill)
        for feed in (*feeds("actions"), *feeds("bars")):
            self._asked = np.minimum(self._asked, np.minimum(feed["first_refused"], feed["first_empty"]))
        self._listed, self._withdrawn = np.full((2, identity.size), FOREVER)
        self._listed[details.listed[0]], self._withdrawn[details.listed[0]] = details.listed[1:]
        self._in_use = (np.minimum(self._began, self._asked) < FOREVER) | (self._listed < FOREVER)

    def tickers(self, names: Sequence[Any], cutoff: int) -> tuple[Array, Array] | None:
        """The symbols and their instruments, if every name is a known ticker."""
        try:
            symbols = np.fromiter(map(self._identity.names.symbols.__getitem__, names), np.int64, len(names))
        except (KeyError, TypeError):
            return None
        found = self._holders(symbols, cutoff)
        return (symbols, found) if self._in_use[found].all() else None

    def instruments(self, names: Sequence[Any], cutoff: int) -> Array:
        if (plain := self.tickers(names, cutoff)) is not None:
            return plain[1]
        return np.array([self._instrument(name, cutoff) for name in names], np.int64)

    def holder(self, symbol: str, cutoff: int) -> int:
        """What a ticker means, or 0 if it is not known."""
        found = self.tickers([symbol], cutoff)
        return 0 if found is None else int(found[1][0])

    def by_ids(self, ids: Array) -> Array:
        """Ids from another view may have been merged since."""
        if len(ids) and ids.max() >= self._identity.size:
            raise NotFoundError(f"The instrument {ids.max()} is newer than this view. Use one view for both queries.")
        return distinct(self._identity.canonical[ids]) if self._identity.has_claims else ids

    def existing(self, cutoff: int) -> Array:
        """The instruments that had been delivered by the cut-off, or that backfill shows to have existed."""
        identity = self._identity
        exists = (self._began <= cutoff) | ((self._listed <= cutoff) & (cutoff < self._withdrawn))
        symbols = np.array(list(identity.names.symbols.values()), np.int64)
        plain = symbols[identity.holders(symbols, times.day_of(cutoff), exists) == symbols]
        exists[plain] |= self._asked[plain] <= cutoff
        return np.flatnonzero(exists)

    def _holders(self, symbols: Array, cutoff: int) -> Array:
        if not self._identity.has_claims:
            return symbols
        return self._identity.holders(symbols, times.day_of(cutoff), self._began <= cutoff)

    def _instrument(self, name: Any, cutoff: int) -> int:
        identity, symbols = self._identity, self._identity.names.symbols
        if isinstance(name, int | np.integer) and not isinstance(name, bool):
            if 0 < name < identity.size and self._is_known(found := int(identity.canonical[name])):
                return found
            raise NotFoundError(f"There is no instrument with the id {name}. Give a ticker as text.")
        if not isinstance(name, str):
            raise InputError(f"{name!r:.80} is not a symbol. Give a ticker, an id, a list of them, or a universe.")
        if name in symbols:
            found = int(self._holders(np.array([symbols[name]]), cutoff)[0])
            if self._is_known(found):
                return found
        if len(listings := sorted(self._details.isins.get(name, ()))) > 1:
            tickers = identity.names.texts[identity.tickers(np.array(listings), times.day_of(cutoff))]
            raise AmbiguousError(
                f"Several instruments have the ISIN {name}: {some(tickers)}. Ask by ticker, or merge them."
            )
        if listings:
            return listings[0]
        used = self._in_use[self._holders(np.array(list(symbols.values()), np.int64), cutoff)]
        raise not_found("symbol", name, [symbol for symbol, use in zip(symbols, used, strict=True) if use])

    def _is_known(self, instrument: int) -> bool:
        return bool(self._in_use[instrument]) or self._identity.names.texts[instrument] in self._spun_off()


def _began(feeds: list[Feed], size: int, backfill: bool) -> Array:
    began = np.full(size, FOREVER)
    for feed in feeds:
        began = np.minimum(began, feed["first_known"])
        if backfill:
            began = np.minimum(began, np.where(feed["first_time"] > DAWN, feed["first_time"], FOREVER))
    return began
