"""Where output goes: standard output, or a file that appears only once it is whole."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from pit.cli.text import encodable, printable
from pit.files import replacing


def is_terminal(file: Path | None) -> bool:
    return _is_standard_output(file) and sys.stdout.isatty()


@contextmanager
def opened(file: Path | None) -> Iterator[BinaryIO]:
    if file is None or _is_standard_output(file):
        sys.stdout.flush()
        yield cast(BinaryIO, _Screen()) if is_terminal(file) else sys.stdout.buffer
        return
    with replacing(file) as sink:
        yield sink


def _is_standard_output(file: Path | None) -> bool:
    return file is None or str(file) in ("-", "/dev/stdout")


class _Screen(io.RawIOBase):
    """Shows bytes as text that cannot act on the terminal."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("backslashreplace")

    def write(self, content: Any) -> int:
        lines = self._decoder.decode(content).replace("\r\n", "\n").split("\n")
        sys.stdout.write(encodable("\n".join(printable(line.expandtabs()) for line in lines)))
        return len(content)
