"""One call of `store.fetch`: who is asked next, what a refusal leads to, and when a vendor is left alone."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from pit import times
from pit.errors import InputError, RefusedError, refuse_unknown, warn
from pit.fetch import notes
from pit.fetch.held import Held, present
from pit.fetch.keeper import Keeper
from pit.fetch.report import Outcome, Report
from pit.ledger.commits import Ledger
from pit.load.loader import Loader
from pit.loaders.vendors.replies import Refusal
from pit.loaders.vendors.settings import Settings
from pit.reference import labels
from pit.reference.declarations import flag, one_of
from pit.reference.deliveries import FeedName

_OUTAGE = 5  # series in a row that fail every attempt


class Conduct(TypedDict, total=False):
    """What every fetch takes."""

    url: str | Mapping[str, str] | None  # the vendor's base address; or each vendor's, by its name
    timeout: float | None
    attempts: int | None
    max_bytes: int | None
    rate: float | None
    sleep: Callable[[float], object] | None
    force: bool  # ask even though the vendor said to wait
    errors: Literal["warn", "raise", "ignore"]  # what a failure does, once all else has been fetched
    progress: Callable[[int, int], object] | None  # told how many series are done, of how many


@dataclass
class Job:
    keeper: Keeper
    work: Callable[[], object]
    subjects: list[str]  # whom a refusal is recorded for
    held: Held = field(default_factory=Held)
    also_unanswered: Callable[[], list[FeedName]] = list  # other feeds in which it is


class Run:
    def __init__(self, ledger: Ledger, load: Loader, conduct: Conduct) -> None:
        refuse_unknown("argument", conduct, Conduct.__annotations__, "docs/fetching.md")
        self.ledger, self.load, self._conduct = ledger, load, conduct
        self._errors = one_of("warn", "raise", "ignore")(conduct.get("errors", "warn"), "errors")
        self._force = flag(conduct.get("force", False), "force")
        self._outcomes: dict[Keeper, Outcome] = {}
        self._stopped: dict[str, str | None] = {}
        self._failures: Counter[str] = Counter()
        self.settings("")  # so that a bad one is refused before any request
        if ledger.writer is not None:
            raise InputError("A fetch inside a batch would hold the write lock while it downloads. Fetch outside it.")
        with ledger.write():  # a store that cannot be written should not cost a request
            pass

    def settings(self, vendor: str) -> Settings:
        given: dict[str, Any] = {each.name: self._conduct.get(each.name) for each in fields(Settings)}
        if isinstance(given["url"], Mapping):
            given["url"] = given["url"].get(vendor)
        return Settings(**{name: value for name, value in given.items() if value is not None})

    def keeper(self, feed: FeedName, name: str) -> Keeper:
        return Keeper(self.ledger, self.load, feed, name)

    def do(self, jobs: Sequence[Job]) -> None:
        progress = self._conduct.get("progress") or (lambda done, total: None)
        for done, job in enumerate(sorted(jobs, key=lambda job: job.held.turn)):
            progress(done, len(jobs))
            if (why := self._reason_to_stay_away(job.keeper.feed.source)) is None:
                self._outcomes[job.keeper] = self._attempt(job)
            else:
                self.pass_over(job.keeper, why)
        progress(len(jobs), len(jobs))

    def pass_over(self, keeper: Keeper, why: str) -> None:
        self._outcomes[keeper] = keeper.outcome("not asked", why)

    def succeeded(self, keeper: Keeper) -> bool:
        return not self._outcomes[keeper].failed

    def report(self) -> Report:
        report = Report(tuple(self._outcomes.values()))
        if self._errors == "raise":
            report.check()
        if self._errors == "warn" and not report.ok:
            warn(report.complaint)
        return report

    def _attempt(self, job: Job) -> Outcome:
        keeper, source = job.keeper, job.keeper.feed.source
        try:
            job.work()
        except RefusedError as error:  # by the guard, which has recorded it
            return keeper.outcome("refused", str(error))
        except Refusal as refusal:
            self._failures[source] = self._failures[source] + 1 if refusal.passing else 0
            reason = notes.reason_of(refusal)
            if refusal.stops:
                self._stopped[source] = f"The run stopped at {keeper.name}. {refusal}"
            elif self._failures[source] >= _OUTAGE:
                self._stopped[source] = f"The run stopped after {_OUTAGE} failures in a row. {refusal}"
            keeper.refuse(refusal, reason, [*job.also_unanswered(), keeper.feed], job.subjects)
            return keeper.outcome("refused", reason)
        self._failures[source] = 0
        return keeper.outcome()

    def _reason_to_stay_away(self, source: str) -> str | None:
        if source not in self._stopped:
            self._stopped[source] = None if self._force else self._standing_ban(source)
        return self._stopped[source]

    def _standing_ban(self, source: str) -> str | None:
        """One that an earlier run met. A job that runs every minute would otherwise lengthen it."""
        own = present(self.ledger).deliveries.whose("source", labels.code(source))
        refusals = own.where(~own.column("live") & ~own.column("void"))
        # A frame is no reply, and a capture adds one every minute.
        last = next((each for each in reversed(refusals) if each.row.format != "frame"), None)
        if last is None:
            return None
        reason = last.row.reason or ""
        if notes.not_before(reason) <= times.now():
            return None
        if any(each != "frame" for each in own.after(last.id).stored("format")):  # it has been asked since
            return None
        return f"An earlier run was told to wait: {reason} To ask sooner, give force=True (--force)."
