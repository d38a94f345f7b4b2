"""A schedule's viewpoints, and frames with a row for each."""

from collections.abc import Callable, Sequence

import pandas as pd

from pit.arrays import Array
from pit.bars import frames
from pit.reference.viewpoint import Viewpoint
from pit.replay.schedule import Schedule
from pit.results import Labels
from pit.times import DAY


class Decisions:
    def __init__(self, schedule: Schedule, at: Callable[[int], Viewpoint], pin: Viewpoint) -> None:
        self.schedule, self.at = schedule, at
        self.last = at(int(schedule.cutoffs[-1])) if len(schedule.cutoffs) else pin

    def frame(self, values: Array, labels: Labels, fields: str | Sequence[str] = "") -> pd.DataFrame:
        """`values` is field by instrument by decision. Rows are labelled by trading day, or by the times given."""
        return frames.panel_frame(values, self.index(), labels, fields, self.last.ref)

    def index(self) -> pd.DatetimeIndex:
        days = self.schedule.days
        return frames.time_index(self.schedule.cutoffs, 0) if days is None else frames.time_index(days, DAY)
