"""The tiers of spliced series: the exchange's bars, and the broker's that carry them on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pit.bars.held import HeldStock
from pit.bars.selection import Request
from pit.health.apart import apart
from pit.health.datasets import Case, Datasets, Measured
from pit.health.measures import AMBER, BLEND, CLOSED, GREEN, HISTORY, RED, Measure, Tier, rising, unknown
from pit.health.thresholds import Thresholds
from pit.reference.deliveries import FeedName
from pit.reference.viewpoint import Viewpoint
from pit.splice import joining
from pit.splice.joining import Join, joins
from pit.splice.legs import Bars
from pit.splice.rules import Rules
from pit.times import FOREVER

Dataset = tuple[FeedName, int]  # a feed and an instrument
_HANDOFFS = {joining.REFUSED: AMBER, joining.ROLLING: AMBER, joining.STALE: RED, joining.UNANCHORED: RED}


class Blend(NamedTuple):
    symbol: str
    source: str
    tiers: list[Tier]
    history: Dataset | None = None
    tail: Dataset | None = None


def blends(
    viewpoint: Viewpoint,
    request: Request,
    splices: Mapping[str, Rules],
    feeds: Mapping[FeedName, Datasets],
    limits: Thresholds,
) -> list[Blend]:
    joined = apart(lambda part: joins(viewpoint, request, part, ["close"]), list(splices.values()))
    sound = {name: each for name, each in zip(splices, joined, strict=True) if isinstance(each, Join)}
    histories = _measured(viewpoint, feeds, sound, HISTORY)
    tails = _measured(viewpoint, feeds, sound, BLEND)
    nothing = None, Measured(None, [])
    found = []
    for (name, rules), join in zip(splices.items(), joined, strict=True):
        source = "+".join(dict.fromkeys((rules.history.source, rules.tail.source)))
        history, past = histories.get(name, nothing)
        tail, live = tails.get(name, nothing)
        tiers = [Tier(name, source, rules.history.interval, HISTORY, past.open, past.measures)] if past.measures else []
        measures = _of_blend(rules, join, past, live, limits)
        tiers.append(Tier(name, source, rules.tail.interval, BLEND, live.open and not past.ended, measures))
        found.append(Blend(name, source, tiers, history, tail))
    return found


def _of_blend(rules: Rules, join: Join | str, past: Measured, live: Measured, limits: Thresholds) -> list[Measure]:
    if isinstance(join, str):
        return [unknown("read", None, join)]
    if past.ended or live.ended:
        return past.measures if past.ended else live.measures
    arrivals = live.measures or [unknown("age", "hours", f"{rules.tail} has no bars to join.")]
    return [*arrivals, _handoff(join), _stray(join, live.open, limits), _tracking(join, limits)]


def _measured(
    viewpoint: Viewpoint, feeds: Mapping[FeedName, Datasets], joined: Mapping[str, Join], tier: str
) -> dict[str, tuple[Dataset, Measured]]:
    cases: dict[FeedName, dict[str, Case]] = defaultdict(dict)
    for name, join in joined.items():
        history = join.history
        bars = history if tier == HISTORY else join.broker
        if history is not None and bars is not None:
            case = Case(_stored(viewpoint, bars), bars.calendar, can_end=not isinstance(bars.stock, HeldStock))
            if tier == BLEND:
                calendar = bars.calendar if bars.calendar.name else history.calendar
                case = case._replace(calendar=calendar, since=join.start, served=join.last)
            cases[bars.stock.feed.name][name] = case
    return {
        name: ((feed, case.instrument), measured)
        for feed, own in cases.items()
        for (name, case), measured in zip(own.items(), feeds[feed].measure(list(own.values()), tier), strict=True)
    }


def _stored(viewpoint: Viewpoint, bars: Bars) -> int:
    """For a continuous series, the contract of its last bar."""
    if not isinstance(bars.stock, HeldStock):
        return bars.instrument
    last: Sequence[int] = bars.rows["time"][-1:].tolist() or [FOREVER]
    (contract,) = bars.stock.origins(np.array(last), bars.stock.length)["contract"]
    return viewpoint.knowledge.lookup.holder(contract, viewpoint.cutoff)


def _handoff(join: Join) -> Measure:
    in_a_row = 0 if len(join.rows["time"]) else join.refusals
    return Measure("handoff", in_a_row, "refusals", _HANDOFFS.get(join.state, GREEN), join.detail)


def _stray(join: Join, is_open: bool | None, limits: Thresholds) -> Measure:
    """The largest return of one bar after the handoff, whether it was served or refused."""
    if join.first_return is None:
        nothing = unknown("stray", "return", "The broker has no return after the handoff.")
        return nothing._replace(status=CLOSED) if is_open is False else nothing
    close = join.rows["close"]
    moves = np.abs(close[1:] / close[:-1] - 1)
    most = max(abs(join.first_return), float(moves.max(initial=0)))
    detail = f"The broker's largest return after the handoff is {most:.2%}."
    return Measure("stray", most, "return", rising(most, limits.stray_amber, limits.stray_red), detail)


def _tracking(join: Join, limits: Thresholds) -> Measure:
    """The history's last bars were the tail's until it caught up, so they show how good a stand-in the broker is."""
    if (most := join.tracking) is None:
        return unknown("tracking", "return", "The two sides share fewer than two of the history's last closes.")
    detail = f"Over the history's last bars, the broker's returns differed from it by up to {most:.2%}."
    return Measure("tracking", most, "return", rising(most, limits.tracking_amber, limits.tracking_red), detail)
