"""Adding up a feed's deliveries, for each instrument."""

import numpy as np

from pit.arrays import NO_INTS, Array, Columns, distinct, firsts, grown, lasts
from pit.ledger.summaries import Shape
from pit.reference import labels
from pit.reference.covering import all_covered, in_parts
from pit.reference.datasets import Declared
from pit.reference.deliveries import DeliveryList, FeedName
from pit.reference.feeds import Feed
from pit.reference.identity import Identity
from pit.reference.resolve import day_key
from pit.times import DAWN, DAY, FOREVER, NO_TIME

_SLACK = 7 * DAY  # weekends and holidays, between two files or after the last
_EMPTY = {
    "fingerprint": 0,  # the sum of its deliveries'
    "requests": 0,  # likewise. While the clock is behind, other options for the same bytes give the same fingerprint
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


def gains(deliveries: DeliveryList, identity: Identity, declared: Declared | None) -> Columns:
    """By instrument, what these deliveries of bars add to its hashes, from which time, and known when."""
    names = "fingerprint", "requests", "first_time", "first_known"
    gained = {name: np.full(identity.size, _EMPTY[name]) for name in names}
    for some in in_parts(deliveries.where(deliveries.column("live") & (deliveries.column("rows") > 0)), identity):
        owners, first, _, which = all_covered(some, identity, declared)
        np.minimum.at(gained["first_time"], owners, first)
        known = np.where(some.column("complete"), DAWN, some.column("first_known"))  # it may withdraw any bar
        np.minimum.at(gained["first_known"], owners, known[which])
        which, owners = np.divmod(distinct(which * identity.size + owners), identity.size)
        np.add.at(gained["fingerprint"], owners, some.column("fingerprint")[which])
        np.add.at(gained["requests"], owners, some.column("request")[which])
    return gained


def summed(
    name: FeedName, deliveries: DeliveryList, identity: Identity, declared: Declared | None, earlier: Feed | None
) -> Feed:
    """`earlier` is of its first deliveries, under the same terms, so that a new commit costs only what it adds."""
    if earlier is None:
        earlier = _before_any(name, deliveries[:0])
    size, periods = identity.size, earlier.periods
    sums = {column: grown(earlier[column], size, empty)[:size] for column, empty in _EMPTY.items()}
    field_sets = {fields: grown(known, size, FOREVER)[:size] for fields, known in earlier.field_sets.items()}
    added = deliveries[len(earlier.deliveries) :]
    added = added.where(~added.column("void"))
    for some in in_parts(added, identity):
        _add(sums, field_sets, some, identity, declared)
        if name.kind == "actions":
            periods = _with_periods(periods, some.having("live"), identity)
    if declared is not None:
        for column in ("calendar", "currency"):
            said = declared.codes[column] * (sums["first_known"] < FOREVER)
            sums[column] = np.where(said, said, sums[column])
    complete = earlier.complete.ids
    if more := added.having("complete").having("live"):
        complete = np.append(complete, more.ids)
    return Feed(
        name=name,
        version=identity.version,
        declared=declared,
        deliveries=deliveries,
        complete=deliveries.numbered(complete),
        asked=earlier.asked or bool(added),
        periods=periods,
        by_instrument=sums,
        field_sets=field_sets,
    )


def _before_any(name: FeedName, none: DeliveryList) -> Feed:
    return Feed(name, None, None, none, none, False, (NO_INTS, NO_INTS), dict.fromkeys(_EMPTY, NO_INTS), {})


def _add(
    sums: Columns, field_sets: Columns, added: DeliveryList, identity: Identity, declared: Declared | None
) -> None:
    """A nightly fetch has a delivery for each symbol, so they are taken all at once."""
    instruments, first, last, which = all_covered(added, identity, declared)
    numbers = _numbers(added)
    outcomes = numbers["outcome"][which]
    np.maximum.at(sums["last_reply"], instruments, numbers["id"][which])
    for column, outcome in (("first_refused", _REFUSED), ("first_empty", _NO_BARS)):
        np.minimum.at(
            sums[column], instruments[outcomes == outcome], numbers["first_known"][which[outcomes == outcome]]
        )
    answered = (outcomes == _ANSWERED).nonzero()[0]
    answered = answered[np.argsort((which * identity.size + instruments)[answered], kind="stable")]
    instruments, which = instruments[answered], which[answered]
    np.minimum.at(sums["first_time"], instruments, first[answered])
    np.maximum.at(sums["last_time"], instruments, last[answered])
    once = firsts(instruments, which)
    _add_answers(sums, field_sets, numbers, instruments[once], which[once], declared)


def _add_answers(
    sums: Columns, field_sets: Columns, numbers: Columns, instruments: Array, which: Array, declared: Declared | None
) -> None:
    """`numbers` are by delivery, and `which` of those answered for each of the instruments is in rising order."""
    np.add.at(sums["fingerprint"], instruments, numbers["fingerprint"][which])
    np.add.at(sums["requests"], instruments, numbers["request"][which])
    first_known, fields = numbers["first_known"][which], numbers["fields"][which]
    np.minimum.at(sums["first_known"], instruments, first_known)
    for code in distinct(fields[firsts(fields)]).tolist():
        known = field_sets.setdefault(labels.text(code) or "", np.full(len(sums["first_known"]), FOREVER))
        np.minimum.at(known, instruments[fields == code], first_known[fields == code])
    for column in ("last_known", "asked_outright"):
        np.maximum.at(sums[column], instruments, numbers[column].astype(np.int64)[which])
    basis = numbers["basis"][which]
    if declared is not None:
        basis = declared.basis(instruments, basis, numbers["own_basis"][which] != 0)
    restated = (basis != labels.code("raw")).nonzero()[0]
    until = np.maximum(numbers["last_known"], numbers["basis_date"])
    np.maximum.at(sums["restated_until"], instruments[restated], until[which[restated]])
    sums["restated_for_cash"][instruments[restated[basis[restated] != labels.code("split")]]] = 1
    sums["without_basis"][instruments[basis == 0]] = 1
    for column in ("basis", "zone", "calendar", "currency"):
        if numbers[column].any():
            values = numbers[column][which]
            sums[column][instruments[values != 0]] = values[values != 0]  # of several, NumPy keeps the last


_ANSWERED, _REFUSED, _NO_BARS = range(3)
_AS_SETTLED = ("id", "first_known", "last_known", "fingerprint", "own_basis", "basis", "calendar", "currency")


def _outcome(shape: Shape) -> int:
    if shape.outcome == "refused":
        return _REFUSED
    return _NO_BARS if shape.kind == "bars" and not shape.has_rows else _ANSWERED


def _numbers(added: DeliveryList) -> Columns:
    shapes, which = added.shapes()
    basis_date = added.column("basis_date")
    return {name: added.column(name) for name in _AS_SETTLED} | {
        "outcome": np.array(list(map(_outcome, shapes)))[which],
        "fields": np.array([labels.code(each.fields) for each in shapes], np.int64)[which],
        "request": added.column("request"),
        "zone": added.column("clock_zone"),
        "asked_outright": added.column("part_of") == 0,
        "basis_date": np.where(basis_date == NO_TIME, DAWN, basis_date),
    }


def _with_periods(periods: tuple[Array, Array], live: DeliveryList, identity: Identity) -> tuple[Array, Array]:
    """Each instrument's unbroken runs of days that files of bars cover, as the keys of their first and last."""
    numbers = live.column("part_of")
    if not (files := live.numbered(numbers[numbers > 0])):
        return periods
    owners, first, last, which = all_covered(files, identity)
    # A file that nobody dated is taken to be as of its last bar, unless a later split is known.
    last = np.maximum(last, np.where(files.column("dated"), DAWN, files.column("known_at"))[which])
    starts, ends = np.append(periods[0], day_key(owners, first)), np.append(periods[1], day_key(owners, last + _SLACK))
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    run = (starts > np.append(-1, ends[:-1])).cumsum()
    return starts[firsts(run)], ends[lasts(run)]
