"""What a spliced series is made of, and when a broker's bars are believed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from pydantic import Field

from pit import times
from pit.arrays import Array
from pit.bars.selection import named_feeds
from pit.errors import AmbiguousError, InputError, NotFoundError, some
from pit.futures import rules as futures
from pit.futures.query import ContinuousQuery, choose, continuous
from pit.reference.deliveries import FeedName
from pit.reference.settings import Settings
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import as_labels
from pit.times import FOREVER

Side = Literal["mid", "bid", "ask"]


class SpliceArguments(TypedDict, total=False):
    history: str | int | ContinuousQuery
    history_source: str | None
    history_interval: str | None
    tail: str | int | ContinuousQuery
    tail_source: str | None
    tail_interval: str | None
    side: Side
    max_first_return: float
    max_refusals: int
    stale_hours: float
    close_within_minutes: float


class Leg(Settings):
    """Its source and interval are settled when it is named, so that later loads cannot make it ambiguous."""

    symbol: str
    source: str
    interval: str
    handle: tuple[int, int | None] | None = None  # see `Viewpoint.handle`
    continuous: futures.Rules | None = None

    @property
    def length(self) -> int:
        return times.interval_length(self.interval)

    def __str__(self) -> str:
        return f"{self.symbol} from {self.source}"


class Rules(Settings):
    page = "docs/splice.md"

    history: Leg
    tail: Leg
    side: Side = "mid"  # of a broker's quotes
    max_first_return: Annotated[float, Field(gt=0)] = 0.05
    max_refusals: Annotated[int, Field(ge=1, le=1_000_000)] = 6
    stale_hours: Annotated[float, Field(gt=0)] = 18
    close_within_minutes: Annotated[float, Field(ge=0, le=24 * 60)] = 60


def defined(viewpoint: Viewpoint, name: str) -> Rules:
    knowledge = viewpoint.knowledge
    return knowledge.kept(("splice", name), lambda: Rules.model_validate_json(knowledge.declarations.splices[name]))


def rules_of(viewpoint: Viewpoint, arguments: Mapping[str, Any], earlier: Rules | None = None) -> Rules:
    """The arguments take the place of an earlier definition's."""
    given, said = dict(arguments), dict(earlier or {})
    for part in ("history", "tail"):
        symbol, source, interval = (given.pop(part + each, None) for each in ("", "_source", "_interval"))
        if symbol is not None:
            said[part] = _leg(viewpoint, part, symbol, source, interval)
        elif earlier is None or source is not None or interval is not None:
            raise InputError(f"A splice needs {part}=: a symbol or a continuous series. See docs/splice.md.")
    rules = Rules.of(said | given)
    history, tail = rules.history, rules.tail
    if history.length % tail.length:
        raise InputError(
            f"Bars of {history.interval} cannot be made of the tail's, which are of {tail.interval}. Give a tail at "
            "the history's interval, or at one that divides it."
        )
    if history == tail:
        raise InputError(f"The history and the tail are both {tail}. Give tail_source=, or another tail=.")
    fields = viewpoint.knowledge.feed(FeedName("bars", tail.source, tail.interval)).fields
    if rules.side != "mid" and not {rules.side, f"{rules.side}_close"} & set(fields):
        raise InputError(f"side={rules.side!r}, but {tail} has no {rules.side}, only {some(fields)}. Leave side= out.")
    return rules


def chosen_of(viewpoint: Viewpoint, legs: list[Leg]) -> Chosen:
    made = {at: continuous(viewpoint, leg.continuous) for at, leg in enumerate(legs) if leg.continuous}
    meant = viewpoint.knowledge.identity.meant
    instruments = [meant(*leg.handle) if leg.handle else made[at].root for at, leg in enumerate(legs)]
    return Chosen(np.array(instruments, np.int64), as_labels([leg.symbol for leg in legs]), made=made)


def instruments_of(viewpoint: Viewpoint, chosen: Chosen) -> Array:
    """Of one leg: its instrument, or the contracts that it has held."""
    return chosen.made[0].instruments(viewpoint) if chosen.made else chosen.instruments


def _leg(viewpoint: Viewpoint, part: str, symbol: Any, source: str | None, interval: str | None) -> Leg:
    knowledge = viewpoint.knowledge
    if not isinstance(symbol, str | int | ContinuousQuery) or str(symbol) in knowledge.declarations.splices:
        raise InputError(f"{part}={symbol!r:.80} is not one symbol, id or continuous series. Splices do not nest.")
    chosen = choose(viewpoint, [symbol])
    instruments, label = instruments_of(viewpoint, chosen), chosen.labels[0]
    feeds = named_feeds(knowledge.feeds("bars"), source, interval)
    feeds = [feed for feed in feeds if (feed["first_known"][instruments] < FOREVER).any()]
    if not feeds:
        raise NotFoundError(f"The {part}, {label}, has no such bars. Load some first; `pit datasets` lists them.")
    if len(feeds) > 1:
        raise AmbiguousError(
            f"The {part}, {label}, has several datasets ({some(' '.join(each.name[1:]) for each in feeds)}). "
            f"Choose one with {part}_source= or {part}_interval=."
        )
    leg = Leg(symbol=label, source=feeds[0].name.source, interval=feeds[0].name.feed)
    if chosen.made:
        return leg.model_copy(update={"continuous": chosen.made[0].rules})
    # The symbol as of its last delivery, so that symbol history loaded later ties it as it ties those bars.
    instrument = int(instruments[0])
    delivered = replace(viewpoint, cutoff=int(feeds[0]["last_known"][instrument]))
    same = isinstance(symbol, str) and knowledge.lookup.holder(symbol, delivered.cutoff) == instrument
    return leg.model_copy(update={"handle": delivered.handle(label) if same else (instrument, None)})
