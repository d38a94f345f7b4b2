"""`pit load`."""

import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import pit
from pit.cli.options import Format, Note, Output, Terms
from pit.cli.progress import progress_bar
from pit.cli.session import Session
from pit.errors import counted, some
from pit.reads.options import argument, flag, given, option, pairs

_FILES = "Files or folders; - is standard input."
_COUNTS_IF_ANY = (
    "restated",
    "corrected",
    "noise",
    "withdrawn",
    "unfinished",
    "duplicates",
    "joined",
    "left",
    "actions",
)

Files = Annotated[list[str], argument("FILE", _FILES)]
Source = Annotated[str, option("--source", "NAME", "Who delivered it.")]
Complete = Annotated[bool, flag("--complete", "Withdraw whatever is missing between each symbol's first and last row.")]


@dataclass(frozen=True)
class Reading:
    """How the files are read."""

    columns: Annotated[
        list[str] | None, option("--column", "OURS=THEIRS", "A column's header, as in close=Last. May be repeated.")
    ] = None
    decimal: Annotated[str | None, option("--decimal", "MARK", "The decimal mark: a point or a comma.")] = None
    date_format: Annotated[str | None, option("--date-format", "PATTERN", "As for strptime: %d/%m/%Y.")] = None
    layout: Annotated[str | None, option("--layout", "NAME", "A vendor's, if it is not recognised; or plain.")] = None

    def given(self) -> dict[str, Any]:
        options = {name: value for name, value in asdict(self).items() if name != "format"}
        return options | {"columns": pairs(self.columns, "column", "close=Last")}


@dataclass(frozen=True)
class Handling(Reading):
    """And what is made of the load."""

    note: Note = None
    refused: Annotated[
        str | None,
        option("--refused", "REASON", "The source would not answer. A file is its reply, which is kept unread."),
    ] = None
    dry_run: Annotated[bool, flag("--dry-run", "Count what would change, and store nothing.")] = False
    max_revised: Annotated[
        str | None, option("--max-revised", "CAP", "Refuse it if it corrects more stored values: 100, or 5%.")
    ] = None
    format: Annotated[Format | None, option("--format", "FORMAT", "Give the receipt as a table, csv or json.")] = None

    def given(self) -> dict[str, Any]:
        return super().given() | {"max_revised": self.max_revised and _cap(self.max_revised)}


def _cap(written: str) -> float | str:
    """A count or a share. Other text is passed on, since the library says what is wrong with it."""
    try:
        if written.endswith("%"):
            return float(written[:-1]) / 100
        return int(written) if written.isdigit() else float(written)
    except ValueError:
        return written


def bars(
    session: Session,
    files: Files,
    source: Source,
    *,
    symbol: Annotated[str | None, option("--symbol", "SYMBOL", "Whose bars, if no column says.")] = None,
    interval: Annotated[
        str | None, option("--interval", "LENGTH", "Of a bar: 1d, 1h, 5m... Default: as the file says, else 1d.")
    ] = None,
    complete: Complete = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load rows of [symbol,] time and numeric fields.

    pit load bars AAPL.csv --symbol AAPL --source yahoo --basis split --known-at 2024-03-09 --calendar XNYS
    """
    load(session, "bars", files, terms, handling, source=source, symbol=symbol, interval=interval, complete=complete)


def actions(
    session: Session,
    files: Annotated[list[str] | None, argument("FILE", _FILES)] = None,
    *,
    source: Source,
    symbols: Annotated[
        list[str] | None, option("--symbol", "SYMBOL", "Whom the source was asked about. May be repeated.")
    ] = None,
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
    load(session, "actions", files, terms, handling, source=source, symbol=asked, complete=complete)


def members(
    session: Session,
    files: Files,
    universe: Annotated[str, option("--universe", "NAME", "The universe that they are members of.")],
    source: Source,
    *,
    effective: Annotated[str | None, option("--effective", "DATE", "The day that a list is for.")] = None,
    accept: Annotated[bool, flag("--accept", "Take a list that is empty or changes too much.")] = False,
    terms: Terms,
    handling: Handling,
) -> None:
    """Load lists, ranges, or additions and removals.

    A range is a row of symbol, start and end; the end is exclusive.

    pit load members sp500.csv --universe sp500 --source wiki --effective 2020-05-11 --known-at 2020-05-11
    """
    arguments = {"universe": universe, "source": source, "effective": effective, "accept": accept}
    load(session, "members", files, terms, handling, **arguments)


def instruments(session: Session, files: Files, source: Source, terms: Terms, handling: Handling) -> None:
    """Load symbols, their dates and their details.

    Rows have a symbol and any of id (the source's own), start, end, isin, name, exchange, currency, calendar,
    asset_class, sector, tick_size, contract_size, price_multiplier, listed and delisted.

    pit load instruments listed.csv --source nasdaq --known-at 2024-03-09
    """
    load(session, "instruments", files, terms, handling, source=source)


COMMANDS = (bars, actions, members, instruments)


def load(
    session: Session, kind: str, files: list[str] | str | None, terms: Terms, handling: Handling, **arguments: Any
) -> None:
    """A lone text is passed on as it is."""
    if handling.format is Format.PARQUET or (handling.format and session.batched is not None):
        raise pit.InputError("A receipt's --format is table, csv or json, and a line of a batch has none.")
    data = files if isinstance(files, str) else data_of(files)
    arguments |= given(terms) | handling.given()
    with session.writing() as store, progress_bar(f"Loading {kind}") as progress:
        receipt: pit.Receipt = getattr(store.load, kind)(data, progress=progress, **arguments)
    if handling.format is None:
        session.report(" ".join(_sentences(receipt)))
    else:
        import pyarrow as pa

        lists = {name: ", ".join(map(str, getattr(receipt, name))) or None for name in ("deliveries", "ignored")}
        Output(handling.format).write(pa.Table.from_pylist([asdict(receipt) | lists]))


def data_of(files: list[str] | None) -> list[Path] | bytes | None:
    if not files:
        return None
    if "-" not in files:
        return [Path(file) for file in files]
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
