"""`pit live`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from pit.cli.load import Files, Reading
from pit.cli.options import Format, Output
from pit.cli.session import Session
from pit.cli.text import complain
from pit.reads.options import Source, argument, flag, option

Symbols = Annotated[list[str] | None, argument("SYMBOL", "Default: all that have minute bars.")]
Calendar = Annotated[str | None, option("--calendar", "CODE", "The markets' calendar, such as FX. Default: their own.")]
Now = Annotated[str | None, option("--now", "TIME", "Look back from this time. Default: now.")]
Rows = Annotated[Format | None, option("--format", "FORMAT", "A row for each market: table, csv or json.")]
Length = str | None
_OF_A_BAR = "Of a bar. May be repeated."


def _length(name: str, description: str, default: str) -> Any:
    return option(name, "LENGTH", f"{description} Default: {default}.")


Grace = Annotated[Length, _length("--grace", "How long a bar waits for stragglers.", "2s")]


@dataclass(frozen=True)
class Watching:
    grace: Grace = None
    ahead: Annotated[Length, _length("--ahead", "How far a stamp may be ahead of our clock.", "1min")] = None
    silence: Annotated[Length, _length("--silence", "Reconnect after this long with no tick.", "2min")] = None
    pause: Annotated[Length, _length("--pause", "Before a second try. It doubles.", "1s")] = None
    longest_pause: Annotated[Length, _length("--longest-pause", "Between tries.", "1min")] = None
    write_every: Annotated[Length, _length("--write-every", "At most one commit in this time.", "1min")] = None
    patience: Annotated[Length, _length("--patience", "With a locked store, once stopped.", "10s")] = None
    window: Annotated[Length, _length("--window", "What the readings for health cover.", "5min")] = None
    post_every: Annotated[Length, _length("--post-every", "How often they are posted.", "5s")] = None
    pulse: Annotated[Length, _length("--pulse", "How often queued ticks are dealt with.", "50ms")] = None


@dataclass(frozen=True)
class Finding:
    shortest: Annotated[Length, _length("--shortest", "The shortest gap that counts.", "30min")] = None
    back: Annotated[Length, _length("--back", "How far back to look.", "7d")] = None
    wait: Annotated[Length, _length("--wait", "How long a bar may take to come.", "5min")] = None
    settle: Annotated[Length, _length("--settle", "After which a vendor's silence is final.", "1h")] = None
    weeks: Annotated[int | None, option("--weeks", "COUNT", "That say which minutes are usual. Default: 4.")] = None
    fewest_weeks: Annotated[int | None, option("--fewest-weeks", "COUNT", "With fewer, it is unknown. Default: 2.")] = (
        None
    )
    share: Annotated[float | None, option("--share", "NUMBER", "Of weeks that make a minute usual. Default: 0.5.")] = (
        None
    )


def capture(
    session: Session,
    vendor: Annotated[str, argument("VENDOR", "binance or ig.")],
    symbols: Annotated[list[str], argument("SYMBOL", "Pairs or epics.")],
    *,
    interval: Annotated[list[str] | None, _length("--interval", _OF_A_BAR, "1m and 1h")] = None,
    source: Annotated[str | None, option("--source", "NAME", "Where the bars go. Default: the vendor.")] = None,
    calendar: Calendar = None,
    quotes: Annotated[bool, flag("--quotes", "Binance's best bid and ask too. It needs --source.")] = False,
    url: Annotated[str | None, option("--url", "ADDRESS", "Binance's stream, or IG's base address.")] = None,
    duration: Annotated[Length, _length("--duration", "Stop after this long.", "never")] = None,
    watching: Watching,
    format: Rows = None,
) -> None:
    """Build bars from a vendor's stream, until Ctrl-C or SIGTERM.

    pit live capture binance BTCUSDT ETHUSDT
    pit live capture ig CS.D.EURUSD.MINI.IP --calendar FX
    """
    options: dict[str, Any] = asdict(watching) | ({"interval": interval} if interval else {})
    with session.writing() as store, _events_shown():
        report = store.live.capture(
            vendor, symbols, source=source, calendar=calendar, quotes=quotes, url=url, duration=duration, **options
        )
    _tell(session, report, format)


def replay(
    session: Session,
    files: Files,
    *,
    source: Annotated[str, option("--source", "NAME", "Whose ticks they are.")],
    symbol: Annotated[str | None, option("--symbol", "SYMBOL", "If the file does not say.")] = None,
    interval: Annotated[list[str] | None, _length("--interval", _OF_A_BAR, "1m")] = None,
    zone: Annotated[str | None, option("--zone", "ZONE", "The IANA zone of times that have none.")] = None,
    calendar: Calendar = None,
    basis: Annotated[str | None, option("--basis", "BASIS", "raw (as traded), split or total.")] = None,
    whole: Annotated[bool, flag("--whole", "No file begins or ends in the middle of a bar.")] = False,
    grace: Grace = None,
    reading: Reading,
    dry_run: Annotated[bool, flag("--dry-run", "Count, and store nothing.")] = False,
    format: Rows = None,
) -> None:
    """Build bars from files of ticks.

    pit live replay ticks.csv --source oanda --symbol EURUSD --calendar FX
    """
    with session.writing() as store:
        report = store.live.replay(
            sys.stdin.buffer if files == ["-"] else files,
            source=source,
            symbol=symbol,
            interval=interval or "1m",
            zone=zone,
            calendar=calendar,
            basis=basis,
            whole=whole,
            grace=grace,
            dry_run=dry_run,
            **reading.given(),
        )
    _tell(session, report, format)
    if dry_run and format is None:
        session.report("Dry run: nothing was stored.")


def refetch(
    session: Session,
    symbols: Symbols = None,
    *,
    source: Source = None,
    now: Now = None,
    finding: Finding,
    dry_run: Annotated[bool, flag("--dry-run", "List the gaps, and fetch nothing.")] = False,
    output: Output,
) -> None:
    """Ask vendors again for gaps in minute bars.

    The exit status is 1 if there is an alert.

    pit live refetch
    """
    with session.writing(dry_run) as store:
        result = store.live.refetch(symbols or None, source, now=now, dry_run=dry_run, **asdict(finding))
    _alert(result, output)


def sweep(
    session: Session,
    symbols: Symbols = None,
    *,
    source: Source = None,
    now: Now = None,
    back: Annotated[Length, _length("--back", "How far back to look.", "2d")] = None,
    wait: Annotated[Length, _length("--wait", "How long an hourly bar may take to come.", "15min")] = None,
    minute_only: Annotated[bool, flag("--minute-only", "Allow markets with no hourly bars at all.")] = False,
    fetch: Annotated[bool, flag("--fetch", "First ask the vendors for those hours.")] = False,
    output: Output,
) -> None:
    """List the hours that have minute bars but no hourly bar.

    The exit status is 1 if there is one.

    pit live sweep
    """
    with session.writing(dry_run=not fetch) as store:
        result = store.live.sweep(
            symbols or None, source, now=now, fetch=fetch, back=back, wait=wait, minute_only=minute_only
        )
    _alert(result, output)


COMMANDS = (capture, replay, refetch, sweep)


def _tell(session: Session, report: Any, form: Format | None) -> None:
    if form is None:
        session.report(report.summary)
    else:
        Output(form).write(report.to_arrow())


def _alert(result: Any, output: Output) -> None:
    output.write(result.to_arrow())
    for alert in result.alerts:
        complain(f"Alert: {alert}")
    if result.alerts:
        raise typer.Exit(1)


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(self.format(record))


@contextmanager
def _events_shown() -> Iterator[None]:
    log, handler = logging.getLogger("pit.live"), _Complaints()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
