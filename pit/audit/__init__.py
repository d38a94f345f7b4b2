"""`store.audit`: where an answer came from, why it changed, and whether the ledger is as it was written."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from pit import catalog
from pit.audit.diff import Diff, diff
from pit.audit.diff.sides import Ask
from pit.audit.evidence.export import Evidence, export
from pit.audit.history import history
from pit.audit.trace import Trace, trace
from pit.audit.verify import Verification, digest, verify
from pit.bars.index import Index
from pit.errors import InputError
from pit.files import as_path
from pit.ledger.commits import Ledger
from pit.reference import pins
from pit.reference.kept import KeptDelivery, kept_delivery
from pit.reference.pins import Pin
from pit.results import Query
from pit.times import When
from pit.view import View

if TYPE_CHECKING:
    from pit.sql.query import Parameters, SqlQuery


class Audit:
    def __init__(self, ledger: Ledger, index: Index, store: Any) -> None:
        self._ledger, self._index, self._store = ledger, index, store

    def trace(
        self,
        symbol: str | int,
        time: When,
        *,
        source: str | None = None,
        interval: str | None = None,
        as_of: When | None = None,
        commit: Pin | None = None,
    ) -> Trace:
        """Every revision of one bar, with the file and line of each; the actions after it; its checks and operations.

        `as_of` takes a time or a ref, and leaves out what that view could not see.
        """
        return trace(pins.viewpoint(self._ledger, as_of, commit, None), self._index, symbol, time, source, interval)

    def history(
        self,
        subject: str | int,
        time: When | None = None,
        *,
        kind: str | None = None,
        source: str | None = None,
        interval: str | None = None,
        universe: str | None = None,
        as_of: When | None = None,
        commit: Pin | None = None,
    ) -> pd.DataFrame:
        """The revisions of one fact: a bar, a rate, an action, a membership, or any other `kind`."""
        return history(self._store.as_of(as_of, commit=commit), subject, time, kind, source, interval, universe)

    def diff(self, old: View | Pin, new: View | Pin | None = None, query: Ask | None = None) -> Diff:
        """Where two views' answers differ, and why. Each is a view, a ref, a commit, a tag or a time to be as of.

        `new` is by default the same time at the head. `query` asks a view the question; by default, all are asked.
        """
        if old is None:
            raise InputError("old=None names no view to compare with. Give a view, a ref, a commit, a tag or a time.")
        before = self._view(old)
        after = self._store.as_of(before.time, backfill=before.backfill) if new is None else self._view(new)
        if not (query is None or callable(query)):
            raise InputError("query= is a function that asks a view, as in lambda view: view.bars('AAPL').last(252).")
        return diff(before, after, query)

    def _view(self, which: View | Pin) -> View:
        which = which.ref if isinstance(which, View) else which
        view: View = self._store.as_of(which) if pins.is_time_or_ref(which) else self._store.as_of(commit=which)
        return view

    def evidence(self, subject: Query | Trace, file: str | PathLike[str], *, digest: str | None = None) -> Evidence:
        """Write a zip that proves what a query's answer, or a traced bar, rests on. See `pit.verify_evidence`.

        Its chain runs to the view's commit, or on to a `digest` that its reader already holds.
        """
        return export(self._ledger, subject, as_path(file, "file"), digest)

    def sql(self, statement: str, parameters: "Parameters" = None, *, commit: Pin | None = None) -> "SqlQuery":
        """One DuckDB query over every row ever delivered, up to a commit. It has no cut-off, so is not for research."""
        from pit.sql.query import SqlQuery
        from pit.sql.revisions import revision_tables

        viewpoint = pins.viewpoint(self._ledger, None, pins.find_commit(self._ledger, commit).number, True)
        listings = {"commits": catalog.log, "deliveries": catalog.deliveries}
        return SqlQuery(statement, parameters, revision_tables(viewpoint, listings), viewpoint.ref)

    def delivery(self, number: int) -> KeptDelivery:
        """A delivery whole, as it came; a refused or voided one too."""
        return kept_delivery(pins.viewpoint(self._ledger, None, None, None).knowledge, number)

    def digest(self, commit: Pin | None = None) -> str:
        """One line that vouches for the whole ledger up to a commit. Keep it where the store's writers cannot."""
        return digest(pins.find_commit(self._ledger, commit))

    def verify(self, digest: str | None = None, *, incremental: bool = False, deep: bool = False) -> Verification:
        """Recompute every hash. Only a saved digest can show that the end was cut off, or the chain rewritten.

        `incremental` checks only the commits after the digest's, and so does not find damage to earlier ones.
        `deep` also reads each delivery's bytes again, and compares them with its stored rows.
        """
        if self._ledger.writer is not None:
            raise InputError("verify() inside a batch would take its unfinished commit for damage. Call it afterwards.")
        return verify(self._ledger.database, digest, incremental, deep, self._index, self._ledger.mirror.checkpoints)
