"""Importing a zipline csvdir. The layout `zipline` reads each file."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pit import loaders
from pit.bridges.importing import as_one_commit
from pit.errors import InputError, some, warn
from pit.files import as_path
from pit.ledger.commits import Ledger, Writer
from pit.load.loader import Loader
from pit.load.options import Options
from pit.load.receipt import Receipt
from pit.reference.declarations import text

_NAME = re.compile(r"([^.].*?)\.csv(\.gz|\.zip)?")


def import_csvdir(ledger: Ledger, folder: str | os.PathLike[str], source: str, options: Options) -> Receipt:
    root = as_path(folder, "folder")
    daily, minute = _files(root / "daily"), _files(root / "minute")
    if not daily and not minute:
        raise InputError(
            f"{root} has no daily/SYMBOL.csv or minute/SYMBOL.csv. Give the folder that holds daily/ or minute/."
        )
    if options.get("calendar") is None:
        raise InputError("A csvdir does not say its calendar. Give its bundle's: zipline's default is calendar='XNYS'.")

    def loads(_: Writer, each: Options) -> Iterator[Receipt]:
        each = {**each, "layout": "zipline"}
        if daily:
            yield Loader(ledger).bars(daily, source=source, interval="1d", **each)
        progress = each.pop("progress", None) or (lambda *_: None)
        for done, path in enumerate(minute, 1):
            # Under one name, the actions of a symbol's two files would each seem to replace the other's.
            for document in loaders.documents(path):
                named = replace(document, name=f"minute/{document.name}")
                yield Loader(ledger).bars(named, source=source, interval="1m", **each)
            progress(done, len(minute))

    return as_one_commit(ledger, options, f"Import a zipline csvdir from {text(source, 'source')}", loads)


def _files(folder: Path) -> list[Path]:
    """One for each symbol. A second would pass for a correction of the first."""
    found: dict[str, Path] = {}
    strays = []
    for path in sorted(folder.glob("[!.]*.csv*")):
        if (name := _NAME.fullmatch(path.name)) is None:
            strays.append(path.name)
        elif (other := found.setdefault(name[1].upper(), path)) != path:
            raise InputError(f"{other} and {path} are both the bars of {name[1].upper()}. Move one away.")
    if strays:
        warn(f"These in {folder} were not loaded, since they do not end in .csv, .csv.gz or .csv.zip: {some(strays)}.")
    return list(found.values())
