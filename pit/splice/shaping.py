"""The tail in the history's own shape: its bar length, its fields and its shares."""

from collections.abc import Mapping

import numpy as np

from pit.arrays import Columns, firsts, lasts, take
from pit.bars.reading import Long, read_rows
from pit.bars.resample import combined
from pit.bars.window import Window
from pit.reference.viewpoint import Viewpoint
from pit.splice.joining import Join
from pit.splice.legs import PRICES, Bars, closing_span
from pit.splice.rules import Rules
from pit.times import DAY

_QUOTES = {"bid", "ask", "mid", "bid_close", "ask_close", "mid_close"}


def as_long(tail: Columns, fields: tuple[str, ...], levels: Mapping[str, float]) -> Long:
    """The tail fills each closing field of `levels`, and its open, high and low. A broker's volume is left out."""
    named: Columns = {}
    for closing, level in levels.items():
        prefix = closing.removesuffix("close") if closing.endswith("close") else ""
        named |= {prefix + part: tail[part] * level for part in PRICES} | {closing: tail["close"] * level}
    values = np.array([named.get(name, np.full(len(tail["time"]), np.nan)) for name in fields])
    return Long(np.zeros(len(tail["time"]), np.int64), tail["time"], tail["known"], values)


def levels_of(history: Window) -> dict[str, float]:
    """A history of quotes has several closes. Each is carried on from its own last value, so the spread stays."""
    stock = history.stock
    fields = stock.closing_fields
    if not set(fields) <= _QUOTES or not history.high[0]:
        return {next(iter(fields), "close"): 1}
    last = dict(zip(fields, read_rows(history.tail(1), fields, "delivered", None).values, strict=True))
    return {name: float((each / stock.closing_prices(last.__getitem__, 1))[0]) for name, each in last.items()}


def as_traded(history: Bars, join: Join, cutoff: int) -> Columns:
    """From the shares of the view's time to those of each bar's own day."""
    calendar, rows = history.calendar, join.rows
    days, factors = calendar.days(rows["time"], join.rules.tail.length), np.ones(len(rows["time"]))
    reached = calendar.reached(np.array([cutoff]))[0]
    last_day = int(calendar.days(history.rows["time"][-1:], history.stock.length)[0])
    for ex_date, ratio in history.splits(last_day, cutoff + DAY).items():
        factors *= (ratio if ex_date <= reached else 1) / np.where(days >= ex_date, ratio, 1)
    return rows | {part: rows[part] * factors for part in PRICES}


def coarser(history: Bars, rows: Columns, rules: Rules, viewpoint: Viewpoint) -> Columns:
    """The tail in bars like the history's: completed, within its sessions, and with a price near their `closing`."""
    calendar = history.calendar
    length, fine = rules.history.length, rules.tail.length
    time, last = rows["time"], history.rows["time"][-1:]
    labels = days = calendar.days(time, fine)
    opens, inside = calendar.opens(days), np.ones(len(time), bool)
    if len(time):
        inside = np.isin(days, calendar.sessions(int(days[0]), int(days[-1])))
    if fine < DAY:
        inside &= (time + fine > opens) & (time < calendar.closes(days, DAY))
    if length == fine:
        labels = time
    elif length < DAY:  # on the history's own grid, which may start on the hour and not at the open
        grid = opens - (calendar.opens(calendar.days(last, length)) - last) % length
        labels = grid + np.maximum(time - grid, 0) // length * length
    rows, labels = take(rows, inside), labels[inside]
    if not len(labels):
        return rows
    starts, closing = np.flatnonzero(firsts(labels)), rows["time"][lasts(labels)]
    made = {part: combined(part, rows, starts) for part in PRICES}
    made |= {"time": labels[starts], "known": np.maximum.reduceat(rows["known"], starts), "closing": closing}
    closed = calendar.closes(made["time"], length)
    whole = (closed <= viewpoint.cutoff) & (closing >= closing_span(rules, made["time"], closed)[0])
    return take(made, whole & (made["time"] > last))
