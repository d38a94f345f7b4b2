"""Options that several commands take. Values stay text where the library checks them, so there is one set of rules."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pit

if TYPE_CHECKING:
    from pit.cli.output import Result


def option(name: str, value: str | None, description: str) -> Any:
    return typer.Option(name, metavar=value, help=description)


def argument(value: str, description: str) -> Any:
    return typer.Argument(metavar=value, help=description, show_default=False)


def pairs(written: list[str] | None, name: str, example: str) -> dict[str, str]:
    """The values of an option that may be repeated, each a name and a value."""
    found = {}
    for pair in written or []:
        key, _, value = pair.partition("=")
        if not key or not value or key in found:
            raise pit.InputError(f"{name} {pair!r} is not understood. Give each name once, as in {example}.")
        found[key] = value
    return found


Symbol = Annotated[str, argument("SYMBOL", "A ticker or an ISIN.")]
DeliveryNumber = Annotated[int, argument("DELIVERY", "Its number, from `pit deliveries`.")]
AsOf = Annotated[str | None, option("--as-of", "TIME", "What was known then: a date, a time or a ref. Default: now.")]
Commit = Annotated[str | None, option("--commit", "PIN", "A commit's number, tag or time. Default: the latest.")]
NoBackfill = Annotated[bool, option("--no-backfill", None, "Assume nothing of history that was loaded later.")]
Source = Annotated[str | None, option("--source", "NAME", "Which source, if there are several.")]
Interval = Annotated[str | None, option("--interval", "LENGTH", "Which bars, if there are several: 1d, 5m...")]
Start = Annotated[str | None, option("--start", "DATE", "The first day.")]
End = Annotated[str | None, option("--end", "DATE", "The last day, inclusive.")]
Adjusted = Annotated[
    str | None, option("--adjusted", "MODE", "all (the default), splits, none (as traded) or delivered.")
]
OutputFile = Annotated[Path | None, option("--output", "FILE", "Write to this file, whole or not at all.")]
KnownAt = Annotated[
    str | None,
    option("--known-at", "TIME", "When it was published or received. A load takes `filename` for each file's date."),
]
Author = Annotated[str | None, option("--author", "NAME", "Default: PIT_AUTHOR, else your login.")]
Note = Annotated[str | None, option("--note", "TEXT", "The commit's note.")]


COLOUR_CODES = {"green": 0, "amber": 3, "red": 4}  # exit codes; 1 and 2 are errors


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


@dataclass(frozen=True)
class Output:
    format: Annotated[
        Format | None, option("--format", "FORMAT", "table, csv, json or parquet. Default: FILE's suffix, else table.")
    ] = None
    file: OutputFile = None

    @property
    def chosen(self) -> Format:
        suffix = self.file.suffix[1:].lower() if self.file else ""
        return self.format or next((each for each in Format if each == suffix), Format.TABLE)

    def write(self, result: "Result") -> None:
        from pit.cli.output import write

        write(result, self.chosen, self.file)


@dataclass(frozen=True)
class Viewing:
    as_of: AsOf = None
    commit: Commit = None
    no_backfill: NoBackfill = False

    def view(self, store: "pit.Store") -> "pit.View":
        return store.as_of(self.as_of, commit=self.commit, backfill=False if self.no_backfill else None)


@dataclass(frozen=True)
class Subjects:
    """Whom a query is about."""

    symbols: Annotated[list[str] | None, argument("SYMBOL", "Tickers or ISINs.")] = None
    ids: Annotated[list[int] | None, option("--id", "ID", "An instrument's permanent id. May be repeated.")] = None
    universe: Annotated[str | None, option("--universe", "NAME", "Its members, in place of symbols.")] = None
    universe_source: Annotated[
        str | None, option("--universe-source", "NAME", "Whose lists of that universe, if there are several.")
    ] = None

    def within(self, scope: "pit.View | pit.Replay") -> Any:
        named = [*(self.symbols or []), *(self.ids or [])]
        if bool(named) == (self.universe is not None):
            raise pit.InputError("Give either symbols, as in AAPL MSFT, or --universe NAME.")
        return named if self.universe is None else scope.universe(self.universe, self.universe_source)


@dataclass(frozen=True)
class Terms:
    """What a delivery's values mean."""

    known_at: KnownAt = None
    basis: Annotated[
        str | None, option("--basis", "BASIS", "raw (as traded), split (restated for splits) or total (and for cash).")
    ] = None
    basis_date: Annotated[
        str | None, option("--basis-date", "DATE", "The day it is restated up to. Default: when it was known.")
    ] = None
    calendar: Annotated[str | None, option("--calendar", "CODE", "The exchange's calendar, such as XNYS.")] = None
    currency: Annotated[str | None, option("--currency", "CODE", "The currency of its values.")] = None
    zone: Annotated[str | None, option("--zone", "ZONE", "The IANA zone of times that have none.")] = None
    backfill: Annotated[
        bool | None, option("--backfill/--no-backfill", None, "Whether its history may stand in before it was known.")
    ] = None
    lag: Annotated[str | None, option("--lag", "LENGTH", "How late that history counts as known: 2h, 1d...")] = None
    symbols_on: Annotated[
        str | None, option("--symbols-on", "WHICH", "The date on which its tickers are meant: known_at or row.")
    ] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
