"""A cut-off over a pinned ledger, and the short text that names it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from pit import times
from pit.arrays import Array
from pit.errors import InputError
from pit.ledger.commits import Commit
from pit.reference.knowledge import Knowledge

_REF = re.compile(r"(?P<time>[\dT:.Z-]+)@(?P<commit>\d+)-(?P<hash>[0-9a-f]{12})(?P<strict>-strict)?")


class Ref(NamedTuple):
    cutoff: int
    commit: int
    hash: str  # its first digits
    backfill: bool

    @classmethod
    def parse(cls, text: str) -> "Ref":
        if (found := _REF.fullmatch(text.strip())) is None:
            raise InputError(f"{text!r} is not a view's ref. One looks like 2020-08-28@12-0123456789ab.")
        moment, bare = times.instant(found["time"], "ref")
        return cls(moment + (times.DAY - 1) * bare, int(found["commit"]), found["hash"], not found["strict"])


class Chosen(NamedTuple):
    """The instruments of a query, and what to call them."""

    instruments: Array
    labels: list[Any]
    whole_universe: bool = False


class HasIds(Protocol):
    def ids(self) -> list[int]: ...


Symbols: TypeAlias = str | int | Iterable[str | int] | HasIds


@dataclass(frozen=True)
class Viewpoint:
    knowledge: Knowledge
    cutoff: int
    commit: Commit

    @property
    def day(self) -> int:
        return times.day_of(self.cutoff)

    @cached_property
    def ref(self) -> str:
        strict = "" if self.knowledge.backfill else "-strict"
        return f"{times.show(self.cutoff)}@{self.commit.number}-{self.commit.hash[:6].hex()}{strict}"

    def labels(self, instruments: Array) -> list[str]:
        """Tickers on the view's date. Of two that share one, its holder keeps it and the other adds its id."""
        identity = self.knowledge.identity
        tickers: list[str] = identity.tickers(instruments, self.day).tolist()
        if identity.has_claims and len(set(tickers)) < len(set(instruments.tolist())):
            users = Counter(ticker for ticker, _ in set(zip(tickers, instruments.tolist(), strict=True)))
            holders = self.knowledge.lookup.instruments(tickers, self.cutoff)
            for at in np.flatnonzero(holders != instruments):
                tickers[at] += f"#{instruments[at]}" if users[tickers[at]] > 1 else ""
        return tickers

    def by_label(self, instruments: Array) -> Chosen:
        labels = self.labels(instruments)
        order = sorted(range(len(labels)), key=labels.__getitem__)
        return Chosen(instruments[order], [labels[at] for at in order], whole_universe=True)

    def choose(self, symbols: Symbols) -> Chosen:
        """Tickers keep the name that they were asked by."""
        if isinstance(symbols, str | int | np.integer) or not isinstance(symbols, Iterable):
            if hasattr(symbols, "ids"):
                return self.by_label(self.knowledge.lookup.by_ids(np.array(symbols.ids(), np.int64)))
            symbols = [symbols]
        names: list[Any] = sorted(symbols, key=str) if isinstance(symbols, set | frozenset) else list(symbols)
        instruments = self.knowledge.lookup.instruments(names, self.cutoff)
        if len(set(names)) < len(names):
            return self.choose(list(dict.fromkeys(names)))
        if set(map(type, names)) != {str}:
            tickers = self.labels(instruments)
            names = [
                str(name) if isinstance(name, str) else ticker for name, ticker in zip(names, tickers, strict=True)
            ]
        return Chosen(instruments, names)
