"""Pages of reference data: the catalog, universes and rates. And the API's own reference."""

from typing import Any

import numpy as np
import pandas as pd
from fastapi import APIRouter

from pit import times
from pit.web.pages import Context, Row, Visit, columns_of, page, rows_of
from pit.web.vintages import MOST_BARS

router = APIRouter()
_VINTAGES_SHOWN, _DATES_SHOWN = 9, 12


@page(router, "/catalog", "q", "page", "series", "feeds")
def catalog(visit: Visit) -> Context:
    def feed(row: Row) -> str | None:
        return visit.link("/universe", name=row["name"], source=row["source"]) if row["kind"] == "members" else None

    declared = visit.viewpoint.knowledge.declarations
    made = [(name, "splice") for name in declared.splices] + [(name, "continuous") for name in declared.continuous]
    series = visit.matching(pd.DataFrame(sorted(made), columns=["symbol", "kind"]), "symbol", "kind")
    instruments = visit.view.instruments().to_pandas()
    found = visit.matching(instruments, "symbol", "name", "isin", "exchange", "sector", "asset_class")
    feeds = visit.matching(visit.store.catalog(commit=visit.view.commit), "name", "kind", "source")
    return {
        "instruments": visit.table(found, symbol=visit.instrument),
        "series": visit.table(series, "series", symbol=visit.instrument),
        "feeds": visit.table(feeds, "feeds", name=feed),
    }


@page(router, "/universe", "name", "source", "q", "page", "members")
def universe(visit: Visit) -> Context:
    feeds = [each.name for each in visit.viewpoint.knowledge.feeds("members") if each.live]
    every = [{"name": each.feed, "source": each.source} for each in feeds]
    if not every and "name" not in visit.given:
        return {"every": every}
    chosen = {"name": visit.get("name"), "source": visit.get("source")} if visit.get("name") else every[0]
    query = visit.view.universe(str(chosen["name"]), chosen["source"])
    ranges, members = query.between(None).to_pandas(), query.to_pandas()
    begun = ranges["start"].min()
    joined = ranges.assign(event="joined", effective=ranges["start"])[ranges["start"] > begun]
    known = visit.viewpoint.knowledge.deliveries.terms["known_at"][ranges["end_delivery"].fillna(0).to_numpy(int)]
    left = ranges.assign(event="left", effective=ranges["end"], delivery=ranges["end_delivery"])
    left["assumed"] = known > visit.viewpoint.cutoff
    events = pd.concat([joined, left]).dropna(subset="effective")
    events = events.sort_values(["effective", "event", "symbol"], ascending=[False, True, True])
    return {
        "every": every,
        "chosen": chosen,
        "begun": None if pd.isna(begun) else begun.date(),
        "size": len(members),
        "tally": events["event"].value_counts().to_dict(),
        "events": visit.table(visit.matching(events, "symbol", "event"), symbol=visit.instrument),
        "members": visit.table(visit.matching(members, "symbol"), "members", symbol=visit.instrument),
    }


@page(router, "/rates", "q", "page")
def rates(visit: Visit) -> Context:
    viewpoint = visit.viewpoint
    texts = viewpoint.knowledge.identity.names.texts
    held = [
        (texts[each], feed.name.source)
        for feed in viewpoint.knowledge.feeds("rates")
        for each in np.flatnonzero(feed["first_known"] <= viewpoint.horizon)
    ]
    found = visit.matching(pd.DataFrame(sorted(held), columns=["series", "source"]), "series", "source")
    table = visit.table(found, series=lambda row: visit.link("/rate", series=row["series"], source=row["source"]))
    for source in {row["source"] for row in table.rows}:
        own = {row["series"]: row for row in table.rows if row["source"] == source}
        for latest in rows_of(visit.view.rates(list(own), source).latest().to_pandas()):
            own[latest["series"]].update(latest)
    return {"series": table}


@page(router, "/rate", "series", "source", "page", "vintages")
def rate(visit: Visit) -> Context:
    query = visit.view.rates([visit.need("series")], visit.get("source"))
    history = query.history()
    dates = history["date"].drop_duplicates().sort_values(ascending=False)
    paging = visit.paging(len(dates), size=_DATES_SHOWN)
    shown = history[history["date"].isin(dates.iloc[paging.first : paging.end])]
    known = shown["known_at"].drop_duplicates().sort_values(ascending=False)
    across = visit.paging(len(known), "vintages", _VINTAGES_SHOWN)
    moments = known.iloc[across.first : across.end].tolist()
    standing = query.to_pandas().set_index("date").tail(MOST_BARS)
    first = history[history["revision"] == 1].set_index("date")["value"]
    lines = {"close": standing["value"], "first": first.reindex(standing.index), "assumed": standing["assumed"]}
    return {
        "paging": paging,
        "across": across,
        "moments": [times.show(times.from_datetime(each)) for each in moments],
        "matrix": [
            (rows["date"].iloc[0].date(), _across(rows, moments)) for _, rows in list(shown.groupby("date"))[::-1]
        ],
        "assumed": int(history["assumed"].sum()),
        "chart": columns_of(pd.DataFrame(lines).rename_axis("time")) | {"marks": [], "field": "value"},
    }


def _across(revisions: pd.DataFrame, moments: list[pd.Timestamp]) -> list[tuple[float | None, str]]:
    """One date's value in each vintage, and whether that vintage first published it or revised it."""
    rows: list[Any] = list(revisions.sort_values("known_at", kind="stable").itertuples())
    cells = []
    for moment in moments:
        row = next((each for each in reversed(rows) if each.known_at <= moment), None)
        change = ""
        if row is not None and row.known_at == moment:
            change = "first" if row is rows[0] else "revised"
        cells.append((None if row is None or row.withdrawn else row.value, change))
    return cells


@page(router, "/api")
def reference(visit: Visit) -> Context:
    return {"endpoints": {path: each["get"] for path, each in visit.request.app.openapi()["paths"].items()}}
