"""Whatever a caller passes as data, as documents."""

import io
import os
import zipfile
from collections.abc import Generator, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, overload

import numpy as np
import pandas as pd
import pyarrow as pa
from pit.loaders import archives
from pit.loaders.frames import to_table
from pit.loaders.names import is_data_file
from pit.loaders.rows import Document

from pit.errors import InputError

LARGE_FILE = 64 << 20


def documents(data: Any) -> Sequence[Document]:
    """One document for each file or frame. A file is read each time that its document is asked for."""
    if isinstance(data, Document):
        return [data]
    if isinstance(data, bytes | bytearray | memoryview):
        return _unzipped(Document(None, content=bytes(data)))
    if isinstance(data, str | os.PathLike):
        return _Files(_files_at(Path(data)))
    if (table := to_table(data)) is not None:
        return [Document(None, frame=table)]
    if hasattr(data, "read"):
        return _unzipped(_from_file_object(data))
    paths = list(data) if isinstance(data, Iterable) and not isinstance(data, dict) else []
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return _Files([file for path in paths for file in _files_at(Path(path))])
    raise InputError(
        f"Cannot load this {type(data).__name__}. Give a file, a folder, a list of one or more paths, bytes, "
        "an open file, or a pandas, Arrow or Polars frame."
    )


def _symbol_list(symbols: list[Any]) -> Document:
    """Tickers as a membership list."""
    for row, symbol in enumerate(symbols, 1):
        if not isinstance(symbol, str):
            raise InputError(f"The list, row {row}: {symbol!r} is not a symbol. Give each one as a string.")
    return Document(None, frame=pa.table({"symbol": pa.array(symbols, pa.string())}))


@dataclass(frozen=True)
class _Whole:
    name: str
    path: Path


@dataclass(frozen=True)
class _Member:
    """Of a zip of several tables."""

    name: str
    archive: Path | io.BytesIO
    member: str


_File = _Whole | _Member


class _Files(Sequence[Document]):
    def __init__(self, files: list[_File]) -> None:
        self._files = files
        self._archive = lru_cache(maxsize=1)(zipfile.ZipFile)  # a folder may have more zips than can be open at once

    def __len__(self) -> int:
        return len(self._files)

    @overload
    def __getitem__(self, index: int) -> Document: ...
    @overload
    def __getitem__(self, index: slice) -> "_Files": ...
    def __getitem__(self, index: int | slice) -> "Document | _Files":
        if isinstance(index, slice):
            return _Files(self._files[index])
        return replace(self._document(self._files[index]), among_others=len(self) > 1)

    def _document(self, file: _File) -> Document:
        if isinstance(file, _Member):
            with archives.damage_reported(file.name):
                return Document(file.name, content=self._archive(file.archive).read(file.member))
        path = file.path
        try:
            if path.stat().st_size > LARGE_FILE:
                return Document(file.name, path=path)
            return Document(file.name, content=path.read_bytes())
        except OSError as error:
            raise _unreadable(path, error) from None


def _unzipped(document: Document) -> Sequence[Document]:
    content = document.content or b""
    members = _members(document.name, io.BytesIO(content), len(content)) if content.startswith(archives.ZIP) else []
    return _Files(members) if members else [document]


def _members(name: str | None, file: Path | io.BytesIO, size: int) -> list[_File]:
    """The tables of a zip that has several, and so is like a folder. One table is kept in its vendor's zip."""
    title = name or "The input"
    with archives.damage_reported(title), zipfile.ZipFile(file) as archive:
        tables = [] if archives.is_workbook(archive) else archives.tables_in(archive, size, title)
    members = [table.filename for table in tables] if len(tables) > 1 else []
    return [_Member(f"{name}/{member}" if name else member, file, member) for member in members]


def _tables(name: str, path: Path) -> list[_File]:
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with suppress(InputError):  # its reader will meet the fault too, and knows whether it came with other files
            return _members(name, path, path.stat().st_size) or [_Whole(name, path)]
    return [_Whole(name, path)]


def _files_at(path: Path) -> list[_File]:
    path = path.expanduser()
    try:
        path.stat()
    except OSError as error:
        raise _unreadable(path, error) from None
    if not path.is_dir():
        return _tables(path.name, path)
    below = sorted((file.relative_to(path).as_posix(), file) for file in path.rglob("*"))
    files = [table for name, file in below if is_data_file(name) and not file.is_dir() for table in _tables(name, file)]
    if not files:
        raise InputError(f"The folder {path} has no CSV, Parquet, JSON, Excel or zip file. Check the path.")
    return files


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {str(path)[:200]!r}: {error.strerror}. Check the path and its permissions.")


def _from_file_object(file: Any) -> Document:
    path = getattr(file, "name", None)
    # Standard input calls itself "<stdin>", and a bare descriptor has a number.
    name = Path(path).name if isinstance(path, str) and not path.startswith("<") else None
    try:
        content = file.read()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {name or 'the open file'}: {error}. Open it with mode 'rb'.") from None
    return Document(name or None, content=content.encode() if isinstance(content, str) else bytes(content))


def member_documents(data: Any) -> Sequence[Document]:
    """A list of texts is tickers, unless they are paths of data files or folders."""
    if isinstance(data, dict):
        raise InputError("A dict is not a list of members. Give a list of symbols, a frame or a file.")
    if isinstance(data, pa.Array | pa.ChunkedArray) and not pa.types.is_struct(data.type):
        data = data.to_pylist()
    if isinstance(data, list | tuple | Set | Generator | np.ndarray | pd.Index):
        # A set has no order of its own, and the same list must give the same document.
        data = sorted(data, key=str) if isinstance(data, set | frozenset) else list(data)
        if not data or not all(map(_is_path, data)):
            return [_symbol_list(data)]
    return documents(data)


def _is_path(item: object) -> bool:
    """BRK/B is a ticker, unless there is such a folder."""
    named = is_data_file(PurePath(str(item)).name)
    return isinstance(item, os.PathLike) or named or (os.sep in str(item) and os.path.isdir(str(item)))
