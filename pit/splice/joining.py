"""Deciding which of a broker's bars carry a history on, and at what level. It keeps nothing between reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pit.arrays import Array, Columns, take
from pit.bars.selection import Request
from pit.reference.hours import Hours
from pit.reference.viewpoint import Viewpoint
from pit.splice.legs import NO_ROWS, PRICES, Bars, closing_span, histories, shared_closes, tails
from pit.splice.rolls import Stop, first_stop
from pit.splice.rules import Rules
from pit.times import DAWN, DAY, FOREVER, HOUR

JOINED, WAITING, REFUSED, STALE, UNANCHORED, ROLLING = "joined", "waiting", "refused", "stale", "unanchored", "rolling"
_ROUNDING = 1e-12  # a return of exactly the limit is not above it


@dataclass
class Join:
    rules: Rules
    history: Bars | None
    broker: Bars | None
    state: str = WAITING
    detail: str = "The broker has no bar after the handoff."
    start: int = FOREVER  # the first label that a bar of the tail can have
    anchor: tuple[int, int] | None = None  # the labels of the history's bar and the broker's that share a close
    ratio: float | None = None  # of the history's price to the broker's there
    first_return: float | None = None  # of the first bar that was served, else of the last that was refused
    refusals: int = 0
    rows: Columns = field(default_factory=lambda: NO_ROWS)  # the tail, at the history's level
    last_close: float = np.nan  # the history's
    tracking: float | None = None  # the most that the two sides' returns differed, on the bars that they share

    @property
    def handoff(self) -> int | None:
        """The label of the history's last bar."""
        return None if self.history is None else int(self.history.rows["time"][-1])

    @property
    def last(self) -> int:
        """Of the tail's last bar; with none, of the broker's bar that would have ended at the handoff."""
        return int(self.rows["time"][-1]) if len(self.rows["time"]) else self.start - self.rules.tail.length

    def hours_old(self, now: int) -> float | None:
        """In open-market hours: by the broker's calendar, or else the exchange's."""
        if self.history is None:
            return None
        dated = self.broker if self.broker is not None and self.broker.calendar.name else self.history
        hours = Hours(dated.calendar, self.last, now)
        return float(
            hours.open.between(hours.behind_since(np.array([self.last]), self.rules.tail.length), now)[0] / HOUR
        )

    def at(self, now: int) -> tuple[str, str]:
        """The state and its reason, allowing for the tail's age."""
        if self.state in (JOINED, WAITING) and (age := self.hours_old(now) or 0) >= self.rules.stale_hours:
            return STALE, f"Its newest price is {age:,.1f} open-market hours old."
        return self.state, self.detail


def joins(
    viewpoint: Viewpoint, request: Request, splices: Sequence[Rules], parts: Sequence[str] = PRICES
) -> list[Join]:
    own = histories(viewpoint, request, splices)
    spans = [
        bars and closing_span(rules, bars.rows["time"], bars.rows["closed"])
        for rules, bars in zip(splices, own, strict=True)
    ]
    starts = np.array([FOREVER if each is None else each[0][0] for each in spans], np.int64)
    found = list(map(Join, splices, own, tails(viewpoint, request, splices, starts, parts)))
    for join, span in zip(found, spans, strict=True):
        if span is None:
            join.state, join.detail = UNANCHORED, f"The history, {join.rules.history}, has no bars."
        else:
            join.start = int(span[1][-1])
            _join(join, *span, partial(first_stop, viewpoint, request, join.rules))
    return found


def _join(join: Join, low: Array, high: Array, find_stop: Callable[[Bars], Stop]) -> None:
    if join.history is None or join.broker is None or not len(join.broker.rows["time"]):
        return
    history, rows = join.history.rows, _in_the_same_shares(join.history, join.broker)
    shared, closing = shared_closes(history["close"], rows["time"], low, high)
    ratios = history["close"][shared] / rows["close"][closing]
    if len(ratios) > 1:
        join.tracking = float(np.abs(ratios[:-1] / ratios[1:] - 1).max())
    if len(shared):
        join.last_close = float(history["close"][~np.isnan(history["close"])][-1])
        join.anchor = int(history["time"][shared[-1]]), int(rows["time"][closing[-1]])
        join.ratio = float(ratios[-1])
    first = int(rows["time"].searchsorted(join.start))
    if first == len(rows["time"]):
        return
    if join.ratio is None or not join.last_close > 0:
        join.state, join.detail = UNANCHORED, _why_unanchored(join)
        return
    stop = find_stop(join.history)
    end = max(first, int(rows["time"].searchsorted(stop.label)))
    first += _judge(join, rows["close"][first:end] * (join.ratio / join.last_close) - 1)
    if join.state == JOINED:
        known = max(history["known"][shared[-1]], rows["known"][closing[-1]])
        served = take(rows, slice(first, end))
        join.rows = {name: values * join.ratio for name, values in served.items() if name in PRICES}
        join.rows |= {"time": served["time"], "known": np.maximum(served["known"], known)}
    if end < len(rows["time"]) and join.state in (JOINED, WAITING):
        join.state, join.detail = ROLLING, stop.reason


def _judge(join: Join, returns: Array) -> int:
    """Each is from the history's last close. Gives how many are refused before one is believed."""
    rules = join.rules
    returns = returns[: rules.max_refusals]
    if not len(returns):
        return 0
    believed = np.abs(returns) <= rules.max_first_return + _ROUNDING
    join.refusals = int(believed.argmax()) if believed.any() else len(returns)
    join.first_return = float(returns[min(join.refusals, len(returns) - 1)])
    if join.refusals < len(returns):
        join.state, join.detail = JOINED, f"The broker's first return was {join.first_return:+.2%}."
    else:
        join.state = STALE if join.refusals == rules.max_refusals else REFUSED
        join.detail = (
            f"The broker is {join.first_return:+.2%} from the history's last close, and the limit is "
            f"{100 * rules.max_first_return:g}%. Refusals in a row: {join.refusals} of {rules.max_refusals}."
        )
        if join.state == STALE:
            join.detail += " No tail is served until the history has a later bar."
    return join.refusals


def _why_unanchored(join: Join) -> str:
    if join.last_close <= 0:
        return f"The history's last close is {join.last_close:g}, and no return starts from that."
    return (
        f"{join.rules.tail} has no price at any of the history's last closes, so no return links them. Load the "
        "broker's earlier bars, declare the history's calendar, or raise close_within_minutes."
    )


def _in_the_same_shares(history: Bars, broker: Bars) -> Columns:
    """A broker's symbol may have no actions of its own. Then the history's splits apply, where its prices show them."""
    rows, length = broker.rows, broker.stock.length
    after, through = int(rows["time"][0]) - DAY, int(rows["time"][-1]) + DAY
    for ex_date, ratio in history.splits(after, through).items():
        if ex_date in broker.splits(DAWN, through):
            continue
        # A broker that trades all night may split at any time up to the open.
        day = np.array([ex_date])
        bounds = history.calendar.labels(day, length), day if length == DAY else history.calendar.opens(day)
        first, last = rows["time"].searchsorted(np.concatenate(bounds)).tolist()
        at = np.arange(max(first, 1), min(last + 1, len(rows["time"])))
        if len(at):
            moves = np.log(rows["close"][at] / rows["close"][at - 1])
            best = int(np.abs(moves + np.log(ratio)).argmin())
            if abs(moves[best] + np.log(ratio)) < abs(moves[best]):
                divisors = np.where(np.arange(len(rows["time"])) < at[best], ratio, 1)
                rows = rows | {name: values / divisors for name, values in rows.items() if name in PRICES}
    return rows
