"""NumPy idioms that the resolving and reading code share."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Columns: TypeAlias = dict[str, Array]
Each: TypeAlias = Array | int  # a number for each row, or one for all

NO_INTS: Array = np.empty(0, np.int64)
_PROBES_AT_ONCE = 2048


def ranges(starts: Array, counts: Array) -> Array:
    """The ranges start .. start + count, end to end."""
    ends = counts.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    joined: Array = (starts - ends + counts).repeat(counts) + np.arange(total)
    return joined


def runs(values: Array, width: int) -> Array:
    """A view with a row for every run of this length. Taking rows of it copies runs at the speed of memory."""
    return np.ndarray((len(values) - width + 1, width), values.dtype, values, strides=(values.itemsize,) * 2)


def multiply_down(table: Array) -> None:
    """`cumprod` down the columns, in place. That takes them one by one, so for many a loop is several times faster."""
    if table.shape[1] < 128:
        table.cumprod(axis=0, out=table)
    else:
        for above, row in pairwise(table):
            row *= above


def firsts(*keys: Array) -> Array:
    """Which rows start a run of equal keys."""
    first = np.zeros(len(keys[0]), bool)
    first[:1] = True
    for key in keys:
        first[1:] |= key[1:] != key[:-1]
    return first


def lasts(*keys: Array) -> Array:
    """Which rows end a run of equal keys."""
    first = firsts(*keys)
    return np.concatenate([first[1:], first[:1]])


def first_marked(marks: Array) -> int | None:
    """The first position that a mask marks, as for an error to name."""
    return int(marks.argmax()) if marks.any() else None


def run_starts(first: Array) -> Array:
    """For each row, the last row up to it that is marked as first."""
    return np.maximum.accumulate(np.where(first, np.arange(len(first)), 0))


def least_from_here(values: Array) -> Array:
    return np.ascontiguousarray(np.minimum.accumulate(values[::-1])[::-1])


def equal(one: Array, other: Array) -> Array:
    """Two absent values are equal."""
    same: Array = (one == other) | (np.isnan(one) & np.isnan(other))
    return same


def run_sums(values: Array, starts: Array) -> Array:
    """Of each run. Absent values count for nothing, unless they are all that it has."""
    absent = np.logical_and.reduceat(np.isnan(values), starts)
    return np.where(absent, np.nan, np.add.reduceat(np.nan_to_num(values), starts))


def distinct(values: Array) -> Array:
    """Sorted, and each once. For integers this is several times faster than `np.unique`."""
    ordered = np.sort(values)
    kept: Array = ordered[firsts(ordered)]
    return kept


def find(ordered: Array, wanted: Array) -> Array:
    """The last position of each wanted value, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    at = ordered.searchsorted(wanted, "right") - 1
    return np.where(ordered[at] == wanted, at, -1)


def bisect(counts: Array, holds: Callable[[Array], Array]) -> Array:
    """For each of many ranges from 0 to its count, at how many positions something holds that holds up to some point.

    `holds` is given positions, probe by range. A few ranges get many probes at once, since each round has its cost.
    """
    found, span = np.zeros(len(counts), np.int64), int(counts.max(initial=0)) + 1
    ways = min(max(_PROBES_AT_ONCE // (len(counts) + 1), 2), span)
    steps = np.arange(1, ways)[:, None]
    while span > 1:
        span = -(-span // ways)
        probes = np.minimum(found + steps * span, counts)
        found = np.minimum(found + span * holds(probes - 1).sum(axis=0), counts)
    return found


def places(axis: Array, values: Array, step: int) -> Array:
    """`axis.searchsorted(values)`, by table where there are many values and they are whole steps from its start."""
    if len(axis) and (axis[-1] - axis[0]) // step < len(values) // 4:
        steps = (values - axis[0]) // step
        if (steps * step + axis[0] == values).all():
            table: Array = axis.searchsorted(np.arange(axis[0], axis[-1] + step + 1, step))
            return np.asarray(table.take(steps, mode="clip"))
    return axis.searchsorted(values)


def take(columns: Mapping[str, Array], rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def pick(each: Each, rows: Any) -> Any:
    return each[rows] if isinstance(each, np.ndarray) else each


def join(parts: Sequence[Mapping[str, Array]]) -> Columns:
    if len(parts) == 1:
        return dict(parts[0])
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def split_by_weight(items: Array, weights: Array, most: int) -> list[Array]:
    """Runs of items, each of which weighs about `most`."""
    return np.split(items, np.flatnonzero(firsts((weights.cumsum() - weights) // most))[1:])


def where(columns: Columns, wanted: Array) -> Columns:
    """The rows that a mask marks; no copy if that is all of them."""
    return columns if wanted.all() else take(columns, wanted.nonzero()[0])


def grown(values: Array, size: int, fill: int) -> Array:
    """A copy with at least this size."""
    return np.concatenate([values, np.full(max(0, size - len(values)), fill, values.dtype)])


def mix(*columns: Array | int) -> Array:
    """A 64-bit hash of each row. Sums of them identify sets; they are no defence against forgery."""
    mixed: Any = np.uint64(0x9E3779B97F4A7C15)
    for column in columns:
        mixed = (mixed ^ np.atleast_1d(column).view(np.uint64)) * np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(0x94D049BB133111EB)
        mixed ^= mixed >> np.uint64(32)
    hashes: Array = mixed.view(np.int64)
    return hashes


def matches(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Every position of each wanted value, and for each of those, which of the wanted it is."""
    start = ordered.searchsorted(wanted)
    counts = ordered.searchsorted(wanted, "right") - start
    return ranges(start, counts), np.arange(len(wanted)).repeat(counts)


def group_numbers(*keys: Array) -> Array:
    """One number for each row, which sorts as its keys do."""
    keys = tuple(key for key in keys if (key != key[:1]).any()) or keys[:1]
    if len(keys) == 1:
        return keys[0]
    order, numbers = np.lexsort(keys[::-1]), np.empty(len(keys[0]), np.int64)
    numbers[order] = firsts(*(key[order] for key in keys)).cumsum()
    return numbers


class Growing:
    """Columns that are added to in place, so that those who hold their first rows share them."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self.size = columns, len(next(iter(columns.values())))

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self.size]

    def first(self, count: int) -> Columns:
        return take(self._columns, slice(count))

    def put(self, start: int, rows: Columns) -> None:
        """Rows from a position on. Any that are there already are the same, and are left alone."""
        size, end = self.size, start + len(next(iter(rows.values())))
        if end <= size:
            return
        if end > len(next(iter(self._columns.values()))):
            larger = {name: np.empty(end + end // 2 + 64, values.dtype) for name, values in self._columns.items()}
            for name, values in larger.items():
                values[:size] = self._columns[name][:size]
            self._columns = larger
        for name, values in self._columns.items():
            values[size:end] = rows[name][size - start :]
        self.size = end
