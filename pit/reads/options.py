"""Parameters that several reads take. Values stay text where the library checks them, so there is one set of rules."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pit
from pit.errors import only_one

if TYPE_CHECKING:
    from pit.columns import Result


def option(name: str, value: str | None, description: str) -> Any:
    return typer.Option(name, metavar=value, help=description)


def flag(name: str, description: str) -> Any:
    return option(name, None, description)


def argument(value: str, description: str) -> Any:
    return typer.Argument(metavar=value, help=description, show_default=False)


def given(options: Any) -> dict[str, Any]:
    """The fields of a dataclass that have a value, so that the others keep the library's defaults."""
    return {name: value for name, value in asdict(options).items() if value is not None}


def pairs(written: list[str] | None, name: str, example: str) -> dict[str, str]:
    """The values of an option that may be repeated, each a name and a value."""
    found = {}
    for pair in written or []:
        key, _, value = pair.partition("=")
        if not key or not value or key in found:
            raise pit.InputError(f"{name}={pair!r} is not understood. Give each name once, as in {example}.")
        found[key] = value
    return found


def on_or_between(query: Any, on: str | None, start: str | None, end: str | None) -> Any:
    """For a query that is of the view's date unless it is narrowed."""
    only_one(on=on is not None, start=start is not None)
    only_one(on=on is not None, end=end is not None)
    if on is not None:
        return query.on(on)
    return query if start is None and end is None else query.between(start, end)


Symbol = Annotated[str, argument("SYMBOL", "A ticker or an ISIN.")]
AnySymbols = Annotated[list[str] | None, argument("SYMBOL", "Default: all.")]
UniverseSource = Annotated[
    str | None, option("--universe-source", "NAME", "Whose lists of that universe, if there are several.")
]
AsOf = Annotated[str | None, option("--as-of", "TIME", "What was known then: a date, a time or a ref. Default: now.")]
Commit = Annotated[str | None, option("--commit", "PIN", "A commit's number, tag or time. Default: the latest.")]
Backfill = Annotated[
    bool | None, flag("--backfill/--no-backfill", "Whether history that was loaded later is assumed. Default: it is.")
]
Source = Annotated[str | None, option("--source", "NAME", "Which source, if there are several.")]
Interval = Annotated[str | None, option("--interval", "LENGTH", "Which bars, if there are several: 1d, 5m...")]
Start = Annotated[str | None, option("--start", "DATE", "The first day.")]
End = Annotated[str | None, option("--end", "DATE", "The last day, inclusive.")]
History = Annotated[bool, flag("--history", "Every revision, and when it became known.")]


@dataclass(frozen=True)
class Viewing:
    as_of: AsOf = None
    commit: Commit = None
    backfill: Backfill = None

    def view(self, store: "pit.Store") -> "pit.View":
        return store.as_of(self.as_of, commit=self.commit, backfill=self.backfill)


@dataclass(frozen=True)
class Subjects:
    """Whom a query is about."""

    symbols: Annotated[list[str] | None, argument("SYMBOL", "Tickers or ISINs.")] = None
    ids: Annotated[list[int] | None, option("--id", "ID", "An instrument's permanent id. May be repeated.")] = None
    universe: Annotated[str | None, option("--universe", "NAME", "Its members, in place of symbols.")] = None
    universe_source: UniverseSource = None

    @property
    def named(self) -> list[str | int]:
        return [*(self.symbols or []), *(self.ids or [])]

    def within(self, scope: "pit.View | pit.Replay") -> Any:
        if bool(self.named) == (self.universe is not None):
            raise pit.InputError("Give either symbols, such as AAPL, or universe=NAME.")
        return self.named if self.universe is None else scope.universe(self.universe, self.universe_source)


@dataclass(frozen=True)
class AnySubjects(Subjects):
    symbols: Annotated[list[str] | None, argument("SYMBOL", "Tickers or ISINs. Default: all.")] = None

    def within(self, scope: "pit.View | pit.Replay") -> Any:
        """None is all."""
        return None if self == AnySubjects() else super().within(scope)


@dataclass(frozen=True)
class Depth:
    """How far behind the answer to look."""

    history: History = False
    trace: Annotated[bool, flag("--trace", "Every row delivered, with its file and line.")] = False

    def of(self, query: Any, **others: bool) -> "Result":
        """`others` are the query's further methods that a read offers, and whether each was asked for."""
        return getattr(query, only_one(history=self.history, trace=self.trace, **others) or "to_arrow")()
