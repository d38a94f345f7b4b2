"""Futures: roots, their contracts, and rolls that a source has given."""

import re
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import AfterValidator, BeforeValidator, PositiveFloat, model_validator

from pit import times
from pit.arrays import Array, Columns
from pit.ledger.kinds import Day, Fact
from pit.reference import history
from pit.reference.names import ROOT
from pit.reference.resolve import HISTORY_AFTER
from pit.times import DAWN, DAY, NO_TIME

MONTH_CODES = "FGHJKMNQUVXZ"
DATES = ("expiry", "last_trade", "first_notice")
SPECIFICATION = ("contract_size", "tick_size", "currency")
_CODE = f"(?P<code>[{MONTH_CODES}])"
_ROOT_FIRST = re.compile(rf"(?P<root>[\w&.]+?)[ _]?{_CODE}(?P<year>(?:19|20)\d\d|\d\d?)")
_YEAR_FIRST = re.compile(rf"(?P<year>(?:19|20)\d\d)(?P<root>\w+){_CODE}")


def month_codes(text: str) -> str:
    """Delivery months, once each and in order."""
    letters = set(re.sub(r"[\s,]", "", text.upper()))
    if not letters or letters - set(MONTH_CODES):
        raise ValueError(f"write delivery months as letters of {MONTH_CODES}, as in HMUZ")
    return "".join(code for code in MONTH_CODES if code in letters)


class Root(Fact):
    source: str
    root: str
    exchange: str | None = None
    name: str | None = None
    currency: str | None = None
    calendar: str | None = None
    contract_size: PositiveFloat | None = None
    tick_size: PositiveFloat | None = None
    months: Annotated[str, AfterValidator(month_codes)] | None = None
    withdrawn: bool = False


Status = Annotated[Literal["exchange", "approximate", "unknown"], BeforeValidator(str.lower)]


class Contract(Fact):
    """A date with no status says nothing; one that is "unknown" takes back what its source said before."""

    source: str
    root: str
    month: Day  # the first day of the delivery month
    symbol: str | None = None
    first_trade: Day | None = None
    expiry: Day | None = None
    expiry_status: Status | None = None
    last_trade: Day | None = None
    last_trade_status: Status | None = None
    first_notice: Day | None = None
    first_notice_status: Status | None = None
    contract_size: PositiveFloat | None = None
    tick_size: PositiveFloat | None = None
    currency: str | None = None
    withdrawn: bool = False

    @model_validator(mode="after")
    def _dates_fit_their_statuses(self) -> Any:
        for name in DATES:
            status = getattr(self, f"{name}_status")
            if (getattr(self, name) is None) != (status in (None, "unknown")):
                raise ValueError(
                    f"{name}_status is {status}, but {name} is {'given' if status == 'unknown' else 'empty'}"
                )
        return self


class Roll(Fact):
    source: str
    root: str
    date: Day  # the first day on which the contract is held
    contract: str
    withdrawn: bool = False


def is_history(rows: Columns) -> Array:
    """Contracts are listed long before their month. Those of a root's earliest delivery, or long past, stand in."""
    found: Array = (rows["known"] <= rows["series_start"]) | (rows["known"] > rows["time"] + 31 * DAY + HISTORY_AFTER)
    return found


def listed_from(rows: Columns) -> Array:
    return np.where(rows["first_trade"] == NO_TIME, DAWN, rows["first_trade"])


ROOTS = history.Record(
    "roots",
    "root",
    Root,
    key=("source", "root", "exchange"),
    subject="root",
    small=True,
    names=ROOT,
    since=lambda rows: history.assumed_from(rows, np.full(len(rows["known"]), DAWN)),
)
CONTRACTS = history.Record(
    "contracts",
    "contract",
    Contract,
    key=("source", "root", "month"),
    subject="root",
    time="month",
    small=True,
    numbers={"first_trade": (lambda fact: NO_TIME if fact.first_trade is None else fact.first_trade, np.int64)},
    names=ROOT,
    since=lambda rows: history.assumed_from(rows, listed_from(rows), is_history(rows)),
)
ROLLS = history.Record(
    "rolls",
    "roll",
    Roll,
    key=("source", "root", "date"),
    subject="root",
    time="date",
    small=True,
    names=ROOT,
    since=lambda rows: history.assumed_from(rows, rows["time"] - DAY),
    one_source=True,
)


class Spelled(NamedTuple):
    root: str
    month: int
    symbol: str  # as it was written, unless the year came first


def parse_symbol(symbol: str, near: int | None = None, root: str | None = None) -> Spelled | None:
    """ESZ2015 or 2015ESZ. ESZ15 and ESZ5 need a day that the contract is `near`: the nearest such year is meant."""
    found = _YEAR_FIRST.fullmatch(symbol) or _ROOT_FIRST.fullmatch(symbol)
    if found is None or (len(found["year"]) < 4 and near is None):
        return None
    year, cycle = int(found["year"]), 10 ** len(found["year"])
    if near is not None and cycle < 10_000:
        year += (times.to_datetime(near).year - year + cycle // 2) // cycle * cycle
    month = times.day(f"{year}-{MONTH_CODES.index(found['code']) + 1:02}-01", "month")
    return Spelled(
        root or found["root"], month, symbol if found.re is _ROOT_FIRST else usual_symbol(found["root"], month)
    )


def usual_symbol(root: str, month: int) -> str:
    return f"{root}{code_of(month)}{times.to_datetime(month).year}"


def code_of(month: int) -> str:
    return MONTH_CODES[times.to_datetime(month).month - 1]
