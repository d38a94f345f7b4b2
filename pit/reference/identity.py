"""Which instrument a symbol means, and which symbol an instrument goes by."""

from bisect import bisect_right
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, grown, mix
from pit.reference import labels
from pit.reference.claims import Claim, group_holders, tenures, ticker_history
from pit.reference.listings import DETAILS, Listed, holder_of, span
from pit.reference.names import HOLDER, UNCLAIMED, Names, holder_text
from pit.reference.resolve import day_key, key_owner
from pit.times import DAWN, FOREVER


class Identity:
    """A pure function of the names and listings at a pin. Arrays are by name id."""

    def __init__(self, names: Names, name_rows: list[Any], listings: list[Listed], version: object) -> None:
        self.names, self.version, self.size = names, version, len(names.texts)
        claims: dict[int, list[Claim]] = {}
        for listed in listings:
            if (holder := holder_of(listed.row)) is not None:
                number = names.ids[HOLDER][holder_text(listed.row.source, holder)]
                claims.setdefault(listed.symbol, []).append(Claim(listed, number))
        groups = group_holders(claims)
        history = {symbol: tenures(claims[symbol]) for symbol in sorted(claims)}
        self.unclaimed = np.arange(self.size)  # who has each symbol when no claim does
        for symbol, changes in history.items():
            arrival = name_rows[symbol - 1]
            # Whoever holds the symbol's first rows inherits its id.
            if heir := _holder_on(changes, arrival.known_day) or _holder_on(changes, arrival.row_day):
                groups.join(heir, symbol)
                self.unclaimed[symbol] = names.ids[UNCLAIMED][arrival.text]
        self.canonical = np.arange(self.size)
        for name, instrument in groups.joined().items():
            self.canonical[name] = instrument
        rows = [(symbol, day, holder) for symbol, changes in history.items() for day, holder in changes]
        symbols, self._since, holders = np.array(rows, np.int64).reshape(-1, 3).T
        self._keys, self._holder = day_key(symbols, self._since), self.canonical[holders]
        self.has_claims = bool(rows)
        self.listings: dict[int, list[Listed]] = {}
        described = self.holders(
            np.array([listed.symbol for listed in listings], np.int64),
            np.array([times.day_of(listed.known[-1]) for listed in listings], np.int64),
        )
        owners = {id(claim.listed): groups.id(claim.holder) for group in claims.values() for claim in group}
        for listed, instrument in zip(listings, described.tolist(), strict=True):
            self.listings.setdefault(owners.get(id(listed), instrument), []).append(listed)

    def with_names(self, names: Names) -> "Identity":
        """The same listings among more names, or fewer. Those that differ are plain symbols."""
        other = copy(self)
        other.names, other.size = names, len(names.texts)
        added = np.arange(self.size, other.size)
        other.unclaimed = np.concatenate([self.unclaimed[: other.size], added])
        other.canonical = np.concatenate([self.canonical[: other.size], added])
        other.fingerprints = grown(self.fingerprints, other.size, 0)[: other.size]
        other.detail_codes = {
            name: grown(codes, other.size, 0)[: other.size] for name, codes in self.detail_codes.items()
        }
        return other

    def _claimed(self, symbols: Array, days: Array | int) -> Array:
        at = self._keys.searchsorted(day_key(symbols, days), "right") - 1
        return np.where(key_owner(self._keys[at]) == symbols, self._holder[at], 0)

    def tie(self, symbols: Array, days: Array, fallback_days: Array) -> Array:
        """The instrument of each delivered row."""
        if not self.has_claims:
            return symbols
        first, second = self._claimed(symbols, days), self._claimed(symbols, fallback_days)
        return np.where(first, first, np.where(second, second, self.unclaimed[symbols]))

    def tie_spans(self, symbols: Array, first: Array, last: Array, known_day: int, by_row: bool) -> tuple[Array, Array]:
        """Each instrument that rows between these days may belong to, and the position of its span."""
        position = np.arange(len(symbols))
        if not self.has_claims:
            return symbols, position
        low, high = (self._keys.searchsorted(day_key(symbols, days), "right") for days in (first, last))
        inner = np.flatnonzero(high > low)
        days = np.concatenate([first, last, *(self._since[low[at] : high[at]] for at in inner)])
        position = np.concatenate([position, position, inner.repeat((high - low)[inner])])
        known = np.full(len(days), known_day)
        instruments = self.tie(symbols[position], *((days, known) if by_row else (known, days)))
        once = np.unique(instruments * len(symbols) + position, return_index=True)[1]
        return instruments[once], position[once]

    def holders(self, symbols: Array, day: Array | int, in_use: Array | None = None) -> Array:
        """What symbols mean in a query: the holder on the day, else the last one, else the first.

        Between claims, that is the instrument made of unclaimed rows, if `in_use` says that there are any.
        """
        if not self.has_claims:
            return symbols
        found = self._claimed(symbols, day)
        for row in np.flatnonzero(found == 0).tolist():
            symbol = int(symbols[row])
            low, high = self._keys.searchsorted(day_key(np.array([symbol, symbol + 1]), DAWN))
            found[row] = rest = self.unclaimed[symbol]
            if high > low and not (in_use is not None and in_use[rest]):
                holders = self._holder[low:high]
                earlier = holders[self._since[low:high] <= (day if isinstance(day, int) else day[row])]
                found[row] = earlier[earlier > 0][-1] if earlier.any() else holders[holders > 0][0]
        return found

    def symbols_of(self, instruments: Array) -> Array:
        """Every symbol under which their rows may have been delivered."""
        claimed = key_owner(self._keys[np.isin(self._holder, instruments)])
        return np.union1d(claimed, np.flatnonzero(np.isin(self.unclaimed, instruments)))

    def tickers(self, instruments: Array, day: int) -> Array:
        """The symbol that each went by on the day, else last, else first."""
        keys, symbols = self._tickers
        if not len(keys):
            return instruments
        at = keys.searchsorted(day_key(instruments, day), "right") - 1
        return np.where(key_owner(keys[at]) == instruments, symbols[at], instruments)

    @cached_property
    def _tickers(self) -> tuple[Array, Array]:
        rows = []
        for instrument, listings in self.listings.items():
            history = enumerate(ticker_history(listings))
            rows += [(instrument, start if at else DAWN, listed.symbol) for at, (start, listed) in history]
        instruments, days, symbols = np.array(sorted(rows, key=lambda row: row[:2]), np.int64).reshape(-1, 3).T
        return day_key(instruments, days), symbols

    @cached_property
    def fingerprints(self) -> Array:
        """Changes for an instrument whenever the history of any of its symbols does."""
        by_symbol = np.zeros(self.size, np.int64)
        np.add.at(by_symbol, key_owner(self._keys), mix(self._keys, self._holder))
        return self.over_symbols(by_symbol)

    def over_symbols(self, by_symbol: Array) -> Array:
        """For each instrument, the sum of a number over the symbols that it has had."""
        sums = np.zeros(self.size, np.int64)
        np.add.at(sums, self._holder, by_symbol[key_owner(self._keys)])
        np.add.at(sums, self.unclaimed, by_symbol)
        return sums

    def details(self, instrument: int, cutoff: int = FOREVER) -> dict[str, str | None]:
        """The last word on each detail. Until any is known, the earliest stands in."""
        versions = sorted(
            (
                (known, row.valid_from or DAWN, delivery, row)
                for listed in self.listings.get(instrument, [])
                for known, delivery, row in zip(listed.known, listed.deliveries, listed.rows, strict=True)
            ),
            key=lambda version: version[:3],
        )
        horizon = max(cutoff, versions[0][0]) if versions else cutoff
        rows = [row for known, *_, row in versions if known <= horizon]
        rows = [row for row in rows if span(row)[0] <= cutoff] or rows[:1]
        return {name: next(filter(None, (getattr(row, name) for row in reversed(rows))), None) for name in DETAILS}

    @cached_property
    def detail_codes(self) -> dict[str, Array]:
        """The details that reads of bars need, as `labels` codes."""
        codes = {name: np.zeros(self.size, np.int64) for name in ("calendar", "currency", "asset_class")}
        for instrument, listings in self.listings.items():
            if any(getattr(row, name) for listed in listings for row in listed.rows for name in codes):
                details = self.details(instrument)
                for name, column in codes.items():
                    column[instrument] = labels.code(details[name])
        return codes


def _holder_on(changes: list[tuple[int, int]], day: int) -> int:
    return changes[bisect_right(changes, day, key=lambda change: change[0]) - 1][1]
