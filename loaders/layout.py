"""A vendor's format, declared over the one table reader."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pit.loaders.grid import Facts, Grid
from pit.loaders.headers import squashed
from pit.loaders.rows import ReadOptions


@dataclass(frozen=True)
class Layout:
    """Recognised by its `headers`, by its `first_row` if it has none, or by its `keys` if it is JSON."""

    name: str
    kinds: tuple[str, ...]  # what it holds: "bars", "actions", "members", "instruments", "rates", ...
    headers: tuple[str, ...] = ()  # all of these are present, in any order, case or spacing
    only_if: Callable[[Grid], bool] | None = None  # a further test, where headers are not enough
    first_row: str | None = None  # a pattern for the first row's cells, joined by "|"
    names: tuple[str, ...] = ()  # headers for such rows
    keys: tuple[str, ...] = ()  # paths such as "chart.result", all present
    records: Callable[[Any], Sequence[Any]] | None = None  # the rows of such a reply; by default, at the first path
    columns: Mapping[str, str] = field(default_factory=dict)  # our name -> its header, where it has that header
    ignored: tuple[str, ...] = ()  # headers that must not be loaded
    facts: Facts = field(default_factory=Facts)
    adapt: Callable[[Grid, ReadOptions], Grid] | None = None  # for what a declaration cannot say

    @cached_property
    def signature(self) -> frozenset[str]:
        return frozenset(map(squashed, self.headers))

    def starts(self, cells: Sequence[str]) -> bool:
        return self.first_row is not None and bool(re.fullmatch(self.first_row, "|".join(cells).rstrip("|")))

    def answers(self, reply: Any) -> bool:
        return bool(self.keys) and all(dig(reply, path) is not None for path in self.keys)


def dig(reply: Any, path: str) -> Any:
    """The value at a path such as "chart.result.0.meta", or None."""
    for step in path.split("."):
        if isinstance(reply, list) and step.isdigit():
            reply = reply[int(step)] if int(step) < len(reply) else None
        else:
            reply = reply.get(step) if isinstance(reply, dict) else None
    return reply
