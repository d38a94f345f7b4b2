"""BLAKE3 over a canonical encoding of values, which no database or library version can change."""

import struct
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

from blake3 import blake3
from sqlalchemy import quoted_name

from pit.parallel import batched

HASH_SIZE = 32
_VERSION = b"pit/1"
_whole = struct.Struct("<cq").pack
_real = struct.Struct("<cd").pack


@lru_cache(maxsize=1024)  # most are the same in row after row
def _text(value: str) -> bytes:
    return _whole(b"s", len(value)) + value.encode()


_ENCODERS: dict[type, Callable[[Any], bytes]] = {
    type(None): lambda _: b"n",
    bool: lambda value: b"t" if value else b"f",
    int: partial(_whole, b"i"),
    float: lambda value: b"n" if value != value else _real(b"r", value + 0.0),  # SQLite keeps neither NaN nor -0
    bytes: lambda value: _whole(b"b", len(value)) + value,
    str: _text,
    quoted_name: _text,  # a table's name
}


def _encode(values: Iterable[Any]) -> bytes:
    return b"".join([_ENCODERS[type(value)](value) for value in values])


def hash_values(*values: Any) -> bytes:
    return blake3(_VERSION + _encode(values)).digest()


def hash_bytes(content: bytes | memoryview) -> bytes:
    return blake3(content).digest()


def short_hash(*values: Any) -> int:
    return int.from_bytes(hash_values(*values)[:8], "little", signed=True)


def encode_rows(rows: Iterable[Any]) -> bytes:
    """Every column of every row, but for a blob's content, which the blob's own hash covers."""
    return b"".join([_encode(row[:-1] if row._fields[-1] == "content" else row) for row in rows])


def hash_encoded(parts: Iterable[bytes]) -> bytes:
    hasher = blake3(_VERSION)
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
