"""The jobs that ask vendors for what is subscribed. Between them they do all that `pit fetch all` does."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pit import times
from pit.errors import InputError, PitError
from pit.fetch import charts, lists, prices, subscriptions, vendors
from pit.fetch.held import present
from pit.fetch.running import Conduct, Job, Run
from pit.fetch.spellings import in_stores_spelling
from pit.fetch.subscriptions import Subscription
from pit.fetch.targets import Target, merged
from pit.jobs.work import Done, Work
from pit.ledger.mirror import Snapshot
from pit.loaders.vendors import NAMES
from pit.loaders.vendors.replies import FetchError
from pit.reference import pins
from pit.reference.deliveries import FeedName

_BROKER = "ig"


def refresh_universes(work: Work, **conduct: Any) -> Done:
    run = _run(work, conduct)
    for each in (each for each in _subscribed(run) if each.of == "list"):
        try:
            lists.refresh(run, each.origin)
        except InputError as error:  # a variable in its address is not set
            run.pass_over(run.keeper(each.origin.feed, each.name), str(error))
    return _done(run)


def fetch_prices(work: Work, **conduct: Any) -> Done:
    run = _run(work, conduct)
    for vendor in NAMES:
        if vendor == _BROKER:
            _ask(run, vendor, "bars", partial(vendors.fetch_targets, terms=False))
        elif own := _series(run, vendor):
            vendors.fetch_subscribed(run, vendor, own)
    return _done(run)


def fetch_terms(work: Work, **conduct: Any) -> Done:
    _ask(run := _run(work, conduct), _BROKER, "terms", partial(vendors.fetch_targets, prices=False))
    return _done(run)


def fetch_actions(work: Work, back: str = "90d", **conduct: Any) -> Done:
    """Prices bring the last days' actions with them. This finds those that the vendor added or corrected later."""
    since = times.now() - times.duration(back, "back")

    def fetch(run: Run, client: Any, targets: list[Target]) -> None:
        known, feed = present(run.ledger), FeedName("actions", client.name, "")
        daily = merged(replace(in_stores_spelling(each, client.name, known), interval="1d") for each in targets)
        keepers = {each: run.keeper(FeedName("bars", client.name, "1d"), each.symbol) for each in daily}
        jobs = []
        for series in prices._due(client, known, {key: each for key, each in keepers.items() if key.is_followed}):
            chart, symbol = cast(charts.Charts, series), series.target.symbol
            chart = replace(chart, keeper=run.keeper(feed, symbol), answered=min(chart.answered, since))
            jobs.append(Job(chart.keeper, chart._fetch_actions, [symbol], chart.held))
        run.do(jobs)

    _ask(run := _run(work, conduct), charts.SOURCE, "actions", fetch)
    return replace(_done(run), summary=f"Symbols asked for: {len(run.report().outcomes):,}.")


def _run(work: Work, conduct: dict[str, Any]) -> Run:
    return Run(work.ledger, work.store.load, cast(Conduct, conduct | work.conduct()))


def _subscribed(run: Run) -> list[Subscription]:
    return subscriptions.read(Snapshot(run.ledger.mirror, run.ledger.head().number))


def _series(run: Run, vendor: str) -> list[Subscription]:
    return [each for each in _subscribed(run) if each.source == vendor and each.of != "list"]


def _ask(run: Run, vendor: str, kind: str, fetch: Callable[[Run, Any, list[Target]], None]) -> None:
    """A missing key, or a universe that has no list yet, fails only what depends on it."""
    client, targets, viewpoint = None, [], pins.viewpoint(run.ledger, None, None, True)
    with ExitStack() as stack:
        for each in _series(run, vendor):
            try:
                client = client or stack.enter_context(vendors.connected(run, vendor))
                targets += each.wanted.targets(type(client), [each.name], viewpoint, each.since)
            except PitError as error:
                feed = FeedName(kind, vendor, str(each.interval) if kind == "bars" else "")
                run.pass_over(run.keeper(feed, each.name), str(error))
        if targets:
            fetch(run, client, targets)


def _done(run: Run) -> Done:
    report = run.report()
    if report.failed and len(report.failed) == len(report.outcomes):
        raise FetchError(report.complaint)
    return Done(report.summary, report.failures())
