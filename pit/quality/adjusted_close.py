"""A vendor's own adjusted closes. They are not stored as bars, so they are read again from the kept delivery."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from pit import loaders
from pit.arrays import Array, Columns, find, lasts, take
from pit.bars import timeline
from pit.bars.blocks import find_blocks, read_blocks
from pit.bars.context import Context
from pit.errors import InputError
from pit.loaders.headers import squashed
from pit.reference.covering import all_covered, in_parts
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.feeds import Feed
from pit.reference.kept import kept_delivery
from pit.reference.knowledge import Knowledge
from pit.times import DAY, FOREVER

_LAYOUTS = ("yahoo", "yahoo-2016", "yahoo-chart")
_HEADERS = ("adjclose", "adjustedclose")


class AdjustedCloses:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._rows = lru_cache(4)(self._read)

    def deliveries(self, feed: Feed) -> dict[int, list[tuple[int, int]]]:
        """By instrument, those that have the column and more than a bar of it, each with its first label."""

        def build() -> dict[int, list[tuple[int, int]]]:
            found: dict[int, list[tuple[int, int]]] = {}
            live, identity = feed.live, self._knowledge.identity
            live = live.where(np.isin(live.of_each("layout", str), _LAYOUTS))
            for some in in_parts(live, identity):
                instruments, first, last, which = all_covered(some, identity)
                rows = np.column_stack([instruments, first, some.ids[which]])[last > first]
                for instrument, start, number in rows[np.argsort(rows[:, 2], kind="stable")].tolist():
                    found.setdefault(instrument, []).append((number, start))
            return found

        return self._knowledge.kept(("adjusted closes", feed.name), build)

    def of(self, feed: Feed, instrument: int) -> Iterator[tuple[Delivery, Columns]]:
        """The `time`, `close` and `adjusted` of its bars in the latest such delivery, and of those before them in each
        older one that reaches back a month further."""
        covered_from, every = FOREVER, self._knowledge.deliveries
        known_at = every.terms["known_at"]
        for number, first in sorted(self.deliveries(feed)[instrument], key=lambda each: -known_at[each[0]]):
            if first < covered_from - 30 * DAY:
                rows = self._rows(feed.name, number)
                rows = take(rows, slice(*rows["instrument"].searchsorted([instrument, instrument + 1])))
                yield every[number], take(rows, rows["time"] <= covered_from)
                covered_from = first

    def _read(self, name: FeedName, number: int) -> Columns:
        knowledge, symbols = self._knowledge, self._knowledge.deliveries[number].spans.symbol
        blocks = find_blocks(knowledge.snapshot, name, symbols, after=number - 1, through=number)
        context = Context(knowledge, knowledge.feed(name))
        rows = timeline.tied(read_blocks(knowledge.snapshot, blocks, symbols, ()), context)
        rows = take(rows, lasts(rows["instrument"], rows["time"]))
        close, adjusted = self._at_lines(number, rows["line"])
        rows = {"instrument": rows["instrument"], "time": rows["time"], "close": close, "adjusted": adjusted}
        return take(rows, (close > 0) & ~np.isnan(adjusted))

    def _at_lines(self, number: int, wanted: Array) -> list[Array]:
        kept = kept_delivery(self._knowledge, number)
        with suppress(InputError):
            table, lines = loaders.read_whole(loaders.Document(kept.file, kept.content))
            headers, at = list(map(squashed, table.column_names)), find(lines, wanted)
            places = [[headers.index(each) for each in names if each in headers] for names in (("close",), _HEADERS)]
            if all(places):
                columns = (pd.to_numeric(table.column(each[0]).to_pandas(), errors="coerce") for each in places)
                return [np.where(at >= 0, each.to_numpy(float, na_value=np.nan)[at], np.nan) for each in columns]
        return [np.full(len(wanted), np.nan)] * 2
