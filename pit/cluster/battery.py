"""`quality.validate(cluster=)`. The workers judge; the caller says what is due, and records it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pit.arrays import Array
from pit.cluster.origin import Origin
from pit.cluster.running import workers_of
from pit.cluster.shares import shares, weights
from pit.quality.battery import Run
from pit.quality.registry import Check
from pit.quality.scope import Scope, Survey
from pit.quality.verdict import Verdict
from pit.reference.deliveries import FeedName

_MOST_BARS = 1 << 24  # in a task, whose series are all in its worker's index at once


def judged(survey: Survey, runs: list[tuple[Run, Array]], cluster: Any) -> dict[Scope, list[Verdict]]:
    pin = replace(survey.viewpoint, cutoff=survey.now)
    judge = partial(_judge, Origin.of(pin), pin.ref)
    scopes, tasks = [], []
    with workers_of(cluster) as workers:
        for run, instruments in runs:
            due = np.array(sorted(run.due(instruments)), np.int64)
            if not len(due):
                continue
            bars = weights(run.scope.stock, due)
            for at in shares(bars, max(workers.threads, int(bars.sum() // _MOST_BARS) + 1)):
                earlier = {each: run.earlier[each] for each in due[at].tolist() if each in run.earlier}
                scopes.append(run.scope)
                tasks.append(partial(judge, run.scope.feed.name, run.checks, earlier, due[at]))
        done = workers.run(tasks)
    verdicts: dict[Scope, list[Verdict]] = {run.scope: [] for run, _ in runs}
    for scope, own in zip(scopes, done, strict=True):
        verdicts[scope] += own
    return verdicts


def _judge(
    origin: Origin, ref: str, feed: FeedName, checks: list[Check], earlier: dict[int, Verdict], instruments: Array
) -> list[Verdict]:
    view = origin.view(ref)
    survey = Survey(view._viewpoint, view._index, view._viewpoint.cutoff)
    scope = next(each for each in survey.scopes if each.feed.name == feed)
    return Run(scope, checks, earlier).verdicts(instruments)
