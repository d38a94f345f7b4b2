"""An instrument's record: what its sources have said of it, folded into one value for each detail."""

import re
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pit.arrays import Array, Columns, firsts, group_numbers, lasts, take, where
from pit.ledger.mirror import Snapshot
from pit.reference import labels
from pit.reference.assertions import revision_rows
from pit.reference.book import major_currency
from pit.reference.declarations import Declarations, read_declarations
from pit.reference.deliveries import Deliveries
from pit.reference.identity import Identity
from pit.reference.listings import APPROVED, DETAILS, KIND, span
from pit.reference.resolve import NEVER_ASSUMED, visible_from
from pit.times import DAWN, DAY, FOREVER, NO_TIME

_LEGAL_FORMS = re.compile(r"\b(the|inc|incorporated|corp|corporation|co|company|ltd|limited|plc|and)\b")
_CATCHING_UP = 31 * DAY
_FOR_BARS = ("calendar", "currency", "asset_class")
_details_of = attrgetter(*DETAILS)


class Version(NamedTuple):
    """One revision of one listing. They sort in the order in which they are folded."""

    order: int  # a list's date, or else when it was known
    start: int
    delivery: int
    line: int
    known: int
    since: int
    until: int  # when it was withdrawn
    date: int  # on which the change counts
    stands_in: bool  # whether it may fill, before its time, what nothing else has said
    row: Any


class Change(NamedTuple):
    field: str
    old: Any
    new: Any
    by: Version


def _changes(versions: list[Version], cutoff: int, declarations: Declarations) -> list[Change]:
    """Only real ones. A value is replaced by a source that ranks higher, or by one that changes its own word."""
    versions = [each for each in versions if cutoff < each.until]
    begun = [each for each in versions if each.start <= cutoff] or versions[:1]
    known = [each for each in begun if each.since <= cutoff]
    found: list[Change] = []
    standing: dict[str, Change] = {}
    words: dict[tuple[str, str], Any] = {}  # what each source last said of each detail
    for version in (*known, *(each for each in begun if each.since > cutoff and each.stands_in)):
        source = version.row.source
        for name, value in zip(DETAILS, _details_of(version.row), strict=True):
            if value is None or _still_to_come(name, value, version, cutoff):
                continue
            last, word = standing.get(name), words.get((source, name))
            words[source, name] = value
            if last is None or (version.since <= cutoff and _replaces(last, name, value, word, version, declarations)):
                standing[name] = Change(name, None if last is None else last.new, value, version)
                found.append(standing[name])
    return found


def _has_moved(changes: list[Change]) -> bool:
    """Whether its calendar changed, other than by a curator's approval."""
    last = next((each for each in reversed(changes) if each.field == "calendar"), None)
    return last is not None and last.old is not None and last.by.row.source != APPROVED


def _still_to_come(name: str, value: Any, version: Version, cutoff: int) -> bool:
    return name in ("listed", "delisted") and version.known > cutoff and value > cutoff


def _replaces(last: Change, name: str, value: Any, word: Any, version: Version, declarations: Declarations) -> bool:
    if plain(name, value) == plain(name, last.new):
        return False
    source, holder = version.row.source, last.by.row.source
    rank, held = (-1 if each == APPROVED else declarations.priority(each) for each in (source, holder))
    if rank != held:
        return rank < held
    if word is None or plain(name, value) == plain(name, word):
        return False
    # Two sources report one change in their own spellings, some days apart.
    return source == holder or last.old is None or version.date > last.by.date + _CATCHING_UP


@lru_cache(maxsize=1 << 16)
def plain(name: str, value: Any) -> Any:
    """Without what is only spelling."""
    if name == "currency":
        return major_currency(value)  # GBp is not GBP
    if not isinstance(value, str):
        return value
    words = re.sub(r"[^\w\s]", "", value.casefold())
    return "".join((_LEGAL_FORMS.sub("", words) if name == "name" else words).split())


class Details:
    """Every instrument's versions at a pin."""

    def __init__(
        self, snapshot: Snapshot, deliveries: Deliveries, identity: Identity, found: Columns, backfill: bool
    ) -> None:
        self._declarations = read_declarations(snapshot)
        owner = identity.holders(found["symbol"], found["order"] // DAY * DAY)
        claimed = {listed.row.id: instrument for instrument, each in identity.listings.items() for listed in each}
        claims = (found["claims"] != 0) & (found["until"] == FOREVER)
        latest = found["revision"][lasts(found["key"])][firsts(found["key"]).cumsum() - 1]
        owner[claims] = [claimed[number] for number in latest[claims].tolist()]
        rows = found | {"owner": owner, "first": firsts(found["key"], owner)}
        rows = where(rows, firsts(rows["key"], owner, rows["content"]))
        terms = take({name: deliveries.terms[name] for name in ("source", "lag")}, rows["delivery"])
        lag = terms["lag"] if backfill else np.full(len(rows["key"]), NEVER_ASSUMED)
        series = np.unique(group_numbers(rows["owner"], terms["source"]), return_inverse=True)[1]
        start = np.full(len(series), FOREVER)
        np.minimum.at(start, series, rows["known"])
        listed = rows["day"] != NO_TIME  # each list is of its own day, so any of them can be history
        since = visible_from(listed, rows["known"], rows["order"], lag, start[series])
        stands_in = (lag != NEVER_ASSUMED) & (rows["known"] <= start[series])
        rows |= {"since": since, "stands_in": stands_in}
        ledger = revision_rows(snapshot, KIND, rows["revision"])
        rows["start"] = np.array([span(row)[0] for row in ledger], np.int64)
        dated = rows["first"] & (rows["start"] != DAWN)
        rows["date"] = np.where(dated, rows["start"], rows["order"] // DAY * DAY)
        order = np.lexsort([rows[name] for name in ("line", "delivery", "start", "order", "owner")])
        self._rows, self._ledger = take(rows, order), [ledger[at] for at in order.tolist()]
        self._numbers = [self._rows[name].tolist() for name in Version._fields[:-1]]
        # An instrument's versions are those from its own bound up to the next.
        self._bounds: list[int] = self._rows["owner"].searchsorted(np.arange(identity.size + 1)).tolist()

    def _versions(self, instrument: int) -> list[Version]:
        if instrument + 1 >= len(self._bounds):  # it was named after these listings
            return []
        own = slice(self._bounds[instrument], self._bounds[instrument + 1])
        return list(map(Version, *[column[own] for column in self._numbers], self._ledger[own]))

    def changes(self, instrument: int, cutoff: int) -> list[Change]:
        return _changes(self._versions(instrument), cutoff, self._declarations)

    def record(self, instrument: int, cutoff: int) -> dict[str, Change]:
        """The last change to each detail that has a value."""
        return {change.field: change for change in self.changes(instrument, cutoff)}

    @cached_property
    def codes(self) -> dict[str, tuple[Array, Array]]:
        """For each detail that reads of bars need: the instruments that have one, and its `labels` code."""
        owner, until = self._rows["owner"], self._rows["until"]
        first = np.flatnonzero(firsts(owner))
        values = {name: [getattr(self._ledger[at], name) for at in first.tolist()] for name in _FOR_BARS}
        # Most have one version, which still stands, and so nothing to fold.
        for at in np.flatnonzero(~(lasts(owner) & (until == FOREVER))[first]).tolist():
            changes = self.changes(int(owner[first[at]]), FOREVER - 1)
            record = {change.field: change.new for change in changes}
            if _has_moved(changes):  # one calendar would close some of its bars too soon
                record["calendar"] = None
            for name in _FOR_BARS:
                values[name][at] = record.get(name)
        return {name: (owner[first], np.array(list(map(labels.code, values[name])), np.int64)) for name in _FOR_BARS}

    @cached_property
    def listed(self) -> tuple[Array, Array, Array]:
        """The instruments, and from when until when some row lists each."""
        rows, first = self._rows, np.flatnonzero(firsts(self._rows["owner"]))
        began = np.minimum(rows["since"], np.where(rows["start"] == DAWN, FOREVER, rows["start"]))
        return rows["owner"][first], np.minimum.reduceat(began, first), np.maximum.reduceat(rows["until"], first)

    @cached_property
    def isins(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for at in np.flatnonzero(self._rows["until"] == FOREVER).tolist():
            if isin := self._ledger[at].isin:
                found.setdefault(isin, set()).add(int(self._rows["owner"][at]))
        return found
