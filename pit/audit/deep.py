"""The deep check: each delivery is read again from the vendor's bytes, and held against the rows stored for it."""

import secrets
import warnings
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter, ne
from typing import Any

import numpy as np

from pit.arrays import Array, Columns, equal, find, join, mix, take, where
from pit.audit.problems import Problem
from pit.bars.blocks import WITHDRAWN, column_of, find_blocks, holding, read_blocks
from pit.bars.build import groups
from pit.errors import PitError, PitWarning
from pit.ledger import blobs, schema
from pit.ledger.hashing import short_hash
from pit.ledger.packing import unpack
from pit.ledger.scanning import table_rows
from pit.load.bars import NOT_FIELDS
from pit.load.intake import Arrival
from pit.load.rereading import can_be_reread, reread, stated
from pit.reference.assertions import revision_rows
from pit.reference.deliveries import Delivery, FeedName
from pit.reference.kinds import KINDS, names_of
from pit.reference.knowledge import Knowledge
from pit.times import NO_TIME

_BARS_AT_ONCE, _FACTS_AT_ONCE = 1 << 15, 2000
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
    yield from _strays(knowledge, after)
    for feed, deliveries in knowledge.deliveries.feeds.items():
        wanted = [each for each in deliveries if each.row.commit > after and can_be_reread(each)]
        bars = _StoredBars(knowledge, feed, wanted) if wanted and feed.kind == "bars" else None
        for delivery in wanted:
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", PitWarning)  # whoever loaded it has been told
                    arrival = reread(knowledge.snapshot.mirror.database, delivery)
                    fault = _fault(knowledge, delivery, arrival, bars)
            except (PitError, ValueError, TypeError, LookupError) as error:  # what is stored of it may be nonsense
                fault = f"can no longer be read: {str(error).rstrip('.')}"
            if fault is not None:
                yield _problem(delivery, fault)


def _problem(delivery: Delivery, fault: str) -> Problem:
    return Problem(f"D{str(delivery)[1:]}, of commit {delivery.row.commit}, {fault}.", delivery.row.commit)


def _strays(knowledge: Knowledge, after: int) -> Iterator[Problem]:
    """Rows that reads would serve, but that are filed where no delivery's bytes would be held against them."""
    snapshot, deliveries = knowledge.snapshot, knowledge.deliveries.all
    for block in table_rows(snapshot.mirror.database, schema.block, after):
        row = deliveries[block.delivery - 1].row if 0 < block.delivery <= len(deliveries) else None
        home = row and row.rows and (row.kind, row.source, row.feed, row.commit)
        if block.commit <= snapshot.commit and home != ("bars", block.source, block.interval, block.commit):
            text = f"block {block.id}, of commit {block.commit}, has bars that delivery {block.delivery} did not bring."
            yield Problem(text, block.commit)
    asserting = deliveries.since(after).having("has_assertions")
    for delivery in asserting.where(asserting.column("rows") == 0):
        yield _problem(delivery, "has no rows, but asserts some")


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
    ids = knowledge.identity.names.ids[names_of(kind)]
    at = find(spans.symbol, np.array([ids.get(each, 0) for each in rows.symbols], np.int64))[rows.columns["symbol"]]
    if (at < 0).any():
        return False
    stamps = rows.columns.get(_DATED_BY.get(kind, ""))
    return stamps is None or bool(((spans.first[at] <= stamps) & (stamps <= spans.last[at])).all())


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
    for start in range(0, len(lines), _FACTS_AT_ONCE):
        some = slice(start, start + _FACTS_AT_ONCE)
        wrong[some] |= _other_facts(knowledge, delivery, values[some], take(asserted, some))
    return int(lines[wrong][0]) if wrong.any() else None


def _other_facts(knowledge: Knowledge, delivery: Delivery, said: list[dict[str, Any]], asserted: Columns) -> Array:
    """Which of some rows say other than the revision that each asserts, or than the numbers packed beside it."""
    kind = KINDS[delivery.row.kind]
    stored, taken = revision_rows(knowledge.snapshot, kind, asserted["revision"]), _NOT_FROM_THE_FILE.get(kind.name, ())
    if kind.name == "actions":  # the currency may have been declared
        said = [{"currency": row.currency} | each for each, row in zip(said, stored, strict=True)]
    if taken:
        said = [each | {name: getattr(row, name) for name in taken} for each, row in zip(said, stored, strict=True)]
    source = {"source": delivery.row.source}
    facts = kind.facts([each | source for each in said], lambda at: f"line {asserted['line'][at]}")
    # A repeat asserts an earlier revision, whose date or incidental fields may be other than its own.
    compared = attrgetter(*kind.key, *kind.told)
    other = np.fromiter(map(ne, map(compared, facts), map(compared, stored)), bool)
    subjects = np.fromiter(map(attrgetter(kind.subject), facts), object)
    other |= knowledge.identity.names.texts[asserted["symbol"]] != subjects
    for name, numbers in kind.packed_numbers(facts).items():
        other |= ~equal(numbers, asserted[name]) & (name not in taken)
    return other


class _StoredBars:
    """A sum of the hashes of each delivery's rows. A repeat's values lie in an earlier delivery's blocks, so one pass
    over a feed is far cheaper than a search for each delivery."""

    def __init__(self, knowledge: Knowledge, feed: FeedName, deliveries: list[Delivery]) -> None:
        self._knowledge, self._feed, self._salt = knowledge, feed, secrets.randbits(63)
        self._deliveries, self._fields = deliveries, knowledge.feed(feed).every_field

    @cached_property
    def _sums(self) -> Array:
        sums = np.zeros(len(self._knowledge.deliveries.all) + 1, np.uint64)
        for rows in self._stored(self._deliveries):
            np.add.at(sums, rows["delivery"], self._hashes(rows))
        return sums

    def first_other(self, delivery: Delivery, arrival: Arrival) -> int | None:
        sums = np.array([self._hashes(rows).sum() for rows in self._read(arrival)], np.uint64)
        if sums.sum() == self._sums[delivery.id]:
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
            rows = read_blocks(snapshot, holding(blocks, symbols), symbols, self._fields)
            yield from (take(rows, slice(at, at + _BARS_AT_ONCE)) for at in range(0, len(rows["time"]), _BARS_AT_ONCE))

    def _read(self, arrival: Arrival) -> Iterator[Columns]:
        """As they would be stored."""
        ids = np.array([self._knowledge.identity.names.symbols.get(each, 0) for each in arrival.rows.symbols])
        for start in range(0, len(arrival.rows), _BARS_AT_ONCE):
            rows = take(arrival.rows.columns, slice(start, start + _BARS_AT_ONCE))
            yield {column_of(name): values for name, values in rows.items() if name not in NOT_FIELDS} | {
                "symbol": ids[rows["symbol"]],
                "state": WITHDRAWN * rows.get("withdrawn", np.zeros(len(rows["line"]), bool)),
                "known": rows.get("known", np.full(len(rows["line"]), NO_TIME)),
                **{name: rows[name] for name in ("time", "line")},
            }

    def _hashes(self, rows: Columns) -> Array:
        gone = rows["state"] == WITHDRAWN
        where_and_when = (rows[name].astype(np.int64, copy=False) for name in ("symbol", "time", "line", "known"))
        place = mix(self._salt, *where_and_when)
        hashes = mix(place, gone.astype(np.int64))
        for name, values in rows.items():
            if name.startswith("."):
                hashes += mix(place, short_hash(name), values + 0.0) * ~(gone | np.isnan(values))
        return hashes.view(np.uint64)
