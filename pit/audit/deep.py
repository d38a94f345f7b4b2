"""The deep check: each delivery is read again from the vendor's bytes, and held against the rows stored for it."""

import secrets
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from pit.arrays import Array, Columns, equal, find, join, mix, take, where
from pit.audit.problems import Problem
from pit.bars.blocks import WITHDRAWN, column_of, find_blocks, holding, read_blocks
from pit.bars.build import groups
from pit.errors import PitError, PitWarning
from pit.ledger import blobs
from pit.ledger.hashing import short_hash
from pit.ledger.packing import unpack
from pit.load.bars import NOT_FIELDS
from pit.load.intake import Arrival
from pit.load.rereading import can_be_reread, reread, stated
from pit.reference.assertions import revision_rows
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.kinds import KINDS
from pit.reference.knowledge import Knowledge
from pit.reference.names import SYMBOL
from pit.times import NO_TIME

_ROWS_AT_ONCE = 1 << 18
_DATED_BY = {"bars": "time", "actions": "ex_date", "rates": "date", "observations": "date"}
_RESPELLED = ("contracts", "sessions")  # their subjects are not their rows' symbols
# Fields that a load's call can supply, or that the store spells in its own way.
_NOT_FROM_THE_FILE = {
    "terms": ("instrument",),
    "sessions": ("calendar",),
    "forecasts": ("time", "interval", "available_at", "inputs_hash", "inputs"),
}


def deep_problems(knowledge: Knowledge, after: int) -> Iterator[Problem]:
    """In the deliveries of the commits after one."""
    for feed, deliveries in knowledge.deliveries.feeds.items():
        wanted = [each for each in deliveries if each.row.commit > after and can_be_reread(each)]
        bars = _StoredBars(knowledge, feed, wanted) if wanted and feed.kind == "bars" else None
        for delivery in wanted:
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", PitWarning)  # whoever loaded it has been told
                    arrival = reread(knowledge.snapshot.mirror.database, delivery)
                    fault = _fault(knowledge, delivery, arrival, bars)
            except (PitError, ValueError, TypeError) as error:  # what it says of how it was read may be nonsense
                fault = f"can no longer be read: {str(error).rstrip('.')}"
            if fault is not None:
                text = str(delivery)
                yield Problem(f"D{text[1:]}, of commit {delivery.row.commit}, {fault}.", delivery.row.commit)


def _fault(knowledge: Knowledge, delivery: Delivery, arrival: Arrival, bars: "_StoredBars | None") -> str | None:
    row, rows = delivery.row, arrival.rows
    if len(rows) != row.rows:
        return f"has {len(rows):,} rows in its bytes, and {row.rows:,} in the store"
    for name in ("basis", "currency", "calendar"):
        if (found := getattr(rows, name)) != (stored := getattr(row, f"layout_{name}")):
            return f"implies the {name} {found}, and the store has {stored}"
    if not len(rows):
        return None
    line = _first_other_fact(knowledge, delivery, arrival) if bars is None else bars.first_other(delivery, arrival)
    if line is not None:
        return f"does not say what the store has for its {'row' if row.format == 'frame' else 'line'} {line}"
    return None if _is_covered(knowledge, delivery, arrival) else "has symbols or days that it is not recorded to cover"


def _is_covered(knowledge: Knowledge, delivery: Delivery, arrival: Arrival) -> bool:
    """Reads pass over a delivery that does not cover what they ask for."""
    kind, rows, spans = delivery.row.kind, arrival.rows, delivery.spans
    if kind in _RESPELLED:
        return True
    ids = knowledge.identity.names.ids[getattr(KINDS.get(kind), "names", SYMBOL)]
    at = find(spans.symbol, np.array([ids.get(each, 0) for each in rows.symbols], np.int64))[rows.columns["symbol"]]
    stamps = rows.columns.get(_DATED_BY.get(kind, ""))
    return bool(
        (at >= 0).all() and (stamps is None or ((spans.first[at] <= stamps) & (stamps <= spans.last[at])).all())
    )


def _first_other_fact(knowledge: Knowledge, delivery: Delivery, arrival: Arrival) -> int | None:
    snapshot, kind, columns = knowledge.snapshot, KINDS[delivery.row.kind], arrival.rows.columns
    (packed,) = blobs.get_parts(snapshot.mirror.database, [delivery.row.assertions])
    asserted, values, lines = unpack(packed), stated(delivery, arrival), columns["line"]
    if len(asserted.get("line", ())) != len(lines):
        return int(lines[0])
    wrong = (asserted["line"] != lines) | (asserted["known"] != columns.get("known", NO_TIME))
    if kind.name == "members" and arrival.rows.layout in ("list", "dated"):
        effective = NO_TIME if delivery.row.effective is None else delivery.row.effective
        wrong |= asserted["day"] != columns.get("effective", effective)
    # A repeat asserts an earlier revision, whose date or incidental fields may be other than its own.
    compared, taken = (*kind.key, *kind.told), _NOT_FROM_THE_FILE.get(kind.name, ())
    for some in np.array_split(np.arange(len(lines)), len(lines) // 20_000 + 1):
        stored = revision_rows(snapshot, kind, asserted["revision"][some])
        said = [_completed(values[at], row, taken, delivery) for at, row in zip(some.tolist(), stored, strict=True)]
        facts = kind.facts(said, lambda at: arrival.place(some[at]))  # noqa: B023
        subjects = knowledge.identity.names.texts[asserted["symbol"][some]]
        wrong[some] |= [
            subject != getattr(fact, kind.subject)
            or any(getattr(fact, each) != getattr(row, each) for each in compared)
            for fact, row, subject in zip(facts, stored, subjects, strict=True)
        ]
        for name, numbers in kind.packed_numbers(facts).items():
            wrong[some] |= ~equal(numbers, asserted[name][some]) & (name not in taken)
    return int(lines[wrong][0]) if wrong.any() else None


def _completed(said: dict[str, Any], stored: Any, taken: tuple[str, ...], delivery: Delivery) -> dict[str, Any]:
    declared = {"currency": stored.currency} if delivery.row.kind == "actions" else {}
    return declared | said | {name: getattr(stored, name) for name in taken} | {"source": delivery.row.source}


class _StoredBars:
    """A sum of the hashes of each delivery's rows. A repeat's values lie in an earlier delivery's blocks, so one pass
    over a feed is far cheaper than a search for each delivery."""

    def __init__(self, knowledge: Knowledge, feed: FeedName, deliveries: list[Delivery]) -> None:
        self._knowledge, self._feed, self._salt = knowledge, feed, secrets.randbits(63)
        every = knowledge.deliveries.feeds[feed]
        self._fields = sorted({name for each in every for name in each.row.fields.split(",") if name})
        self._sums = np.zeros(every[-1].id + 1, np.int64)
        for rows in self._stored(deliveries):
            np.add.at(self._sums, rows["delivery"], self._hashes(rows))

    def first_other(self, delivery: Delivery, arrival: Arrival) -> int | None:
        if (
            sum(int(self._hashes(rows).sum()) for rows in self._read(arrival)) % 2**64
            == int(self._sums[delivery.id]) % 2**64
        ):
            return None
        own = (where(rows, rows["delivery"] == delivery.id) for rows in self._stored([delivery]))
        both = join([{"line": rows["line"], "hash": self._hashes(rows)} for rows in (*own, *self._read(arrival))])
        _, first, counts = np.unique(both["hash"], return_index=True, return_counts=True)
        return int(both["line"][first[counts != 2]].min())

    def _stored(self, deliveries: list[Delivery]) -> Iterator[Columns]:
        snapshot, size = self._knowledge.snapshot, self._knowledge.identity.size
        every, numbers = np.arange(size), {each.id for each in deliveries}
        own = find_blocks(snapshot, self._feed, every, after=min(numbers) - 1, through=max(numbers))
        within = min((each.first_time for each in own), default=0), max((each.last_time for each in own), default=0)
        blocks = find_blocks(snapshot, self._feed, every, through=max(numbers), within=within)
        for symbols in groups(every, blocks, size) if own else ():
            yield read_blocks(snapshot, holding(blocks, symbols), symbols, self._fields)

    def _read(self, arrival: Arrival) -> Iterator[Columns]:
        """As they would be stored."""
        ids = np.array([self._knowledge.identity.names.symbols.get(each, 0) for each in arrival.rows.symbols])
        for start in range(0, len(arrival.rows), _ROWS_AT_ONCE):
            rows = take(arrival.rows.columns, slice(start, start + _ROWS_AT_ONCE))
            yield {column_of(name): values for name, values in rows.items() if name not in NOT_FIELDS} | {
                "symbol": ids[rows["symbol"]],
                "state": WITHDRAWN * rows.get("withdrawn", np.zeros(len(rows["line"]), bool)),
                "known": rows.get("known", np.full(len(rows["line"]), NO_TIME)),
                **{name: rows[name] for name in ("time", "line")},
            }

    def _hashes(self, rows: Columns) -> Array:
        gone = rows["state"] == WITHDRAWN
        place = mix(
            self._salt, *(rows[name].astype(np.int64, copy=False) for name in ("symbol", "time", "line", "known"))
        )
        hashes = mix(place, gone.astype(np.int64))
        for name, values in rows.items():
            if name.startswith("."):
                hashes += mix(place, short_hash(name), values + 0.0) * ~(gone | np.isnan(values))
        return hashes
