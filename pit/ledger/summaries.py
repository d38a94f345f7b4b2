"""The `delivery` table in memory. It grows by a row a minute, so only a few numbers are held of each row."""

import zlib
from collections import namedtuple
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from sqlalchemy import Select, bindparam, select

from pit.arrays import Array, Columns, Growing
from pit.errors import StoreError
from pit.ledger import checkpoints, schema
from pit.ledger.checkpoints import Checkpoints
from pit.ledger.database import Database
from pit.ledger.hashing import short_hash
from pit.ledger.rows import LOCK, fetch_rows
from pit.parallel import batched
from pit.times import NO_TIME

PLAIN_SPANS = bytes(8)  # what `spans` starts with, if 64-bit symbols, first times and last times follow
NO_SPAN, SEVERAL_SPANS = 0, -1  # as a symbol
_TABLE, _NAME, _PAGE = schema.delivery, ("deliveries",), 5000
_TIMES = ("loaded_at", "known_at", "basis_date", "first_row_known", "last_row_known")
_SPAN = ("symbol", "first_time", "last_time")
_COLUMNS = ("commit", "shape", "part_of", "rows", "request", "name", "stamp", *_TIMES, *_SPAN)
_NO_SPAN, _SEVERAL_SPANS = (np.array([each, 0, 0], "<i8").tobytes() for each in (NO_SPAN, SEVERAL_SPANS))

# What is the same in delivery after delivery.
Shape = namedtuple(
    "Shape",
    "kind source feed layout outcome complete fields all_rows_known clock_zone basis calendar currency backfill lag "
    "symbols_on layout_basis layout_currency layout_calendar has_rows has_assertions",
)
_shared = attrgetter(*Shape._fields[:-2])
_times_of = attrgetter(*_TIMES)


def request_number(request_hash: bytes) -> int:
    return int.from_bytes(request_hash[:8], "little", signed=True)


def name_number(name: str | None) -> int:
    return zlib.crc32((name or "").encode())


class Summaries:
    """Columns are by id, and row 0 is padding. `request` and `name` are short hashes, good only to narrow a search."""

    def __init__(self, database: Database, kept: Checkpoints) -> None:
        self._database, self._checkpoints = database, kept
        self._columns = Growing({name: np.array([-(name == "commit")], np.int64) for name in _COLUMNS})
        self.shapes: list[Shape] = []
        self._shape_numbers: dict[tuple[Any, ...], int] = {}
        self._rows: dict[int, Any] = {}  # those that were asked for, and the latest
        self._saved = 0
        self._ends: set[int] = set()  # the last of each run of rows that came together, since the checkpoint

    def __len__(self) -> int:
        return self._columns.size - 1

    def columns(self, count: int) -> Columns:
        return self._columns.first(count + 1)

    def count(self, commit: int) -> int:
        with LOCK:
            return int(self._columns["commit"].searchsorted(commit, "right")) - 1

    def rows(self, numbers: list[int]) -> list[Any]:
        for query in _among(select(_TABLE), [each for each in numbers if each not in self._rows]):
            self._rows |= {row.id: row for row in self._fetch(query)}
        return self._found(self._rows, numbers)

    def values(self, column: str, numbers: list[int]) -> list[Any]:
        """One column of some rows, which are not kept."""
        found = {each: getattr(row, column) for each in numbers if (row := self._rows.get(each)) is not None}
        for query in _among(select(_TABLE.c.id, _TABLE.c[column]), [each for each in numbers if each not in found]):
            found.update(self._database.fetch(query))
        return self._found(found, numbers)

    def _found(self, found: dict[int, Any], numbers: list[int]) -> list[Any]:
        try:
            return list(map(found.__getitem__, numbers))
        except KeyError as error:
            raise self._missing(error.args[0]) from None

    def _missing(self, number: int) -> StoreError:
        return StoreError(f"Delivery {number} is missing from {self._database.name}. Run `pit verify`.")

    def _fetch(self, query: Select[Any]) -> list[Any]:
        return fetch_rows(self._database, _TABLE, query)

    def fetch_through(self, commit: int) -> None:
        if not len(self):
            self._restore()
        while True:
            last = len(self)
            within = _TABLE.c.id.between(last + 1, last + _PAGE)
            page = self._fetch(select(_TABLE).where(within, _TABLE.c.commit <= commit).order_by(_TABLE.c.id))
            if page and page[-1].id != last + len(page):
                raise self._missing(next(number for number, row in enumerate(page, last + 1) if row.id != number))
            self.extend(page, keep=len(page) < _PAGE)
            if len(page) < _PAGE:
                return

    def extend(self, rows: list[Any], keep: bool = True) -> None:
        if not rows:
            return
        spans = np.frombuffer(b"".join([_only_span(row.spans) for row in rows]), "<i8").reshape(-1, 3)
        numbers = np.hstack([np.array(list(map(self._numbers, rows)), np.int64), spans])
        with LOCK:
            self._columns.put(rows[0].id, dict(zip(_COLUMNS, numbers.T, strict=True)))
            self._ends.add(rows[-1].id)
            if keep:
                self._rows |= {row.id: row for row in rows}

    def _numbers(self, row: Any) -> tuple[int, ...]:
        """In the order of `_COLUMNS`, up to the span."""
        shape = (*_shared(row), bool(row.rows), bool(row.assertions))
        if shape not in self._shape_numbers:
            with LOCK:
                self._add_shape(shape)
        moments = [NO_TIME if each is None else each for each in _times_of(row)]
        hashes = request_number(row.request_hash), name_number(row.name), _stamp(row)
        return row.commit, self._shape_numbers[shape], row.part_of or 0, row.rows, *hashes, *moments

    def _add_shape(self, shape: tuple[Any, ...]) -> None:
        self.shapes.append(Shape(*shape))
        self._shape_numbers[shape] = len(self.shapes) - 1

    def forget(self, first_id: int) -> None:
        """For the holder of LOCK."""
        for number in range(first_id, len(self) + 1):
            self._rows.pop(number, None)
        self._columns.size = min(self._columns.size, first_id)

    def _restore(self) -> None:
        """A commit's hash covers every row up to it, so a ledger that has the commit has these very deliveries."""
        if (found := self._checkpoints.read(_NAME)) is None:
            return
        note, columns = found
        if self._hash_of(columns["commit"]) == note["hash"]:
            with LOCK:
                if not self.shapes:
                    for shape in note["shapes"]:
                        self._add_shape(tuple(shape))
                    self._columns = Growing(columns)
                    self._saved, self._ends = len(self), {len(self)}

    def save(self, commit: int) -> None:
        """If many deliveries have come since the checkpoint. The commit must have been made."""
        if len(self) - self._saved < checkpoints.EVERY:
            return
        count = self.count(commit)
        if count - self._saved < checkpoints.EVERY:
            return
        self._saved, columns = count, self.columns(count)
        sealed = self._hash_of(columns["commit"])
        if sealed is not None and self._are_the_ledgers(columns, count):
            self._checkpoints.write(_NAME, {"hash": sealed, "shapes": list(self.shapes)}, columns)

    def _are_the_ledgers(self, columns: Columns, count: int) -> bool:
        """Not if it was restored under this process: then some run of them ends in a row that it no longer has."""
        with LOCK:
            ends = sorted({each for each in self._ends if each < count} | {count})
        found = {row.id: _stamp(row) for query in _among(select(_TABLE), ends) for row in self._fetch(query)}
        if list(map(found.get, ends)) != columns["stamp"][ends].tolist():
            return False
        with LOCK:
            self._ends = self._ends.difference(ends) | {count}
        return True

    def _hash_of(self, commits: Array) -> str | None:
        """Of the last of them."""
        rows = self._database.fetch(select(schema.commit.c.hash).where(schema.commit.c.id == int(commits[-1])))
        return str(rows[0].hash.hex()) if rows else None


def _stamp(row: Any) -> int:
    return short_hash(row.id, row.commit, row.loaded_at, row.content_hash)


def _among(query: Select[Any], numbers: list[int]) -> Iterator[Select[Any]]:
    for some in batched(numbers, _PAGE):
        yield query.where(_TABLE.c.id.in_(bindparam("ids", some, expanding=True)))


def _only_span(packed: bytes) -> bytes:
    if packed == PLAIN_SPANS:
        return _NO_SPAN
    return packed[8:] if len(packed) == 32 and packed.startswith(PLAIN_SPANS) else _SEVERAL_SPANS
