"""One vendor's bars for many symbols."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pit import times
from pit.bars.context import Context
from pit.fetch import charts, notes
from pit.fetch.charts import Charts
from pit.fetch.held import Held, holdings, present
from pit.fetch.keeper import Keeper
from pit.fetch.plan import plan
from pit.fetch.running import Job, Run
from pit.fetch.series import Series
from pit.fetch.spellings import in_stores_spelling, tie_spellings
from pit.fetch.targets import Target, merged
from pit.reference.deliveries import FeedName
from pit.reference.knowledge import Knowledge
from pit.times import DAWN, SECOND

if TYPE_CHECKING:
    from pit.loaders.vendors.client import BarsClient


def fetch_bars(run: Run, client: "BarsClient", targets: Sequence[Target]) -> list[Target]:
    """Returns those that were due, and were answered."""
    before = present(run.ledger)
    targets = [in_stores_spelling(target, client.name, before) for target in targets]
    keepers = {each: run.keeper(FeedName("bars", client.name, each.interval), each.symbol) for each in merged(targets)}
    due = _due(client, before, keepers)
    run.do([job_of(series) for series in due])
    answered = [series for series in due if run.succeeded(series.keeper)]
    if client.name == charts.SOURCE and (split := _newly_split(before, present(run.ledger), answered)):
        run.do([job_of(series) for series in _due(client, present(run.ledger), split)])
    tie_spellings(run, client.name, targets)
    return [series.target for series in answered]


def fetch_late_actions(run: Run, client: "BarsClient", targets: Sequence[Target], since: int) -> None:
    """Bars bring the last days' actions with them. This finds those that Yahoo added or corrected later."""
    known, jobs = present(run.ledger), []
    daily = merged(replace(in_stores_spelling(each, client.name, known), interval="1d") for each in targets)
    bars, actions = FeedName("bars", client.name, "1d"), FeedName("actions", client.name, "")
    for chart in _due(client, known, {each: run.keeper(bars, each.symbol) for each in daily if each.is_followed}):
        assert isinstance(chart, Charts)
        again = replace(chart, keeper=run.keeper(actions, chart.target.symbol), answered=min(chart.answered, since))
        jobs.append(Job(again.keeper, again.fetch_actions, [chart.target.symbol], chart.held))
    run.do(jobs)


def _due(client: "BarsClient", knowledge: Knowledge, keepers: dict[Target, Keeper]) -> list[Series]:
    now = times.now() // SECOND * SECOND
    is_restated = client.name == charts.SOURCE
    restated = charts.restatements(knowledge) if is_restated else np.full(knowledge.identity.size, DAWN)
    answered = charts.actions_answered(knowledge)
    due = []
    for feed in dict.fromkeys(keeper.feed for keeper in keepers.values()):
        own = [target for target, keeper in keepers.items() if keeper.feed == feed]
        found = holdings(knowledge, feed, [name for target in own for name in (target.spelled, target.symbol)])
        # Until the two are one instrument, bars are under the vendor's spelling and refusals under ours.
        helds = [found[each.spelled] if found[each.spelled].answers else _refusals(found, each) for each in own]
        reach = client.reach(times.interval_length(feed.feed))
        for target, held, close in zip(own, helds, _last_closes(knowledge, feed, helds), strict=True):
            steps = plan(target, held, reach, now, int(restated[held.owner]))
            if target.follow_until > now or (steps.windows and not _is_gone(held, target)):
                due.append(charts.with_actions(Series(client, keepers[target], target, held, steps, close), answered))
    return due


def _refusals(found: dict[str, Held], target: Target) -> Held:
    return Held(found[target.spelled].owner, last_reply=found[target.symbol].last_reply)


def _last_closes(knowledge: Knowledge, feed: FeedName, helds: list[Held]) -> list[int]:
    owners, last = np.array([(held.owner, max(held.last_time, 0)) for held in helds], np.int64).T
    closes: list[int] = Context(knowledge, knowledge.feed(feed)).closes(owners, last).tolist()
    return closes


def _is_gone(held: Held, leaver: Target) -> bool:
    """Many leavers were delisted. One that the vendor no longer knew, when its time was up, is not asked for again."""
    last = held.last_reply
    return last is not None and notes.is_for_good(held.refusal or "") and last.known_at > leaver.follow_until


def _newly_split(before: Knowledge, after: Knowledge, answered: list[Series]) -> dict[Target, Keeper]:
    """Those whose earlier bars are now in another unit, each from its beginning."""
    old, new = charts.restatements(before), charts.restatements(after)
    return {
        replace(each.target, starts=frozenset([None]), full=False): each.keeper
        for each in answered
        if each.held.last_time > DAWN and new[each.held.owner] > old[each.held.owner]
    }


def job_of(series: Series) -> Job:
    return Job(series.keeper, series.fetch, [series.target.symbol], series.held, series.also_unanswered)
