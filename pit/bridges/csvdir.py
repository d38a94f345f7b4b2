"""Importing a zipline csvdir. The layout `zipline` reads each file."""

import os
from collections.abc import Iterator
from pathlib import Path

from pit.bridges.importing import as_one_commit
from pit.errors import InputError
from pit.ledger.commits import Ledger, Writer
from pit.load.loader import Loader
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.reference.declarations import text

_INTERVALS = {"daily": "1d", "minute": "1m"}


def import_csvdir(ledger: Ledger, folder: str | os.PathLike[str], source: str, options: Options) -> Receipt:
    root = Path(folder).expanduser()
    files = {interval: sorted((root / name).glob("[!.]*.csv*")) for name, interval in _INTERVALS.items()}
    if not any(files.values()):
        raise InputError(
            f"{root} has no daily/SYMBOL.csv or minute/SYMBOL.csv. Give the folder that holds daily/ or minute/."
        )
    if options.get("calendar") is None:
        raise InputError("A csvdir does not say its calendar. Give its bundle's: zipline's default is calendar='XNYS'.")

    def loads(_: Writer, each: Options) -> Iterator[Receipt]:
        each = {**each, "layout": "zipline"}
        for interval, paths in files.items():
            if paths:
                yield Loader(ledger).bars(paths, source=source, interval=interval, **each)

    return as_one_commit(ledger, options, f"Import a zipline csvdir from {text(source, 'source')}", loads)
