"""The HTTP API. Each endpoint is the builder and the command of the same name."""

from typing import Any

from pit.columns import Result
from pit.web import parameters
from pit.web.endpoints import endpoints
from pit.web.parameters import listed
from pit.web.replies import Answer
from pit.web.site import Site

_ROWS_AT_ONCE = 1 << 15

router, endpoint = endpoints()


def _table(query: Any, asked: parameters.Asked, *methods: str) -> Result:
    return getattr(query, asked.one_of(*methods) or "to_arrow")()


@endpoint
def bars(site: Site, asked: parameters.Bars) -> Result:
    """Bars as they were known at a time, adjusted for the splits and cash reached by then."""
    query, fields = asked.query(asked.view(site.store)), listed(asked.panel) or []
    if fields or asked.resample is not None or asked.format != "arrow":
        site.limits.bars(query, len(fields), asked.resample is not None)
    return query.panel(fields[0] if len(fields) == 1 else fields) if fields else query.batches(_ROWS_AT_ONCE)


@endpoint
def coverage(site: Site, asked: parameters.Span) -> Result:
    """Each series' gaps, assumed bars and missing actions."""
    query = asked.query(asked.view(site.store))
    site.limits.values(query.size().bars)
    return query.coverage()


@endpoint
def universe(site: Site, asked: parameters.Universe) -> Result:
    """Who was in a universe: a row for each range of membership, whose end is exclusive."""
    for bound in ("start", "end"):
        asked.one_of("on", "trace", bound)
    members = asked.view(site.store).universe(asked.name, asked.source)
    if asked.on is not None:
        members = members.on(asked.on)
    if asked.start is not None or asked.end is not None:
        members = members.between(asked.start, asked.end)
    return members.to_arrow() if asked.trace is None else members.trace(asked.trace)


@endpoint
def actions(site: Site, asked: parameters.Actions) -> Result:
    """Corporate actions, with cash as it was paid."""
    view = asked.view(site.store)
    return _table(view.actions(asked.within(view), asked.source).between(asked.start, asked.end), asked, "coverage")


@endpoint
def rates(site: Site, asked: parameters.Rates) -> Result:
    """Rates as they were known at a time, or their vintages."""
    view, series = asked.view(site.store), listed(asked.series)
    site.limits.values(site.delivered(view.commit, "rates", asked.source, series), "Ask for fewer series")
    query = view.rates(series, asked.source).between(asked.start, asked.end)
    asked.one_of("first_release", "revision")
    query = query.first_release() if asked.first_release else query
    query = query if asked.revision is None else query.revision(asked.revision)
    query = query.latest() if asked.latest else query
    if asked.one_of("vintages", "panel"):
        rows, across = (query.history(), "known_at") if asked.vintages else (query.to_pandas(), "series")
        site.limits.values(
            rows["date"].nunique() * rows[across].nunique(), "Ask for a shorter time, or for history=true"
        )
    return _table(query, asked, "history", "trace", "vintages", "panel")


@endpoint
def terms(site: Site, asked: parameters.Terms) -> Result:
    """A broker's dealing terms."""
    query = asked.view(site.store).terms(listed(asked.symbols), asked.source)
    return _table(query if asked.on is None else query.on(asked.on), asked, "history", "trace")


@endpoint
def instruments(site: Site, asked: parameters.Instruments) -> Result:
    """Instruments' details, or the log of their changes."""
    return _table(asked.view(site.store).instruments(listed(asked.symbols)), asked, "history", "trace")


@endpoint
def datasets(site: Site, asked: parameters.Datasets) -> Result:
    """What is declared of each instrument's bars from each source, and what is not."""
    return asked.view(site.store).datasets(listed(asked.symbols), asked.source).to_arrow()


@endpoint
def trace(site: Site, asked: parameters.Trace) -> Result:
    """Every row delivered for one bar, with its file and line."""
    part, ref = asked.one_of("actions", "checks", "operations"), site.store.as_of(asked.as_of, commit=asked.commit).ref
    found = site.store.audit.trace(asked.symbol, asked.time, source=asked.source, interval=asked.interval, as_of=ref)
    rows = getattr(found, part or "deliveries")
    rows.attrs["ref"] = ref
    return rows


@endpoint
def splice(site: Site, asked: parameters.Splice) -> Result:
    """How a splice's join stands: its state, its newest price and that price's age."""
    return asked.view(site.store).splice(asked.name).to_arrow()


@endpoint
def changes(site: Site, asked: parameters.Changes) -> Result:
    """What some commits changed, and why."""
    return site.changes(asked.since, asked.until, asked.kind, asked.source, listed(asked.symbols))


@endpoint
def catalog(site: Site, asked: parameters.Pinned) -> Result:
    """Each kind of data, by source, with its days."""
    return site.store.catalog(commit=asked.commit)


@endpoint
def deliveries(site: Site, asked: parameters.Pinned) -> Result:
    """Deliveries, refused and void ones too."""
    return site.store.deliveries(commit=asked.commit)


@endpoint
def log(site: Site, asked: parameters.Pinned) -> Result:
    """Commits, with their notes, keys, tags and hashes."""
    return site.store.log(commit=asked.commit)


@endpoint
def quality_findings(site: Site, asked: parameters.Judged) -> Result:
    """What the last validation found."""
    return site.store.quality.findings(listed(asked.symbols), source=asked.source, commit=asked.commit)


@endpoint
def quality_states(site: Site, asked: parameters.Judged) -> Result:
    """Whether each dataset is unclean, under review, clean or quarantined, and why."""
    return site.store.quality.states(listed(asked.symbols), source=asked.source, commit=asked.commit)


@endpoint
def clean_quarantine(site: Site, asked: parameters.Judged) -> Result:
    """Each bar that cleaning has dropped, with the operation that dropped it."""
    return site.store.clean.quarantine(listed(asked.symbols), source=asked.source, commit=asked.commit)


@endpoint
def health(site: Site, asked: parameters.Health) -> Answer:
    """The banner and its reasons, and a row for each market, or for each measure."""
    report = site.store.health.report(listed(asked.symbols), asked.now)
    about = {"banner": report.banner, "reasons": list(report.reasons)}
    return Answer(report.to_arrow() if asked.measures or asked.symbols else report.markets(), about)


@endpoint
def jobs_status(site: Site, asked: parameters.Asked) -> Result:
    """Each scheduled job's status."""
    return site.store.jobs.status()


@endpoint
def jobs_runs(site: Site, asked: parameters.Runs) -> Result:
    """The jobs' latest runs."""
    return site.store.jobs.runs(asked.job, limit=asked.limit)
