"""`query.lineage()`: all that is behind an answer, as tables."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, showing
from pit.arrays import Array, Columns, firsts, join, take, where
from pit.audit.lineage.declared import bearing_on, declarations_frame
from pit.audit.lineage.footing import USES
from pit.audit.lineage.gathering import footing_of
from pit.audit.lineage.overview import overview
from pit.quality.log import operation_log
from pit.quality.report import Report
from pit.quality.scope import Survey
from pit.quality.verdict import standing_verdicts
from pit.reference.actions import TYPES
from pit.reference.deliveries import Delivery
from pit.reference.kept import recorded_at
from pit.results import frame_of, table_of
from pit.times import FOREVER, NO_TIME

PARTS = ("deliveries", "rows", "assumed", "members", "actions", "checks", "operations", "declarations")
_DELIVERIES = {
    "delivery": "int",
    "kind": "text",
    "source": "text",
    "name": "text",
    "file": "text",
    "rows": "int",
    "assumed": "int",
    "first": "moment",
    "last": "moment",
    "known_at": "moment",
    "basis": "text",
    "commit": "int",
    "recorded_at": "moment",
    "file_hash": "text",
}
_MEMBERS = {
    "universe": "text",
    "form": "text",
    "first": "day",
    "last": "day",
    "rows": "int",
    "known_at": "moment",
    "assumed": "bool",
    "delivery": "int",
    "source": "text",
    "file": "text",
}
_ACTIONS = {
    "symbol": "text",
    "ex_date": "day",
    "type": "text",
    "value": "float",
    "used_for": "text",
    "source": "text",
    "known_at": "moment",
    "assumed": "bool",
    "delivery": "int",
    "line": "int",
}
_CHECKS = dict.fromkeys(("symbol", "check", "status", "detail", "source", "interval"), "text") | {"pin": "int"}


class Lineage(results.Result):
    """`to_pandas()` has a row for each delivery, list, action, checked series, operation and declaration."""

    def __init__(self, query: results.Query) -> None:
        self.footing = footing_of(query)
        self._viewpoint, self._deliveries = self.footing.viewpoint, self.footing.knowledge.deliveries

    @property
    def ref(self) -> str:
        """Of the answer's view."""
        return self._viewpoint.ref

    def to_arrow(self) -> pa.Table:
        return overview(self)

    @property
    def rows(self) -> pd.DataFrame:
        """Every delivered row that the answer rests on, with what it was `used_for`."""
        return results.to_frame(self._rows(self.footing.rows))

    @property
    def assumed(self) -> pd.DataFrame:
        """Those of them that were known only after the view's time."""
        return results.to_frame(self._rows(where(self.footing.rows, self.footing.rows["assumed"] != 0)))

    @property
    def deliveries(self) -> pd.DataFrame:
        """With how many of each one's rows were used, and how many of those were assumed."""
        rows, size = self.footing.rows, len(self._deliveries.all) + 1
        numbers, dated = rows["delivery"], rows["time"] != NO_TIME
        counts, assumed = np.bincount(numbers, minlength=size), np.bincount(numbers, rows["assumed"], size)
        first, last = np.full(size, FOREVER), np.full(size, NO_TIME)
        np.minimum.at(first, numbers[dated], rows["time"][dated])
        np.maximum.at(last, numbers[dated], rows["time"][dated])
        recorded = recorded_at(self.footing.knowledge, [each.row.commit for each in self.used])
        found = []
        for each in self.used:
            row = each.row
            what = each.id, row.kind, row.source, row.feed or None, row.name
            use = counts[each.id], int(assumed[each.id]), first[each.id], last[each.id]
            kept = row.commit, recorded[row.commit], row.content_hash.hex()
            found.append((*what, *use, each.known_at, each.basis, *kept))
        return frame_of(_DELIVERIES, found, self.ref)

    @property
    def members(self) -> pd.DataFrame:
        """The lists, files of ranges, additions and removals that made the universe, and the days that they gave."""
        lists = sorted(self.footing.lists, key=lambda each: (each.first, each.delivery))
        files = [self._deliveries[each.delivery].row for each in lists]
        rows = ((*each, file.source, file.name) for each, file in zip(lists, files, strict=True))
        return frame_of(_MEMBERS, rows, self.ref)

    @property
    def actions(self) -> pd.DataFrame:
        """Those that `adjust` the bars, and those that only `decode` them. Cash is as it was paid."""
        if not self.footing.actions:
            return frame_of(_ACTIONS, (), self.ref)
        rows = join(self.footing.actions)
        rows = take(rows, np.lexsort((rows["use"], rows["line"], rows["delivery"], rows["ex_date"], rows["label"])))
        rows = where(rows, firsts(rows["label"], rows["delivery"], rows["line"], rows["type"]))
        values = rows | {
            "symbol": self.footing.texts[rows["label"]],
            "type": np.array(TYPES)[rows["type"]],
            "value": np.where(rows["doubt"], np.nan, rows["value"]),
            "used_for": np.array(USES)[rows["use"]],
            "source": self._of_deliveries("source", rows["delivery"]),
            "known_at": rows["known"],
        }
        columns = {name: results.typed(form, values[name]) for name, form in _ACTIONS.items()}
        return results.to_frame(results.to_table(columns, self.ref))

    @property
    def checks(self) -> pd.DataFrame:
        """Each check's last result for each series that was read. One that was never judged is `not validated`."""
        footing, tables = self.footing, [table_of(_CHECKS, (), self.ref)]
        for feed, own in footing.datasets.items() if footing.index else ():
            verdicts, instruments = standing_verdicts(footing.knowledge.snapshot, feed), sorted(own)
            names = dict(zip(instruments, footing.texts_of(np.array(instruments, np.int64)), strict=True))
            unjudged = (
                (names[each], None, "not validated", "Run `pit validate`.", *feed[1:], None)
                for each in instruments
                if each not in verdicts
            )
            tables.append(table_of(_CHECKS, unjudged))
            if verdicts.keys() & own:
                scope = self._survey.scope(feed)
                scope.symbols |= names
                report = Report(self._survey, [(scope, instruments, verdicts)])
                tables.append(report.to_arrow().select(list(_CHECKS)))
        return results.to_frame(pa.concat_tables(tables))

    @property
    def operations(self) -> pd.DataFrame:
        """The cleaning operations that changed or dropped any of the bars, and how many."""
        used = self.footing.operations
        log = operation_log(self._viewpoint, None, None, used)
        log = log.drop(columns=log.columns[log.columns.get_loc("undone") :])
        log["symbol"] = log["operation"].map(lambda number: self.footing.texts[used[number][0]])
        log["bars"] = log["operation"].map(lambda number: len(used[number][1]))
        return log

    @property
    def declarations(self) -> pd.DataFrame:
        """What stands declared of the deliveries, their sources and the series; and voids of rival deliveries."""
        return declarations_frame(self.declared, self.ref)

    @cached_property
    def used(self) -> list[Delivery]:
        numbers = {*np.bincount(self.footing.rows["delivery"]).nonzero()[0].tolist()}
        return [self._deliveries[each] for each in sorted(numbers | {each.delivery for each in self.footing.lists})]

    @cached_property
    def declared(self) -> list[tuple[Any, str]]:
        return list(bearing_on(self.footing, self.used))

    @cached_property
    def action_words(self) -> dict[tuple[int, int, int], str]:
        """By delivery, line and ex-date."""
        names = ("delivery", "line", "ex_date", "type", "value")
        rows = (
            row for part in self.footing.actions for row in zip(*(part[name].tolist() for name in names), strict=True)
        )
        return {(delivery, line, day): f"{TYPES[kind]} {value:.10g}" for delivery, line, day, kind, value in rows}

    @cached_property
    def _survey(self) -> Survey:
        assert self.footing.index is not None
        return Survey(self._viewpoint, self.footing.index, self._viewpoint.cutoff)

    def _of_deliveries(self, name: str, numbers: Array) -> pa.Array:
        used = np.array([each.id for each in self.used], np.int64)
        return results.texts([getattr(each.row, name) for each in self.used]).take(used.searchsorted(numbers))

    def _rows(self, rows: Columns) -> pa.Table:
        columns = {
            "kind": self._of_deliveries("kind", rows["delivery"]),
            "symbol": results.texts(self.footing.texts).take(rows["label"]),
            "time": results.moments(rows["time"]),
            "used_for": results.texts(USES).take(rows["use"]),
            "source": self._of_deliveries("source", rows["delivery"]),
            "known_at": results.moments(rows["known"]),
            "assumed": results.flags(rows["assumed"] != 0),
            "delivery": results.counts(rows["delivery"]),
            **{name: results.numbers(rows[name]) for name in ("line", "operation")},
        }
        return results.to_table(columns, self.ref)

    def __repr__(self) -> str:
        return f"Lineage as of {self.ref}\n{showing.lines(self.to_pandas())}"
