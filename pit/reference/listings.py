"""What sources say of instruments: who held which symbol when, and their details."""

from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, PositiveFloat
from stdnum import isin
from stdnum.exceptions import InvalidChecksum, ValidationError

from pit import times
from pit.arrays import Array, Columns, firsts, group_numbers, lasts, take, where
from pit.ledger.hashing import short_hash
from pit.ledger.kinds import Day, Fact, Kind
from pit.ledger.mirror import Snapshot
from pit.reference.assertions import live_assertions, revision_rows
from pit.reference.deliveries import Deliveries
from pit.reference.resolve import day_key, in_order
from pit.times import DAWN, DAY, FOREVER, NO_TIME

DETAILS = (
    *("isin", "name", "exchange", "currency", "calendar", "asset_class", "sector"),
    *("tick_size", "contract_size", "price_multiplier", "listed", "delisted"),
)
APPROVED = "approved match"  # the source of what a curator has approved, which outranks all others


def checked_isin(text: str) -> str:
    try:
        return str(isin.validate(text))
    except ValidationError as error:
        problem = "its check digit is wrong" if isinstance(error, InvalidChecksum) else "it is not an ISIN"
        raise ValueError(f"{problem}. Correct it, or leave it empty") from None


class Listing(Fact):
    source: str
    holder: str  # "id:" and the source's own id, or "isin:" and the ISIN, or empty
    symbol: str
    valid_from: Day | None = None
    valid_to: Day | None = None
    withdrawn: bool = False
    isin: Annotated[str, AfterValidator(checked_isin)] | None = None
    name: str | None = None
    exchange: str | None = None
    currency: str | None = None
    calendar: str | None = None
    asset_class: str | None = None
    sector: str | None = None
    tick_size: PositiveFloat | None = None
    contract_size: PositiveFloat | None = None
    price_multiplier: PositiveFloat | None = None
    listed: Day | None = None
    delisted: Day | None = None


def _rivalry(name: str, row: Any) -> int:
    return short_hash(row.source, getattr(row, name)) if row.holder and not is_dated(row) else 0


KIND = Kind(
    "instruments",
    "listing",
    Listing,
    key=("source", "holder", "symbol", "valid_from"),
    small=True,
    numbers={
        "claims": (lambda fact: holder_of(fact) is not None, np.int64),
        **{f"rivals_by_{name}": (partial(_rivalry, name), np.int64) for name in ("holder", "symbol")},
    },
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


class Listed(NamedTuple):
    """One key's revisions, oldest first."""

    symbol: int
    rows: list[Any]
    known: tuple[int, ...]
    claimed: tuple[int, ...]  # when it was first said, and each time it came back after its source had said otherwise

    @property
    def row(self) -> Any:
        return self.rows[-1]


def standing_assertions(snapshot: Snapshot, deliveries: Deliveries, horizon: int) -> Columns:
    """By `key`, in `order`: their list's date, else when they were known. A key stands `until` it is withdrawn."""
    found = live_assertions(snapshot, deliveries, KIND)
    found = where(found, found["known"] <= horizon)
    found["key"] = group_numbers(deliveries.terms["source"][found["delivery"]], found["symbol"], found["variant"])
    found["order"] = np.where(found["day"] == NO_TIME, found["known"], np.minimum(found["day"], found["known"]))
    found = take(found, in_order(found["key"], found["order"], found["delivery"]))
    ends = np.where(found["withdrawn"], found["known"], FOREVER)[lasts(found["key"])]
    return found | {"until": ends[firsts(found["key"]).cumsum() - 1]}


def read_claims(snapshot: Snapshot, found: Columns) -> list[Listed]:
    """The keys that say who held a symbol, in the order in which they became known."""
    found = where(found, (found["claims"] != 0) & (found["until"] == FOREVER))
    key = found["key"]
    returns: dict[int, list[int]] = {}
    for at in _returns(found, key).tolist():
        returns.setdefault(int(key[at]), []).append(int(found["known"][at]))
    changed = firsts(key, found["revision"])
    found, key = take(found, changed), key[changed]
    rows = revision_rows(snapshot, KIND, found["revision"])
    known, symbol = tuple(found["known"].tolist()), found["symbol"].tolist()
    ends = (lasts(key).nonzero()[0] + 1).tolist()
    listed = []
    for start, end in zip([0, *ends], ends, strict=False):
        claimed = known[start], *returns.get(int(key[start]), ())
        listed.append(Listed(symbol[start], rows[start:end], known[start:end], claimed))
    return sorted(listed, key=lambda entry: entry.known[0])


def _returns(found: Columns, key: Array) -> Array:
    """The undated claims that are made again, after a day on which their holder or symbol came with another."""
    back = np.zeros(len(key), bool)
    for name in ("holder", "symbol"):
        rivalries = found[f"rivals_by_{name}"]
        rivalry = np.unique(rivalries, return_inverse=True)[1]
        turn = np.unique(day_key(rivalry, found["known"]), return_inverse=True)[1]
        back[1:] |= (key[1:] == key[:-1]) & (np.diff(turn) > 1) & (rivalries[1:] != 0)
    return np.flatnonzero(back)
