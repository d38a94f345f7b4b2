"""What all vendors' streams share. A connection reads in its own thread, and only stamps and queues what comes."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pit.loaders.vendors.replies import Refusal

from pit.arrays import Columns
from pit.times import NO_TIME

# The market's position, the vendor's stamp in milliseconds or NaN, the arrival, bid, ask, price and size.
Tick = tuple[int, float, int, float, float, float, float]
BEAT = -1  # in place of a market: the message only shows how far the feed has come
_VALUES = ("bid", "ask", "price", "size")
_LAST_MILLISECOND = 2**52


class Stream(ABC):
    """It has read its address and its keys, and has asked nothing yet."""

    name: ClassVar[str]
    calendar: ClassVar[str | None] = None
    basis: ClassVar[str | None] = None
    quoted = True  # whether its ticks have a bid and an ask
    symbols: list[str]  # as the vendor writes them

    @abstractmethod
    def listen(self, connection: "Connection") -> None:
        """Until the connection is `closing`. Raises a Refusal, which is `passing` if another try may work."""

    @abstractmethod
    def tick(self, arrived: int, message: Any) -> Tick | None:
        """None for a message that is no tick."""

    @abstractmethod
    def close(self) -> None: ...


class Connection(threading.Thread):
    """It is used once: nothing reconnects unseen, so a bar that it spans has all of its ticks."""

    def __init__(self, stream: Stream, now: Callable[[], int]) -> None:
        super().__init__(name=f"pit {stream.name}", daemon=True)
        self._stream, self.now = stream, now
        self.messages: deque[tuple[int, Any]] = deque()  # each after its arrival
        self.subscribed: int | None = None  # from when the vendor is sending every market
        self.failure: Refusal | None = None
        self.closing = threading.Event()

    def run(self) -> None:
        try:
            self._stream.listen(self)
        except Refusal as refusal:
            self.failure = refusal
        except Exception as error:  # its text may quote a token
            self.failure = Refusal(f"The stream failed ({type(error).__name__}).", passing=True)

    def take(self) -> tuple[Columns, int]:
        """The ticks that have come, and how many messages could not be read."""
        ticks, unreadable, read, messages = [], 0, self._stream.tick, self.messages
        for _ in range(len(messages)):
            try:
                if (tick := read(*messages.popleft())) is not None:
                    ticks.append(tick)
            except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
                unreadable += 1
        market, stamp, arrived, *values = np.array(ticks, np.float64).reshape(-1, 3 + len(_VALUES)).T
        microseconds = np.nan_to_num(stamp).clip(0, _LAST_MILLISECOND).astype(np.int64) * 1000
        columns = {"market": market.astype(np.int64), "arrived": arrived.astype(np.int64)}
        columns["stamp"] = np.where(np.isnan(stamp), NO_TIME, microseconds)
        return columns | dict(zip(_VALUES, values, strict=True)), unreadable
