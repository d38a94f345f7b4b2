"""Where output goes: standard output, or a file that appears only once it is whole."""

import codecs
import io
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from pit.cli.text import encodable, printable
from pit.errors import InputError

_SQLITE_HEADER = b"SQLite format 3\0"


def is_terminal(file: Path | None) -> bool:
    return _is_standard_output(file) and sys.stdout.isatty()


@contextmanager
def opened(file: Path | None) -> Iterator[BinaryIO]:
    if file is None or _is_standard_output(file):
        sys.stdout.flush()
        yield cast(BinaryIO, _Screen()) if is_terminal(file) else sys.stdout.buffer
        return
    try:
        # A pipe or a device cannot be replaced by renaming.
        with file.open("wb") if file.exists() and not file.is_file() else _replacing(file.resolve()) as sink:
            yield sink
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {file}: {error.strerror or error}. Check the path and the free space."
        ) from None


def _is_standard_output(file: Path | None) -> bool:
    return file is None or str(file) in ("-", "/dev/stdout")


@contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    if file.exists():
        with file.open("rb") as old:
            if old.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
                raise InputError(f"{file} is a database, which --output never replaces. Name another file.")
    partial = file.with_name(f".pit-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as sink:
            if file.exists():
                shutil.copymode(file, partial)
            yield sink
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


class _Screen(io.RawIOBase):
    """Shows bytes as text that cannot act on the terminal."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("backslashreplace")

    def write(self, content: Any) -> int:
        lines = self._decoder.decode(content).replace("\r\n", "\n").split("\n")
        sys.stdout.write(encodable("\n".join(printable(line.expandtabs()) for line in lines)))
        return len(content)
