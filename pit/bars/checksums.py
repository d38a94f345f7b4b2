"""The checksum of a series' cells: a sum in which each is weighted by its row and column, so that new rows add to it.

It finds damage, not forgery.
"""

import numpy as np

from pit.arrays import Array, mix
from pit.bars import layout

_PERIOD = 8191  # rows, after which their weights repeat. It is prime, so no page or sector lines up with it
_BY_ROW, _BY_COLUMN = mix(np.arange(_PERIOD)) | 1, mix(-1 - np.arange(1 << 12)) | 1  # odd, so that no change cancels
PATCHES_FROM = _PERIOD // 2  # patches are weighted as rows from this one on


def _folded(cells: Array) -> Array:
    """A product carries only upwards, so changes to two sign bits would cancel."""
    folded: Array = cells >> 32
    folded ^= cells
    return folded


def of_each(cells: Array, rows: Array) -> Array:
    """What each of some rows adds. `cells` is column by row."""
    sums: Array = _BY_COLUMN[: len(cells)] @ _folded(cells) * _BY_ROW[rows % _PERIOD]
    return sums


def of_run(cells: Array, first: int) -> int:
    """What a run of rows adds."""
    sums, done = np.zeros(len(cells), np.int64), 0
    while done < cells.shape[1]:
        weights = _BY_ROW[(first + done) % _PERIOD :][: cells.shape[1] - done]
        sums += np.einsum("ij,j->i", _folded(cells[:, done : done + len(weights)]), weights)
        done += len(weights)
    return int(_BY_COLUMN[: len(cells)] @ sums)


def total(*parts: int) -> int:
    return (sum(parts) + 2**63) % 2**64 - 2**63


class Checker:
    """Remembers how far each spine has been summed, so that a series which grew costs only its new rows."""

    def __init__(self) -> None:
        self._summed: dict[int, tuple[int, int]] = {}

    def is_intact(self, cells: Array, record: list[int]) -> bool:
        width, offset, count = record[layout.WIDTH], record[layout.OFFSET], record[layout.COUNT]
        spine = cells[offset : offset + width * record[layout.CAPACITY]].reshape(width, record[layout.CAPACITY])
        done, before = self._summed.get(offset, (0, 0))
        done, before = (done, before) if done <= count else (0, 0)
        self._summed[offset] = _, found = count, total(before, of_run(spine[:, done:count], done))
        if patches := record[layout.PATCH_COUNT]:
            rows = cells[record[layout.PATCH_OFFSET] :][: width * patches].reshape(patches, width)
            found = total(found, of_run(rows.T, PATCHES_FROM))
        return found == record[layout.SUM]
