"""Checks of a roll, which are the front contract's; and of a vendor's continuous series against its contracts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pit import times
from pit.arrays import Array, find, take
from pit.quality.chains import Roll
from pit.quality.findings import Finding, Fix, few_runs, runs_of
from pit.quality.registry import check
from pit.quality.series import Series
from pit.reference import history, observations
from pit.reference.observation_query import ObservationsQuery
from pit.times import DAY, FOREVER, WEEK


class _Pair(NamedTuple):
    roll: Roll
    later: Series | None
    spread: Array  # by the front's row: the log of next over front

    def __str__(self) -> str:
        return f"the roll to {self.roll.symbol} on {times.show_day(self.roll.day)}"


def _pairs(series: Series) -> list[_Pair]:
    found = []
    for roll in series.scope.survey.chains.rolls_out_of(series.instrument):
        later = series.of(roll.instrument)
        theirs = np.nan if later is None else series.aligned(later, later.price)
        found.append(_Pair(roll, later, np.log(theirs / series.price)))
    return found


@check("futures", needs=["roll"])
def roll_coverage(series: Series) -> Iterator[Finding]:
    """A roll with no bar of both contracts in the week up to it, or none of the next in the week from it."""
    for pair in series.kept(_pairs):
        day, later = pair.roll.day, pair.later
        theirs = np.empty(0, np.int64) if later is None else later.day
        if day > max(series.day[-1], theirs.max(initial=times.DAWN)):
            continue  # the bars have yet to reach it
        week = series.time[(series.day >= day - WEEK) & (series.day <= day)]
        if later is None or not np.isin(week, later.time).any():
            yield Finding(f"No bar of both contracts covers {pair}.", advice="Load the missing bars.")
        elif not ((theirs >= day) & (theirs < day + WEEK)).any():
            yield Finding(f"{pair.roll.symbol} has no bar in the week after {pair}.", advice="Load the missing bars.")


@check("futures", needs=["next"], least=3)
def contracts_distinct(series: Series) -> Iterator[Finding]:
    """A run of traded bars that are the same in a contract and the next."""
    following = series.scope.survey.chains.following(series.instrument)
    if following is None or (later := series.of(following.instrument)) is None:
        return
    shared = np.flatnonzero((find(later.time, series.time) >= 0) & ~series.untraded & ~np.isnan(series.price))
    same = series.price == series.aligned(later, later.price)
    for name in series.price_fields:
        theirs = series.aligned(later, later[name])
        same &= (series[name] == theirs) | np.isnan(series[name] + theirs)
    ranged = series["high"] > series["low"]
    for run in runs_of(same[shared]):
        rows = shared[run]
        moving = len(np.unique(series.price[rows]))
        if ranged[rows].sum() >= 3 or moving >= 8 or (len(rows) == len(shared) and moving >= 3):
            detail = f"Its prices are those of {following.symbol} {series.where(rows)}: one is a copy of the other."
            yield Finding(detail, rows, advice="Void the wrong delivery, or take the bars from another source.")


def _gap(series: Series, pair: _Pair) -> Array:
    """The row at which a splice measures the spread, if there is one."""
    week = (series.day >= pair.roll.day - WEEK) & (series.day < pair.roll.day)
    return np.flatnonzero(week & ~np.isnan(pair.spread))[-1:]


def _is_outlier(value: float, others: Array, fewest: int) -> bool:
    if len(others) < fewest:
        return False
    low, high = np.quantile(others, [0.05, 0.95])
    return bool(max(low - value, value - high) > max(3 * (high - low), 0.02))


@check("futures", needs=["roll"], least=10)
def roll_spread(series: Series) -> Iterator[Finding]:
    """A spread at the roll that is far outside its own history, or outside that of the root's other rolls."""
    for pair in series.kept(_pairs):
        for row in _gap(series, pair):
            spread, earlier = pair.spread[row], pair.spread[series.day < pair.roll.day - WEEK]
            earlier, what = earlier[~np.isnan(earlier)], "before"
            if not _is_outlier(spread, earlier, 5):
                if abs(spread) <= 0.02:
                    continue
                earlier, what = _other_gaps(series), "at other rolls"
                if not _is_outlier(spread, earlier, 4):
                    continue
            usual = np.expm1(np.median(earlier))
            yield Finding(
                f"The spread at {pair} is {np.expm1(spread):+.2%}. It is usually {usual:+.2%} {what}.",
                np.array([row]),
                advice=f"Check that bar in both contracts: `pit trace {series.symbol} {series.label(row)}`.",
                about=f"{spread:.4f}",
            )


def _other_gaps(series: Series) -> Array:
    """Of the nearest dozen rolls."""
    chain = series.scope.survey.chains.of_root(series.contract.root)
    nearest = sorted(chain, key=lambda each: abs(each.month - series.contract.month))[1:13]
    others = [other for each in nearest if (other := series.of(each.instrument)) is not None]
    return np.array([pair.spread[row] for other in others for pair in _pairs(other) for row in _gap(other, pair)])


def _figures(series: Series, field: str) -> tuple[Array, Array]:
    """Days and their figures: from the bars, else from the observations."""
    if not np.isnan(series[field]).all():
        days, day = np.unique(series.day, return_inverse=True)
        return days, np.bincount(day, series[field])
    viewpoint = series.scope.survey.viewpoint
    if not any(
        feed.name.source == series.scope.source and feed.live for feed in viewpoint.knowledge.feeds("observations")
    ):
        return series.day[:0], np.empty(0)
    query = ObservationsQuery(viewpoint, observations.KIND, viewpoint.by_label(series.instruments), series.scope.source)
    rows = history.standing(query.versions(), viewpoint.cutoff)
    rows = take(rows, rows["field"] == observations.FIELDS.index(field))
    return rows["time"], rows["value"]


@check("futures", needs=["roll"])
def roll_migration(series: Series) -> Iterator[Finding]:
    """A roll into a contract whose volume and open interest do not pass the front's within ten days. If one of them
    does, it warns."""
    for pair in series.kept(_pairs):
        day, behind, compared = pair.roll.day, [], 0
        if pair.later is None or not len(pair.later) or pair.later.day[-1] < day + WEEK:
            continue
        for field in ("volume", "open_interest"):
            (days, own), (their_days, theirs) = _figures(series, field), _figures(pair.later, field)
            near = (their_days >= day - WEEK) & (their_days <= day + 10 * DAY)
            lead = theirs[near] - np.append(own, np.nan)[find(days, their_days[near])]
            if len(lead := lead[~np.isnan(lead)]):
                compared += 1
                behind += [] if (lead > 0).any() else [field.replace("_", " ")]
        if behind:
            detail = f"Around {pair}, its {' and '.join(behind)} never passed this contract's."
            yield Finding(detail, advice="Check the roll's date and its contract.", warning=len(behind) < compared)


@check("futures", needs=["roll"])
def roll_before_notice(series: Series) -> Iterator[Finding]:
    """A contract that is still held on its first notice day. Only the exchange's own date counts."""
    notice = series.contract.date("first_notice", "exchange")
    for pair in series.kept(_pairs):
        if notice is not None and pair.roll.day > notice:
            detail = f"Its first notice, {times.show_day(notice)}, comes before {pair} ({pair.roll.rule})."
            yield Finding(detail, advice="Roll earlier, as with roll='calendar'.", reference=True)


class _Held(NamedTuple):
    symbol: str
    rows: Array  # of the continuous series
    bars: Series | None


def _tenures(series: Series) -> list[_Held]:
    tenures = series.scope.survey.chains.held(*series.scope.roots[series.instrument])
    bounds = series.day.searchsorted([*(each.start for each in tenures), FOREVER])
    return [
        _Held(each.front.symbol, np.arange(start, end), series.of(each.front.instrument))
        for each, start, end in zip(tenures, bounds, bounds[1:], strict=False)
    ]


def _matches(series: Series, contract: Series | None) -> tuple[Array, Array]:
    """Which bars have a contract's price, and which can be compared with it at all."""
    if contract is None:
        return np.zeros(len(series), bool), np.zeros(len(series), bool)
    theirs = [series.aligned(contract, each) for each in (contract.price, contract["close"])]
    same = [np.isclose(own, each, 1e-6, 0) for own in (series.price, series["close"]) for each in theirs]
    return series.among_any(same), ~np.isnan(theirs[0] + series.price)


@check("futures", needs=["continuous"])
def scheduled_contract(series: Series) -> Iterator[Finding]:
    """A bar of a vendor's continuous series that is a neighbouring contract's, and not the one scheduled."""
    tenures = series.kept(_tenures)
    matches = [_matches(series, each.bars) for each in tenures]
    for at, held in enumerate(tenures):
        wrong = np.zeros(len(series), bool)
        wrong[held.rows] = (matches[at][1] & ~matches[at][0])[held.rows]
        for other in (other for other in (at - 1, at + 1, at + 2) if 0 <= other < len(tenures)):
            for rows in few_runs(wrong & matches[other][0]):
                assert held.bars is not None
                detail = f"The prices {series.where(rows)} are those of {tenures[other].symbol}, not {held.symbol}."
                yield Finding(detail, rows, Fix("take", from_source=held.bars.scope.source, from_symbol=held.symbol))
            wrong &= ~matches[other][0]


@check("series", needs=["continuous"], least=10)
def roll_jump(series: Series) -> Iterator[Finding]:
    """A large move of a vendor's continuous series on a roll, which the new contract did not make."""
    for held in series.kept(_tenures)[1:]:
        for row in held.rows[:1]:
            real = 0 if held.bars is None else np.nan_to_num(series.aligned(held.bars, held.bars.move)[row])
            least = np.fmax(5 * series.typical_move(row, row), 0.03)
            if min(abs(series.move[row]), abs(series.move[row] - real)) > least:
                yield Finding(
                    f"The move of {np.expm1(series.move[row]):+.1%} on {series.label(row)} is the roll to "
                    f"{held.symbol}, not a return.",
                    np.array([row]),
                    advice="Read a spliced series instead: `pit continuous`.",
                )
