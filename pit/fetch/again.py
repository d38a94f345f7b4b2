"""Asking again for the stretches that a series lacks. Its replies are labelled, so that each is asked for once."""

from collections.abc import Iterable, Mapping

from pit import times
from pit.arrays import Array
from pit.errors import InputError
from pit.fetch import charts, vendors
from pit.fetch.held import holdings, present
from pit.fetch.plan import plan_for_gaps
from pit.fetch.prices import job_of
from pit.fetch.running import Run
from pit.fetch.series import Series
from pit.fetch.targets import Target
from pit.loaders.vendors import NAMES
from pit.loaders.vendors.replies import Window
from pit.reference.deliveries import FeedName
from pit.reference.knowledge import Knowledge

SOURCES = tuple(name for name in NAMES if name != vendors.FRED)


def answered(knowledge: Knowledge, feed: FeedName, symbols: Iterable[str], settle: int) -> dict[str, list[Window]]:
    """The gaps that the vendor has answered for. What it says of the last while before a reply may yet change."""
    return {
        symbol: [
            Window(each.label.window.first, min(each.label.window.last, each.known_at - settle))
            for each in held.answers
        ]
        for symbol, held in holdings(knowledge, feed, symbols, only=lambda label: label.gap).items()
    }


def unanswered(labels: Array, windows: Iterable[Window]) -> Array:
    for first, last in windows:
        labels = labels[(labels < first) | (labels >= last)]
    return labels


def fetch_again(run: Run, feed: FeedName, gaps: Mapping[str, list[Window]]) -> None:
    gaps = {symbol: windows for symbol, windows in gaps.items() if windows}
    if not gaps:
        return
    try:
        client = vendors.connected(run, feed.source)
    except InputError as error:  # a key is not set
        for symbol in gaps:
            run.pass_over(run.keeper(feed, symbol), str(error))
        return
    with client:
        knowledge, jobs = present(run.ledger), []
        earliest = times.now() - client.reach(times.interval_length(feed.feed)).back
        actions_answered = charts.actions_answered(knowledge)
        for symbol, held in holdings(knowledge, feed, gaps, only=lambda _: True).items():
            target = Target(symbol, client.spelled(symbol), feed.feed, frozenset([None]))
            keeper = run.keeper(feed, symbol)
            if knowledge.lookup.holder(target.spelled, times.now()) != held.owner:
                why = f"{feed.source} calls it {target.spelled}, which is not the same instrument in the store."
                run.pass_over(keeper, f"{why} Fetch that, and merge the two: `pit identity merge`.")
                continue
            series = Series(client, keeper, target, held, plan_for_gaps(gaps[symbol], earliest), times.DAWN)
            jobs.append(job_of(charts.with_actions(series, actions_answered)))
        run.do(jobs)
