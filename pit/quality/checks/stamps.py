"""Checks of when bars are said to be."""

from collections.abc import Iterator
from math import gcd

import numpy as np

from pit.arrays import Array, distinct, firsts, lasts
from pit.bars import layout, timeline
from pit.bars.cleaning import displaced
from pit.bars.context import Context
from pit.quality.bars import Bars
from pit.quality.findings import Finding, Fix, few_runs
from pit.quality.operating import Target
from pit.quality.registry import check
from pit.quality.series import Series
from pit.times import DAY, HOUR, MINUTE, NO_TIME


def _has_duplicates(bars: Bars) -> Array:
    shifted = [_shifts(bars.scope.stock, each) for each in bars.instruments.tolist()]
    return np.repeat((bars.window.entries.records[layout.DUPLICATED] != 0) | shifted, np.diff(bars.starts))


def _shifts(stock: Context, instrument: int) -> bool:
    log = stock.operations
    return (
        log is not None
        and bool(log.fingerprints[instrument])
        and any(row.type == "shift" for row in log.rows(instrument))
    )


@check("bar", suspects=_has_duplicates)
def duplicate_stamps(series: Series) -> Iterator[Finding]:
    """A delivery that has one bar twice. Its last row is served, until a later delivery replaces it. Or a
    bar that cleaning has shifted onto another."""
    stock = series.scope.stock
    if _shifts(stock, series.instrument):
        shared = np.flatnonzero(np.isin(series.time, displaced(Target(stock, series.instrument, "").clean_rows())))
        if len(shared):
            yield Finding(
                f"Cleaning has shifted a bar onto another {series.where(shared)}, so it is not served.",
                shared,
                advice="See it with `pit clean quarantine`. Shift or drop the other, or undo the shift.",
            )
    again = timeline.duplicated(timeline.stored_rows(stock, series.instrument, ()), stock)
    at = series.time.searchsorted(again["time"]).clip(max=len(series) - 1)
    standing = (series.time[at] == again["time"]) & (series.known[at] == again["known"])
    for number in distinct(again["delivery"][standing]).tolist():
        own = standing & (again["delivery"] == number)
        yield Finding(
            f"More than one row {series.where(distinct(at[own]))} in {stock.knowledge.deliveries[number]}, as at line "
            f"{again['line'][own][0]}. The last is served.",
            distinct(at[own]),
            advice="See them with `pit trace`. If the last is right, dismiss this; if not, load the right one.",
        )


def _on_closed_days(bars: Bars) -> Array:
    calendar = bars.calendar
    closed = np.concatenate([[False], calendar.per_day["open"] == NO_TIME, [False]])
    found: Array = closed.take((bars.day - calendar.first_day) // DAY + 1, mode="clip")
    if bars.length < DAY and found.any():
        # A bar that overlaps a session is its bar, though it starts the evening before or ends after midnight.
        at = np.flatnonzero(found)
        opens, closes = calendar.hours(bars.day[at] + DAY)["open"], calendar.hours(bars.day[at] - DAY)["close"]
        found[at] = ~((opens != NO_TIME) & (bars.time[at] + bars.length > opens)) & ~(bars.time[at] < closes)
    return found


@check("bar", needs=["calendar"], suspects=_on_closed_days)
def closed_day(series: Series) -> Iterator[Finding]:
    """A bar on a day when its exchange was closed. Beyond the calendar's bounds no day is."""
    closed, name = _on_closed_days(series), series.calendar.name
    traded = closed & ~series.untraded & (series.move != 0)
    if len(distinct(series.day[traded])) > max(3, 0.01 * len(distinct(series.day))):
        rows = np.flatnonzero(closed)
        yield Finding(
            f"{name} was closed {series.where(rows)}: so many that the calendar, or the zone, is probably wrong.",
            rows,
            advice=f"Declare the right one: `pit declare --source NAME --symbol {series.symbol} --calendar CODE`.",
            reference=True,
        )
        return
    for rows in few_runs(closed):
        yield Finding(f"{name} was closed {series.where(rows)}.", rows, Fix("drop"))


def _out_of_step(bars: Bars) -> Array:
    stepped: Array = bars.first | ((bars.time - bars.before(bars.time)) % bars.length != 0)
    return stepped


@check("bar", needs=["intraday"], suspects=_out_of_step)
def off_grid(series: Series) -> Iterator[Finding]:
    """A stamp that is not a whole number of intervals from the hour, the open or the end of the break."""
    step = gcd(series.length, HOUR)  # summer time moves a longer bar by an hour
    phase = series.time % step
    fits = phase == 0
    if series.calendar.name is None:
        phases, counts = np.unique(phase, return_counts=True)
        fits |= np.isin(phase, phases[(counts >= max(2, 0.25 * len(series))) & (phases % MINUTE == 0)])
    else:
        hours = series.calendar.hours(series.day)
        for start in (hours["open"], hours["break_end"], hours["close"]):
            fits |= (start != NO_TIME) & (phase == start % step)
        fits |= (hours["open"] == NO_TIME) & np.isin(phase, phase[fits])
    if step < series.length and series.calendar.name is None:
        fits &= _on_usual_hours(series)
    for rows in few_runs(~fits):
        yield Finding(
            f"The stamp is off the grid of {series.scope.interval} bars {series.where(rows)}.",
            rows,
            _snapped(series, rows, fits),
        )


def _on_usual_hours(series: Series) -> Array:
    _, phase, counts = np.unique(series.time % gcd(series.length, DAY), return_inverse=True, return_counts=True)
    usual: Array = counts[phase] >= 0.02 * len(series)
    return usual


def _snapped(series: Series, rows: Array, fits: Array) -> Fix:
    """To the nearest stamps on the grid, if they are free."""
    on_grid = series.time[fits]
    anchor = on_grid[np.abs(on_grid - series.time[rows[0]]).argmin()] if len(on_grid) else 0
    shifts = distinct((anchor - series.time[rows] + series.length // 2) % series.length - series.length // 2)
    free = len(shifts) == 1 and shifts[0] and not np.isin(series.time[rows] + shifts[0], series.time).any()
    return Fix("shift", shift=int(shifts[0])) if free else Fix("drop")


def _outside_hours(bars: Bars) -> Array:
    outside = bars.each(bars.scope.traits["peers"])
    if bars.calendar.name is not None:
        outside |= (bars.time < bars.calendar.opens(bars.day)) | (bars.time >= bars.calendar.closes(bars.day, DAY))
    return outside


@check("series", needs=["intraday"], least=3, suspects=_outside_hours, reach=20)
def shifted_stamps(series: Series) -> Iterator[Finding]:
    """Days whose first and last bars, or whose busy hours, are an hour from where the session or the series' other
    days have them; or prices that are another source's of an hour before or after."""
    shifts = np.zeros(len(series), np.int64)
    if series.calendar.name is not None:
        by_ends = _by_sessions(series)
        shifts = np.where(by_ends, by_ends, _by_volume(series))
    shifts = shifts if shifts.any() else _by_peers(series)
    for shift in distinct(shifts[shifts != 0]).tolist():
        for rows in few_runs(shifts == shift):
            advice, whole = None, len(rows) == len(series)
            if whole:
                term = "--stamp end" if shift == series.length else "--zone ZONE"
                advice = (
                    f"If all its bars come so, say it: `pit declare --source NAME --symbol {series.symbol} {term}`."
                )
            detail = (
                f"The stamps are {abs(shift) / 60e6:g} minutes {'late' if shift > 0 else 'early'} {series.where(rows)}."
            )
            yield Finding(detail, rows, Fix("shift", shift=-shift), advice, reference=whole, evidence=rows[:1])


def _by_sessions(series: Series) -> Array:
    first, length = firsts(series.day), series.length
    hours = series.calendar.hours(series.day[first])
    known = hours["open"] != NO_TIME
    # In whole bars, so that one which straddles the open or the close is on time.
    early = -((hours["open"] - series.time[first]) // length) * length * known
    late = (series.time[lasts(series.day)] + length - hours["close"]) // length * length * known
    pairs, counts = np.unique(np.column_stack([early, late])[known], axis=0, return_counts=True)
    if not len(pairs):
        return np.zeros(len(series), np.int64)
    usual, shifts = pairs[counts.argmax()], np.zeros(len(early), np.int64)
    if counts.max() >= 0.5 * counts.sum() and usual[0] != usual[1]:  # it has hours of its own, such as extended ones
        for shift in (HOUR, -HOUR):
            shifts[known & (early == usual[0] + shift) & (late == usual[1] + shift)] = shift
    else:
        moved = (early == late) & (early % HOUR == 0)
        if usual[0] == usual[1] == length:  # stamped at their ends
            moved |= (early == length) & (late == length)
        shifts[moved] = early[moved]
    by_row: Array = shifts[first.cumsum() - 1]
    return by_row


def _by_volume(series: Series) -> Array:
    """With extended hours, the session shows in the volume: its first hour is busy, and the hour after it is not."""
    day, hours = firsts(series.day).cumsum() - 1, series.calendar.hours(series.day)
    usable = (hours["open"] != NO_TIME) & (hours["close"] - hours["open"] < 12 * HOUR) & (series["volume"] > 0)

    def volume(edge: str, hour: int) -> Array:
        since = series.time - hours[edge] - hour * HOUR
        # An auction prints just after the bell, so an hour's first minutes say nothing.
        return np.bincount(day, np.where(usable & (since >= HOUR // 6) & (since < HOUR), series["volume"], 0))

    late = np.minimum(volume("open", 1), volume("close", 0)) > 3 * np.maximum(volume("open", 0), volume("close", 1))
    early = np.minimum(volume("open", -1), volume("close", -2)) > 3 * np.maximum(
        volume("open", -2), volume("close", -1)
    )
    liquid = np.bincount(day, usable) * series.length >= 5 * HOUR
    shifts: Array = (HOUR * (late.astype(np.int64) - early) * liquid)[day]
    return shifts


def _by_peers(series: Series) -> Array:
    day, shifts = firsts(series.day).cumsum() - 1, np.zeros(len(series), np.int64)
    for peer in series.peers[:1]:
        errors = {}
        for shift in (0, HOUR, -HOUR):
            apart = np.abs(np.log(series.quoted / series.aligned(peer, peer.quoted, -shift)))
            counts = np.bincount(day, apart >= 0)
            errors[shift] = np.where(counts >= 5, np.bincount(day, np.nan_to_num(apart)) / counts, np.nan)
        for shift in (HOUR, -HOUR):
            moved, unsure = errors[shift] * 4 < errors[0], np.isnan(errors[shift] + errors[0])
            moved[1:-1] |= unsure[1:-1] & moved[:-2] & moved[2:]  # a short day between two that are shifted
            shifts[moved[day]] = shift
    return shifts
