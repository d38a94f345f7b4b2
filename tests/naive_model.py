"""The time model as slowly and plainly as it can be written. It shares no code with pit.

Bars are daily and have no calendar, so each closes at the end of its day, UTC.
"""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from math import prod

WEEK = timedelta(days=7)


def start_of(day):
    return datetime.combine(day, time.min, UTC)


def end_of(day):
    return datetime.combine(day, time.max, UTC)


@dataclass
class Delivery:
    kind: str
    rows: dict  # bars: {(symbol, day): close}; actions: {(symbol, day, type): value}; members: {day: symbols}
    known_at: datetime
    basis: str = "raw"
    complete: bool = False
    backfill: bool = True
    lag: timedelta = timedelta(0)
    void: bool = False
    number: int = 0


@dataclass
class Model:
    deliveries: list = field(default_factory=list)

    def live(self, kind):
        found = [each for each in self.deliveries if each.kind == kind and not each.void]
        return sorted(found, key=lambda each: (each.known_at, each.number))

    def said(self, kind, key):
        """(delivery, value) for each delivery that covers the key, with None for a withdrawal."""
        for each in self.live(kind):
            if key in each.rows:
                yield each, each.rows[key]
            elif each.complete:
                days = [other[1] for other in each.rows if other[0] == key[0]]
                if days and min(days) <= key[1] <= max(days):
                    yield each, None

    def answer(self, said, happened, series_start, cutoff, backfill):
        if known := [pair for pair in said if pair[0].known_at <= cutoff]:
            return known[-1]
        if not said or not backfill:
            return None, None
        first, value = [pair for pair in said if pair[0].known_at == said[0][0].known_at][-1]
        history = first.known_at == series_start or first.known_at > happened + WEEK
        return (first, value) if history and first.backfill and happened + first.lag <= cutoff else (None, None)

    def series_start(self, kind, symbol):
        return min(each.known_at for each in self.live(kind) if any(key[0] == symbol for key in each.rows))

    def keys(self, kind, symbol):
        return sorted({key for each in self.live(kind) for key in each.rows if key[0] == symbol})

    def splits(self, symbol, cutoff, backfill):
        latest = {}
        for key in self.keys("actions", symbol):
            said = [value for each, value in self.said("actions", key) if backfill or each.known_at <= cutoff]
            if key[2] == "split" and said and said[-1] is not None:
                latest[key[1]] = said[-1]
        return latest

    def cash(self, symbol, cutoff, backfill):
        splits, paid = self.splits(symbol, cutoff, backfill), {}
        for key in self.keys("actions", symbol):
            said, start = list(self.said("actions", key)), self.series_start("actions", symbol)
            each, value = self.answer(said, start_of(key[1]), start, cutoff, backfill)
            if key[2] == "dividend" and value is not None:
                undone = [r for day, r in splits.items() if key[1] <= day <= each.known_at.date()]
                paid[key[1]] = value * (prod(undone) if each.basis == "split" else 1)
        return paid

    def as_traded(self, symbol, day, each, value, splits):
        return value * prod(r for ex, r in splits.items() if each.basis == "split" and day < ex <= each.known_at.date())

    def bars(self, symbol, cutoff, mode, backfill):
        """{day: (close, assumed)}"""
        splits, traded, result = self.splits(symbol, cutoff, backfill), {}, {}
        for key in self.keys("bars", symbol):
            closed = end_of(key[1])
            said = [pair for pair in self.said("bars", key) if pair[0].known_at >= closed]
            each, value = self.answer(said, closed, self.series_start("bars", symbol), cutoff, backfill)
            if value is not None:
                traded[key[1]] = self.as_traded(symbol, key[1], each, value, splits)
                result[key[1]] = value if mode == "delivered" else traded[key[1]], each.known_at > cutoff
        factors = [(ex, 1 / r) for ex, r in splits.items() if ex <= cutoff.date() and mode in ("all", "splits")]
        for ex, cash in self.cash(symbol, cutoff, backfill).items() if mode == "all" else ():
            if traded and min(traded) < ex <= max(traded):
                last = max(day for day in traded if day < ex)
                close = traded[last] / prod(r for day, r in splits.items() if last < day < ex)
                factors.append((ex, 1 - cash / close))
        return {day: (close * prod(f for ex, f in factors if ex > day), a) for day, (close, a) in result.items()}

    def may_have_a_seam(self, symbol, cutoff, backfill):
        """Whether any delivery changes two bars at once, without which there is no ratio to call constant."""
        splits, changed = self.splits(symbol, cutoff, backfill), []
        for key in self.keys("bars", symbol):
            said = [pair for pair in self.said("bars", key) if pair[1] is not None]
            values = {self.as_traded(symbol, key[1], *pair, splits) for pair in said}
            changed += [each.number for each, _ in said[1:] if len(values) > 1]
        return len(changed) > len(set(changed))

    def members(self, day: date, cutoff, backfill):
        lists = self.live("members")
        for effective in sorted({key for each in lists for key in each.rows if key <= day}, reverse=True):
            said = list(self.said("members", effective))
            if symbols := self.answer(said, start_of(effective), lists[0].known_at, cutoff, backfill)[1]:
                return sorted(symbols)
        return []
