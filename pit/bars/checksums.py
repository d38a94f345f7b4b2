"""The checksum of a series' cells. It is a weighted sum, so that new rows add to it and checking runs at the speed of
memory. It finds damage, not forgery.
"""

import numpy as np

from pit.arrays import Array, mix
from pit.bars import layout

_WEIGHTS = mix(np.arange(1 << 12)) | 1  # odd, so that no change to one cell cancels


def of_rows(cells: Array) -> Array:
    """What each row adds, given column by row."""
    sums: Array = _WEIGHTS[: len(cells)] @ cells
    return sums


def of_all(*parts: Array) -> int:
    """Each part is column by row."""
    return int(of_rows(np.column_stack([part.sum(axis=1) for part in parts])).sum())


class Checker:
    """Remembers how far each spine has been summed, so that a series which grew costs only its new rows."""

    def __init__(self) -> None:
        self._summed: dict[int, tuple[int, Array]] = {}

    def is_intact(self, cells: Array, record: list[int]) -> bool:
        width, offset, count = record[layout.WIDTH], record[layout.OFFSET], record[layout.COUNT]
        spine = cells[offset : offset + width * record[layout.CAPACITY]].reshape(width, record[layout.CAPACITY])
        done, sums = self._summed.get(offset, (0, 0))
        done, sums = (done, sums) if done <= count else (0, 0)
        sums = sums + spine[:, done:count].sum(axis=1)
        self._summed[offset] = count, sums
        start, patches = record[layout.PATCH_OFFSET], record[layout.PATCH_COUNT]
        if patches:
            sums = sums + cells[start : start + width * patches].reshape(patches, width).sum(axis=0)
        return int(of_rows(sums)) == record[layout.SUM]
