"""The values in which two answers differ."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pit import results
from pit.arrays import Array, Columns, equal, firsts, group_numbers, run_starts
from pit.bars.blocks import bar_keys
from pit.times import NO_TIME, SECOND

_TIMES = ("time", "date", "ex_date", "month", "start")
_VARIANTS = ("type", "field", "child", "label", "source", "model", "interval", "target", "horizon")
_NOT_VALUES = ("known_at", "assumed", "delivery", "end_delivery", "line", "revision", "last_confirmed", "decided_at")
_HEADLINES = ("close", "value")
SCHEMA = pa.schema(
    {"symbol": pa.string(), "time": pa.timestamp("us", "UTC"), "field": pa.string()}
    | dict.fromkeys(("old", "new"), pa.float64())
    | dict.fromkeys(("old_text", "new_text"), pa.string())
)


class Differences(NamedTuple):
    """`rows` are by `symbol` and `time`, with each one's place in the `old` and the `new` answer, or -1."""

    symbols: "pd.Index[str]"
    rows: Columns
    values: pa.Table
    row_of_value: Array


def differences(old: pa.Table, new: pa.Table, tolerance: float = 0) -> Differences:
    both = pa.concat_tables([old, new], promote_options="default").combine_chunks()
    names = both.column_names
    subject = names[0] if pa.types.is_string(both.schema[0].type) else None
    time = next((name for name in _TIMES if name in names), None)
    codes, symbols = pd.factorize(both[subject].to_pandas() if subject else np.full(len(both), "", object), sort=True)
    stamps = np.full(len(both), NO_TIME) if time is None else both[time].cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    variants = [pd.factorize(both[name].to_pandas())[0] for name in _VARIANTS if name in names]
    at_old, at_new = _aligned(group_numbers(keys_of(codes, stamps), *variants), len(old))
    fields = [name for name in names if name not in (subject, time, *_VARIANTS, *_NOT_VALUES)]
    fields.sort(key=lambda name: name not in _HEADLINES)
    lone = (at_old < 0) | (at_new < 0)
    # A row that comes or goes whole has one value, its first field's.
    differs = np.column_stack(
        [np.where(lone, at == 0, ~_same(both[name], at_old, at_new, tolerance)) for at, name in enumerate(fields)]
        or [lone]
    )
    kept = differs.any(axis=1)
    at_old, at_new, either = at_old[kept], at_new[kept], np.maximum(at_old, at_new)[kept]
    rows = {"symbol": codes[either], "time": stamps[either], "old": at_old, "new": np.maximum(at_new - len(old), -1)}
    row, field = differs[kept].nonzero()
    columns = {
        "symbol": results.texts(pd.Index(symbols)).take(rows["symbol"][row]),
        "time": results.moments(rows["time"][row]),
        "field": results.texts(fields or [None]).take(field),
    }
    for side, at in (("old", at_old), ("new", at_new)):
        columns[side], columns[f"{side}_text"] = _cells(both, fields, at[row], field)
    return Differences(pd.Index(symbols), rows, pa.table(columns).select(SCHEMA.names), row)


def keys_of(symbols: Array, stamps: Array) -> Array:
    """One number for each row, which sorts by symbol and time. A row may have no time."""
    dated = stamps != NO_TIME
    return bar_keys(symbols + 1, np.where(dated, stamps, stamps.min(initial=0, where=dated) - SECOND))


def _aligned(key: Array, old_count: int) -> tuple[Array, Array]:
    """For each key in order, its row of each answer. Rows that share a key pair up in their own order."""
    side = np.arange(len(key)) >= old_count
    order = np.argsort(key, kind="stable")
    repeat = np.arange(len(key)) - run_starts(firsts(key[order], side[order]))
    pair = group_numbers(key[order], repeat) if repeat.any() else key[order]
    number = np.unique(pair, return_inverse=True)[1] if repeat.any() else firsts(pair).cumsum() - 1
    at = np.full((2, number.max(initial=-1) + 1), -1)
    at[side[order].astype(int), number] = order
    return at[0], at[1]


def _is_number(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _same(column: pa.ChunkedArray, at_old: Array, at_new: Array, tolerance: float) -> Array:
    if not _is_number(column):
        codes = pd.factorize(column.to_pandas())[0]
        return np.asarray(codes[at_old] == codes[at_new])
    values = column.cast(pa.float64()).to_numpy()
    one, other = values[at_old], values[at_new]
    return np.isclose(one, other, tolerance, 0, equal_nan=True) if tolerance else equal(one, other)


def _cells(table: pa.Table, fields: list[str], rows: Array, field: Array) -> tuple[pa.Array, pa.Array]:
    """As numbers, and as text."""
    numbers, texts = np.full(len(rows), np.nan), np.full(len(rows), None)
    for at, name in enumerate(fields):
        own = np.flatnonzero((field == at) & (rows >= 0))
        cells = table[name].take(rows[own])
        if _is_number(cells):
            numbers[own] = cells.cast(pa.float64()).to_numpy()
        else:
            is_day = pa.types.is_timestamp(cells.type) and cells.type.tz is None
            texts[own] = (cells.cast(pa.date32()) if is_day else cells).cast(pa.string()).to_pylist()
    return pa.array(numbers, from_pandas=True), results.texts(texts)
