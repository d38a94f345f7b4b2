"""Recording forecasts. A key is stored once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pit import times
from pit.bars.query import BarsQuery
from pit.errors import InputError, PitError, RefusedError, warn
from pit.forecasts.inputs import Inputs, Seen, differences, seen
from pit.forecasts.query import describe
from pit.ledger import blobs
from pit.ledger.commits import Ledger
from pit.load.facts import record_facts, records
from pit.load.intake import Arrival, Intake
from pit.reference import history, pins
from pit.reference.assertions import revision_rows
from pit.reference.forecasts import KIND
from pit.reference.knowledge import Knowledge
from pit.reference.universe_query import UniverseQuery


@dataclass(frozen=True)
class Basis:
    """What one call's forecasts share."""

    query: BarsQuery
    seen: Seen
    available_at: int


def basis_of(ledger: Ledger, query: Any, lag: int, compute: int) -> Basis:
    if not isinstance(query, BarsQuery):
        raise InputError(
            "inputs= is the query of bars that the forecasts were made from, as in view.bars('AAPL').last(252)."
        )
    viewpoint, read = query._viewpoint, seen(query)
    pins.viewpoint(ledger, viewpoint.ref, None, None)  # a view of another store fails here
    published = read.closed + lag
    if published < viewpoint.cutoff and _hash_at(ledger, query, read.inputs, published) != read.hash:
        published = viewpoint.cutoff
        if published > read.closed + lag + times.DAY:
            warn(
                f"The inputs were not yet as they are in their view when their last bar was published, so the "
                f"forecasts are available only from the view's time, {times.show(published)}. Read the inputs from a "
                "view of the time at which the forecast would have been made."
            )
    return Basis(query, read, published + compute)


def _hash_at(ledger: Ledger, query: BarsQuery, inputs: Inputs, cutoff: int) -> str | None:
    """None if the inputs could not have been read then, or were of a universe that had other members."""
    viewpoint, universe = query._viewpoint, query._chosen.universe
    then = pins.pinned(ledger, viewpoint.commit, cutoff, viewpoint.knowledge.backfill)
    try:
        if isinstance(universe, UniverseQuery) and not universe.was_the_same(then):
            return None
        return seen(inputs.query(then, query._index)).hash
    except PitError:
        return None


def stated_forecasts(arrival: Arrival) -> list[dict[str, Any]]:
    return records(arrival, {name: name for name in ("value", "horizon", "target")})


def load_forecasts(intake: Intake, arrival: Arrival, basis: Basis) -> None:
    writer, read = intake.writer, basis.seen
    shared = {
        "time": read.last,
        "interval": read.interval,
        "available_at": basis.available_at,
        "inputs_hash": read.hash,
    }
    shared["inputs"] = blobs.put_parts(writer, read.inputs.packed()).hex()
    values = [row | shared for row in stated_forecasts(arrival)]
    # A ticker means what it meant in the inputs' view.
    arrival = replace(arrival, terms=arrival.terms | {"symbols_on": "row"})
    days = np.full(len(values), basis.query._viewpoint.day)
    ids, spans = intake.register(arrival, days)
    spans = spans._replace(first=np.minimum(spans.first, read.last), last=np.maximum(spans.last, read.last))
    knowledge = Knowledge(writer.snapshot())
    owners = knowledge.identity.tie(ids, days[: len(ids)], times.day_of(arrival.known_at), True)
    rows = history.live(history.delivered(knowledge, KIND, owners), knowledge, KIND)
    mine = rows["time"] == read.last
    held = {
        (owner, row.interval, row.target, row.horizon): row
        for owner, row in zip(
            rows["owner"][mine].tolist(), revision_rows(knowledge.snapshot, KIND, rows["revision"][mine]), strict=True
        )
        if row.source == intake.feed.source
    }
    given: dict[Any, Any] = {}
    for at, (row, code) in enumerate(zip(values, arrival.rows.columns["symbol"].tolist(), strict=True)):
        key = (int(owners[code]), read.interval, row.get("target"), row.get("horizon"))
        if given.setdefault(key, row.get("value")) != row.get("value"):
            raise InputError(
                f"{arrival.place(at)}: a second forecast of {row['symbol']}. Tell them apart by horizon or target."
            )
        if (stored := held.get(key)) is not None:
            _refuse_another(writer.ledger, arrival.place(at), stored, row, basis)
            row["available_at"] = stored.available_at
    record_facts(intake, KIND, arrival, values, (ids, spans), days)


def _refuse_another(ledger: Ledger, place: str, stored: Any, row: dict[str, Any], basis: Basis) -> None:
    if (stored.inputs_hash, stored.value) == (row["inputs_hash"], row.get("value")):
        return
    problem = f"from the same inputs, as {stored.value!r}, not {row.get('value')!r}"
    if stored.inputs_hash != row["inputs_hash"]:
        inputs = Inputs.stored(ledger, stored.inputs)
        changes = differences(
            inputs.query(inputs.as_read(ledger), basis.query._index).quietly(), basis.query.quietly(), 0
        )
        shown = "; ".join(describe(change) for _, change in changes.head(3).iterrows()) or "other series were asked for"
        problem = f"from other inputs: {shown}{f', and {len(changes) - 3:,} more' if len(changes) > 3 else ''}"
    raise RefusedError(
        f"{place}: {stored.source}'s forecast of {stored.symbol} from the bar of {basis.seen.inputs.last} was "
        f"stored in delivery {stored.delivery} {problem}. A forecast is stored once. Give the new one another model "
        f"name, or `pit void {stored.delivery}` first."
    )
