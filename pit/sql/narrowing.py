"""From the filter that DuckDB puts on a scan to the part of a table that can pass it.

No SQL is read here. Arrow says whether a filter could hold of one subject, or of a range of times, as it does to skip
a partition. The filter is still applied to every row that is read.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

from pit.arrays import Array
from pit.results import MOMENT
from pit.sql.table import Part, Table
from pit.times import DAY


def narrowed(table: Table, columns: Sequence[str], condition: ds.Expression | None) -> Part:
    part = table.whole()._replace(columns=columns)
    if condition is None:
        return part
    tested = [name for name in table.schema.names if _depends_on(condition, name, table.schema)]
    at = part.subjects
    for name in (name for name in table.subjects if name in tested):
        field = ds.field(name)
        at = at[_possible(condition, [field == value for value in table.subjects[name].take(at)], table.schema)]
    part = Part(at, list(dict.fromkeys([*columns, *tested])))
    if table.span is None or "time" not in tested:
        return part
    first, last = _days(condition, table.span, table.schema)
    return part._replace(first=first, last=last) if first <= last else part._replace(subjects=at[:0])


def _days(condition: ds.Expression, span: tuple[int, int], schema: pa.Schema) -> tuple[int, int]:
    """The start of the first day that can pass, and the end of the last."""
    days, time = range(span[0] // DAY, span[1] // DAY + 1), ds.field("time")

    def at(moment: int) -> pa.Scalar:
        return pa.scalar(moment, MOMENT).cast(schema.field("time").type)

    def passes(known: ds.Expression) -> bool:
        return len(_possible(condition, [known], schema)) > 0

    first = days.start + bisect_left(days, True, key=lambda day: passes(time <= at((day + 1) * DAY - 1)))
    end = days.start + bisect_left(days, True, key=lambda day: not passes(time >= at(day * DAY)))
    return first * DAY, end * DAY - 1


def _possible(condition: ds.Expression, cases: list[ds.Expression], schema: pa.Schema) -> Array:
    """The positions of the cases that do not rule the condition out. The paths are only numbers: none is opened."""
    paths = list(map(str, range(len(cases))))
    parts = ds.FileSystemDataset.from_paths(paths, schema, ds.IpcFileFormat(), LocalFileSystem(), cases)
    return np.array([int(each.path) for each in parts.get_fragments(condition)], np.int64)


def _depends_on(condition: ds.Expression, name: str, schema: pa.Schema) -> bool:
    try:
        _possible(condition, [], schema.remove(schema.get_field_index(name)))
    except pa.ArrowInvalid:
        return True
    return False
