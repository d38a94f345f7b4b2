"""A fetch has no state but its deliveries: a reply's name says what it answers for, and a refusal's reason what
followed. So progress is committed with the data, and voiding a delivery makes the next fetch ask again.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pit import times
from pit.loaders.vendors.replies import Refusal, Window

_TIME = r"(\d{4}-\d\d-\d\dT[\d:.]+Z)"
_LABEL = re.compile(rf".+ {_TIME}\.\.{_TIME} since {_TIME}( part)?( gap)?\.json")
_STOPPED = "The run stopped here."
_NOT_BEFORE = re.compile(rf"{_STOPPED} Ask again after {_TIME}\.$")
_FOR_GOOD = ("HTTP 400", "HTTP 404")


class Label(NamedTuple):
    window: Window
    since: int  # where the history that was wanted begins
    part: bool = False  # more pages belong with it
    gap: bool = False  # it was asked for because the store had a gap there

    def name(self, symbol: str) -> str:
        first, last, since = map(_written, (*self.window, self.since))
        return f"{symbol} {first}..{last} since {since}{' part' * self.part}{' gap' * self.gap}.json"

    @classmethod
    def of(cls, name: str | None) -> "Label | None":
        if found := _LABEL.fullmatch(name or ""):
            with suppress(ValueError):
                first, last, since = map(_moment, found.groups()[:3])
                return cls(Window(first, last), since, bool(found[4]), bool(found[5]))
        return None


def reason_of(refusal: Refusal) -> str:
    if not refusal.stops:
        return str(refusal)
    seconds = times.now() // times.SECOND + int(refusal.wait or 0) + 1
    return f"{refusal} {_STOPPED}" + (f" Ask again after {_written(seconds * times.SECOND)}." if refusal.wait else "")


def stopped_the_run(reason: str) -> bool:
    return _STOPPED in reason


def not_before(reason: str) -> int:
    found = _NOT_BEFORE.search(reason)
    return _moment(found[1]) if found else times.DAWN


def is_for_good(reason: str) -> bool:
    """Whether the vendor does not know the symbol, and did not merely fail."""
    return reason.startswith(_FOR_GOOD) and not stopped_the_run(reason)


def _written(moment: int) -> str:
    """Unlike `times.show`, it writes a day's last instant in full."""
    return times.to_datetime(moment).isoformat().replace("+00:00", "Z")


@lru_cache(maxsize=4096)  # one night's replies share their windows
def _moment(written: str) -> int:
    return times.from_datetime(datetime.fromisoformat(written))
