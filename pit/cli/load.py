"""`pit load`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import pit
from pit.cli.options import Format, Note, Output, Terms, argument, option
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.cli.text import counted
from pit.errors import some

_FILES = "Files or folders; - is standard input."
_COUNTS_IF_ANY = ("restated", "corrected", "noise", "withdrawn", "unfinished", "duplicates", "joined", "left")

Files = Annotated[list[str], argument("FILE", _FILES)]
Source = Annotated[str, option("--source", "NAME", "Who delivered it.")]
Complete = Annotated[
    bool, option("--complete", None, "Withdraw whatever is missing between each symbol's first and last row.")
]


@dataclass(frozen=True)
class Handling:
    """How the files are read, and what is made of the load."""

    columns: Annotated[
        list[str] | None, option("--column", "OURS=THEIRS", "A column's header, as in close=Last. May be repeated.")
    ] = None
    decimal: Annotated[str | None, option("--decimal", "MARK", "The decimal mark: a point or a comma.")] = None
    date_format: Annotated[str | None, option("--date-format", "PATTERN", "As for strptime: %d/%m/%Y.")] = None
    note: Note = None
    dry_run: Annotated[bool, option("--dry-run", None, "Count what would change, and store nothing.")] = False
    format: Annotated[Format | None, option("--format", "FORMAT", "Give the receipt as a table, csv or json.")] = None

    def given(self) -> dict[str, Any]:
        headers = {}
        for pair in self.columns or []:
            ours, _, theirs = pair.partition("=")
            if not ours or not theirs or ours in headers:
                raise pit.InputError(f"--column {pair!r} is not understood. Name each column once, as in close=Last.")
            headers[ours] = theirs
        return {"columns": headers} | {
            name: getattr(self, name) for name in ("decimal", "date_format", "note", "dry_run")
        }


def bars(
    session: Session,
    files: Files,
    source: Source,
    *,
    symbol: Annotated[str | None, option("--symbol", "SYMBOL", "Whose bars, if no column says.")] = None,
    interval: Annotated[str, option("--interval", "LENGTH", "The length of a bar: 1d, 1h, 5m...")] = "1d",
    complete: Complete = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load rows of [symbol,] time and numeric fields.

    pit load bars AAPL.csv --symbol AAPL --source yahoo --basis split --known-at 2024-03-09 --calendar XNYS
    """
    _load(session, "bars", files, terms, handling, source=source, symbol=symbol, interval=interval, complete=complete)


def actions(
    session: Session,
    files: Annotated[list[str] | None, argument("FILE", _FILES)] = None,
    *,
    source: Source,
    symbols: Annotated[
        list[str] | None, option("--symbol", "SYMBOL", "Whom the source was asked about. May be repeated.")
    ] = None,
    refused: Annotated[str | None, option("--refused", "REASON", "The source would not answer.")] = None,
    complete: Complete = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load rows of [symbol,] ex_date, type and value.

    With no file, record that the source was asked and had none.

    pit load actions AAPL_actions.csv --symbol AAPL --source yahoo --basis split --known-at 2024-03-09
    pit load actions --symbol BRK-B --source yahoo
    """
    asked = symbols[0] if symbols and len(symbols) == 1 else symbols  # only a lone symbol stands in for the column
    _load(session, "actions", files, terms, handling, source=source, symbol=asked, refused=refused, complete=complete)


def members(
    session: Session,
    files: Files,
    universe: Annotated[str, option("--universe", "NAME", "The universe that they are members of.")],
    source: Source,
    *,
    effective: Annotated[str | None, option("--effective", "DATE", "The day that a list is for.")] = None,
    accept: Annotated[bool, option("--accept", None, "Take a list that is empty or changes too much.")] = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load lists, ranges, or additions and removals.

    A range is a row of symbol, start and end; the end is exclusive.

    pit load members sp500.csv --universe sp500 --source wiki --effective 2020-05-11 --known-at 2020-05-11
    """
    arguments = {"universe": universe, "source": source, "effective": effective, "accept": accept}
    _load(session, "members", files, terms, handling, **arguments)


def instruments(session: Session, files: Files, source: Source, terms: Terms, handling: Handling) -> None:
    """Load symbols, their dates and their details.

    Rows have a symbol and any of id (the source's own), start, end, isin, name, exchange, currency, calendar,
    asset_class and sector.

    pit load instruments listed.csv --source nasdaq --known-at 2024-03-09
    """
    _load(session, "instruments", files, terms, handling, source=source)


COMMANDS = (bars, actions, members, instruments)


def _load(
    session: Session, kind: str, files: list[str] | None, terms: Terms, handling: Handling, **arguments: Any
) -> None:
    if handling.format is Format.PARQUET or (handling.format and session.batched is not None):
        raise pit.InputError("A receipt's --format is table, csv or json, and a line of a batch has none.")
    data, arguments = _data(files), arguments | terms.given() | handling.given()
    with session.writing() as store, progress_bar(f"Loading {kind}") as progress:
        receipt: pit.Receipt = getattr(store.load, kind)(data, progress=progress, **arguments)
    if handling.format is None:
        session.report(" ".join(_sentences(receipt)))
    else:
        import pyarrow as pa

        lists = {name: ", ".join(map(str, getattr(receipt, name))) or None for name in ("deliveries", "ignored")}
        Output(handling.format).write(pa.Table.from_pylist([asdict(receipt) | lists]))


def _data(files: list[str] | None) -> list[str] | bytes | None:
    if not files or "-" not in files:
        return files
    if len(files) > 1:
        raise pit.InputError("Standard input (-) cannot be loaded together with files. Load it alone.")
    return sys.stdin.buffer.read()


def _sentences(receipt: "pit.Receipt") -> Iterator[str]:
    numbers = receipt.deliveries
    if receipt.commit is None:
        yield "Dry run: nothing was stored."
    elif receipt.skipped == len(numbers):
        yield f"Already loaded in commit {receipt.commit}: nothing was stored."
    else:
        yield f"Commit {receipt.commit}, {'delivery' if len(numbers) == 1 else 'deliveries'} {some(numbers, 3)}."
    names = ["new", "revised", "unchanged", *(name for name in _COUNTS_IF_ANY if getattr(receipt, name))]
    yield f"{counted(receipt.rows, 'row')}: {', '.join(f'{getattr(receipt, name):,} {name}' for name in names)}."
    if receipt.skipped and receipt.skipped != len(numbers):
        yield f"Skipped {counted(receipt.skipped, 'file')} loaded before."
    if receipt.ignored:
        yield f"Columns not loaded: {', '.join(receipt.ignored)}."
