"""What a written date or time means: a bar's label, a day, or a knowledge time."""

from datetime import timedelta

import numpy as np
import pandas as pd
from pit.loaders.cells import Cells, Codes, Ints, Mask
from pit.loaders.dates import microseconds
from pit.loaders.headers import is_in_utc
from pit.loaders.rows import ReadOptions
from pit.loaders.stamps import Stamps, read_stamps

from pit import times
from pit.times import DAY, NO_TIME

_FIRST_MIDNIGHT = 11 * times.HOUR  # in UTC, at any exchange: New Zealand's, in summer


def bar_starts(cells: Cells, options: ReadOptions) -> tuple[Ints, bool]:
    """Intraday times in UTC, and whether any was written without a zone."""
    stamps = _required_stamps(cells, options)
    zoneless = len(stamps.clock) > 0 and (stamps.utc is None or bool((stamps.utc == NO_TIME).any()))
    return _instants(cells, stamps, np.ones(len(stamps.clock), bool), options.zone, later=False), zoneless


def trading_dates(cells: Cells, options: ReadOptions, once_a_day: Codes | None = None) -> Ints:
    """Midnight keeps its date. Another time is dated at the exchange, or else by the clock that it was written in.

    `once_a_day` is each row's symbol, if a symbol can have only one time on a day.
    """
    stamps = _required_stamps(cells, options)
    timed = _has_time_of_day(stamps.clock)
    if not timed.any():
        return stamps.clock
    instants = _instants(cells, stamps, timed, options.zone, later=True)
    in_utc = timed & (instants == stamps.clock)  # which says nothing of where the exchange is
    zone = options.exchange_zone or options.zone
    dates = np.where(
        timed if options.exchange_zone else in_utc, _dates_in(instants, zone), _dates_in(stamps.clock, None)
    )
    if once_a_day is not None:
        # Midnight is one time of day, in whichever offset it was written.
        refuse_intraday(cells, once_a_day, dates, np.where(timed, instants, NO_TIME))
    if zone is None:
        cells.refuse(
            in_utc & (stamps.clock - dates >= _FIRST_MIDNIGHT),
            "is already the next day at some exchanges, so its trading date is not known. "
            "Give calendar=, such as 'XNYS', or zone=, such as 'Asia/Tokyo' or 'UTC'.",
        )
    return dates


def days(cells: Cells, options: ReadOptions, required: bool = True) -> Ints:
    """The date as it was written; but a time with a zone is dated at the exchange, if that is known."""
    stamps = _required_stamps(cells, options) if required else read_stamps(cells, options)
    written = _dates_in(stamps.clock, None)
    if stamps.utc is None or options.exchange_zone is None:
        return written
    moved = _has_time_of_day(stamps.clock) & (stamps.utc != NO_TIME)
    return np.where(moved, _dates_in(stamps.utc, options.exchange_zone), written)


def known_times(cells: Cells, options: ReadOptions) -> Ints:
    """`times.past` for a column: a bare date is the last instant of that day, and today is now."""
    stamps = read_stamps(cells, options)
    timed = _has_time_of_day(stamps.clock)
    if stamps.utc is not None:
        timed |= stamps.utc != NO_TIME
    now = times.now()
    day_ends = np.where(stamps.clock == times.day_of(now), now, stamps.clock + (DAY - 1))
    known = np.where(timed, _instants(cells, stamps, timed, options.zone, later=True), day_ends)
    known[stamps.clock == NO_TIME] = NO_TIME
    cells.refuse(known > now, "is in the future. Give the time of publication or of receipt.")
    return known


def _required_stamps(cells: Cells, options: ReadOptions) -> Stamps:
    stamps = read_stamps(cells, options)
    cells.refuse(stamps.clock == NO_TIME, "is empty, and this row needs a date. Fill it in or remove the row.")
    return Stamps(stamps.clock, stamps.clock) if stamps.utc is None and is_in_utc(cells.header) else stamps


def _has_time_of_day(clock: Ints) -> Mask:
    return np.asarray((clock // DAY * DAY != clock) & (clock != NO_TIME))  # NumPy divides faster than it takes %


def _dates_in(moments: Ints, zone: str | None) -> Ints:
    if zone is not None:
        moments = times.to_clock(moments, zone)
    return np.where(moments == NO_TIME, NO_TIME, moments // DAY * DAY)


def _instants(cells: Cells, stamps: Stamps, wanted: Mask, zone: str | None, later: bool) -> Ints:
    """UTC for the wanted rows. Where clocks change, `later` takes the reading that cannot leak; else it is refused."""
    utc = np.full(len(wanted), NO_TIME) if stamps.utc is None else stamps.utc
    zoneless = wanted & (utc == NO_TIME)
    if zone is None or not zoneless.any():
        cells.refuse(
            zoneless,
            "has no time zone, and a time is never guessed. Add one, as in 2020-08-28T20:00Z, "
            "or give zone=, such as 'America/New_York'.",
        )
        return utc
    clock = pd.DatetimeIndex(stamps.clock[zoneless].view("M8[us]"))
    local = clock.tz_localize(times.zone_named(zone), ambiguous="NaT", nonexistent="NaT")
    utc = utc.copy()
    utc[zoneless] = microseconds(local.tz_convert(None))
    unsettled = zoneless & (utc == NO_TIME)
    if not later:
        cells.refuse(unsettled, f"is skipped or repeated when the clocks change in {zone}. Write it with its offset.")
    for summer in (True, False):
        flags = np.full(np.count_nonzero(unsettled), summer)
        local = clock[unsettled[zoneless]].tz_localize(local.tz, ambiguous=flags, nonexistent=timedelta(hours=1))
        utc[unsettled] = np.maximum(utc[unsettled], microseconds(local.tz_convert(None)))
    return utc


def refuse_intraday(cells: Cells, symbols: Codes, dates: Ints, instants: Ints) -> None:
    day_numbers = (dates - dates.min()) // DAY
    keys = symbols * (day_numbers.max() + 1) + day_numbers
    order = np.argsort(keys, kind="stable")
    keys, instants = keys[order], instants[order]
    second = np.zeros(len(keys), bool)
    second[order[1:]] = (keys[1:] == keys[:-1]) & (instants[1:] != instants[:-1])
    cells.refuse(
        second, "is a second time on one day for one symbol, so these are not daily bars. Give interval=, such as '1h'."
    )
