"""Deliveries as they stand at a pin, with every declaration applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from pit import times
from pit.arrays import Array, Columns, ranges
from pit.errors import NotFoundError
from pit.ledger import schema
from pit.ledger.mirror import Snapshot
from pit.ledger.summaries import NO_SPAN, SEVERAL_SPANS, Shape
from pit.reference import labels
from pit.reference.declarations import read_declarations
from pit.reference.settling import FeedName, Settled
from pit.reference.spans import NO_SPANS, Spans, unpacked_spans
from pit.times import NO_TIME

__all__ = ["NO_SPANS", "Deliveries", "Delivery", "DeliveryList", "FeedName", "Spans", "read_deliveries", "spans_of"]

_NEIGHBOURS, _LONGEST_PAGE = 32, 4096  # deliveries that are fetched together


def spans_of(deliveries: "Sequence[Delivery]") -> tuple[Spans, Array]:
    """Their spans end to end, and the position of each one's delivery."""
    if isinstance(deliveries, DeliveryList):
        spans, counts = deliveries.spans()
    else:
        spans, counts = unpacked_spans([each.row.spans for each in deliveries])
    return Spans(*spans.T.copy()), np.arange(len(counts)).repeat(counts)


class Delivery(NamedTuple):
    row: Any
    known_at: int
    dated: bool  # whether anyone said when it was known, or its basis date
    basis: str | None
    own_basis: bool  # whether that was said of this very delivery
    basis_date: int | None
    calendar: str | None
    currency: str | None
    lag: int  # NEVER_ASSUMED if it may not be backfilled
    lagged: bool  # whether anyone declared a lag
    by_row_date: bool  # whether a symbol means its holder on the row's date first
    void: str | None  # the reason
    file: "Delivery | None"  # the one that it is part of
    known_range: tuple[int, int]  # the first and last time at which any of its rows was known
    fingerprint: int  # a hash of it, and of the terms that decide what its rows mean

    @property
    def id(self) -> int:
        return int(self.row.id)

    @property
    def live(self) -> bool:
        return self.void is None and self.row.outcome != "refused"

    @property
    def spans(self) -> Spans:
        return spans_of([self])[0]

    def __str__(self) -> str:
        return f"delivery {self.id} ({', '.join(filter(None, (self.row.source, self.row.name)))})"


_AS_THEY_ARE = ("known_at", "dated", "own_basis", "lag", "lagged", "by_row_date", "fingerprint")
_CODED = ("basis", "calendar", "currency")
_TERMS = (*_AS_THEY_ARE, *_CODED, "basis_date", "void", "first_known", "last_known")


class DeliveryList(Sequence[Delivery]):
    """Some deliveries, in order. A `Delivery` costs a row from the database, so for many of them use `column`."""

    def __init__(self, ids: Array, settled: Settled, columns: Columns) -> None:
        self.ids, self._settled, self._columns = ids, settled, columns

    def column(self, name: str) -> Array:
        """One of `Settled.terms`, or else of `Summaries.columns`."""
        values: Array = self._columns[name][self.ids]
        return values

    def shapes(self) -> tuple[list[Shape], Array]:
        """Those that they have, and which each one has."""
        numbers = self.column("shape")
        used = np.bincount(numbers) > 0
        return [self._settled.summaries.shapes[at] for at in np.flatnonzero(used)], (used.cumsum() - 1)[numbers]

    def of_each(self, name: str, dtype: type = object) -> Array:
        """A field of each one's `Shape`."""
        shapes, which = self.shapes()
        values: Array = np.array([getattr(each, name) for each in shapes], dtype)[which]
        return values

    def stored(self, name: str) -> list[Any]:
        """Any column of their rows."""
        return self._settled.summaries.values(name, self.ids.tolist())

    def numbered(self, ids: Array) -> "DeliveryList":
        """Any of the pin's."""
        return DeliveryList(ids, self._settled, self._columns)

    def where(self, wanted: Array) -> "DeliveryList":
        return self.numbered(self.ids[wanted])

    def having(self, flag: str) -> "DeliveryList":
        return self.where(self.column(flag))

    def after(self, number: int) -> "DeliveryList":
        return self[int(self.ids.searchsorted(number, "right")) :]

    def since(self, commit: int) -> "DeliveryList":
        """Those of later commits."""
        return self.after(int(self._columns["commit"].searchsorted(commit, "right")) - 1)

    def spans(self) -> tuple[Array, Array]:
        """A row for each span, and how many each delivery has."""
        only = np.column_stack([self.column(name) for name in ("symbol", "first_time", "last_time")])
        several, counts = only[:, 0] == SEVERAL_SPANS, (only[:, 0] != NO_SPAN).astype(np.int64)
        if not several.any():
            return only[counts > 0], counts
        fetched, counts[several] = unpacked_spans(self.where(several).stored("spans"))
        if several.all():
            return fetched, counts
        spans = only.repeat(counts, axis=0)
        spans[ranges((counts.cumsum() - counts)[several], counts[several])] = fetched
        return spans, counts

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, at: int) -> Delivery: ...
    @overload
    def __getitem__(self, at: slice) -> "DeliveryList": ...
    def __getitem__(self, at: int | slice) -> "Delivery | DeliveryList":
        if isinstance(at, slice):
            return self.numbered(self.ids[at])
        if (number := int(self.ids[at])) not in self._settled.made:
            start = at % len(self) // _NEIGHBOURS * _NEIGHBOURS
            self._made(self.ids[start : start + _NEIGHBOURS].tolist())
        found: Delivery = self._settled.made[number]
        return found

    def __iter__(self) -> Iterator[Delivery]:
        """In ever longer pages, since many callers stop early."""
        start, size = 0, _NEIGHBOURS
        while start < len(self):
            yield from self._made(self.ids[start : start + size].tolist())
            start, size = start + size, min(4 * size, _LONGEST_PAGE)

    def __reversed__(self) -> Iterator[Delivery]:
        return iter(self[::-1])

    def _made(self, numbers: list[int]) -> list[Delivery]:
        made = self._settled.made
        if new := [each for each in numbers if each not in made]:
            rows, ids = self._settled.summaries.rows(new), np.array(new)
            self._made([row.part_of for row in rows if row.part_of])
            for row, *values in zip(rows, *(self._columns[name][ids].tolist() for name in _TERMS), strict=True):
                made[row.id] = self._delivery(row, dict(zip(_TERMS, values, strict=True)))
        return list(map(made.__getitem__, numbers))

    def _delivery(self, row: Any, terms: dict[str, Any]) -> Delivery:
        fields: dict[str, Any] = {name: terms[name] for name in _AS_THEY_ARE}
        fields |= {name: labels.text(terms[name]) for name in _CODED}
        return Delivery(
            row=row,
            basis_date=None if terms["basis_date"] == NO_TIME else terms["basis_date"],
            void=self._settled.said_of(row.id, row.part_of)["void"] if terms["void"] else None,
            file=self._settled.made.get(row.part_of),
            known_range=(terms["first_known"], terms["last_known"]),
            **fields,
        )


@dataclass(frozen=True)
class Deliveries:
    declared: int  # the version of the declarations
    all: DeliveryList
    _feeds: dict[FeedName, DeliveryList]
    terms: Columns  # by id; row 0 is padding
    _columns: Columns  # with those of the summaries

    def __getitem__(self, number: int) -> Delivery:
        if not isinstance(number, int | np.integer) or isinstance(number, bool) or not 0 < number <= len(self.all):
            raise NotFoundError(
                f"There is no delivery {number!r}. `pit deliveries` lists the {len(self.all):,} there are."
            )
        return self.all[number - 1]

    @property
    def feeds(self) -> Mapping[FeedName, Sequence[Delivery]]:
        return self._feeds

    def whose(self, name: str, value: int) -> DeliveryList:
        """Those that have a value in one column."""
        return self.all.numbered(np.flatnonzero(self._columns[name][1:] == value) + 1)

    def of_feed(self, name: FeedName) -> DeliveryList:
        return self._feeds[name] if name in self._feeds else self.all[:0]

    def of_kind(self, kind: str) -> dict[FeedName, DeliveryList]:
        return {name: deliveries for name, deliveries in self._feeds.items() if name.kind == kind}

    @cached_property
    def last_ids(self) -> dict[str, int]:
        last: dict[str, int] = {}
        for name, deliveries in self._feeds.items():
            last[name.kind] = max(last.get(name.kind, 0), int(deliveries.ids[-1]))
        return last

    def version(self, kind: str) -> tuple[int, int]:
        return self.declared, self.last_ids.get(kind, 0)

    def known(self, delivery: Array, own: Array | None) -> Array:
        """When each row was known: its own time if it has one, else its delivery's."""
        known: Array = self.terms["known_at"][delivery]
        return known if own is None else np.where(own == NO_TIME, known, own)

    def days_for_symbols(self, rows: Columns, row_days: Array) -> tuple[Array, Array, Array]:
        """The two dates on which each row's symbol can be looked up, and whether the row's own comes first."""
        return row_days, rows["known"] // times.DAY * times.DAY, self.terms["by_row_date"][rows["delivery"]]

    def complete(self, kind: str) -> list[DeliveryList]:
        """Each source's complete deliveries, if it has any."""
        if kind not in self._complete:
            found = (each.having("complete").having("live") for each in self.of_kind(kind).values())
            self._complete[kind] = list(filter(None, found))
        return self._complete[kind]

    @cached_property
    def _complete(self) -> dict[str, list[DeliveryList]]:
        return {}


def read_deliveries(snapshot: Snapshot) -> Deliveries:
    declarations, count, mirror = read_declarations(snapshot), snapshot.count(schema.delivery), snapshot.mirror

    def build(_: object) -> Deliveries:
        summaries = snapshot.summaries
        settled = mirror.derived("settled", declarations.of_deliveries, lambda _: Settled(summaries, declarations))
        settled.reach(count)
        terms = settled.terms.first(count + 1)
        columns = summaries.columns(count) | terms
        every = DeliveryList(terms["id"][1:], settled, columns)
        feeds = {name: every.numbered(ids) for name, ids in settled.feeds(count).items()}
        return Deliveries(declarations.version, every, feeds, terms, columns)

    return mirror.derived("deliveries", (declarations.version, count), build)
