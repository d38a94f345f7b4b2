"""Compressed files and zips, opened within limits that no real file comes near."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa
from pit.loaders.names import is_data_file

from pit.errors import InputError, some

ZIP = b"PK\x03\x04"
# By their first bytes.
COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
}
MOST_BYTES = 2 << 30  # of anything that is held whole
MOST_EXPANSION = 200  # real tables shrink by 3 to 30 times
ALWAYS_ALLOWED = 32 << 20
MOST_LAYERS = 3
MOST_MEMBERS = 100_000


def unpacked(content: bytes, name: str | None, title: str) -> tuple[bytes, str | None]:
    """What is inside any layers of compression, and its name. A workbook is left as it is."""
    size = len(content)
    for _ in range(MOST_LAYERS + 1):
        with damage_reported(title):
            opener = next((opener for start, opener in COMPRESSIONS.items() if content.startswith(start)), None)
            if opener is not None:
                content = _read_within_limits(opener(io.BytesIO(content)), size, title)
            elif content.startswith(ZIP) and not is_workbook(archive := zipfile.ZipFile(io.BytesIO(content))):
                member = _only_table(archive, size, title)
                content, name = archive.read(member), str(PurePosixPath(name or "").parent / member.filename)
            else:
                return content, name
    raise InputError(f"{title} has archives within archives, over the limit of {MOST_LAYERS} deep. Unpack it.")


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return bool({"[Content_Types].xml", "mimetype", "xl/workbook.xml"} & set(archive.namelist()))


def tables_in(archive: zipfile.ZipFile, size: int, title: str) -> list[zipfile.ZipInfo]:
    """The members that a folder's search would find; or the only member, whatever it is called."""
    files = [member for member in archive.infolist() if not member.is_dir()]
    if len(files) > MOST_MEMBERS:
        raise InputError(f"{title} holds {len(files):,} files, over the limit of {MOST_MEMBERS:,}. Unpack it.")
    tables = files if len(files) == 1 else [member for member in files if is_data_file(member.filename)]
    if not tables:
        raise InputError(f"{title} holds no table, only {some(archive.namelist()) or 'nothing'}. Check the download.")
    refuse_expansion(sum(member.file_size for member in tables), size, title, held=max(m.file_size for m in tables))
    return sorted(tables, key=lambda member: member.filename)


def _only_table(archive: zipfile.ZipFile, size: int, title: str) -> zipfile.ZipInfo:
    first, *others = tables_in(archive, size, title)
    if others:
        raise InputError(f"{title} holds {len(others) + 1} tables inside another archive. Unpack the outer one.")
    return first


def refuse_expansion(expanded: int, size: int, title: str, held: int | None = None) -> None:
    if (expanded if held is None else held) > MOST_BYTES:
        raise InputError(
            f"{title} is over {MOST_BYTES >> 20:,} MB when unpacked, the limit for a file that is read whole. "
            "Split it, or give it as plain CSV or Parquet."
        )
    if expanded > max(ALWAYS_ALLOWED, MOST_EXPANSION * size):
        raise InputError(
            f"{title} expands to over {MOST_EXPANSION} times its size, which is the limit. If it is sound, unpack it."
        )


@contextmanager
def damage_reported(title: str, *others: Any) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, *others) as error:
        raise InputError(f"{title} is damaged or cut short ({error}). Fetch it again.") from None
    except (RuntimeError, NotImplementedError) as error:  # zipfile's words for a password, and for a rare method
        raise InputError(f"{title} cannot be unpacked ({error}). Unpack it, and load what it holds.") from None


def _read_within_limits(file: IO[bytes], size: int, title: str) -> bytes:
    whole = io.BytesIO()
    while part := file.read(1 << 22):
        whole.write(part)
        refuse_expansion(whole.tell(), size, title)
    return whole.getvalue()
