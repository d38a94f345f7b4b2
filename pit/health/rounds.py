"""One round of every market: which there are, and each one's tiers."""

from collections.abc import Mapping
from typing import Any

from pit.bars.index import Index
from pit.board import Reading
from pit.health.datasets import Datasets
from pit.health.measures import HISTORY, Tier
from pit.health.report import Report
from pit.health.thresholds import Thresholds
from pit.quality.access import instruments_of
from pit.quality.scope import Survey
from pit.reference.viewpoint import Viewpoint


def tiers(
    viewpoint: Viewpoint, index: Index, symbols: Any, posted: Mapping[str, Reading], limits: Thresholds
) -> list[Tier]:
    survey, now, found = Survey(viewpoint, index, viewpoint.cutoff), viewpoint.cutoff, []
    for scope, instruments in survey.select(instruments_of(survey, symbols), None, None):
        measured = Datasets(scope, now, limits).measure(instruments)
        for symbol, each in zip(viewpoint.labels(instruments), measured, strict=True):
            if each.measures:
                found.append(Tier(symbol, scope.source, scope.interval, HISTORY, each.open, each.measures))
    return found


def report(viewpoint: Viewpoint, index: Index, board: Any, symbols: Any, settings: Mapping[str, Any]) -> Report:
    found = tiers(viewpoint, index, symbols, {}, Thresholds.of(settings))
    return Report(found, [], viewpoint.cutoff, viewpoint.ref)
