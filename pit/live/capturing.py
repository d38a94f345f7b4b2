"""One capture: a connection's ticks go to open bars, finished bars to the outbox, and readings to the board."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pit.board import Board
from pit.errors import some
from pit.ledger.commits import Ledger
from pit.live.keeping import Markets
from pit.live.outbox import Outbox, log
from pit.live.poster import Poster
from pit.live.readings import StreamReading
from pit.live.recent import Recent
from pit.live.report import Captured, Tally
from pit.live.sealing import OpenBars
from pit.live.settings import CaptureSettings
from pit.live.watchdog import Pulses, Watchdog
from pit.loaders.vendors.replies import FetchError, Refusal
from pit.loaders.vendors.stream import Connection, Stream
from pit.reference import labels
from pit.reference.hours import Openings
from pit.reference.knowledge import Knowledge
from pit.times import DAWN, SECOND

_GOODBYE = 2  # seconds, for a connection to close


class Capture:
    def __init__(
        self,
        ledger: Ledger,
        board: Board,
        stream: Stream,
        markets: Markets,
        lengths: dict[str, int],
        calendar: str | None,
        settings: CaptureSettings,
        now: Callable[[], int],
    ) -> None:
        self._stream, self._markets, self._settings, self._now = stream, markets, settings, now
        with ledger.write(f"Capture {markets.source}") as writer:  # a store that cannot be written is refused now
            self._calendars = markets.calendars(writer, next(iter(lengths)), calendar)
            knowledge = Knowledge(writer.snapshot())
            for interval in lengths:
                markets.refuse_end_stamps(knowledge, interval)
            self._hours = Openings([knowledge.calendar(labels.code(name)) for name in self._calendars])
        self._tally = Tally(len(markets.symbols))
        self._bars = OpenBars(lengths, settings, self._tally)
        self._watchdog = Watchdog(self._hours, settings)
        self._pulses = Pulses(len(markets.symbols), self._hours, settings)
        self._recent = Recent(len(markets.symbols), settings.window, now())
        self._outbox = Outbox(
            ledger, markets, {"calendar": calendar, "basis": stream.basis}, settings, self._tally, now
        )
        self._poster = Poster(board)
        self._connection: Connection | None = None
        self._is_subscribed = self._was_open = self._was_stopped = False
        self._attempts = self._unreadable = 0
        self._posted = now()  # not at once: a capture that is still connecting is no fault

    def run(self, is_over: Callable[[], bool], progress: Callable[[Captured], object] | None) -> Captured:
        self._outbox.start()
        self._poster.start()
        try:
            with _signals_noted() as signals:
                while not (signals or is_over() or self._outbox.error):
                    self._step(self._now())
                    if progress is not None:
                        progress(self._report())
                    time.sleep(self._settings.pulse / SECOND)
            self._collect(self._now())
            self._was_stopped = self._outbox.error is None
        finally:
            self._end()
        return self._report()

    def _step(self, now: int) -> None:
        connection = self._connection
        has_ended = connection is not None and not connection.is_alive()  # first, so that its last ticks are taken
        self._collect(now)
        if connection is None:
            if self._watchdog.is_time_to_connect(now):
                self._connect(now)
        elif has_ended:
            self._lose(now, connection.failure or Refusal("The connection ended.", passing=True))
        elif self._watchdog.is_silent(now):
            self._lose(now, Refusal(f"No tick has come for {self._settings.silence / SECOND:g} s.", passing=True))
        elif self._is_subscribed and (dead := self._pulses.give_up(now)):
            names = some(self._markets.symbols[at] for at in dead)
            self._lose(now, Refusal(f"The feed goes on, but {names} fell silent.", passing=True))
        if abs(now - self._posted) >= self._settings.post_every:
            self._posted = now
            self._poster.post(self._readings(now), now)

    def _connect(self, now: int) -> None:
        self._attempts += 1
        self._watchdog.connecting(now)
        self._connection = Connection(self._stream, self._now)
        self._connection.start()

    def _collect(self, now: int) -> None:
        if (connection := self._connection) is None:
            return
        ticks, unreadable = connection.take()
        self._unreadable += unreadable
        if not self._is_subscribed and connection.subscribed is not None:
            self._is_subscribed, self._posted = True, DAWN
            self._pulses.connected(connection.subscribed)
            self._bars.connected(connection.subscribed)
            log.info("Connected to %s.", self._stream.name)
        if len(ticks["market"]):
            reached = self._bars.reached
            priced = self._bars.add(ticks)
            if len(priced["market"]):
                self._recent.add(priced)
                self._pulses.heard(priced)
            if len(priced["market"]) or self._bars.reached > reached:
                self._watchdog.heard(int(ticks["arrived"][-1]))
            self._was_open = self._bars.reached > DAWN and self._hours.any_open(self._bars.reached)
        elif self._was_open and not self._hours.any_open(now):
            self._pass_the_close(now)
        if bars := self._bars.finished(now, self._pulses.doubted(now)):
            self._outbox.waiting.append(bars)

    def _pass_the_close(self, now: int) -> None:
        """No tick follows a session's last bar. It is whole if the feed was still heard just before the close."""
        reached = self._bars.reached
        if self._hours.any_open(reached) and self._hours.any_open(reached + self._settings.silence):
            self._was_open = False
        else:
            self._bars.reach(now, now)

    def _lose(self, now: int, refusal: Refusal) -> None:
        self._disconnect()
        if not refusal.passing:
            raise FetchError(f"The capture of {self._stream.name} stopped. {refusal}")
        self._watchdog.lost(now, refusal.wait)
        log.warning("%s It will be tried again.", refusal)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.closing.set()
        self._connection, self._is_subscribed, self._was_open = None, False, False
        self._bars.disconnected()

    def _end(self) -> None:
        connection, now = self._connection, self._now()
        self._disconnect()
        self._bars.abandon()
        try:
            self._poster.post(self._readings(now), now, is_last=True)
        finally:
            self._outbox.finish()
        for thread in filter(None, (self._poster, connection)):
            thread.join(_GOODBYE)

    @property
    def _reconnects(self) -> int:
        return max(self._attempts - 1, 0)

    def _report(self) -> Captured:
        return self._tally.report(self._markets.source, self._markets.symbols, self._reconnects, self._unreadable)

    def _readings(self, now: int) -> list[StreamReading]:
        shared = {
            "source": self._markets.source,
            "connected": self._is_subscribed,
            "reconnects": self._reconnects,
            "stopped": self._was_stopped,
            "quoted": self._stream.quoted,
            "unwritten_seconds": self._outbox.overdue(now) // SECOND,
        }
        own = self._markets.symbols, self._calendars, self._tally.counts["late"].tolist(), self._recent.by_market(now)
        return [
            StreamReading.model_validate({"symbol": symbol, "calendar": calendar, "late": late, **recent, **shared})
            for symbol, calendar, late, recent in zip(*own, strict=True)
        ]


@contextmanager
def _signals_noted() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM would otherwise strike between two steps of a bar. A program's own handlers are left alone."""
    noted: list[int] = []
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number, handler in usual.items() if is_main and signal.getsignal(number) == handler]
    for number in taken:
        signal.signal(number, lambda number, _: noted.append(number))
    try:
        yield noted
    finally:
        for number in taken:
            signal.signal(number, usual[number])  # type: ignore[arg-type]
