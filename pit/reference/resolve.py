"""When each assertion is the answer. Bars, actions, members and instruments all resolve here."""

from collections.abc import Iterable

import numpy as np

from pit.arrays import NO_INTS, Array, Each, find, firsts, lasts, ranges
from pit.times import DAY, FOREVER

HISTORY_AFTER = 7 * DAY
NEVER_ASSUMED = FOREVER  # as a lag
_DAY_BITS = 23


def in_order(key: Array, known: Array, delivery: Array) -> Array:
    """The rows by key, then by when they were known. Of those known together, the last delivered stands alone.

    A delivery's rows must come in their own order.
    """
    order = np.argsort(key, kind="stable")
    if firsts(key[order]).all():
        return order
    order = np.lexsort((delivery, known, key))
    kept: Array = order[lasts(key[order], known[order])]
    return kept


def visible_from(first: Array, known: Array, happened: Array, lag: Array, series_start: Array | int) -> Array:
    """The cut-off from which each row is served, until its key's next row is.

    `first` marks each key's earliest row, and `series_start` is when its series was first delivered.
    """
    history = first & ((known <= series_start) | (known > happened + HISTORY_AFTER))
    return np.where(history, np.minimum(known, happened + lag), known)


def visible_until(key: Array, since: Array) -> Array:
    """For rows in order, the cut-off from which each key's next row is served."""
    return np.where(lasts(key), FOREVER, np.roll(since, -1))


def withdrawals(
    place: Array, key: Array, delivery: Array, complete: Iterable[tuple[Each, Array, Array]]
) -> tuple[Array, Array]:
    """What complete deliveries withdraw: a row that has each such key, and the delivery that lacks it.

    `complete` has each one's id and the first and last places that it covers. Keys must sort as their places do.
    """
    keys, examples = np.unique(key, return_index=True)
    places = place[examples]
    bounds = [(NO_INTS,) * 3, *(np.broadcast_arrays(*each) for each in complete)]
    numbers, first, last = (np.concatenate(each) for each in zip(*bounds, strict=True))
    start = places.searchsorted(first)
    counts = np.maximum(places.searchsorted(last, "right") - start, 0)
    covered, by = ranges(start, counts), numbers.repeat(counts)
    lacking = find(np.sort(delivery * len(keys) + keys.searchsorted(key)), by * len(keys) + covered) < 0
    return examples[covered[lacking]], by[lacking]


def day_key(owner: Array | int, day: Array | int) -> Array:
    """One number that sorts by owner, then by day."""
    middle = 1 << (_DAY_BITS - 1)
    key: Array = (np.left_shift(owner, _DAY_BITS) + middle) + np.minimum(np.maximum(day // DAY, -middle), middle - 1)
    return key


def key_owner(key: Array) -> Array:
    return key >> _DAY_BITS


def counterparts(key: Array, known: Array, delivery: Array, own: Array) -> tuple[Array, Array]:
    """The rows that a mask marks, and what each is held against: of its key's rows that had been delivered by then,
    the one known just before it, else one known after it, else -1.

    A row is left out if its delivery has a later one for the same key and time. Those must come in their own order.
    """
    order = np.lexsort((delivery, known, key))
    order = order[lasts(key[order], known[order], delivery[order])]
    key, delivery, at = key[order], delivery[order], own[order].nonzero()[0]
    found = np.full(len(at), -1)
    for step, may_be_own in ((-1, 1), (1, 0)):
        seeking = (found < 0).nonzero()[0]
        other = at[seeking] + step
        while len(seeking):
            inside = (other >= 0) & (other < len(key)) & (key.take(other, mode="clip") == key[at[seeking]])
            seeking, other = seeking[inside], other[inside]
            earlier = delivery[other] < delivery[at[seeking]] + may_be_own
            found[seeking[earlier]] = order[other[earlier]]
            seeking, other = seeking[~earlier], other[~earlier] + step
    return order[at], found
