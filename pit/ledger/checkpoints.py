"""Columns that took long to derive, kept in files for the next process. Any of them can be deleted or damaged.

A checkpoint's `note` says what it was derived from, and whoever reads one must hold that against the ledger.
"""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from blake3 import blake3

from pit.arrays import Columns
from pit.ledger.hashing import HASH_SIZE, hash_values

EVERY = 1000  # deliveries. Fewer are quickly read from the ledger
_FORMAT = 2  # to be raised when any column changes its meaning


class Checkpoints:
    """A file has a checksum, a line of JSON, and columns of 64-bit integers."""

    def __init__(self, folder: Path | None = None, read_only: bool = False) -> None:
        self.folder, self._read_only = folder, read_only  # with no folder, nothing is kept

    def read(self, name: tuple[str, ...]) -> tuple[Any, Columns] | None:
        if self.folder is None:
            return None
        try:
            content = (file := self.folder / _file_name(name)).read_bytes()
        except OSError:
            return None
        if not _is_intact(file, content):
            return None
        start = content.index(b"\n", HASH_SIZE) + 1
        note, sizes = json.loads(content[HASH_SIZE:start])
        parts = np.split(np.frombuffer(content, "<i8", offset=start), np.cumsum(list(sizes.values())))
        return note, dict(zip(sizes, parts, strict=False))

    def write(self, name: tuple[str, ...], note: Any, columns: Columns) -> None:
        """If the disk will not take it, the next process derives it again."""
        if self.folder is None or self._read_only:
            return
        line = json.dumps([note, {column: len(values) for column, values in columns.items()}]).encode()
        parts: list[Any] = [line + b" " * (7 - len(line) % 8) + b"\n"]
        parts += [np.ascontiguousarray(values, "<i8").view(np.uint8).data for values in columns.values()]
        hasher = _hasher(file := self.folder / _file_name(name))
        for part in parts:
            hasher.update(part)
        with suppress(OSError):
            for folder in (self.folder.parent, self.folder):
                folder.mkdir(0o700, parents=True, exist_ok=True)
            # What a killed writer left. One that is still at work loses only its own checkpoint.
            _remove(self.folder, f"{file.name}.*")
            handle, partial = tempfile.mkstemp(dir=self.folder, prefix=f"{file.name}.")
            try:
                with open(handle, "wb") as sink:
                    sink.writelines([hasher.digest(), *parts])
                os.replace(partial, file)
            finally:
                Path(partial).unlink(missing_ok=True)

    def check(self) -> bool:
        """Whether every file is as it was written. One that is not is removed."""
        intact = True
        for file in self.folder.glob("*.checkpoint") if self.folder else ():
            with suppress(OSError):  # another process has removed it, or no read can use it either
                if not _is_intact(file, file.read_bytes()):
                    intact = False
                    file.unlink()
        return intact

    def clear(self) -> None:
        if self.folder is not None:
            _remove(self.folder, "*.checkpoint*")


def _file_name(name: tuple[str, ...]) -> str:
    return f"{hash_values(_FORMAT, *name)[:8].hex()}.checkpoint"


def _hasher(file: Path) -> blake3:
    """The checksum covers the file's name, so that none passes for another."""
    return blake3(file.name.encode())


def _is_intact(file: Path, content: bytes) -> bool:
    return _hasher(file).update(memoryview(content)[HASH_SIZE:]).digest() == content[:HASH_SIZE]


def _remove(folder: Path, pattern: str) -> None:
    for file in folder.glob(pattern):
        with suppress(OSError):
            file.unlink()
