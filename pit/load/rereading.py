"""Reading a kept delivery again, with the readers and the options that loaded it."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow.parquet as pq

from pit import loaders
from pit.arrays import NO_INTS
from pit.ledger import blobs
from pit.ledger.database import Database
from pit.load import futures
from pit.load.actions import stated_actions
from pit.load.facts import fields_of
from pit.load.forecasts import stated_forecasts
from pit.load.instruments import stated_details, stated_instruments, with_details
from pit.load.intake import Arrival
from pit.load.members import stated_members
from pit.load.reading import Reading
from pit.loaders import Document, Rows
from pit.loaders.inputs import LARGE_FILE
from pit.reference.deliveries import Delivery
from pit.reference.kinds import KINDS

_NO_ROWS = Rows([], {"symbol": NO_INTS, "line": NO_INTS})
_CURATED = ("identity", "matches")  # a curator's rulings are not read from a file


def can_be_reread(delivery: Delivery) -> bool:
    row = delivery.row
    return bool(row.reading or row.rows) and row.outcome != "refused" and row.kind not in _CURATED


def reread(database: Database, delivery: Delivery) -> Arrival:
    row = delivery.row
    terms = {name: value for name in ("calendar", "currency") if (value := getattr(row, name)) is not None}
    with _document(database, row) as document:
        whole = Arrival(row.name, row.format, blobs.Content(row.content_hash, row.size, ()), _NO_ROWS, terms, b"")
        return _read(delivery, document, whole)


@contextmanager
def _document(database: Database, row: Any) -> Iterator[Document]:
    kept = io.BufferedReader(blobs.PartsReader(database, row.parts), blobs.PART_SIZE)
    if row.format == "frame":
        yield Document(row.name, frame=pq.ParquetFile(kept).read(use_threads=False))
    elif row.size <= LARGE_FILE or (row.name or ".gz").lower().endswith(".gz"):
        yield Document(row.name, kept.read())
    else:
        with tempfile.TemporaryDirectory(prefix="pit-") as folder:
            path = Path(folder, "delivery").with_suffix(PurePosixPath(row.name).suffix)
            with path.open("wb") as file:
                shutil.copyfileobj(kept, file, blobs.PART_SIZE)
            yield Document(row.name, path=path)


def _read(delivery: Delivery, document: Document, arrival: Arrival) -> Arrival:
    kind, how = delivery.row.kind, Reading.parse(delivery.row.reading).options
    match delivery.file and delivery.file.row.kind, kind:
        case "bars", "actions":
            bars = loaders.read_bars(document, how)
            rows = next(each for each in (bars.actions, bars.implied, _NO_ROWS) if each is not None)
        case "bars", "observations":
            rows = futures.observed_beside_bars(document, how)
        case "bars", "contracts":
            rows = futures.contracts_named(replace(arrival, rows=loaders.read_bars(document, how)))
        case "members", "instruments":
            rows = with_details(loaders.read_members(document, how))[0]
        case _:
            rows = getattr(loaders, f"read_{kind}")(document, how)
    arrival = replace(arrival, rows=rows)
    return futures.by_figure(arrival) if kind == "observations" else arrival


def stated(delivery: Delivery, arrival: Arrival) -> list[dict[str, Any]]:
    """What each row of reference data says, as its load worked it out."""
    row, arguments = delivery.row, Reading.parse(delivery.row.reading).arguments
    match delivery.file and delivery.file.row.kind, row.kind:
        case _, "actions":
            return stated_actions(arrival)
        case _, "members":
            return stated_members(arrival, row.feed)
        case "members", "instruments":
            return stated_details(arrival)[0]
        case within, "instruments":
            return stated_instruments(arrival, claims_isins=within is None)
        case _, "roots":
            return futures.stated_roots(arrival)
        case _, "contracts":
            return futures.stated_contracts(arrival, arguments["root"], bool(arguments["approximate"]))
        case _, "forecasts":
            return stated_forecasts(arrival)
        case _:
            return fields_of(arrival, KINDS[row.kind])
