"""Options that several commands take, and no read does."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pit.reads.options import argument, flag, option

if TYPE_CHECKING:
    from pit.columns import Result


DeliveryNumber = Annotated[int, argument("DELIVERY", "Its number, from `pit deliveries`.")]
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
        bool | None, flag("--backfill/--no-backfill", "Whether its history may stand in before it was known.")
    ] = None
    lag: Annotated[str | None, option("--lag", "LENGTH", "How late that history counts as known: 2h, 1d...")] = None
    symbols_on: Annotated[
        str | None, option("--symbols-on", "WHICH", "The date on which its tickers are meant: known_at or row.")
    ] = None
