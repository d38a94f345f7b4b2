"""Asking for a continuous series."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.bars.index import Index
from pit.bars.query import BarsQuery
from pit.errors import InputError, not_found
from pit.futures.rules import RuleArguments, Rules
from pit.futures.schedule import schedule
from pit.futures.splice import Continuous
from pit.reference.contract_query import roots_in_use
from pit.reference.viewpoint import Chosen, Viewpoint, as_list
from pit.results import as_labels
from pit.times import FOREVER


class Made(NamedTuple):
    """A series that is made from others."""

    label: str
    instrument: int  # that stands for it in a query
    series: Any


def continuous(viewpoint: Viewpoint, rules: Rules) -> Continuous:
    if rules.root not in (roots := roots_in_use(viewpoint.knowledge)):
        names = [*viewpoint.knowledge.declarations.continuous, *roots]
        raise not_found(
            "futures root", rules.root, names, "Load its contracts: `pit load futures` or `pit load contracts`."
        )
    return Continuous(roots[rules.root], rules)


def named_rules(viewpoint: Viewpoint, name: str, arguments: RuleArguments) -> Rules:
    """Of a series that was defined, or of a root, with any arguments in place of its own."""
    defined = viewpoint.knowledge.declarations.continuous.get(name) if isinstance(name, str) else None
    given = {"root": name} if defined is None else Rules.model_validate_json(defined).model_dump()
    return Rules.of(given | dict(arguments))


@dataclass(frozen=True)
class ContinuousQuery(results.Query):
    """Pass it to `bars` in place of a symbol. By itself it is its roll schedule."""

    _viewpoint: Viewpoint
    _index: Index
    name: str
    rules: Rules

    def to_arrow(self) -> pa.Table:
        """A row for each contract held: `front` and `next`, from `start` up to `end`, and `decided_at`."""
        tenures = schedule(self._viewpoint, continuous(self._viewpoint, self.rules).root, self.rules)
        starts = [each.start for each in tenures]
        columns = {
            "front": results.texts([each.front.symbol for each in tenures]),
            "next": results.texts([each.next.symbol or None for each in tenures]),
            "start": results.dates(starts),
            "end": results.dates([*starts[1:], FOREVER][: len(starts)]),
            "decided_at": results.moments([each.decided for each in tenures]),
        }
        return results.to_table(columns, self._viewpoint.ref)

    def pairs(self, field: str = "close", source: str | None = None, interval: str | None = None) -> pd.DataFrame:
        """A row for each bar of the front: both contracts, their values as traded, and next less front."""
        sides = []
        for position, side in enumerate(("front", "next"), 1):
            rules = self.rules.model_copy(update={"position": position, "splice": "raw"})
            chosen = choose(self._viewpoint, replace(self, rules=rules))
            bars = BarsQuery(self._viewpoint, self._index, chosen, source, interval).to_pandas()
            if field not in bars.columns[2:-2]:
                raise not_found("field", field, bars.columns[2:-2], "Give one that the contracts' bars have.")
            sides.append(bars[["time", "contract", field]].set_axis(["time", side, f"{side}_{field}"], axis=1))
        front, later = f"front_{field}", f"next_{field}"
        pairs = sides[0].merge(sides[1], on="time", how="left")[["time", "front", "next", front, later]]
        pairs = pairs.assign(spread=pairs[later] - pairs[front])
        pairs.attrs["ref"] = self._viewpoint.ref
        return pairs

    def __repr__(self) -> str:
        return f"<pit continuous {self.name} by {self.rules.roll} as of {self._viewpoint.ref}>"


def made(viewpoint: Viewpoint, item: Any) -> Made | None:
    if isinstance(item, ContinuousQuery):
        label, rules = item.name, item.rules
    elif isinstance(item, str) and item in viewpoint.knowledge.declarations.continuous:
        label, rules = item, named_rules(viewpoint, item, {})
    else:
        return None
    series = continuous(viewpoint, rules)
    return Made(label, series.root, series)


def choose(viewpoint: Viewpoint, symbols: Any) -> Chosen:
    """`Viewpoint.choose` for bars, of which some may be continuous series. A defined name beats a ticker."""
    return choose_among(viewpoint, symbols, partial(made, viewpoint), bool(viewpoint.knowledge.declarations.continuous))


def choose_among(viewpoint: Viewpoint, symbols: Any, make: Callable[[Any], Made | None], any_defined: bool) -> Chosen:
    """As with tickers, what is asked for twice counts once."""
    items = as_list(symbols)
    may_be_made = any_defined or any(issubclass(kind, results.Query) for kind in set(map(type, items)))
    found = list(map(make, items)) if may_be_made else []
    if not any(found):
        return viewpoint.choose(items if isinstance(symbols, Iterable) else symbols)
    by_label: dict[str, Made] = {}
    for item, each in zip(items, found, strict=True):
        if each is None:
            stored = viewpoint.choose([item])
            each = Made(stored.labels[0], int(stored.instruments[0]), None)
        if by_label.setdefault(each.label, each) != each:
            raise InputError(f"Two of these series would be called {each.label}. Give a continuous one label=.")
    instruments = np.array([each.instrument for each in by_label.values()], np.int64)
    series = {at: each.series for at, each in enumerate(by_label.values()) if each.series is not None}
    return Chosen(instruments, as_labels(list(by_label)), made=series)
