"""The log of cleaning operations. It follows the pin, and an operation is undone by a later revision of it."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, join, matches, take
from pit.ledger import blobs
from pit.ledger.kinds import Fact, Kind, Moment
from pit.ledger.mirror import Snapshot
from pit.ledger.packing import unpack
from pit.reference import labels
from pit.reference.deliveries import Deliveries, FeedName
from pit.reference.identity import Identity
from pit.times import DAWN

Type = Literal["drop", "blank", "rescale", "shift", "invert", "take"]


class Operation(Fact):
    number: int
    source: str
    interval: str
    instrument: int
    symbol: int  # a name's id. Like the bars, an operation follows its symbol when identities are re-tied
    type: Type
    first: Moment
    last: Moment
    reach: Moment  # the last label that it may read or write
    bars: int
    fields: str | None = None
    factor: float | None = None
    volume_factor: float | None = None
    shift: int | None = None
    donor: str | None = None  # its symbol
    donor_source: str | None = None
    donor_instrument: int | None = None
    donor_deliveries: str | None = None
    held: str  # the blob with the raw bars that it was made for, and any that it takes
    statistics: str
    finding: str | None = None
    author: str
    reason: str
    undone: bool = False


KIND = Kind("operations", "operation", Operation, key=("number",), subject="number", small=True)


class Step(NamedTuple):
    row: Any
    held: Columns


_NUMBERS: dict[str, Callable[[Any], int]] = {
    **{name: attrgetter(name) for name in ("number", "symbol", "reach", "undone")},
    "source": lambda row: labels.code(row.source),
    "interval": lambda row: labels.code(row.interval),
    "takes": lambda row: row.type == "take",
    "hash": lambda row: int.from_bytes(row.content_hash[:8], signed=True),
}


def _columns(snapshot: Snapshot) -> Columns:
    """A number for each revision of the log, so that no read has to walk it."""
    count = snapshot.count(KIND.table)

    def build(earlier: Columns | None) -> Columns:
        earlier = take(earlier or dict.fromkeys(_NUMBERS, NO_INTS), slice(count))
        rows = snapshot.rows(KIND.table, len(earlier["number"]))
        return join([earlier, {name: np.array(list(map(read, rows)), np.int64) for name, read in _NUMBERS.items()}])

    return snapshot.mirror.derived("operations", count, build)


def next_number(snapshot: Snapshot) -> int:
    return int(_columns(snapshot)["number"].max(initial=0)) + 1


def steps_of(snapshot: Snapshot, rows: Iterable[Any]) -> list[Step]:
    rows = list(rows)
    contents = blobs.get_parts(snapshot.mirror.database, [bytes.fromhex(row.held) for row in rows])
    return [Step(row, unpack(content)) for row, content in zip(rows, contents, strict=True)]


class Operations:
    """Those in force for one feed. Arrays are by instrument."""

    def __init__(self, snapshot: Snapshot, deliveries: Deliveries, identity: Identity, log: Columns) -> None:
        self._snapshot, self._identity = snapshot, identity
        self._log = log = take(log, np.argsort(log["symbol"], kind="stable"))
        self._rows = snapshot.shared_rows(KIND.table)
        self.last_known = np.full(identity.size, DAWN)  # of any bar that was taken
        hashes = np.zeros(identity.size, np.int64)
        np.add.at(hashes, log["symbol"], log["hash"])
        self.takes = [self._rows[at] for at in log["at"][log["takes"] != 0].tolist()]
        for row in self.takes:
            owners = identity.holders_ever(np.array([row.symbol]))
            for donor in (deliveries[int(number)] for number in row.donor_deliveries.split(",")):
                hashes[[row.symbol]] += donor.fingerprint * donor.live
                self.last_known[owners] = np.maximum(self.last_known[owners], donor.known_range[1])
        self.fingerprints = identity.over_symbols(hashes)

    @classmethod
    def of(cls, snapshot: Snapshot, deliveries: Deliveries, identity: Identity, feed: FeedName) -> "Operations | None":
        log = _columns(snapshot)
        own = (log["source"] == labels.code(feed.source)) & (log["interval"] == labels.code(feed.feed))
        at = np.flatnonzero(own & ~np.isin(log["number"], log["number"][log["undone"] != 0]))
        return cls(snapshot, deliveries, identity, take(log, at) | {"at": at}) if len(at) else None

    def reaches(self, instruments: Array, bar_times: Array) -> Array:
        """Whether an operation may bear on each of these bars."""
        reach = np.full(self._identity.size, DAWN)
        np.maximum.at(reach, self._log["symbol"], self._log["reach"])
        if self._identity.has_claims:
            for instrument in np.unique(instruments[self.fingerprints[instruments] != 0]).tolist():
                reach[instrument] = reach[self._identity.symbols_of(np.array([instrument]))].max(initial=DAWN)
        reached: Array = bar_times <= reach[instruments]
        return reached

    def rows(self, instrument: int) -> list[Any]:
        """In the order in which they were made."""
        at = matches(self._log["symbol"], self._identity.symbols_of(np.array([instrument])))[0]
        return [self._rows[each] for each in sorted(self._log["at"][at].tolist())]

    def steps(self, instruments: Array) -> dict[int, list[Step]]:
        rows = {each: self.rows(each) for each in instruments[self.fingerprints[instruments] != 0].tolist()}
        steps = iter(steps_of(self._snapshot, (row for own in rows.values() for row in own)))
        return {instrument: [next(steps) for _ in own] for instrument, own in rows.items()}
