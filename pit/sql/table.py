"""A table that is read only when asked, and only as far as asked. SQL and exports both start from these."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from pit import columns
from pit.arrays import NO_INTS, Array
from pit.times import DAWN, FOREVER

ROWS_AT_ONCE = 1 << 18


class Part(NamedTuple):
    """The least that a read must give. It may give more."""

    subjects: Array  # positions among the table's
    columns: Sequence[str]
    first: int = DAWN  # of the column `time`, inclusive
    last: int = FOREVER


@dataclass(frozen=True)
class Table:
    schema: pa.Schema
    read: Callable[[Part], Iterable[pa.Table]]
    subjects: Mapping[str, pa.Array]  # for each column that names a subject, every value that it can have
    span: tuple[int, int] | None = None  # what `time` lies within, if a read can be narrowed by it

    def whole(self) -> Part:
        return Part(np.arange(max(map(len, self.subjects.values()), default=1)), self.schema.names)


Tables: TypeAlias = dict[str, Callable[[], Table]]


def built_by(build: Callable[[Array], Iterable[pa.Table]], **subjects: pa.Array) -> Table:
    """`build` gives the rows of some subjects. Of none, it gives one empty table, which says what the columns are."""

    def read(part: Part) -> Iterator[pa.Table]:
        return (columns.stream(each).read_all() for each in build(part.subjects))

    return Table(next(read(Part(NO_INTS, ()))).schema.remove_metadata(), read, subjects)


def free_names(fields: Sequence[str], taken: Iterable[str]) -> list[str]:
    """A vendor may call a field `id` or `source`. It becomes `id_`."""
    used, names = {name.lower() for name in taken}, []
    for name in fields:
        while name.lower() in used:
            name += "_"
        used.add(name.lower())
        names.append(name)
    return names
