"""The index on disk: a file of 8-byte cells, and a directory of the records that point into it.

Cells that a record points to never change, and a record is appended, with a checksum, only after its cells. So
readers take no lock, and a writer that dies leaves nothing that anyone will follow. A record also has the checksum of
its cells, which each process checks before it first uses them.
"""

import mmap
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pit.arrays import NO_INTS, Array, grown, mix
from pit.bars import layout
from pit.bars.checksums import Checker
from pit.times import DAWN

FORMAT = 3
FILES = ("directory", "cells")
_RECORD_BYTES = 8 * layout.RECORD_SIZE
# The first cells: the pair's shared random number, when the machine last started, and how many records are on disk.
_PAIR, _BOOTED, _SYNCED, _FIRST_FREE = 0, 1, 2, 8
_SIGNED = 3  # in the directory: see `_signature`
_WEIGHTS = mix(np.arange(layout.CHECK)) | 1


class Shelf:
    """One generation of the index. Only the holder of the folder's lock may create, refresh or write to one."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._directory, self._file = (_open(folder / name) for name in FILES)
        self.cells: Array = NO_INTS
        self.records = np.zeros((1, layout.RECORD_SIZE), np.int64)  # record 0 is the series with no bars
        self.records[0, layout.SINCE] = DAWN
        self.count, self.end, self._unsynced = 1, _FIRST_FREE, False
        self._damaged, self._changed_at, self._strangers = False, 0, 0
        self._checked, self._checker = np.zeros(1, bool), Checker()
        self.by_key: dict[int, int] = {}
        self._furthest: dict[int, tuple[int, int]] = {}
        self._compared = 1  # how many records `_furthest` has seen
        if not _size(self._directory) and not _size(self._file):
            header = np.zeros(layout.RECORD_SIZE, np.int64)
            header[[_PAIR, _BOOTED, _SYNCED]] = int.from_bytes(os.urandom(7), "little"), _booted(), 1
            _write(self._file, 0, header)
            _write(self._directory, 0, header)
        self.refresh()

    def is_in_place(self) -> bool:
        """Whether the folder's files are still these."""
        files = zip((self._directory, self._file), FILES, strict=True)
        try:
            return all(os.path.samestat(os.fstat(file.fileno()), os.stat(self._folder / name)) for file, name in files)
        except FileNotFoundError:
            return False

    def is_whole(self) -> bool:
        """Whether the files belong together, and no damage has been seen."""
        self._directory.seek(0)
        if self._damaged or self._is_cut_short() or self._directory.read(8) != self.cells[_PAIR].tobytes():
            return False
        return bool(0 < self.cells[_SYNCED] <= self.count)

    def is_sound(self) -> bool:
        """Whether it can be used. What was not yet on disk when the machine last stopped may have been torn."""
        if not self.is_in_place() or not self.is_whole():
            return False
        return bool(self.cells[_SYNCED] == self.count or abs(int(self.cells[_BOOTED]) - _booted()) < 10)

    def _is_cut_short(self) -> bool:
        return _size(self._file) < 8 * self.end or _size(self._directory) < self.count * _RECORD_BYTES

    def is_intact(self, numbers: Array) -> bool:
        """Whether these records' cells are as they were written. Anyone may ask, without the lock."""
        self._notice_other_writers()
        checked = self._checked
        if not self._damaged and not checked[numbers].all():
            unchecked = np.unique(numbers[~checked[numbers]])
            if all(self._checker.is_intact(self.cells, record) for record in self.records[unchecked].tolist()):
                checked[unchecked] = True
            else:
                self._damaged = True
        return not self._damaged

    def _notice_other_writers(self) -> None:
        """If anything but pit has written to the cells since they were checked, all is checked again."""
        try:
            if (changed := _changed_at(self._file)) == self._changed_at:
                return
            self._changed_at, self._damaged = changed, self._damaged or self._is_cut_short()
        except (ValueError, OSError):  # another thread has closed it, and the mapping lives on
            return
        signed, strangers = self._signature()
        if (signed, strangers) != (changed, self._strangers):
            self._strangers, self._checker, self._checked[:] = strangers, Checker(), False

    def _signature(self) -> tuple[int, int]:
        """When pit last wrote to the cells, and how often it has found that something else had."""
        content = b""
        # Opened anew, since the lock's holder may be using the position in ours.
        with suppress(FileNotFoundError), (self._folder / FILES[0]).open("rb") as file:
            content = file.read(_RECORD_BYTES)
        header = np.frombuffer(content.ljust(_RECORD_BYTES, b"\0"), np.int64)
        return int(header[_SIGNED]), int(header[_SIGNED + 1])

    def _sign(self, stranger: bool = False) -> None:
        _write(self._directory, 8 * _SIGNED, np.array([_changed_at(self._file), self._signature()[1] + stranger]))

    def refresh(self) -> None:
        """Take in what other processes have added."""
        if _size(self._directory) >= _RECORD_BYTES and self._signature()[0] != _changed_at(self._file):
            self._sign(stranger=True)
        self._notice_other_writers()
        self._directory.seek(self.count * _RECORD_BYTES)
        content = self._directory.read()
        records = np.frombuffer(content, np.int64, len(content) // _RECORD_BYTES * layout.RECORD_SIZE)
        records = records.reshape(-1, layout.RECORD_SIZE)
        if (records[:, layout.CHECK] == _checks(records)).all():
            self._take(records)
        else:
            self._damaged = True

    def _take(self, records: Array) -> None:
        self._map()
        if self.count + len(records) > len(self.records):
            self.records = np.concatenate([self.records[: self.count], records, np.empty_like(self.records)])
            self._checked = grown(self._checked, len(self.records), False)
        self.records[self.count : self.count + len(records)] = records
        keyed = np.flatnonzero(records[:, layout.KEY])
        self.by_key.update(zip(records[keyed, layout.KEY].tolist(), (keyed + self.count).tolist(), strict=True))
        self.count += len(records)
        self.end = int(records[:, layout.END].max(initial=self.end))

    def furthest(self, lineages: Array) -> Array:
        """For each lineage, the record that was built through the latest delivery, and that delivery; or zeros."""
        numbers = self._compared + np.flatnonzero(self.records[self._compared : self.count, layout.KEY])
        columns = (self.records[numbers, column].tolist() for column in (layout.LINEAGE, layout.THROUGH))
        for number, lineage, through in zip(numbers.tolist(), *columns, strict=True):
            if through >= self._furthest.get(lineage, (0, 0))[1]:
                self._furthest[lineage] = number, through
        self._compared = self.count
        return np.array([self._furthest.get(each, (0, 0)) for each in lineages.tolist()], np.int64).reshape(-1, 2)

    def _map(self) -> None:
        if (size := _size(self._file) // 8) > len(self.cells):
            self.cells = np.frombuffer(mmap.mmap(self._file.fileno(), 8 * size), np.int64)

    def store(self, cells: Array) -> int:
        """Write cells after all others, and return where."""
        offset = self.end
        if cells.size:
            _write(self._file, 8 * offset, cells)
            self.end += cells.size
        return offset

    def make_room(self) -> None:
        """Map all that has been stored. The file grows ahead of need, since a new mapping starts cold."""
        if self.end > len(self.cells):
            self._file.truncate(max(_size(self._file), 8 * (self.end + self.end // 4)))
            self._map()

    def publish(self, records: Array, extending: Array | None = None) -> None:
        """Cells stored just now need no checking, so a record needs it only if the one that it extends does."""
        self.make_room()
        self.cells[_BOOTED], self._unsynced = _booted(), True
        records[:, layout.END] = self.end
        records[:, layout.CHECK] = _checks(records)
        self._directory.truncate(self.count * _RECORD_BYTES)  # a dead writer's half record
        _write(self._directory, self.count * _RECORD_BYTES, records)
        self._take(records)
        self._sign()
        self._strangers = self._signature()[1]
        self._checked[self.count - len(records) : self.count] = True if extending is None else self._checked[extending]

    def sync(self) -> None:
        """Until this is done, a restart of the machine discards the index. Doing it at each write would be slow."""
        if self._unsynced and not self._is_cut_short():
            count = self.count
            for file in (self._file, self._directory):
                os.fsync(file.fileno())
            self.cells[_SYNCED], self._unsynced = count, False

    @property
    def size(self) -> int:
        return 8 * self.end + self.count * _RECORD_BYTES

    def close(self) -> None:
        """The mapping outlives the files, for as long as any reader has it."""
        self._directory.close()
        self._file.close()


def is_empty(folder: Path) -> bool:
    """Whether it has no record, as when a full disk stopped its making."""
    directory = folder / FILES[0]
    return not directory.exists() or directory.stat().st_size < 2 * _RECORD_BYTES


def _checks(records: Array) -> Array:
    return mix((records[:, : layout.CHECK] * _WEIGHTS).sum(axis=1))


def _booted() -> int:
    return int(time.time() - time.monotonic())


def _open(path: Path) -> BinaryIO:
    return open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)


def _changed_at(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_mtime_ns


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _write(file: BinaryIO, offset: int, cells: Array) -> None:
    file.seek(offset)
    remaining = np.ascontiguousarray(cells).reshape(-1).data.cast("B")
    while remaining:
        remaining = remaining[file.write(remaining) :]
