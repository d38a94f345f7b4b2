"""One instrument as it was known at a time: its chart, vintages, actions and findings, and a bar's trace."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from fastapi import APIRouter

from pit import results, times
from pit.errors import AmbiguousError, LevelError, NotFoundError, collected_warnings
from pit.splice.query import choose
from pit.splice.rules import defined
from pit.web import vintages
from pit.web.charts import chart_of
from pit.web.pages import Context, Row, Table, Visit, page, rows_of
from pit.web.vintages import MOST_BARS, Vintage

router = APIRouter()
RANGES = (60, 120, 250, 1250, MOST_BARS)
_DEFAULT_RANGE = 120
_ITEMS = 5


@page(
    router,
    "/instrument",
    *("symbol", "id", "source", "interval", "adjusted", "last", "end", "bar", "vintages", "actions", "findings"),
)
def instrument(visit: Visit) -> Context:
    view = visit.view
    subject, details = _subject(visit)
    datasets = rows_of(view.datasets([subject]).to_pandas()) if isinstance(subject, int) else []
    source, interval = _dataset(visit, datasets)
    context: Context = {"vintages": None, "actions": None, "findings": None, "bar": None}
    every, events = list[Vintage](), list[int]()
    if isinstance(subject, int):
        every = vintages.vintages(view, subject, "bars", source, interval)
        of_actions = vintages.vintages(view, subject, "actions")
        events = [moment for each in every + of_actions for moment in (each.since, each.until)]
        context |= _history(visit, subject, every) | _actions(visit, subject)
        context |= _findings(visit, subject, source, interval)
    if bar := visit.get("bar"):
        context |= _trace(visit, subject, bar, source, interval)
    bars, refusal = _bars(visit, subject, source, interval, every)
    return context | {
        "details": details,
        "datasets": datasets,
        "source": source,
        "interval": interval,
        "chart": chart_of(bars, context),
        "refusal": refusal,
        "assumed": int(bars["assumed"].sum()),
        "ranges": RANGES,
        "count": _count(visit),
        **_slider(visit, subject, every, events, bars),
    }


@page(router, "/trace", "symbol", "id", "time", "source", "interval")
def trace(visit: Visit) -> Context:
    subject, details = _subject(visit)
    traced = _trace(visit, subject, visit.need("time"), visit.get("source"), visit.get("interval"))
    return traced | {"details": details}


def _subject(visit: Visit) -> tuple[int | str, Row]:
    """An instrument's id; or the name of a series that is made from others, which has no record."""
    name = visit.number("id") if visit.get("id") else visit.need("symbol")
    viewpoint = visit.viewpoint
    if isinstance(name, str) and name in viewpoint.knowledge.declarations.splices:
        rules = defined(viewpoint, name)
        return name, {"symbol": name, "history": rules.history, "tail": rules.tail}
    if choose(viewpoint, [name]).made:
        return name, {"symbol": name}
    found = visit.view.instrument(name)
    return found.id, asdict(found)


def _dataset(visit: Visit, datasets: list[Row]) -> tuple[str | None, str | None]:
    """The one asked for; else the longest bars, of the first-ranked source. The page names it."""
    source, interval = visit.get("source"), visit.get("interval")
    rank = visit.viewpoint.knowledge.declarations.priority
    fitting = [each for each in datasets if source in (None, each["source"]) and interval in (None, each["interval"])]
    best = min(fitting, key=lambda each: (-times.interval_length(each["interval"]), rank(each["source"])), default=None)
    return (source, interval) if best is None else (best["source"], best["interval"])


def _count(visit: Visit) -> int:
    return min(visit.number("last", _DEFAULT_RANGE), MOST_BARS)


def _bars(
    visit: Visit, subject: int | str, source: str | None, interval: str | None, every: list[Vintage]
) -> tuple[pd.DataFrame, str | None]:
    end: Any = visit.get("end")
    if end is None and every:  # or a series that has ended would show nothing
        cutoff = visit.viewpoint.cutoff
        reach = [each.last for each in every if each.since <= cutoff or (visit.view.backfill and each.first <= cutoff)]
        end = times.to_datetime(max(reach)) if reach else None
    mode: Any = visit.get("adjusted", "all")
    query = visit.view.bars([subject], source, interval).between(None, end).last(_count(visit)).adjusted(mode)
    try:
        return query.to_pandas(), None
    except (LevelError, AmbiguousError) as error:  # the vintages and traces are then needed most
        return pd.DataFrame({"time": [], "assumed": []}), str(error)


def _history(visit: Visit, instrument: int, every: list[Vintage]) -> Context:
    known = [each for each in reversed(every) if each.since <= visit.viewpoint.cutoff]
    paging = visit.paging(len(known), "vintages", _ITEMS)
    with collected_warnings():  # those of the chart's own read are enough
        rows = [
            vintages.described(visit.store, visit.view, instrument, each) for each in known[paging.first : paging.end]
        ]
    return {"vintages": Table([], rows, paging, {})}


def _actions(visit: Visit, instrument: int) -> Context:
    query = visit.view.actions([instrument])
    found = results.to_frame(query.table(refuse_doubts=False))[::-1]
    return {
        "actions": visit.table(found, "actions", _ITEMS),
        "all_actions": rows_of(found[["ex_date", "type"]]),
        "covered": query.coverage()["actions"].item(),
    }


def _findings(visit: Visit, instrument: int, source: str | None, interval: str | None) -> Context:
    """Findings follow the commit and not the time, so they are taken from the last commit that knew no more."""
    commit = vintages.last_commit_unaware(visit.view, instrument)
    try:
        report = visit.store.quality.results([instrument], source=source, interval=interval, commit=commit)
    except NotFoundError:
        return {"findings": None}
    found, states = report.findings.sort_values("status", kind="stable"), rows_of(report.states)
    if not states or states[0]["run"] is None:
        return {"findings": None}
    if visit.store.as_of(commit=commit).time > visit.view.time:
        found = found[found["check"] != "overdue"]  # it was judged by a later clock
    return {
        "findings": visit.table(found, "findings", _ITEMS),
        "all_findings": rows_of(found),
        "state": states[0],
        "judged_at": commit,
    }


def _slider(visit: Visit, subject: int | str, every: list[Vintage], events: list[int], bars: pd.DataFrame) -> Context:
    cutoff = visit.viewpoint.cutoff
    latest = times.from_datetime(visit.store.as_of(commit=visit.pin.get("commit")).time) if visit.viewing else cutoff
    firsts = [each.first for each in every] or bars["time"][:1].to_numpy("M8[us]").view(np.int64).tolist()
    stops = vintages.stops(min(firsts, default=cutoff), events, cutoff, latest)
    who = {"id": subject, "symbol": None} if isinstance(subject, int) else {}
    earlier = max((each for each in events if each < cutoff), default=None)
    later = min((each for each in events if each > cutoff), default=None)
    return {
        "earlier": earlier and times.show(earlier),
        "later": later and times.show(later),
        "slider": {
            "stops": [None if moment == latest else times.show(moment) for moment, _ in stops],
            "events": [at for at, (_, is_event) in enumerate(stops) if is_event],
            "at": [moment for moment, _ in stops].index(cutoff),
            "address": visit.again(as_of=None, vintages=None, actions=None, findings=None, **who),
        },
    }


def _trace(visit: Visit, subject: int | str, time: str, source: str | None, interval: str | None) -> Context:
    try:
        found = visit.store.audit.trace(subject, time, source=source, interval=interval, as_of=visit.view.ref)
    except NotFoundError as error:
        return {"bar": time, "trace": None, "untraced": str(error)}
    rows = found.deliveries
    values = list(rows.columns[2 : list(rows.columns).index("basis")])
    return {
        "bar": time if isinstance(subject, str) else found.time,
        "trace": {
            "origin": f"{found.symbol}'s bar of {found.time}" if isinstance(subject, str) else None,
            "rows": rows_of(rows.assign(assumed=rows["known_at"] > visit.view.time)[::-1][:50]),
            "count": len(rows),
            "fields": values,
            "actions": rows_of(found.actions),
            "operations": rows_of(found.operations),
        },
    }
