"""The endpoints that take any query: what is behind its answer, and why that changed."""

from pit import results
from pit.columns import Result
from pit.view import View
from pit.web import parameters
from pit.web.endpoints import endpoints
from pit.web.limits import NARROW, TooLargeError
from pit.web.parameters import listed
from pit.web.replies import Answer
from pit.web.site import Site

router, endpoint = endpoints()


def _question(site: Site, asked: parameters.Question, view: View) -> results.Query:
    """Its rows are all worked out in memory, whatever the format."""
    if asked.kind == "bars":
        site.limits.rows((bars := asked.query(view)).size().bars, NARROW)
        return bars
    query = asked.records(view)
    site.limits.values(site.delivered(view.commit, asked.kind, asked.source, listed(asked.symbols)))
    return query


@endpoint
def lineage(site: Site, asked: parameters.Lineage) -> Result:
    """All that is behind an answer: deliveries, lists, actions, checks, operations and declarations."""
    view = asked.view(site.store)
    found = _question(site, asked, view).lineage()
    rows = found.to_pandas() if asked.part is None else getattr(found, asked.part)
    rows.attrs["ref"] = view.ref
    return rows


@endpoint
def diff(site: Site, asked: parameters.Diff) -> Answer:
    """Where two views' answers differ, and why. With no symbols and no universe, it compares the whole store."""
    refusals = []

    def ask(view: View) -> results.Query:
        try:
            return _question(site, asked, view)
        except TooLargeError as error:  # a diff would give it as the reason why the views differ
            refusals.append(error)
            raise

    if is_whole := not asked.given(parameters.Question):
        site.limits.rows(site.delivered(site.store.head, None, None, None), "Give symbols= or universe=")
    found = site.store.audit.diff(asked.old, None if asked.new == "head" else asked.new, None if is_whole else ask)
    if refusals:
        raise refusals[0]
    rows = found.values if asked.values else found.to_pandas()
    rows.attrs["ref"] = found.new
    return Answer(rows, {"old": found.old})
