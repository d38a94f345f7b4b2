"""Hours that have minute bars, and no hourly bar from the same source."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pit import results, times
from pit.arrays import NO_INTS, Array
from pit.errors import some
from pit.live.series import HOURS, Series, Shelves
from pit.live.settings import SweepSettings
from pit.reference.viewpoint import Symbols
from pit.times import DAWN, HOUR, WEEK


class Lack(NamedTuple):
    series: Series
    hours: Array
    minutes: Array  # how many bars each has
    has_hourly: bool  # at any time


@dataclass(frozen=True, eq=False)
class Swept(results.Result):
    """A row for each such hour."""

    lacks: tuple[Lack, ...]
    filled: int = 0  # hours that were fetched, and so are no longer among them
    failures: tuple[str, ...] = ()  # of that fetch

    def __len__(self) -> int:
        return sum(len(each.hours) for each in self.lacks)

    def after(self, before: "Swept", failures: list[str]) -> "Swept":
        return Swept(self.lacks, max(len(before) - len(self), 0), tuple(failures))

    @property
    def alerts(self) -> list[str]:
        """A sentence for each market; those that have no hourly bars at all share their source's."""
        alerts = []
        without: dict[str, list[str]] = {}
        for lack in self.lacks:
            source, symbol = lack.series.source, lack.series.symbol
            if lack.has_hourly:
                listed = some(map(times.show, lack.hours.tolist()), 3)
                alerts.append(f"{symbol} from {source} has minute bars but no hourly bar for {listed}.")
            else:
                without.setdefault(source, []).append(symbol)
        alerts += [
            f"{source} has minute bars but no hourly bars at all of {some(symbols)}. Capture or fetch 1h too, or give "
            "the sweep minute_only=True (--minute-only)."
            for source, symbols in without.items()
        ]
        return [*alerts, *self.failures]

    def to_arrow(self) -> pa.Table:
        lacks = self.lacks
        owner = np.repeat(np.arange(len(lacks)), [len(each.hours) for each in lacks])
        columns = {
            name: results.texts([getattr(each.series, name) for each in lacks]).take(owner)
            for name in ("source", "symbol")
        }
        columns["hour"] = results.moments(np.concatenate([NO_INTS, *(each.hours for each in lacks)]))
        return results.to_table(columns | {"minutes": np.concatenate([NO_INTS, *(each.minutes for each in lacks)])})

    def __repr__(self) -> str:
        return f"<pit sweep: {len(self):,} hours lack their bar>"


def sweep(shelves: Shelves, symbols: Symbols | None, source: str | None, now: int, settings: SweepSettings) -> Swept:
    first, lacks = now - settings.back, []
    for series in shelves.minute_series(symbols, source, first - HOUR):
        hourly = shelves.times(series, HOURS, first - WEEK)
        if hourly is None and settings.minute_only:
            continue
        hours = _uncovered(series.times, NO_INTS if hourly is None else hourly)
        hours, minutes = np.unique(hours[(hours >= first) & (hours + HOUR + settings.wait <= now)], return_counts=True)
        if len(hours):
            lacks.append(Lack(series.without_times(), hours, minutes, hourly is not None))
    return Swept(tuple(lacks))


def _uncovered(minutes: Array, hourly: Array) -> Array:
    """The hour of each minute that no hourly bar covers. A vendor's hours may start at half past."""
    before = np.append(DAWN, hourly)[hourly.searchsorted(minutes, "right")]
    phase = np.where(before == DAWN, hourly[0] if len(hourly) else 0, before) % HOUR
    hours: Array = (minutes - (minutes - phase) % HOUR)[minutes >= before + HOUR]
    return hours
