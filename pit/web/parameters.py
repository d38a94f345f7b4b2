"""What a request may say. Values stay text where the library checks them, so there is one set of rules."""

import csv
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from pit.audit.lineage import PARTS
from pit.audit.questions import of_kind
from pit.bars.adjust import Mode
from pit.bars.query import BarsQuery
from pit.errors import InputError, only_one
from pit.results import Query
from pit.store import Store
from pit.view import View


def text(description: str) -> Any:
    return Field(None, description=description)


def flag(description: str) -> Any:
    return Field(False, description=description)


def listed(names: str | None) -> list[str] | None:
    """A list is a line of CSV, so a name that holds a comma can be quoted."""
    if names is None:
        return None
    try:
        found = [name.strip() for name in next(csv.reader([names], strict=True), [])]
    except csv.Error:
        found = []
    if not found or not all(found):
        raise InputError(f"{names!r:.80} is not a list. Separate names with commas, as in AAPL,MSFT.")
    return found


Source = Annotated[str | None, Field(description="Which source, if there are several.")]
Interval = Annotated[str | None, Field(description="Which bars, if there are several: 1d, 5m...")]
AnySymbols = Annotated[str | None, Field(description="Tickers or ISINs, separated by commas. Default: all.")]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["json", "csv", "arrow"] = Field("json", description="json (the default), csv or arrow.")

    def one_of(self, *names: str) -> str | None:
        """Which of some parameters was given, where each asks for another table."""
        given = {name: (value := getattr(self, name)) is not None and value is not False for name in names}
        return only_one(given, "{}=")


class Pinned(Asked):
    commit: str | None = text("A commit's number, tag or time. Default: the latest.")


class Timed(Pinned):
    as_of: str | None = text("What was known then: a date, a time or a ref. Default: now.")


class Viewing(Timed):
    backfill: bool | None = text("With false, nothing is assumed of history that was loaded later.")

    def view(self, store: Store) -> View:
        return store.as_of(self.as_of, commit=self.commit, backfill=self.backfill)


class Dates(Asked):
    start: str | None = text("The first day.")
    end: str | None = text("The last day, inclusive.")
    source: Source = None


class Dated(Dates, Viewing):
    pass


class Subjects(Dates):
    symbols: str | None = text("Tickers or ISINs, separated by commas.")
    ids: str | None = Field(None, pattern=r"^\d{1,9}(,\d{1,9})*$", description="Permanent ids, separated by commas.")
    universe: str | None = text("Its members, in place of symbols.")
    universe_source: str | None = text("Whose lists of that universe, if there are several.")

    def within(self, view: View) -> Any:
        named = [*(listed(self.symbols) or []), *map(int, listed(self.ids) or [])]
        if bool(named) == (self.universe is not None):
            raise InputError("Give either symbols, as in symbols=AAPL,MSFT, or universe=NAME.")
        return named if self.universe is None else view.universe(self.universe, self.universe_source)


class Stretch(Subjects):
    interval: Interval = None
    last: int | None = text("So many bar times, back from end or as_of.")
    with_leavers: bool = flag("Take whoever was in the universe on any day from start to end.")

    def query(self, view: View) -> BarsQuery:
        chosen = self.within(view)
        if self.with_leavers:
            if self.universe is None:
                raise InputError("with_leavers= is about a universe. Give universe=NAME in place of symbols.")
            chosen = chosen.between(self.start, self.end)
        query = view.bars(chosen, self.source, self.interval).between(self.start, self.end)
        return query if self.last is None else query.last(self.last)


class Span(Stretch, Viewing):
    pass


class Finished(Stretch):
    adjusted: Mode = Field("all", description="all (the default), splits, none (as traded) or delivered.")
    resample: str | None = text("Longer bars: up to 1d, or 1w or 1mo.")
    raw: bool = flag("Without cleaning operations.")

    def query(self, view: View) -> BarsQuery:
        query = super().query(view).adjusted(self.adjusted)
        query = query.raw() if self.raw else query
        return query if self.resample is None else query.resample(self.resample)


class Bars(Finished, Viewing):
    panel: str | None = text("These fields, separated by commas, as a table of time by symbol.")


class Question(Finished):
    kind: str = Field("bars", description="bars (the default), members, actions, rates, terms...")

    def given(self, model: type[Asked]) -> set[str]:
        """Those of a model's parameters, but for the format, that are not at their defaults."""
        return self.model_dump(exclude_defaults=True).keys() & model.model_fields.keys() - {"format"}

    def records(self, view: View) -> Query:
        for name in sorted(self.given(Finished) - self.given(Subjects)):
            raise InputError(f"{name}= narrows only bars, and kind={self.kind!r:.80}. Leave it out.")
        return of_kind(view, self.kind, self.within(view), self.source, self.start, self.end)


class Lineage(Question, Viewing):
    part: Literal[PARTS] | None = text(f"One table in full: {', '.join(PARTS)}.")  # type: ignore[valid-type]


class Diff(Question):
    old: str = Field(description="A ref, a commit's number, a tag, or a time to be as of.")
    new: str = Field("head", description="Likewise; or head (the default), for old's time at the latest commit.")
    values: bool = flag("Give each value that differs.")


class Splice(Viewing):
    name: str = Field(description="One that was defined.")


class Universe(Dated):
    name: str = Field(description="The universe, from the catalog.")
    on: str | None = text("The members of this day. Default: the as_of date.")
    trace: str | None = text("A symbol: the lists by which it joined and left.")


class Actions(Subjects, Viewing):
    coverage: bool = flag("Whether they are loaded, none, refused or never asked for.")


class Depth(Viewing):
    history: bool = flag("Every revision, and when it became known.")
    trace: bool = flag("Every row delivered, with its file and line.")


class Rates(Dated, Depth):
    series: str | None = text("Their names, separated by commas. Default: all.")
    revision: int | None = text("Each date's n-th value; 1 is the first.")
    first_release: bool = flag("The same as revision=1.")
    latest: bool = flag("Only the newest date.")
    vintages: bool = flag("A column for each time that it changed.")
    panel: bool = flag("A column for each series.")


class Terms(Depth):
    symbols: str | None = text("The broker's symbols, or linked tickers, separated by commas. Default: all.")
    on: str | None = text("The terms of this day. Default: the as_of date.")
    source: Source = None


class Instruments(Depth):
    symbols: AnySymbols = None


class Datasets(Viewing):
    symbols: AnySymbols = None
    source: Source = None


class Trace(Timed):
    symbol: str = Field(description="A ticker or an ISIN.")
    time: str = Field(description="A daily bar's date, or another's start, as in 2020-08-28T13:30Z.")
    source: Source = None
    interval: Interval = None
    actions: bool = flag("Give only the actions after the bar.")
    checks: bool = flag("Give only its datasets' results.")
    operations: bool = flag("Give only its cleaning operations.")


class Changes(Asked):
    since: str | None = text("After this commit, tag or time. Default: the last commit alone.")
    until: str | None = text("Up to this one. Default: the latest.")
    kind: str | None = text("Such as bars, actions or rates.")
    source: str | None = text("Only this source's.")
    symbols: str | None = text("As delivered, separated by commas; or series or roots. Default: all.")


class Judged(Pinned):
    symbols: AnySymbols = None
    source: Source = None


class Health(Asked):
    symbols: AnySymbols = None
    now: str | None = text("Judge as at this time. Default: the present.")
    measures: bool = flag("A row for each measure, not for each market. Markets that are named always have that.")


class Runs(Asked):
    job: str | None = text("Only this job's.")
    limit: int = Field(50, ge=1, le=100_000, description="So many of the latest. Default: 50.")
