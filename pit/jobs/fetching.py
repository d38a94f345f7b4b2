"""The jobs that ask vendors for what is subscribed. Between them they do all that `pit fetch all` does."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from pit import times
from pit.fetch import charts, prices, subscriptions, vendors
from pit.fetch.running import Conduct, Run
from pit.jobs.work import Done, Work
from pit.loaders.vendors import NAMES
from pit.loaders.vendors.replies import FetchError

_BROKER = "ig"


def refresh_universes(work: Work, **conduct: Any) -> Done:
    run = _run(work, conduct)
    vendors.refresh_subscribed(run, subscriptions.at_head(run.ledger))
    return _done(run)


def fetch_prices(work: Work, **conduct: Any) -> Done:
    return _done(_ask(_run(work, conduct), NAMES, partial(vendors.fetch_targets, terms=False)))


def fetch_terms(work: Work, **conduct: Any) -> Done:
    return _done(_ask(_run(work, conduct), [_BROKER], partial(vendors.fetch_targets, prices=False), "terms"))


def fetch_actions(work: Work, back: str = "90d", **conduct: Any) -> Done:
    fetch = partial(prices.fetch_late_actions, since=times.now() - times.duration(back, "back"))
    run = _ask(_run(work, conduct), [charts.SOURCE], fetch, "actions")
    return replace(_done(run), summary=f"Symbols asked for: {len(run.report().outcomes):,}.")


def _run(work: Work, conduct: dict[str, Any]) -> Run:
    return Run(work.ledger, work.store.load, cast(Conduct, conduct | work.conduct()))


def _ask(run: Run, names: Iterable[str], fetch: vendors.Fetch, kind: str | None = None) -> Run:
    for vendor in names:
        vendors.fetch_subscribed(run, vendor, subscriptions.at_head(run.ledger), fetch, kind)
    return run


def _done(run: Run) -> Done:
    report = run.report()
    if report.failed and len(report.failed) == len(report.outcomes):
        raise FetchError(report.complaint)
    return Done(report.summary, report.failures())
