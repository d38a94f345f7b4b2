"""The actions that apply to one source's bars, as one event for each instrument and ex-date."""

import numpy as np

from pit.arrays import Array, Columns, Each, firsts, join, mix, pick, ranges, take
from pit.reference import labels
from pit.reference.actions import Splits, is_cash, is_latest
from pit.reference.resolve import day_key, key_owner
from pit.times import DAWN, FOREVER

# The major currency of each minor unit, of which there are a hundred.
_MINOR_UNITS = {"GBX": "GBP", "GBp": "GBP", "ZAC": "ZAR", "ZAc": "ZAR", "ILA": "ILS", "USX": "USD"}


class Book:
    """`chosen` has each instrument's source, as a position in `sources`, or a negative code from `sources.choose`."""

    def __init__(self, sources: dict[str, Columns], chosen: Array, empty: Columns) -> None:
        self.sources, self.chosen = list(sources), chosen
        parts = [take(rows, chosen[rows["instrument"]] == at) for at, rows in enumerate(sources.values())]
        versions = join(parts or [empty])
        if len(parts) > 1:
            versions = take(versions, np.argsort(versions["instrument"], kind="stable"))
        self.versions = versions
        self.splits = splits = Splits(versions)
        self._cash = cash = take(versions, is_cash(versions) & versions["present"])
        cash_keys = day_key(cash["instrument"], cash["ex_date"])
        keys = np.concatenate([cash_keys, splits.keys])
        order = np.argsort(keys, kind="stable")
        order = order[firsts(keys[order])]
        self.keys = keys[order]
        self.ex_date = np.concatenate([cash["ex_date"], splits.ex_date])[order]
        self.instrument = key_owner(self.keys)
        self.first_event = self.keys.searchsorted(day_key(np.arange(len(chosen) + 1), DAWN))
        of_split, of_cash = self.keys.searchsorted(splits.keys), self.keys.searchsorted(cash_keys)
        count = len(self.keys)
        self.ratio, self.doubled = np.ones(count), np.zeros(count, bool)
        np.multiply.at(self.ratio, of_split, splits.ratio)
        self.doubled[of_split[splits.doubled]] = True
        self._first_version = of_cash.searchsorted(np.arange(count + 1))
        latest = is_latest(cash)
        self._latest_cash = np.bincount(of_cash, cash["value"] * latest, count)
        # From when the latest cash is the answer. Doubts and currencies always need the versions looked at.
        self.settled = np.full(count, DAWN)
        changes = np.where(latest, cash["since"], cash["until"])
        np.maximum.at(self.settled, of_cash, np.where((cash["doubt"] != 0) | (cash["currency"] != 0), FOREVER, changes))
        split_hashes, cash_hashes = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
        np.add.at(split_hashes, of_split + 1, mix(splits.keys, splits.ratio, splits.doubled.astype(np.int64)))
        np.add.at(cash_hashes, of_cash + 1, mix(cash_keys, cash["value"], cash["doubt"], cash["currency"]) * latest)
        self._hashes = split_hashes.cumsum(), cash_hashes.cumsum()

    def after(self, instruments: Array | int, days: Array | int) -> Array:
        """The first event of each instrument that is later than its day."""
        return self.keys.searchsorted(day_key(instruments, days), "right")

    def cash(self, events: Array, cutoff: Each, currency: Array) -> Array:
        """All cash of each event as known at the cut-off, in the prices' currency; NaN where that is in doubt."""
        amounts: Array = self._latest_cash[events]
        unsettled = np.flatnonzero(self.settled[events] > cutoff)
        if len(unsettled):
            owner, rows = self.cash_versions(events[unsettled], pick(cutoff, unsettled))
            values = rows["value"] * conversions(rows["currency"], currency[unsettled[owner]])
            amounts[unsettled] = np.bincount(owner, np.where(rows["doubt"] != 0, np.nan, values), len(unsettled))
        return amounts

    def cash_versions(self, events: Array, cutoff: Each) -> tuple[Array, Columns]:
        """The cash actions that stand at the cut-off, and the position in `events` of each."""
        start = self._first_version[events]
        counts = self._first_version[events + 1] - start
        rows, owner = ranges(start, counts), np.arange(len(events)).repeat(counts)
        cutoff = pick(cutoff, owner)
        standing = (self._cash["since"][rows] <= cutoff) & (cutoff < self._cash["until"][rows])
        return owner[standing], take(self._cash, rows[standing])

    def any_cash(self, low: Array, high: Array) -> Array:
        """Whether the latest version of any event in each range has cash."""
        found: Array = self._hashes[1][high] != self._hashes[1][low]
        return found

    def fingerprints(self, through: Array, with_cash: Array) -> Array:
        """For every instrument, a hash of the actions up to its day."""
        low, high = self.first_event[:-1], self.after(np.arange(len(through)), through)
        splits, cash = (sums[high] - sums[low] for sums in self._hashes)
        hashes: Array = splits + cash * with_cash
        return hashes


def conversions(paid_in: Array, priced_in: Array) -> Array:
    """Prices' units per unit of cash: 1 if either is unknown, and NaN if it would take an exchange rate."""
    factors = np.ones(len(paid_in))
    differ = (paid_in != 0) & (priced_in != 0) & (paid_in != priced_in)
    for paid, priced in set(zip(paid_in[differ].tolist(), priced_in[differ].tolist(), strict=True)):
        (paid_major, paid_units), (priced_major, priced_units) = _major(paid), _major(priced)
        factors[(paid_in == paid) & (priced_in == priced)] = (
            priced_units / paid_units if paid_major == priced_major else np.nan
        )
    return factors


def _major(code: int) -> tuple[str, int]:
    name = str(labels.text(code))
    minor = _MINOR_UNITS.get(name) or _MINOR_UNITS.get(name.upper())
    return (minor, 100) if minor else (name.upper(), 1)
