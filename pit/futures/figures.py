"""Contracts' volume or open interest, as each day's figure stood when it could first be acted on."""

import numpy as np

from pit.arrays import Array, Columns, find, least_from_here, run_starts, take, where
from pit.errors import NotFoundError
from pit.futures.rules import Rules
from pit.reference import observations
from pit.reference.observation_query import ObservationsQuery
from pit.reference.viewpoint import Viewpoint
from pit.times import DAY, FOREVER

_SILENT_DAYS = 5  # after so many days with figures of the next contract alone, the front has expired


def figures(viewpoint: Viewpoint, rules: Rules, instruments: Array) -> Columns:
    """The versions that count, each with the moment `at` which it does."""
    chosen = viewpoint.by_label(instruments[instruments > 0])
    rows = ObservationsQuery(viewpoint, observations.KIND, chosen, rules.roll_source).versions()
    rows = where(rows, rows["field"] == observations.FIELDS.index(rules.roll))
    # A figure from during its day is not the day's.
    rows["at"] = at = np.maximum(rows["since"][run_starts(rows["first"])], rows["time"] + (DAY - 1))
    return where(rows, (rows["since"] <= at) & (at < rows["until"]) & (rows["withdrawn"] == 0))


class Figures:
    def __init__(self, viewpoint: Viewpoint, rules: Rules, instruments: Array) -> None:
        rows = figures(viewpoint, rules, instruments)
        self._rows = {name: rows[name] for name in ("owner", "time", "at", "value")}
        if not len(rows["time"]):
            raise NotFoundError(
                f"A roll by {rules.roll} needs observations of it, and the contracts of {rules.root} have none. Load "
                "their daily files with `pit load observations`, or give roll='calendar'."
            )

    def _of(self, instrument: int) -> Columns:
        return take(self._rows, slice(*self._rows["owner"].searchsorted([instrument, instrument + 1])))

    def since(self, instrument: int) -> int:
        return int(self._of(instrument)["at"].min(initial=FOREVER))

    def overtaken(self, front: int, later: int, first_day: int) -> int:
        """The first moment at which it was known that, on some day from one on, the later contract had more."""
        own, other = self._of(front), self._of(later)
        other = where(other, other["time"] >= first_day)
        same = find(own["time"], other["time"])
        more = (same >= 0) & (other["value"] > own["value"][same])
        moments = np.maximum(other["at"], own["at"][same])[more]
        # From each of the front's days on, when any of its figures first came.
        heard = np.append(least_from_here(own["at"]), FOREVER)
        last = other["at"][_SILENT_DAYS - 1 :]
        silent = heard[own["time"].searchsorted(other["time"][: len(last)])] > last
        return int(np.concatenate([moments, last[silent]]).min(initial=FOREVER))
