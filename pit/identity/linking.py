"""Recording and listing renamings, mergers and separations."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results, times
from pit.errors import InputError
from pit.ledger import schema
from pit.ledger.commits import Ledger, Writer
from pit.load.facts import record_facts
from pit.load.intake import Intake
from pit.load.receipt import Receipt
from pit.load.running import run
from pit.loaders import Document, Rows
from pit.reference import names
from pit.reference.assertions import every_assertion, revision_rows
from pit.reference.declarations import text
from pit.reference.deliveries import FeedName
from pit.reference.links import KIND
from pit.reference.pins import writers_view
from pit.reference.viewpoint import Viewpoint
from pit.times import DAY

_FEED = FeedName(KIND.name, "curator", "")
_NOTES = {"rename": "Rename {} to {}", "merge": "Merge {} into {}", "separate": "Separate {}"}


def record(
    ledger: Ledger, kind: str, symbol: str | int, other: str | int | None, day: int | None, reason: str | None
) -> Receipt:
    reason = None if reason is None else text(reason, "reason")
    asked = {
        "type": kind,
        "symbol": str(symbol),
        "other": None if other is None else str(other),
        "date": None if day is None else times.show_day(day),
        "reason": reason,
    }
    document = Document(None, frame=pa.table({name: pa.array([value], pa.string()) for name, value in asked.items()}))

    def load(intake: Intake) -> None:
        for arrival in intake.arrivals([document], _one_row):
            link = {"type": kind, "date": day, "reason": reason} | _CHECKED[kind](intake.writer, symbol, other, day)
            arrival.rows.symbols.append(link["symbol"])
            spans = intake.register(arrival, np.array([arrival.known_at if day is None else day]))
            record_facts(intake, KIND, arrival, [link], spans)

    return run(ledger, load, _FEED, {"note": _NOTES[kind].format(symbol, other)})


def _one_row(*_: object) -> Rows:
    """Its symbol is added once it has been checked."""
    return Rows([], {"symbol": np.zeros(1, np.int64), "line": np.ones(1, np.int64)})


def _instrument(viewpoint: Viewpoint, name: str | int) -> tuple[str, int]:
    """Its ticker and its id."""
    instrument = viewpoint.choose([name]).instruments
    identity = viewpoint.knowledge.identity
    if name not in identity.names.symbols:
        name = identity.names.texts[identity.tickers(instrument, viewpoint.day)[0]]
    return str(name), int(instrument[0])


def _renaming(writer: Writer, symbol: str, new: str, day: int) -> dict[str, Any]:
    viewpoint = writers_view(writer, day - 1)
    knowledge = viewpoint.knowledge
    old, instrument = _instrument(viewpoint, symbol)
    if old == new:
        raise InputError(f"{old} cannot be renamed to itself. Give its new ticker.")
    if successor := knowledge.lookup.holder(new, day + DAY - 1):
        isins = [
            {each.row.isin for each in knowledge.identity.listings.get(at, [])} - {None}
            for at in (instrument, successor)
        ]
        if all(isins) and not isins[0] & isins[1]:
            raise InputError(
                f"{old} ({min(isins[0])}) and {new} ({min(isins[1])}) have different ISINs. If they are one all the "
                f"same, merge them; if {new} was another's until then, separate it first."
            )
    names.register(writer, names.SYMBOL, [new], [[day]] * 2)
    names.register(writer, names.UNCLAIMED, [old, new])
    return {"symbol": old, "other": new}


def _merger(writer: Writer, symbol: str | int, into: str | int, day: int | None) -> dict[str, Any]:
    viewpoint = writers_view(writer, None if day is None else day + DAY - 1)
    ticker, instrument = _instrument(viewpoint, symbol)
    other, other_instrument = _instrument(viewpoint, into)
    if instrument == other_instrument:
        raise InputError(f"{symbol} and {into} are one instrument already, with the id {instrument}.")
    ids = [number if on is None else None for number, on in map(viewpoint.handle, (symbol, into))]
    return {"symbol": ticker, "other": other, "instrument": ids[0], "other_instrument": ids[1]}


def _separation(writer: Writer, symbol: str, _: None, day: int) -> dict[str, Any]:
    ticker, before = _instrument(writers_view(writer, day - 1), symbol)
    after = _instrument(writers_view(writer, day), symbol)[1]
    if before != after:
        raise InputError(f"{symbol} changes hands on {times.show_day(day)} already, from the id {before} to {after}.")
    (new,) = names.register(writer, names.HOLDER, [f"separated by delivery {writer.next_id(schema.delivery)}"]).tolist()
    return {"symbol": ticker, "other_instrument": new}


_CHECKED: dict[str, Any] = {"rename": _renaming, "merge": _merger, "separate": _separation}


def log(viewpoint: Viewpoint) -> pd.DataFrame:
    knowledge = viewpoint.knowledge
    asserted = every_assertion(knowledge.snapshot, knowledge.deliveries, KIND)
    rows = revision_rows(knowledge.snapshot, KIND, asserted["revision"])
    deliveries = [knowledge.deliveries[number] for number in asserted["delivery"].tolist()]
    columns = {
        "delivery": results.counts(asserted["delivery"]),
        "commit": results.counts([each.row.commit for each in deliveries]),
        **{
            name: results.typed(KIND.forms[name][0], [getattr(row, name) for row in rows])
            for name in ("type", "symbol", "other", "date", "reason")
        },
        "known_at": results.moments(asserted["known"]),
        "undone": results.flags([not each.live for each in deliveries]),
    }
    return results.to_frame(results.to_table(columns, viewpoint.ref))
