"""Short texts, such as a calendar's name, as numbers that fit in an array and are the same in every process."""

from functools import cache

from pit.ledger.hashing import short_hash

_LONG_TEXTS: dict[int, str] = {}


@cache
def code(text: str | None) -> int:
    """A text of up to seven bytes is its own number, so that number can be stored."""
    written = (text or "").encode()
    if len(written) < 8:
        return int.from_bytes(written)
    number = -abs(short_hash(text))
    _LONG_TEXTS[number] = written.decode()
    return number


def text(number: int) -> str | None:
    return _LONG_TEXTS[number] if number < 0 else number.to_bytes(7).lstrip(b"\0").decode() or None
