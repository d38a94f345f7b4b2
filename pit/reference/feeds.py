"""What one source's deliveries of one kind add up to, for each instrument."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, distinct, firsts, grown, lasts, take, where
from pit.reference import labels
from pit.reference.datasets import Declared
from pit.reference.deliveries import Delivery, FeedName, spans_of
from pit.reference.identity import Identity
from pit.reference.resolve import day_key
from pit.times import DAWN, DAY, FOREVER

USUAL_FIELDS = ("open", "high", "low", "close", "volume")
_SLACK = 7 * DAY  # weekends and holidays, between two files or after the last
_EMPTY = {
    "fingerprint": 0,  # the sum of its deliveries'
    "first_known": FOREVER,
    "last_known": DAWN,
    "first_refused": FOREVER,
    "first_empty": FOREVER,
    "last_reply": 0,  # the delivery, even if it was refused
    "asked_outright": 0,  # and not only in a file of another kind
    "first_time": FOREVER,
    "last_time": DAWN,
    "restated_until": DAWN,  # the latest basis date of any delivery that may not be as traded
    "restated_for_cash": 0,
    "without_basis": 0,
    "basis": 0,  # this and the rest are the last that was given
    "zone": 0,
    "calendar": 0,
    "currency": 0,
}


@dataclass(frozen=True)
class Feed:
    name: FeedName
    version: object  # of the identity and declarations that it was summed under
    declared: Declared | None  # of its datasets, if anything is
    deliveries: list[Delivery]  # voided and refused ones too
    live: list[Delivery]
    complete: list[Delivery]
    periods: tuple[Array, Array]  # of actions that came beside bars: see `answered`
    by_instrument: Columns
    field_sets: dict[str, Array]  # for each set of fields, when each instrument was first known to have it

    def __getitem__(self, name: str) -> Array:
        return self.by_instrument[name]

    @cached_property
    def fields(self) -> tuple[str, ...]:
        return field_order({name for names in self.field_sets for name in names.split(",") if name})

    @cached_property
    def asked(self) -> bool:
        """Whether there is any reply that is not void, if only a refusal."""
        return any(delivery.void is None for delivery in self.deliveries)


def field_order(fields: set[str]) -> tuple[str, ...]:
    usual = [name for name in USUAL_FIELDS if name in fields]
    return (*usual, *sorted(fields.difference(usual)))


def covered(delivery: Delivery, identity: Identity, declared: Declared | None = None) -> tuple[Array, Array, Array]:
    """The instruments that a delivery covers, with the first and last time of each. One may come twice."""
    return all_covered([delivery], identity, declared)[:3]


def all_covered(
    deliveries: Sequence[Delivery], identity: Identity, declared: Declared | None = None
) -> tuple[Array, Array, Array, Array]:
    """`covered` for many of one kind at once, and the position of each row's delivery."""
    (instruments, first, last), which = spans_of(deliveries)
    if identity.has_claims and len(which):
        known = np.array([each.known_range for each in deliveries], np.int64)[which] // DAY * DAY
        position = np.concatenate([np.arange(len(which)), (known[:, 0] != known[:, 1]).nonzero()[0]])
        days = np.concatenate([known[:, 0], known[position[len(which) :], 1]])
        since = first - DAY * (deliveries[0].row.kind == "actions")  # a delisting is of the day before's holder
        by_row = np.array([each.by_row_date for each in deliveries])[which]
        instruments, at = identity.tie_spans(
            instruments[position], since[position], last[position], days, by_row[position]
        )
        first, last, which = first[position[at]], last[position[at]], which[position[at]]
    if declared is not None:
        zones = np.array([labels.code(each.row.clock_zone) for each in deliveries], np.int64)[which]
        first, last = declared.starts(instruments, first, zones), declared.starts(instruments, last, zones)
    return instruments, first, last, which


def complete_bounds(deliveries: list[Delivery], identity: Identity | None) -> tuple[Array, Array, Array]:
    """For `withdrawals` by day: of instruments, or with no identity of symbols as they were delivered."""
    if identity is None:
        (owners, first, last), which = spans_of(deliveries)
    else:
        owners, first, last, which = all_covered(deliveries, identity)
    return np.array([each.id for each in deliveries], np.int64)[which], day_key(owners, first), day_key(owners, last)


def summed(
    name: FeedName, deliveries: list[Delivery], identity: Identity, declared: Declared | None, earlier: Feed | None
) -> Feed:
    """Starts from an earlier result where that still holds, so that a new commit costs only what it adds."""
    if earlier is None or earlier.version != identity.version or len(earlier.deliveries) > len(deliveries):
        earlier = Feed(name, None, None, [], [], [], (NO_INTS, NO_INTS), dict.fromkeys(_EMPTY, NO_INTS), {})
    size = identity.size
    sums = {column: grown(earlier[column], size, empty)[:size] for column, empty in _EMPTY.items()}
    field_sets = {fields: grown(known, size, FOREVER)[:size] for fields, known in earlier.field_sets.items()}
    added = [each for each in deliveries[len(earlier.deliveries) :] if each.void is None]
    if added:
        _add(sums, field_sets, added, identity, declared)
    if declared is not None:
        for column in ("calendar", "currency"):
            said = declared.codes[column] * (sums["first_known"] < FOREVER)
            sums[column] = np.where(said, said, sums[column])
    live = [each for each in added if each.live]
    complete = earlier.complete + [each for each in live if each.row.complete]
    periods = _with_periods(earlier.periods, live, identity) if name.kind == "actions" else earlier.periods
    return Feed(name, identity.version, declared, deliveries, earlier.live + live, complete, periods, sums, field_sets)


def _add(
    sums: Columns, field_sets: Columns, added: list[Delivery], identity: Identity, declared: Declared | None
) -> None:
    """A nightly fetch has a delivery for each symbol, so they are taken all at once."""
    instruments, first, last, which = all_covered(added, identity, declared)
    rows = take(dict(zip(_OF_EACH, np.array(list(map(_numbers, added)), np.int64).T, strict=True)), which)
    rows |= {"instrument": instruments, "first_time": first, "last_time": last}
    np.maximum.at(sums["last_reply"], instruments, rows["id"])
    for column, outcome in (("first_refused", _REFUSED), ("first_empty", _NO_BARS)):
        np.minimum.at(sums[column], *(rows[name][rows["outcome"] == outcome] for name in ("instrument", "first_known")))
    rows = where(rows, rows["outcome"] == 0)
    rows = take(rows, np.lexsort((rows["id"], rows["instrument"])))
    instruments, once = rows["instrument"], firsts(rows["instrument"], rows["id"])
    np.add.at(sums["fingerprint"], instruments[once], rows["fingerprint"][once])
    for code in distinct(rows["fields"]).tolist():
        known = field_sets.setdefault(labels.text(code) or "", np.full(identity.size, FOREVER))
        np.minimum.at(known, *(rows[name][rows["fields"] == code] for name in ("instrument", "first_known")))
    basis = rows["basis"] if declared is None else declared.basis(instruments, rows["basis"], rows["own_basis"] != 0)
    restated = basis != labels.code("raw")
    rows["restated_until"] = np.where(restated, np.maximum(rows["last_known"], rows["basis_date"]), DAWN)
    rows |= {"restated_for_cash": restated & (basis != labels.code("split")), "without_basis": basis == 0}
    for column in ("first_known", "first_time"):
        np.minimum.at(sums[column], instruments, rows[column])
    for column in ("last_known", "last_time", "restated_until", "restated_for_cash", "without_basis", "asked_outright"):
        np.maximum.at(sums[column], instruments, rows[column].astype(np.int64))
    for column in ("basis", "zone", "calendar", "currency"):
        given = rows[column].nonzero()[0]
        given = given[lasts(instruments[given])]
        sums[column][instruments[given]] = rows[column][given]


_REFUSED, _NO_BARS = 1, 2
_OF_EACH = (
    *("id", "outcome", "first_known", "last_known", "fingerprint", "asked_outright", "own_basis", "basis_date"),
    *("fields", "basis", "zone", "calendar", "currency"),
)


def _numbers(each: Delivery) -> tuple[int, ...]:
    row = each.row
    outcome = _REFUSED if row.outcome == "refused" else _NO_BARS if row.kind == "bars" and not row.rows else 0
    texts = map(labels.code, (row.fields, each.basis, row.clock_zone, each.calendar, each.currency))
    said = each.file is None, each.own_basis, each.basis_date or DAWN
    return row.id, outcome, *each.known_range, each.fingerprint, *said, *texts


def _with_periods(periods: tuple[Array, Array], live: list[Delivery], identity: Identity) -> tuple[Array, Array]:
    """Each instrument's unbroken runs of days that files of bars cover, as the keys of their first and last."""
    files = [each.file for each in live if each.file is not None]
    if not files:
        return periods
    owners, first, last, which = all_covered(files, identity)
    # A file that nobody dated is taken to be as of its last bar, unless a later split is known.
    last = np.maximum(last, np.array([DAWN if each.dated else each.known_at for each in files])[which])
    starts, ends = np.append(periods[0], day_key(owners, first)), np.append(periods[1], day_key(owners, last + _SLACK))
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    run = (starts > np.append(-1, ends[:-1])).cumsum()
    return starts[firsts(run)], ends[lasts(run)]
