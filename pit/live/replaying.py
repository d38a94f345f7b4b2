"""Bars from files of ticks. The rows' order stands in for their arrival."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pit import times
from pit.arrays import Array, Columns, firsts, join, lasts, take, where
from pit.bars.blocks import bar_keys
from pit.errors import InputError, warn
from pit.ledger.commits import Ledger
from pit.live.building import bars_of, is_priced
from pit.live.keeping import Markets
from pit.live.report import Captured, Tally
from pit.loaders import Document, ReadOptions, Rows, read_ticks
from pit.loaders.formats import title_of
from pit.reference import labels
from pit.reference.calendars import Calendar
from pit.reference.hours import are_open
from pit.reference.knowledge import Knowledge
from pit.times import DAY

_FEW_LATE, _MOST_LATE = 10, 0.2  # beyond both, a file is not in order of time at all
_WHOLE_DAYS = ("lean-ticks",)


@dataclass(frozen=True)
class Replaying:
    ledger: Ledger
    source: str
    lengths: dict[str, int]
    reading: ReadOptions
    grace: int
    whole: bool
    terms: dict[str, Any]

    def run(self, documents: Sequence[Document], dry_run: bool) -> Captured:
        """One commit. The files are read first, one at a time, so that a capture is not kept waiting for the lock."""
        positions: dict[str, int] = {}
        tallies: list[tuple[Array, Tally]] = []
        parts: dict[str, list[Columns]] = {}  # by interval
        implied: dict[str, set[str | None]] = {"basis": set(), "calendar": set()}  # by the files' layouts
        for document in documents:
            rows = read_ticks(document, self.reading)
            markets = np.array([positions.setdefault(each, len(positions)) for each in rows.symbols], np.int64)
            tally = Tally(len(markets))
            tallies.append((markets, tally))
            ticks = self._in_time(rows, title_of(document), tally)
            if rows.interval is not None and not dry_run:
                warn(f"{title_of(document)} holds bars, so its closing quotes were only counted. Use `pit load bars`.")
            if rows.interval is None and len(ticks["time"]):
                for name, length in self.lengths.items():
                    bars = self._with_edges(bars_of(ticks, length), length, rows)
                    parts.setdefault(name, []).append(bars | {"market": markets[bars["market"]]})
            implied["basis"].add(rows.basis)
            implied["calendar"].add(rows.calendar)
        total = Tally(len(positions))
        for markets, tally in tallies:
            for name, counts in tally.counts.items():
                total.counts[name][markets] += counts
        terms = {name: each.pop() for name, each in implied.items() if len(each) == 1} | self.terms
        title = f"ticks of {title_of(documents[0])}" + (f" and {len(documents) - 1} more" if len(documents) > 1 else "")
        with self.ledger.write(f"Replay ticks from {self.source}", keep=not dry_run):
            for name, each in parts.items():
                self._write(Markets(self.source, list(positions)), name, join(each), title, terms, total)
        return total.report(self.source, list(positions))

    def _in_time(self, rows: Rows, title: str, tally: Tally) -> Columns:
        ticks = rows.columns | {"market": rows.columns["symbol"].astype(np.int64)}
        steps = _steps(ticks)
        if (steps < 0).sum() > (steps > 0).sum():  # newest first
            ticks = take(ticks, slice(None, None, -1))
        time, shortest = ticks["time"], min(self.lengths.values())
        reached = pd.Series(time).groupby(ticks["market"]).cummax().to_numpy()
        sound = is_priced(ticks)
        late = sound & (time < (reached - self.grace) // shortest * shortest)
        if late.sum() > max(_FEW_LATE, _MOST_LATE * len(late)):
            raise InputError(
                f"{title} is not in order of time: {late.sum():,} of its {len(late):,} ticks would be late, the first "
                f"on line {ticks['line'][late.argmax()]}. Sort it, or give a grace= as long as the file."
            )
        tally.count(ticks, sound, late)
        return where(ticks, sound & ~late)

    def _with_edges(self, bars: Columns, length: int, rows: Rows) -> Columns:
        """A file may begin or end in the middle of a bar. That is unlikely at midnight."""
        time, is_whole = bars["time"], self.whole or rows.layout in _WHOLE_DAYS
        return bars | {
            "doubted_start": firsts(bars["market"]) & ~self._are_midnights(time) & (not is_whole),
            "doubted_end": lasts(bars["market"]) & ~self._are_midnights(time + length) & (not is_whole),
        }

    def _are_midnights(self, moments: Array) -> Array:
        midnights: Array = (moments % DAY == 0) | (times.to_clock(moments, self.reading.zone or "UTC") % DAY == 0)
        return midnights

    def _write(
        self, markets: Markets, interval: str, bars: Columns, title: str, terms: dict[str, Any], tally: Tally
    ) -> None:
        writer, length = self.ledger.writer, self.lengths[interval]
        assert writer is not None
        codes = np.array(list(map(labels.code, markets.calendars(writer, interval, terms.get("calendar")))), np.int64)
        knowledge = Knowledge(writer.snapshot())
        markets.refuse_end_stamps(knowledge, interval)
        partial = bars["time"] + length > times.now()
        for edge, moments in (("doubted_start", bars["time"]), ("doubted_end", bars["time"] + length)):
            if len(at := np.flatnonzero(bars[edge])):
                partial[at] |= knowledge.on_calendars(codes[bars["market"][at]], _are_turns, moments[at]) == 0
        tally.add("partial", bars["market"][partial])
        bars = where(bars, ~partial)
        new = np.zeros(len(bars["time"]), bool)
        if len(new):  # of files that overlap, the first has its way
            once = np.unique(bar_keys(bars["market"], bars["time"]), return_index=True)[1]
            new[once] = markets.write(self.ledger, interval, take(bars, once), title, **terms)
        tally.add("bars", bars["market"][new])
        tally.add("held", bars["market"][~new])


def _steps(ticks: Columns) -> Array:
    """From each tick to its market's next."""
    order = np.argsort(ticks["market"], kind="stable")
    steps: Array = np.diff(ticks["time"][order])[np.diff(ticks["market"][order]) == 0]
    return steps


def _are_turns(calendar: Calendar, moments: Array) -> Array:
    """Whether the market opens or closes then."""
    turns: Array = are_open(calendar, moments) != are_open(calendar, moments - 1)
    return turns
