"""Asking for a spliced series."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pit import results
from pit.bars.index import Index
from pit.bars.selection import Request
from pit.errors import not_found
from pit.futures import query as futures
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.splice.rules import Rules, defined, rules_of
from pit.splice.series import NO_INSTRUMENT, Spliced
from pit.times import DAY


def named_rules(viewpoint: Viewpoint, name: str, arguments: Mapping[str, Any]) -> Rules:
    """Of a splice that was defined, with any arguments in place of its own; or of a new one."""
    names = viewpoint.knowledge.declarations.splices
    if name not in names and not {"history", "tail"} & arguments.keys():
        raise not_found("splice", name, names, "Give history= and tail=, or define it with `pit define splice`.")
    return rules_of(viewpoint, arguments, defined(viewpoint, name) if name in names else None)


@dataclass(frozen=True)
class SpliceQuery(results.Query):
    """Pass it to `bars` in place of a symbol. By itself it is one row, which says how the join stands."""

    _viewpoint: Viewpoint
    _index: Index
    name: str
    rules: Rules

    def to_arrow(self) -> pa.Table:
        rules, cutoff = self.rules, self._viewpoint.cutoff
        join = Spliced(self.name, rules).join(self._viewpoint, Request(self._index, None, None))
        state, detail = join.at(cutoff)
        served = len(join.rows["time"])
        history, tail = ("day" if leg.length == DAY else "moment" for leg in (rules.history, rules.tail))
        columns = {
            "symbol": ("text", self.name),
            "state": ("text", state),
            "handoff": (history, join.handoff),
            "ratio": ("float", join.ratio),
            "first_return": ("float", join.first_return),
            "refusals": ("int", join.refusals),
            "tail_bars": ("int", served),
            "last": (tail, join.last if served else None),
            "price": ("float", join.rows["close"][-1] if served else None),
            "age_hours": ("float", join.hours_old(cutoff)),
            "history": ("text", str(rules.history)),
            "tail": ("text", str(rules.tail)),
            "detail": ("text", detail),
        }
        typed = {name: results.typed(form, [value]) for name, (form, value) in columns.items()}
        return results.to_table(typed, self._viewpoint.ref)

    def __repr__(self) -> str:
        return f"<pit splice {self.name}: {self.rules.history}, then {self.rules.tail}, as of {self._viewpoint.ref}>"


def choose(viewpoint: Viewpoint, symbols: Any) -> Chosen:
    """`Viewpoint.choose` for bars, of which some may be continuous or spliced. A defined name beats a ticker."""
    names = viewpoint.knowledge.declarations.splices

    def make(item: Any) -> futures.Made | None:
        if isinstance(item, SpliceQuery):
            return futures.Made(item.name, NO_INSTRUMENT, Spliced(item.name, item.rules))
        if isinstance(item, str) and item in names:
            return futures.Made(item, NO_INSTRUMENT, Spliced(item, defined(viewpoint, item)))
        return futures.made(viewpoint, item)

    declared = bool(names or viewpoint.knowledge.declarations.continuous)
    return futures.choose_among(viewpoint, symbols, make, declared)
