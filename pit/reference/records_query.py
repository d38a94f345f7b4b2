"""Asking for reference data that resolves key by key. Each such kind's query is this, or starts from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Select

from pit import results, times
from pit.arrays import Array, Columns, distinct, find, join, take, where
from pit.errors import InputError, NotFoundError, not_found, some
from pit.reference import history, labels, sources
from pit.reference.assertions import revision_rows, select_revisions
from pit.reference.history import Record
from pit.reference.kept import provenance
from pit.reference.knowledge import Knowledge
from pit.reference.names import ROOT, SYMBOL
from pit.reference.viewpoint import Chosen, Viewpoint, as_list
from pit.results import as_labels
from pit.times import DAWN, DAY, FOREVER, When


def held(knowledge: Knowledge, kind: Record) -> Array:
    """By name: whether any delivery that counts speaks of it."""

    def build() -> Array:
        each = [feed["first_known"] < FOREVER for feed in knowledge.feeds(kind.name)]
        return np.logical_or.reduce([np.zeros(knowledge.identity.size, bool), *each])  # type: ignore[no-any-return]

    return knowledge.kept(("held", kind.name), build)


def subjects(viewpoint: Viewpoint, kind: Record, names: Any) -> Chosen:
    """What a query's names mean. None is all that the store has."""
    known, in_use = viewpoint.knowledge.identity.names, held(viewpoint.knowledge, kind)
    if names is None:
        return viewpoint.by_label(in_use.nonzero()[0])
    if kind.names == SYMBOL:
        return viewpoint.choose(names)
    ids, texts = known.ids[kind.names], listed(names, kind.names)
    for name in texts:
        if kind.names == ROOT and name in ids and not in_use[ids[name]]:
            raise NotFoundError(f"No {kind.name} have been loaded for {name!r}. See `pit load {kind.name} --help`.")
        if not in_use[ids.get(name, 0)]:
            raise not_found(kind.names, name, [text for text, number in ids.items() if in_use[number]])
    return Chosen(np.array([ids[name] for name in texts], np.int64), as_labels(texts))


def listed(names: Any, what: str) -> list[str]:
    texts = as_list(names)
    for name in texts:
        if not isinstance(name, str):
            raise InputError(f"{name!r:.80} is not a {what}. Give its name as text, or a list of names.")
    return list(dict.fromkeys(texts))


@dataclass(frozen=True)
class RecordsQuery(results.Query):
    """Immutable: each narrowing returns a new query."""

    _viewpoint: Viewpoint
    _kind: Record
    _chosen: Chosen
    _source: str | None = None
    _first: int = DAWN
    _last: int = FOREVER

    def between(self, start: When | None, end: When | None = None) -> Self:
        """By the date that each row is about, inclusive; None leaves an end open."""
        if self._kind.time is None:
            raise InputError(f"{self._kind.name.capitalize()} have no dates of their own. Use an earlier view.")
        first, last = times.days_between(start, end)
        return replace(self, _first=first, _last=last)

    def on(self, date: When) -> Self:
        """`between`, for one day."""
        return self.between(date, date)

    def to_arrow(self) -> pa.Table:
        """A row for each key, as it was known at the view's time."""
        return self._table(self._rows())

    def history(self) -> pd.DataFrame:
        """Every revision up to the view's time, withdrawals too. A repeat is none: it moves `last_confirmed`."""
        return results.to_frame(self._table(self._history(), whole=True))

    def trace(self) -> pd.DataFrame:
        """Every row delivered, with its file and line, its commit, and its place in the chain of its key.

        Its `status` is `served`, `superseded`, `withdrawn`, `repeat`, `replaced` (by one known at once) or `void`.
        """
        knowledge, cutoff, kind = self._viewpoint.knowledge, self._viewpoint.cutoff, self._kind
        rows, served = self._delivered(), self._rows()
        counted = self._timeline()
        status = np.where(counted["withdrawn"], "withdrawn", "superseded")
        status = np.where(counted["changed"], np.where(_among(counted, served), "served", status), "repeat")
        others = where(rows, ~_among(rows, counted))
        others |= {"since": others["known"], "number": others["known"] * 0}
        others["status"] = np.where(knowledge.deliveries.terms["live"][others["delivery"]], "replaced", "void")
        rows = join([others, counted | {"status": status}])
        key_time = [rows["time"]] if kind.time in kind.key else []
        rows = take(rows, np.lexsort((rows["line"], rows["delivery"], rows["known"], rows["variant"], *key_time)))
        rows = self._ordered(self._narrowed(where(rows, rows["since"] <= cutoff)))
        ledger = revision_rows(knowledge.snapshot, kind, rows["revision"])
        columns = {"status": results.texts(rows["status"].tolist()), **self._columns(rows)}
        columns |= provenance(knowledge, rows["delivery"], rows["line"])
        for name in ("content_hash", "hash"):
            columns[name] = results.texts([getattr(row, name).hex() for row in ledger])
        return results.to_frame(results.to_table(columns, self._viewpoint.ref))

    def select(self) -> Select[Any]:
        """The ledger's rows behind `to_pandas`, as a SQLAlchemy query."""
        return select_revisions(self._kind.table, self._rows()["revision"])

    def _delivered(self) -> Columns:
        knowledge, kind = self._viewpoint.knowledge, self._kind
        rows, feeds = history.delivered(knowledge, kind, self._chosen.instruments), knowledge.feeds(kind.name)
        if self._source is not None:
            if self._source not in (names := [feed.name.source for feed in feeds if feed.live]):
                raise not_found(f"source of {kind.name} called", str(self._source), names)
            return where(rows, rows["source"] == labels.code(self._source))
        if not kind.one_source or len(feeds) < 2:
            return rows
        horizon = self._viewpoint.horizon
        has = {feed.name.source: feed["first_known"][self._chosen.instruments] <= horizon for feed in feeds}
        chosen = sources.choose(has, knowledge.declarations, len(self._chosen.labels))
        if (several := chosen == sources.SEVERAL).any():
            at = int(several.argmax())
            rivals = [name for name, mask in has.items() if mask[at]]
            raise sources.several_sources(f"The {kind.name} of {self._chosen.labels[at]}", rivals)
        return where(rows, rows["source"] == np.array(list(map(labels.code, has)))[chosen[self._positions(rows)]])

    def versions(self) -> Columns:
        """Every version at the pin, whenever it became known: for the features that are built on a kind."""
        return history.versions(self._viewpoint.knowledge, self._kind, self._delivered())

    def _timeline(self) -> Columns:
        """The versions in the order in which they replace each other."""
        return self.versions()

    def _rows(self) -> Columns:
        return self._ordered(self._narrowed(history.standing(self.versions(), self._viewpoint.cutoff)))

    def _history(self) -> Columns:
        return self._ordered(self._narrowed(history.changes_by(self.versions(), self._viewpoint.cutoff)))

    def _narrowed(self, rows: Columns) -> Columns:
        if (self._first, self._last) == (DAWN, FOREVER):
            return rows
        return where(rows, (rows["time"] >= self._first) & (rows["time"] < self._last + DAY))

    def _positions(self, rows: Columns) -> Array:
        """Where each row's subject is among those asked for."""
        order = np.argsort(self._chosen.instruments, kind="stable")
        positions: Array = order[self._chosen.instruments[order].searchsorted(rows["owner"])]
        return positions

    def _ordered(self, rows: Columns) -> Columns:
        return rows if len(self._chosen.labels) < 2 else take(rows, np.argsort(self._positions(rows), kind="stable"))

    def _panel(self, rows: Columns) -> pd.DataFrame:
        """Date by subject."""
        dates = distinct(rows["time"])
        values = np.full((len(dates), len(self._chosen.labels)), np.nan)
        values[dates.searchsorted(rows["time"]), self._positions(rows)] = rows["value"]
        return self._by_date(values, dates, self._chosen.labels.rename(self._kind.subject))

    def _by_date(self, values: Array, dates: Array, columns: "pd.Index[Any]") -> pd.DataFrame:
        frame = pd.DataFrame(values, pd.DatetimeIndex(dates.view("M8[us]"), name="date"), columns)
        frame.attrs["ref"] = self._viewpoint.ref
        return frame

    def _table(self, rows: Columns, whole: bool = False) -> pa.Table:
        columns = self._columns(rows)
        if whole:
            columns["last_confirmed"] = results.moments(rows["confirmed"])
            columns["withdrawn"] = results.flags(rows["withdrawn"] != 0)
        return results.to_table(columns, self._viewpoint.ref)

    def _columns(self, rows: Columns) -> dict[str, Any]:
        codes = distinct(rows["source"])
        return {
            self._kind.subject: results.texts(self._chosen.labels).take(self._positions(rows)),
            **self._fields(rows),
            "source": results.texts(list(map(labels.text, codes.tolist()))).take(find(codes, rows["source"])),
            "known_at": results.moments(rows["known"]),
            "revision": pa.array(rows["number"], mask=rows["number"] == 0),
            "assumed": results.flags(rows["known"] > self._viewpoint.cutoff),
            "delivery": results.counts(rows["delivery"]),
            "line": results.counts(rows["line"]),
        }

    def _fields(self, rows: Columns) -> dict[str, Any]:
        """Those that are packed need no row of the ledger."""
        kind = self._kind
        shown = [name for name in kind.forms if name not in ("source", "withdrawn", kind.subject, *kind.incidental)]
        packed = {name: rows[name] for name in kind.numbers} | {str(kind.time): rows["time"]}
        ledger: Sequence[Any] = []
        if set(shown) - packed.keys():
            ledger = revision_rows(self._viewpoint.knowledge.snapshot, kind, rows["revision"])
        gone, columns = rows["withdrawn"] != 0, {}
        for name in shown:
            values = packed[name] if name in packed else [getattr(row, name) for row in ledger]
            column = results.typed(kind.forms[name][0], values)
            columns[name] = results.blanked(column, gone) if name in kind.told else column
        return columns

    def __repr__(self) -> str:
        return f"<pit {self._kind.name} of {some(self._chosen.labels, 3) or 'nothing'} as of {self._viewpoint.ref}>"


def _among(rows: Columns, others: Columns) -> Array:
    def places(each: Columns) -> "pd.Index[Any]":
        return pd.MultiIndex.from_arrays([each[name] for name in ("delivery", "line", "revision", "time")])

    return places(rows).isin(places(others))
