"""`store.live`. Its parts are imported when they are used, so that connecting does not wait for them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any, cast

from pit import loaders, times
from pit.bars.index import Index
from pit.board import Board
from pit.errors import InputError
from pit.fetch.running import Conduct, Run
from pit.fetch.targets import listed
from pit.ledger.commits import Ledger
from pit.load.loader import Loader
from pit.loaders.vendors import stream_of
from pit.reference import declarations, pins
from pit.reference.declarations import flag, text
from pit.reference.viewpoint import Symbols
from pit.times import Clock, When

if TYPE_CHECKING:
    from pit.live.refetching import Refetched
    from pit.live.report import Captured
    from pit.live.series import Shelves
    from pit.live.settings import Length
    from pit.live.sweeping import Swept


class Live:
    """Settings are listed in docs/live.md."""

    def __init__(self, ledger: Ledger, index: Index, board: Board) -> None:
        self._ledger, self._index, self._board = ledger, index, board

    def capture(
        self,
        vendor: str,
        symbols: str | Iterable[str],
        *,
        interval: str | Iterable[str] = ("1m", "1h"),
        source: str | None = None,
        calendar: str | None = None,
        quotes: bool = False,
        url: str | None = None,
        duration: Length | None = None,
        stop: threading.Event | None = None,
        clock: Clock | None = None,
        progress: Callable[[Captured], object] | None = None,
        **settings: Length | None,
    ) -> Captured:
        """Build bars from the stream of "binance" or "ig", until Ctrl-C, SIGTERM, `stop` or the end of `duration`."""
        from pit.live.capturing import Capture
        from pit.live.keeping import Markets
        from pit.live.settings import CaptureSettings, bar_lengths, settings_of

        lengths = bar_lengths(interval)
        chosen = settings_of(CaptureSettings, settings)
        now = times.counting(clock)
        end = times.FOREVER if duration is None else now() + times.duration(duration, "duration")
        if not symbols:
            raise InputError("Say what to capture: give one or more pairs or epics.")
        if self._ledger.writer is not None:
            raise InputError(
                "A capture inside a batch would hold the write lock for as long as it ran. Run it outside."
            )
        with closing(stream_of(vendor, listed(symbols), url, flag(quotes, "quotes"))) as stream:
            markets = Markets(text(vendor if source is None else source, "source"), stream.symbols)
            if stream.quoted and markets.source == "binance":
                raise InputError(
                    "Binance's own bars have no quotes, so the next fetch would take these out of the captured ones. "
                    "With quotes=True (--quotes), give a source of their own, such as source='binance-book'."
                )
            calendar = declarations.checked({"calendar": calendar}).get("calendar", stream.calendar)
            capture = Capture(self._ledger, self._board, stream, markets, lengths, calendar, chosen, now)
            return capture.run(lambda: now() >= end or (stop is not None and stop.is_set()), progress)

    def replay(
        self,
        data: Any,
        *,
        source: str,
        symbol: str | None = None,
        interval: str | Iterable[str] = "1m",
        zone: str | None = None,
        calendar: str | None = None,
        basis: str | None = None,
        whole: bool = False,
        grace: Length | None = None,
        columns: Mapping[str, str] | None = None,
        decimal: str | None = None,
        date_format: str | None = None,
        layout: str | None = None,
        dry_run: bool = False,
    ) -> Captured:
        """Build bars from files or a frame of ticks. They are history, known when they were loaded.

        `whole` says that no file begins or ends in the middle of a bar.
        """
        from pit.live.replaying import Replaying
        from pit.live.settings import CaptureSettings, bar_lengths, settings_of

        source, lengths = text(source, "source"), bar_lengths(interval)
        zone = zone or self._shelves().viewpoint.knowledge.declarations.of("source", source).get("zone")
        terms = {"calendar": calendar, "basis": basis}
        declarations.checked(terms | {"zone": zone})
        symbol = None if symbol is None else text(symbol, "symbol")
        reading = loaders.ReadOptions(
            symbol, zone=zone, columns=dict(columns or {}), decimal=decimal, date_format=date_format, format=layout
        )
        given = {name: value for name, value in terms.items() if value is not None}
        waited = settings_of(CaptureSettings, {"grace": grace}).grace
        replaying = Replaying(self._ledger, source, lengths, reading, waited, flag(whole, "whole"), given)
        return replaying.run(loaders.documents(data), flag(dry_run, "dry_run"))

    def refetch(
        self,
        symbols: Symbols | None = None,
        source: str | None = None,
        *,
        now: When | None = None,
        dry_run: bool = False,
        **settings: Any,
    ) -> Refetched:
        """Ask vendors again for long gaps in minute bars. It also takes a fetch's options, such as `timeout`."""
        from pit.live.refetching import refetch
        from pit.live.settings import GapSettings, settings_of

        conduct, own = _apart(settings, source)
        chosen, moment = settings_of(GapSettings, own), _moment(now)
        if chosen.fewest_weeks > chosen.weeks:
            raise InputError(f"fewest_weeks={chosen.fewest_weeks} is more than weeks={chosen.weeks}. Lower it.")
        run = None if flag(dry_run, "dry_run") else self._run(conduct)
        return refetch(self._shelves, run, symbols, source, moment, chosen)

    def sweep(
        self,
        symbols: Symbols | None = None,
        source: str | None = None,
        *,
        now: When | None = None,
        fetch: bool = False,
        **settings: Any,
    ) -> Swept:
        """Find the hours that have minute bars but no hourly bar. With `fetch`, ask their vendors for them first."""
        from pit.live.mending import mend
        from pit.live.settings import SweepSettings, settings_of
        from pit.live.sweeping import sweep

        conduct, own = _apart(settings, source)
        chosen, moment = settings_of(SweepSettings, own), _moment(now)
        found = sweep(self._shelves(), symbols, source, moment, chosen)
        if not flag(fetch, "fetch") or not found.lacks:
            return found
        failures = mend(self._shelves(), self._run(conduct), found.lacks)
        return sweep(self._shelves(), symbols, source, moment, chosen).after(found, failures)

    def _run(self, conduct: Conduct) -> Run:
        return Run(self._ledger, Loader(self._ledger), {"errors": "ignore", **conduct})

    def _shelves(self) -> Shelves:
        from pit.live.series import Shelves

        return Shelves(pins.at_commit(self._ledger), self._index)


def _apart(settings: dict[str, Any], source: str | None) -> tuple[Conduct, dict[str, Any]]:
    """A fetch's options, and the rest."""
    conduct = {name: value for name, value in settings.items() if name in Conduct.__annotations__}
    if source is None and isinstance(conduct.get("url"), str):
        raise InputError("url= would send every vendor's keys to one address. Give source= too.")
    return cast(Conduct, conduct), {name: value for name, value in settings.items() if name not in conduct}


def _moment(now: When | None) -> int:
    return times.now() if now is None else times.past(now, "now")
