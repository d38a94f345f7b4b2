"""Asking for corporate actions, and whether any source was ever asked for them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Select

from pit import results, times
from pit.arrays import Array, Columns, matches, mix, take
from pit.errors import counted, not_found
from pit.reference import sources
from pit.reference.actions import KIND, TYPES
from pit.reference.assertions import revision_rows, select_revisions
from pit.reference.book import Book
from pit.reference.calendars import Calendar
from pit.reference.doubts import Doubt, doubted
from pit.reference.viewpoint import Chosen, Viewpoint
from pit.times import DAWN, FOREVER, When


def standing(viewpoint: Viewpoint, book: Book, instruments: Array, versions: Columns | None = None) -> Columns:
    """The instruments' actions as known at the cut-off. `asked` is the position of each row's instrument."""
    rows = seen(viewpoint, book.versions if versions is None else versions, instruments)
    return take(rows, rows["present"] & (viewpoint.cutoff < rows["until"]))


def seen(viewpoint: Viewpoint, versions: Columns, instruments: Array) -> Columns:
    """Each version that has been the answer."""
    at, asked = matches(versions["instrument"], instruments)
    rows = take(versions, at) | {"asked": asked}
    knowledge, cutoff = viewpoint.knowledge, viewpoint.cutoff
    calendars = knowledge.ex_date_calendars[rows["instrument"]]
    reached = rows["ex_date"] <= knowledge.on_calendars(calendars, Calendar.reached, np.full(len(calendars), cutoff))
    return take(rows, (rows["since"] <= cutoff) & (reached | (rows["known"] <= cutoff)))


def delistings(viewpoint: Viewpoint, book: Book, instruments: Array) -> Array:
    """The day on which each was delisted, or FOREVER."""
    days, rows = np.full(len(instruments), FOREVER), standing(viewpoint, book, instruments, book.delistings)
    days[rows["asked"]] = rows["ex_date"]
    return days


def coverage_columns(viewpoint: Viewpoint, book: Book, instruments: Array, source: str | None = None) -> dict[str, Any]:
    """`actions` is "loaded", "none" (asked, and there are none so far), "implied", "refused" or "never asked"."""
    chosen = book.chosen[instruments]
    if source is not None:
        chosen = np.where(chosen == book.sources.index(source), chosen, sources.NO_SOURCE)
    status = np.full(len(instruments), "never asked", object)
    for name, refused in viewpoint.knowledge.asked_for_actions("first_refused").items():
        status[refused[instruments] & (source in (None, name))] = "refused"
    status[chosen >= 0] = "none"
    status[(chosen >= 0) & np.isin(np.arange(len(chosen)), standing(viewpoint, book, instruments)["asked"])] = "loaded"
    status[(chosen >= 0) & book.implied[instruments]] = "implied"
    status[chosen == sources.SEVERAL] = "several sources"
    return {
        "actions": results.texts(status),
        "actions_source": results.texts([book.sources[at] if at >= 0 else None for at in chosen]),
    }


@dataclass(frozen=True)
class ActionsQuery(results.Query):
    """Actions as known at the view's time, with cash as it was really paid per share."""

    _viewpoint: Viewpoint
    _chosen: Chosen
    _source: str | None
    _first: int = DAWN
    _last: int = FOREVER

    def between(self, start: When | None, end: When | None = None) -> "ActionsQuery":
        """By ex-date, inclusive."""
        first, last = times.days_between(start, end)
        return replace(self, _first=first, _last=last)

    def to_arrow(self) -> pa.Table:
        return self.table(refuse_doubts=True)

    def table(self, refuse_doubts: bool) -> pa.Table:
        """A trace must work when a read cannot, so it takes a null for a value in doubt."""
        return self._table(self._rows(refuse_doubts), refuse_doubts)

    def history(self) -> pd.DataFrame:
        """Every revision up to the view's time, withdrawals too. A value that is in doubt is null."""
        rows = self._narrowed(seen(self._viewpoint, self._book().versions, self._chosen.instruments))
        rows["value"] = np.where(rows["present"], rows["value"], np.nan)
        return results.to_frame(self._table(rows, False).append_column("withdrawn", results.flags(~rows["present"])))

    def _table(self, rows: Columns, refuse_doubts: bool) -> pa.Table:
        knowledge, tickers = self._viewpoint.knowledge, self._chosen.labels
        if refuse_doubts and rows["doubt"].any():
            at = np.flatnonzero(rows["doubt"])[0]
            delivery = knowledge.deliveries[rows["delivery"][at]]
            raise doubted(Doubt(rows["doubt"][at]), tickers[rows["asked"][at]], delivery)
        # Rows with the same numbers have the same texts, so the ledger is asked for only one of each.
        numbers = mix(knowledge.deliveries.terms["source"][rows["delivery"]], rows["variant"], rows["currency"])
        _, first, alike = np.unique(numbers, return_index=True, return_inverse=True)
        examples = revision_rows(knowledge.snapshot, KIND, rows["revision"][first])
        columns = {
            "symbol": results.texts(tickers).take(rows["asked"]),
            "ex_date": results.dates(rows["ex_date"]),
            "type": results.texts(TYPES).take(rows["type"]),
            "value": pa.array(np.where(rows["doubt"], np.nan, rows["value"]), from_pandas=True),
            **{
                name: results.texts([getattr(row, name) for row in examples]).take(alike)
                for name in ("child", "currency", "label", "source")
            },
            "known_at": results.moments(rows["known"]),
            "assumed": results.flags(rows["known"] > self._viewpoint.cutoff),
            "implied": results.flags([sources.is_implied(row.source) for row in examples]).take(alike),
            "delivery": results.counts(rows["delivery"]),
            "line": results.counts(rows["line"]),
        }
        return results.to_table(columns, self._viewpoint.ref)

    def of_book(self, book: Book) -> pd.DataFrame:
        """Symbol, ex_date, type and value of those that one source's bars are adjusted for."""
        rows = standing(self._viewpoint, book, self._chosen.instruments)
        rows = take(rows, (rows["ex_date"] >= self._first) & (rows["ex_date"] <= self._last))
        columns = {"symbol": self._chosen.labels[rows["asked"]], "ex_date": rows["ex_date"].view("M8[us]")}
        return pd.DataFrame(columns | {"type": np.array(TYPES)[rows["type"]], "value": rows["value"]})

    def coverage(self) -> pd.DataFrame:
        """Whether each instrument's actions are loaded, are none, were refused or were never asked for."""
        columns = coverage_columns(self._viewpoint, self._book(), self._chosen.instruments, self._source)
        return results.to_frame(
            results.to_table({"symbol": results.texts(self._chosen.labels), **columns}, self._viewpoint.ref)
        )

    def select(self) -> Select[Any]:
        """The ledger's rows for these actions, with their values as delivered, as a SQLAlchemy query."""
        return select_revisions(KIND.table, self._rows()["revision"])

    def _book(self) -> Book:
        book = self._viewpoint.knowledge.book(self._source)
        if self._source is not None and self._source not in book.sources:
            raise not_found("source of actions called", self._source, book.sources)
        return book

    def _rows(self, refuse_doubts: bool = True) -> Columns:
        return self._narrowed(standing(self._viewpoint, self._book(), self._chosen.instruments), refuse_doubts)

    def _narrowed(self, rows: Columns, refuse_doubts: bool = True) -> Columns:
        book, instruments = self._book(), self._chosen.instruments
        wanted = (rows["ex_date"] >= self._first) & (rows["ex_date"] <= self._last)
        if self._source is not None:
            wanted &= book.chosen[rows["instrument"]] == book.sources.index(self._source)
        elif refuse_doubts and (several := book.chosen[instruments] == sources.SEVERAL).any():
            at = int(several.argmax())
            asked = self._viewpoint.knowledge.action_sources(instruments[at])
            raise sources.several_sources(f"The actions of {self._chosen.labels[at]}", asked)
        rows = take(rows, wanted)
        return take(rows, np.lexsort((rows["type"], rows["ex_date"], rows["asked"])))

    def __repr__(self) -> str:
        return f"<pit actions of {counted(len(self._chosen.labels), 'instrument')} as of {self._viewpoint.ref}>"
