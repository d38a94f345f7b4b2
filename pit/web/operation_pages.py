"""Pages for whoever runs the store: health, review, changes, jobs and the ledger."""

from typing import Any

import pandas as pd
from fastapi import APIRouter

from pit import times
from pit.errors import InputError
from pit.health.measures import TIERS
from pit.reads.limits import TooLargeError, commits_between, live_deliveries
from pit.web.pages import Context, Row, Visit, page, rows_of

router = APIRouter()
_WORST_FIRST = {"red": 0, "amber": 1, "unknown": 2, "green": 3, "closed": 4}
_URGENT_FIRST = ("correction", "withdrawal", "late", "restatement", "new", "noise")


@page(router, "/", "q", "status", "page")
def health(visit: Visit) -> Context:
    report = visit.site.recent_health()
    markets, measures = report.markets(), report.to_pandas()
    ranks = pd.concat([markets[tier].astype(object).map(_WORST_FIRST) for tier in TIERS], axis=1).min(axis=1)
    markets = markets.assign(worst=ranks.map(dict(enumerate(_WORST_FIRST)))).iloc[ranks.argsort(kind="stable")]
    tally = markets["worst"].value_counts()
    found = visit.matching(markets, "symbol", "source")
    found = found[found["worst"] == visit.get("status")] if visit.get("status") else found
    table = visit.table(found, symbol=lambda row: visit.link("/market", symbol=row["symbol"]))
    faults = measures[measures["symbol"].isin([row["symbol"] for row in table.rows])]
    faults = faults[faults["status"].isin(["red", "amber", "unknown"])]
    faults = faults.iloc[faults["status"].astype(object).map(_WORST_FIRST).to_numpy().argsort(kind="stable")]
    why = faults.groupby(["symbol", "source"], dropna=False)["detail"].first().to_dict()
    for row in table.rows:
        row["detail"] = why.get((row["symbol"], row["source"]))
    return {
        "report": report,
        "time": times.show(times.from_datetime(report.time)),
        "markets": table,
        "tally": {status: int(tally.get(status, 0)) for status in _WORST_FIRST},
    }


@page(router, "/market", "symbol")
def market(visit: Visit) -> Context:
    own = visit.store.health.report([visit.need("symbol")]).to_pandas().round({"value": 3})
    return {"tiers": {tier: visit.table(own[own["tier"] == tier], "page", 500) for tier in TIERS}}


@page(router, "/banner")
def banner(visit: Visit) -> Context:
    return {"report": visit.site.recent_health()}


@page(router, "/review", "q", "show", "page", "held", "dropped")
def review(visit: Visit) -> Context:
    def bar(name: str) -> Any:
        return lambda row: row[name] and _trace(visit, row, row[name], row["interval"])

    commit = visit.view.commit
    report = visit.store.quality.results(commit=commit)
    findings, states = report.findings, report.states
    undecided = findings["decision"].isna() | (findings["decision"] == "reopened")
    groups = {
        "failures": findings[undecided & (findings["status"] == "fail")],
        "warnings": findings[undecided & (findings["status"] != "fail")],
        "decided": findings[~undecided],
    }
    show = visit.get("show", "failures")
    if show not in groups:
        raise InputError(f"show={show!r:.80} is not understood. Give {', '.join(groups)}.")
    queue = visit.matching(groups[show], "symbol", "check", "detail", "id", "source")
    held = visit.matching(states[states["held"].notna()], "symbol", "reason", "source")
    dropped = visit.matching(visit.store.clean.quarantine(commit=commit), "symbol", "reason", "source")
    return {
        "tally": states["state"].value_counts().to_dict(),
        "groups": {name: len(rows) for name, rows in groups.items()},
        "show": show,
        "queue": visit.table(queue, symbol=visit.instrument, first=bar("first")),
        "held": visit.table(held, "held", 20, symbol=visit.instrument),
        "dropped": visit.table(dropped, "dropped", 20, symbol=visit.instrument, time=bar("time")),
    }


@page(router, "/changes", "since", "until", "kind", "source", "symbol", "change", "page")
def changes(visit: Visit) -> Context:
    def subject(row: Row) -> str | None:
        if row["kind"] == "rates":
            return visit.link("/rate", series=row["symbol"], source=row["source"])
        is_instrument = row["kind"] in ("bars", "actions", "members", "instruments")
        return visit.link("/instrument", symbol=row["symbol"]) if is_instrument else None

    until = visit.get("until", str(visit.view.commit))
    first, last = commits_between(visit.store, visit.get("since") or _last_night(visit, until), until)
    context: Context = {"first": first, "last": last, "refusal": None}
    try:
        found = visit.site.changes(first, last, visit.get("kind"), visit.get("source"), visit.get("symbol"))
    except TooLargeError as error:
        return context | {"refusal": str(error)}
    tally = found["change"].value_counts()
    found = found[found["change"] == visit.get("change")] if visit.get("change") else found
    order = found["change"].astype(object).map({name: at for at, name in enumerate(_URGENT_FIRST)})
    table = visit.table(
        found.iloc[order.fillna(len(_URGENT_FIRST)).to_numpy().argsort(kind="stable")],
        symbol=subject,
        time=lambda row: _trace(visit, row, row["time"], row["name"]) if row["kind"] == "bars" else None,
    )
    for row in table.rows:
        row |= {side: row[f"{side}_text"] if row[side] is None else row[side] for side in ("old", "new")}
    return context | {"changes": table, "tally": {name: int(tally.get(name, 0)) for name in _URGENT_FIRST}}


def _last_night(visit: Visit, until: str) -> str:
    """The commit before the deliveries that were known within a day of the newest."""
    deliveries = live_deliveries(visit.store.as_of(commit=until)._viewpoint.knowledge, None, None)
    known = deliveries.column("last_known")
    recent = deliveries.column("commit")[known > known.max(initial=times.DAWN) - times.DAY]
    return str(recent[0] - 1 if len(recent) else 0)


def _trace(visit: Visit, row: Row, time: str, interval: str) -> str:
    return visit.link("/trace", symbol=row["symbol"], time=time, source=row["source"], interval=interval)


@page(router, "/jobs", "job", "page")
def jobs(visit: Visit) -> Context:
    status, runs = visit.store.jobs.status(), visit.store.jobs.runs(visit.get("job"), limit=1000)
    return {
        "jobs": visit.table(status, "jobs", 500, job=lambda row: visit.link("/jobs", job=row["job"])),
        "runs": visit.table(runs),
    }


@page(router, "/ledger", "q", "page")
def ledger(visit: Visit) -> Context:
    log = visit.store.log(commit=visit.view.commit)[::-1]
    found = visit.matching(log, "commit", "note", "author", "tags", "key", "hash")
    return {"commits": visit.table(found), "digest": visit.store.audit.digest(visit.view.commit)}


@page(router, "/commit", "number", "page")
def commit(visit: Visit) -> Context:
    number = visit.store.as_of(commit=visit.need("number")).commit
    pin = max(number, visit.view.commit)
    deliveries = visit.store.deliveries(commit=pin)
    return {
        "commit": rows_of(visit.store.log(commit=pin).iloc[[number]])[0],
        "deliveries": visit.table(deliveries[deliveries["commit"] == number]),
    }
