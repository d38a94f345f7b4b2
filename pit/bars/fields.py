"""What a field's name says of how actions affect it."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

_PRICE = re.compile(r"(^|_)(open|high|low|close|bid|ask|mid|price|vwap|last|settle|settlement|spread)(_|$)")
_SHARES = re.compile(r"(^|_)(volume|vol|size|qty|quantity)(_|$)")
_NEITHER = re.compile(r"(^|_)(adj|adjusted|interest|count|time|percent|quote|dollar|notional|implied|date)(_|$)")


@cache
def unit_of(field: str) -> Literal["price", "shares"] | None:
    """None for a field, such as `trades`, that is served as it was delivered."""
    if _NEITHER.search(field):
        return None
    return "shares" if _SHARES.search(field) else "price" if _PRICE.search(field) else None


def closing_field(fields: Sequence[str]) -> str | None:
    """The field that stands for a bar's price."""
    prices = [field for field in fields if unit_of(field) == "price"]
    return min(prices, key=lambda field: (field != "close", "close" not in field, "mid" not in field), default=None)
