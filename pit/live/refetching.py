"""Finding gaps in minute bars, and asking their vendors again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import Array
from pit.fetch import again
from pit.fetch.running import Run
from pit.live.gaps import Weeks
from pit.live.series import MINUTES, Series, Shelves
from pit.live.settings import GapSettings
from pit.loaders.vendors.replies import Window
from pit.reference.deliveries import FeedName
from pit.reference.viewpoint import Symbols
from pit.times import MINUTE

Status = Literal["due", "filled", "empty", "failed", "answered", "no vendor", "unknown"]
_ALERTS = {
    "due": "They have not been asked for again.",
    "empty": "The vendor has none for them.",
    "failed": "Fetching them failed.",
    "no vendor": "That source cannot be fetched from: load them from a file.",
}


@dataclass(frozen=True)
class Gap:
    source: str
    symbol: str
    start: int
    end: int  # exclusive
    minutes: int | None  # that were expected in it
    status: Status
    filled: int = 0
    reason: str | None = None


@dataclass(frozen=True)
class Refetched(results.Result):
    gaps: tuple[Gap, ...]

    @property
    def alerts(self) -> list[str]:
        """A sentence for each market whose gaps remain, and are news."""
        alike: dict[tuple[str, str, str, str | None], list[Gap]] = {}
        for gap in (gap for gap in self.gaps if gap.status in _ALERTS):
            alike.setdefault((gap.symbol, gap.source, gap.status, gap.reason), []).append(gap)
        return [
            f"{symbol} from {source} lacks {sum((gap.minutes or 0) - gap.filled for gap in gaps):,} minute bars from "
            f"{times.show(gaps[0].start)} to {times.show(gaps[-1].end)}. {_ALERTS[status]} {reason or ''}".rstrip()
            for (symbol, source, status, reason), gaps in alike.items()
        ]

    def to_arrow(self) -> pa.Table:
        forms = {"source": "text", "symbol": "text", "start": "moment", "end": "moment", "minutes": "int"}
        forms |= {"filled": "int", "status": "text", "reason": "text"}
        return results.table_of(forms, map(attrgetter(*forms), self.gaps))

    def __repr__(self) -> str:
        gaps = [gap for gap in self.gaps if gap.status != "unknown"]
        return f"<pit refetch: {len(gaps):,} gaps, {sum(gap.status == 'filled' for gap in gaps):,} filled>"


def refetch(
    shelves: Callable[[], Shelves],
    run: Run | None,
    symbols: Symbols | None,
    source: str | None,
    now: int,
    settings: GapSettings,
) -> Refetched:
    """With no run, nothing is fetched."""
    last = (now - settings.wait) // MINUTE * MINUTE
    first = (last - settings.back) // MINUTE * MINUTE
    weeks = Weeks(first, last, settings)
    gaps: list[Gap] = []
    found: dict[str, list[tuple[Series, Array]]] = {}
    for series in shelves().minute_series(symbols, source, weeks.since):
        if (known_from := weeks.known_from(series)) > first:
            reason = f"It has under {settings.fewest_weeks} weeks of history before then."
            gaps.append(Gap(series.source, series.symbol, first, min(known_from, last), None, "unknown", 0, reason))
        # A file's bars stop where the file did, which is age and no gap.
        end = last if series.source in again.SOURCES else series.times.max(initial=first)
        light = series.without_times()
        found.setdefault(series.source, []).extend((light, each) for each in weeks.gaps(series) if each[0] < end)
    for name, own in found.items():
        gaps += _settled(shelves, run, name, own, settings) if own else []
    return Refetched(tuple(sorted(gaps, key=lambda gap: (gap.source, gap.symbol, gap.start))))


def _settled(
    shelves: Callable[[], Shelves],
    run: Run | None,
    source: str,
    found: list[tuple[Series, Array]],
    settings: GapSettings,
) -> list[Gap]:
    gaps = [Gap(source, series.symbol, *_window(minutes), len(minutes), "no vendor") for series, minutes in found]
    if source not in again.SOURCES:
        return gaps
    feed = FeedName("bars", source, MINUTES)
    wanted: dict[str, list[Window]] = {}
    answered = again.answered(shelves().viewpoint.knowledge, feed, {gap.symbol for gap in gaps}, settings.settle)
    for at, (series, minutes) in enumerate(found):
        minutes = again.unanswered(minutes, answered[series.symbol])
        gaps[at] = replace(gaps[at], status="due" if len(minutes) else "answered")
        if len(minutes):
            wanted.setdefault(series.symbol, []).append(_window(minutes))
    if run is None or not wanted:
        return gaps
    again.fetch_again(run, feed, wanted)
    failures = {each.name: each.reason for each in run.report().failed if each.source == source}
    after = shelves()
    for at, (series, minutes) in enumerate(found):
        if gaps[at].status == "due":
            held = after.times(series, MINUTES, gaps[at].start)
            assert held is not None
            gaps[at] = _outcome(gaps[at], minutes, held, failures.get(series.symbol), settings)
    return gaps


def _outcome(gap: Gap, minutes: Array, held: Array, failure: str | None, settings: GapSettings) -> Gap:
    """It is filled if what is left of it has no stretch long enough to be a gap."""
    left = minutes[~np.isin(minutes, held)]
    longest = np.bincount(held.searchsorted(left)).max(initial=0)
    gap = replace(gap, filled=len(minutes) - len(left))
    if longest * MINUTE < settings.shortest:
        return replace(gap, status="filled")
    return replace(gap, status="empty" if failure is None else "failed", reason=failure)


def _window(minutes: Array) -> Window:
    return Window(int(minutes[0]), int(minutes[-1]) + MINUTE)
