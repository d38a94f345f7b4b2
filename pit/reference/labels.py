"""Short texts, such as a calendar's name, as numbers that fit in an array and are the same in every process."""

from functools import cache

from pit.ledger.hashing import short_hash

_TEXTS: dict[int, str] = {}


@cache
def code(text: str | None) -> int:
    if text is None:
        return 0
    number = short_hash(text)
    _TEXTS[number] = text
    return number


def text(number: int) -> str | None:
    return _TEXTS[number] if number else None
