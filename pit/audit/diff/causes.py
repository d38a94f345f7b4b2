"""Why two answers differ. Their lineages are held against each other, and each differing row is given one cause."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import times
from pit.arrays import Array, Columns, distinct, find, group_numbers, matches, mix, take, where
from pit.audit.diff.members import membership_causes
from pit.audit.diff.news import Cause, News
from pit.audit.diff.sides import Reason, Side
from pit.audit.diff.values import Differences, differences, keys_of
from pit.audit.lineage.footing import USES
from pit.bars.compare import ROUNDING
from pit.bars.query import BarsQuery
from pit.bars.resample import coarser_length
from pit.errors import LevelError
from pit.times import DAY, FOREVER, NO_TIME

_UNEXPLAINED = -1
_PLACE = ("symbol", "time", "delivery", "line")


class Blame:
    """`of_row` has each differing row's position in `causes`. The first cause to claim a row keeps it."""

    def __init__(self, old: Side, new: Side, found: Differences) -> None:
        self._found, self._rows, self._pairs = found, found.rows, ((new, old), (old, new))
        self.causes: dict[Cause, int] = {}
        self.of_row = np.full(len(found.rows["time"]), _UNEXPLAINED)
        self._in_both = (found.rows["old"] >= 0) & (found.rows["new"] >= 0)
        self._odd = _unshared(self._behind(old), self._behind(new))
        restated = self._same_as_traded(old, new)
        self._members()
        self._own_rows("withdrawal", ~self._in_both, "withdrawal")
        self._own_rows("result", ~restated)
        self._operations(earlier_rows=False)
        self._actions()
        self._own_rows("result", restated)
        self._later_rows()
        self._operations(earlier_rows=True)
        self._rolls(old, new)
        self._declarations()
        self._listings()
        self._elsewhere()
        self._rest(old, new)

    def _claim(self, rows: Array, reason: Reason, delivery: int = 0) -> None:
        if len(rows := rows[self.of_row[rows] == _UNEXPLAINED]):
            self.of_row[rows] = self.causes.setdefault((*reason, delivery), len(self.causes))

    def _of_symbol(self, symbol: int, before: int = FOREVER) -> Array:
        low, high = self._rows["symbol"].searchsorted([symbol, symbol + 1])
        return np.arange(low, low + self._rows["time"][low:high].searchsorted(before))

    def _at(self, symbols: Array, stamps: Array) -> tuple[Array, Array]:
        """The differing rows of these symbols and times, and which of them each is."""
        keys = keys_of(np.append(self._rows["symbol"], symbols), np.append(self._rows["time"], stamps))
        return matches(*np.split(keys, [len(self.of_row)]))

    def _codes(self, side: Side) -> Array:
        """By a lineage's label, its position among the symbols. A contract stands for the series made of it."""
        codes: Array = self._found.symbols.get_indexer(pd.Index(side.names()))
        if side.chosen is not None and side.chosen.made:
            codes[codes < 0] = self._found.symbols.get_indexer(side.chosen.labels[list(side.chosen.made)])[0]
        return codes

    def _behind(self, side: Side) -> Columns | None:
        """Its lineage's rows, of the symbols that differ."""
        if side.lineage is None:
            return None
        rows = side.lineage.footing.rows
        rows = {name: rows[name] for name in (*_PLACE[1:], "use", "known", "assumed", "measures")} | {
            "symbol": self._codes(side)[rows["label"]]
        }
        differing = np.bincount(self._rows["symbol"], minlength=len(self._found.symbols) + 1) > 0
        return where(rows, differing[rows["symbol"]])

    def _explained(self, *uses: str) -> Iterator[tuple[Side, Columns, Reason | None]]:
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
        (new, old), _ = self._pairs
        for label, cause in membership_causes(old, new):
            symbol = int(self._found.symbols.get_indexer(pd.Index([label]))[0])
            self._claim(self._of_symbol(symbol), cause[:2], cause[2])

    def _same_as_traded(self, old: Side, new: Side) -> Array:
        same = np.zeros(len(self.of_row), bool)
        if isinstance(old.query, BarsQuery) and isinstance(new.query, BarsQuery) and self._in_both.any():
            traded = differences(old.with_names(_as_traded(old.query)), _as_traded(new.query), ROUNDING)
            codes = self._found.symbols.get_indexer(traded.symbols)[traded.rows["symbol"]]
            same = self._in_both.copy()
            same[self._at(codes, traded.rows["time"])[0]] = False
        return same

    def _own_rows(self, use: str, among: Array, word: str | None = None) -> None:
        """Those whose own delivered row is another."""
        explained = [each for each in self._explained(use) if each[2] is not None]
        if not explained or not among.any():
            return
        symbols = np.concatenate([rows["symbol"] for _, rows, _ in explained])
        stamps = np.concatenate([_labels(side, rows["time"]) for side, rows, _ in explained])
        stamps = stamps if (self._rows["time"] != NO_TIME).any() else np.full(len(stamps), NO_TIME)
        at, which = self._at(symbols, stamps)
        ends = which.searchsorted(np.cumsum([len(rows["time"]) for _, rows, _ in explained]))
        for (side, rows, reason), own in zip(explained, np.split(at, ends), strict=False):
            assert reason is not None
            own = own[among[own]]
            own = own[side.may_come_from(int(rows["delivery"][0]), self._rows[side.name][own])]
            if reason[0] == "time" and use == "result":  # a new bar for each day would fill the report
                own, reason = own[self._in_both[own]], ("revision", reason[1])
            self._claim(own, (word or reason[0], reason[1]), int(rows["delivery"][0]))

    def _operations(self, earlier_rows: bool) -> None:
        """The bars that each touched; or those before them, since one may be the close before a dividend."""
        for side, other in self._pairs:
            if side.lineage is None or not side.lineage.footing.operations:
                continue
            for each in side.lineage.operations.to_dict("records"):
                if not other.has_operation(number := each["operation"]):
                    label, stamps = side.lineage.footing.operations[number]
                    words = f"operation {number}, {each['change']}, is in the {side.name} view alone: {each['reason']}"
                    symbol = int(self._codes(side)[label])
                    rows = self._of_symbol(symbol, int(stamps[-1]))
                    own = self._at(np.full(len(stamps), symbol), _labels(side, stamps))[0]
                    self._claim(rows[self._in_both[rows]] if earlier_rows else own, ("cleaning", words))

    def _actions(self) -> None:
        """A bar goes to the first action after it that only one side has."""
        found = []
        for side, rows, reason in self._explained("adjust", "decode"):
            assert side.lineage is not None
            if reason is None and side.viewpoint.cutoff <= min(each.viewpoint.cutoff for each, _ in self._pairs):
                continue
            why = reason[1] if reason else f"it was reached by the {side.name} view's time"
            for symbol, day, *place in zip(*(rows[name].tolist() for name in _PLACE), strict=True):
                what = side.lineage.action_words[place[0], place[1], day]
                found.append((day, symbol, f"{what} on {times.show_day(day)}: {why}", place[0]))
        for day, symbol, words, delivery in sorted(found, key=lambda each: each[0]):
            rows_before = self._of_symbol(symbol, day)
            self._claim(rows_before[self._in_both[rows_before]], ("action", words), delivery)

    def _later_rows(self) -> None:
        """Another close before a dividend or a roll moves all earlier prices, and so does an action's withdrawal."""
        for use in ("withdrawal", "result", "dividend") if self._is_open(False).any() else ():
            for side, rows, reason in self._explained(use):
                if reason is not None and reason[0] != "declaration":
                    gone, made = use == "withdrawal", side.chosen is not None and bool(side.chosen.made)
                    rows = where(rows, (rows["measures"] != 0) | gone | (made and reason[0] != "time"))
                    word = "withdrawal" if gone else reason[0].replace("time", "revision")
                    words = f"what adjusts it {'is withdrawn' if gone else 'differs'}: {reason[1]}"
                    for symbol in distinct(rows["symbol"]).tolist():
                        own = self._of_symbol(symbol, int(rows["time"][rows["symbol"] == symbol].max()))
                        self._claim(own[self._in_both[own]], (word, words), int(rows["delivery"][0]))

    def _listings(self) -> None:
        for _, rows, reason in self._explained("identity") if self._is_open(True).any() else ():
            for symbol in distinct(rows["symbol"]).tolist():
                if reason is not None and reason[0] != "time":
                    self._claim(self._of_symbol(symbol), ("identity", reason[1]), int(rows["delivery"][0]))

    def _rolls(self, old: Side, new: Side) -> None:
        """A continuous series is anchored at its last contract."""
        held = [
            {
                side.chosen.labels[at]: each.instruments(side.viewpoint)[-1:].tolist()
                for at, each in side.chosen.made.items()
            }
            for side in (old, new)
            if side.chosen
        ] or [{}]
        for label in held[0].keys() & held[-1].keys():
            if held[0][label] != held[-1][label]:
                rows = self._of_symbol(int(self._found.symbols.get_indexer(pd.Index([label]))[0]))
                contract = new.viewpoint.labels(np.array(held[-1][label], np.int64))
                self._claim(rows[self._in_both[rows]], ("roll", f"the new view holds {''.join(contract)}"))

    def _is_open(self, lone_too: bool) -> Array:
        return np.asarray((self.of_row == _UNEXPLAINED) & (self._in_both | lone_too))

    def _declarations(self) -> None:
        said = [
            {(f"{row.about} {subject}: {row.name}", row.value) for row, subject in side.lineage.declared}
            for side, _ in self._pairs
            if side.lineage is not None
        ]
        changed = sorted({words for words, _ in said[0] ^ said[1]}) if len(said) == 2 else []
        (new, old), _ = self._pairs
        if changed and new.knowledge.declarations.version != old.knowledge.declarations.version:
            rows = self._is_open(new.viewpoint.cutoff == old.viewpoint.cutoff)
            self._claim(np.flatnonzero(rows), ("declaration", f"the views differ in {'; '.join(changed)}"))

    def _elsewhere(self) -> None:
        """At one time, what the lineages do not explain lies in what else the commits between the pins changed."""
        (new, old), _ = self._pairs
        if new.viewpoint.cutoff != old.viewpoint.cutoff or not self._is_open(True).any():
            return
        if new.knowledge.backfill == old.knowledge.backfill:
            kinds = {each.row.kind for side in (new, old) if side.lineage for each in side.lineage.used}
            news = News(old, new, kinds)
            for symbol in distinct(self._rows["symbol"][self._is_open(True)]).tolist():
                if (cause := news.about(self._found.symbols[symbol])) is not None:
                    self._claim(self._of_symbol(symbol), cause[:2], cause[2])

    def _rest(self, old: Side, new: Side) -> None:
        rows = np.arange(len(self.of_row))
        if old.viewpoint.cutoff != new.viewpoint.cutoff:
            for _, other in self._pairs:
                words = f"the {other.name} view, as of {times.show(other.viewpoint.cutoff)}, does not reach these rows"
                self._claim(rows[self._rows[other.name] < 0], ("time", words))
            self._claim(rows, ("time", "the views are of different times"))
        if old.knowledge.backfill != new.knowledge.backfill:
            self._claim(rows, ("backfill", "only one of the views assumes history"))
        first, last = sorted(side.viewpoint.commit.number for side in (old, new))
        self._claim(rows, ("other", f"see `pit changes --since {first} --until {last}`"))


def _unshared(old: Columns | None, new: Columns | None) -> dict[str, Columns | None]:
    """The rows of each lineage that the other lacks."""
    if old is None or new is None:
        return {"old": old, "new": new}
    keys = []
    for rows in (old, new):
        use = np.where(rows["use"] == USES.index("dividend"), USES.index("result"), rows["use"])
        keys.append(mix(*(rows[name] for name in _PLACE), use))
    ordered = np.sort(keys[0]), np.sort(keys[1])
    lone = (own[find(other, own) < 0] for own, other in (ordered, ordered[::-1]))
    pairs = zip(("old", "new"), (old, new), keys, lone, strict=True)
    return {name: where(rows, pd.Index(key).isin(some)) for name, rows, key, some in pairs}


def _as_traded(query: BarsQuery) -> pa.Table:
    try:
        return query.adjusted("none").quiet_table()
    except LevelError:  # with no actions to undo, what was delivered is all that it knows
        return query.adjusted("delivered").quiet_table()


def _labels(side: Side, stamps: Array) -> Array:
    """Of the bars that finer ones are part of, if the query resamples."""
    if not isinstance(side.query, BarsQuery) or side.query._coarser is None or side.table is None:
        return stamps
    labels = distinct(side.table["time"].cast("int64").to_numpy())
    by_date = coarser_length(side.query._coarser) == DAY  # and then labelled by its last day
    selection = side.query._read(quiet=True).selection
    days = selection.groups[0].calendar.days(stamps, selection.length) if selection.groups else stamps
    at = labels.searchsorted(days) if by_date else labels.searchsorted(stamps, "right") - 1
    found: Array = np.append(labels, FOREVER)[at]
    return found
