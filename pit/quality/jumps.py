"""Sudden changes of level, and which of them a market could not have made.

A real crash differs from a false one in how it traded: the bars' ranges reach across it, or volume surges with it.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from pit.arrays import Array, take
from pit.quality.bars import RECENT
from pit.quality.series import Series
from pit.times import DAY

Cause = Literal["unit", "split", "inversion", "other"]
UNITS = (2, 3, 4, 6)  # powers of ten
_TEN = np.log(10)
_UNIT_SLACK = 0.35
_SPLIT_LIKE = np.log([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])
_LONG_GAP = 30 * DAY
_NEAR = 14 * DAY  # of an ex-date


class Jump(NamedTuple):
    row: int
    move: float
    noise: float  # the typical move around it, or NaN
    traded: bool  # whether the bars' ranges or their volume show that it happened
    cause: Cause
    exact: float  # the move without that day's own return
    ex_date: int = 0


def jumps(series: Series) -> list[Jump]:
    found = [_classified(series, row) for row in np.flatnonzero(series.jumped | (series.shares != 1)).tolist()]
    found = [each for each in found if each.cause != "other" or series.jumped[each.row]]
    for at in range(len(found) - 1):
        one, other = found[at : at + 2]
        # A level that is left by a split's ratio, and regained by it, needs no other evidence.
        exact = one.exact if one.cause == "split" else -other.exact if other.cause == "split" else split_like(one)
        known = "split" in (one.cause, other.cause)
        partners = {one.cause, other.cause} <= {"split", "other"} and one.traded + other.traded <= known
        if partners and exact and _fits(one, exact) and _fits(other, -exact) and (known or _brief(one, other, exact)):
            ex_date = one.ex_date or other.ex_date
            found[at] = one._replace(cause="split", exact=exact, ex_date=ex_date)
            found[at + 1] = other._replace(cause="split", exact=-exact, ex_date=ex_date)
    return found


def _brief(one: Jump, other: Jump, exact: float) -> bool:
    """Two real moves of a half and a double can be years apart. A lone bar is a spike."""
    return 1 < other.row - one.row <= 60 and abs(exact) > np.log(1.9)


def _fits(jump: Jump, exact: float) -> bool:
    """Whether a jump is so much, plus a day's own return; and too large to be that return alone."""
    slack = min(0.35 * abs(exact), 0.25, np.fmax(5 * jump.noise, 0.14 if np.isnan(jump.noise) else 0.08 * abs(exact)))
    return bool(abs(jump.move - exact) < slack and abs(jump.move) > np.fmax(4 * jump.noise, 0.04))


def split_like(jump: Jump) -> float:
    """The usual ratio of a split that fits it, as a move; else 0."""
    exact = float(np.sign(jump.move) * _SPLIT_LIKE[np.abs(_SPLIT_LIKE - abs(jump.move)).argmin()])
    return exact if _fits(jump, exact) else 0


def _classified(series: Series, row: int) -> Jump:
    move, before = float(series.move[row]), series.previous[row]
    jump = Jump(row, move, series.typical_move(row, row), _traded(series, row), "other", 0)
    if np.isnan(move):
        return jump
    for ex_date, exact in _splits(series, row, move):
        on_the_day = series.day[before] < ex_date <= series.day[row]
        if on_the_day and abs(move - exact) < min(0.35 * abs(exact), 0.3) and abs(exact) > 0.4:
            return jump._replace(cause="split", exact=exact, ex_date=ex_date)
        if _fits(jump, exact) and (on_the_day or _misapplied(series, jump, ex_date)):
            return jump._replace(cause="split", exact=exact, ex_date=ex_date)
    power = round(move / _TEN)
    off_unit = abs(move - power * _TEN) if abs(power) in UNITS else np.inf
    off_reciprocal = abs(np.log(np.prod(series.price[[row, before]] / series.scale[[row, before]])))
    if off_reciprocal < min(off_unit, abs(move) / 4, np.fmax(5 * jump.noise, 0.01) + 0.02 * abs(move)) and (
        abs(move) > 3 or (abs(move) > np.fmax(8 * jump.noise, 0.03) and not jump.traded)
    ):
        return jump._replace(cause="inversion")
    return jump._replace(cause="unit", exact=power * _TEN) if off_unit < _UNIT_SLACK else jump


def _splits(series: Series, row: int, move: float) -> Iterator[tuple[int, float]]:
    """The ex-date and the move of each split that could have been misapplied here, the nearest first."""
    splits = take(series.events, series.events["ratio"] != 1)
    for at in np.argsort(np.abs(splits["ex_date"] - series.day[row])):
        if splits["ex_date"][at] > series.day[row] - _NEAR:
            yield int(splits["ex_date"][at]), float(np.sign(move) * abs(np.log(splits["ratio"][at])))


def _misapplied(series: Series, jump: Jump, ex_date: int) -> bool:
    """Away from its ex-date, a move of a split's size may be a real one."""
    row, before = jump.row, series.previous[jump.row]
    if abs(jump.move) < np.fmax(6 * jump.noise, 0.17) or (jump.traded and abs(jump.move) < 1.2):
        return False
    vintages = series.known[row] != series.known[before] and series.known[before] == series.known[max(before - 5, 0)]
    return bool(
        abs(series.day[row] - ex_date) <= _NEAR or vintages or series["volume"][row] >= 0 or abs(jump.move) > 1.2
    )


def _traded(series: Series, row: int) -> bool:
    ends = [series.previous[row], row]
    reach = np.log(series.highest[ends] / series.lowest[ends])
    if series.day[row] - series.day[ends[0]] > _LONG_GAP:
        return True  # anything can have happened
    if reach.max() > 0.5 * abs(series.move[row]) or surge(series, row) > 3:
        return True
    # In a crash that lasts, volume stays high afterwards. But the day is still wilder than those before it.
    earlier = slice(max(row - RECENT, 0), row)
    usual, volume = np.median(np.log(series.highest[earlier] / series.lowest[earlier])), series["volume"]
    return bool(reach[1] > 2.5 * usual > 0 and volume[row] > 2 * np.median(volume[earlier]))


def surge(series: Series, row: int) -> float:
    """A bar's volume over the usual volume before it and after it, whichever is greater; 0 if that is unknown."""
    volume = series["volume"]
    sides = [each[each > 0] for each in (volume[max(row - RECENT, 0) : row], volume[row + 1 :][:RECENT])]
    usual = max((float(np.median(each)) for each in sides if len(each)), default=0)
    return float(volume[row] / usual) if usual and volume[row] > 0 else 0


def offsets(series: Series, cause: Cause) -> Array:
    """How far each bar's level is from the right one, as a log ratio, by the jumps of one cause."""
    found = [each for each in series.kept(jumps) if each.cause == cause]
    steps = np.zeros(len(series))
    if not found:
        return steps
    steps[[each.row for each in found]] = [1 if cause == "inversion" else each.exact for each in found]
    levels = steps.cumsum() % 2 if cause == "inversion" else steps.cumsum()
    _, examples, level = np.unique(levels.round(6), return_index=True, return_inverse=True)
    # The right level is that of most traded bars, and more so if the series starts and ends there.
    weights = np.where(series.untraded, 1e-3, 1.0)
    ex_date = max(each.ex_date for each in found)
    if ex_date and series.day[-1] >= ex_date:
        weights *= series.day >= ex_date  # no split can have been applied to those
    votes = np.bincount(level, weights)
    votes[level[0]] *= 5 if level[0] == level[-1] else 1 + 1e-9
    for peer in series.peers[:1]:
        agrees = np.abs(np.log(series.quoted / series.aligned(peer, peer.quoted))) < 0.02
        votes += 10 * np.bincount(level, agrees)
    apart: Array = levels - levels[examples[votes.argmax()]]
    return np.where(np.abs(apart) < 1e-6, 0, apart)
