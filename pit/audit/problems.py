"""What a check of the ledger can find, and the digest that it is held against."""

import re
from typing import Any, NamedTuple, Self

from pit.errors import InputError

_DIGEST = re.compile(r"pit:(\d{1,18}):([0-9a-f]{64})")


class Problem(NamedTuple):
    text: str
    commit: Any = None  # as it is stored, which in SQLite may be any type


class Digest(NamedTuple):
    number: int
    hash: bytes

    @classmethod
    def parse(cls, line: str) -> Self:
        if (match := _DIGEST.fullmatch(str(line).strip())) is None:
            raise InputError(f"digest={line!r:.100} is not a digest. Give the line that `pit digest` printed.")
        return cls(int(match[1]), bytes.fromhex(match[2]))

    def __str__(self) -> str:
        return f"pit:{self.number}:{self.hash.hex()}"
