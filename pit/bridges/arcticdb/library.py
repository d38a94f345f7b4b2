"""All that is asked of ArcticDB. Its errors leave here without the address's credentials."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import numpy as np
import pandas as pd

from pit.arrays import Array
from pit.errors import InputError, not_found
from pit.extras import needing
from pit.loaders.bars import VOCABULARY
from pit.loaders.vendors.secrets import Secrets

T = TypeVar("T")
_ALL_ROWS = (0, 1 << 62)  # a range, because ArcticDB then refuses a pickle, where it would otherwise run it


class Version(NamedTuple):
    number: int
    time: int  # rounded up to a microsecond


class Segments(NamedTuple):
    """The stored pieces of one version. Versions share those that they did not rewrite."""

    ids: Array
    times: Array  # the first and the last of each, in nanoseconds
    first_rows: Array
    rows: int  # in all


class Library:
    def __init__(self, library: Any, uri: str | None) -> None:
        self._secrets = _secrets_in(uri or "")
        with needing("arcticdb", "Importing from ArcticDB"):
            import arcticdb
        if uri is not None and isinstance(library, str) and "://" not in library:
            library = self._opened(arcticdb.Arctic, uri, library)
        elif uri is not None or not hasattr(library, "list_versions") or not hasattr(library, "_nvs"):
            raise InputError("Give an open ArcticDB library; or a library's name, and then its address (uri=).")
        self._library, self.name = library, str(library.name)

    def versions(self) -> tuple[dict[str, list[Version]], list[str]]:
        """Each symbol's versions that a read as of some time gives; and the symbols with others only in snapshots."""
        listed = self._asked("list its versions", self._library.list_versions)
        found: dict[str, list[Version]] = {}
        for key in sorted(listed, key=lambda key: -key.version):
            if not listed[key].deleted:
                later = found.setdefault(str(key.symbol), [])
                time = -(-listed[key].date.value // 1000)
                if not later or time < later[-1].time:  # writers' clocks may differ
                    later.append(Version(key.version, time))
        in_snapshots = sorted({str(key.symbol) for key, info in listed.items() if info.deleted})
        return {symbol: versions[::-1] for symbol, versions in found.items()}, in_snapshots

    def read(self, symbol: str, version: Version, **part: Any) -> Any:
        part = part or {"row_range": _ALL_ROWS}
        return self._asked_of(symbol, version, self._library.read, **part).data

    def segments(self, symbol: str, version: Version) -> Segments:
        index = self._asked_of(symbol, version, self._library._nvs.read_index)
        created, content, end, first_rows, last_rows = (
            index[name].to_numpy().astype(np.int64)
            for name in ("creation_ts", "content_hash", "end_index", "start_row", "end_row")
        )
        spans = np.column_stack([index.index.to_numpy().astype(np.int64), end])
        return Segments(created ^ content, spans, first_rows, int(last_rows.max(initial=0)))

    def is_in_order_of_time(self, symbol: str, version: Version) -> bool:
        """Whether its index is sorted, and is surely the bars' time."""
        about = self._asked_of(symbol, version, self._library.get_description)
        roles = VOCABULARY.roles_among([str(column.name) for column in about.columns])
        return about.sorted == "ASCENDING" and not pd.isna(about.date_range[0]) and not roles & {"time", "date"}

    def _opened(self, connect: Callable[[str], Any], uri: str, name: str) -> Any:
        # ArcticDB would make the folder.
        if uri.startswith("lmdb://") and not Path(uri.removeprefix("lmdb://").partition("?")[0]).is_dir():
            raise InputError("The folder that the lmdb:// address names does not exist. Check the path.")
        self._arctic = arctic = self._asked("open the address", lambda: connect(uri))
        if name not in (names := self._asked("list its libraries", arctic.list_libraries)):
            raise not_found("ArcticDB library", name, names, "Check the name and the address.")
        return self._asked(f"open {name!r}", lambda: arctic.get_library(name))

    def _asked_of(self, symbol: str, version: Version, call: Callable[..., Any], **arguments: Any) -> Any:
        return self._asked(
            f"read version {version.number} of {symbol!r}",
            lambda: call(symbol, as_of=version.number, **arguments),
            "If it is not a table of bars, name the others with symbols= (--symbol).",
        )

    def _asked(self, task: str, call: Callable[[], T], fix: str = "Check the address and its credentials.") -> T:
        try:
            return call()
        except Exception as error:  # its storages' errors have no common base
            said = " ".join(self._secrets.scrubbed_text(str(error)).split()).rstrip(".")
        raise InputError(f"ArcticDB could not {task}: {said}. {fix}")  # out here, so that the original is not attached


def _secrets_in(uri: str) -> Secrets:
    """Each storage has its own names for its credentials, so every argument counts as one."""
    secrets = Secrets()
    arguments = re.findall(r"=([^&;]+)", uri)
    logins = [part for login in re.findall(r"//(.*)@", uri) for part in login.split(":", 1)]
    for secret in (uri, *arguments, *logins):
        secrets.add(secret)
        secrets.add(unquote(secret))
    return secrets
