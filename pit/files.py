"""Files that a caller names. One that is written appears only once it is whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pit.errors import InputError

_SQLITE_HEADER = b"SQLite format 3\0"


def as_path(value: str | os.PathLike[str], name: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name}={value!r:.80} is not a path. Give the name of a file or a folder.")
    return Path(value).expanduser()


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    try:
        path = file.expanduser()
        # A pipe or a device cannot be replaced by renaming.
        with path.open("wb") if path.exists() and not path.is_file() else _renamed(path.resolve()) as sink:
            yield sink
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {file}: {error.strerror or error}. Check the path and the free space."
        ) from None


@contextmanager
def _renamed(file: Path) -> Iterator[BinaryIO]:
    if file.exists():
        with file.open("rb") as old:
            if old.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
                raise InputError(f"{file} is a database, which output never replaces. Name another file.")
    partial = file.with_name(f".pit-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as sink:
            if file.exists():
                shutil.copymode(file, partial)
            yield sink
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
