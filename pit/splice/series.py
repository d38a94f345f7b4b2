"""A history and its tail as one series of bars, anchored at the view's time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, Columns
from pit.bars.events import Mode, find_events
from pit.bars.held import HeldStock
from pit.bars.index import Index
from pit.bars.reading import joined, read_rows
from pit.bars.selection import Group, Request, select
from pit.bars.window import Window
from pit.errors import InputError, NotFoundError, warn
from pit.futures.splice import holds_of
from pit.reference.calendars import Calendar
from pit.reference.viewpoint import Viewpoint
from pit.splice.joining import JOINED, WAITING, Join, joins
from pit.splice.legs import PRICES
from pit.splice.rules import Rules, chosen_of, instruments_of
from pit.splice.shaping import as_long, as_traded, coarser, levels_of
from pit.times import DAWN, DAY, FOREVER

NO_INSTRUMENT = 0  # its place in a query: nobody's actions apply to it again


class Origin(NamedTuple):
    """The arguments with which to trace a stored bar."""

    symbol: str | int
    time: str
    source: str
    interval: str


@dataclass(frozen=True)
class Spliced:
    """What a query of bars holds in place of an instrument."""

    name: str
    rules: Rules

    @property
    def columns(self) -> tuple[str, ...]:
        return (*(["contract"] if self.rules.history.continuous else []), "part", "source")

    def join(self, viewpoint: Viewpoint, request: Request) -> Join:
        return joins(viewpoint, request, [self.rules])[0]

    def group(self, viewpoint: Viewpoint, request: Request) -> Group | None:
        if request.mode == "delivered":
            raise InputError(f"{self.name} is spliced, so nobody delivered it. Read its history or its tail instead.")
        fine = self._is_fine(request.interval)
        join = self.join(viewpoint, request)
        history, broker = join.history, join.broker
        if history is None or (fine and broker is None):
            return None
        if not request.quiet:
            state, detail = join.at(viewpoint.cutoff)
            if state not in (JOINED, WAITING):
                warn(f"The splice {self.name} is {state}. {detail}")
        rows = as_traded(history, join, viewpoint.cutoff) if request.mode == "none" else join.rows
        if fine and broker is not None:
            bars = as_long(rows, PRICES, {"close": 1})
            stock = HeldStock(broker.stock, PRICES, bars, self._origins(DAWN, DAWN, None), None)
            calendar = broker.calendar if broker.calendar.name else history.calendar
        else:
            stock, calendar = self._whole(viewpoint, request, coarser(history, rows, self.rules, viewpoint))
        stock.holds = holds_of(NO_INSTRUMENT, ((each.stock, each.instrument) for each in (history, broker) if each))
        stock.uncovered[NO_INSTRUMENT] = history.stock.uncovered[history.instrument]
        return Group(stock, calendar, NO_INTS)

    def _is_fine(self, interval: str | None) -> bool:
        """Whether the tail is wanted alone, in the broker's shorter bars."""
        history, tail = self.rules.history.interval, self.rules.tail.interval
        name = history if interval is None else times.interval_name(interval)
        if name not in (history, tail):
            raise NotFoundError(f"{self.name} has bars of {history}, and its tail of {tail}, but none of {name}.")
        return name != history

    def _whole(self, viewpoint: Viewpoint, request: Request, tail: Columns) -> tuple[HeldStock, Calendar]:
        leg = self.rules.history
        chosen = chosen_of(viewpoint, [leg])
        selection = select(viewpoint, chosen, replace(request, source=leg.source, interval=leg.interval, quiet=True))
        stock, calendar, _ = selection.groups[0]
        fields = selection.fields
        window = Window(stock, calendar, chosen.instruments, viewpoint.cutoff)
        levels = levels_of(window)
        window = window.between(request.earliest, FOREVER).tail(request.count)
        held = stock if isinstance(stock, HeldStock) else None
        mode = cast(Mode, "delivered" if held else request.mode)  # as it was made
        history = read_rows(window, fields, mode, find_events(window, mode))
        start = int(tail["time"][0]) if len(tail["time"]) else FOREVER
        origins = self._origins(start, int(calendar.days(tail["time"][:1], leg.length).min(initial=FOREVER)), held)
        bars = joined([history, as_long(tail, fields, levels)], len(fields))
        return HeldStock(stock, fields, bars, origins, held.fault if held else None), calendar

    def _origins(self, start: int, first_day: int, history: HeldStock | None) -> Callable[[Array, int], Columns]:
        """A longer bar is of the part that it ends in."""

        def origins(labels: Array, length: int) -> Columns:
            rules = self.rules
            late = labels >= first_day if length == DAY else labels + (length - rules.history.length) >= start
            found = {} if history is None else history.origins(labels, length)
            found = {name: np.where(late, np.array(None), values) for name, values in found.items()}
            sources = np.where(late, rules.tail.source, rules.history.source)
            return found | {"part": np.where(late, "tail", "history"), "source": sources}

        return origins

    def origin(self, viewpoint: Viewpoint, index: Index, written: tuple[int, bool], interval: str | None) -> Origin:
        """The stored bar that gave its close to the bar with a label, given with whether that is a date."""
        label, is_date = written
        join = self.join(viewpoint, Request(index, None, None, quiet=True))
        leg = self.rules.history
        only_tail_has_times = leg.length == DAY and self.rules.tail.length < DAY
        fine = self._is_fine(interval) or (only_tail_has_times and not is_date and not interval)
        if join.history is not None and (fine or label > (join.handoff or DAWN)):
            rows = join.rows if fine else coarser(join.history, join.rows, self.rules, viewpoint)
            at = np.flatnonzero(rows["time"] == label)
            if not len(at):
                shown = times.show_day(label) if is_date else times.show(label)
                raise NotFoundError(f"{self.name} has no bar at {shown}. {join.detail}")
            leg, label = self.rules.tail, int(rows.get("closing", rows["time"])[at[0]])
        chosen, daily = chosen_of(viewpoint, [leg]), leg.length == DAY
        symbol = chosen.made[0].contract_at(viewpoint, (label, daily)) if chosen.made else int(chosen.instruments[0])
        return Origin(symbol, times.show_label(label, leg.length), leg.source, leg.interval)

    def instruments(self, viewpoint: Viewpoint) -> Array:
        legs = (chosen_of(viewpoint, [each]) for each in (self.rules.history, self.rules.tail))
        return np.concatenate([instruments_of(viewpoint, each) for each in legs])
