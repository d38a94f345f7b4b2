"""`store.quality`."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, get_args

import numpy as np
import pandas as pd

from pit import times
from pit.bars.selection import Request
from pit.errors import InputError, NotFoundError, some
from pit.quality import gate, promotion, registry, review
from pit.quality.access import Desk, author_of, instruments_of, target_of
from pit.quality.battery import Run
from pit.quality.keeper import gate_of
from pit.quality.operating import Change
from pit.quality.promotion import Standing
from pit.quality.report import Report
from pit.quality.scope import Scope, Survey
from pit.quality.steps import promotion_history
from pit.quality.verdict import standing_verdicts
from pit.reference.declarations import flag, one_of, positive, text
from pit.reference.pins import Pin
from pit.reference.verdicts import GATE_RUNS, Mark, standing
from pit.reference.viewpoint import Symbols, Viewpoint
from pit.results import frame_of
from pit.splice.query import choose

_MOST_ROUNDS = 8


class Quality(Desk):
    """Wherever it takes symbols, None is every dataset, and a futures root is its contracts."""

    def validate(
        self,
        symbols: Symbols | None = None,
        *,
        source: str | None = None,
        interval: str | None = None,
        full: bool = False,
        dry_run: bool = False,
        author: str | None = None,
        cluster: Any = None,
    ) -> Report:
        """Run the checks on the datasets that are due, or with `full` on all, and record the results as one commit.

        With `cluster`, a Dask client, a cluster or its address, the checks run on its workers.
        """
        if self._ledger.writer is not None:
            raise InputError("validate() judges a commit, and a batch's is unfinished. Call it after the batch.")
        survey, checks, author = self._survey(), registry.battery(), author_of(author)
        snapshot, datasets = survey.knowledge.snapshot, self._datasets(survey, symbols, source, interval)
        earlier = {scope: standing_verdicts(snapshot, scope.feed.name) for scope, _ in datasets}
        runs = [(Run(scope, checks, {} if flag(full, "full") else earlier[scope]), own) for scope, own in datasets]
        if cluster is None:
            judged = {run.scope: run.verdicts(own) for run, own in runs}
        else:
            from pit.cluster import battery

            judged = battery.judged(survey, runs, cluster)
        count, commit = sum(map(len, judged.values())), None
        with self._writing(author, dry_run or not count) as writer:
            if writer is not None:
                judged = promotion.promote(writer, judged, author)
                commit = writer.number if writer.added else None
        latest = {scope: earlier[scope] | {each.instrument: each for each in own} for scope, own in judged.items()}
        carried = {key: row for each in judged.items() for key, row in promotion.carried(snapshot, *each).items()}
        return Report(survey, [(scope, own.tolist(), latest[scope]) for scope, own in datasets], count, commit, carried)

    def results(
        self,
        symbols: Symbols | None = None,
        *,
        source: str | None = None,
        interval: str | None = None,
        commit: Pin | None = None,
    ) -> Report:
        """What the last run found for each dataset. Nothing is run."""
        survey = self._survey(commit)
        datasets = self._datasets(survey, symbols, source, interval)
        snapshot = survey.knowledge.snapshot
        judged = [(scope, own.tolist(), standing_verdicts(snapshot, scope.feed.name)) for scope, own in datasets]
        return Report(survey, judged)

    def findings(
        self,
        symbols: Symbols | None = None,
        *,
        source: str | None = None,
        interval: str | None = None,
        commit: Pin | None = None,
    ) -> pd.DataFrame:
        """Of the last results, with each one's id and proposed fix."""
        return self.results(symbols, source=source, interval=interval, commit=commit).findings

    def states(
        self,
        symbols: Symbols | None = None,
        *,
        source: str | None = None,
        interval: str | None = None,
        commit: Pin | None = None,
    ) -> pd.DataFrame:
        """Each dataset's state, and why."""
        return self.results(symbols, source=source, interval=interval, commit=commit).states

    def history(
        self, symbols: Symbols | None = None, *, source: str | None = None, interval: str | None = None
    ) -> pd.DataFrame:
        """Each step of promotion: the state, the commit, who and why."""
        survey = self._survey()
        return promotion_history(survey, self._datasets(survey, symbols, source, interval))

    def checks(self) -> pd.DataFrame:
        """A row for each check in the registry."""
        forms = {"check": "text", "level": "text", "finds": "text", "needs": "text", "least_bars": "int"}
        every = registry.battery()
        rows = ((each.name, each.level, each.description, each.entry.needs or None, each.least) for each in every)
        return frame_of(forms, rows)

    def preview(self, finding: str) -> Change:
        """What a finding's fix would do."""
        return review.fix(self._survey(), self._viewpoint(), finding, None, "preview", "preview")

    def fix(self, finding: str, *, reason: str | None = None, author: str | None = None) -> Change:
        """Log the operation that a finding proposes, and validate its dataset again unless this is in a batch."""
        scope, verdict, _ = review.find(self._survey(), finding)
        author = author_of(author)
        with self._writing(author) as writer:
            change = review.fix(self._survey(), self._viewpoint(), finding, writer, reason, author)
        if self._ledger.writer is None:
            self.validate([verdict.instrument], source=scope.source, interval=scope.interval, author=author)
        return change

    def fix_all(
        self, symbols: Symbols, *, source: str | None = None, interval: str | None = None, author: str | None = None
    ) -> list[Change]:
        """Apply the fix of every failure that has one and is not dismissed.

        One fault can look like several, so each dataset is validated again after each check's fixes.
        """
        changes, author = list[Change](), author_of(author)
        for _ in range(_MOST_ROUNDS):
            found = self.validate(symbols, source=source, interval=interval, author=author).findings
            found = found[(found["status"] == "fail") & found["fix"].notna() & (found["decision"] != "dismissed")]
            found = found[found["check"] == found.groupby(["symbol", "source", "interval"])["check"].transform("first")]
            if found.empty:
                return changes
            with self._writing(author) as writer:
                survey = self._survey()
                changes += [review.fix(survey, self._viewpoint(), each, writer, None, author) for each in found["id"]]
        self.validate(symbols, source=source, interval=interval, author=author)
        return changes

    def dismiss(self, finding: str, *, reason: str, author: str | None = None) -> str:
        """Say that the data is right. That holds until the data changes. Returns the dataset's state."""
        return self._decide(finding, "dismissed", reason, author)

    def confirm(self, finding: str, *, reason: str, mark: Mark | None = None, author: str | None = None) -> str:
        """Say that the fault is real: the dataset is corrupt, or misderived, for as long as the finding stands."""
        return self._decide(finding, mark and one_of(*get_args(Mark))(mark, "mark"), reason, author)

    def reopen(self, finding: str, *, reason: str, author: str | None = None) -> str:
        """Take back a dismissal or a confirmation."""
        return self._decide(finding, "reopened", reason, author)

    def mark(
        self,
        symbol: str | int,
        mark: Mark | None,
        *,
        reason: str,
        source: str | None = None,
        interval: str | None = None,
        author: str | None = None,
    ) -> None:
        """Mark a dataset corrupt or misderived, whatever the checks say; or, with None, take the mark off."""
        now = Standing("quarantined", one_of(*get_args(Mark), None)(mark, "mark"), text(reason, "reason"))
        author = author_of(author)
        with self._writing(author) as writer:
            survey = self._survey()
            target = target_of(survey.viewpoint, symbol, source, interval)
            if mark is None and getattr(target.context.holds.get(target.instrument), "origin", None) != "curator":
                raise InputError(f"{target.symbol} has no mark. To lift a quarantine, fix or dismiss its findings.")
            scope = survey.scope(target.context.feed.name)
            if writer is not None:
                promotion.set_holds(writer, scope, "curator", {target.instrument: now}, author)
                writer.notes.append(f"Mark {target.symbol} {mark}" if mark else f"Unmark {target.symbol}")

    def gate(
        self,
        view: Any,
        symbols: Any,
        *,
        name: str | None = None,
        source: str | None = None,
        interval: str | None = None,
        require_clean: bool = False,
        stale_after: str | timedelta | None = None,
        dry_run: bool = False,
        author: str | None = None,
    ) -> gate.Gate:
        """Drop the series that are quarantined, corrupt or misderived at the view's pin, warn of stale ones, and
        record the run. Raises GateError if none is left."""
        viewpoint = getattr(view, "_viewpoint", None)
        if not isinstance(viewpoint, Viewpoint) or view._index.folder.name != self._index.folder.name:
            raise InputError(
                f"{view!r:.80} is not a view of this store. Give one from store.as_of(), then the symbols."
            )
        name, author = None if name is None else text(name, "name"), author_of(author)
        age = None if stale_after is None else times.duration(stale_after, "stale_after")
        request = Request(self._index, source, interval, quiet=True)
        found = gate_of(viewpoint, choose(viewpoint, symbols), request, flag(require_clean, "require_clean"), age)
        with self._writing(author, dry_run) as writer:
            if writer is not None:
                found = replace(found, run=gate.record_run(writer, found, name, require_clean, author))
        gate.announce(found, self._survey())
        return found

    def runs(self, run: int | None = None) -> pd.DataFrame:
        """The gate's record: a row for each run, or for each series of one."""
        snapshot = self._viewpoint().knowledge.snapshot
        if run is None:
            return gate.runs(snapshot)
        if (row := standing(snapshot, GATE_RUNS).get((positive(run, "runs"),))) is None:
            raise NotFoundError(f"There is no run {run!r} of the gate. `pit quality runs` lists them.")
        return gate.series_of(snapshot, row)

    def _datasets(
        self, survey: Survey, symbols: Any, source: str | None, interval: str | None
    ) -> list[tuple[Scope, Any]]:
        instruments = instruments_of(survey, symbols)
        datasets = list(survey.select(instruments, source, interval))
        if instruments is not None and len(instruments) and not datasets:
            names = some(survey.viewpoint.labels(np.unique(instruments)))
            raise NotFoundError(f"There are no such bars of {names}. `pit datasets` lists what there is.")
        return datasets

    def _decide(self, finding: str, decision: str | None, reason: str, author: str | None) -> str:
        reason, author = text(reason, "reason"), author_of(author)
        with self._writing(author) as writer:
            review.decide(self._survey(), finding, decision, writer, reason, author)
        scope, verdict, _ = review.find(self._survey(), finding)
        return promotion.standings(scope, [verdict.instrument])[0].state
