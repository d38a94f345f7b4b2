"""What curators have said of identity: renamings, mergers and separations. They follow the pin, in the order made."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pit.arrays import Array
from pit.ledger.kinds import Day, Fact, Kind
from pit.ledger.mirror import Snapshot
from pit.reference.assertions import live_assertions, revision_rows
from pit.reference.claims import Groups
from pit.reference.deliveries import Deliveries
from pit.reference.names import UNCLAIMED, Names
from pit.times import DAWN, DAY, FOREVER


class Link(Fact):
    source: str
    symbol: str
    type: Literal["rename", "merge", "separate"]
    date: Day | None = None
    other: str | None = None  # the new ticker, or the one merged into
    # The ids of what is merged and into what, where their tickers do not say. A separation makes the second.
    instrument: int | None = None
    other_instrument: int | None = None
    reason: str | None = None


KIND = Kind("identity", "link", Link, key=("source", "symbol", "type", "date"), time="date", small=True)


def read_links(snapshot: Snapshot, deliveries: Deliveries) -> list[Any]:
    """A separation says who had a ticker, so it comes before a merger that names the ticker, even an earlier one."""
    links = revision_rows(snapshot, KIND, live_assertions(snapshot, deliveries, KIND)["revision"])
    renamed = {symbol for link in links if link.type == "rename" for symbol in (link.symbol, link.other)}
    return sorted(links, key=lambda link: link.type != "separate" or link.symbol in renamed)


class Naming(NamedTuple):
    """A ticker that an instrument went by."""

    start: int
    end: int
    symbol: int
    announced: int = FOREVER  # until then, neither date is shown before it is reached


@dataclass
class Holdings:
    """Who has each symbol on each day, while it is being worked out."""

    names: Names
    name_rows: list[Any]
    tenures: dict[int, list[tuple[int, int]]]  # as `claims.tenures` gives them
    groups: Groups
    unclaimed: Array  # who has each symbol when no claim does
    by_row: set[int] = field(default_factory=set)  # symbols whose rows always go by their own dates
    renamed: list[tuple[int, int, int, int]] = field(default_factory=list)  # holder, day, old symbol, new symbol
    called: list[tuple[int, int]] = field(default_factory=list)  # a holder, and its ticker if it has no other
    aliases: list[tuple[int, int]] = field(default_factory=list)  # a holder, and a symbol that it does not go by

    def claimed(self, symbol: int, day: int) -> int:
        changes = self.tenures.get(symbol, [(DAWN, 0)])
        return changes[bisect_right(changes, day, key=lambda change: change[0]) - 1][1]

    def holder(self, symbol: int, day: int) -> int:
        return self.claimed(symbol, day) or int(self.unclaimed[symbol])

    def inherit(self, holder: int, symbol: int) -> None:
        """Whoever holds a symbol's first rows takes its id."""
        self.groups.join(holder, symbol)
        self.unclaimed[symbol] = self.names.ids[UNCLAIMED][self.names.texts[symbol]]

    def apply(self, link: Any) -> None:
        symbol, other = self.names.symbols[link.symbol], self.names.symbols.get(link.other, 0)
        day = link.known_at if link.date is None else link.date
        into = link.other_instrument or self.holder(other, day)
        if link.type == "rename":
            self._rename(symbol, other, day)
        elif link.date is None:
            merged = link.instrument or self.holder(symbol, day)
            self.groups.join(merged, into)
            self.called.append((into, other))
            self.aliases += [(merged, symbol)] if symbol != other else []
        else:  # a separation, or a merger from a date on
            self._hand_over(symbol, day, into)
            self.by_row.add(symbol)
            self.called.append((into, other or symbol))

    def _rename(self, old: int, new: int, day: int) -> None:
        holder = self.holder(old, day - DAY)
        kept = self.groups.id(self.claimed(old, day)) == self.groups.id(self.claimed(old, day - DAY))
        if kept:
            self._hand_over(old, day, 0)
        if holder == old and self.unclaimed[old] == old:
            self.inherit(holder, old)
        if successor := self.claimed(new, day):
            self.groups.join(holder, successor)
        else:
            self._hand_over(new, day, holder, name_the_last=False)
            if (
                self.unclaimed[new] == new
                and max(self.name_rows[new - 1].known_day, self.name_rows[new - 1].row_day) >= day
            ):
                self.inherit(holder, new)
        self.renamed.append((holder, day, old, new))

    def _hand_over(self, symbol: int, day: int, holder: int, name_the_last: bool = True) -> None:
        """From a day until the symbol next changes hands."""
        last = self.holder(symbol, day - DAY)
        changes = self.tenures.get(symbol, [(DAWN, 0)])
        before, after = [each for each in changes if each[0] < day], [each for each in changes if each[0] > day]
        if name_the_last:
            before[-1] = (before[-1][0], last)
            self.called.append((last, symbol))
            self.renamed.append((last, day, symbol, 0))
        self.tenures[symbol] = [*before, (day, holder), *after]

    def namings(self, instrument: int, claimed: list[Naming]) -> list[Naming]:
        """An instrument's tickers in order, given those that its listings claim."""
        aliases = {symbol for holder, symbol in self.aliases if self.groups.id(holder) == instrument}
        namings = [each for each in claimed if each.symbol not in aliases]
        called = [
            symbol for holder, symbol in self.called if self.groups.id(holder) == instrument and symbol not in aliases
        ]
        renamed = sorted(each[1:] for each in self.renamed if self.groups.id(each[0]) == instrument)
        for day, old, new in renamed:
            namings = [each for each in namings if each.symbol != new or each.end < day]
            if not any(each.symbol == old and each.start < day for each in namings):
                namings.append(Naming(DAWN, FOREVER, old))
            namings = [
                each._replace(end=day) if each.symbol == old and each.start < day < each.end else each
                for each in namings
            ]
            namings += [Naming(day, FOREVER, new)] if new else []
        namings = namings or [Naming(DAWN, FOREVER, symbol) for symbol in called[-1:]]
        for symbol in self.by_row:  # a listing's claim does not reach back past a separation
            start = next((day for day, holder in self.tenures[symbol] if self.groups.id(holder) == instrument), DAWN)
            namings = [
                each._replace(start=max(each.start, start)) if each.symbol == symbol else each for each in namings
            ]
        return sorted(dict.fromkeys(namings), key=lambda each: each.start)
