"""Which instrument a symbol means, and which symbol an instrument goes by."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from pit.arrays import Array, distinct, grown, matches, mix, ranges
from pit.reference.claims import Claim, group_holders, tenures, ticker_history
from pit.reference.links import Holdings, Naming
from pit.reference.listings import Listed, anchor_day, holder_of, is_dated, span
from pit.reference.names import HOLDER, Names, holder_text
from pit.reference.resolve import day_key, key_owner
from pit.times import DAWN, FOREVER


class Identity:
    """A pure function of the names, listings and links at a pin. Arrays are by name id."""

    def __init__(
        self, names: Names, name_rows: list[Any], listings: list[Listed], links: list[Any], version: object
    ) -> None:
        self.names, self.version, self.size = names, version, len(names.texts)
        claims: dict[int, list[Claim]] = {}
        for listed in listings:
            number = names.ids[HOLDER][holder_text(listed.row.source, str(holder_of(listed.row)))]
            claims.setdefault(listed.symbol, []).append(Claim(listed, number))
        history = {symbol: tenures(each) for symbol, each in claims.items()}
        self._holdings = holdings = Holdings(names, name_rows, history, group_holders(claims), np.arange(self.size))
        for symbol in claims:
            arrival = name_rows[symbol - 1]
            if heir := holdings.claimed(symbol, arrival.known_day) or holdings.claimed(symbol, arrival.row_day):
                holdings.inherit(heir, symbol)
        for link in links:
            holdings.apply(link)
        self.canonical = np.arange(self.size)
        for name, instrument in holdings.groups.joined().items():
            self.canonical[name] = instrument
        self.unclaimed = self.canonical[holdings.unclaimed]  # who has each symbol when no claim does
        self.separated = np.array(sorted(holdings.by_row), np.int64)
        rows = [(0, DAWN, 0), *((symbol, day, holder) for symbol in sorted(history) for day, holder in history[symbol])]
        symbols, self._since, holders = np.array(rows, np.int64).T
        self._keys, self._holder = day_key(symbols, self._since), self.canonical[holders]
        self.has_claims = bool(claims or links)
        self.listings: dict[int, list[Listed]] = {}
        for symbol, group in claims.items():
            for listed, holder in ((claim.listed, claim.holder) for claim in group):
                if symbol in holdings.by_row:
                    holder = holdings.holder(symbol, anchor_day(listed.row, listed.known[-1]))
                self.listings.setdefault(holdings.groups.id(holder), []).append(listed)
        self._linked = {holdings.groups.id(each[0]) for each in (*holdings.renamed, *holdings.called)}

    def with_names(self, names: Names) -> "Identity":
        """The same listings among more names, or fewer. Those that differ are plain symbols."""
        other = copy(self)
        other.names, other.size = names, len(names.texts)
        added = np.arange(self.size, other.size)
        other.unclaimed = np.concatenate([self.unclaimed[: other.size], added])
        other.canonical = np.concatenate([self.canonical[: other.size], added])
        vars(other).pop("_symbols_by_holder", None)
        other.fingerprints = grown(self.fingerprints, other.size, 0)[: other.size]
        return other

    def _claimed(self, symbols: Array, days: Array | int) -> Array:
        at = self._keys.searchsorted(day_key(symbols, days), "right") - 1
        return np.where(key_owner(self._keys[at]) == symbols, self._holder[at], 0)

    def tie(self, symbols: Array, row_days: Array, known_days: Array | int, by_row: Array | bool) -> Array:
        """The instrument of each delivered row: its symbol's holder on one of two dates, else on the other."""
        if not self.has_claims:
            return symbols
        if len(self.separated):
            by_row = by_row | np.isin(symbols, self.separated)
        on_row, on_known = self._claimed(symbols, row_days), self._claimed(symbols, known_days)
        first, second = np.where(by_row, on_row, on_known), np.where(by_row, on_known, on_row)
        return np.where(first, first, np.where(second, second, self.unclaimed[symbols]))

    def meant(self, name: int, day: int | None) -> int:
        """The instrument that has a symbol on a day; or, with no day, that has an id."""
        return int(self.canonical[name] if day is None else self.tie(np.array([name]), np.array([day]), day, True)[0])

    def tie_spans(
        self, symbols: Array, first: Array, last: Array, known_days: Array, by_row: Array
    ) -> tuple[Array, Array]:
        """Each instrument that rows between these days may belong to, and the position of its span."""
        position = np.arange(len(symbols))
        if not self.has_claims:
            return symbols, position
        low, high = (self._keys.searchsorted(day_key(symbols, days), "right") for days in (first, last))
        inner = np.maximum(high - low, 0)
        days = np.concatenate([first, last, self._since[ranges(low, inner)]])
        position = np.concatenate([position, position, position.repeat(inner)])
        instruments = self.tie(symbols[position], days, known_days[position], by_row[position])
        once = np.unique(instruments * len(symbols) + position, return_index=True)[1]
        return instruments[once], position[once]

    def holders(self, symbols: Array, day: Array | int, in_use: Array | None = None) -> Array:
        """What symbols mean in a query: the holder on the day, else the last one, else the first.

        Between claims, that is the instrument made of unclaimed rows, if `in_use` says that there are any.
        """
        if not self.has_claims:
            return symbols
        found = self._claimed(symbols, day)
        free = np.flatnonzero(found == 0)
        if len(free):
            found[free] = rest = self.unclaimed[symbols[free]]
            low, high = (self._keys.searchsorted(day_key(symbols[free] + step, DAWN)) for step in (0, 1))
            between = (high > low) & (symbols[free] > 0) & (True if in_use is None else ~in_use[rest])
            for row, span_of in zip(free[between], map(slice, low[between], high[between]), strict=True):
                holders = self._holder[span_of]
                earlier = holders[self._since[span_of] <= (day if isinstance(day, int) else day[row])]
                found[row] = earlier[earlier > 0][-1] if earlier.any() else holders[holders > 0][0]
        return found

    def holders_ever(self, symbols: Array) -> Array:
        """Every instrument that their rows may belong to."""
        claimed = self._holder[np.isin(key_owner(self._keys), symbols)]
        return distinct(np.concatenate([claimed[claimed > 0], self.unclaimed[symbols]]))

    def relatives(self, instrument: int) -> Array:
        """Every instrument that may now have rows which were once this one's."""
        return self.holders_ever(self.symbols_of(self.canonical[[instrument]]))

    def symbols_of(self, instruments: Array) -> Array:
        """Every symbol under which their rows may have been delivered."""
        holders, symbols = self._symbols_by_holder
        return distinct(symbols[matches(holders, instruments)[0]])

    @cached_property
    def _symbols_by_holder(self) -> tuple[Array, Array]:
        claimed = self._holder > 0
        holders = np.concatenate([self._holder[claimed], self.unclaimed])
        order = np.argsort(holders, kind="stable")
        return holders[order], np.concatenate([key_owner(self._keys[claimed]), np.arange(self.size)])[order]

    def tickers(self, instruments: Array, day: int) -> Array:
        """The symbol that each went by on the day, else last, else first."""
        keys, symbols = self._tickers
        if not len(keys):
            return instruments
        at = keys.searchsorted(day_key(instruments, day), "right") - 1
        return np.where(key_owner(keys[at]) == instruments, symbols[at], instruments)

    def namings(self, instrument: int) -> list[Naming]:
        """The tickers that it has gone by, in order; none if nothing was ever said of that."""
        claimed = [
            Naming(start, span(listed.row)[1], listed.symbol, listed.known[-1] if is_dated(listed.row) else FOREVER)
            for start, listed in ticker_history(self.listings.get(instrument, []))
        ]
        return self._holdings.namings(instrument, claimed) if instrument in self._linked else claimed

    @cached_property
    def _tickers(self) -> tuple[Array, Array]:
        rows = [
            (instrument, each.start if at else DAWN, each.symbol)
            for instrument in self.listings.keys() | self._linked
            for at, each in enumerate(self.namings(instrument))
        ]
        instruments, days, symbols = np.array(sorted(rows, key=lambda row: row[:2]), np.int64).reshape(-1, 3).T
        return day_key(instruments, days), symbols

    @cached_property
    def fingerprints(self) -> Array:
        """Changes for an instrument whenever the history of any of its symbols does."""
        by_symbol = np.zeros(self.size, np.int64)
        np.add.at(by_symbol, key_owner(self._keys[1:]), mix(self._keys, self._holder)[1:])
        merged = np.flatnonzero(self.unclaimed != np.arange(self.size))
        by_symbol[merged] += mix(merged, self.unclaimed[merged])
        by_symbol[self.separated] += 1
        return self.over_symbols(by_symbol)

    def over_symbols(self, by_symbol: Array) -> Array:
        """For each instrument, the sum of a number over the symbols that it has had."""
        sums = np.zeros(self.size, np.int64)
        np.add.at(sums, self._holder, by_symbol[key_owner(self._keys)])
        np.add.at(sums, self.unclaimed, by_symbol)
        return sums
