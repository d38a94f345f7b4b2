"""Why two answers differ. Their lineages are held against each other, and each differing row is given one cause."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import times
from pit.arrays import Array, Columns, distinct, find, group_numbers, matches, mix, take, where
from pit.audit.diff.members import membership_causes
from pit.audit.diff.news import News
from pit.audit.diff.sides import Cause, Side
from pit.audit.diff.values import Differences, differences, keys_of
from pit.audit.lineage.footing import USES
from pit.bars.compare import ROUNDING
from pit.bars.query import BarsQuery
from pit.errors import LevelError
from pit.times import FOREVER, NO_TIME

_UNEXPLAINED = -1
_PLACE = ("symbol", "time", "delivery", "line")


class Blame:
    """`of_row` has each differing row's position in `causes`. The first cause to claim a row keeps it."""

    def __init__(self, old: Side, new: Side, found: Differences) -> None:
        self._old, self._new, self._pairs = old, new, ((new, old), (old, new))
        self._symbols, self._rows = found.symbols, found.rows
        self._same_time = old.viewpoint.cutoff == new.viewpoint.cutoff
        self.causes: dict[Cause, int] = {}
        self.of_row = np.full(len(found.rows["time"]), _UNEXPLAINED)
        self._in_both = (found.rows["old"] >= 0) & (found.rows["new"] >= 0)
        self._odd = _unshared(self._behind(old), self._behind(new))
        restated = self._same_as_traded()
        self._members()
        self._own_rows("withdrawal", ~self._in_both)
        self._own_rows("result", ~restated)
        self._operations(earlier_rows=False)
        self._actions()
        self._own_rows("result", restated)
        self._later_rows()
        self._operations(earlier_rows=True)
        self._rolls()
        self._declarations()
        self._listings()
        self._elsewhere()
        self._rest()

    def _claim(self, rows: Array, cause: Cause) -> None:
        rows = rows[self.of_row[rows] == _UNEXPLAINED]
        if len(rows):
            self.of_row[rows] = self.causes.setdefault(cause, len(self.causes))

    def _claim_changed(self, rows: Array, cause: Cause) -> None:
        """For a cause that can change a value, but cannot add a row or take one away."""
        self._claim(rows[self._in_both[rows]], cause)

    @property
    def _open(self) -> Array:
        return np.flatnonzero(self.of_row == _UNEXPLAINED)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self._symbols.tolist())}

    @cached_property
    def _starts(self) -> Array:
        """Of each symbol's rows."""
        return self._rows["symbol"].searchsorted(np.arange(len(self._symbols) + 1))

    def _of_symbol(self, symbol: int, before: int = FOREVER) -> Array:
        low, high = (self._starts[symbol], self._starts[symbol + 1]) if symbol >= 0 else (0, 0)
        return np.arange(low, low + self._rows["time"][low:high].searchsorted(before))

    def _at(self, symbols: Array, stamps: Array) -> tuple[Array, Array]:
        """The differing rows of these symbols and times, and which of them each is."""
        keys = keys_of(np.append(self._rows["symbol"], symbols), np.append(self._rows["time"], stamps))
        return matches(*np.split(keys, [len(self.of_row)]))

    def _codes(self, side: Side) -> Array:
        """By a lineage's label, its position among the symbols. A contract stands for the series made of it."""
        codes = np.array([self._code_of.get(name, -1) for name in side.names()], np.int64)
        if side.chosen is not None and side.chosen.made:
            codes[codes < 0] = self._code_of.get(side.chosen.labels[next(iter(side.chosen.made))], -1)
        return codes

    def _behind(self, side: Side) -> Columns | None:
        """Its lineage's rows, of the symbols that differ."""
        if side.lineage is None:
            return None
        every = side.lineage.footing.rows
        rows = {name: every[name] for name in ("time", "delivery", "line", "use", "known", "assumed", "measures")}
        rows["symbol"] = self._codes(side)[every["label"]]
        differing = np.append(np.diff(self._starts) > 0, False)
        return where(rows, differing[rows["symbol"]])

    def _explained(self, *uses: str) -> Iterator[tuple[Side, Columns, Cause | None]]:
        """The odd rows of some uses, a delivery at a time, with why the other side lacks them."""
        for side, other in self._pairs:
            if (rows := self._odd[side.name]) is None:
                continue
            rows = where(rows, np.isin(rows["use"], [USES.index(use) for use in uses]))
            group = group_numbers(rows["delivery"], rows["assumed"], rows["known"] > other.viewpoint.cutoff)
            order = np.argsort(group, kind="stable")
            for at in np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(order) else ():
                own = take(rows, at)
                yield side, own, other.lacks(side, *(own[name][0].item() for name in ("delivery", "known", "assumed")))

    def _members(self) -> None:
        for label, cause in membership_causes(self._old, self._new):
            self._claim(self._of_symbol(self._code_of.get(label, -1)), cause)

    def _same_as_traded(self) -> Array:
        old, new = self._old.query, self._new.query
        if not (isinstance(old, BarsQuery) and isinstance(new, BarsQuery) and self._in_both.any()):
            return np.zeros(len(self.of_row), bool)
        traded = differences(self._old.with_names(_as_traded(old)), _as_traded(new), ROUNDING)
        codes = self._symbols.get_indexer(traded.symbols)[traded.rows["symbol"]]
        same: Array = self._in_both.copy()
        same[self._at(codes, traded.rows["time"])[0]] = False
        return same

    def _own_rows(self, use: str, among: Array) -> None:
        """Those whose own delivered row is another."""
        explained = [(side, rows, cause) for side, rows, cause in self._explained(use) if cause is not None]
        if not explained or not among.any():
            return
        symbols = np.concatenate([rows["symbol"] for _, rows, _ in explained])
        stamps = np.concatenate([side.labels_of(rows["time"]) for side, rows, _ in explained])
        stamps = stamps if (self._rows["time"] != NO_TIME).any() else np.full(len(stamps), NO_TIME)
        at, which = self._at(symbols, stamps)
        ends = which.searchsorted(np.cumsum([len(rows["time"]) for _, rows, _ in explained]))
        for (side, _, cause), own in zip(explained, np.split(at, ends), strict=False):
            own = own[among[own]]
            own = own[side.may_come_from(cause.delivery, self._rows[side.name][own])]
            if use == "withdrawal":
                self._claim(own, cause._replace(word="withdrawal"))
            elif cause.word == "time":  # a new bar for each day would fill the report
                self._claim_changed(own, cause._replace(word="revision"))
            else:
                self._claim(own, cause)

    def _operations(self, earlier_rows: bool) -> None:
        """The bars that each touched; or those before them, since one may be the close before a dividend."""
        for side, other in self._pairs:
            if side.lineage is None or not side.lineage.footing.operations:
                continue
            codes = self._codes(side)
            for number, change, reason in side.lineage.operations[["operation", "change", "reason"]].to_numpy():
                if other.has_operation(number):
                    continue
                label, stamps = side.lineage.footing.operations[number]
                cause = Cause("cleaning", f"operation {number}, {change}, is in the {side.name} view alone: {reason}")
                if earlier_rows:
                    self._claim_changed(self._of_symbol(codes[label], int(stamps[-1])), cause)
                else:
                    self._claim(self._at(np.full(len(stamps), codes[label]), side.labels_of(stamps))[0], cause)

    def _actions(self) -> None:
        """A bar goes to the first action after it that only one side has."""
        found, earlier = [], min(self._old.viewpoint.cutoff, self._new.viewpoint.cutoff)
        for side, rows, cause in self._explained("adjust", "decode"):
            assert side.lineage is not None
            if cause is None and side.viewpoint.cutoff == earlier:
                continue
            why = cause.detail if cause else f"it was reached by the {side.name} view's time"
            for symbol, day, delivery, line in zip(*(rows[name].tolist() for name in _PLACE), strict=True):
                what = side.lineage.action_words[delivery, line, day]
                found.append((day, symbol, Cause("action", f"{what} on {times.show_day(day)}: {why}", delivery)))
        for day, symbol, cause in sorted(found, key=lambda each: each[0]):
            self._claim_changed(self._of_symbol(symbol, day), cause)

    def _later_rows(self) -> None:
        """Another close before a dividend or a roll moves all earlier prices, and so does an action's withdrawal."""
        if not self._in_both[self._open].any():
            return
        for use in ("withdrawal", "result", "dividend"):
            for side, rows, cause in self._explained(use):
                if cause is None or cause.word == "declaration":
                    continue
                if use == "withdrawal":
                    cause = Cause("withdrawal", f"what adjusts it is withdrawn: {cause.detail}", cause.delivery)
                else:
                    if cause.word == "time" or side.chosen is None or not side.chosen.made:
                        rows = where(rows, rows["measures"] != 0)
                    word = "revision" if cause.word == "time" else cause.word
                    cause = Cause(word, f"what adjusts it differs: {cause.detail}", cause.delivery)
                for symbol in distinct(rows["symbol"]).tolist():
                    last = int(rows["time"][rows["symbol"] == symbol].max())
                    self._claim_changed(self._of_symbol(symbol, last), cause)

    def _rolls(self) -> None:
        """A continuous series is anchored at its last contract."""
        before, after = self._old.anchors(), self._new.anchors()
        for label in sorted(before.keys() & after.keys()):
            if not np.array_equal(before[label], after[label]):
                cause = Cause("roll", f"the new view holds {''.join(self._new.viewpoint.labels(after[label]))}")
                self._claim_changed(self._of_symbol(self._code_of.get(label, -1)), cause)

    def _declarations(self) -> None:
        old, new = self._old, self._new
        if old.lineage is None or new.lineage is None:
            return
        # One lineage may lack a declaration that its pin has, merely because it does not draw on that source.
        common = set(old.knowledge.declarations.ids.values()) & set(new.knowledge.declarations.ids.values())
        before, after = (
            {
                (f"{row.about} {subject}: {row.name}", row.value)
                for row, subject in lineage.declared
                if row.id not in common
            }
            for lineage in (old.lineage, new.lineage)
        )
        if changed := sorted({words for words, _ in before ^ after}):
            claim = self._claim if self._same_time else self._claim_changed
            claim(self._open, Cause("declaration", f"the views differ in {'; '.join(changed)}"))

    def _listings(self) -> None:
        if not len(self._open):
            return
        for _, rows, cause in self._explained("identity"):
            if cause is not None and cause.word != "time":
                for symbol in distinct(rows["symbol"]).tolist():
                    self._claim(self._of_symbol(symbol), cause._replace(word="identity"))

    def _elsewhere(self) -> None:
        """At one time, what the lineages do not explain lies in what else the commits between the pins changed."""
        old, new = self._old, self._new
        if not self._same_time or not len(self._open) or old.knowledge.backfill != new.knowledge.backfill:
            return
        news = News(old, new, {each.row.kind for side in (old, new) if side.lineage for each in side.lineage.used})
        for symbol in distinct(self._rows["symbol"][self._open]).tolist():
            if (cause := news.about(self._symbols[symbol])) is not None:
                self._claim(self._of_symbol(symbol), cause)

    def _rest(self) -> None:
        old, new, rows = self._old, self._new, self._open
        if not self._same_time:
            for side in (old, new):
                words = f"the {side.name} view, as of {times.show(side.viewpoint.cutoff)}, does not reach these rows"
                self._claim(rows[self._rows[side.name][rows] < 0], Cause("time", words))
            self._claim(rows, Cause("time", "the views are of different times"))
        if old.knowledge.backfill != new.knowledge.backfill:
            self._claim(rows, Cause("backfill", "only one of the views assumes history"))
        first, last = sorted(side.viewpoint.commit.number for side in (old, new))
        self._claim(rows, Cause("other", f"see `pit changes --since {first} --until {last}`"))


def _unshared(old: Columns | None, new: Columns | None) -> dict[str, Columns | None]:
    """The rows of each lineage that the other lacks."""
    if old is None or new is None:
        return {"old": old, "new": new}
    before, after = _keys(old), _keys(new)
    return {"old": where(old, _lacking(before, after)), "new": where(new, _lacking(after, before))}


def _keys(rows: Columns) -> Array:
    use = np.where(rows["use"] == USES.index("dividend"), USES.index("result"), rows["use"])
    return mix(*(rows[name] for name in _PLACE), use)


def _lacking(keys: Array, others: Array) -> Array:
    ordered = np.sort(keys)  # a search for values that are in order stays in the cache
    return pd.Index(keys).isin(ordered[find(np.sort(others), ordered) < 0])


def _as_traded(query: BarsQuery) -> pa.Table:
    try:
        return query.adjusted("none").quiet_table()
    except LevelError:  # with no actions to undo, what was delivered is all that it knows
        return query.adjusted("delivered").quiet_table()
