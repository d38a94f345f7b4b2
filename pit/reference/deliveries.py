"""Deliveries as they stand at a pin, with every declaration applied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pit import times
from pit.arrays import NO_INTS, Array, Columns, join
from pit.errors import NotFoundError
from pit.ledger import blobs, schema
from pit.ledger.hashing import short_hash
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import pack, unpack
from pit.reference import labels
from pit.reference.declarations import Declarations, read_declarations
from pit.reference.resolve import NEVER_ASSUMED
from pit.times import NO_TIME

_TERMS = ("known_at", "basis", "basis_date", "zone", "calendar", "currency", "backfill", "lag", "symbols_on")
_OF_THE_FILE = ("void", "known_at", "backfill")  # these hold for all that came in one file
_ONLY_FOR_EARLIER = ("known_at", "basis_date")  # or tomorrow's delivery would be backdated
_FEW_SPANS, _PLAIN, _PACKED_SPANS = 8, bytes(8), attrgetter("row.spans")


class FeedName(NamedTuple):
    kind: str
    source: str
    feed: str  # the interval of bars, or the universe of members


class Spans(NamedTuple):
    """The symbols that a delivery covers, in order, with the first and last time of each."""

    symbol: Array
    first: Array
    last: Array

    def packed(self) -> bytes:
        """A few are written plainly, so that those of many deliveries can be read in one step."""
        if len(self.symbol) <= _FEW_SPANS:
            return _PLAIN + np.column_stack(self).astype("<i8").tobytes()
        content = pack(self._asdict())
        return len(content).to_bytes(8, "little") + blobs.compress(content)


NO_SPANS = Spans(NO_INTS, NO_INTS, NO_INTS)


@lru_cache(maxsize=512)
def _plain_spans(packed: bytes) -> bytes:
    """Symbol, first and last, span after span."""
    size = int.from_bytes(packed[:8], "little")
    return (
        np.column_stack(Spans(**unpack(pa.decompress(packed[8:], size, "zstd", asbytes=True)))).astype("<i8").tobytes()
    )


def spans_of(deliveries: "Sequence[Delivery]") -> tuple[Spans, Array]:
    """Their spans end to end, and the position of each one's delivery."""
    parts = [each[8:] if each.startswith(_PLAIN) else _plain_spans(each) for each in map(_PACKED_SPANS, deliveries)]
    spans = Spans(*np.frombuffer(b"".join(parts), "<i8").reshape(-1, 3).T.copy())
    return spans, np.arange(len(parts)).repeat(np.array(list(map(len, parts)), np.int64) // 24)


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

    @property
    def id(self) -> int:
        return int(self.row.id)

    @property
    def live(self) -> bool:
        return self.void is None and self.row.outcome != "refused"

    @property
    def spans(self) -> Spans:
        return spans_of([self])[0]

    @property
    def known_range(self) -> tuple[int, int]:
        """The first and last time at which any of its rows was known."""
        row = self.row
        own = [] if row.first_row_known is None else [row.first_row_known, row.last_row_known]
        moments = own if row.all_rows_known and not row.complete else [*own, self.known_at]
        return min(moments), max(moments)

    @property
    def fingerprint(self) -> int:
        terms = (self.known_at, self.dated, self.basis, self.own_basis, self.basis_date, self.lag, self.by_row_date)
        return short_hash(self.id, self.row.commit, self.row.loaded_at, self.row.content_hash, *terms)

    def __str__(self) -> str:
        return f"delivery {self.id} ({', '.join(filter(None, (self.row.source, self.row.name)))})"


def settled(row: Any, file: Delivery | None, declarations: Declarations) -> Delivery:
    """A declaration on the delivery beats its load's arguments, which beat its source's, which beat its layout.

    One that is part of a `file` has the source of that.
    """
    source = row.source if file is None else file.row.source
    terms = {name: getattr(row, f"layout_{name}") for name in ("basis", "currency", "calendar")}
    for name, value in declarations.of("source", source).items():
        if name not in _ONLY_FOR_EARLIER or declarations.commits["source", source, name] >= row.commit:
            terms[name] = value
    terms |= {name: value for name in _TERMS if (value := getattr(row, name)) is not None}
    terms |= {name: value for name, value in declarations.of("delivery", row.part_of).items() if name in _OF_THE_FILE}
    terms |= declarations.of("delivery", row.id)
    return Delivery(
        row,
        known_at=terms.get("known_at", row.last_row_known if row.all_rows_known else row.loaded_at),
        dated="known_at" in terms or "basis_date" in terms,
        basis=terms["basis"],
        own_basis=row.basis is not None or "basis" in declarations.of("delivery", row.id),
        basis_date=terms.get("basis_date"),
        calendar=terms.get("calendar"),
        currency=terms.get("currency"),
        lag=terms.get("lag", 0) if terms.get("backfill", True) else NEVER_ASSUMED,
        lagged="lag" in terms,
        by_row_date=terms.get("symbols_on", "row" if row.kind == "members" else "known_at") == "row",
        void=terms.get("void"),
        file=file,
    )


_TERM_COLUMNS: dict[str, tuple[Callable[[Delivery], Any], type]] = {
    **{name: (attrgetter(name), np.int64) for name in ("known_at", "lag")},
    **{name: (attrgetter(name), bool) for name in ("dated", "lagged", "own_basis", "by_row_date", "live")},
    "source": (lambda delivery: labels.code(delivery.row.source), np.int64),
    "basis": (lambda delivery: labels.code(delivery.basis), np.int64),
    "basis_date": (lambda delivery: _or_none(delivery.basis_date), np.int64),
    "clock_zone": (lambda delivery: labels.code(delivery.row.clock_zone), np.int64),
}


def term_columns(deliveries: list[Delivery]) -> Columns:
    """Their terms, to be looked up a column at a time."""
    return {name: np.array(list(map(read, deliveries)), dtype) for name, (read, dtype) in _TERM_COLUMNS.items()}


def _or_none(moment: int | None) -> int:
    return NO_TIME if moment is None else moment


@dataclass(frozen=True)
class Deliveries:
    declared: int  # the version of the declarations
    all: list[Delivery]
    feeds: dict[FeedName, list[Delivery]]
    terms: Columns  # by id; row 0 is padding

    def __getitem__(self, number: int) -> Delivery:
        if not isinstance(number, int | np.integer) or isinstance(number, bool) or not 0 < number <= len(self.all):
            raise NotFoundError(
                f"There is no delivery {number!r}. `pit deliveries` lists the {len(self.all):,} there are."
            )
        return self.all[number - 1]

    def of_kind(self, kind: str) -> dict[FeedName, list[Delivery]]:
        return {name: deliveries for name, deliveries in self.feeds.items() if name.kind == kind}

    @cached_property
    def last_ids(self) -> dict[str, int]:
        last: dict[str, int] = {}
        for name, deliveries in self.feeds.items():
            last[name.kind] = max(last.get(name.kind, 0), deliveries[-1].id)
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

    def complete(self, kind: str) -> list[list[Delivery]]:
        """Each source's complete deliveries, if it has any."""
        return self._complete.get(kind, [])

    @cached_property
    def _complete(self) -> dict[str, list[list[Delivery]]]:
        found: dict[str, list[list[Delivery]]] = {}
        for name, deliveries in self.feeds.items():
            if complete := [each for each in deliveries if each.row.complete and each.live]:
                found.setdefault(name.kind, []).append(complete)
        return found


def read_deliveries(snapshot: Snapshot) -> Deliveries:
    declarations, count = read_declarations(snapshot), snapshot.count(schema.delivery)

    def build(earlier: Deliveries | None) -> Deliveries:
        if earlier is None or earlier.declared != declarations.version or len(earlier.all) > count:
            padding = {name: np.zeros(1, values.dtype) for name, values in term_columns([]).items()}
            earlier = Deliveries(declarations.version, [], {}, padding)
        every = list(earlier.all)
        for row in snapshot.rows(schema.delivery, len(every)):
            every.append(settled(row, every[row.part_of - 1] if row.part_of else None, declarations))
        added = every[len(earlier.all) :]
        by_feed: dict[FeedName, list[Delivery]] = {}
        for delivery in added:
            by_feed.setdefault(FeedName(delivery.row.kind, delivery.row.source, delivery.row.feed), []).append(delivery)
        feeds = earlier.feeds | {name: earlier.feeds.get(name, []) + new for name, new in by_feed.items()}
        return Deliveries(earlier.declared, every, feeds, join([earlier.terms, term_columns(added)]))

    return snapshot.mirror.derived("deliveries", (declarations.version, count), build)
