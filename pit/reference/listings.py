"""What sources say of instruments: who held which symbol when, and their details."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pit import times
from pit.arrays import Array, Columns, lasts, take
from pit.ledger import revisions, schema
from pit.ledger.hashing import short_hash
from pit.ledger.mirror import Snapshot
from pit.reference.assertions import live_assertions
from pit.reference.deliveries import Deliveries
from pit.reference.resolve import day_key, in_order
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


def _rivalry(name: str, row: Any) -> int:
    return short_hash(row.source, getattr(row, name)) if row.holder and not is_dated(row) else 0


KIND = revisions.Kind(
    "instruments",
    schema.listing,
    Listing,
    key=("source", "holder", "symbol", "valid_from"),
    numbers={f"rivals_by_{name}": (partial(_rivalry, name), np.int64) for name in ("holder", "symbol")},
)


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
    claimed: list[int]  # when it was first said, and each time that it came back after its source had said otherwise

    @property
    def row(self) -> Any:
        return self.rows[-1]


def read_listings(snapshot: Snapshot, deliveries: Deliveries, horizon: int) -> list[Listed]:
    """Every key that stands, in the order in which they became known."""
    found = live_assertions(snapshot, deliveries, KIND)
    found = take(found, found["known"] <= horizon)
    key = revisions.keys(snapshot, KIND).number[found["revision"]]
    order = in_order(key, found["known"], found["delivery"])
    found, key = take(found, order), key[order]
    returns: dict[int, list[int]] = {}
    for at in _returns(found, key).tolist():
        returns.setdefault(int(key[at]), []).append(int(found["known"][at]))
    last = lasts(key)
    changed = last.copy()
    changed[:1] = True
    changed[1:] = last[:-1] | (found["revision"][1:] != found["revision"][:-1])
    found, key = take(found, changed), key[changed]
    table = snapshot.shared_rows(KIND.table)
    rows = [table[number - 1] for number in found["revision"].tolist()]
    known, delivery, symbol = (found[name].tolist() for name in ("known", "delivery", "symbol"))
    ends = (lasts(key).nonzero()[0] + 1).tolist()
    listed = []
    for start, end in zip([0, *ends], ends, strict=False):
        claimed = [known[start], *returns.get(int(key[start]), [])]
        listed.append(Listed(symbol[start], rows[start:end], known[start:end], delivery[start:end], claimed))
    return sorted((entry for entry in listed if not entry.row.withdrawn), key=lambda entry: entry.known[0])


def _returns(found: Columns, key: Array) -> Array:
    """The undated claims that are made again, after a day on which their holder or symbol came with another."""
    back = np.zeros(len(key), bool)
    for name in ("holder", "symbol"):
        rivalries = found[f"rivals_by_{name}"]
        rivalry = np.unique(rivalries, return_inverse=True)[1]
        turn = np.unique(day_key(rivalry, found["known"]), return_inverse=True)[1]
        back[1:] |= (key[1:] == key[:-1]) & (np.diff(turn) > 1) & (rivalries[1:] != 0)
    return np.flatnonzero(back)
