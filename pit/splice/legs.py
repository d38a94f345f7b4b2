"""The bars on both sides of the handoff, read for many splices at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, Columns, take
from pit.bars.events import Mode, find_events
from pit.bars.reading import read_rows
from pit.bars.selection import Group, Request, select
from pit.bars.stock import Stock
from pit.bars.window import Window
from pit.reference.calendars import Calendar
from pit.reference.viewpoint import Viewpoint
from pit.splice.rules import Leg, Rules, Side, chosen_of
from pit.times import DAWN, DAY, FOREVER

PRICES = ("open", "high", "low", "close")
NO_ROWS: Columns = {"time": NO_INTS, "known": NO_INTS} | dict.fromkeys(PRICES, np.empty(0))
_OVERLAP = 6  # history bars, among which the two sides must share a close
_UNITS: Mode = "splits"  # so that each side is in the shares of the view's time, and cash moves both alike


class Bars(NamedTuple):
    """One side of one splice."""

    stock: Stock
    calendar: Calendar
    instrument: int
    rows: Columns  # time, known and prices; for a history, also when each `closed`

    def splits(self, after: int, through: int) -> dict[int, float]:
        """By ex-date."""
        splits = self.stock.book.splits
        if not len(splits.keys):
            return {}
        low, high = splits.instrument.searchsorted([self.instrument, self.instrument + 1]).tolist()
        pairs = zip(splits.ex_date[low:high].tolist(), splits.ratio[low:high].tolist(), strict=True)
        found = {day: ratio for day, ratio in pairs if after < day <= through}
        return found if found and not self.stock.without_actions(np.array([self.instrument]))[0] else {}


def histories(viewpoint: Viewpoint, request: Request, splices: Sequence[Rules]) -> list[Bars | None]:
    """The last few bars of each. Those of a continuous series are of one contract."""
    found: list[Bars | None] = [None] * len(splices)
    legs = [each.history for each in splices]
    for places, group, window, series in _windows(viewpoint, replace(request, earliest=DAWN, count=_OVERLAP), legs):
        window = window.tail(_OVERLAP)
        if series is not None and window.high[0]:
            starts = series.starts(viewpoint, group.calendar, group.stock.length)
            at = int(starts.searchsorted(read_rows(window, (), "delivered", None).time[-1], "right"))
            window = window.between(int(starts[at - 1]), FOREVER)
        for place, bars in zip(places, _closes(group, window), strict=True):
            found[place] = bars if len(bars.rows["time"]) else None
    return found


def closes_of(
    viewpoint: Viewpoint, request: Request, history: Leg, contracts: list[int], first: int, last: int
) -> list[Bars | None]:
    """The bars of some of a history's contracts that have a positive close, between two labels."""
    found: list[Bars | None] = [None] * len(contracts)
    legs = [history.model_copy(update={"handle": (each, None), "continuous": None}) for each in contracts]
    for places, group, window, _ in _windows(viewpoint, request, legs):
        for place, bars in zip(places, _closes(group, window.between(first, last)), strict=True):
            found[place] = bars._replace(rows=take(bars.rows, bars.rows["close"] > 0))
    return found


def _closes(group: Group, window: Window) -> Iterator[Bars]:
    fields = group.stock.closing_fields
    long = read_rows(window, fields, _UNITS, find_events(window, _UNITS))
    close = group.stock.closing_prices(dict(zip(fields, long.values, strict=True)).__getitem__, len(long.time))
    closed = group.calendar.closes(long.time, group.stock.length)
    return _each(group, window, long.owner, {"time": long.time, "known": long.known, "close": close, "closed": closed})


def tails(
    viewpoint: Viewpoint,
    request: Request,
    splices: Sequence[Rules],
    starts: Array,
    parts: Sequence[str],
    last: int = FOREVER,
) -> list[Bars | None]:
    """Each broker's bars that have a price, from its own label up to the last."""
    found: list[Bars | None] = [None] * len(splices)
    request = replace(request, earliest=int(starts.min(initial=FOREVER)), count=FOREVER)
    for side in {each.side for each in splices}:
        own = np.flatnonzero([each.side == side for each in splices])
        for places, group, window, _ in _windows(viewpoint, request, [splices[at].tail for at in own.tolist()]):
            window = window.between(starts[own[places]], last)
            events, fields = find_events(window, _UNITS), _fields(group.stock, side, parts)
            long = read_rows(window, fields, _UNITS, events)
            columns = dict(zip(fields, long.values, strict=True))
            rows = {"time": long.time, "known": long.known}
            rows |= {part: _price(columns, group.stock, side, part, len(long.time)) for part in parts}
            priced = rows["close"] > 0
            if not priced.all():
                long, rows = long.take(priced), take(rows, priced)
            for place, bars in zip(own[places].tolist(), _each(group, window, long.owner, rows), strict=True):
                found[place] = bars
    return found


def _windows(viewpoint: Viewpoint, request: Request, legs: list[Leg]) -> Iterator[tuple[list[int], Group, Window, Any]]:
    """Legs that can be read together: their places, and the continuous series if it is one."""
    feeds = defaultdict(list)
    for at, leg in enumerate(legs):
        feeds[leg.source, leg.interval].append(at)
    for (source, interval), places in feeds.items():
        chosen = chosen_of(viewpoint, [legs[at] for at in places])
        for group in select(viewpoint, chosen, replace(request, source=source, interval=interval, mode=_UNITS)).groups:
            window = Window(group.stock, group.calendar, chosen.instruments[group.members], viewpoint.cutoff)
            yield [places[at] for at in group.members], group, window, chosen.made.get(int(group.members[0]))


def _each(group: Group, window: Window, owner: Array, rows: Columns) -> Iterator[Bars]:
    bounds = owner.searchsorted(np.arange(len(window.instruments) + 1)).tolist()
    for instrument, low, high in zip(window.instruments.tolist(), bounds, bounds[1:], strict=False):
        yield Bars(group.stock, group.calendar, instrument, take(rows, slice(low, high)))


def _choices(stock: Stock, side: Side, part: str) -> list[tuple[str, ...]]:
    """The fields whose mean can stand for one of a bar's prices, best first."""
    choices: list[tuple[str, ...]]
    if side != "mid":
        choices = [(f"{side}_{part}",), *([(side,)] if part == "close" else [])]
    else:
        choices = [(f"mid_{part}",), (f"bid_{part}", f"ask_{part}"), (part,), (f"bid_{part}",), (f"ask_{part}",)]
        if part == "close":
            choices[2:2] = [("bid", "ask")]
            choices += [(name,) for name in stock.closing_fields]
    return [each for each in dict.fromkeys(choices) if set(each) <= set(stock.fields)]


def _fields(stock: Stock, side: Side, parts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for each in _choices(stock, side, part) for name in each))


def _price(columns: Columns, stock: Stock, side: Side, part: str, count: int) -> Array:
    prices = np.full(count, np.nan)
    for names in _choices(stock, side, part):
        if (absent := np.isnan(prices)).any():
            one, other = columns[names[0]], columns[names[-1]]
            np.copyto(prices, one / 2 + other / 2, where=absent & (one > 0) & (other > 0))
    return prices


def closing_span(rules: Rules, labels: Array, closed: Array) -> tuple[Array, Array]:
    """For bars of the history's length: the labels, from one up to another, that a broker's closing bar may have."""
    if rules.tail.length == DAY:
        return labels, labels + DAY
    low = closed - int(rules.close_within_minutes * times.MINUTE) - rules.tail.length
    return (low if rules.history.length == DAY else np.maximum(low, labels)), closed


def shared_closes(closes: Array, broker_labels: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Given their closing spans: the history's closes at which the broker has a price, and the broker's bar at each."""
    closing = broker_labels.searchsorted(high) - 1
    shared = np.flatnonzero((closing >= broker_labels.searchsorted(low)) & (closes > 0))
    return shared, closing[shared]
