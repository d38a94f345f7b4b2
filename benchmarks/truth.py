"""The right answers, worked out in NumPy from the simulation, with no code of any system under test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.market import Market, Values, product_of_later
from benchmarks.workload import Read

RELATIVE_TOLERANCE = 1e-6  # above the restatement's rounding, below a cent on any price here


class WrongAnswerError(Exception):
    """A system's answer differs from the truth, so its time would mean nothing."""


def adjusted(market: Market, field: str, instruments: np.ndarray, days: range) -> np.ndarray:
    """As traded, then adjusted for the splits and cash gone ex by the last day. A restatement must change nothing."""
    traded = market.as_traded(field, instruments, days)
    shares = product_of_later(market.split[days.start : days.stop, instruments])
    if field == "volume":
        return traded * shares
    close = market.as_traded("close", instruments, days)
    kept = np.ones_like(close)
    kept[1:] -= market.dividend[days.start + 1 : days.stop, instruments] / close[:-1]
    return traded / shares * product_of_later(kept)


def check(answer: pd.DataFrame, read: Read, market: Market, truth: Values, known: int, rounding: float = 0) -> None:
    """Raise unless `answer` has just the days and symbols asked for, and the values true on the day `known`."""
    _require_labels("days", times_of(answer), read.days, read)
    instruments = market.symbols.get_indexer(read.symbols)
    days = range(market.days.get_loc(read.days[0]), known + 1)
    for field in read.fields:
        expected = truth(market, field, instruments, days)[: len(read.days)]
        require_close(_matrix(answer, read, field), expected, f"{field} as of {read.as_of}", rounding)


def require_close(actual: np.ndarray, expected: np.ndarray, what: str, rounding: float = 0) -> None:
    if actual.shape != expected.shape:
        raise WrongAnswerError(f"{what}: the shape is {actual.shape}, not {expected.shape}")
    wrong = np.argwhere(~np.isclose(actual, expected, rtol=RELATIVE_TOLERANCE, atol=rounding))
    if len(wrong):
        first = tuple(wrong[0].tolist())
        raise WrongAnswerError(
            f"{what}: {len(wrong)} of {actual.size} values are wrong; at {first}, {actual[first]} for {expected[first]}"
        )


def times_of(answer: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(answer["time"] if "time" in answer.columns else answer.index)


def _matrix(answer: pd.DataFrame, read: Read, field: str) -> np.ndarray:
    if len(read.symbols) == 1:
        return answer[[field]].to_numpy(float)
    panel = answer[field] if len(read.fields) > 1 else answer
    _require_labels("symbols", sorted(panel.columns), read.symbols, read)
    return panel[read.symbols].to_numpy(float)


def _require_labels(what: str, actual: Sequence, expected: Sequence, read: Read) -> None:
    if not np.array_equal(actual, expected):
        odd = sorted(map(str, set(actual) ^ set(expected)))[:5]
        raise WrongAnswerError(f"as of {read.as_of}: {len(actual)} {what} for {len(expected)}, differing in {odd}")
