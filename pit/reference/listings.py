"""What sources say of instruments: who held which symbol when, and their details."""

from dataclasses import dataclass
from typing import Any

from pit import times
from pit.arrays import lasts, take
from pit.ledger import revisions, schema
from pit.ledger.mirror import Snapshot
from pit.reference.assertions import live_assertions
from pit.reference.deliveries import Deliveries
from pit.reference.resolve import in_order
from pit.times import DAWN, DAY, FOREVER

DETAILS = ("isin", "name", "exchange", "currency", "calendar", "asset_class", "sector")


class Listing(revisions.Fact):
    source: str
    holder: str  # "id:" and the source's own id, or "isin:" and the ISIN, or empty
    symbol: str
    valid_from: int | None = None
    valid_to: int | None = None
    withdrawn: bool = False
    isin: str | None = None
    name: str | None = None
    exchange: str | None = None
    currency: str | None = None
    calendar: str | None = None
    asset_class: str | None = None
    sector: str | None = None


KIND = revisions.Kind(schema.listing, Listing, key=("source", "holder", "symbol", "valid_from"))


def is_dated(row: Any) -> bool:
    return row.valid_from is not None or row.valid_to is not None


def holder_of(row: Any) -> str | None:
    """None for a row that only describes whoever has the symbol."""
    return row.holder or (f"symbol:{row.symbol}:{row.valid_from}" if is_dated(row) else None)


def anchor_day(row: Any, known: int) -> int:
    """The day of the row's range that is nearest to when it was known: the one on which it is surest."""
    start, end = span(row)
    return max(start, min(times.day_of(known), end - DAY))


def span(row: Any) -> tuple[int, int]:
    return DAWN if row.valid_from is None else row.valid_from, FOREVER if row.valid_to is None else row.valid_to


@dataclass(frozen=True)
class Listed:
    """One key's revisions, oldest first."""

    symbol: int
    rows: list[Any]
    known: list[int]
    deliveries: list[int]

    @property
    def row(self) -> Any:
        return self.rows[-1]


def read_listings(snapshot: Snapshot, deliveries: Deliveries, horizon: int) -> list[Listed]:
    """Every key that stands, in the order in which they became known."""
    found = live_assertions(snapshot, deliveries, "instruments")
    found = take(found, found["known"] <= horizon)
    key = revisions.keys(snapshot, KIND).number[found["revision"]]
    order = in_order(key, found["known"], found["delivery"])
    found, key = take(found, order), key[order]
    last = lasts(key)
    changed = last.copy()
    changed[:1] = True
    changed[1:] = last[:-1] | (found["revision"][1:] != found["revision"][:-1])
    found, last = take(found, changed), lasts(key[changed])
    table = snapshot.shared_rows(KIND.table)
    rows = [table[number - 1] for number in found["revision"].tolist()]
    known, delivery, symbol = (found[name].tolist() for name in ("known", "delivery", "symbol"))
    ends = (last.nonzero()[0] + 1).tolist()
    listed = [
        Listed(symbol[start], rows[start:end], known[start:end], delivery[start:end])
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    return sorted((entry for entry in listed if not entry.row.withdrawn), key=lambda entry: entry.known[0])
