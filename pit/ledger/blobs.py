"""Content-addressed, compressed bytes. Each has a row, and its content is either there or in the store's bucket."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from blake3 import blake3
from sqlalchemy import select

from pit.errors import InputError, StoreError
from pit.ledger import schema
from pit.ledger.bucket import Bucket
from pit.ledger.commits import Writer
from pit.ledger.database import Database
from pit.ledger.hashing import HASH_SIZE, hash_bytes
from pit.parallel import batched, threaded

PART_SIZE = 4 << 20
_PER_QUERY = 64
_TABLE = schema.blob


class Blob(NamedTuple):
    hash: bytes
    size: int
    content: bytes  # compressed; empty if it was not found
    place: str | None = None  # of its object, if it was looked for in a bucket

    @classmethod
    def of(cls, content: bytes | memoryview) -> "Blob":
        return cls(hash_bytes(content), len(content), compress(content))

    def opened(self) -> bytes:
        try:
            content: bytes = pa.decompress(self.content, self.size, "zstd", asbytes=True)
            if self.content and hash_bytes(content) == self.hash:
                return content
        except (OSError, ValueError, TypeError, MemoryError, pa.ArrowException):
            pass
        fault = "does not match its hash" if self.content else "is missing"
        raise StoreError(f"The blob {self.place or self.hash.hex()[:16]} {fault}. Run `pit verify`; restore a backup.")

    def is_intact(self) -> bool:
        try:
            self.opened()
        except StoreError:
            return False
        return True


def compress(content: bytes | memoryview) -> bytes:
    return bytes(pa.compress(content, "zstd", asbytes=True))


def put(writer: Writer, blobs: Sequence[Blob]) -> None:
    """One that has a row already is still sent to a bucket, so that no commit rests on an object that was lost."""
    by_hash = {blob.hash: blob for blob in blobs}
    held = set(writer.connection.scalars(select(_TABLE.c.hash).where(_TABLE.c.hash.in_(list(by_hash)))))
    rows = []
    for blob in by_hash.values():
        # A dry run's blobs stay in their rows, where it can read them until they are rolled back.
        content = blob.content if writer.dry_run else placed(writer.ledger.database, blob)
        if blob.hash not in held:
            rows.append(blob._asdict() | {"content": content})
    writer.add(_TABLE, rows)


def placed(database: Database, blob: Blob) -> bytes | None:
    """The content that its row is to hold: none if the store has a bucket, to which it then starts on its way."""
    if (bucket := database.bucket()) is None:
        return blob.content
    bucket.connect()
    database.uploads().start(blob.hash, blob.content, partial(upload, bucket, blob))
    return None


def upload(bucket: Bucket, blob: Blob) -> None:
    """An object that is there already, as after a load that failed, is used if it is right."""
    if bucket.create(blob.hash, blob.content) or blob._replace(content=bucket.read(blob.hash)).is_intact():
        return
    raise StoreError(
        f"The object {bucket.place(blob.hash)} is there already with other bytes than its name says, and pit "
        "overwrites none. Nothing was stored. Delete that object, and try again."
    )


class Content(NamedTuple):
    """Bytes of any size, compressed in parts and ready to store."""

    hash: bytes
    size: int
    parts: Iterable[Blob]

    @classmethod
    def of(cls, pieces: Iterable[bytes]) -> "Content":
        hasher = blake3()
        parts = list(_compressed(pieces, hasher))
        return cls(hasher.digest(), sum(part.size for part in parts), parts)

    @classmethod
    def of_file(cls, path: Path) -> "Content":
        """It is read again as it is stored, and must not have changed since now."""
        first, size = blake3(), 0
        for piece in _pieces(path):
            first.update(piece)
            size += len(piece)

        def parts() -> Iterator[Blob]:
            again = blake3()
            yield from _compressed(_pieces(path), again)
            if again.digest() != first.digest():
                raise InputError(f"{path.name} changed while it was being loaded. Load it once it is complete.")

        return cls(first.digest(), size, parts())

    def put(self, writer: Writer) -> bytes:
        """Returns the parts' hashes, end to end."""
        hashes = []
        for some in batched(self.parts, 16):
            put(writer, some)
            hashes += [part.hash for part in some]
        return b"".join(hashes)


def _pieces(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            yield from iter(partial(file.read, PART_SIZE), b"")
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path and its permissions.") from None


def _compressed(pieces: Iterable[bytes], hasher: blake3) -> Iterator[Blob]:
    def cut() -> Iterator[memoryview]:
        for piece in pieces:
            hasher.update(piece)
            yield from (memoryview(piece)[at : at + PART_SIZE] for at in range(0, len(piece), PART_SIZE))

    return threaded(Blob.of, cut())


def put_parts(writer: Writer, content: bytes) -> bytes:
    return Content.of([content]).put(writer)


def get(database: Database, hashes: Iterable[bytes], at_once: int = _PER_QUERY) -> Iterator[Blob]:
    """One that is missing or damaged raises when it is opened."""
    for wanted in batched(hashes, at_once):
        query = select(_TABLE.c.hash, _TABLE.c.size, _TABLE.c.content).where(_TABLE.c.hash.in_(wanted))
        found = {blob.hash: blob for blob in of_rows(database, database.fetch(query))}
        yield from (found.get(name) or Blob(name, 0, b"") for name in wanted)


def of_rows(database: Database, rows: Sequence[Any]) -> list[Blob]:
    """With the content of those that are in the bucket."""
    away = [row.hash for row in rows if row.content is None and isinstance(row.hash, bytes)]
    found: dict[bytes, tuple[bytes, str]] = {}
    if away and (bucket := database.bucket()) is not None:
        contents = database.uploads().under_way(away)
        wanted = [name for name in away if name not in contents]
        contents.update(zip(wanted, bucket.read_all(wanted), strict=True))
        found = {name: (content, bucket.place(name)) for name, content in contents.items()}
    return [Blob(row.hash, row.size, *found.get(row.hash, (row.content or b"", None))) for row in rows]


def split_hashes(parts: bytes) -> list[bytes]:
    return [parts[at : at + HASH_SIZE] for at in range(0, len(parts), HASH_SIZE)]


def get_parts(database: Database, contents: Sequence[bytes]) -> Iterator[bytes]:
    """The bytes behind each result of `put_parts`."""
    blobs = get(database, [name for parts in contents for name in split_hashes(parts)])
    for parts in contents:
        yield b"".join([next(blobs).opened() for _ in split_hashes(parts)])


class PartsReader(io.RawIOBase):
    """The bytes behind a result of `Content.put`, as a file that fetches only the parts that are read."""

    def __init__(self, database: Database, parts: bytes) -> None:
        self._hashes, self._position = split_hashes(parts), 0
        sizes: dict[bytes, int] = {}
        for wanted in batched(self._hashes, 500):
            sizes.update(database.fetch(select(_TABLE.c.hash, _TABLE.c.size).where(_TABLE.c.hash.in_(wanted))))
        self._starts = [0, *accumulate(sizes.get(name, 1) for name in self._hashes)]  # a missing one fails when read
        self._part = lru_cache(2)(lambda at: next(get(database, [self._hashes[at]])).opened())

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        at = bisect_right(self._starts, self._position) - 1
        piece = memoryview(self._part(at))[self._position - self._starts[at] :][: len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
