"""What a bundle holds beside zipline's own files: the view that it came from, and its universe."""

import json
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from zipline.data import bundles
from zipline.pipeline import CustomFilter
from zipline.utils.api_support import get_algo_instance
from zipline.utils.paths import data_path

from pit import times
from pit.errors import InputError, NotFoundError
from pit.times import When

STAMP, MEMBERS = "pit.json", "members.parquet"


@dataclass(frozen=True)
class Bundle:
    """One ingestion."""

    path: Path
    ref: str  # of the view
    calendar: str
    first: date
    last: date
    assets: int
    minutes: bool
    universe: str | None
    notes: tuple[str, ...]  # the warnings that it was made with

    def sids(self, day: When) -> list[int]:
        """The members on a day, as known at the last open; of them, those that the bundle has."""
        moment, members = times.day(day, "day"), self._members
        if not self.first <= times.to_datetime(moment).date() <= self.last:
            raise InputError(f"The bundle runs from {self.first} to {self.last}. Give such a day, not {str(day)!r}.")
        row = members.index.searchsorted(pd.Timestamp(moment, unit="us"), "right") - 1
        return [int(sid) for sid in members.columns[members.to_numpy(bool)[row]]]

    def members(self) -> list[Any]:
        """In a running algorithm: the assets that are members on the simulated day."""
        if (algorithm := get_algo_instance()) is None:
            raise InputError("members() is for a running algorithm. Outside one, use sids(day).")
        session = algorithm.trading_calendar.minute_to_session(algorithm.get_datetime())
        return list(algorithm.asset_finder.retrieve_all(self.sids(session)))

    def filter(self) -> Any:
        """For a Pipeline: whether each asset is a member on each day."""
        sids = self.sids

        class Member(CustomFilter):  # type: ignore[misc]
            inputs, window_length = (), 1

            def compute(self, today: pd.Timestamp, assets: Any, out: Any) -> None:
                out[:] = np.isin(assets, sids(today))

        return Member()

    @cached_property
    def _members(self) -> pd.DataFrame:
        if self.universe is None:
            raise InputError(f"The bundle {self.path.parent.name!r} has no universe. Make it again with universe=.")
        return pd.read_parquet(self.path / MEMBERS)


def ingestions(name: str) -> list[Path]:
    """The latest first."""
    folder = Path(data_path([name]))
    times_of = bundles.ingestions_for_bundle(name) if folder.is_dir() else []
    return [folder / bundles.to_bundle_ingest_dirname(time) for time in times_of]


def find(name: str, timestamp: When | None = None) -> Bundle:
    """The ingestion that zipline runs on: the latest, or the latest by its `bundle_timestamp`."""
    limit = times.now() if timestamp is None else times.instant(timestamp, "timestamp", "UTC")[0]
    for path in ingestions(name):
        if bundles.from_bundle_ingest_dirname(path.name).value // 1000 <= limit:
            if not (path / STAMP).exists():
                break
            said = json.loads((path / STAMP).read_text())
            said |= {end: date.fromisoformat(said[end]) for end in ("first", "last")}
            return Bundle(path, **said | {"notes": tuple(said["notes"])})
    raise NotFoundError(f"There is no bundle {name!r} from pit in {data_path([])}. Make it with `pit zipline {name}`.")
