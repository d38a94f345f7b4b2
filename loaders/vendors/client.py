"""What all vendors' clients share: pacing, retries, and telling an answer from a refusal."""

import os
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from http.client import responses
from typing import ClassVar, NamedTuple, Self
from urllib.parse import quote

from pit.loaders.vendors.replies import Page, Refusal, Reply, Window
from pit.loaders.vendors.secrets import Secrets
from pit.loaders.vendors.settings import Settings
from pit.loaders.vendors.wire import Request, Wire
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from pit import times
from pit.errors import InputError

LONGEST_PAUSE = 300  # seconds. A vendor that wants a longer one is left for another run
_LONGEST_BACKOFF = 60
_TOO_MANY = 429
_SHUT_OUT = (401, 403, 418, 451)
# When each host may next be asked. Clients come and go, and a loop over symbols must not outrun the limit.
_next_turn: dict[str, float] = {}


class Client:
    name: ClassVar[str]
    usual_url: ClassVar[str]
    usual_rate: ClassVar[float]  # requests a second
    message_paths: ClassVar[tuple[str, ...]] = ()  # where its JSON says what went wrong

    def __init__(self, settings: Settings) -> None:
        self.settings, self.secrets = settings, Secrets()
        self.wire = self._connect()

    def _connect(self) -> Wire:
        if self.settings.url is not None:
            return Wire(self.settings.url, "url=", self.settings, self.secrets)
        variable = f"PIT_{self.name.upper()}_URL"
        return Wire(os.environ.get(variable) or self.usual_url, variable, self.settings, self.secrets)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wire.close()

    @classmethod
    def spelled(cls, symbol: str) -> str:
        """As the vendor writes it."""
        return symbol.upper()

    def ask(self, request: Request, weight: int = 1) -> Reply:
        """A reply that is not a refusal. A passing failure is tried again, after a pause that doubles."""
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Refusal) and error.passing),
            stop=stop_after_attempt(self.settings.attempts),
            wait=_pause,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._ask_once, request, weight)

    def _ask_once(self, request: Request, weight: int) -> Reply:
        self._wait_for_turn(weight)
        reply = self.wire.send(request)
        if (refusal := self.judge(reply)) is None:
            return reply
        if (refusal.wait or 0) > LONGEST_PAUSE:
            refusal.passing, refusal.stops = False, True
        raise refusal

    def judge(self, reply: Reply) -> Refusal | None:
        """None for an answer."""
        status = reply.status
        if status != 200:
            passing = status in (408, _TOO_MANY) or status >= 500
            return Refusal(self.reason(reply), reply, passing=passing, stops=status in (_TOO_MANY, *_SHUT_OUT))
        if reply.json is None:
            return Refusal("The reply is not JSON: it is a web page, or was cut short.", reply, passing=True)
        return Refusal(self.reason(reply), reply) if self.message(reply) else None

    def message(self, reply: Reply) -> str:
        return next((str(found) for path in self.message_paths if (found := reply.at(path))), "")

    def reason(self, reply: Reply) -> str:
        said = self.secrets.scrubbed_text(self.message(reply))[:300] or responses.get(reply.status, "no message")
        return f"HTTP {reply.status}: {said.rstrip('. ')}."

    def hold_off(self, seconds: float) -> None:
        """Make the next request wait."""
        _next_turn[self.wire.host] = time.monotonic() + seconds

    def _wait_for_turn(self, weight: int) -> None:
        if (early := _next_turn.get(self.wire.host, 0) - time.monotonic()) > 0:
            self._sleep(early)
        self.hold_off(weight / (self.settings.rate or self.usual_rate))

    def _sleep(self, seconds: float) -> None:
        (self.settings.sleep or time.sleep)(seconds)


class Reach(NamedTuple):
    """What a vendor offers of bars of one length, as lengths of time."""

    back: int  # how far it has any
    usual: int  # how far a first fetch goes, unless it is told
    page: int  # the most that one request covers
    overlap: int  # how much is asked for again, to catch corrections


class BarsClient(Client, ABC):
    intervals: ClassVar[Mapping[str, str]]  # ours, and its own name for each

    @classmethod
    def interval_named(cls, interval: str) -> str:
        if (name := times.interval_name(interval)) not in cls.intervals:
            raise InputError(f"{cls.name} has no bars of {interval!r}. Use one of {', '.join(cls.intervals)}.")
        return name

    @abstractmethod
    def reach(self, length: int) -> Reach: ...

    @abstractmethod
    def bars(self, symbol: str, interval: str, window: Window) -> Iterator[Page]:
        """Oldest first."""


def slices(window: Window, most: int) -> Iterator[Window]:
    return (Window(first, min(first + most, window.last)) for first in range(window.first, window.last, most))


def segment(symbol: str) -> str:
    """As one part of a path, whatever is in it."""
    return quote(symbol, safe="") if symbol.strip(".") else symbol.replace(".", "%2E")


def misshapen(reply: Reply, expected: str) -> Refusal:
    return Refusal(f"The reply is not {expected}. Check the vendor's address.", reply)


def _pause(state: RetryCallState) -> float:
    refusal = state.outcome.exception() if state.outcome else None
    # Jitter keeps jobs that failed together from trying again together.
    backoff = min(2.0 ** min(state.attempt_number - 1, 10), _LONGEST_BACKOFF) * random.uniform(1, 1.25)
    return max(backoff, getattr(refusal, "wait", None) or 0)
