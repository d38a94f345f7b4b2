"""Ticks into bars, as pure functions. A tick is a bar of its own, and bars with one label merge."""

import numpy as np

from pit.arrays import Array, Columns, firsts, lasts, run_sums
from pit.bars.blocks import bar_keys
from pit.times import DAWN, FOREVER

_SIDES = ("", "bid_", "ask_", "mid_")
_PARTS = ("open", "high", "low", "close")
FIELDS = (*_PARTS, "volume", *(side + part for side in _SIDES[1:] for part in _PARTS))
_DECIMALS = 12  # sums and halves are rounded, so that binary fractions leave no dust
_VOLUME_DECIMALS = 8


def bars_of(ticks: Columns, length: int) -> Columns:
    """By market and time. A bar's open and close go by the ticks' times, and then by their order."""
    time = ticks["time"]
    rows = {"market": ticks["market"], "time": time // length * length, "volume": ticks["size"]}
    mid = np.round((ticks["bid"] + ticks["ask"]) / 2, _DECIMALS)
    for side, prices in zip(_SIDES, (ticks["price"], ticks["bid"], ticks["ask"], mid), strict=True):
        absent = np.isnan(prices)
        rows |= dict.fromkeys((side + part for part in _PARTS), prices)
        rows |= {f"{side}first": np.where(absent, FOREVER, time), f"{side}last": np.where(absent, DAWN, time)}
    return merged(rows)


def merged(rows: Columns) -> Columns:
    if not len(rows["time"]):
        return rows
    keys = bar_keys(rows["market"], rows["time"])
    order = np.argsort(keys, kind="stable")
    starts, ends = np.flatnonzero(firsts(keys[order])), np.flatnonzero(lasts(keys[order]))
    bars = {name: rows[name][order[starts]] for name in ("market", "time")}
    bars["volume"] = run_sums(rows["volume"][order], starts)
    for side in _SIDES:
        is_absent = np.isnan(rows[f"{side}open"]).all()
        for part, when, places in (("open", "first", starts), ("close", "last", ends)):
            at = (order if is_absent else np.lexsort((rows[side + when], keys)))[places]
            bars |= {side + part: rows[side + part][at], side + when: rows[side + when][at]}
        for part, extreme in (("high", np.fmax), ("low", np.fmin)):
            bars[side + part] = extreme.reduceat(rows[side + part][order], starts)
    return bars


def fields_of(bars: Columns, mids: bool) -> Columns:
    """Those that any of these bars has."""
    values = bars | {"volume": np.round(bars["volume"], _VOLUME_DECIMALS)}
    wanted = (name for name in FIELDS if mids or not name.startswith("mid_"))
    return {name: values[name] for name in wanted if not np.isnan(values[name]).all()}


def is_priced(ticks: Columns) -> Array:
    values = np.array([ticks[name] for name in ("bid", "ask", "price", "size")])
    priced: Array = np.isfinite(values[:3]).any(axis=0) & ~np.isinf(values).any(axis=0)
    return priced
