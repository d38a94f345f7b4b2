"""Fetching what a capture's start, stop or reconnection cut. An hour that lacks its bar is the mark of that."""

from collections.abc import Sequence

import numpy as np

from pit.fetch import again
from pit.fetch.running import Run
from pit.live.series import HOURS, MINUTES, Shelves
from pit.live.settings import GapSettings
from pit.live.sweeping import Lack
from pit.loaders.vendors.replies import Window
from pit.reference.deliveries import FeedName
from pit.times import HOUR, MINUTE

_FREE_MINUTES = "binance"  # at IG they would use up the week's allowance, and Yahoo has no stream to be cut


def mend(shelves: Shelves, run: Run, lacks: Sequence[Lack]) -> list[str]:
    """Returns what failed. A market that has no hourly bars at all is not given any."""
    for source in again.SOURCES:
        own = {each.series.symbol: each for each in lacks if each.series.source == source and each.has_hourly}
        feed = FeedName("bars", source, HOURS)
        answered = again.answered(shelves.viewpoint.knowledge, feed, own, GapSettings.settle)
        hours = {symbol: again.unanswered(each.hours, answered[symbol]).tolist() for symbol, each in own.items()}
        if source == _FREE_MINUTES:
            minutes = {symbol: _cut_minutes(shelves, own[symbol], each) for symbol, each in hours.items() if each}
            again.fetch_again(run, FeedName("bars", source, MINUTES), minutes)
        # An hour whose minutes did not come keeps its mark, so that the next sweep asks again.
        failed = {each.name for each in run.report().failed if each.source == source}
        wanted = {symbol: [Window(at, at + HOUR) for at in hours[symbol]] for symbol in hours if symbol not in failed}
        again.fetch_again(run, feed, wanted)
    return run.report().failures()


def _cut_minutes(shelves: Shelves, lack: Lack, hours: list[int]) -> list[Window]:
    """For each hour, from the first minute that it lacks to the last."""
    held = shelves.times(lack.series, MINUTES, hours[0])
    assert held is not None
    missing = (np.setdiff1d(np.arange(hour, hour + HOUR, MINUTE), held) for hour in hours)
    return [Window(int(each[0]), int(each[-1]) + MINUTE) for each in missing if len(each)]
