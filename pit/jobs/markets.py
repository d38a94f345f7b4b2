"""The jobs that keep watch on live markets."""

from collections import Counter
from typing import Any

from pit.errors import some
from pit.health.measures import TIERS
from pit.jobs.alerts import BANNER, shortened
from pit.jobs.work import Done, Work

_RED_MARKETS = "red market"  # a topic


def refetch_gaps(work: Work, **options: Any) -> Done:
    found = work.store.live.refetch(now=work.moment(), **work.conduct(), **options)
    tally = Counter(gap.status for gap in found.gaps if gap.status != "unknown")
    summary = f"Gaps: {', '.join(f'{count:,} {status}' for status, count in tally.items()) or 'none'}."
    if unknown := [gap.symbol for gap in found.gaps if gap.status == "unknown"]:
        summary += f" Too little history to tell: {some(unknown)}."
    return Done(summary, found.alerts)


def sweep_hours(work: Work, fetch: bool = True, **options: Any) -> Done:
    found = work.store.live.sweep(now=work.moment(), fetch=fetch, **work.conduct(), **options)
    hours = found.to_pandas()
    latest = [f"{market} {hour}" for market, hour in hours.groupby(["source", "symbol"])["hour"].max().items()]
    filled = f" Fetched: {found.filled:,}." if found.filled else ""
    return Done(f"Hours without their bar: {len(hours):,}.{filled}", found.alerts, causes=latest)


def post_status(work: Work, symbols: list[str] | None = None, thresholds: dict[str, float] | None = None) -> Done:
    """It has done its work whatever the banner's colour, which would otherwise feed on itself."""
    report = work.store.health.report(symbols, work.moment(), **thresholds or {})
    markets = report.markets()
    is_red = (markets[list(TIERS)] == "red").any(axis=1)
    red = {f"{row.symbol} ({row.source})" for row in markets[is_red].itertuples()}
    before, now = work.board.topics(_RED_MARKETS, BANNER), work.now()
    banner = {"status": report.banner, "detail": shortened(report.reasons)}
    work.board.post(BANNER, {BANNER: banner}, now)
    work.board.remove(_RED_MARKETS, before[_RED_MARKETS].keys() - red)
    work.board.post(_RED_MARKETS, {name: {} for name in red}, now)
    # Under a banner that was red already, no change of colour would tell of one more.
    was_red = any(each.values["status"] == "red" for each in before[BANNER].values())
    new = sorted(red - before[_RED_MARKETS].keys()) if was_red else []
    summary = f"The banner is {report.banner}. Markets: {len(markets):,}, of which {len(red):,} red."
    return Done(summary, news=[f"Now also red: {some(new)}."] if new else [])
