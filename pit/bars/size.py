"""How large a read would be, from the index's counts alone."""

from pit.bars.placement import shared_times
from pit.bars.reading import Reading


class Size:
    """Of the stored bars that it covers, before any resampling."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.bars = sum(int((window.high - window.low).sum()) for window in reading.windows)
        self.fields = len(reading.selection.fields)

    def panel_cells(self) -> int:
        """For each field. Series that share no times make a panel far larger than their bars."""
        return len(shared_times(self._reading.windows)[0]) * len(self._reading.chosen.labels)
