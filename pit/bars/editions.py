"""One series' revisions, laid out as editions: a full restatement starts one, and scattered corrections patch one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pit.arrays import Array, Columns, firsts, least_from_here, mix, run_starts, take
from pit.bars import checksums, layout
from pit.bars.timeline import AS_TRADED
from pit.reference.resolve import visible_until
from pit.times import DAWN, FOREVER, NO_TIME


class Edition(NamedTuple):
    since: int
    flags: int
    rows: int
    spine: Array  # column by row, with room to grow
    patches: Array  # row by column, in the order in which they apply
    checksum: int


def row_flags(rows: Columns) -> Array:
    flags = np.zeros(len(rows["time"]), np.int64)
    if "scale" in rows:
        flags |= layout.SCALED * ((rows["scale"] != 1) | (rows["split_scale"] != 1))
        flags |= layout.DOUBTFUL * (rows["doubt"] != 0)
    return flags | layout.SEAMED if "level" in rows else flags


def cells_of(rows: Columns, names: Sequence[str], capacity: int | None = None) -> Array:
    """Rows as the index holds them, column by row, but for TIME_SUM or POSITION."""
    count = len(rows["time"])
    cells = np.empty((layout.FIRST_FIELD + len(names), capacity or count), np.int64)
    cells[:, count:] = 0
    cells[layout.TIME, :count], cells[layout.SHOWN, :count] = rows["time"], rows["since"]
    cells[layout.KNOWN, :count] = np.where(rows["present"], rows["known"], NO_TIME)
    for column, name in enumerate(names, layout.FIRST_FIELD):
        cells[column, :count] = (rows[name] if name in rows else np.array([AS_TRADED[name]])).view(np.int64)
    return cells


def editions(series: Columns, field_columns: Sequence[str]) -> Iterator[Edition]:
    first, since = firsts(series["time"]), series["since"]
    if first.all() and series["present"].all() and (since[1:] >= since[:-1]).all():
        yield _edition(series, take(series, slice(0)) | {"position": since[:0]}, DAWN, field_columns)
        return
    until = visible_until(series["time"], since)
    late = since[first] > least_from_here(since[first])
    starts = _starts(np.sort(np.concatenate([since[~first], since[first][late]])), layout.most_patches(len(late)))
    for start, end in zip(starts, [*starts[1:], FOREVER], strict=True):
        yield _patched(take(series, (since < end) & (until > start)), start, field_columns)


def _starts(changes: Array, most: int) -> list[int]:
    starts, used = [DAWN], 0
    while used + most < len(changes):
        starts.append(int(changes[used + most]))
        used = int(changes.searchsorted(starts[-1], "right"))
    return starts


def _patched(rows: Columns, start: int, field_columns: Sequence[str]) -> Edition:
    # Until its first value, a bar is simply not there.
    index = np.arange(len(rows["time"]))
    key_start = run_starts(firsts(rows["time"]))
    rows = take(rows, np.maximum.accumulate(np.where(rows["present"], index, -1)) >= key_start)
    first = firsts(rows["time"])
    rows["position"] = first.cumsum() - 1
    spine = take(rows, first)
    spine["since"] = least_from_here(spine["since"])
    # A bar that arrived after a later one is shown with that one, so a patch hides it until it really came.
    late = first & (rows["since"] > np.maximum(spine["since"], start)[rows["position"]])
    hiding = int(late.sum())
    patches = take(rows, np.concatenate([np.flatnonzero(late), np.flatnonzero(late | ~first)]))
    patches["since"][:hiding], patches["present"][:hiding] = DAWN, False
    for name in field_columns:
        patches[name][:hiding] = np.nan
    return _edition(spine, patches, start, field_columns)


def _edition(spine: Columns, patches: Columns, start: int, field_columns: Sequence[str]) -> Edition:
    flags = 0
    if "scale" in spine:
        flags = int(np.bitwise_or.reduce(row_flags(spine)) | np.bitwise_or.reduce(row_flags(patches)))
    names, count = layout.column_names(field_columns, flags != 0), len(spine["time"])
    spine_cells = cells_of(spine, names, count + count // 16 + 32)
    mix(spine["time"]).cumsum(out=spine_cells[layout.TIME_SUM, :count])
    patch_cells = spine_cells[:, :0]
    if len(patches["time"]):
        patch_cells = cells_of(patches, names)
        patch_cells[layout.POSITION] = patches["position"]
    checksum = checksums.total(
        checksums.of_run(spine_cells[:, :count], 0), checksums.of_run(patch_cells, checksums.PATCHES_FROM)
    )
    return Edition(start, flags, count, spine_cells, np.ascontiguousarray(patch_cells.T), checksum)
