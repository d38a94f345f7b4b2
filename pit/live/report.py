"""What a capture or a replay has done."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns

_COUNTS = ("ticks", "late", "bad", "quotes", "crossed", "zero_spread", "bars", "partial", "held")
_TOLD = {
    "late": "late ticks dropped",
    "bad": "bad ticks dropped",
    "crossed": "crossed quotes",
    "zero_spread": "zero spreads",
    "partial": "partly seen bars left out",
    "held": "bars that the store already had",
}


def quote_marks(ticks: Columns) -> Columns:
    bid, ask = ticks["bid"], ticks["ask"]
    return {"quotes": ~np.isnan(bid + ask), "crossed": bid > ask, "zero_spread": bid == ask}


class Tally:
    """By market. Each count is kept by one thread."""

    def __init__(self, markets: int) -> None:
        self.counts = {name: np.zeros(markets, np.int64) for name in _COUNTS}

    def add(self, name: str, markets: Array) -> None:
        self.counts[name] += np.bincount(markets, minlength=len(self.counts[name]))

    def count(self, ticks: Columns, sound: Array, late: Array) -> None:
        self.add("ticks", ticks["market"])
        for name, marked in (quote_marks(ticks) | {"bad": ~sound, "late": late}).items():
            self.add(name, ticks["market"][marked])

    def report(self, source: str, symbols: list[str], reconnects: int = 0, unreadable: int = 0) -> "Captured":
        return Captured(
            source, symbols, {name: each.copy() for name, each in self.counts.items()}, reconnects, unreadable
        )


class _Total:
    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, report: "Captured", _: type) -> int:
        return int(report._counts[self._name].sum())


@dataclass(frozen=True, eq=False)
class Captured(results.Query):
    """Totals; `to_pandas` has a row for each market."""

    source: str
    symbols: list[str]
    _counts: Columns
    reconnects: int
    unreadable: int  # messages

    ticks, late, bad = _Total(), _Total(), _Total()
    quotes, crossed, zero_spread = _Total(), _Total(), _Total()
    bars, partial, held = _Total(), _Total(), _Total()

    @property
    def summary(self) -> str:
        told = _TOLD | {"reconnects": "reconnects", "unreadable": "unreadable messages"}
        others = [
            f" {words.capitalize()}: {count:,}." for name, words in told.items() if (count := getattr(self, name))
        ]
        return f"Ticks: {self.ticks:,}. New bars: {self.bars:,}.{''.join(others)}"

    def to_arrow(self) -> pa.Table:
        names = {"source": results.texts([self.source] * len(self.symbols)), "symbol": results.texts(self.symbols)}
        return results.to_table(names | self._counts)

    def __repr__(self) -> str:
        return f"<pit capture: {self.summary}>"
