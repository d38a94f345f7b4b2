"""Checks that only warn."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.arrays import Array, firsts
from pit.bars.fields import opposite
from pit.bars.recent import unfilled
from pit.errors import some
from pit.quality.bars import RECENT, Bars
from pit.quality.findings import Finding, Fix, runs_of
from pit.quality.registry import check
from pit.quality.series import Series
from pit.reference.doubts import Doubt, doubt_kinds
from pit.times import DAY


def _after_gaps(bars: Bars) -> Array:
    if bars.length < DAY:
        later: Array = bars.time - bars.before(bars.time) > bars.length
    elif bars.calendar.name is None:
        later = bars.time - bars.before(bars.time) > 4 * DAY
    else:
        later = bars.session - bars.before(bars.session) > 1
    return later


@check("advisory", needs=["calendar"], least=2, suspects=_after_gaps)
def calendar_gaps(series: Series) -> Iterator[Finding]:
    """Sessions with no bar; and missing intraday bars, in a series that nearly always has them."""
    calendar, length = series.calendar, series.length
    bounds = max(int(series.day[0]), calendar.first_day), min(int(series.day[-1]), calendar.end_day - DAY)
    missing, what = np.setdiff1d(calendar.sessions(*bounds), series.day), "session"
    if length < DAY and len(calendar.sessions(*bounds)) * (DAY // length) < 100 * len(series):
        slots = calendar.slots(*bounds, length)
        slots = slots[(slots > series.time[0]) & (slots < series.time[-1])]
        if len(empty := unfilled(slots, series.time, length)) <= 0.05 * len(slots):
            missing, what = empty, "bar"
    if len(missing):
        show = times.show if what == "bar" else times.show_day
        detail = f"{len(missing):,} {what}{'s' * (len(missing) > 1)} of {calendar.name} missing: "
        after = np.unique((series.time if what == "bar" else series.day).searchsorted(missing))
        yield Finding(f"{detail}{some(map(show, missing[:4].tolist()))}{', ...' * (len(missing) > 4)}.", after)


@check("advisory", least=60, suspects=_after_gaps, reach=40)
def thin_density(series: Series) -> Iterator[Finding]:
    """Days, or for daily bars months, with under half of the series' usual number of bars."""
    daily = series.length == DAY
    period = series.day.view("M8[us]").astype("M8[M]") if daily else series.day
    first = firsts(period)
    counts = np.diff(np.flatnonzero(np.append(first, True))).astype(float)
    if not daily and series.calendar.name is not None:  # a half day is not thin
        hours = series.calendar.closes(series.day[first], DAY) - series.calendar.opens(series.day[first])
        counts *= np.median(hours) / hours
    usual = np.median(counts)
    if not daily and series.calendar.name is None:  # nor is the hour of a Sunday on which a market opens
        weekday = series.day[first] // DAY % 7
        usual = np.array([np.median(counts[weekday == day]) if day in weekday else 0 for day in range(7)])[weekday]
    thin = counts < 0.5 * usual
    thin[[0, -1]] = False  # these may be partial
    if thin.any():
        rows, unit = np.flatnonzero(thin[first.cumsum() - 1]), "month" if daily else "day"
        detail = f"{thin.sum():,} of its {unit}s have under half the usual {np.median(counts):.0f} bars"
        detail += f", from {series.label(rows[0])}."
        yield Finding(detail, rows)


@check("advisory", last_bars=True)
def overdue(series: Series) -> Iterator[Finding]:
    """No bar a day after the next session closed, plus the source's lag, in a series that has not ended."""
    if series.scope.overdue[series.instrument]:
        yield Finding(f"Its last bar is of {series.label(-1)}, and later ones are overdue.")


@check("advisory", needs=["volume"], least=5, suspects=lambda bars: bars.untraded & bars.before(bars.untraded))
def zero_volume(series: Series) -> Iterator[Finding]:
    """Five or more bars in a row without volume, in a series that has some."""
    runs = [rows for rows in runs_of(series.untraded) if len(rows) >= 5]
    if runs and (series["volume"] > 0).any():
        rows = np.concatenate(runs)
        yield Finding(f"There is no volume {series.where(rows)}; at most {max(map(len, runs)):,} in a row.", rows)


def _volume_spikes(bars: Bars) -> Array:
    volume = bars["volume"]
    usual = bars.trailing(volume)
    spikes: Array = (volume > (20 if bars.length == DAY else 100) * usual) & (usual > 0)
    for row in np.flatnonzero(spikes).tolist():
        earlier = slice(max(row - RECENT, 0), row + 1)
        spikes[row] = not bars.first[earlier][1:].any() and row >= RECENT and (bars.shares[earlier] == 1).all()
        if bars.length < DAY:  # the open of a session dwarfs the thin bars before it
            spikes[row] &= bars.time[row] - bars.time[earlier][0] == RECENT * bars.length and volume[earlier].all()
    return spikes


@check("advisory", needs=["volume"], least=RECENT + 1, suspects=_volume_spikes)
def volume_spike(series: Series) -> Iterator[Finding]:
    """A volume of over 20 times the mean of the 20 bars before, or 100 times if intraday, with no split among them."""
    if len(rows := np.flatnonzero(_volume_spikes(series))):
        yield Finding(f"The volume is far above that of the bars before {series.where(rows)}.", rows)


@check("advisory", needs=["peers"])
def source_disagreement(series: Series) -> Iterator[Finding]:
    """Prices, as traded, that are over 1% from another source's."""
    for peer in series.peers:
        apart = np.log(series.quoted / series.aligned(peer, peer.quoted))
        if any((doubt_kinds(each.detail("doubt", 0)) == Doubt.NO_ACTIONS).any() for each in (series, peer)):
            shared = apart[~np.isnan(apart)]
            apart -= np.median(shared) if len(shared) else 0  # its level is unknown
        if len(rows := np.flatnonzero(np.abs(apart) > 0.01)):
            worst = np.expm1(np.abs(apart[rows]).max())
            detail = f"Prices differ from {peer.scope.source}'s {series.where(rows)}, by up to {worst:.1%}."
            yield Finding(detail, rows, Fix("take", from_source=peer.scope.source))


def _crossed(bars: Bars) -> Array:
    bids = [name for name in bars.price_fields if "bid" in name and not name.endswith(("high", "low"))]
    return bars.among_any([bars[name] > bars[opposite(name)] for name in bids])


@check("advisory", needs=["quotes"], suspects=_crossed)
def crossed_quotes(series: Series) -> Iterator[Finding]:
    """A bid above its ask."""
    if len(rows := np.flatnonzero(_crossed(series))):
        yield Finding(f"The bid is above the ask {series.where(rows)}.", rows)


def _outside_life(bars: Bars) -> Array:
    outside: Array = (bars.day < bars.each(bars.scope.listed)) | (bars.day > bars.each(bars.scope.delisted))
    return outside


@check("advisory", needs=["life"], suspects=_outside_life)
def outside_listing(series: Series) -> Iterator[Finding]:
    """Bars from before the listing or after the delisting. They may be another holder's of the ticker."""
    for rows in runs_of(_outside_life(series)):
        advice = "If the ticker was another's then, use `pit identity separate`."
        yield Finding(f"It was not listed {series.where(rows)}.", rows, Fix("drop"), advice)


@check("advisory", suspects=lambda bars: bars.first)
def missing_declarations(series: Series) -> Iterator[Finding]:
    """No calendar, currency or basis; no stamp for intraday bars, or roll for a continuous future; or no actions."""
    scope, instrument = series.scope, series.instrument
    optional = ("unit", "quote", *(("basis", "roll") if scope.traits["contract"][instrument] else ()))
    lacking = [name for name, who in scope.terms[1].items() if who[instrument] and name not in optional]
    lacking += ["corporate actions"] if scope.stock.uncovered[instrument] and not series.is_future else []
    if lacking:
        advice = "See `pit datasets`, `pit declare` and `pit load actions`."
        yield Finding(f"Nothing says its {', '.join(lacking)}.", advice=advice, reference=True)
