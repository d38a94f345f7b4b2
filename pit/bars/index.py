"""The local index of bars: where it is, who may write to it, and how large it may grow."""

import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from pit.bars.shelf import FILES, FORMAT, Shelf, is_empty
from pit.errors import InputError, StoreError

_DEFAULT_LIMIT = "20GB"
_MOST_RECORDS = 1 << 20  # every process reads them all


def parse_size(size: int | str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)B?", str(size).strip().upper())
    if found is None:
        raise InputError(
            f"The index limit {size!r} is not a size. Write a number of bytes, or one such as 500MB or 20GB."
        )
    return int(float(found[1]) * 1000 ** " KMGT".index(found[2] or " "))


class Index:
    def __init__(
        self, store_id: str, database_file: Path | None, limit: int | str | None, root: Path | None = None
    ) -> None:
        beside = database_file and database_file.with_name(database_file.name + ".index")
        root = root or Path(os.environ.get("PIT_INDEX") or beside or user_cache_path("pit")).expanduser().absolute()
        self.folder = root / f"{store_id}-{FORMAT}"
        self.limit = parse_size(limit or os.environ.get("PIT_INDEX_LIMIT") or _DEFAULT_LIMIT)
        self._start()

    def _start(self) -> None:
        self._process, self._threads = os.getpid(), threading.RLock()
        self.shelf: Shelf | None = None

    @contextmanager
    def locked(self) -> Iterator[Shelf]:
        """The current generation, up to date."""
        with self._lock():
            yield self._current()

    @contextmanager
    def _lock(self) -> Iterator[None]:
        if self._process != os.getpid():  # a forked child would share its parent's file positions
            self._start()
        try:
            with self._threads, FileLock(self._usable_folder() / "lock", mode=0o600):
                yield
        except OSError as error:
            raise StoreError(
                f"The index in {self.folder} cannot be written: {error}. Free space, or set PIT_INDEX."
            ) from None

    def trimmed(self, shelf: Shelf) -> Shelf:
        """For the lock's holder, before adding to the index: a new generation, if this one is past the limit."""
        return self._renew() if shelf.size > self.limit or shelf.count > _MOST_RECORDS else shelf

    def _current(self) -> Shelf:
        if self.shelf is not None:
            self.shelf.refresh()
            if self.shelf.is_sound():
                return self.shelf
            if self.shelf.is_in_place():
                return self._renew()
        shelf = self._open()  # another process may have started a new generation
        return shelf if shelf.is_sound() else self._renew()

    def _open(self) -> Shelf:
        self._release(sync=False)
        self.shelf = shelf = Shelf(self.folder)
        self._finish = weakref.finalize(self, _finish, shelf)
        return shelf

    def _release(self, sync: bool) -> None:
        if self.shelf is not None:
            self._finish.detach()
            _finish(self.shelf, sync)
            self.shelf = None

    def _renew(self) -> Shelf:
        """Readers of the old files keep them until they are done."""
        for name in FILES:
            (self.folder / name).unlink(missing_ok=True)
        return self._open()

    def _usable_folder(self) -> Path:
        with suppress(OSError):
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(0o700, parents=True, exist_ok=True)
        if not os.access(self.folder, os.W_OK):  # a store on a read-only share can still be read
            self.folder = Path(tempfile.mkdtemp(prefix="pit-index-"))
            weakref.finalize(self, _remove, self.folder, os.getpid())
        return self.folder

    def check(self) -> bool:
        """Whether every cell and record is as it was written. If not, the index starts afresh."""
        if not (self.folder / FILES[0]).exists():
            return True
        with self._lock():
            if is_empty(self.folder):
                return True
            shelf = Shelf(self.folder)  # not the one in use, which would not look at anything twice
            try:
                intact = shelf.is_whole() and shelf.is_intact(np.arange(1, shelf.count))
            finally:
                shelf.close()
            if not intact:
                self._renew()
        return intact

    def clear(self) -> None:
        with self.locked():
            self._renew()

    def close(self) -> None:
        with self._threads:
            self._release(sync=True)


def _finish(shelf: Shelf, sync: bool = True) -> None:
    if sync:
        with suppress(OSError):
            shelf.sync()
    shelf.close()


def _remove(folder: Path, owner: int) -> None:
    if owner == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)
