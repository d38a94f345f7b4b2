"""What a field's name says of how actions affect it."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from pit.arrays import Columns

_PRICE = re.compile(r"(^|_)(open|high|low|close|bid|ask|mid|price|vwap|last|settle|settlement|spread)(_|$)")
_SHARES = re.compile(r"(^|_)(volume|vol|size|qty|quantity)(_|$)")
_NEITHER = re.compile(r"(^|_)(adj|adjusted|interest|count|time|percent|quote|dollar|notional|implied|date)(_|$)")
_NOT_LAST = re.compile(r"(^|_)(open|high|low|vwap|spread)(_|$)")
_OPPOSITES = {"high": "low", "low": "high", "bid": "ask", "ask": "bid"}


@cache
def unit_of(field: str) -> Literal["price", "shares"] | None:
    """None for a field, such as `trades`, that is served as it was delivered."""
    if _NEITHER.search(field):
        return None
    return "shares" if _SHARES.search(field) else "price" if _PRICE.search(field) else None


def scale_of(rows: Columns, field: str) -> Any:
    """What turns a field's delivered values into as-traded ones."""
    unit = unit_of(field)
    return rows.get("scale", 1) if unit == "price" else 1 / rows.get("split_scale", 1) if unit else 1


def closing_fields(fields: Sequence[str]) -> list[str]:
    """The fields that can stand for a bar's price, best first. A bar's is the first that it has."""
    prices = [field for field in fields if unit_of(field) == "price" and not _NOT_LAST.search(field)]
    return sorted(prices, key=lambda field: (field != "close", "close" not in field, "mid" not in field, field))


def opposite(field: str) -> str:
    """The field that becomes this one when a quote is turned upside down."""
    return "_".join(_OPPOSITES.get(word, word) for word in field.split("_"))
