"""BLAKE3 over a canonical encoding of values, which no database or library version can change."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from blake3 import blake3
from sqlalchemy import quoted_name

from pit.errors import InputError
from pit.parallel import batched

HASH_SIZE = 32
_VERSION = b"pit/1"
_whole = struct.Struct("<cq").pack
_int = partial(_whole, b"i")
_real = struct.Struct("<cd").pack


@lru_cache(maxsize=1024)  # most are the same in row after row
def _text(value: str) -> bytes:
    try:
        return _whole(b"s", len(value)) + value.encode()
    except UnicodeEncodeError:  # as in a file's name that is not UTF-8
        raise InputError(f"{value[:80]!a} is not valid Unicode, so it cannot be stored. Write it in UTF-8.") from None


def _bytes(value: bytes) -> bytes:
    return _whole(b"b", len(value)) + value


_ENCODERS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"n",
    bool: lambda value: b"t" if value else b"f",
    int: _int,
    float: lambda value: b"n" if value != value else _real(b"r", value + 0.0),  # SQLite keeps neither NaN nor -0
    bytes: _bytes,
    str: _text,
    quoted_name: _text,  # a table's name
}


def encode(values: Iterable[Any]) -> bytes:
    return b"".join([_ENCODERS[type(value)](value) for value in values])


def encode_each(columns: Iterable[Sequence[Any]]) -> Iterable[bytes]:
    """`encode` of each row of some columns."""
    return map(b"".join, zip(*map(_encoded_column, columns), strict=True))


def _encoded_column(values: Sequence[Any]) -> Iterable[bytes]:
    if len(set(map(type, values))) != 1:
        return [_ENCODERS[type(value)](value) for value in values]
    encoder = _ENCODERS[type(values[0])]
    if values[0] == values[-1] and values.count(values[0]) == len(values):
        return repeat(encoder(values[0]), len(values))
    return map(encoder, values)


def hash_values(*values: Any) -> bytes:
    return blake3(_VERSION + encode(values)).digest()


def hash_revision(fact: bytes, number: int, known_at: int, previous: bytes | None) -> tuple[bytes, bytes]:
    """Its content hash, from the encoding of its table's name and its fields; and its link in the key's chain."""
    content = blake3(_VERSION + fact).digest()
    link = _VERSION, _bytes(content), _int(number), _int(known_at), _ENCODERS[type(previous)](previous)
    return content, blake3(b"".join(link)).digest()


def hash_bytes(content: bytes | memoryview) -> bytes:
    return blake3(content).digest()


def short_hash(*values: Any) -> int:
    return int.from_bytes(hash_values(*values)[:8], "little", signed=True)


def hashed_part(names: Sequence[str]) -> slice:
    """Of a table's columns: all but a blob's content, which the blob's own hash covers."""
    return slice(-1 if names[-1] == "content" else None)


def encode_rows(rows: Iterable[Any]) -> bytes:
    return b"".join([encode(row[hashed_part(row._fields)]) for row in rows])


def new_hasher() -> blake3:
    return blake3(_VERSION)


def hash_encoded(parts: Iterable[bytes]) -> bytes:
    hasher = new_hasher()
    for part in parts:
        hasher.update(part)
    return hasher.digest()


def hash_rows(rows: Iterable[Any]) -> bytes:
    """Of those that one commit added to one table."""
    return hash_encoded(map(encode_rows, batched(rows, 16)))


def hash_commit(commit: Mapping[str, Any], tables: Mapping[str, bytes]) -> bytes:
    """`tables` has the hash of the rows added to each table that gained any."""
    header = [commit[name] for name in ("id", "recorded_at", "author", "note", "key", "previous_hash")]
    return hash_values(*header, *(part for name in sorted(tables) for part in (name, tables[name])))
