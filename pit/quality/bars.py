"""Many series end to end, as traded and clean, with the measures that several checks share."""

from functools import cached_property

import numpy as np

from pit.arrays import Array, Columns, ranges, run_starts, take
from pit.bars import adjust, layout
from pit.bars.fields import closing_fields, unit_of
from pit.bars.window import Window
from pit.quality.scope import Scope
from pit.reference.resolve import day_key
from pit.times import DAY, FOREVER, NO_TIME

RECENT = 20  # bars in a trailing mean
_LARGEST_MOVE = 200  # a vendor's stand-in for "no price" can be the largest float, and a move to it infinite
_CORE = ("open", "high", "low", "close", "bid", "ask", "settle")


class Bars:
    """Some rows of datasets that share a feed and a calendar. Its arrays are by row, unless they say otherwise.

    Nothing is refused here: a series that no ordinary read would serve can still be judged.
    """

    def __init__(self, scope: Scope, window: Window) -> None:
        self.scope, self.window, self.calendar, self.length = scope, window, window.calendar, scope.stock.length
        self.instruments = window.instruments  # by series
        self._cut = cut = window.rows()
        time, known = cut.read([layout.TIME, layout.KNOWN])
        self._shown: Array | slice = known != NO_TIME if len(window.hidden()) else slice(None)
        self.time, self.known, self.owner = time[self._shown], known[self._shown], cut.owners()[self._shown]
        values = adjust.as_traded(cut, scope.stock.fields)[:, self._shown]
        self.fields: Columns = dict(zip(scope.stock.fields, values, strict=True))
        self.starts = self.owner.searchsorted(np.arange(len(self.instruments) + 1))  # by series, and then the end

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, field: str) -> Array:
        """NaN where a bar, or the whole feed, lacks it."""
        return self.fields[field] if field in self.fields else np.full(len(self), np.nan)

    def each(self, by_instrument: Array) -> Array:
        return by_instrument[self.instruments].repeat(np.diff(self.starts))

    def flagged(self, flags: int) -> Array:
        return np.repeat(self.window.entries.flags & flags != 0, np.diff(self.starts))

    def detail(self, name: str, otherwise: float) -> Array:
        """One of the index's: what a delivered price was multiplied by, its doubt, or its level."""
        window, cut = self.window, self._cut
        values = window.entries.details_at(cut.owners(), ranges(cut.start, cut.count), name, otherwise)
        return values[self._shown]

    def among_any(self, masks: list[Array]) -> Array:
        found: Array = np.logical_or.reduce([np.zeros(len(self), bool), *masks])
        return found

    @cached_property
    def first(self) -> Array:
        first = np.zeros(len(self) + 1, bool)
        first[self.starts] = True
        return first[:-1]

    def before(self, values: Array) -> Array:
        """Each row's predecessor's value. A series' first row has its own."""
        earlier = np.concatenate([values[:1], values[:-1]])
        firsts = self.starts[self.starts < len(self)]
        earlier[firsts] = values[firsts]
        return earlier

    def trailing(self, values: Array) -> Array:
        """The mean of the RECENT values before each, or of as many as its series has; NaN counts as 0."""
        sums = np.concatenate([np.zeros(RECENT + 1), np.fmax(values, 0).cumsum()])
        means: Array = (sums[RECENT:-1] - sums[: -RECENT - 1]) / RECENT
        counts = np.minimum(np.diff(self.starts), RECENT)
        early, start = ranges(self.starts[:-1], counts), self.starts[:-1].repeat(counts)
        means[early] = (sums[early + RECENT] - sums[start + RECENT]) / np.maximum(early - start, 1)
        return means

    @cached_property
    def day(self) -> Array:
        return self.calendar.days(self.time, self.length)

    @cached_property
    def session(self) -> Array:
        """How many sessions the calendar has had, up to and including each bar's day."""
        counts = (self.calendar.per_day["open"] != NO_TIME).cumsum()
        return np.asarray(counts.take((self.day - self.calendar.first_day) // DAY, mode="clip"))

    @cached_property
    def price_fields(self) -> list[str]:
        """Those that every traded bar should have."""
        return [name for name in self.fields if unit_of(name) == "price" and name.split("_")[-1] in _CORE]

    @cached_property
    def untraded(self) -> Array:
        untraded: Array = self["volume"] == 0
        return untraded

    @cached_property
    def idle(self) -> Array:
        """A contract's day without trades, when only its settlement means anything."""
        idle: Array = self.each(self.scope.is_future) & self.untraded
        return idle

    @cached_property
    def price(self) -> Array:
        """One price for each bar: its settlement or its close. NaN unless it is positive."""
        names = sorted(closing_fields(list(self.fields)), key=lambda name: name != "settle")
        price = np.full(len(self), np.nan)
        for name in reversed(names):
            np.copyto(price, self.fields[name], where=self.fields[name] > 0)
        return price

    @cached_property
    def previous(self) -> Array:
        """The last row before each that has a price; failing that, its series' first."""
        unpriced = np.isnan(self.price)
        return self.before(run_starts(self.first | ~unpriced) if unpriced.any() else np.arange(len(self)))

    @cached_property
    def events(self) -> Columns:
        """Each ex-date's `owner`, `event` in the book, `ex_date`, `ratio` and `cash`, and the `row` of the first price
        from then on. That is -1 unless there is a price before it too, and then `paid` is the cash over that price."""
        stock, instruments = self.scope.stock, self.instruments
        book = stock.book
        counts = np.diff(book.first_event)[instruments] * ~stock.without_actions(instruments)
        event, owner = ranges(book.first_event[instruments], counts), np.arange(len(counts)).repeat(counts)
        cash = book.cash(event, FOREVER - 1, stock.currencies[instruments[owner]])
        ex_date, row, paid = book.ex_date[event], np.full(len(event), -1), np.zeros(len(event))
        if len(event) and len(priced := np.flatnonzero(~np.isnan(self.price))):
            rows = slice(None) if len(priced) == len(self) else priced
            place = day_key(self.owner[rows], self.day[rows]).searchsorted(day_key(owner, ex_date))
            before, after = (priced.take(at, mode="clip") for at in (place - 1, place))
            inside = (before < after) & (self.owner[before] == owner) & (self.owner[after] == owner)
            row[inside], paid[inside] = after[inside], (cash / self.price[before])[inside]
        columns = {"owner": owner, "event": event, "ex_date": ex_date, "ratio": book.ratio[event]}
        return columns | {"cash": cash, "row": row, "paid": paid}

    @cached_property
    def shares(self) -> Array:
        """The ratio of the splits between each bar and the one before."""
        shares, events = np.ones(len(self)), take(self.events, self.events["row"] >= 0)
        np.multiply.at(shares, events["row"], events["ratio"])
        return shares

    @cached_property
    def move(self) -> Array:
        """The log return since the previous price, allowing for splits, and for cash as far as the price did fall."""
        move: Array = np.log(self.price * self.shares / self.price[self.previous])
        move.clip(-_LARGEST_MOVE, _LARGEST_MOVE, out=move)
        events = take(self.events, (self.events["paid"] > 0) & (self.events["paid"] < 1))
        without = move[events["row"]]
        with_cash = without - np.log1p(-events["paid"])
        move[events["row"]] = np.where(np.abs(with_cash) < np.abs(without), with_cash, without)
        return move

    @cached_property
    def jumped(self) -> Array:
        """Moves that stand out from those just before, or would in any series."""
        size = np.abs(self.move)
        jumped: Array = size > np.clip(6 * self.trailing(size), 0.01, 0.15)
        return jumped

    @cached_property
    def highest(self) -> Array:
        highest: Array = np.fmax.reduce([self.price, *(self[name] for name in ("open", "high", "low"))])
        return highest

    @cached_property
    def lowest(self) -> Array:
        """Of the positive prices."""
        lowest = self.price.copy()
        for values in (self[name] for name in ("open", "high", "low")):
            np.fmin(lowest, values, out=lowest, where=values > 0)
        return lowest

    @cached_property
    def revised(self) -> Array:
        """Bars that may have had another value."""
        entries, cut, patches = self.window.entries, self._cut, self.window.patches()
        revised: Array = np.repeat(entries.records[layout.PREVIOUS] != 0, cut.count)
        series = entries.patch_series[patches]
        revised[(cut.count.cumsum() - cut.count - cut.start)[series] + entries.patch_position[patches]] = True
        return revised[self._shown]
