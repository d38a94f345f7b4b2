"""Checks that a single bar can fail."""

from collections.abc import Iterator

import numpy as np

from pit.arrays import Array
from pit.bars.fields import closing_fields
from pit.quality.bars import Bars
from pit.quality.checks.levels import replacement
from pit.quality.findings import Finding, Fix, few_runs
from pit.quality.registry import check
from pit.quality.series import Series

_OHLC = ("open", "high", "low", "close")
_NOISE = 1e-5  # vendors round each field by itself


def _disorder(bars: Bars) -> Iterator[tuple[str, tuple[str, ...], Array]]:
    """For each way to be out of order: how to say it, the fields to distrust, and the bars."""
    for prefix in (name.removesuffix("high") for name in bars.price_fields if name.endswith("high")):
        opened, high, low, close = (bars[prefix + name] for name in _OHLC)
        slack = _NOISE * np.abs(high)
        ceiling, floor = high + slack, low - slack
        outside = [(each > ceiling) | (each < floor) for each in (opened, close)]
        if (crossed := high < floor).any() or outside[0].any() or outside[1].any():
            counts = (high != 0) & (low != 0) & ~bars.idle
            outside = [mask & counts & (each != 0) for mask, each in zip(outside, (opened, close), strict=True)]
            ends = (f"{prefix}high", f"{prefix}low")
            yield f"{prefix}high is below the {prefix}low", ends, crossed & counts
            yield f"{prefix}close is outside low to high", ends, outside[1] & ~crossed
            yield f"{prefix}open is outside low to high", (f"{prefix}open",), outside[0] & ~outside[1] & ~crossed


@check("bar", needs=["range"], suspects=lambda bars: bars.among_any([mask for *_, mask in _disorder(bars)]))
def ohlc_order(series: Series) -> Iterator[Finding]:
    """A high below its low, or an open or close outside them. A settlement may lie outside. For futures, an open or
    close just outside only warns: exchanges leave spread and block trades out of the range."""
    high, low = series["high"], series["low"]
    beyond = np.fmax.reduce([each for name in ("open", "close") for each in (series[name] - high, low - series[name])])
    slight = series.is_future & (beyond < 0.03 * np.abs(high)) & ~(high < low)
    for what, fields, mask in _disorder(series):
        prefix = fields[0].removesuffix("high").removesuffix("open")
        found = [(rows, False) for rows in few_runs(mask & ~slight)]
        if (mask & slight).any():
            found.append((np.flatnonzero(mask & slight), True))
        for rows, warning in found:
            values = ", ".join(f"{name} {series[prefix + name][rows[0]]:g}" for name in _OHLC)
            yield Finding(f"The {what} {series.where(rows)}: {values}.", rows, Fix("blank", fields), warning=warning)


def _non_positive(bars: Bars) -> Array:
    return bars.among_any([bars[name] < 0 for name in bars.price_fields] + [_all_zero(bars)])


def _all_zero(bars: Bars) -> Array:
    zero = bars.among_any([bars[name] == 0 for name in closing_fields(list(bars.fields))])
    return zero & np.isnan(bars.price) if zero.any() else zero


@check("bar", needs=["positive"], suspects=_non_positive)
def non_positive_price(series: Series) -> Iterator[Finding]:
    """A negative price, or a close of zero. Futures, commodities, rates and spreads may have them."""
    for rows in few_runs(_non_positive(series)):
        least = np.fmin.reduce([series[name][rows] for name in series.price_fields], axis=None)
        yield Finding(
            f"A price of {least:g} {series.where(rows)} is not positive.",
            rows,
            replacement(series, rows),
            "If this instrument's price can be, give its asset_class with `pit load instruments`.",
        )


def _empty(bars: Bars, field: str) -> Array:
    values = bars[field]
    empty: Array = np.isnan(values) if field == "volume" else ~(np.abs(values) > 0)
    return empty


def _wanted(bars: Bars) -> list[str]:
    return [*bars.price_fields, *(["volume"] if "volume" in bars.fields else [])]


@check("bar", suspects=lambda bars: bars.among_any([_empty(bars, name) for name in _wanted(bars)]))
def missing_field(series: Series) -> Iterator[Finding]:
    """A zero or empty price, or an empty volume, where the series usually has one. A bar without trades needs only
    its close. A future needs only its settlement or its close, and any other lack warns."""
    closing, unpriced = closing_fields(list(series.fields)), np.ones(len(series), bool)
    for name in closing:
        unpriced &= _empty(series, name) & ~series.blanked(name)
    if series.scope.traits["positive"][series.instrument]:
        unpriced &= ~_all_zero(series)  # that is another check's
    elif not series.is_future:
        unpriced &= np.isnan(series[closing[0]]) if closing else False  # a rate may be 0
    for rows in few_runs(unpriced & ~series.idle & bool(closing)):
        yield Finding(f"There is no price {series.where(rows)}.", rows, replacement(series, rows))
    for name in _wanted(series):
        empty = _empty(series, name)
        mask = empty & ~np.isnan(series.price) & ~(series.untraded & (series.idle | (series[name] != 0)))
        if not mask.any() or np.mean(empty & (series[name] != 0)) > 0.5:  # then it does not usually have one
            continue
        mask &= ~series.blanked(name)
        if not mask.any():
            continue
        warning = not series.scope.traits["positive"][series.instrument]
        for rows in [np.flatnonzero(mask)] if warning else few_runs(mask):
            detail = f"The {name} is {'zero' if series[name][rows[0]] == 0 else 'empty'} {series.where(rows)}."
            yield Finding(detail, rows, Fix("blank", (name,)), warning=warning)


@check("bar", needs=["volume"], suspects=lambda bars: bars["volume"] < 0)
def negative_volume(series: Series) -> Iterator[Finding]:
    """A volume below zero."""
    for rows in few_runs(series["volume"] < 0):
        yield Finding(
            f"The volume is {series['volume'][rows[0]]:g} {series.where(rows)}.", rows, Fix("blank", ("volume",))
        )
