"""A cut-off over a pinned ledger, and the short text that names it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from pit import times
from pit.arrays import Array, distinct, firsts
from pit.errors import InputError, some
from pit.ledger.commits import Commit
from pit.reference.knowledge import Knowledge
from pit.results import Labels, as_labels

_REF = re.compile(r"(?P<time>[\dT:.Z-]+)@(?P<commit>\d{1,18})-(?P<hash>[0-9a-f]{12})(?P<strict>-strict)?")


class Ref(NamedTuple):
    cutoff: int
    commit: int
    hash: str  # its first digits
    backfill: bool

    @staticmethod
    def is_one(text: str) -> bool:
        return _REF.fullmatch(text.strip()) is not None

    @classmethod
    def parse(cls, text: str) -> "Ref":
        if (found := _REF.fullmatch(text.strip())) is None:
            raise InputError(f"{text!r} is not a view's ref. One looks like 2020-08-28@12-0123456789ab.")
        moment, bare = times.instant(found["time"], "ref")
        return cls(moment + (times.DAY - 1) * bare, int(found["commit"]), found["hash"], not found["strict"])


class Chosen(NamedTuple):
    """The instruments of a query, and what to call them."""

    instruments: Array
    labels: Labels
    whole_universe: bool = False
    universe: object = None  # the query that gave them, if one did
    made: Mapping[int, Any] = MappingProxyType({})  # by position: series of bars that are made from others

    @property
    def stored(self) -> Array:
        """The positions of those that are not made."""
        return np.delete(np.arange(len(self.labels)), list(self.made))


class HasIds(Protocol):
    def ids(self) -> list[int]: ...


Symbols: TypeAlias = str | int | Iterable[str | int] | HasIds


def as_list(names: Any) -> list[Any]:
    """One name, or any collection of them. A set has no order of its own, so it is sorted."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [names]
    if isinstance(names, pa.Array | pa.ChunkedArray):
        return list(names.to_pylist())
    return sorted(names, key=str) if isinstance(names, set | frozenset) else list(names)


@dataclass(frozen=True)
class Viewpoint:
    knowledge: Knowledge
    cutoff: int
    commit: Commit

    @property
    def day(self) -> int:
        return times.day_of(self.cutoff)

    @property
    def horizon(self) -> int:
        """A feed answers for a series if it had it by then."""
        return times.FOREVER - 1 if self.knowledge.backfill else self.cutoff

    @cached_property
    def ref(self) -> str:
        strict = "" if self.knowledge.backfill else "-strict"
        return f"{times.show(self.cutoff)}@{self.commit.number}-{self.commit.hash[:6].hex()}{strict}"

    def labels(self, instruments: Array) -> list[str]:
        """Tickers on the view's date. Of two that share one, its holder keeps it and the other adds its id."""
        identity = self.knowledge.identity
        symbols = identity.tickers(instruments, self.day)
        tickers: list[str] = identity.names.texts[symbols].tolist()
        if identity.has_claims and len(distinct(symbols)) < len(distinct(instruments)):
            users = Counter(ticker for ticker, _ in set(zip(tickers, instruments.tolist(), strict=True)))
            holders = self.knowledge.lookup.instruments(tickers, self.cutoff)
            for at in np.flatnonzero(holders != instruments):
                tickers[at] += f"#{instruments[at]}" if users[tickers[at]] > 1 else ""
        return tickers

    def by_label(self, instruments: Array) -> Chosen:
        identity = self.knowledge.identity
        symbols = identity.tickers(instruments, self.day)
        order = identity.names.ranks[symbols].argsort(kind="stable")
        instruments, symbols = instruments[order], symbols[order]
        shared = identity.has_claims and not firsts(symbols).all()
        labels = as_labels(self.labels(instruments)) if shared else identity.names.index.take(symbols)
        return Chosen(instruments, labels, whole_universe=True)

    def handle(self, name: str | int) -> tuple[int, int | None]:
        """What a name means, for `Identity.meant`: as a symbol on this day if that says it, else by id.

        A symbol is tied again when identity changes, as delivered rows are.
        """
        identity, instrument = self.knowledge.identity, int(self.choose([name]).instruments[0])
        symbol = identity.names.symbols.get(name, 0) if isinstance(name, str) else 0
        return (symbol, self.day) if identity.meant(symbol, self.day) == instrument else (instrument, None)

    def choose(self, symbols: Symbols) -> Chosen:
        """Tickers keep the name that they were asked by. One that is asked for twice counts once."""
        lookup = self.knowledge.lookup
        if not isinstance(symbols, Iterable) and hasattr(symbols, "ids"):
            ids = symbols.ids()
            return self.by_label(lookup.by_ids(np.fromiter(ids, np.int64, len(ids))))._replace(universe=symbols)
        names = as_list(symbols)
        plain = lookup.tickers(names, self.cutoff)
        if plain is not None and (len(names) < 2 or len(distinct(plain[0])) == len(names)):
            return Chosen(plain[1], self.knowledge.identity.names.index.take(plain[0]))
        instruments = lookup.instruments(names, self.cutoff)
        pairs = zip(names, self.labels(instruments), instruments.tolist(), strict=True)
        once = {str(name) if isinstance(name, str) else ticker: each for name, ticker, each in pairs}
        if len(once) < len(set(instruments.tolist())):
            raise InputError(f"Two of {some(names)} would have the same label. Ask for them all by id.")
        return Chosen(np.array(list(once.values()), np.int64), as_labels(list(once)))
