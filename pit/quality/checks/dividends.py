"""Checks of cash against the prices that it adjusts. No cleaning operation changes an action, so these advise."""

from collections.abc import Iterator

import numpy as np

from pit import times
from pit.arrays import Array, Columns, find, take
from pit.quality.bars import Bars
from pit.quality.findings import Finding
from pit.quality.registry import check
from pit.quality.series import Series
from pit.reference.actions import TYPES
from pit.reference.deliveries import Delivery
from pit.reference.doubts import load_actions
from pit.times import DAY, FOREVER

_REPEAT_WITHIN = 10 * DAY
_LARGE = 0.03  # of the price


def _payments(bars: Bars) -> Columns:
    """Those among the bars. One is `odd` unless it is small, like its neighbours in amount, and a while from them."""
    events = bars.events
    shares = np.log(events["ratio"]).cumsum() - np.log(events["ratio"])
    paid = take(events | {"amount": np.log(events["cash"]) + shares}, events["cash"] != 0)
    unlike = ~(np.abs(np.diff(paid["amount"])) < 0.5) | (np.diff(paid["ex_date"]) <= _REPEAT_WITHIN)
    unlike &= np.diff(paid["owner"]) == 0
    paid["odd"] = odd = ~((paid["paid"] > 0) & (paid["paid"] < _LARGE))
    odd[1:] |= unlike
    odd[:-1] |= unlike
    return take(paid, paid["row"] >= 0)


def _suspects(bars: Bars) -> Array:
    paid, suspects = _payments(bars), np.zeros(len(bars), bool)
    suspects[paid["row"][paid["odd"]]] = True
    return suspects


@check("series", needs=["actions"], least=2, suspects=_suspects, reach=1)
def bad_dividend(series: Series) -> Iterator[Finding]:
    """Cash that is not less than the price; that repeats within days, or counts a capital gain twice; or that is
    100 times, or a split's ratio, from its neighbours, while the price did not fall by it."""
    paid = _payments(series)
    for at in np.flatnonzero(paid["odd"]).tolist():
        if problem := _impossible(series, paid, at) or _repeated(series, paid, at) or _mis_scaled(series, paid, at):
            yield Finding(
                f"The cash of {paid['cash'][at]:g} on {times.show_day(int(paid['ex_date'][at]))} {problem}.",
                paid["row"][[at]],
                advice=f"Load the right value: `{load_actions(series.symbol, series.scope.source)}`.",
                reference=True,
                about=f"{paid['cash'][at]:.5g}",
            )


def _impossible(series: Series, paid: Columns, at: int) -> str | None:
    if np.isnan(paid["cash"][at]):
        return "cannot be put in the prices' terms: its basis is in doubt, or its currency is another"
    if paid["paid"][at] >= 1:
        return f"is not less than the close before it, {paid['cash'][at] / paid['paid'][at]:g}"
    return "is negative" if paid["cash"][at] < 0 else None


def _unexplained(series: Series, row: int, share: float) -> float:
    """By how much the price, at the open or at the close, fell less than a payment of this share of it."""
    falls = np.log(
        np.array([series["open"][row], series.price[row]]) * series.shares[row] / series.price[series.previous[row]]
    )
    return float(np.clip(np.nanmin(falls) - np.log1p(-share), 0, -np.log1p(-share)))


def _repeated(series: Series, paid: Columns, at: int) -> str | None:
    gaps, row, share = np.diff(paid["ex_date"]), paid["row"][at], paid["paid"][at]
    if at and gaps[at - 1] <= _REPEAT_WITHIN and np.isclose(paid["cash"][at], paid["cash"][at - 1], rtol=0.01):
        others = np.delete(gaps, at - 1)
        if (gaps[at - 1] * 3 < gaps.max() and np.mean(gaps <= _REPEAT_WITHIN) <= 0.75) or not len(others):
            return f"repeats that of {times.show_day(int(paid['ex_date'][at - 1]))}"
    if share < _LARGE:
        return None
    book = series.scope.stock.book
    parts = book.cash_versions(book.versions, paid["event"][[at]], FOREVER - 1)[1]
    dividend, gain = (parts["value"][parts["type"] == TYPES.index(name)].sum() for name in ("dividend", "capital_gain"))
    if 0 < gain <= dividend:
        left, without = (_unexplained(series, row, share * part) for part in (1, dividend / (dividend + gain)))
        if left > np.fmax(2 * series.typical_move(row, row), 2 * without):
            return f"counts a capital gain of {gain:g} twice: the price fell by the dividend alone, {dividend:g}"
    return None


def _mis_scaled(series: Series, paid: Columns, at: int) -> str | None:
    row, share = paid["row"][at], float(paid["paid"][at])
    near = [each for each in (at - 1, at + 1, at - 2, at + 2) if 0 <= each < len(paid["row"])]
    ratios = share / paid["paid"][near]
    if share < _LARGE and not (np.abs(np.log(ratios)) > 0.5).any():
        return None
    noise = float(np.fmax(series.typical_move(row, row), 0.005))
    left = _unexplained(series, row, share)
    unfallen = left > 0.6 * -np.log1p(-share)
    splits = series.events["ratio"][(series.events["ratio"] != 1) & (series.events["ex_date"] >= paid["ex_date"][at])]
    for factor in (100, 0.01, 1000, *np.maximum(splits, 1 / splits).tolist()):
        agreeing = int(np.sum(np.abs(np.log(ratios / factor)) < 0.4))
        if factor < 1:  # a token payment is possible, so it takes a close match on both sides
            odd = len(near) >= 2 and (np.abs(np.log(paid["cash"][at] / paid["cash"][near[:2]] / factor)) < 0.15).all()
        else:
            odd = agreeing >= min(2, len(near)) > 0 and unfallen and left > 2 * noise and factor >= 1.9
        if odd:
            return f"is {factor:g} times what its neighbours suggest, {paid['cash'][at] / factor:g}"
    if unfallen and left > max(5 * noise, 0.08):
        return f"is {share:.0%} of the price, which did not fall by it"
    return None


@check("series", needs=["adjusted_close"], least=2)
def adjusted_close(series: Series) -> Iterator[Finding]:
    """A vendor's Adj Close that steps where there is no action, or not by what the actions say."""
    for delivery, rows in series.scope.survey.adjusted_closes.of(series.scope.feed, series.instrument):
        if np.count_nonzero(served := find(series.time, rows["time"]) >= 0) > 1:
            yield from _at_odds(series, delivery, take(rows, served))


def _at_odds(series: Series, delivery: Delivery, rows: Columns) -> Iterator[Finding]:
    stock = series.scope.stock
    at, events = find(series.time, rows["time"]), take(series.events, series.events["row"] >= 0)
    if (crushed := rows["adjusted"] <= 0).any():
        yield Finding(f"Adj Close is not positive {series.where(at[crushed])} of {delivery}.", at[crushed])
        return
    factors = np.log(series.shares) * (delivery.basis == "raw")
    np.add.at(factors, events["row"], -np.log1p(-np.minimum(np.nan_to_num(events["paid"]), 0.999)))
    expected, step = np.diff(factors.cumsum()[at]), np.diff(np.log(rows["adjusted"] / rows["close"]))
    in_cents = np.allclose(rows["adjusted"], rows["adjusted"].round(2), rtol=1e-7, atol=0)
    rounding = (0.011 if in_cents else 1e-4) / np.minimum(rows["adjusted"], rows["close"])[1:]
    odd = np.abs(step - expected) > 0.001 + 0.1 * np.abs(expected) + rounding
    if stock.book.implied[series.instrument]:
        odd &= (step < 0) | (expected != 0)  # the cash came from this very column
    else:
        days, instruments = series.day[at[1:]], series.instruments.repeat(len(step))
        odd &= (~stock.uncovered[instruments] & stock.answered.covers(instruments, days, days)) | (step < 0)
    for each in np.flatnonzero(odd)[:20]:
        yield Finding(
            f"On {series.label(at[each + 1])}, Adj Close in {delivery} allows for {-np.expm1(-step[each]):.2%} of the "
            f"price, and the actions for {-np.expm1(-expected[each]):.2%}.",
            at[[each + 1]],
            advice="If the actions are right, dismiss this: reads do not use Adj Close. If not, load the right ones.",
            about=f"{step[each]:.3f} {expected[each]:.3f}",
        )
