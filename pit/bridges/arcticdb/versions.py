"""What each version of one ArcticDB symbol changed. Only the part that it rewrote is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pit import loaders
from pit.bridges.arcticdb.library import Library, Segments, Version
from pit.bridges.arcticdb.revisions import KEY, NO_BARS, differences
from pit.errors import InputError
from pit.load.bars import NOT_FIELDS
from pit.loaders import Document, ReadOptions
from pit.loaders.actions import TYPE_COLUMNS
from pit.loaders.bars import VOCABULARY
from pit.loaders.frames import to_table

_NOT_LOADED = {"known_at", *TYPE_COLUMNS}


@dataclass
class Symbol:
    """With a `wide_field`, it has that field of many tickers, a column for each."""

    library: Library
    name: str
    wide_field: str | None
    options: ReadOptions
    ignored: dict[str, None] = field(default_factory=dict)

    def changes(self, last: Version | None, held: pd.DataFrame, versions: list[Version]) -> Iterator[pd.DataFrame]:
        """For each version, its rows that differ from the one before: at first `last`, or if that is gone, `held`."""
        before = None if last is None else self.library.segments(self.name, last)
        for version in versions:
            segments = self.library.segments(self.name, version)
            if last is None or before is None:
                rows = differences(held, self.bars(version))
            else:
                rows = self._changes(last, version, before, segments)
            yield rows.assign(known_at=version.time, arcticdb_version=f"{self.name} v{version.number}")
            last, before = version, segments

    def _changes(self, old: Version, new: Version, before: Segments, after: Segments) -> pd.DataFrame:
        if np.array_equal(before.ids, after.ids[: len(before.ids)]):  # as after most appends, and needs no sort
            kept, added = np.ones(len(before.ids), bool), np.arange(len(after.ids)) >= len(before.ids)
        else:
            kept, added = np.isin(before.ids, after.ids), ~np.isin(after.ids, before.ids)
        if kept.all() and (after.first_rows[added] >= before.rows).all():
            appended = self.bars(new, row_range=(before.rows, after.rows)) if added.any() else NO_BARS
            return differences(NO_BARS, appended)
        part = {}
        if kept.any() and all(self.library.is_in_order_of_time(self.name, each) for each in (old, new)):
            rewritten = np.concatenate([before.times[~kept], after.times[added]])
            part["date_range"] = pd.Timestamp(rewritten.min(), tz="UTC"), pd.Timestamp(rewritten.max(), tz="UTC")
        return differences(self.bars(old, **part), self.bars(new, **part))

    def bars(self, version: Version, **part: Any) -> pd.DataFrame:
        """Symbol, time and fields, as a load reads them. Of two rows for one bar, the later counts."""
        title = f"{self.library.name}/{self.name} v{version.number}"
        data = self.library.read(self.name, version, **part)
        if not isinstance(data, pd.DataFrame | pd.Series) and not hasattr(data, "columns"):
            raise InputError(f"{title} is not a table. Name the symbols that are, with symbols= (--symbol).")
        if not len(data):
            return NO_BARS
        table = to_table(data if self.wide_field is None else _stacked(data, title))
        assert table is not None
        unwanted = [name for name in table.column_names if VOCABULARY.roles_among([name]) & _NOT_LOADED]
        has_symbols = "symbol" in VOCABULARY.roles_among(table.column_names) | self.options.columns.keys()
        options = self.options if has_symbols else replace(self.options, symbol=self.name)
        rows = loaders.read_bars(Document(title, frame=table.drop_columns(unwanted)), options)
        self.ignored |= dict.fromkeys([*unwanted, *rows.ignored])
        columns = {"symbol": np.array(rows.symbols, object)[rows.columns["symbol"]], "time": rows.columns["time"]}
        columns |= {self.wide_field or name: each for name, each in rows.columns.items() if name not in NOT_FIELDS}
        bars = pd.DataFrame(columns)
        wanted = ~bars.duplicated(KEY, keep="last").to_numpy() if len(bars) > 1 else np.ones(len(bars), bool)
        wanted = wanted & ~rows.columns.get("withdrawn", np.False_)
        return bars if wanted.all() else bars[wanted]


def _stacked(wide: Any, title: str) -> pd.DataFrame:
    if not isinstance(wide, pd.DataFrame) or not isinstance(wide.index, pd.DatetimeIndex) or wide.columns.nlevels > 1:
        raise InputError(f"{title} is not wide: that is an index of times, and a column for each ticker. Check wide=.")
    columns = {"symbol": np.tile(wide.columns.astype(str), len(wide)), "close": wide.to_numpy().ravel()}
    return pd.DataFrame(columns, index=wide.index.repeat(wide.shape[1]).rename("time"))
