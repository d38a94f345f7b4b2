"""Bars in the form that zipline stores: whole thousandths and whole volumes, of 32 bits, with zero for none."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from pit.errors import InputError, some, warn

PRICES = ["open", "high", "low", "close"]
_LARGEST = 2**32 - 2
_COARSE = 1e-3


class Losses:
    """What zipline cannot hold as it is, counted by symbol, to be said once."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, what: str, symbol: str, count: int | np.integer) -> None:
        if count:
            self._counts[what][symbol] += int(count)

    def warn(self) -> None:
        for what, counts in self._counts.items():
            warn(f"{what}: {some(f'{symbol} ({count:,})' for symbol, count in counts.most_common())}.")


def storable(bars: pd.DataFrame, symbol: str, losses: Losses) -> pd.DataFrame:
    """zipline's writers would wrap a large price round, and zero a large volume, so they are given neither."""
    prices = bars.reindex(columns=PRICES).to_numpy(float)
    volume = bars.reindex(columns=["volume"]).to_numpy(float)[:, 0]
    thousandths = (prices * 1000).round()
    unfit = (prices != 0) & ((thousandths < 1) | (thousandths > _LARGEST))
    if unfit.any():
        row, column = np.argwhere(unfit)[0]
        raise InputError(
            f"The {PRICES[column]} of {symbol} at {bars.index[row]} is {prices[row, column]}, and zipline holds only "
            f"0.001 to {_LARGEST / 1000:,}. Leave it out with exclude=, clean that bar, or declare a unit."
        )
    whole = volume.round().clip(0, _LARGEST)
    coarse = (np.abs(thousandths / 1000 - prices) > _COARSE * prices).any(axis=1)
    for what, rows in {
        "Bars with a price that rounding to 0.001 moves by over 0.1%": coarse,
        "Bars with a price of zero, which zipline takes for none": (prices == 0).any(axis=1),
        f"Bars whose volume was cut to a whole number from 0 to {_LARGEST:,}": abs(whole - volume) > _COARSE * volume,
        "Bars with no volume, in which zipline fills no order": np.isnan(volume),
    }.items():
        losses.add(what, symbol, rows.sum())
    return pd.DataFrame(np.nan_to_num(np.column_stack([prices, whole])), bars.index, [*PRICES, "volume"])
