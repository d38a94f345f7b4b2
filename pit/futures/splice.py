"""One series from many contracts' bars, anchored at the view's time: its last contract is as traded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pit import times
from pit.arrays import NO_INTS, Array, Columns
from pit.bars.fields import unit_of
from pit.bars.held import HeldStock
from pit.bars.reading import Long, Reading
from pit.bars.selection import Group, Request, Selection, select
from pit.bars.stock import Stock
from pit.errors import LevelError, NotFoundError, not_found
from pit.futures.rules import Rules
from pit.futures.schedule import Contract, Tenure, schedule
from pit.reference.calendars import Calendar
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.results import as_labels
from pit.times import DAWN, DAY, FOREVER

_OVERLAP = 7 * DAY  # how far from a roll its gap may be measured


class _Gap(NamedTuple):
    """A roll's two tenures, and their prices at one bar."""

    old: int
    new: int
    before: float
    after: float


@dataclass(frozen=True)
class Continuous:
    """What a query of bars holds in place of an instrument."""

    root: int
    rules: Rules
    columns = ("contract",)  # that say where each bar came from

    def group(self, viewpoint: Viewpoint, request: Request) -> Group | None:
        tenures = [each for each in schedule(viewpoint, self.root, self.rules) if each.start <= viewpoint.cutoff + DAY]
        held = list(map(self._held, tenures))
        chosen = Chosen(
            np.array([each.instrument for each in held], np.int64), as_labels([each.symbol for each in held])
        )
        selection = select(viewpoint, chosen, request)
        if not selection.groups:
            return None
        if self.rules.price is not None and self.rules.price not in selection.fields:
            raise not_found("field", self.rules.price, selection.fields, "Give another price=.")
        stock, calendar, _ = selection.groups[-1]
        starts = _starts(calendar, selection.length, tenures)
        rows, bounds = _read(viewpoint, selection, chosen, request, starts)
        inside = (rows.time >= starts[rows.owner]) & (rows.time < starts[rows.owner + 1])
        fault: tuple[int, LevelError] | None = None
        columns = dict(zip(selection.fields, rows.values, strict=True))
        if self.rules.splice == "raw" or request.mode not in ("all", "splits"):
            series = rows.take(inside)
        else:
            _blank_untraded(columns)
            series, price = rows.take(inside), self.rules.price
            prices = columns[price] if price else stock.closing_prices(columns.__getitem__, len(inside))
            gaps = list(_gaps(rows, prices, inside, bounds, starts))
            fault = self._join(series, selection.fields, gaps, held, starts)
        days = np.array([each.start for each in tenures], np.int64)

        def origins(labels: Array, length: int) -> Columns:
            """A longer bar is of the contract that it ends in, if it is a day or more."""
            firsts = days if length == DAY else starts[:-1]
            return {"contract": chosen.labels.to_numpy(object)[firsts.searchsorted(labels, "right") - 1]}

        made = HeldStock(stock, selection.fields, series, origins, fault)
        parts = ((each.stock, at) for each in selection.groups for at in chosen.instruments[each.members].tolist())
        made.holds = holds_of(self.root, parts)
        return Group(made, calendar, NO_INTS)

    def contract_at(self, viewpoint: Viewpoint, written: tuple[int, bool]) -> str:
        """Of the bar with a label, given with whether that is a date."""
        label, is_date = written
        tenures = schedule(viewpoint, self.root, self.rules)
        codes = viewpoint.knowledge.stated("calendar", np.array([each.front.instrument for each in tenures], np.int64))
        calendar = viewpoint.knowledge.calendar(int(codes[-1]) if len(codes) else 0)
        begun = int(_starts(calendar, DAY if is_date else 1, tenures).searchsorted(label, "right"))
        if not begun:
            raise NotFoundError(f"No contract of {self.rules.root} is held at {times.show(label)}. See its schedule.")
        return self._held(tenures[begun - 1]).symbol

    def starts(self, viewpoint: Viewpoint, calendar: Calendar, length: int) -> Array:
        """The first label of each contract that has been decided on, and then FOREVER."""
        return _starts(calendar, length, schedule(viewpoint, self.root, self.rules))

    def contracts(self, viewpoint: Viewpoint) -> list[Contract]:
        """The one that begins at each of `starts`."""
        return list(map(self._held, schedule(viewpoint, self.root, self.rules)))

    def instruments(self, viewpoint: Viewpoint) -> Array:
        """The contracts that it has held, in order."""
        begun = (each for each in schedule(viewpoint, self.root, self.rules) if each.start <= viewpoint.cutoff)
        return np.array([each.instrument for each in map(self._held, begun) if each.instrument], np.int64)

    def _held(self, tenure: Tenure) -> Contract:
        return tenure.front if self.rules.position == 1 else tenure.next

    def _join(
        self,
        series: Long,
        fields: tuple[str, ...],
        gaps: list[_Gap],
        held: list[Contract],
        starts: Array,
    ) -> tuple[int, LevelError] | None:
        """Closes the gaps in place, back to one that cannot be closed: then gives its time, and why."""
        ratio, fault = self.rules.splice == "ratio", None
        steps = np.full(len(held), float(ratio))
        for old, new, before, after in reversed(gaps):
            roll = f"The roll from {held[old].symbol} to {held[new].symbol} on {times.show_day(starts[new])}"
            if np.isnan(before):
                problem = "has no bar of both contracts in the week before it, so their gap is unknown. Load those bars"
            elif ratio and min(before, after) <= 0:
                problem = (
                    f"is at {before:g} and {after:g}, and no ratio spans a price that is not positive. "
                    "Give splice='difference'"
                )
            else:
                steps[old] = after / before if ratio else after - before
                continue
            fault = int(starts[new]), LevelError(f"{roll} {problem}, or read only from that day on.")
            break
        levels = (np.multiply if ratio else np.add).accumulate(steps[::-1])[::-1][series.owner]
        for field, values in zip(fields, series.values, strict=True):
            if unit_of(field) == "price" and (ratio or "spread" not in field):
                values[:] = values * levels if ratio else values + levels
        return fault


def holds_of(made: int, parts: Iterable[tuple[Stock, int]]) -> dict[int, Any]:
    """A series is on hold if any instrument that it is made from is."""
    return next(({made: stock.holds[each]} for stock, each in parts if each in stock.holds), {})


def _starts(calendar: Calendar, length: int, tenures: list[Tenure]) -> Array:
    """The first label of each tenure, and then FOREVER. No bar that began before a decision follows it."""
    days, decided = np.array([each[:2] for each in tenures], np.int64).reshape(-1, 2).T
    starts = calendar.labels(days, length)
    return np.append(starts if length == DAY else np.maximum(starts, np.minimum(decided + 1, days)), FOREVER)


def _read(
    viewpoint: Viewpoint, selection: Selection, chosen: Chosen, request: Request, starts: Array
) -> tuple[Long, Array]:
    """Each needed contract's bars around its tenure, and where each one's are among them."""
    reading = Reading(selection, chosen, viewpoint.cutoff, [(DAWN, FOREVER)] * len(selection.groups), None)
    sizes = np.zeros(len(chosen.labels), np.int64)
    for window, (_, _, members) in zip(reading.windows, selection.groups, strict=True):
        own = window.between(starts[members], starts[members + 1] - 1)
        sizes[members] = own.high - own.low
    later = sizes[::-1].cumsum()[::-1] - sizes
    needed = (starts[1:] > request.earliest) & (later <= request.count)
    reading.windows = [
        window.between(starts[members] - _OVERLAP, starts[members + 1] + _OVERLAP).only(needed[members])
        for window, (_, _, members) in zip(reading.windows, selection.groups, strict=True)
    ]
    rows = reading.long(selection.fields, "delivered" if request.mode == "delivered" else "splits")
    return rows, rows.owner.searchsorted(np.arange(len(sizes) + 1))


def _blank_untraded(columns: dict[str, Array]) -> None:
    """Vendors write 0 for the prices of a day without trades. Shifted by a gap, that would pass for a price."""
    untraded = ~(columns["volume"] > 0) if "volume" in columns else True
    for field, values in columns.items():
        if unit_of(field) == "price":
            values[(values == 0) & untraded] = np.nan


def _gaps(rows: Long, prices: Array, inside: Array, bounds: Array, starts: Array) -> Iterator[_Gap]:
    """For each roll that has bars on both sides, when both contracts last traded before it.

    Failing that, on the new contract's first bar; failing that, NaN.
    """
    for old, new in pairwise(np.unique(rows.owner[inside]).tolist()):
        one, other = (np.arange(bounds[at], bounds[at + 1]) for at in (old, new))
        first = rows.time[other[inside[other].argmax()]]
        one, other = (each[~np.isnan(prices[each])] for each in (one, other))
        shared, in_one, in_other = np.intersect1d(rows.time[one], rows.time[other], True, return_indices=True)
        usable = [*np.flatnonzero(shared < starts[new])[-1:], *np.flatnonzero(shared == first)]
        if usable:
            yield _Gap(old, new, prices[one[in_one[usable[0]]]], prices[other[in_other[usable[0]]]])
        else:
            yield _Gap(old, new, np.nan, np.nan)
