"""What a vendor gives: a reply, a page of a series, or a refusal."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, NamedTuple

from pit.loaders.layout import dig

from pit import times
from pit.errors import PitError

_LONGEST_WAIT = 8 * 86_400  # seconds. No vendor's ban or allowance lasts longer


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes = field(repr=False)  # as it came, but for any secret that it echoed
    received: int
    headers: Mapping[str, str] = field(repr=False)  # by their names in lower case

    @cached_property
    def json(self) -> Any:
        """None if it is not JSON."""
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            return None

    def at(self, path: str) -> Any:
        return dig(self.json, path)

    @property
    def retry_after(self) -> float | None:
        """In seconds. The header has either those or a date."""
        written = self.headers.get("retry-after", "")
        try:
            if written.replace(".", "", 1).isdigit():
                seconds = float(written)
            else:
                seconds = parsedate_to_datetime(written).timestamp() - self.received / times.SECOND
        except (ValueError, OverflowError):
            return None
        return min(max(seconds, 0), _LONGEST_WAIT)


class Window(NamedTuple):
    """From one time up to, but without, another."""

    first: int
    last: int


class Page(NamedTuple):
    reply: Reply
    window: Window  # what it answers for, whether or not it has rows there
    empty: bool = False  # the vendor said that there is nothing, perhaps in the form of an error


class FetchError(PitError):
    """A vendor refused, or could not be reached."""


class Refusal(FetchError):
    """One request's failure. It is `passing` if asking again may help, and `stops` if no other would fare better."""

    def __init__(
        self,
        reason: str,
        reply: Reply | None = None,
        *,
        passing: bool = False,
        stops: bool = False,
        wait: float | None = None,
    ) -> None:
        # The reason quotes the vendor, and is stored and shown as one line.
        super().__init__(" ".join("".join(c if c.isprintable() else " " for c in reason).split()))
        self.reply, self.passing, self.stops = reply, passing, stops
        self.wait = reply.retry_after if wait is None and reply is not None else wait
