"""Corporate actions: every version of each that one source has delivered, in as-traded terms."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from pit.arrays import Array, Columns, firsts, join, take, where
from pit.ledger.kinds import Day, Fact, Kind
from pit.ledger.mirror import Snapshot
from pit.reference import labels
from pit.reference.assertions import live_assertions
from pit.reference.calendars import Calendar
from pit.reference.covering import complete_bounds
from pit.reference.deliveries import Deliveries
from pit.reference.doubts import Doubt
from pit.reference.feeds import Feed
from pit.reference.identity import Identity
from pit.reference.resolve import NEVER_ASSUMED, day_key, in_order, visible_from, visible_until, withdrawals
from pit.times import DAWN, DAY, FOREVER, NO_TIME

TYPES = ("split", "dividend", "capital_gain", "spin_off", "delisting")
SPLIT, DELISTING = TYPES.index("split"), TYPES.index("delisting")
RAW = labels.code("raw")

# Applies a calendar's method to each instrument's days or times.
OnCalendars = Callable[[Callable[[Calendar, Array], Array], Array, Array], Array]


class Action(Fact):
    source: str
    symbol: str
    ex_date: Day
    type: Literal["split", "dividend", "capital_gain", "spin_off", "delisting"]
    withdrawn: bool = False
    value: float | None = None
    child: str | None = None
    currency: str | None = Field(None, pattern="^[A-Za-z0-9]{1,7}$")
    label: str | None = None  # tells apart two of one type on one date


KIND = Kind(
    "actions",
    "action",
    Action,
    key=("source", "symbol", "ex_date", "type", "child", "label"),
    time="ex_date",
    numbers={
        "type": (lambda fact: TYPES.index(fact.type), np.int64),
        "value": (lambda fact: fact.value, np.float64),
        "currency": (lambda fact: labels.code(fact.currency), np.int64),
    },
)


class Splits:
    """The latest version of each split, by instrument and ex-date."""

    def __init__(self, versions: Columns) -> None:
        rows = take(versions, (versions["type"] == SPLIT).nonzero()[0])
        rows = take(rows, is_latest(rows) & (rows["value"] != 1))
        self.instrument, self.ex_date, self.ratio = rows["instrument"], rows["ex_date"], rows["value"]
        self.delivery = rows["delivery"]
        self.keys = day_key(self.instrument, self.ex_date)
        self.doubled = np.zeros(len(self.keys), bool)
        for gap in range(1, 8):
            twins = (self.keys[gap:] - self.keys[:-gap] <= 7) & np.isclose(self.ratio[gap:], self.ratio[:-gap], 1e-4)
            self.doubled[gap:] |= twins
            self.doubled[:-gap] |= twins
        self._doubled_before = np.concatenate([[0], self.doubled.cumsum()])

    def between(self, instruments: Array | int, after: Array, through: Array) -> tuple[Array, Array]:
        """The rows of the splits after one day, up to and including another."""
        low = self.keys.searchsorted(day_key(instruments, after), "right")
        return low, np.maximum(low, self.keys.searchsorted(day_key(instruments, through), "right"))

    def product(self, low: Array, high: Array) -> Array:
        """Latest first, as adjustment multiplies them, so that undoing and redoing them cancels exactly."""
        product = np.ones(len(low))
        for back in range(1, int((high - low).max(initial=0)) + 1):
            product *= np.where(high - back >= low, self.ratio[np.maximum(high - back, 0)], 1)
        return product

    def any_doubled(self, low: Array, high: Array) -> Array:
        doubled: Array = self._doubled_before[high] > self._doubled_before[low]
        return doubled


def is_latest(versions: Columns) -> Array:
    latest: Array = versions["present"] & (versions["until"] == FOREVER)
    return latest


def is_cash(versions: Columns) -> Array:
    cash: Array = (versions["type"] != SPLIT) & (versions["type"] != DELISTING)
    return cash


def read_versions(
    snapshot: Snapshot,
    deliveries: Deliveries,
    identity: Identity,
    feed: Feed,
    on_calendars: OnCalendars,
    horizon: int | None,
    wanted: Array,
) -> Columns:
    """Of the instruments that a mask marks, by `place`: instrument and ex-date.

    Each is the answer from `since` up to `until`. With a horizon, nothing is assumed.
    """
    rows = _without(_delivered(snapshot, deliveries, identity, feed, wanted), "symbol", "day", "content")
    if horizon is not None:
        rows = take(rows, rows["known"] <= horizon)
    rows = take(rows, in_order(rows["key"], rows["known"], rows["delivery"]))
    lag = deliveries.terms["lag"][rows["delivery"]] if horizon is None else np.full(len(rows["key"]), NEVER_ASSUMED)
    happened = on_calendars(Calendar.opens, rows["instrument"], rows["ex_date"])
    start = feed["first_known"][rows["instrument"]]
    rows["since"] = visible_from(firsts(rows["key"]), rows["known"], happened, lag, start)
    rows["until"] = visible_until(rows["key"], rows["since"])
    rows |= _as_traded(rows, deliveries, on_calendars)
    same = ("key", "present", "currency", "doubt")
    rows = where(rows, firsts(*(rows[name] for name in same), np.nan_to_num(rows["value"]) * rows["present"]))
    rows["until"] = visible_until(rows["key"], rows["since"])
    return _without(rows, "key", "own_known")


def _without(rows: Columns, *names: str) -> Columns:
    return {name: values for name, values in rows.items() if name not in names}


def _delivered(snapshot: Snapshot, deliveries: Deliveries, identity: Identity, feed: Feed, wanted: Array) -> Columns:
    symbols = identity.symbols_of(wanted.nonzero()[0])
    rows = live_assertions(snapshot, deliveries, KIND, feed.deliveries.ids, symbols)
    rows["present"], rows["ex_date"] = rows.pop("withdrawn") == 0, rows.pop("time")
    # On the day of a delisting, the ticker is already free.
    held_on = rows["ex_date"] - DAY * (rows["type"] == DELISTING)
    rows["instrument"] = identity.tie(rows["symbol"], *deliveries.days_for_symbols(rows, held_on))
    rows = where(rows, wanted[rows["instrument"]])
    rows["place"] = place = day_key(rows["instrument"], rows["ex_date"])
    variants, variant = np.unique(rows["variant"], return_inverse=True)
    rows["key"] = np.unique(place, return_inverse=True)[1] * len(variants) + variant
    if not feed.complete:
        return rows
    examples, by = withdrawals(place, rows["key"], rows["delivery"], [complete_bounds(feed.complete, identity)])
    gone = take(rows, examples) | {"delivery": by, "known": deliveries.known(by, None)}
    return join([rows, gone | {"present": np.zeros(len(by), bool), "line": np.zeros(len(by), np.int64)}])


def restated_through(rows: Columns, deliveries: Deliveries, on_calendars: OnCalendars) -> Array:
    """The last ex-date whose split each amount of cash was restated for; DAWN if it is as it was paid."""
    basis, basis_date = (deliveries.terms[name][rows["delivery"]] for name in ("basis", "basis_date"))
    moment = np.where(basis_date == NO_TIME, rows["known"], basis_date)
    restated = is_cash(rows) & rows["present"] & (basis != RAW)
    return np.where(restated, on_calendars(Calendar.reached, rows["instrument"], moment), DAWN)


def _as_traded(rows: Columns, deliveries: Deliveries, on_calendars: OnCalendars) -> Columns:
    """Undo the splits in restated cash, a split on its own ex-date included."""
    terms = {name: deliveries.terms[name][rows["delivery"]] for name in ("dated", "basis")}
    instrument = rows["instrument"]
    splits = Splits(rows)
    through = restated_through(rows, deliveries, on_calendars)
    low, high = splits.between(instrument, rows["ex_date"] - DAY, through)
    undated = ~terms["dated"] & (rows["own_known"] == NO_TIME) & (high > low)
    doubt = np.zeros(len(low), np.int64)
    if undated.any():
        # A file that names the split, or anything after it, was made after it.
        _, group = np.unique(rows["delivery"] * (instrument.max() + 1) + instrument, return_inverse=True)
        last_day = np.full(len(group), DAWN)
        np.maximum.at(last_day, group, rows["ex_date"])
        doubt[undated & (high > splits.between(instrument, last_day[group], through)[0])] = Doubt.NO_BASIS_DATE
    doubt[splits.any_doubled(low, high)] = Doubt.DOUBLED_SPLIT
    doubt[(high > low) & (terms["basis"] == 0)] = Doubt.NO_BASIS
    return {"value": rows["value"] * splits.product(low, high), "doubt": doubt}
