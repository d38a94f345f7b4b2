"""Every check, by name."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Literal, NamedTuple, TypeAlias, get_args

from pit.arrays import Array
from pit.errors import InputError, not_found
from pit.quality.bars import RECENT, Bars
from pit.quality.findings import Finding
from pit.quality.scope import NEEDS
from pit.quality.series import Series
from pit.reference.declarations import one_of

Level: TypeAlias = Literal["bar", "series", "futures", "advisory"]
_MOST_REACH = 40
LOOK_BACK = _MOST_REACH + RECENT + 4  # how many old bars are read with a delivery's new ones
Judge: TypeAlias = Callable[[Series], Iterable[Finding] | None]


class Entry(NamedTuple):
    """What a run records of a check, so that its results can be read without it."""

    name: str
    level: str
    version: int
    needs: str
    least: int


@dataclass(frozen=True)
class Check:
    name: str
    level: Level
    judge: Judge
    needs: tuple[str, ...]
    least: int
    suspects: Callable[[Bars], Array] | None
    reach: int
    last_bars: bool
    version: int

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.judge) or "").split())

    @property
    def entry(self) -> Entry:
        return Entry(self.name, self.level, self.version, ", ".join(NEEDS[each] for each in self.needs), self.least)


_CHECKS: dict[str, Check] = {}


def check(
    level: Level,
    *,
    needs: Iterable[str] = (),
    least: int = 1,
    suspects: Callable[[Bars], Array] | None = None,
    reach: int = 0,
    last_bars: bool = False,
    version: int = 1,
) -> Callable[[Judge], Judge]:
    """Register a function that takes a `Series` and yields a `Finding` for each fault. It goes by its own name.

    It is skipped for a dataset that lacks one of its `needs`, and one with fewer than `least` bars is too short.

    `suspects` makes it fast. It marks the bars, of many series at once, that could be at fault, looking back no more
    than 20 bars; a series with none passes unread. After a delivery, a series is judged again only if a suspect is
    among its new bars or the `reach`, up to 40, before them. With `last_bars`, it may be given only a series' latest
    bars. Raise `version` when the rule changes, to make every dataset due.
    """
    one_of(*get_args(Level))(level, "level")
    if not 0 <= reach <= _MOST_REACH or least < 1:
        raise InputError(f"reach={reach!r} or least={least!r} is out of range. Give 0 to {_MOST_REACH}, and 1 or more.")
    wanted = tuple(one_of(*NEEDS)(each, "needs") for each in ([needs] if isinstance(needs, str) else needs))

    def register(judge: Judge) -> Judge:
        name = getattr(judge, "__name__", "")
        if not re.fullmatch(r"\w+", name):
            raise InputError(f"{judge!r} has no name to go by. Write the check with def.")
        if name in _CHECKS and _CHECKS[name].judge.__module__ != judge.__module__:
            raise InputError(f"There is a check called {name!r} already. Rename yours, or unregister({name!r}) first.")
        _CHECKS[name] = Check(name, level, judge, wanted, least, suspects, reach, last_bars, version)
        return judge

    return register


def unregister(name: str) -> None:
    if _CHECKS.pop(name, None) is None:
        raise not_found("check", str(name), _CHECKS, "`pit quality checks` lists them.")


def battery() -> list[Check]:
    _load_plugins()
    return list(_CHECKS.values())


@cache
def _load_plugins() -> None:
    for plugin in entry_points(group="pit.checks"):
        plugin.load()
